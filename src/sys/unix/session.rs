//! The host, the terminal and its signals.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use nix::sys::signal::{Signal, kill, killpg};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::sys::deadline::{IS_IDLE, SIGNAL};
use crate::sys::{files, os};

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn shows_unicode() -> bool {
    true
}

/// The zone of a process whose `TZ` has this value.
pub fn time_zone(variable: Option<&str>) -> TimeZone {
    let named = |name: &str| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
    let from_file = |path: &str| TimeZone::tzif("local", &files::read(path.as_ref()).ok()?).ok();
    let zone = match variable.map(|name| name.trim_start_matches(':')) {
        Some(name) => named(name).or_else(|| from_file(name)),
        None => from_file("/etc/localtime"),
    };
    zone.unwrap_or(TimeZone::UTC)
}

pub fn catch_signals() -> io::Result<()> {
    let hang_up = Some(SIGHUP).filter(|&signal| !os::ignores_signal(signal));
    for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up) {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&IS_IDLE))?;
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal.unsigned_abs() as usize)?;
    }
    Ok(())
}

/// Acts as Ctrl-C on a terminal would: on this process, and on the commands that it runs in its foreground.
pub fn interrupt_self() {
    let own = nix::unistd::getpid();
    let _ =
        if nix::unistd::getpgrp() == own { killpg(own, Signal::SIGTERM) } else { kill(own, Signal::SIGTERM) };
}

pub fn die_of(signal: i32) -> io::Result<()> {
    signal_hook::low_level::emulate_default_handler(signal)
}

/// Connects to the control socket of the gateway that was started for `home`.
pub fn connect_to_gateway(home: &Path) -> io::Result<impl Read + Write + use<>> {
    // A socket whose path would be too long is elsewhere, and this file says where.
    let moved = files::text(home.join("gateway.sock.path")).map(|path| PathBuf::from(path.trim()));
    UnixStream::connect(moved.filter(|path| path.exists()).unwrap_or_else(|| home.join("gateway.sock")))
}
