//! A test of user namespaces that takes Chromium's own steps.
//!
//! Creating a namespace proves little: Ubuntu allows that, and refuses to map ids in it. The steps
//! change the process that takes them, so the doctor runs itself again for them.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{fs, io};

use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};

use super::OWN_PROGRAM;
use crate::facts::{Exit, UserNamespaces};
use crate::sys::child::{self, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::env;
use crate::sys::workspace::Workspace;

const STAGE: &str = "HERMES_BROWSER_USERNS_STAGE";
const REFUSED: u8 = 77;

pub fn test_user_namespaces(workspace: &Workspace, deadline: Deadline) -> UserNamespaces {
    let output = child::run(
        workspace.command(OWN_PROGRAM, &env::current()).env(STAGE, "outer"),
        Guard::None,
        deadline,
    );
    match output.end {
        Exit::Exited(0) => UserNamespaces::Allowed,
        Exit::Exited(code) if code == i32::from(REFUSED) => {
            UserNamespaces::Denied(output.first_line().to_owned())
        }
        Exit::Signalled(signal) if signal == signal_hook::consts::SIGSYS => {
            UserNamespaces::Denied("a seccomp filter ended the test".into())
        }
        _ => UserNamespaces::Untested,
    }
}

/// Takes the steps, if this process was started for them.
pub(super) fn run_step() -> Option<ExitCode> {
    let outcome = match std::env::var(STAGE).ok()?.as_str() {
        "outer" => enter_and_map(),
        _ => step("creating a nested user namespace", unshare(CloneFlags::CLONE_NEWUSER)),
    };
    Some(outcome.map_or_else(
        |refusal| {
            println!("{refusal}");
            REFUSED.into()
        },
        |()| ExitCode::SUCCESS,
    ))
}

fn enter_and_map() -> Result<(), String> {
    let (uid, gid) = (geteuid(), getegid());
    step("creating a user namespace", unshare(CloneFlags::CLONE_NEWUSER))?;
    step("writing setgroups", fs::write("/proc/self/setgroups", "deny"))?;
    step("writing gid_map", fs::write("/proc/self/gid_map", format!("{gid} {gid} 1")))?;
    step("writing uid_map", fs::write("/proc/self/uid_map", format!("{uid} {uid} 1")))?;
    // Executing a program drops the capabilities that came with the namespace.
    step("dropping capabilities", Err(Command::new(OWN_PROGRAM).env(STAGE, "inner").exec()))
}

fn step(what: &str, result: Result<(), impl Into<io::Error>>) -> Result<(), String> {
    result.map_err(|error| format!("{what}: {}", error.into()))
}
