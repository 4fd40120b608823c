//! The proof for the removal of a browser profile's lock.

use std::path::{Path, PathBuf};

use super::NoProof;

/// A lock that names another host, and every sign that its browser still runs.
#[derive(Debug, Clone, Default)]
pub struct SeenLock {
    /// In the profile's real folder.
    pub file: PathBuf,
    /// The host and the pid that it names.
    pub text: String,
    pub profile_owner: u32,
    /// Whether a process has a file of the profile open, or was started on it. `None` if that cannot be seen.
    pub has_users: Option<bool>,
    /// Whether the kernel holds a lock on one of the profile's databases. This also shows a browser in
    /// another container. `None` if they cannot be opened.
    pub has_locked_databases: Option<bool>,
    /// Whether the socket of the lock's browser is still there.
    pub has_socket: bool,
    pub is_on_shared_disk: bool,
}

/// The lock of a profile that belongs to the account, and that nothing uses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnusedLock {
    file: PathBuf,
    /// A browser that takes the profile over writes another text, which voids this proof.
    text: String,
    uid: u32,
}

impl UnusedLock {
    pub fn prove(lock: &SeenLock, uid: u32) -> Result<Self, NoProof> {
        let signs_of_use = [lock.has_users, lock.has_locked_databases];
        if signs_of_use.contains(&Some(true)) {
            return Err(NoProof::ProfileInUse);
        }
        if lock.profile_owner != uid {
            return Err(NoProof::OtherOwner);
        }
        if lock.is_on_shared_disk {
            return Err(NoProof::SharedDisk);
        }
        if signs_of_use.contains(&None) || lock.has_socket {
            return Err(NoProof::CannotTell);
        }
        Ok(Self { file: lock.file.clone(), text: lock.text.clone(), uid })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn uid(&self) -> u32 {
        self.uid
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_stays_on_any_sign_of_use_and_on_any_doubt() {
        let refusal = |change: fn(&mut SeenLock)| {
            let mut lock =
                SeenLock { has_users: Some(false), has_locked_databases: Some(false), ..SeenLock::default() };
            change(&mut lock);
            UnusedLock::prove(&lock, 0).err()
        };
        assert_eq!(refusal(|_| ()), None);
        assert_eq!(refusal(|lock| lock.has_users = Some(true)), Some(NoProof::ProfileInUse));
        assert_eq!(refusal(|lock| lock.has_locked_databases = Some(true)), Some(NoProof::ProfileInUse));
        assert_eq!(refusal(|lock| lock.has_users = None), Some(NoProof::CannotTell));
        assert_eq!(refusal(|lock| lock.has_locked_databases = None), Some(NoProof::CannotTell));
        assert_eq!(refusal(|lock| lock.has_socket = true), Some(NoProof::CannotTell));
        assert_eq!(refusal(|lock| lock.is_on_shared_disk = true), Some(NoProof::SharedDisk));
        assert_eq!(refusal(|lock| lock.profile_owner = 1001), Some(NoProof::OtherOwner));
    }
}
