//! Access lists: files that only this user can open, and edits that keep a file's list.

use std::fs::File;
use std::io;
use std::path::Path;
use std::ptr::null_mut;

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, SECURITY_ATTRIBUTES, SetFileSecurityW,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE,
};

use super::accounts::own_sid;
use super::{checked, owned, size_in_u32, wide};
use crate::sys::replace::Owner;

/// The header, the owner, the group and two lists of 64 KiB at most.
const LARGEST_DESCRIPTOR: u32 = 132 << 10;

/// An access list for this user and the system, which takes nothing from the folder above.
struct Private(SECURITY_ATTRIBUTES);

impl Private {
    fn new() -> io::Result<Self> {
        let sid = own_sid().ok_or_else(|| io::Error::other("this user's identifier is not known"))?;
        let text = wide(format!("D:P(A;OICI;FA;;;{sid})(A;OICI;FA;;;SY)"));
        let mut descriptor = null_mut();
        // SAFETY: the text ends with a NUL, the result goes to a local, and its size is not asked for.
        checked(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &raw mut descriptor,
                null_mut(),
            )
        })?;
        Ok(Self(SECURITY_ATTRIBUTES {
            nLength: size_in_u32::<SECURITY_ATTRIBUTES>(),
            lpSecurityDescriptor: descriptor,
            bInheritHandle: 0,
        }))
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // SAFETY: Windows allocated the descriptor for this value alone, and asks for it to be freed in this way.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

/// A new file that only this user can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    let (name, private) = (wide(path), Private::new()?);
    // SAFETY: the name ends with a NUL, and it and the attributes outlive the call. The handle is new.
    let file = unsafe {
        owned(CreateFileW(
            name.as_ptr(),
            GENERIC_WRITE,
            FILE_SHARE_DELETE,
            &raw const private.0,
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            null_mut(),
        ))
    };
    file.map(File::from)
}

/// The folder is private unless its mode lets others in. It then has the list of the folder above.
pub fn create_folder(path: &Path, mode: u32, _owner: Owner) -> io::Result<()> {
    if mode & 0o077 != 0 {
        return std::fs::create_dir(path);
    }
    let (name, private) = (wide(path), Private::new()?);
    // SAFETY: the name ends with a NUL, and it and the attributes outlive the call.
    checked(unsafe { CreateDirectoryW(name.as_ptr(), &raw const private.0) })
}

/// Gives a new file the access list of the one that it will replace. Without one, it stays private.
pub fn pass_on_access(file: &NamedTempFile, replaced: &Path, _mode: u32, _owner: Owner) -> io::Result<()> {
    if !replaced.exists() {
        return Ok(());
    }
    let (from, to, mut needed) = (wide(replaced), wide(file.path()), 0);
    let mut descriptor = vec![0_u64; LARGEST_DESCRIPTOR as usize / size_of::<u64>()];
    let descriptor = descriptor.as_mut_ptr().cast();
    // SAFETY: the name ends with a NUL, and the buffer is aligned and has the size that is stated.
    checked(unsafe {
        GetFileSecurityW(
            from.as_ptr(),
            DACL_SECURITY_INFORMATION,
            descriptor,
            LARGEST_DESCRIPTOR,
            &raw mut needed,
        )
    })?;
    // SAFETY: the name ends with a NUL, and the call above has filled the buffer.
    checked(unsafe { SetFileSecurityW(to.as_ptr(), DACL_SECURITY_INFORMATION, descriptor) })
}
