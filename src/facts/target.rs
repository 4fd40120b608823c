//! Whose Hermes is examined, and who asks.

use std::path::PathBuf;

use super::{Account, Env, FromHost, Home};

#[derive(Debug, Clone)]
pub struct Target {
    /// Whose rights the doctor has from here on.
    pub account: Account,
    /// The environment of that user's shell.
    pub env: Env,
    /// The profile that the flags or the shell choose.
    pub home: Home,
    /// `None` if the home does not exist. If it is out of reach, the owner of the folder that hides it.
    pub home_owner: Option<u32>,
    pub other_commands: Vec<PathBuf>,
    pub caller: Caller,
}

/// Whose shell the remedies will be typed into. Under sudo that is not root.
#[derive(Debug, Clone)]
pub struct Caller {
    pub account: Account,
    pub started_as_root: bool,
    pub has_sudo: bool,
    /// The home that a plain `hermes` would use there.
    pub home: Home,
    /// The programs on the caller's `PATH`, which a service may not have.
    pub hermes: Option<PathBuf>,
    pub helper: Option<PathBuf>,
    pub node: Option<PathBuf>,
    pub browser: Option<PathBuf>,
    /// The doctor's own program, and whether the caller's `PATH` leads to it.
    pub own_path: PathBuf,
    pub is_doctor_on_path: bool,
    /// Present if the caller is on the host of this container. All else is then as `docker exec` has it.
    pub from_host: Option<FromHost>,
}

impl Caller {
    pub fn can_become_root(&self) -> bool {
        self.started_as_root || self.has_sudo || self.account.is_root()
    }

    /// Whoever may use a container's engine may be root in the container, and can change its image.
    pub fn can_install_packages(&self) -> bool {
        self.can_become_root() || self.from_host.is_some()
    }
}
