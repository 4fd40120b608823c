//! The boundary around what differs between operating systems.
//!
//! Each system supplies the same names. The process table of macOS and Windows is also tested on Linux.

#[cfg(target_os = "linux")]
pub use super::linux::*;
#[cfg(not(target_os = "linux"))]
pub use super::linux_only::*;
#[cfg(target_os = "macos")]
pub use super::macos::*;
#[cfg(not(target_os = "linux"))]
pub use super::process_table::{environment, name, processes};
#[cfg(unix)]
pub use super::unix::*;
#[cfg(windows)]
pub use super::windows::*;
use crate::facts::Process;

/// What a program may do with a file or a folder.
#[derive(Debug, Clone, Copy)]
pub enum Permission {
    Write,
    Execute,
}

#[derive(Debug, Clone)]
pub struct Mount {
    pub point: std::path::PathBuf,
    /// Whether another machine can use its files at the same time.
    pub is_shared: bool,
}

/// How a process is ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It may clean up first, where the system has a way to ask.
    Asked,
    Forced,
}

/// Whether this is the process that recorded `stamp`, and not a later one with its pid.
pub fn started_at(process: &Process, stamp: u64) -> bool {
    process.start_stamp.abs_diff(stamp) < START_STAMP_RESOLUTION
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::*;
    use crate::sys::child::{Child, Guard};
    use crate::sys::deadline::Deadline;
    use crate::sys::process_table as portable;

    #[test]
    fn both_process_tables_see_a_child_alike() {
        let mut command = Command::new("sh");
        command.args(["-c", "echo {}; read line", "os-test-child"]).env("COLOUR", "teal");
        let mut child = Child::spawn(&mut command, Guard::None).unwrap();
        child.receive(Deadline::after(Duration::from_secs(30))).unwrap();
        let find = |table: Vec<Process>| {
            table.into_iter().find(|p| p.argv.last().is_some_and(|a| a == "os-test-child"))
        };
        let (native, portable) = (find(processes()).unwrap(), find(portable::processes()).unwrap());

        assert_eq!((native.pid, native.uid, &native.argv), (portable.pid, portable.uid, &portable.argv));
        assert_eq!(portable.parent, std::process::id().cast_signed());
        assert_eq!(native.parent, portable.parent);
        assert!(native.started.duration_since(portable.started).abs().as_secs() <= 2);
        assert_eq!(environment(native.pid).unwrap().get("COLOUR"), Some("teal"));
        assert_eq!(portable::environment(native.pid).unwrap().get("COLOUR"), Some("teal"));
        assert!(portable::environment(i32::MAX).is_err());
    }
}
