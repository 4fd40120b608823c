//! What the system says about the parts that a browser call needs.

use std::fmt;
use std::path::PathBuf;

use super::{Env, StepError};
use crate::proof::{LeftByRoot, NoProof};

#[derive(Debug, Clone, Default)]
pub struct Inspection {
    /// `None` if the programs gave no reason to look at their files.
    pub files: Option<FileReport>,
    /// What this user may not read in the folders where Hermes keeps its programs.
    pub closed: Vec<ClosedPath>,
    pub policies: Vec<Policy>,
    pub desktop_proxy: Option<DesktopProxy>,
    pub lacks_fonts: bool,
    /// What the program of `browser_exec` printed for `--version`.
    pub harness_version: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct FileReport {
    pub damaged: Vec<DamagedFile>,
    /// Whether the system's package manager compared the browser's files with their checksums.
    pub has_checksums: bool,
}

#[derive(Debug, Clone)]
pub struct DamagedFile {
    pub component: Component,
    pub path: PathBuf,
    pub damage: Damage,
    pub package: Option<Package>,
}

/// What a file belongs to. A library belongs to the program that loads it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Component {
    Browser,
    Helper,
    /// Its own code, and the Python packages of Hermes and of `browser_exec`.
    Hermes,
    System,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Damage {
    Missing,
    Unreadable,
    Empty,
    CutShort,
    /// Its checksum is not the one that its package has.
    Changed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Package {
    System(String),
    /// With the interpreter that it is installed for, if that has pip.
    Python {
        name: String,
        version: String,
        python: Option<PathBuf>,
    },
}

#[derive(Debug, Clone)]
pub struct ClosedPath {
    pub path: PathBuf,
    pub owner: String,
    pub left_by_root: Result<LeftByRoot, NoProof>,
}

/// One rule that an administrator has set for the browser.
#[derive(Debug, Clone)]
pub struct Policy {
    pub file: PathBuf,
    pub name: String,
    pub value: serde_json::Value,
}

/// The proxy in the desktop's own settings, which only a browser obeys.
#[derive(Debug, Clone)]
pub struct DesktopProxy {
    /// The command or the file that shows it.
    pub source: String,
    pub address: String,
    /// `None` if the address is that of a script which chooses the proxy.
    pub answer: Option<Result<(), StepError>>,
}

/// The desktop that `env` belongs to, in lower case.
pub fn desktop_name(env: &Env) -> Option<String> {
    env.get("XDG_CURRENT_DESKTOP").or(env.get("DESKTOP_SESSION")).map(str::to_lowercase)
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "is missing",
            Self::Unreadable => "may not be read by this user",
            Self::Empty => "is empty",
            Self::CutShort => "is cut short",
            Self::Changed => "differs from the one in its package",
        })
    }
}

impl Package {
    pub fn name(&self) -> &str {
        match self {
            Self::System(name) | Self::Python { name, .. } => name,
        }
    }
}
