//! Replacing a file in one step, so that a kill or a full disk leaves the old file or the new one.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{self as unix, DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use nix::unistd::{AccessFlags, access, getegid, geteuid};
use serde::{Deserialize, Serialize};

use super::files;
use crate::facts::file_name;

const TEMPORARY_PREFIX: &str = ".hermes-browser-tmp-";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

impl Owner {
    pub fn of(metadata: &fs::Metadata) -> Self {
        Self { uid: metadata.uid(), gid: metadata.gid() }
    }

    pub fn current() -> Self {
        Self { uid: geteuid().as_raw(), gid: getegid().as_raw() }
    }

    /// Who should own a new file at `path`. Root gives it to the owner of the folder.
    pub fn for_new(path: &Path) -> Self {
        match path.ancestors().skip(1).find_map(|folder| fs::metadata(folder).ok()) {
            Some(folder) if geteuid().is_root() => Self::of(&folder),
            _ => Self::current(),
        }
    }

    /// Whether this process may change the mode of this owner's files, and give a file to this owner.
    pub fn is_within_reach(self) -> bool {
        geteuid().is_root() || geteuid().as_raw() == self.uid
    }
}

/// An exclusive lock on a folder. It creates no file, and it ends with the process.
#[derive(Debug)]
pub struct FolderLock(File);

impl FolderLock {
    /// `None` if the lock is held already.
    pub fn try_take(folder: &Path) -> io::Result<Option<Self>> {
        // With the dot, anything but a folder fails at once. Opening a FIFO would wait.
        let handle = File::open(folder.join("."))?;
        match handle.try_lock() {
            Ok(()) => Ok(Some(Self(handle))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for FolderLock {
    /// Closing is not enough while a child that is just starting shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Writes a private temporary file beside `path`, then renames it to `path`.
pub fn write(path: &Path, contents: &[u8], mode: u32, owner: Owner) -> io::Result<()> {
    let temporary = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder_of(path))?;
    let mut file = temporary.as_file();
    file.write_all(contents)?;
    if Owner::of(&file.metadata()?) != owner {
        unix::fchown(file, Some(owner.uid), Some(owner.gid))?;
    }
    // After the owner, because a new owner clears the setuid bit.
    file.set_permissions(Permissions::from_mode(mode))?;
    file.sync_all()?;
    temporary.persist(path)?;
    sync_folder_of(path);
    Ok(())
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).inspect(|()| sync_folder_of(to))
}

pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).inspect(|()| sync_folder_of(path))
}

pub fn link(path: &Path, target: &Path) -> io::Result<()> {
    unix::symlink(target, path).inspect(|()| sync_folder_of(path))
}

pub fn mode(metadata: &fs::Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// The folders above `path` that do not exist, outermost first.
pub fn missing_folders(path: &Path) -> Vec<PathBuf> {
    let missing = path.ancestors().skip(1).take_while(|folder| !files::present(folder));
    let mut folders: Vec<_> = missing.map(Path::to_owned).collect();
    folders.reverse();
    folders
}

/// Creates the folders above `path` that do not exist.
pub fn create_folders(path: &Path, mode: u32) -> io::Result<()> {
    let owner = Owner::for_new(path);
    for folder in missing_folders(path) {
        fs::DirBuilder::new().mode(mode).create(&folder)?;
        if owner != Owner::current() {
            unix::lchown(&folder, Some(owner.uid), Some(owner.gid))?;
        }
        sync_folder_of(&folder);
    }
    Ok(())
}

/// Removes the temporary files that a killed [`write`] left beside `path`.
pub fn remove_leftovers(path: &Path) {
    for entry in files::entries(folder_of(path)) {
        if file_name(&entry).starts_with(TEMPORARY_PREFIX) {
            let _ = fs::remove_file(entry);
        }
    }
}

/// Root may write to anything, but a mode without write bits still says that it should not.
pub fn is_writable(path: &Path) -> bool {
    let allows_writing = fs::metadata(path).is_ok_and(|metadata| !metadata.permissions().readonly());
    allows_writing && access(path, AccessFlags::W_OK).is_ok()
}

pub fn has_other_names(metadata: &fs::Metadata) -> bool {
    metadata.nlink() > 1
}

/// Whether something is mounted at `path`, as when a container is given one file. Only Linux says.
pub fn is_mount_point(path: &Path) -> bool {
    let escaped = path.to_string_lossy().replace('\\', r"\134").replace(' ', r"\040").replace('\t', r"\011");
    let mounts = files::text("/proc/self/mountinfo").unwrap_or_default();
    mounts.lines().any(|mount| mount.split(' ').nth(4) == Some(&escaped))
}

/// When the contents last changed. The status time corrects a date that was copied from a fast clock.
pub fn last_written(metadata: &fs::Metadata) -> Option<Timestamp> {
    let modified = Timestamp::try_from(metadata.modified().ok()?).ok()?;
    let status_changed = Timestamp::new(metadata.ctime(), metadata.ctime_nsec().try_into().ok()?).ok()?;
    Some(modified.min(status_changed))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Makes a new name survive a power cut. Some file systems cannot, and the change stands anyway.
fn sync_folder_of(path: &Path) {
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}
