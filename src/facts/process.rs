//! A process on this machine, and how a child of the doctor ended.

use std::{fmt, io};

use jiff::Timestamp;

use crate::proof::ProcessId;

#[derive(Debug, Clone, Default)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub uid: u32,
    /// Empty for a process that has ended and waits to be reaped. Only the name, if the rest is hidden.
    pub argv: Vec<String>,
    pub started: Timestamp,
    /// The start as Hermes writes it in pid files: ticks since boot on Linux, else epoch centiseconds.
    pub start_stamp: u64,
    /// Resident bytes.
    pub memory: u64,
}

impl Process {
    pub fn id(&self) -> ProcessId {
        ProcessId { pid: self.pid, start_stamp: self.start_stamp, uid: self.uid }
    }

    pub fn descendants<'a>(&self, table: &'a [Self]) -> Vec<&'a Self> {
        let children = table.iter().filter(|child| child.parent == self.pid && child.pid != self.pid);
        children.flat_map(|child| [child].into_iter().chain(child.descendants(table))).collect()
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors<'a>(&self, table: &'a [Self]) -> impl Iterator<Item = &'a Self> + use<'a> {
        let find = |pid: i32| table.iter().find(|process| process.pid == pid);
        std::iter::successors(find(self.parent), move |process| find(process.parent)).take(table.len())
    }

    /// The arguments of a Chromium process, which rewrites its own as one string.
    pub fn switches(&self) -> Vec<String> {
        let [line] = &self.argv[..] else { return self.argv.clone() };
        let restore = |(at, word): (usize, &str)| if at == 0 { word.to_owned() } else { format!("--{word}") };
        line.split(" --").enumerate().map(restore).collect()
    }
}

/// How a child ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exit {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    NotStarted(String),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("did not answer in time"),
            Self::NotStarted(why) => write!(f, "could not be started: {why}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChildOutput {
    pub end: Exit,
    pub stdout: String,
    pub stderr: String,
    /// Whether the kernel refused its writes outside the workspace.
    pub was_confined: bool,
}

impl ChildOutput {
    pub fn not_started(why: &io::Error) -> Self {
        Self {
            end: Exit::NotStarted(why.to_string()),
            stdout: String::new(),
            stderr: String::new(),
            was_confined: false,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.end == Exit::Exited(0)
    }

    /// Whether it may have failed only because of the doctor's time limit, or its ban on writing.
    pub fn is_inconclusive(&self) -> bool {
        const REFUSED_WRITE: [&str; 3] = ["Permission denied", "EACCES", "Read-only file system"];
        let was_refused = self.was_confined && REFUSED_WRITE.iter().any(|sign| self.stderr.contains(sign));
        !self.succeeded() && (self.end == Exit::TimedOut || was_refused)
    }

    pub fn first_line(&self) -> &str {
        self.stdout.lines().next().unwrap_or_default().trim()
    }
}

impl fmt::Display for ChildOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.end)?;
        let said = [&self.stderr, &self.stdout].map(|text| text.trim());
        said.iter().find(|text| !text.is_empty()).map_or(Ok(()), |text| write!(f, ":\n{text}"))
    }
}
