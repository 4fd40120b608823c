//! The boundary around what differs between operating systems.
//!
//! Linux reads `/proc`; everything else uses `portable`, which the tests also run on Linux.

use jiff::Timestamp;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod userns;

#[cfg(not(target_os = "linux"))]
pub use portable::*;
#[cfg(target_os = "linux")]
pub use {linux::*, userns::*};

#[derive(Debug, Clone, Default)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub uid: u32,
    /// Empty for a process that has ended and waits to be reaped.
    pub argv: Vec<String>,
    pub started: Timestamp,
    /// The start as Hermes writes it in pid files: ticks since boot on Linux, else epoch centiseconds.
    pub start_stamp: u64,
    /// Resident bytes.
    pub memory: u64,
}

impl Process {
    /// Whether this is the process that recorded `stamp`, and not a later one with its pid.
    pub fn started_at(&self, stamp: u64) -> bool {
        self.start_stamp.abs_diff(stamp) < START_STAMP_RESOLUTION
    }

    pub fn descendants<'a>(&self, table: &'a [Self]) -> Vec<&'a Self> {
        let children = table.iter().filter(|child| child.parent == self.pid && child.pid != self.pid);
        children.flat_map(|child| [child].into_iter().chain(child.descendants(table))).collect()
    }

    /// The arguments of a Chromium process, which rewrites its own as one string.
    pub fn switches(&self) -> Vec<String> {
        let [line] = &self.argv[..] else { return self.argv.clone() };
        let restore = |(at, word): (usize, &str)| if at == 0 { word.to_owned() } else { format!("--{word}") };
        line.split(" --").enumerate().map(restore).collect()
    }
}

/// Whether a program like Chromium can build its sandbox from user namespaces.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum UserNamespaces {
    Allowed,
    /// The step that was refused, and the error.
    Denied(String),
    #[default]
    Untested,
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::*;
    use crate::host::child::Child;
    use crate::host::deadline::Deadline;

    #[test]
    fn both_process_tables_see_a_child_alike() {
        let mut command = Command::new("sh");
        command.args(["-c", "echo {}; read line", "os-test-child"]).env("COLOUR", "teal");
        let mut child = Child::spawn(&mut command).unwrap();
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
