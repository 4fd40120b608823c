//! What only Linux has, for the systems that lack it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::deadline::Deadline;
use super::workspace::Workspace;
use crate::facts::{Restrictions, UserNamespaces};

pub fn adopt_orphans() {}

/// Here containers run in a virtual machine, whose processes do not show.
pub fn is_in_container(_pid: i32) -> bool {
    false
}

pub fn yield_memory_first() {}

pub fn port_owner(_port: u16) -> Option<String> {
    None
}

pub fn open_files(_pid: i32) -> io::Result<Vec<PathBuf>> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Here a mount shows only by its device number.
pub fn mounts() -> io::Result<Vec<super::os::Mount>> {
    Ok(Vec::new())
}

pub fn is_locked(_path: &Path) -> bool {
    false
}

pub fn test_user_namespaces(_workspace: &Workspace, _deadline: Deadline) -> UserNamespaces {
    UserNamespaces::NotUsed
}

pub fn run_internal_step() -> Option<ExitCode> {
    None
}

pub fn is_on_read_only_mount(_path: &Path) -> bool {
    false
}

pub fn is_on_noexec_mount(_path: &Path) -> bool {
    false
}

pub fn can_confine() -> bool {
    false
}

pub fn confine_thread(_writable: &Path, _only_programs: Option<&[PathBuf]>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn restricted(command: Command, _restrictions: &Restrictions) -> Command {
    command
}

pub fn tight_limits() -> Vec<crate::facts::Setting> {
    Vec::new()
}

pub fn restrictions_of(pid: i32) -> (Restrictions, bool) {
    (
        Restrictions { working_folder: super::process_table::working_folder(pid), ..Restrictions::default() },
        false,
    )
}
