//! Puts back the files that the last fix changed.

use std::fmt;
use std::path::{Path, PathBuf};

use super::backup::Backups;
use super::state::{State, Step};
use super::{Error, Reason};

#[derive(Debug)]
pub enum Undo {
    NothingToUndo,
    /// In the order in which the fix first changed them.
    Files(Vec<UndoneFile>),
}

#[derive(Debug)]
pub struct UndoneFile {
    pub path: PathBuf,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub enum Outcome {
    Restored,
    /// The fix had created it.
    Removed,
    AlreadyAsBefore,
    EditedSince,
    Failed(Reason),
}

impl Outcome {
    /// Whether the file now is as it was before the fix.
    pub fn is_undone(&self) -> bool {
        matches!(self, Self::Restored | Self::Removed | Self::AlreadyAsBefore)
    }
}

impl fmt::Display for UndoneFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.outcome {
            Outcome::Restored => write!(f, "{path} was put back."),
            Outcome::Removed => write!(f, "{path} was removed, because the fix had created it."),
            Outcome::AlreadyAsBefore => write!(f, "{path} is already as it was before the fix."),
            Outcome::EditedSince => write!(f, "{path} was left alone, because it was edited since the fix."),
            Outcome::Failed(reason) => write!(f, "{path} was not put back. {reason}"),
        }
    }
}

/// Undoes the last fix in this home. A file that is not put back stays in the backup, for another try.
pub fn undo(home: &Path) -> Result<Undo, Error> {
    let backups = Backups::open(home)?;
    let steps = backups.last()?;
    if steps.is_empty() {
        return Ok(Undo::NothingToUndo);
    }
    let mut files: Vec<UndoneFile> = Vec::new();
    for first in &steps {
        if files.iter().all(|file| file.path != first.path) {
            let history: Vec<&Step> = steps.iter().filter(|step| step.path == first.path).collect();
            let outcome = undo_file(&first.path, &history).unwrap_or_else(Outcome::Failed);
            files.push(UndoneFile { path: first.path.clone(), outcome });
        }
    }
    let is_undone = |step: &Step| files.iter().any(|file| file.path == step.path && file.outcome.is_undone());
    let (undone, left): (Vec<Step>, Vec<Step>) = steps.into_iter().partition(is_undone);
    undone.iter().rev().for_each(Step::remove_new_folders);
    // The outcomes are true even if this fails, and the longer record still is a valid one.
    let _ = backups.keep_only(&left);
    Ok(Undo::Files(files))
}

/// `history` is every step of the fix for one file, oldest first.
fn undo_file(path: &Path, history: &[&Step]) -> Result<Outcome, Reason> {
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
    Ok(if original == State::Missing { Outcome::Removed } else { Outcome::Restored })
}

/// The state before `step`, if `state` is what the step left.
fn rewind(state: State, step: &Step) -> Option<State> {
    match (state, &step.before) {
        (State::File { contents, owner, .. }, &State::Mode { mode }) => {
            Some(State::File { contents, mode, owner })
        }
        (state, before) => state.is_like(&step.after).then(|| before.clone()),
    }
}
