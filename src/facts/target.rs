//! Whose Hermes is examined.

use std::path::PathBuf;

use super::{Account, Env, Home, Install, NoInstall, Service};

#[derive(Debug, Clone)]
pub struct Target {
    /// Whose rights the doctor has from here on.
    pub account: Account,
    /// Whose shell the remedies will be typed into. Under sudo that is not root.
    pub caller: Account,
    pub started_as_root: bool,
    pub env: Env,
    pub origin: EnvOrigin,
    pub home: Home,
    /// `None` if the home does not exist. If it is out of reach, the owner of the folder that hides it.
    pub home_owner: Option<u32>,
    pub install: Result<Install, NoInstall>,
    pub other_launchers: Vec<PathBuf>,
    pub service: Option<Service>,
    /// What a plain `hermes` typed by the caller would run, and in which home.
    pub shell: (Option<PathBuf>, Home),
}

/// Where the subject's environment comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum EnvOrigin {
    #[default]
    Shell,
    Service,
    Gateway(i32),
    /// A gateway runs, and its environment cannot be read; the shell's stands in.
    UnreadableGateway(i32),
}
