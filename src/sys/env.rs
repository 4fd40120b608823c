//! Reading environments, and searching their `PATH`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::facts::Env;

pub fn current() -> Env {
    std::env::vars_os().collect()
}

/// Reads `NAME=value` entries, as the kernel keeps them.
pub fn from_entries<'a>(entries: impl IntoIterator<Item = &'a [u8]>) -> Env {
    let split = |entry: &'a [u8]| {
        let at = memchr::memchr(b'=', entry)?;
        Some((OsStr::from_bytes(&entry[..at]), OsStr::from_bytes(&entry[at + 1..])))
    };
    entries.into_iter().filter_map(split).collect()
}

/// The program that this environment's `PATH` would run for `name`.
pub fn which(env: &Env, name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
    which::which_in(name, std::env::join_paths(env.path()).ok(), cwd).ok()
}
