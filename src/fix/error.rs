//! Why a file is left alone, and why a fix or an undo stops.

use std::path::PathBuf;
use std::{fmt, io};

use super::EditError;

/// A file that was not changed.
#[derive(Debug)]
pub struct Refusal {
    pub path: PathBuf,
    pub reason: Reason,
}

#[derive(Debug)]
pub enum Reason {
    Managed,
    ReadOnly,
    FolderReadOnly,
    FolderMissing,
    OtherOwner,
    NotRegular,
    Missing,
    HardLinked,
    Mounted,
    ChangedSinceDiagnosis,
    ChangedSincePlan,
    Edit(EditError),
    Unreadable(io::Error),
    WriteFailed(io::Error),
}

#[derive(Debug)]
pub enum Error {
    /// Another fix or undo holds the lock of this home.
    Busy {
        home: PathBuf,
    },
    Lock {
        home: PathBuf,
        source: io::Error,
    },
    Refused(Refusal),
    BackupNotWritten {
        path: PathBuf,
        source: io::Error,
    },
    BackupUnreadable {
        path: PathBuf,
        source: io::Error,
    },
    BackupDamaged {
        path: PathBuf,
    },
    BackupTooNew {
        path: PathBuf,
        version: u64,
    },
    BackupOfOtherAccount {
        path: PathBuf,
        uid: u32,
    },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Managed => {
                "Nix, an app or an administrator manages the file. Make the change where it is managed."
            }
            Self::ReadOnly => "The file is read-only for this account.",
            Self::FolderReadOnly => "The file's folder is read-only for this account.",
            Self::FolderMissing => "The file's folder does not exist.",
            Self::OtherOwner => "The file belongs to another account. Run the command as that account.",
            Self::NotRegular => "It is not a regular file.",
            Self::Missing => "The file does not exist.",
            Self::HardLinked => {
                "The file has a second name (a hard link), which would keep the old text. \
                 Make the change by hand."
            }
            Self::Mounted => {
                "The file is mounted on its own, so it cannot be replaced safely. \
                 Make the change by hand, or mount its folder instead."
            }
            Self::ChangedSinceDiagnosis => "The file changed after it was checked. Run the command again.",
            Self::ChangedSincePlan => "The file changed after the plan was made. Run the command again.",
            Self::Edit(error) => return error.fmt(f),
            Self::Unreadable(error) => return write!(f, "The file could not be read: {error}."),
            Self::WriteFailed(error) => return write!(f, "The file could not be written: {error}."),
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was not changed. {}", self.path.display(), self.reason)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Busy { home } => write!(
                f,
                "Another `hermes-browser fix` is working on {}. Wait until it ends, then try again.",
                home.display()
            ),
            Self::Lock { home, source } => {
                write!(f, "The folder {} could not be locked: {source}.", home.display())
            }
            Self::Refused(refusal) => refusal.fmt(f),
            Self::BackupNotWritten { path, source } => {
                write!(
                    f,
                    "The fix stopped, because the backup {} could not be saved: {source}.",
                    path.display()
                )
            }
            Self::BackupUnreadable { path, source } => {
                write!(f, "The backup {} could not be read: {source}. Nothing was changed.", path.display())
            }
            Self::BackupDamaged { path } => write!(
                f,
                "The backup {} is damaged. Nothing was changed. If you do not need it, remove it.",
                path.display()
            ),
            Self::BackupTooNew { path, version } => write!(
                f,
                "A newer hermes-browser wrote the backup {} (format {version}). \
                 Nothing was changed. Update hermes-browser and try again.",
                path.display()
            ),
            Self::BackupOfOtherAccount { path, uid } => write!(
                f,
                "The account with the number {uid} made the backup {}. \
                 Nothing was changed. Run the command as that account.",
                path.display()
            ),
        }
    }
}

impl std::error::Error for Refusal {}

impl std::error::Error for Error {}

impl From<EditError> for Reason {
    fn from(error: EditError) -> Self {
        Self::Edit(error)
    }
}
