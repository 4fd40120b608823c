//! The process table where there is no `/proc`.

// On Linux only the tests use this module.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::env;
use crate::facts::{Env, Process};

/// The owner of a process that the doctor may not look at.
const SOMEONE_ELSE: u32 = u32::MAX;

pub fn name() -> String {
    System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.to_owned())
}

pub fn processes() -> Vec<Process> {
    let wanted = ProcessRefreshKind::nothing()
        .with_memory()
        .with_cmd(UpdateKind::Always)
        .with_user(UpdateKind::Always);
    let Ok(system) = snapshot(ProcessesToUpdate::All, wanted) else { return Vec::new() };
    let mut table: Vec<_> = system.processes().values().map(describe).collect();
    table.sort_by_key(|process| (process.started, process.pid));
    forget_reused_parents(&mut table);
    table
}

fn describe(process: &sysinfo::Process) -> Process {
    let pid = process.pid().as_u32().cast_signed();
    let in_seconds = || Timestamp::from_second(process.start_time().cast_signed()).unwrap_or_default();
    let started = exact_start(pid).unwrap_or_else(in_seconds);
    let mut argv: Vec<_> = process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect();
    if argv.is_empty() {
        argv = arguments_in_memory(pid);
    }
    if argv.is_empty() && process.status() != sysinfo::ProcessStatus::Zombie {
        argv.push(process.name().to_string_lossy().into_owned());
    }
    Process {
        pid,
        parent: process.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
        uid: process.user_id().and_then(|user| uid_in(&user.to_string())).unwrap_or(SOMEONE_ELSE),
        argv,
        started,
        start_stamp: started.as_millisecond().cast_unsigned() / 10,
        memory: process.memory(),
    }
}

#[cfg(windows)]
use super::windows::{arguments_in_memory, exact_start};

#[cfg(not(windows))]
fn exact_start(_pid: i32) -> Option<Timestamp> {
    None
}

#[cfg(not(windows))]
fn arguments_in_memory(_pid: i32) -> Vec<String> {
    Vec::new()
}

/// A uid, or the last part of a Windows security identifier.
pub(super) fn uid_in(user: &str) -> Option<u32> {
    user.rsplit('-').next()?.parse().ok()
}

/// Windows keeps the pid of a parent that has ended, and a later process may have that pid now.
fn forget_reused_parents(table: &mut [Process]) {
    let starts: std::collections::HashMap<_, _> =
        table.iter().map(|process| (process.pid, process.started)).collect();
    for process in table {
        if starts.get(&process.parent).is_some_and(|&start| start > process.started) {
            process.parent = 0;
        }
    }
}

/// The environment of a process: on macOS the one that it started with, and on Windows its present one.
pub fn environment(pid: i32) -> io::Result<Env> {
    detail(pid, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always), |process| {
        let entries = Some(process.environ()).filter(|entries| !entries.is_empty())?;
        Some(entries.iter().filter_map(|entry| env::split_entry(entry.to_str()?)).collect())
    })
}

pub fn working_folder(pid: i32) -> Option<PathBuf> {
    let wanted = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    detail(pid, wanted, |process| process.cwd().map(Path::to_owned)).ok()
}

pub(super) fn detail<T>(
    pid: i32,
    wanted: ProcessRefreshKind,
    pick: impl FnOnce(&sysinfo::Process) -> Option<T>,
) -> io::Result<T> {
    let pid = Pid::from_u32(pid.cast_unsigned());
    let system = snapshot(ProcessesToUpdate::Some(&[pid]), wanted)?;
    system.process(pid).and_then(pick).ok_or_else(|| io::ErrorKind::PermissionDenied.into())
}

fn snapshot(which: ProcessesToUpdate<'_>, wanted: ProcessRefreshKind) -> io::Result<System> {
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    system.refresh_processes_specifics(which, true, wanted.without_tasks());
    Ok(system)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_that_is_younger_than_its_child_is_another_process() {
        let process = |pid, parent, second| Process {
            pid,
            parent,
            started: Timestamp::from_second(second).unwrap(),
            ..Process::default()
        };
        let mut table = [process(4, 8, 1), process(8, 4, 2)];
        forget_reused_parents(&mut table);
        assert_eq!(table.map(|process| process.parent), [0, 4]);
    }
}
