//! Files, in the terms that the rest of the doctor uses. Windows has no modes, and owners decide nothing.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use jiff::Timestamp;
use windows_sys::Win32::Foundation::ERROR_ALREADY_EXISTS;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_DATA, GetDiskFreeSpaceExW,
    GetFileInformationByHandle,
};
use windows_sys::Win32::System::Threading::CreateMutexW;

use super::session::path_digest;
use super::{checked, owned, wide};
use crate::facts::{Os, file_name};
use crate::sys::env;
use crate::sys::os::Permission;
use crate::sys::replace::Owner;

/// This leaves a browser profile room within the 260 characters of a path.
pub const LONGEST_TEMP_FOLDER: usize = 100;

/// Where a workspace may be, best first.
pub fn temp_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir(), env::current().place(Os::current().places.temp_folder)]
}

/// Others may write, rename and delete the file meanwhile, so Hermes is not disturbed.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn check_permission(path: &Path, permission: Permission) -> io::Result<()> {
    let is_allowed = match permission {
        Permission::Execute => {
            let name = file_name(path).to_lowercase();
            Os::current().program_endings.iter().any(|ending| name.ends_with(ending))
        }
        // For a folder, this is the right to add a file. Opening changes nothing, and a file in use is no refusal.
        Permission::Write => {
            let opened = OpenOptions::new()
                .access_mode(FILE_WRITE_DATA)
                .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
                .open(path);
            !opened.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        }
    };
    if is_allowed { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

pub fn owner_of(_metadata: &Metadata) -> Owner {
    Owner::current()
}

pub fn device_of(_metadata: &Metadata) -> u64 {
    0
}

pub fn has_record_lock(_file: &File) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn mode_of(_metadata: &Metadata) -> u32 {
    0o700
}

pub fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

/// A copy keeps the time of its last change, and gets a new time of creation.
pub fn status_changed(metadata: &Metadata) -> Option<Timestamp> {
    metadata.created().ok().max(metadata.modified().ok())?.try_into().ok()
}

pub fn has_other_names(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the pointer is to a local.
    unsafe { GetFileInformationByHandle(file.as_raw_handle(), &raw mut information) };
    information.nNumberOfLinks > 1
}

pub fn link_file(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}

/// A junction needs no privilege, but only NTFS has them, and they cannot lead to a network share.
pub fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    let linked = junction::create(target, link).and_then(|()| junction::get_target(link).map(drop));
    linked.inspect_err(|_| _ = std::fs::remove_dir(link))
}

/// The bytes that this user can still write.
pub fn free_space(path: &Path) -> Option<u64> {
    let (folder, mut free) = (wide(path.ancestors().find(|folder| folder.is_dir())?), 0);
    // SAFETY: the name ends with a NUL, one result goes to a local, and the others are not asked for.
    checked(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &raw mut free, null_mut(), null_mut()) }).ok()?;
    Some(free)
}

pub fn quarantine_mark(_path: &Path) -> Option<Vec<u8>> {
    None
}

/// An exclusive lock on a folder: a named object, which exists for as long as its maker holds it.
#[derive(Debug)]
pub struct FolderLock {
    _mutex: OwnedHandle,
}

impl FolderLock {
    /// `None` if the lock is held already.
    pub fn try_take(folder: &Path) -> io::Result<Option<Self>> {
        folder.read_dir()?;
        let name = wide(format!(r"Global\hermes-browser-{}", path_digest(folder)));
        // SAFETY: null asks for the default security, and the name ends with a NUL. The handle is new.
        let mutex = unsafe { owned(CreateMutexW(null(), 0, name.as_ptr())) }?;
        let is_held = io::Error::last_os_error().raw_os_error() == Some(ERROR_ALREADY_EXISTS.cast_signed());
        Ok((!is_held).then_some(Self { _mutex: mutex }))
    }
}
