//! Decides whether a file or a process is an instance's own, so that a remedy may touch it.
//!
//! A path in a setting, a name or a pid is no proof. Each proof here has private fields, and only its
//! rule can make one. An action that changes an owner or a mode, ends a process or removes a lock
//! holds such a proof, and so cannot be built without it.
//!
//! The rules read nothing. `sys` and `hermes` look, and `fix` has them look again before it acts.

mod lock;
mod mode;
mod owner;
mod process;

use std::path::PathBuf;

pub use self::lock::{SeenLock, UnusedLock};
pub use self::mode::OwnProgram;
pub use self::owner::LeftByRoot;
pub use self::process::{Claimant, OwnProcess, ProcessId, ProfileUser, Reason, StartedFor};

const ROOT: u32 = 0;

/// A file or a folder as it is on disk.
#[derive(Debug, Clone, Default)]
pub struct SeenFile {
    /// With every link resolved.
    pub path: PathBuf,
    pub owner: u32,
    pub mode: u32,
    pub device: u64,
    pub is_folder: bool,
    pub is_regular: bool,
    pub has_hard_links: bool,
}

/// Why a thing is left alone. The text completes "because".
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoProof {
    #[error("it belongs to another user")]
    OtherOwner,
    #[error("it belongs to this user already")]
    AlreadyOwn,
    #[error("it is not inside a home that this user owns")]
    OutsideHome,
    #[error("it has a second name (a hard link), which may be in another place")]
    HardLinked,
    #[error("another disk or folder is mounted there")]
    Mounted,
    #[error("it is not a program")]
    NotProgram,
    #[error("it would run with its owner's rights, whoever starts it")]
    Setuid,
    #[error("a running program has the profile open")]
    ProfileInUse,
    #[error("the profile is on a shared disk, where another machine may use it")]
    SharedDisk,
    #[error("the bot is using it")]
    Working,
    #[error("nothing shows that it belongs to this Hermes")]
    NotThisInstance,
    #[error("the doctor cannot see enough to be sure")]
    CannotTell,
    #[error("it has changed since it was checked")]
    Changed,
}
