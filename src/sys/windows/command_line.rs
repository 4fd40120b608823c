//! Reads the command line of a process from its memory. Wine does not answer the usual question for it.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::{
    PEB, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_INFORMATION, PROCESS_VM_READ, RTL_USER_PROCESS_PARAMETERS,
};

use super::processes::open_process;
use super::{checked, size_in_u32};
use crate::sys::batch::split_words;

pub(in crate::sys) fn arguments_in_memory(pid: i32) -> Vec<String> {
    command_line(pid).map(|line| split_words(&line)).unwrap_or_default()
}

fn command_line(pid: i32) -> io::Result<String> {
    let process = open_process(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ)?;
    let (mut basics, size) =
        (PROCESS_BASIC_INFORMATION::default(), size_in_u32::<PROCESS_BASIC_INFORMATION>());
    // SAFETY: the handle is open, and the pointer and the size are those of `basics`.
    let status = unsafe {
        NtQueryInformationProcess(
            process.as_raw_handle(),
            ProcessBasicInformation,
            (&raw mut basics).cast(),
            size,
            null_mut(),
        )
    };
    checked((status >= 0).into())?;

    let (mut block, mut parameters) = ([PEB::default()], [RTL_USER_PROCESS_PARAMETERS::default()]);
    // SAFETY: both structures hold only numbers and raw pointers.
    unsafe {
        read(&process, basics.PebBaseAddress.cast(), &mut block)?;
        read(&process, block[0].ProcessParameters.cast(), &mut parameters)?;
    }
    let line = parameters[0].CommandLine;
    let mut units = vec![0_u16; usize::from(line.Length) / size_of::<u16>()];
    // SAFETY: any bytes are valid numbers.
    unsafe { read(&process, line.Buffer.cast(), &mut units) }?;
    Ok(String::from_utf16_lossy(&units))
}

/// Fills `values` from an address in the other process.
///
/// # Safety
///
/// Any bytes must be a valid `T`.
unsafe fn read<T>(process: &OwnedHandle, address: *const c_void, values: &mut [T]) -> io::Result<()> {
    let size = size_of_val(values);
    // SAFETY: the handle is open, Windows checks the address, and the buffer has the size that is stated.
    checked(unsafe {
        ReadProcessMemory(process.as_raw_handle(), address, values.as_mut_ptr().cast(), size, null_mut())
    })
}
