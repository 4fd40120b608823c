//! Runs a shell wrapper up to its `exec`, to see the command and the variables that it would pass on.
//!
//! The kernel lets it write nothing, and run only a few small programs. Without that guard it is not run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::child::{self, Guard};
use super::deadline::Deadline;
use super::script::{Exec, Script};
use super::workspace::Workspace;
use super::{account, binary, env, files, os, script};
use crate::facts::{Env, differing_variables};

const LIMIT: Duration = Duration::from_secs(5);
const HARMLESS_PROGRAMS: [&str; 16] = [
    "basename", "cat", "cut", "dirname", "env", "grep", "head", "id", "printf", "pwd", "readlink",
    "realpath", "sed", "tr", "uname", "xargs",
];
/// Prints the number of words after `exec`, the words, and the variables, each ended by a NUL.
const TRACER: &str = r#"exec 9>&1 >/dev/null
[ -z "$BASH_VERSION" ] || shopt -s expand_aliases
report_exec() { [ $# = 0 ] && return; printf '%s\0' $# "$@" >&9; /usr/bin/env -0 >&9; exit; }
alias exec=report_exec
. "$0"
"#;

/// `None` if the script cannot be run safely, or did not get to an `exec` undisturbed.
pub fn trace(
    script: &Script,
    path: &Path,
    env: &Env,
    workspace: &Workspace,
    deadline: Deadline,
) -> Option<Exec> {
    if !os::can_confine() || account::is_root() && files::owner(path) != Some(0) {
        return None;
    }
    let shell = env::which(env, &script.interpreter)?;
    let programs = allowed_programs(&shell, env);
    let mut command = workspace.command(&shell, env);
    command.args(["-c", TRACER]).arg(path);
    let given: Env = command.get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
    let guard = Guard::RunsOnly { writable: workspace.root(), programs: &programs };
    let output = child::run(&mut command, guard, deadline.within(LIMIT));
    if !output.succeeded() || output.stderr.contains("Permission denied") {
        return None;
    }

    let mut fields = output.stdout.split('\0');
    let count = fields.next()?.parse().ok()?;
    let words: Vec<_> = fields.by_ref().take(count).map(str::to_owned).collect();
    let passed_on: Env = fields.filter_map(|entry| entry.split_once('=')).collect();
    let mut changed = differing_variables(&given, &passed_on);
    if given.raw("HERMES_HOME") != passed_on.raw("HERMES_HOME") {
        changed.extend(["HERMES_HOME".to_owned()]);
    }
    let changes: Vec<_> =
        changed.iter().map(|name| (name.clone(), passed_on.raw(name).map(str::to_owned))).collect();
    script::exec_of(&words, &changes, &passed_on)
}

fn allowed_programs(shell: &Path, env: &Env) -> Vec<PathBuf> {
    let named = HARMLESS_PROGRAMS.iter().filter_map(|name| env::which(env, name));
    let fixed = [shell.to_owned(), "/usr/bin/env".into()];
    named.chain(fixed).chain(binary::loader(shell)).collect()
}
