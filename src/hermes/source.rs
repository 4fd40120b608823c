//! The state of Hermes's code on disk, which a running process may be older than.

use std::path::Path;

use jiff::Timestamp;

use crate::facts::NAMES;
use crate::sys::files;

/// When the code in `source` last changed, by the files that decide about browsers.
pub fn code_changed(source: &Path) -> Option<Timestamp> {
    NAMES.files.deciding.iter().filter_map(|file| files::modified(&source.join(file))).max()
}

/// The commit that a checkout is at.
pub fn checked_out(source: &Path) -> Option<String> {
    let head = files::text(source.join(".git/HEAD"))?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return Some(head.trim().to_owned()) };
    let packed = || {
        let references = files::text(source.join(".git/packed-refs"))?;
        references.lines().find_map(|line| line.strip_suffix(branch)).map(str::to_owned)
    };
    files::text(source.join(".git").join(branch)).or_else(packed).map(|commit| commit.trim().to_owned())
}
