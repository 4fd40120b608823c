//! The host, the console and its events.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::thread;

use jiff::tz::TimeZone;
use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::Storage::FileSystem::SECURITY_ANONYMOUS;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

use super::checked;
use crate::sys::deadline::{IS_IDLE, SIGNAL};
use crate::sys::files;

pub fn host_name() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

/// The old console's fonts lack the marks, and PowerShell reads a pipe in an old code page.
pub fn shows_unicode() -> bool {
    let modern_terminals = ["WT_SESSION", "TERM_PROGRAM", "ConEmuPID"];
    io::stdout().is_terminal() && modern_terminals.iter().any(|name| std::env::var_os(name).is_some())
}

/// Every process has the system's zone.
pub fn time_zone(_variable: Option<&str>) -> TimeZone {
    TimeZone::system()
}

pub fn catch_signals() -> io::Result<()> {
    // SAFETY: the handler is a plain function, which lives as long as the process.
    checked(unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) })
}

/// Windows calls this on a thread of its own.
extern "system" fn on_console_event(event: u32) -> BOOL {
    if IS_IDLE.load(Ordering::SeqCst) {
        return 0;
    }
    SIGNAL.store(1, Ordering::SeqCst);
    // When the window closes, the process ends as soon as this returns. The clean-up ends it instead.
    while event > CTRL_BREAK_EVENT && !IS_IDLE.load(Ordering::SeqCst) {
        thread::park_timeout(crate::sys::deadline::TICK);
    }
    1
}

/// No host starts the doctor in a Windows container, so there is nothing to clean up.
pub fn interrupt_self() {
    std::process::exit(2);
}

pub fn die_of(_signal: i32) -> io::Result<()> {
    std::process::exit(STATUS_CONTROL_C_EXIT)
}

/// Connects to the control pipe of the gateway that was started for `home`.
pub fn connect_to_gateway(home: &Path) -> io::Result<impl Read + Write + use<>> {
    let pipe = format!(r"\\.\pipe\hermes-gateway-{}", path_digest(home));
    // Anyone can make a pipe of that name, and must not be able to act as this user.
    OpenOptions::new().read(true).write(true).security_qos_flags(SECURITY_ANONYMOUS).open(pipe)
}

/// The name that Hermes gives a folder: the start of the SHA-256 of its real path in lower case.
pub(super) fn path_digest(folder: &Path) -> String {
    let path = files::real(folder).to_string_lossy().to_lowercase();
    let digest = ring::digest::digest(&ring::digest::SHA256, path.as_bytes());
    format!("{:016x}", u64::from_be_bytes(digest.as_ref().first_chunk().copied().unwrap_or_default()))
}
