//! User accounts, and giving up root for one of them.

use std::io;
use std::path::PathBuf;

use nix::unistd::{self, Uid, User};

use super::env::Env;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    pub name: String,
    pub home: PathBuf,
}

impl Account {
    pub fn current() -> Self {
        Self::with_uid(unistd::geteuid().as_raw())
    }

    /// Containers often run under a uid that has no entry in the user database.
    pub fn with_uid(uid: u32) -> Self {
        let nameless = || Self { uid, gid: uid, name: uid.to_string(), home: "/".into() };
        User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or_else(nameless, Self::from)
    }

    /// By name or by number.
    pub fn named(name: &str) -> Option<Self> {
        User::from_name(name).ok().flatten().map(Self::from).or_else(|| name.parse().ok().map(Self::with_uid))
    }

    pub fn is_root(&self) -> bool {
        self.uid == 0
    }

    /// Sets the variables that a login as this account sets.
    pub fn log_in(&self, env: &mut Env) {
        env.set("HOME", &self.home);
        env.extend([("USER", &self.name), ("LOGNAME", &self.name)]);
    }

    /// Turns this process into the account, for good.
    #[cfg(not(target_vendor = "apple"))]
    pub fn assume(&self) -> io::Result<()> {
        unistd::initgroups(&std::ffi::CString::new(self.name.as_str())?, self.gid.into())?;
        unistd::setgid(self.gid.into())?;
        Ok(unistd::setuid(self.uid.into())?)
    }

    /// A process on macOS would keep root's groups.
    #[cfg(target_vendor = "apple")]
    pub fn assume(&self) -> io::Result<()> {
        Err(io::Error::other(format!("run the doctor without sudo, or with `sudo -iu {}`", self.name)))
    }
}

impl From<User> for Account {
    fn from(user: User) -> Self {
        Self { uid: user.uid.as_raw(), gid: user.gid.as_raw(), name: user.name, home: user.dir }
    }
}
