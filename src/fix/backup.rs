//! The record of the last fix, kept in the Hermes home, and the lock that guards it.
//!
//! A record is first saved as *pending*, before any file is touched. It takes the place of the last
//! one only when a file has changed. So a run that is killed or fails early costs no backup.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Error;
use super::state::Step;
use crate::sys::files;
use crate::sys::replace::{self, FolderLock, Owner};

const VERSION: u64 = 1;
const FOLDER: &str = "backups/hermes-browser";
const LAST: &str = "last-fix.json";
const PENDING: &str = "pending-fix.json";
const FOLDER_MODE: u32 = 0o700;

const SIZE_LIMIT: u64 = 256 << 20;

/// Stored data: every later version of the program must read what this one writes.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    /// RFC 3339, for a person who finds the file.
    saved_at: String,
    /// Oldest first. A path inside the home is relative, so that a copied home undoes its own files.
    steps: Vec<Step>,
}

/// The part of a record that every version has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Debug)]
pub struct Backups {
    home: PathBuf,
    _lock: FolderLock,
}

impl Backups {
    /// Locks the home, and tidies up after a run that was killed.
    pub fn open(home: &Path) -> Result<Self, Error> {
        let home = files::real(home);
        let backups = match FolderLock::try_take(&home) {
            Ok(Some(lock)) => Self { home, _lock: lock },
            Ok(None) => return Err(Error::Busy { home }),
            Err(why) => return Err(Error::Lock { home, why }),
        };
        backups.remove_leftovers();
        backups.settle()?;
        Ok(backups)
    }

    /// The steps of the last fix, or none.
    pub fn last(&self) -> Result<Vec<Step>, Error> {
        self.load(LAST)
    }

    pub fn save_pending(&self, steps: &[Step]) -> Result<(), Error> {
        self.save(PENDING, steps)
    }

    /// Makes the pending record the last one.
    pub fn commit_pending(&self) -> Result<(), Error> {
        let path = self.path(LAST);
        replace::rename(&self.path(PENDING), &path).map_err(|why| Error::BackupNotWritten { path, why })
    }

    /// If this fails, the next run settles the record.
    pub fn drop_pending(&self) {
        let _ = replace::remove(&self.path(PENDING));
    }

    /// Shortens the last record to these steps. With none left, it is removed.
    pub fn keep_only(&self, steps: &[Step]) -> Result<(), Error> {
        if !steps.is_empty() {
            return self.save(LAST, steps);
        }
        let path = self.path(LAST);
        replace::remove(&path).map_err(|why| Error::BackupNotWritten { path, why })
    }

    /// A killed run's pending record counts only if its newest step reached the file.
    fn settle(&self) -> Result<(), Error> {
        match self.load(PENDING)?.last() {
            Some(step) if step.is_without_effect() => {
                step.remove_new_folders();
                self.drop_pending();
                Ok(())
            }
            Some(_) => self.commit_pending(),
            None => Ok(()),
        }
    }

    /// A temporary file is only ever beside a record, or beside a file that a record names.
    fn remove_leftovers(&self) {
        replace::remove_leftovers(&self.path(LAST));
        for step in [PENDING, LAST].into_iter().flat_map(|name| self.load(name).unwrap_or_default()) {
            replace::remove_leftovers(&step.path);
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.join(FOLDER).join(name)
    }

    fn save(&self, name: &str, steps: &[Step]) -> Result<(), Error> {
        let relative = |step: &Step| Step {
            path: step.path.strip_prefix(&self.home).unwrap_or(&step.path).to_owned(),
            ..step.clone()
        };
        let steps = steps.iter().map(relative).collect();
        let record = Record { version: VERSION, saved_at: Timestamp::now().to_string(), steps };
        let path = self.path(name);
        self.write(&path, &record).map_err(|why| Error::BackupNotWritten { path, why })
    }

    fn write(&self, path: &Path, record: &Record) -> io::Result<()> {
        replace::create_folders(path, FOLDER_MODE)?;
        replace::set_mode(&self.home.join(FOLDER), FOLDER_MODE)?;
        replace::write_private(path, &serde_json::to_vec_pretty(record)?)
    }

    fn load(&self, name: &str) -> Result<Vec<Step>, Error> {
        let path = self.path(name);
        if !files::present(&path) {
            return Ok(Vec::new());
        }
        let mut steps = parse(&read(&path)?, &path)?.steps;
        for step in &mut steps {
            step.path = self.home.join(&step.path);
        }
        Ok(steps)
    }
}

/// A record says what to write where, so root must not obey one that another account wrote.
fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |why| Error::BackupUnreadable { path: path.to_owned(), why };
    let uid = Owner::of(&fs::symlink_metadata(path).map_err(unreadable)?).uid;
    if uid != Owner::current().uid {
        return Err(Error::BackupOfOtherAccount { path: path.to_owned(), uid });
    }
    files::head(path, SIZE_LIMIT).map_err(unreadable)
}

fn parse(bytes: &[u8], path: &Path) -> Result<Record, Error> {
    // The parser's own message is dropped, because it may quote the record.
    let damaged = || Error::BackupDamaged { path: path.to_owned() };
    let Header { version } = serde_json::from_slice(bytes).map_err(|_| damaged())?;
    match version {
        0 => Err(damaged()),
        VERSION => serde_json::from_slice(bytes).map_err(|_| damaged()),
        _ => Err(Error::BackupTooNew { path: path.to_owned(), version }),
    }
}
