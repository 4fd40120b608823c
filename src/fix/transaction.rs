//! Applies planned edits, after backing up the files.

use std::path::Path;

use super::backup::{Backups, Record};
use super::files::FileEdit;
use super::state::FileChange;
use super::{Error, Reason, Refusal, undo};

/// One run of `fix`. All that it applies is undone together, and it holds the home's lock until dropped.
#[derive(Debug)]
pub struct Transaction {
    backups: Backups,
    applied: Record,
}

impl Transaction {
    /// Locks the home. The last backup stays until a file is changed.
    pub fn begin(home: &Path) -> Result<Self, Error> {
        Ok(Self { backups: Backups::open(home)?, applied: Record::of_new_fix() })
    }

    /// The same for a run that only installs or removes the plugin.
    pub fn for_plugin(home: &Path) -> Result<Self, Error> {
        let mut transaction = Self::begin(home)?;
        transaction.applied.is_for_plugin = true;
        Ok(transaction)
    }

    /// Every step that can still be undone, the newest first.
    pub(super) fn history(&self) -> Vec<FileChange> {
        self.backups.all().into_iter().flat_map(|(_, record)| record.steps.into_iter().rev()).collect()
    }

    /// A removal and the installs before it cancel each other out, so their backups go.
    pub(super) fn forget_plugin(self) {
        self.backups.forget_plugin();
    }

    /// Checks all of the edits, then applies them in order.
    ///
    /// If a write fails, the edits before it stay applied and can be undone.
    pub fn apply(&mut self, edits: &[FileEdit]) -> Result<(), Error> {
        for edit in edits {
            edit.check().map_err(|reason| refused(edit, reason))?;
        }
        edits.iter().try_for_each(|edit| self.apply_one(edit))
    }

    /// Runs `work`. If it fails, the edits that it has applied are taken back.
    pub(super) fn all_or_nothing<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let kept = self.applied.steps.len();
        work(self).inspect_err(|_| self.roll_back_to(kept))
    }

    /// A file that cannot be put back stays in the backup, for `fix --undo`.
    fn roll_back_to(&mut self, kept: usize) {
        let steps = self.applied.steps.split_off(kept);
        let mut stuck: Vec<_> = steps.iter().rev().filter(|step| !take_back(step)).cloned().collect();
        stuck.reverse();
        self.applied.steps.extend(stuck);
        self.backups.drop_pending();
        if self.backups.is_last(&self.applied) {
            let _ = self.backups.replace_last(&self.applied);
        }
        self.backups.remove_empty_folders();
    }

    pub fn has_changed_files(&self) -> bool {
        !self.applied.steps.is_empty()
    }

    fn apply_one(&mut self, edit: &FileEdit) -> Result<(), Error> {
        let step = &edit.step;
        let mut pending = self.applied.clone();
        pending.steps.push(step.clone());
        self.backups.save_pending(&pending)?;
        // Saving takes time, in which someone else may have written the file.
        if let Err(reason) = edit.check().and_then(|()| step.after.write(&step.path)) {
            step.remove_new_folders();
            self.backups.drop_pending();
            return Err(refused(edit, reason));
        }
        self.applied = pending;
        self.backups.commit(&self.applied)
    }
}

/// What someone else has written to the file since is kept.
fn take_back(step: &FileChange) -> bool {
    let earlier = step.current().ok().and_then(|current| undo::rewind(current, step));
    earlier.is_some_and(|earlier| earlier.write(&step.path).is_ok())
}

fn refused(edit: &FileEdit, reason: Reason) -> Error {
    Error::Refused(Refusal { path: edit.path().to_owned(), reason })
}
