//! The lock on a browser's profile, and who holds it.

use std::path::PathBuf;

use super::Setting;
use crate::proof::{NoProof, OwnProcess, UnusedLock};

/// A browser profile that Hermes cannot use, because another Chromium holds it.
#[derive(Debug, Clone)]
pub struct ProfileLock {
    pub profile: Setting,
    pub file: PathBuf,
    pub host: String,
    pub holder: LockHolder,
}

#[derive(Debug, Clone)]
pub enum LockHolder {
    Here(ProfileHolder),
    /// The lock names another machine or container. Its browser may have ended long ago.
    Elsewhere(Result<UnusedLock, NoProof>),
}

#[derive(Debug, Clone)]
pub struct ProfileHolder {
    pub pid: i32,
    /// The helper's daemon that started it, and that would close it cleanly.
    pub daemon: Option<i32>,
    /// What may be ended to free the profile.
    pub proof: Result<OwnProcess, NoProof>,
}

impl ProfileHolder {
    /// A running Hermes started it for a task, and closes it again.
    pub fn is_in_use_by_hermes(&self) -> bool {
        self.proof == Err(NoProof::Working)
    }
}
