//! A second process that cleans up after a doctor that is killed.
//!
//! SIGKILL gives the doctor no chance to end its browser, and the helper's daemon has left its process group.
//! The sweeper waits for the lock that the doctor holds on its workspace, which the system frees at its death.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};

use super::{os, workspace};

/// The first argument of the doctor's own program, when it is to be a sweeper.
const FLAG: &str = "--sweep-when-ended";

/// Dropping it ends the process.
pub struct Sweeper(Child);

impl Sweeper {
    /// `None` where the system ends the doctor's children by itself, or starts no further process.
    pub fn start(workspace: &Path) -> Option<Self> {
        let mut command = Command::new(os::sweeper_program()?);
        command.arg(FLAG).arg(workspace).env_clear().current_dir("/");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        os::spawn_apart(&mut command).inspect_err(|error| log::debug!("no sweeper: {error}")).ok().map(Self)
    }

    pub fn pid(&self) -> i32 {
        self.0.id().cast_signed()
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits and sweeps, if this process was started for that.
pub fn run_step() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    if args.next()? != FLAG {
        return None;
    }
    workspace::sweep_when_ended(&PathBuf::from(args.next()?));
    Some(ExitCode::SUCCESS)
}
