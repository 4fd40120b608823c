//! Puts back the files that the last fix changed.

use std::fmt;
use std::path::{Path, PathBuf};

use super::backup::Backups;
use super::edit::Format;
use super::state::{Contents, FileChange, State};
use super::{Error, Reason};

const GROUP_BITS: u32 = 0o070;

#[derive(Debug)]
pub enum Undo {
    NothingToUndo,
    Files {
        /// In the order in which the fix first changed them.
        files: Vec<UndoneFile>,
        /// How many fixes before this one can be undone.
        earlier: usize,
        /// The backup, which stays for as long as a file is not put back.
        record: PathBuf,
    },
}

#[derive(Debug)]
pub struct UndoneFile {
    pub path: PathBuf,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub enum Outcome {
    Restored,
    /// The file was written since, and what else was changed in it stays.
    SettingsRestored,
    /// The fix had created it.
    Removed,
    AlreadyAsBefore,
    EditedSince,
    Failed(Reason),
}

impl Outcome {
    /// Whether nothing of the fix is left in the file.
    pub fn is_undone(&self) -> bool {
        matches!(self, Self::Restored | Self::SettingsRestored | Self::Removed | Self::AlreadyAsBefore)
    }
}

impl fmt::Display for UndoneFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.outcome {
            Outcome::Restored => write!(f, "{path} was put back."),
            Outcome::SettingsRestored => {
                write!(f, "The settings in {path} were put back. Later changes to the file were kept.")
            }
            Outcome::Removed => write!(f, "{path} was removed, because the fix had created it."),
            Outcome::AlreadyAsBefore => write!(f, "{path} is already as it was before the fix."),
            Outcome::EditedSince => {
                write!(f, "{path} was left alone, because what the fix changed has been changed again.")
            }
            Outcome::Failed(reason) => write!(f, "{path} was not put back. {reason}"),
        }
    }
}

/// Undoes the last fix in this home. A file that is not put back stays in the backup, for another try.
pub fn undo(home: &Path) -> Result<Undo, Error> {
    let backups = Backups::open(home)?;
    let Some(mut record) = backups.last()? else { return Ok(Undo::NothingToUndo) };
    let (steps, earlier) = (record.steps, backups.count_earlier());
    let mut files: Vec<UndoneFile> = Vec::new();
    for first in &steps {
        if files.iter().all(|file| file.path != first.path) {
            let history: Vec<&FileChange> = steps.iter().filter(|step| step.path == first.path).collect();
            let outcome = undo_file(&first.path, &history).unwrap_or_else(Outcome::Failed);
            files.push(UndoneFile { path: first.path.clone(), outcome });
        }
    }
    let is_undone =
        |step: &FileChange| files.iter().any(|file| file.path == step.path && file.outcome.is_undone());
    let (undone, left): (Vec<FileChange>, Vec<FileChange>) = steps.into_iter().partition(is_undone);
    undone.iter().rev().for_each(FileChange::remove_new_folders);
    record.steps = left;
    // The outcomes are true even if this fails, and the longer record still is a valid one.
    let _ = backups.replace_last(&record);
    Ok(Undo::Files { files, earlier, record: backups.last_path() })
}

/// `history` is every step of the fix for one file, oldest first.
fn undo_file(path: &Path, history: &[&FileChange]) -> Result<Outcome, Reason> {
    let is_mode_only = history.iter().all(|step| matches!(step.before, State::Mode { .. }));
    let current = if is_mode_only { State::read_mode(path)? } else { State::read(path)? };
    let Some(original) = history.iter().copied().try_rfold(current.clone(), rewind) else {
        let is_as_before = history.first().is_some_and(|first| current.is_like(&first.before));
        return Ok(if is_as_before { Outcome::AlreadyAsBefore } else { Outcome::EditedSince });
    };
    if original == current {
        return Ok(Outcome::AlreadyAsBefore);
    }
    original.check_writable(path)?;
    original.write(path)?;
    Ok(match original {
        State::Missing => Outcome::Removed,
        _ if is_mode_only || history.first().is_some_and(|first| original.is_like(&first.before)) => {
            Outcome::Restored
        }
        _ => Outcome::SettingsRestored,
    })
}

/// `state` without what `step` did to it. Who may use a file is never more than it is now.
pub(super) fn rewind(state: State, step: &FileChange) -> Option<State> {
    let granted = step.after.mode().zip(step.before.mode()).map_or(0, |(after, before)| after & !before);
    match (state, &step.before) {
        (State::Mode { mode }, _) => Some(State::Mode { mode: mode & !granted }),
        (state, State::Missing | State::Link { .. }) if state.is_like(&step.after) => {
            Some(step.before.clone())
        }
        (State::File { contents, mode, owner }, _) => {
            Some(State::File { contents: rewind_text(contents, step)?, mode: mode & !granted, owner })
        }
        // The backup has no access list, and with one the group's bits were only its limit.
        (State::Missing, State::File { contents, mode, owner }) if step.after == State::Missing => {
            Some(State::File { contents: contents.clone(), mode: mode & !GROUP_BITS, owner: *owner })
        }
        _ => None,
    }
}

/// Byte for byte where the file is as the step left it, and else setting by setting.
fn rewind_text(contents: Contents, step: &FileChange) -> Option<Contents> {
    let (before, after) = (step.before.bytes(), step.after.bytes());
    match step.after {
        State::Mode { .. } => Some(contents),
        State::File { .. } if contents.0 == after => Some(Contents(before.to_vec())),
        State::File { .. } => {
            let format = step.format.or_else(|| Format::of_file(&step.path))?;
            format.revert(before, after, &contents.0).map(Contents)
        }
        State::Missing | State::Link { .. } => None,
    }
}
