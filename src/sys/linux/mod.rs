//! Linux: `/proc`, Landlock, seccomp and user namespaces.

mod confinement;
mod inspection;
mod mounts;
mod processes;
mod restrictions;
mod seccomp;
mod userns;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use self::confinement::{can_confine, confine_thread};
pub use self::inspection::{executable_of, mapped_files, open_memory, restrictions_of, tight_limits};
pub use self::mounts::mounts;
pub use self::processes::*;
pub use self::restrictions::restricted;
pub use self::userns::test_user_namespaces;

pub const OWN_PROGRAM: &str = "/proc/self/exe";

pub fn runnable_cpus() -> Vec<&'static str> {
    vec![std::env::consts::ARCH]
}

pub fn sweeper_program() -> Option<PathBuf> {
    Path::new(OWN_PROGRAM).exists().then(|| OWN_PROGRAM.into())
}

pub fn quarantine_mark(_path: &Path) -> Option<Vec<u8>> {
    None
}

/// Some steps change the process that takes them, so the doctor runs itself again for them.
/// Returns the exit code if this process was started for such a step.
pub fn run_internal_step() -> Option<ExitCode> {
    userns::run_step().or_else(restrictions::run_step)
}
