//! The proof for ending a process.

use std::path::{Path, PathBuf};

use super::NoProof;

/// One process, and not a later one that is given its pid.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ProcessId {
    pub pid: i32,
    pub start_stamp: u64,
    pub uid: u32,
}

/// What ties a process to a browser profile.
#[derive(Debug, Clone, Default)]
pub struct ProfileUser {
    pub id: ProcessId,
    /// Whether its `--user-data-dir` leads to the profile.
    pub was_started_on_profile: bool,
    /// The files of the profile that it has open. `None` if that cannot be seen.
    pub open_files: Option<Vec<PathBuf>>,
}

impl ProfileUser {
    /// Whether it is a browser that runs on the profile. A browser keeps the `LOCK` of each database open.
    pub fn is_browser(&self) -> bool {
        match &self.open_files {
            Some(files) if self.was_started_on_profile => !files.is_empty(),
            Some(files) => files.iter().any(|file| file.ends_with("LOCK")),
            None => self.was_started_on_profile,
        }
    }

    pub fn touches_profile(&self) -> bool {
        self.was_started_on_profile || self.open_files.as_ref().is_some_and(|files| !files.is_empty())
    }
}

/// Whom a daemon or a browser works for, going by the environment that it was started with.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum StartedFor {
    HermesHome(PathBuf),
    /// Any program of this user that asks for the session.
    Session {
        user_home: PathBuf,
        name: String,
    },
    #[default]
    Unknown,
}

/// The instance that would end a process.
#[derive(Debug, Clone)]
pub struct Claimant {
    pub uid: u32,
    pub hermes_homes: Vec<PathBuf>,
    pub user_home: PathBuf,
    /// The shared session that its next call asks for.
    pub session: Option<String>,
}

/// Why a process should end. It must still be true when it is ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// It is the browser that locks this profile, or that browser's daemon.
    HoldsProfile(PathBuf),
    /// It is a daemon that is bound to the wrong browser, at this address.
    BoundTo(String),
    /// It has been idle for longer than its time-out, or its helper has ended.
    LeftOver,
}

/// A process of the account that holds this instance's profile, or that was started for this instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnProcess {
    id: ProcessId,
    reason: Reason,
}

impl OwnProcess {
    /// For the process that the lock of `profile` names. Its `daemon` is ended in its place, and closes it cleanly.
    pub fn holding(
        profile: &Path,
        browser: &ProfileUser,
        daemon: Option<ProcessId>,
        is_working: bool,
        uid: u32,
    ) -> Result<Self, NoProof> {
        let id = daemon.unwrap_or(browser.id);
        if !browser.is_browser() {
            return Err(NoProof::NotThisInstance);
        }
        if browser.id.uid != uid || id.uid != uid {
            return Err(NoProof::OtherOwner);
        }
        if is_working {
            return Err(NoProof::Working);
        }
        Ok(Self { id, reason: Reason::HoldsProfile(profile.to_owned()) })
    }

    pub fn started_for(
        claimant: &Claimant,
        id: ProcessId,
        started_for: &StartedFor,
        reason: Reason,
    ) -> Result<Self, NoProof> {
        let is_own = match started_for {
            StartedFor::HermesHome(home) => claimant.hermes_homes.contains(home),
            StartedFor::Session { user_home, name } => {
                *user_home == claimant.user_home && claimant.session.as_ref() == Some(name)
            }
            StartedFor::Unknown => false,
        };
        if id.uid != claimant.uid {
            return Err(NoProof::OtherOwner);
        }
        if !is_own {
            return Err(NoProof::NotThisInstance);
        }
        Ok(Self { id, reason })
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    pub fn reason(&self) -> &Reason {
        &self.reason
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_process_that_a_lock_names_must_be_a_browser_on_that_profile() {
        let refusal = |was_started_on_profile, open: Option<&[&str]>| {
            let open_files = open.map(|files| files.iter().map(PathBuf::from).collect());
            let user = ProfileUser { id: ProcessId::default(), was_started_on_profile, open_files };
            OwnProcess::holding(Path::new("/p"), &user, None, false, 0).err()
        };
        assert_eq!(refusal(true, Some(&["/p/Default/History"])), None);
        assert_eq!(refusal(false, Some(&["/p/Default/LOCK"])), None);
        assert_eq!(refusal(true, None), None);
        assert_eq!(refusal(true, Some(&[])), Some(NoProof::NotThisInstance));
        assert_eq!(refusal(false, Some(&["/p/chrome_debug.log"])), Some(NoProof::NotThisInstance));
        assert_eq!(refusal(false, None), Some(NoProof::NotThisInstance));
    }

    #[test]
    fn a_browser_of_another_user_or_of_a_task_stays() {
        let browser = ProfileUser { was_started_on_profile: true, ..ProfileUser::default() };
        let holding = |is_working, uid| OwnProcess::holding(Path::new("/p"), &browser, None, is_working, uid);
        assert_eq!(holding(false, 1000), Err(NoProof::OtherOwner));
        assert_eq!(holding(true, 0), Err(NoProof::Working));
    }

    #[test]
    fn a_daemon_is_own_by_its_home_or_by_the_session_that_the_next_call_asks_for() {
        let claimant = Claimant {
            uid: 0,
            hermes_homes: vec!["/h/.hermes".into()],
            user_home: "/h".into(),
            session: Some("default".into()),
        };
        let is_own = |started_for| {
            OwnProcess::started_for(&claimant, ProcessId::default(), &started_for, Reason::LeftOver).is_ok()
        };
        let session = |name: &str| StartedFor::Session { user_home: "/h".into(), name: name.into() };
        assert!(is_own(StartedFor::HermesHome("/h/.hermes".into())) && is_own(session("default")));
        assert!(!is_own(StartedFor::HermesHome("/h/.hermes/profiles/work".into())));
        assert!(!is_own(session("scraper")) && !is_own(StartedFor::Unknown));
    }
}
