//! Reading environments, and searching their `PATH`.

use std::ffi::OsStr;

use std::path::PathBuf;

use super::account;
use crate::facts::{Env, Os};

pub fn current() -> Env {
    // Windows keeps each drive's working folder under a name that starts with `=`.
    let variables = std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"="));
    with_home(variables.collect(), account::current_uid())
}

/// Names the account's home folder, unless `env` names one.
pub fn with_home(mut env: Env, uid: u32) -> Env {
    let variable = Os::current().home_variable;
    if env.get(variable).is_none() {
        env.set(variable, account::with_uid(uid).home);
    }
    env
}

/// The arguments with which `ssh` reaches this machine as `user`, going by the caller's own session.
pub fn ssh_destination(user: &str) -> String {
    let connection = std::env::var("SSH_CONNECTION").unwrap_or_default();
    match connection.split(' ').collect::<Vec<_>>()[..] {
        [_, _, address, "22"] => format!("{user}@{address}"),
        [_, _, address, port] => format!("-p {port} {user}@{address}"),
        _ => format!("{user}@{}", super::os::host_name()),
    }
}

/// Reads `NAME=value`.
pub fn split_entry(entry: &str) -> Option<(&str, &str)> {
    entry.split_once('=').filter(|(name, _)| !name.is_empty())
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
