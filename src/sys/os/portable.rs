//! What can be known without `/proc`.

// On Linux only the tests use this module, and only for the process table.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use jiff::Timestamp;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::facts::{Env, NotInspected, Process, Restrictions, UserNamespaces};
use crate::sys::deadline::Deadline;
use crate::sys::env;
use crate::sys::workspace::Workspace;

pub const BROWSERS_ARE_APPS: bool = true;
pub const ADOPTS_ORPHANS: bool = false;
/// Start times are known in whole seconds, and Hermes records hundredths.
pub const START_STAMP_RESOLUTION: u64 = 200;

pub fn name() -> String {
    System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.to_owned())
}

pub fn processes() -> Vec<Process> {
    let wanted = ProcessRefreshKind::nothing()
        .with_memory()
        .with_cmd(UpdateKind::Always)
        .with_user(UpdateKind::Always);
    let describe = |process: &sysinfo::Process| {
        Some(Process {
            pid: process.pid().as_u32().cast_signed(),
            parent: process.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
            uid: **process.user_id()?,
            argv: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            started: Timestamp::from_second(process.start_time().try_into().ok()?).ok()?,
            start_stamp: process.start_time() * 100,
            memory: process.memory(),
        })
    };
    let Ok(system) = snapshot(ProcessesToUpdate::All, wanted) else { return Vec::new() };
    system.processes().values().filter_map(describe).collect()
}

/// The environment that a process was started with.
pub fn environment(pid: i32) -> io::Result<Env> {
    let pid = Pid::from_u32(pid.cast_unsigned());
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let system = snapshot(ProcessesToUpdate::Some(&[pid]), wanted)?;
    let entries = system.process(pid).map(sysinfo::Process::environ).filter(|entries| !entries.is_empty());
    Ok(env::from_entries(
        entries.ok_or(io::ErrorKind::PermissionDenied)?.iter().map(|entry| entry.as_bytes()),
    ))
}

fn snapshot(which: ProcessesToUpdate<'_>, wanted: ProcessRefreshKind) -> io::Result<System> {
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    system.refresh_processes_specifics(which, true, wanted.without_tasks());
    Ok(system)
}

pub fn adopt_orphans() {}

pub fn port_owner(_port: u16) -> Option<String> {
    None
}

pub fn is_locked(_path: &Path) -> bool {
    false
}

pub fn test_user_namespaces(_workspace: &Workspace, _deadline: Deadline) -> UserNamespaces {
    UserNamespaces::Untested
}

pub fn run_internal_step() -> Option<ExitCode> {
    None
}

/// The disposition cannot be read here. `nohup` takes the output off the terminal, which can.
pub fn ignores_signal(_signal: i32) -> bool {
    !io::IsTerminal::is_terminal(&io::stdout())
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

pub fn restrictions_of(_pid: i32) -> (Restrictions, bool) {
    Default::default()
}

pub fn open_memory(_pid: i32) -> Result<File, NotInspected> {
    Err(NotInspected::Failed("this system does not allow it".into()))
}

pub fn executable_of(_pid: i32) -> io::Result<PathBuf> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn mapped_files(_pid: i32) -> String {
    String::new()
}
