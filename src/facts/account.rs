//! A user account.

use std::path::PathBuf;

use super::{Env, Os};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Account {
    /// On Windows, the last part of its security identifier.
    pub uid: u32,
    pub gid: u32,
    pub name: String,
    pub home: PathBuf,
}

impl Account {
    pub fn is_root(&self) -> bool {
        self.uid == 0
    }

    /// Sets the variables that a login as this account sets.
    pub fn log_in(&self, env: &mut Env) {
        env.set(Os::current().home_variable, &self.home);
        env.extend([("USER", &self.name), ("LOGNAME", &self.name)]);
    }
}
