//! Runs a program under the restrictions that a service has.

use std::error::Error;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{OWN_PROGRAM, seccomp};
use crate::facts::{Restrictions, Rule};

const RULES_VARIABLE: &str = "HERMES_BROWSER_RULES";

/// `command`, which must have a cleared environment, as it is run under `restrictions`.
pub fn restricted(command: Command, restrictions: &Restrictions) -> Command {
    let rules: Vec<_> = restrictions.rules.iter().map(|(rule, _)| rule).collect();
    if rules.is_empty() {
        return command;
    }
    let mut wrapper = Command::new(OWN_PROGRAM);
    wrapper.arg(command.get_program()).args(command.get_args()).env_clear();
    wrapper.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapper.env(RULES_VARIABLE, serde_json::json!(rules).to_string());
    if let Some(folder) = command.get_current_dir() {
        wrapper.current_dir(folder);
    }
    wrapper
}

/// Applies the rules and becomes the program, if this process was started for that.
pub(super) fn run_step() -> Option<ExitCode> {
    let rules = std::env::var(RULES_VARIABLE).ok()?;
    let mut words = std::env::args_os().skip(1);
    let mut command = Command::new(words.next()?);
    command.args(words).env_remove(RULES_VARIABLE);
    let error = apply_all(&rules).err().unwrap_or_else(|| command.exec().into());
    eprintln!("the service's restrictions could not be applied: {error}");
    Some(ExitCode::FAILURE)
}

fn apply_all(rules: &str) -> Result<(), Box<dyn Error>> {
    let mut rules: Vec<Rule> = serde_json::from_str(rules)?;
    // This filter may forbid the calls that apply the other rules.
    rules.sort_by_key(|rule| matches!(rule, Rule::SystemCalls { .. }));
    rules.iter().try_for_each(apply)
}

fn apply(rule: &Rule) -> Result<(), Box<dyn Error>> {
    match rule {
        Rule::NoNewPrivileges => Ok(prctl::set_no_new_privs()?),
        Rule::Limit(name, value) => lower_limit(name, *value),
        Rule::Namespaces(allowed) => seccomp::restrict_namespaces(allowed),
        Rule::NoWritableCode => seccomp::forbid_writable_code(),
        Rule::DeniedFamilies(families) => seccomp::forbid_socket_families(families),
        Rule::SystemCalls { names, is_deny_list, returns_error } => {
            seccomp::filter_calls(names, *is_deny_list, *returns_error)
        }
    }
}

fn lower_limit(name: &str, value: u64) -> Result<(), Box<dyn Error>> {
    let resource = match name {
        "LimitNOFILE" => Resource::RLIMIT_NOFILE,
        "LimitNPROC" => Resource::RLIMIT_NPROC,
        "LimitAS" => Resource::RLIMIT_AS,
        "LimitDATA" => Resource::RLIMIT_DATA,
        "LimitFSIZE" => Resource::RLIMIT_FSIZE,
        _ => return Err(format!("{name} is not a known limit").into()),
    };
    let (soft, hard) = getrlimit(resource)?;
    Ok(setrlimit(resource, soft.min(value), hard.min(value))?)
}
