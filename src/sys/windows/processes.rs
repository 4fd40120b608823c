//! Looking at other processes, and at the CPU that runs them.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sysinfo::{ProcessRefreshKind, UpdateKind};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::SystemInformation::IMAGE_FILE_MACHINE_ARM64;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, IsWow64Process2, OpenProcess, PROCESS_ACCESS_RIGHTS,
    PROCESS_QUERY_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_VM_READ,
};

use super::{checked, owned};
use crate::facts::NotInspected;
use crate::sys::process_table::detail;

/// Hermes rounds the start to hundredths of a second, and the doctor cuts it off.
pub const START_STAMP_RESOLUTION: u64 = 2;

pub(super) fn open_process(pid: i32, rights: PROCESS_ACCESS_RIGHTS) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointer. The handle is new.
    unsafe { owned(OpenProcess(rights, 0, pid.cast_unsigned())) }
}

pub(in crate::sys) fn exact_start(pid: i32) -> Option<Timestamp> {
    /// From 1601, where Windows starts to count, to 1970, in its units of 100 ns.
    const UNIX_EPOCH: i128 = 116_444_736_000_000_000;
    let process = open_process(pid, PROCESS_QUERY_LIMITED_INFORMATION).ok()?;
    let mut times = [FILETIME::default(); 4];
    let [created, ended, kernel, user] = &mut times;
    // SAFETY: the handle is open, and the pointers are to four different locals.
    checked(unsafe { GetProcessTimes(process.as_raw_handle(), created, ended, kernel, user) }).ok()?;
    let ticks = (i128::from(created.dwHighDateTime) << 32) + i128::from(created.dwLowDateTime);
    Timestamp::from_nanosecond((ticks - UNIX_EPOCH) * 100).ok()
}

/// The reader has the doctor's rights, and opens the process itself. This only tries whether it can.
pub fn open_memory(pid: i32) -> Result<File, NotInspected> {
    let process = open_process(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ);
    process.and_then(|_| File::open("NUL")).map_err(|error| NotInspected::Failed(error.to_string()))
}

pub fn executable_of(pid: i32) -> io::Result<PathBuf> {
    detail(pid, ProcessRefreshKind::nothing().with_exe(UpdateKind::Always), |process| {
        process.exe().map(Path::to_owned)
    })
}

/// The reader lists the process's modules itself.
pub fn mapped_files(_pid: i32) -> String {
    String::new()
}

/// Windows on Arm also runs Intel's programs, and may be running the doctor in that way.
pub fn runnable_cpus() -> Vec<&'static str> {
    let (mut emulated, mut native) = (0, 0);
    // SAFETY: a process's handle to itself is always valid, and the pointers are to locals.
    unsafe { IsWow64Process2(GetCurrentProcess(), &raw mut emulated, &raw mut native) };
    if native == IMAGE_FILE_MACHINE_ARM64 { vec!["aarch64", "x86_64", "x86"] } else { vec!["x86_64", "x86"] }
}
