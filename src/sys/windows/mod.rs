//! Windows: a Job Object, console events, access lists and junctions.
//!
//! This is the only `unsafe` code. Each block calls a function of Windows that the standard library lacks.

#![allow(unsafe_code, reason = "Windows is reached through its C interface")]

mod accounts;
mod children;
mod command_line;
mod files;
mod processes;
mod security;
mod session;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::core::BOOL;

pub use self::accounts::*;
pub use self::children::*;
pub(super) use self::command_line::arguments_in_memory;
pub use self::files::*;
pub use self::processes::*;
pub use self::security::{create_folder, create_private, pass_on_access};
pub use self::session::*;

/// UTF-16 that ends with a NUL.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn checked(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Takes over the result of a call that opens a handle.
///
/// # Safety
///
/// Nothing else may close the handle.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is open, and the caller has given it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

#[expect(clippy::cast_possible_truncation, reason = "the structures are far smaller than 4 GiB")]
const fn size_in_u32<T>() -> u32 {
    size_of::<T>() as u32
}
