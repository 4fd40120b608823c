//! What is at a path, and the step from one such state to another.
//!
//! Both types are stored in backups. Their JSON may gain optional fields. Any other change to it needs
//! a new version of the record.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::Reason;
use super::edit::Format;
use crate::facts::sealed_bundle;
use crate::sys::files;
use crate::sys::replace::{self, Owner};

const MANAGED_FOLDERS: [&str; 2] = ["/nix/store", "/etc/hermes"];
const NEW_FOLDER_MODE: u32 = 0o755;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum State {
    Missing,
    File {
        contents: Contents,
        mode: u32,
        owner: Owner,
    },
    Link {
        target: PathBuf,
    },
    /// A file of which only the mode matters. It may be a program that is too large to copy.
    Mode {
        mode: u32,
    },
}

impl State {
    /// Does not follow a link.
    pub fn read(path: &Path) -> Result<Self, Reason> {
        match metadata(path)? {
            None => Ok(Self::Missing),
            Some(found) if found.is_symlink() => {
                Ok(Self::Link { target: fs::read_link(path).map_err(Reason::Unreadable)? })
            }
            Some(found) if found.is_file() => Ok(Self::File {
                contents: Contents(files::read(path).map_err(Reason::Unreadable)?),
                mode: replace::mode(&found),
                owner: Owner::of(&found),
            }),
            Some(_) => Err(Reason::NotRegular),
        }
    }

    pub fn read_mode(path: &Path) -> Result<Self, Reason> {
        match metadata(path)? {
            Some(found) if found.is_file() => Ok(Self::Mode { mode: replace::mode(&found) }),
            _ => Self::read(path),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::File { contents, .. } = self { &contents.0 } else { &[] }
    }

    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Mode { mode } => Some(*mode),
            Self::Missing | Self::Link { .. } => None,
        }
    }

    /// Equal but for a file's mode and owner, which Hermes itself adjusts when it starts.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { .. }, Self::File { .. }) => self.bytes() == other.bytes(),
            _ => self == other,
        }
    }

    /// Refuses what [`Self::write`] could not do, or should not.
    pub fn check_writable(&self, path: &Path) -> Result<(), Reason> {
        if is_managed(path) {
            return Err(Reason::Managed);
        }
        let file = metadata(path)?.filter(fs::Metadata::is_file);
        if file.as_ref().is_some_and(|file| !Owner::of(file).is_within_reach()) {
            return Err(Reason::OtherOwner);
        }
        if matches!(self, Self::Mode { .. }) {
            return Ok(());
        }
        let folder = path.ancestors().skip(1).find(|folder| files::present(folder));
        match file {
            Some(_) if !replace::is_writable(path) => Err(Reason::ReadOnly),
            Some(_) if replace::has_other_names(path) => Err(Reason::HardLinked),
            Some(_) if replace::is_mount_point(path) => Err(Reason::Mounted),
            _ if !folder.is_some_and(replace::is_writable) => Err(Reason::FolderReadOnly),
            _ => Ok(()),
        }
    }

    /// Brings `path` into this state, in one step.
    pub fn write(&self, path: &Path) -> Result<(), Reason> {
        let written = match self {
            Self::Missing => replace::remove(path),
            Self::File { contents, mode, owner } => replace::create_folders(path, NEW_FOLDER_MODE)
                .and_then(|()| replace::write(path, &contents.0, *mode, *owner)),
            Self::Link { target } => {
                replace::create_folders(path, NEW_FOLDER_MODE).and_then(|()| replace::link(path, target))
            }
            Self::Mode { mode } => replace::set_mode(path, *mode),
        };
        written.map_err(|error| match error.kind() {
            io::ErrorKind::ResourceBusy => Reason::Mounted,
            _ => Reason::WriteFailed(error),
        })
    }
}

/// One change to one file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileChange {
    /// The file itself, not a link that leads to it.
    pub path: PathBuf,
    pub before: State,
    pub after: State,
    /// How many of the folders above the file were created for it.
    pub new_folders: usize,
    /// What the file holds, if its text was edited. Not every record says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
}

impl FileChange {
    /// What is at the path now, in the same detail as the step's own states.
    pub fn current(&self) -> Result<State, Reason> {
        match self.before {
            State::Mode { .. } => State::read_mode(&self.path),
            _ => State::read(&self.path),
        }
    }

    /// Whether the file is still, or again, as it was before the step.
    pub fn is_without_effect(&self) -> bool {
        self.current().is_ok_and(|current| current == self.before)
    }

    /// Removes the folders that were created for the file, if they are empty.
    pub fn remove_new_folders(&self) {
        for folder in self.path.ancestors().skip(1).take(self.new_folders) {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// A file's bytes: Base64 in JSON, and hidden from `Debug` because they hold secrets.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Contents(pub Vec<u8>);

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl From<Contents> for String {
    fn from(contents: Contents) -> Self {
        BASE64_STANDARD.encode(contents.0)
    }
}

impl TryFrom<String> for Contents {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

pub fn is_managed(path: &Path) -> bool {
    let is_under = |folder: &Path| path.starts_with(folder) || path.starts_with(files::real(folder));
    MANAGED_FOLDERS.iter().map(Path::new).any(is_under) || sealed_bundle(path).is_some()
}

fn metadata(path: &Path) -> Result<Option<fs::Metadata>, Reason> {
    match fs::symlink_metadata(path) {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Reason::Unreadable(error)),
    }
}
