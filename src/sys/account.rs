//! User accounts, and giving up root for one of them.

use std::path::{Path, PathBuf};

use super::files;
pub use super::os::{assume, current_uid, named, with_uid};
use crate::facts::Account;

pub fn current() -> Account {
    with_uid(current_uid())
}

pub fn is_root() -> bool {
    current_uid() == 0
}

/// The user who became root through sudo.
pub fn sudoer() -> Option<Account> {
    if is_root() { named(&std::env::var("SUDO_USER").ok()?) } else { None }
}

/// The home folders of all users. Those of a directory service are not in the password file.
pub fn all_homes() -> Vec<PathBuf> {
    let passwords = files::text("/etc/passwd").unwrap_or_default();
    let listed = passwords.lines().filter_map(|line| line.split(':').nth(5)).map(PathBuf::from);
    listed.chain(["/home", "/Users"].iter().map(Path::new).flat_map(files::entries)).collect()
}
