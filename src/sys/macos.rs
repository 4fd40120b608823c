//! macOS, as far as it differs from other Unix systems.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::workspace;
use crate::facts::{NotInspected, Process};

/// Start times are known in whole seconds, and Hermes records hundredths.
pub const START_STAMP_RESOLUTION: u64 = 200;
const ROSETTA: &str = "/Library/Apple/usr/libexec/oah/libRosettaRuntime";

/// Orphans cannot be adopted, so a daemon is known by its use of the workspace.
pub fn is_escaped_child(process: &Process, workspace: &Path) -> bool {
    workspace::is_used_by(process, workspace)
}

pub fn sweeper_program() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

/// The disposition cannot be read here. `nohup` takes the output off the terminal, which can.
pub fn ignores_signal(_signal: i32) -> bool {
    !io::IsTerminal::is_terminal(&io::stdout())
}

/// Only Apple's own CPUs have Rosetta, which runs Intel's programs, and may be running the doctor.
pub fn runnable_cpus() -> Vec<&'static str> {
    if Path::new(ROSETTA).exists() { vec!["aarch64", "x86_64"] } else { vec![std::env::consts::ARCH] }
}

pub fn quarantine_mark(path: &Path) -> Option<Vec<u8>> {
    xattr::get(path, "com.apple.quarantine").ok()?
}

pub fn open_memory(_pid: i32) -> Result<File, NotInspected> {
    Err(NotInspected::Failed("macOS does not allow it".into()))
}

pub fn executable_of(_pid: i32) -> io::Result<PathBuf> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn mapped_files(_pid: i32) -> String {
    String::new()
}
