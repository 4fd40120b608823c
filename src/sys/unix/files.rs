//! Owners, modes, links and locks.

use std::fs::{self, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{self as unix, DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};
use xattr::FileExt;

use crate::sys::account;
use crate::sys::os::Permission;
use crate::sys::replace::Owner;

/// Socket paths grow from the workspace's, and the kernel allows them 103 bytes.
pub const LONGEST_TEMP_FOLDER: usize = 28;

/// The extended attributes that say who may use a file.
const ACCESS_ATTRIBUTES: [&str; 3] = ["system.posix_acl_access", "system.nfs4_acl", "security.selinux"];

/// Where a workspace may be, best first.
pub fn temp_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()]
}

/// Does not wait, even if the file has just become a FIFO.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)
}

/// A new file that only this user can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

pub fn create_folder(path: &Path, mode: u32, owner: Owner) -> io::Result<()> {
    fs::DirBuilder::new().mode(mode).create(path)?;
    if owner == Owner::current() { Ok(()) } else { unix::lchown(path, Some(owner.uid), Some(owner.gid)) }
}

/// Gives a new file the mode, the owner and the access list of the one that it will replace.
pub fn pass_on_access(
    file: &tempfile::NamedTempFile,
    replaced: &Path,
    mode: u32,
    owner: Owner,
) -> io::Result<()> {
    let file = file.as_file();
    if owner_of(&file.metadata()?) != owner {
        unix::fchown(file, Some(owner.uid), Some(owner.gid))?;
    }
    if replaced.is_file() {
        pass_on_attributes(file, replaced)?;
    }
    // After the owner, because a new owner clears the setuid bit.
    file.set_permissions(Permissions::from_mode(mode))
}

/// Beside an access list, the group's bits are the most that the list may grant. Without the list,
/// they would open the file to its group.
fn pass_on_attributes(file: &File, replaced: &Path) -> io::Result<()> {
    // A file system that has no such attribute answers with an error.
    for name in ACCESS_ATTRIBUTES {
        let (wanted, present) =
            (xattr::get(replaced, name).ok().flatten(), file.get_xattr(name).ok().flatten());
        if wanted == present {
            continue;
        }
        match wanted {
            Some(value) => file.set_xattr(name, &value)?,
            // The new file has inherited it from its folder.
            None => file.remove_xattr(name)?,
        }
    }
    Ok(())
}

pub fn check_permission(path: &Path, permission: Permission) -> io::Result<()> {
    let flags = match permission {
        Permission::Write => AccessFlags::W_OK,
        Permission::Execute => AccessFlags::X_OK,
    };
    Ok(access(path, flags)?)
}

pub fn owner_of(metadata: &Metadata) -> Owner {
    Owner { uid: metadata.uid(), gid: metadata.gid() }
}

pub fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn device_of(metadata: &Metadata) -> u64 {
    metadata.dev()
}

/// Whether another process holds an `fcntl` lock on the file, in whichever container. Asking takes no lock.
#[allow(
    clippy::cast_possible_truncation,
    clippy::unnecessary_cast,
    reason = "the types differ between systems"
)]
pub fn has_record_lock(file: &File) -> io::Result<bool> {
    let (l_type, l_whence) = (libc::F_WRLCK as libc::c_short, libc::SEEK_SET as libc::c_short);
    let mut whole_file = libc::flock { l_type, l_whence, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(file, FcntlArg::F_GETLK(&mut whole_file))?;
    Ok(whole_file.l_type != libc::F_UNLCK as libc::c_short)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// When the file, its name or its mode last changed. No program can set this time back.
pub fn status_changed(metadata: &Metadata) -> Option<Timestamp> {
    Timestamp::new(metadata.ctime(), metadata.ctime_nsec().try_into().ok()?).ok()
}

pub fn has_other_names(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.nlink() > 1)
}

pub fn link_file(target: &Path, link: &Path) -> io::Result<()> {
    unix::symlink(target, link)
}

pub fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    unix::symlink(target, link)
}

/// The bytes that this user can still write, in files of the size that a browser makes. Each takes an inode.
#[allow(clippy::useless_conversion, reason = "the types differ between systems")]
pub fn free_space(folder: &Path) -> Option<u64> {
    /// A new profile has about 200 files and folders, in 2 MB.
    const USUAL_FILE_SIZE: u64 = 10 << 10;
    let disk = statvfs(folder).ok().filter(|disk| disk.blocks() > 0)?;
    let blocks = if account::is_root() { disk.blocks_free() } else { disk.blocks_available() };
    let bytes = u64::from(blocks) * u64::from(disk.fragment_size());
    // Some file systems have no limit on inodes, and say that they have none.
    if disk.files() == 0 {
        return Some(bytes);
    }
    Some(bytes.min(u64::from(disk.files_available()).saturating_mul(USUAL_FILE_SIZE)))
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
