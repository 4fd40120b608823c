//! Reading environments, and searching their `PATH`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::account;
use crate::facts::Env;

pub fn current() -> Env {
    let mut env: Env = std::env::vars_os().collect();
    if env.get("HOME").is_none() {
        env.set("HOME", account::current().home);
    }
    env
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

/// This user's `XDG_RUNTIME_DIR`. sudo and cron leave the variable out, and su keeps another user's.
pub fn runtime_folder(env: &Env) -> PathBuf {
    let uid = account::current_uid();
    let named = env
        .get("XDG_RUNTIME_DIR")
        .map(PathBuf::from)
        .filter(|folder| super::files::owner(folder) == Some(uid));
    named.unwrap_or_else(|| format!("/run/user/{uid}").into())
}
