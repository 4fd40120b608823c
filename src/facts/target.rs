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
    pub other_commands: Vec<PathBuf>,
    pub service: Option<Service>,
    /// Whether a plain `hermes`, typed by the caller, runs this install.
    pub is_on_callers_path: bool,
    /// The home that it would then use.
    pub callers_home: Home,
    /// The helper and the browser on the caller's `PATH`, which a service may not have.
    pub callers_helper: Option<PathBuf>,
    pub callers_browser: Option<PathBuf>,
    /// The doctor's own program, and whether the caller's `PATH` leads to it.
    pub own_path: PathBuf,
    pub is_doctor_on_path: bool,
}

/// Where the target's environment comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum EnvOrigin {
    #[default]
    Shell,
    Service,
    Gateway(i32),
    /// The Hermes process that ran the doctor.
    Parent(i32),
    /// A gateway runs, and its environment cannot be read, so the shell's is used.
    UnreadableGateway(i32),
}
