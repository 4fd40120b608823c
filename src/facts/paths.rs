//! The files and folders that Hermes must be able to use, and what stops it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Setting;

/// The last component of a path, or nothing if it is not text.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnusablePath {
    pub path: PathBuf,
    pub purpose: PathPurpose,
    pub problem: PathProblem,
    /// The service's directive that causes it.
    pub directive: Option<Setting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathPurpose {
    Home,
    /// A log, the database or a folder inside the home.
    HomeEntry,
    Temp,
    BrowserProfile,
    Program,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PathProblem {
    Hidden,
    ReadOnly,
    /// With the bytes that are free.
    Full(u64),
    /// With the name of its owner.
    NotPermitted(String),
    Noexec,
}

impl fmt::Display for PathProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hidden => f.write_str("is hidden from the process"),
            Self::ReadOnly => f.write_str("is on a read-only mount"),
            Self::Full(free) => write!(f, "is on a full disk, with {} KB of space left", free / 1000),
            Self::NotPermitted(owner) => write!(f, "belongs to {owner}, and this user may not write to it"),
            Self::Noexec => f.write_str("is on a noexec mount, where no program may run"),
        }
    }
}
