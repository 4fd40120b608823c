//! Replacing a file in one step, so that a kill or a full disk leaves the old file or the new one.

use std::fs::{self, File};
use std::io::{self, Write};

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use tempfile::NamedTempFile;

use serde::{Deserialize, Serialize};

use super::deadline::Deadline;
use super::os::Permission;
pub use super::os::{FolderLock, has_other_names, mode_of as mode, set_mode};
use super::{account, files, os};
use crate::facts::file_name;

const TEMPORARY_PREFIX: &str = ".hermes-browser-tmp-";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

impl Owner {
    pub fn of(metadata: &fs::Metadata) -> Self {
        os::owner_of(metadata)
    }

    pub fn current() -> Self {
        Self { uid: account::current_uid(), gid: os::current_gid() }
    }

    /// Who should own a new file at `path`. Root gives it to the owner of the folder.
    pub fn for_new(path: &Path) -> Self {
        match path.ancestors().skip(1).find_map(|folder| fs::metadata(folder).ok()) {
            Some(folder) if account::is_root() => Self::of(&folder),
            _ => Self::current(),
        }
    }

    /// Whether this process may change the mode of this owner's files, and give a file to this owner.
    pub fn is_within_reach(self) -> bool {
        account::is_root() || account::current_uid() == self.uid
    }
}

/// Writes a private temporary file beside `path`, then renames it to `path`.
pub fn write(path: &Path, contents: &[u8], mode: u32, owner: Owner) -> io::Result<()> {
    let temporary = private_copy(path, contents)?;
    os::pass_on_access(&temporary, path, mode, owner)?;
    commit(temporary, path)
}

/// The same for a file that only this user may read, whoever could read the one before it.
pub fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    commit(private_copy(path, contents)?, path)
}

/// Refuses a device, a pipe, a socket, a folder, and a link to one. A file in its place would break its users.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    // A link such as /dev/stdout stands for an open stream, even while that stream is a file or is closed.
    let is_stream = |step: &PathBuf| {
        let folder = files::real(folder_of(step));
        folder.starts_with("/proc") || folder == Path::new("/dev/fd")
    };
    let is_special = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    if is_special || files::link_chain(path).iter().any(is_stream) {
        return Err(io::Error::other(
            "it is a device, a pipe or a folder, or a link to one; name a regular file",
        ));
    }
    Ok(())
}

fn private_copy(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    check_replaceable(path)?;
    let temporary =
        tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder_of(path), os::create_private)?;
    temporary.as_file().write_all(contents)?;
    Ok(temporary)
}

fn commit(temporary: NamedTempFile, path: &Path) -> io::Result<()> {
    temporary.as_file().sync_all()?;
    // The file is closed, and is removed on return unless it has its new name by then.
    rename(&temporary.into_temp_path(), path)
}

/// Windows refuses for as long as another program has either file open, so this tries for a moment.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let attempt = || fs::rename(from, to).inspect(|()| sync_folder_of(to));
    let unless_refused = || {
        Some(attempt()).filter(|outcome| {
            !outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        })
    };
    Deadline::for_cleanup(Duration::from_secs(1)).retry(unless_refused).unwrap_or_else(attempt)
}

pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).inspect(|()| sync_folder_of(path))
}

pub fn link(path: &Path, target: &Path) -> io::Result<()> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    os::link_file(target, path).inspect(|()| sync_folder_of(path))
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
        os::create_folder(&folder, mode, owner)?;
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
    allows_writing && os::check_permission(path, Permission::Write).is_ok()
}

/// Whether something is mounted at `path`, as when a container is given one file. Only Linux says.
pub fn is_mount_point(path: &Path) -> bool {
    // The kernel escapes these characters, and the `procfs` crate does not undo that.
    let escaped = path.to_string_lossy().replace('\\', r"\134").replace(' ', r"\040").replace('\t', r"\011");
    let mounts = files::text("/proc/self/mountinfo").unwrap_or_default();
    mounts.lines().any(|mount| mount.split(' ').nth(4) == Some(&escaped))
}

/// When the contents last changed. The status time corrects a date that was copied from a fast clock.
pub fn last_written(metadata: &fs::Metadata) -> Option<Timestamp> {
    let modified = Timestamp::try_from(metadata.modified().ok()?).ok()?;
    Some(modified.min(os::status_changed(metadata)?))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Makes a new name survive a power cut. Some file systems cannot, and the change stands anyway.
fn sync_folder_of(path: &Path) {
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}
