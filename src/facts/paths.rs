//! The files and folders that Hermes must be able to use, and what stops it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Os, Setting};
use crate::proof::{LeftByRoot, NoProof};

/// The last component of a path, or nothing if it is not text.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A program's name in lower case, without its folder and without an ending such as `.exe`.
pub fn program_name(path: impl AsRef<Path>) -> String {
    let name = file_name(path.as_ref()).to_lowercase();
    let mut endings = Os::current().program_endings.iter();
    endings.find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).to_owned()
}

/// Whether two paths are spelt alike, as far as this system cares. Links are not followed.
pub fn is_same_path(a: &Path, b: &Path) -> bool {
    let text = |path: &Path| path.components().collect::<PathBuf>().to_string_lossy().into_owned();
    a == b || Os::current().is_same_name(&text(a), &text(b))
}

/// The outermost macOS app or Windows package that holds `path`. It is signed, so nothing in it may change.
pub fn sealed_bundle(path: &Path) -> Option<&Path> {
    let is_app = |folder: &Path| {
        folder.extension().is_some_and(|ending| ending == "app") && path.starts_with(folder.join("Contents"))
    };
    let is_package = |folder: &Path| {
        folder.parent().is_some_and(|parent| file_name(parent).eq_ignore_ascii_case("WindowsApps"))
    };
    path.ancestors().filter(|folder| is_app(folder) || is_package(folder)).last()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnusablePath {
    pub path: PathBuf,
    pub purpose: PathPurpose,
    pub problem: PathProblem,
    /// The service's directive that causes it.
    pub directive: Option<Setting>,
    pub left_by_root: Result<LeftByRoot, NoProof>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathPurpose {
    Home,
    /// A log, the database or a folder inside the home.
    HomeEntry,
    Temp,
    BrowserProfile,
    /// What the browser tool writes besides: the harness's files, or a folder of its own in the home.
    ToolFolder,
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
    /// With the file, or the link to nothing, that stands in the place of one of its folders.
    NoFolder(PathBuf),
}

impl fmt::Display for PathProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hidden => f.write_str("is hidden from the process"),
            Self::ReadOnly => f.write_str("is on a read-only mount"),
            Self::Full(free) => write!(f, "is on a full disk, with room for {} KB of new files", free / 1000),
            Self::NotPermitted(owner) => write!(f, "belongs to {owner}, and this user may not write to it"),
            Self::Noexec => f.write_str("is on a noexec mount, where no program may run"),
            Self::NoFolder(place) => write!(f, "cannot be made, because {} is not a folder", place.display()),
        }
    }
}
