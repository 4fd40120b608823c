//! The settings as they would be after some changes, in memory only.

use super::edited;
use super::files::file_of;
use crate::facts::EditedFiles;
use crate::report::Change;
use crate::sys::files;

/// `earlier`, with those of `changes` that edit `.env` or a config file and that the editors accept.
pub fn preview<'a>(earlier: &EditedFiles, changes: impl Iterator<Item = &'a Change>) -> EditedFiles {
    let mut all = earlier.clone();
    for change in changes.filter(|change| change.edits_settings()) {
        let Some(path) = file_of(change) else { continue };
        let before = all.get(path).cloned().unwrap_or_else(|| files::read(path).unwrap_or_default());
        if let Some(after) = edited(&before, change).ok().filter(|after| *after != before) {
            all.insert(path.to_owned(), after);
        }
    }
    all
}
