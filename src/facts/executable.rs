//! A program on disk, and what stops it from running.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{ChildOutput, PathProblem};
use crate::proof::{NoProof, OwnProgram};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Executable {
    pub path: PathBuf,
    /// What finally runs, behind links and shell wrappers.
    pub binary: PathBuf,
    pub confinement: Option<Confinement>,
    /// A wrapper script that writes to a path of its own or attaches to a browser, and the words that do so.
    pub side_effect: Option<(PathBuf, String)>,
    pub installed_at: Option<Timestamp>,
    /// What it printed for `--version`.
    pub version: Option<String>,
    pub fault: Option<ProgramFault>,
    /// It was not run, and its version is the one that its file declares.
    pub is_only_read: bool,
    /// The download that macOS will not open until the user has approved it.
    pub quarantine: Option<PathBuf>,
}

impl Executable {
    /// The first dotted number in the version line.
    pub fn version_number(&self) -> Option<&str> {
        let mut words = self.version.as_deref()?.split_whitespace().map(|word| word.trim_start_matches('v'));
        words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
    }

    /// Whether something is known to stop it from running.
    pub fn is_broken(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| !matches!(fault, ProgramFault::Unchecked(_)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    Snap,
    Flatpak,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ProgramFault {
    Absent,
    /// A link or wrapper leads to this path, where there is nothing.
    Dangling(PathBuf),
    /// With the proof that it may be made executable.
    NotExecutable(PathBuf, Result<OwnProgram, NoProof>),
    /// This file is on a mount where no program may run.
    Noexec(PathBuf),
    /// Empty or cut short.
    Incomplete(String),
    WrongCpu(String),
    /// It is a program for this other system.
    WrongSystem(&'static str),
    /// It is not a program by its ending, and this file, which would be one, is missing.
    NoShim(PathBuf),
    NoInterpreter(String),
    NoLoader(PathBuf),
    MissingLibraries(Vec<String>),
    /// It was built for a newer version of a library, such as `GLIBC_2.44`, than this system has.
    NeedsNewerLibrary(String),
    /// Nothing is visibly wrong, but `--version` failed.
    Failed(ChildOutput),
    /// `--version` did not answer in time, or tried to write where the doctor forbids it.
    Unchecked(ChildOutput),
}

impl fmt::Display for ProgramFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("does not exist"),
            Self::Dangling(target) => {
                write!(f, "is a dangling symlink or wrapper: {} is gone", target.display())
            }
            Self::NotExecutable(file, Err(NoProof::NotProgram)) => {
                write!(f, "is not executable, because {} is a folder or a data file", file.display())
            }
            Self::NotExecutable(file, _) => write!(f, "is not executable ({})", file.display()),
            Self::Noexec(file) => write!(f, "{} ({})", PathProblem::Noexec, file.display()),
            Self::Incomplete(how) => write!(f, "is incomplete: {how}"),
            Self::WrongCpu(cpu) => {
                write!(f, "is built for {cpu}, and this machine is {}", std::env::consts::ARCH)
            }
            Self::WrongSystem(system) => write!(f, "is built for {system}"),
            Self::NoShim(shim) => {
                write!(f, "is not a file that Windows can run, and {} is missing", shim.display())
            }
            Self::NoInterpreter(name) => write!(f, "is a script for {name}, which is not found"),
            Self::NoLoader(loader) => {
                write!(f, "needs the ELF loader {}, which this system lacks", loader.display())
            }
            Self::MissingLibraries(names) => write!(f, "needs {}, which cannot be found", names.join(", ")),
            Self::NeedsNewerLibrary(version) => {
                write!(f, "is built for {version}, and this system has an older version of that library")
            }
            Self::Failed(output) => write!(f, "{}", output.end),
            Self::Unchecked(_) => f.write_str("could not be checked"),
        }
    }
}

/// The library named in the dynamic loader's complaint, if `text` holds one.
pub fn unloadable_library(text: &str) -> Option<&str> {
    text.split_once("error while loading shared libraries: ")?.1.split(':').next()
}
