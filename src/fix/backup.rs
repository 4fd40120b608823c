//! The records of the latest fixes, kept in the Hermes home, and the lock that guards them.
//!
//! A record is first saved as *pending*, before any file is touched. It becomes the last one only when
//! a file has changed. So a run that is killed or fails early costs no backup. The record that was the
//! last one until then gets a number, and is the last one again once the later fix is undone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Error;
use super::state::FileChange;
use crate::facts::file_name;
use crate::sys::files;
use crate::sys::replace::{self, FolderLock, Owner};

const VERSION: u64 = 1;
const FOLDER: &str = "backups/hermes-browser";
const LAST: &str = "last-fix.json";
const PENDING: &str = "pending-fix.json";
const EARLIER: &str = "earlier-fix-";
/// With the last one, twenty fixes can be undone.
const MOST_EARLIER: usize = 19;
const FOLDER_MODE: u32 = 0o700;

const SIZE_LIMIT: u64 = 256 << 20;

/// Stored data: every later version of the program must read what this one writes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    version: u64,
    /// When the fix began, in RFC 3339. It tells one fix from another.
    saved_at: String,
    /// Oldest first. A path inside the home is relative, so that a copied home undoes its own files.
    pub steps: Vec<FileChange>,
    /// Whether it only installed or removed the plugin.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_plugin: bool,
}

impl Record {
    pub fn of_new_fix() -> Self {
        Self {
            version: VERSION,
            saved_at: Timestamp::now().to_string(),
            steps: Vec::new(),
            is_for_plugin: false,
        }
    }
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
        backups.bring_back_earlier()?;
        Ok(backups)
    }

    pub fn last(&self) -> Result<Option<Record>, Error> {
        self.load(LAST)
    }

    /// Whether the last record is of the same fix as `record`.
    pub fn is_last(&self, record: &Record) -> bool {
        self.last().is_ok_and(|last| last.is_some_and(|last| last.saved_at == record.saved_at))
    }

    pub fn last_path(&self) -> PathBuf {
        self.path(LAST)
    }

    /// How many fixes there are before the last one.
    pub fn count_earlier(&self) -> usize {
        self.earlier().len()
    }

    /// The records that can be read, each with its file's name, the newest first.
    pub fn all(&self) -> Vec<(String, Record)> {
        let names = [LAST.to_owned()].into_iter().chain(self.earlier().into_iter().rev().map(earlier_name));
        names.filter_map(|name| self.load(&name).ok()?.map(|record| (name, record))).collect()
    }

    /// Removes the records of the plugin, and then the folder if that is empty.
    pub fn forget_plugin(&self) {
        for (name, _) in self.all().iter().filter(|(_, record)| record.is_for_plugin) {
            let _ = replace::remove(&self.path(name));
        }
        // If this fails, the next run does it.
        let _ = self.bring_back_earlier();
        self.remove_empty_folders();
    }

    pub fn remove_empty_folders(&self) {
        for folder in self.home.join(FOLDER).ancestors().take_while(|folder| *folder != self.home) {
            let _ = fs::remove_dir(folder);
        }
    }

    pub fn save_pending(&self, record: &Record) -> Result<(), Error> {
        self.save(PENDING, record)
    }

    /// Makes `pending`, which has been saved, the last record.
    pub fn commit(&self, pending: &Record) -> Result<(), Error> {
        // A record that cannot be read is kept too.
        let is_replaceable =
            self.last().is_ok_and(|last| last.is_none_or(|last| last.saved_at == pending.saved_at));
        if !is_replaceable {
            self.set_last_aside()?;
        }
        self.rename(PENDING, LAST)
    }

    /// If this fails, the next run settles the record.
    pub fn drop_pending(&self) {
        let _ = replace::remove(&self.path(PENDING));
    }

    /// Saves what is left of the last record. With no step left, it is removed.
    pub fn replace_last(&self, record: &Record) -> Result<(), Error> {
        if !record.steps.is_empty() {
            return self.save(LAST, record);
        }
        let path = self.path(LAST);
        replace::remove(&path).map_err(|why| Error::BackupNotWritten { path, why })?;
        self.bring_back_earlier()
    }

    /// A killed run's pending record counts only if its newest step reached the file.
    fn settle(&self) -> Result<(), Error> {
        let Some(pending) = self.load(PENDING)? else { return Ok(()) };
        let Some(step) = pending.steps.last().filter(|step| step.is_without_effect()) else {
            return self.commit(&pending);
        };
        step.remove_new_folders();
        self.drop_pending();
        Ok(())
    }

    fn set_last_aside(&self) -> Result<(), Error> {
        let earlier = self.earlier();
        self.rename(LAST, &earlier_name(earlier.last().map_or(1, |newest| newest.saturating_add(1))))?;
        for &number in earlier.iter().rev().skip(MOST_EARLIER - 1) {
            let _ = replace::remove(&self.path(&earlier_name(number)));
        }
        Ok(())
    }

    fn bring_back_earlier(&self) -> Result<(), Error> {
        match self.earlier().last() {
            Some(&newest) if !files::present(&self.path(LAST)) => self.rename(&earlier_name(newest), LAST),
            _ => Ok(()),
        }
    }

    /// The numbers of the earlier records, oldest first.
    fn earlier(&self) -> Vec<u64> {
        let number =
            |path: &PathBuf| file_name(path).strip_prefix(EARLIER)?.strip_suffix(".json")?.parse().ok();
        let mut numbers: Vec<_> = files::entries(self.home.join(FOLDER)).iter().filter_map(number).collect();
        numbers.sort_unstable();
        numbers
    }

    fn rename(&self, from: &str, to: &str) -> Result<(), Error> {
        let path = self.path(to);
        replace::rename(&self.path(from), &path).map_err(|why| Error::BackupNotWritten { path, why })
    }

    /// A temporary file is only ever beside a record, or beside a file that a record names.
    fn remove_leftovers(&self) {
        replace::remove_leftovers(&self.path(LAST));
        let records = [PENDING, LAST].into_iter().filter_map(|name| self.load(name).ok()?);
        for step in records.flat_map(|record| record.steps) {
            replace::remove_leftovers(&step.path);
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.join(FOLDER).join(name)
    }

    fn save(&self, name: &str, record: &Record) -> Result<(), Error> {
        let relative = |step: &FileChange| FileChange {
            path: step.path.strip_prefix(&self.home).unwrap_or(&step.path).to_owned(),
            ..step.clone()
        };
        let record = Record { steps: record.steps.iter().map(relative).collect(), ..record.clone() };
        let path = self.path(name);
        self.write(&path, &record).map_err(|why| Error::BackupNotWritten { path, why })
    }

    fn write(&self, path: &Path, record: &Record) -> io::Result<()> {
        replace::create_folders(path, FOLDER_MODE)?;
        replace::set_mode(&self.home.join(FOLDER), FOLDER_MODE)?;
        replace::write_private(path, &serde_json::to_vec_pretty(record)?)
    }

    fn load(&self, name: &str) -> Result<Option<Record>, Error> {
        let path = self.path(name);
        if !files::present(&path) {
            return Ok(None);
        }
        let mut record = parse(&read(&path)?, &path)?;
        for step in &mut record.steps {
            step.path = self.home.join(&step.path);
        }
        Ok(Some(record))
    }
}

fn earlier_name(number: u64) -> String {
    format!("{EARLIER}{number}.json")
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
