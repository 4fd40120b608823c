//! `hermes-browser fix --all`: one fix after another, each with its own backup.

use std::process::Command;

use anyhow::{Context, Result};

use super::args::FixArgs;
use super::fixer;
use crate::cli::output::{self, OWN_ERROR};
use crate::collect::{self, FoundHome, Session};
use crate::facts::Options;
use crate::sys::{account, own_program};

pub fn run(options: &Options, args: &FixArgs) -> Result<u8> {
    let is_for_everyone = account::is_root() && options.selection.is_open_to_all();
    let homes = if is_for_everyone { collect::all_homes() } else { Vec::new() };
    if homes.is_empty() {
        return fix_profiles(options.clone(), args);
    }
    Ok(most_serious(homes.iter().map(fix_home)))
}

fn fix_profiles(mut options: Options, args: &FixArgs) -> Result<u8> {
    options.selection.user = args.for_root.filter(|&uid| uid != 0);
    let mut session = Session::open(&options)?;
    Ok(most_serious(session.profiles().into_iter().map(|profile| {
        session.choose_profile(&profile);
        let heading = format!("Profile {profile} in {}", session.home().root.display());
        if !args.json {
            output::say(format!("\n== {heading}"))?;
        }
        options.selection.profile = Some(profile);
        fixer::run(&session, &options, args).context(heading)
    })))
}

/// Root becomes a home's owner for good, so each home gets a process of its own, on this terminal.
fn fix_home(home: &FoundHome) -> Result<u8> {
    let mut command = Command::new(own_program::running());
    command.args(std::env::args_os().skip(1)).arg("--home").arg(&home.path);
    command.arg(format!("--for-root={}", home.user.unwrap_or(0)));
    let status = command.status().context("cannot start the doctor again")?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.with_context(|| format!("the fix of {} ended early ({status})", home.path.display()))
}

/// An error in one fix does not stop the others. The lower a code above 0 is, the more serious it is.
fn most_serious(outcomes: impl Iterator<Item = Result<u8>>) -> u8 {
    let complain = |error: anyhow::Error| {
        output::complain(&format!("{error:#}"));
        OWN_ERROR
    };
    outcomes.map(|outcome| outcome.unwrap_or_else(complain)).filter(|&code| code != 0).min().unwrap_or(0)
}
