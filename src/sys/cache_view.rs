//! The doctor gives its children a cache folder of their own. Programs that live in the real one stay in reach.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use super::{files, os};

/// A download has its programs near its top. A cache of pages or fonts has none, however long one looks.
const MOST_FILES: usize = 150;

/// Links each entry of `real` that holds a program. The rest is what a browser would write to.
pub fn link_downloads(real: &Path, private: &Path) {
    let _ = fs::create_dir_all(private);
    for entry in files::entries(real).iter().filter(|entry| holds_program(entry)) {
        if let Some(name) = entry.file_name() {
            let _ = os::link_folder(entry, &private.join(name));
        }
    }
}

/// An entry of `real` that `error` looks for in `private`, where it is not.
pub fn hidden_entry(real: &Path, private: &Path, error: &str) -> Option<PathBuf> {
    let is_missed = |entry: &PathBuf| {
        let sought = private.join(entry.file_name().unwrap_or_default());
        !files::present(&sought) && error.contains(&*sought.to_string_lossy())
    };
    files::entries(real).into_iter().find(is_missed)
}

fn holds_program(top: &Path) -> bool {
    let mut pending = VecDeque::from([top.to_owned()]);
    for _ in 0..MOST_FILES {
        let Some(path) = pending.pop_front() else { break };
        if files::is_executable(&path) {
            return true;
        }
        let entries = fs::read_dir(&path).into_iter().flatten().flatten();
        pending.extend(entries.take(MOST_FILES).map(|entry| entry.path()));
    }
    false
}
