//! Why a file is left alone, and why a fix or an undo stops.

use std::io;
use std::path::PathBuf;

use super::EditError;
use crate::proof::NoProof;

/// A file that was not changed.
#[derive(Debug, thiserror::Error)]
#[error("{path} was not changed. {reason}")]
pub struct Refusal {
    pub path: PathBuf,
    pub reason: Reason,
}

#[derive(Debug, thiserror::Error)]
pub enum Reason {
    #[error("Nix, an app or an administrator manages the file. Make the change where it is managed.")]
    Managed,
    #[error("The file is read-only for this account.")]
    ReadOnly,
    #[error("The file's folder is read-only for this account.")]
    FolderReadOnly,
    #[error("The file's folder does not exist.")]
    FolderMissing,
    #[error("The file belongs to another account. Run the command as that account.")]
    OtherOwner,
    #[error("It is not a regular file.")]
    NotRegular,
    #[error("The file does not exist.")]
    Missing,
    #[error(
        "The file has a second name (a hard link), which would keep the old text. Make the change by hand."
    )]
    HardLinked,
    #[error("a link would replace this file")]
    InTheWay,
    #[error(
        "The file is mounted on its own, so it cannot be replaced safely. \
         Make the change by hand, or mount its folder instead."
    )]
    Mounted,
    #[error("The file changed after it was checked. Run the command again.")]
    ChangedSinceDiagnosis,
    #[error("The file changed after the plan was made. Run the command again.")]
    ChangedSincePlan,
    #[error("The folder holds another plugin with the same name. Move it away first.")]
    OtherPlugin,
    #[error("A newer hermes-browser installed the plugin. Update hermes-browser and try again.")]
    NewerPlugin,
    #[error("The doctor looked again and left it alone, because {0}. Run the command again.")]
    Unproven(NoProof),
    #[error("Your administrator's settings do not let Hermes load the plugin.")]
    PluginNotAllowed,
    #[error("The gateway could not load the plugin. Hermes's logs/agent.log says why.")]
    PluginNotLoaded,
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error("The file could not be read: {0}.")]
    Unreadable(io::Error),
    #[error("The file could not be written: {0}.")]
    WriteFailed(io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Another `hermes-browser fix` is working on {home}. Wait until it ends, then try again.")]
    Busy { home: PathBuf },
    #[error("The folder {home} could not be locked: {why}.")]
    Lock { home: PathBuf, why: io::Error },
    #[error(transparent)]
    Refused(Refusal),
    #[error("The fix stopped, because the backup {path} could not be saved: {why}.")]
    BackupNotWritten { path: PathBuf, why: io::Error },
    #[error("The backup {path} could not be read: {why}. Nothing was changed.")]
    BackupUnreadable { path: PathBuf, why: io::Error },
    #[error("The backup {path} is damaged. Nothing was changed. If you do not need it, remove it.")]
    BackupDamaged { path: PathBuf },
    #[error(
        "A newer hermes-browser wrote the backup {path} (format {version}). \
         Nothing was changed. Update hermes-browser and try again."
    )]
    BackupTooNew { path: PathBuf, version: u64 },
    #[error(
        "The account with the number {uid} made the backup {path}. \
         Nothing was changed. Run the command as that account."
    )]
    BackupOfOtherAccount { path: PathBuf, uid: u32 },
}
