//! The user database, and giving up root.

use std::io;

use nix::unistd::{self, Uid, User};

use crate::facts::Account;

pub fn current_uid() -> u32 {
    unistd::geteuid().as_raw()
}

/// Containers often run under a uid that has no entry in the user database.
pub fn with_uid(uid: u32) -> Account {
    let nameless = || Account { uid, gid: uid, name: uid.to_string(), home: "/".into() };
    User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or_else(nameless, from_user)
}

/// By name or by number.
pub fn named(name: &str) -> Option<Account> {
    User::from_name(name).ok().flatten().map(from_user).or_else(|| name.parse().ok().map(with_uid))
}

/// Turns this process into the account, for good.
#[cfg(not(target_vendor = "apple"))]
pub fn assume(account: &Account) -> io::Result<()> {
    unistd::initgroups(&std::ffi::CString::new(account.name.as_str())?, account.gid.into())?;
    unistd::setgid(account.gid.into())?;
    Ok(unistd::setuid(account.uid.into())?)
}

/// A process on macOS would keep root's groups.
#[cfg(target_vendor = "apple")]
pub fn assume(account: &Account) -> io::Result<()> {
    Err(io::Error::other(format!("run the doctor without sudo, or with `sudo -iu {}`", account.name)))
}

fn from_user(user: User) -> Account {
    Account { uid: user.uid.as_raw(), gid: user.gid.as_raw(), name: user.name, home: user.dir }
}

pub fn current_gid() -> u32 {
    unistd::getegid().as_raw()
}
