//! A gateway as it is at this moment, before and after its restart.

use std::thread;
use std::time::Duration;

use crate::facts::{HermesProcess, Home, Role, Workload};
use crate::hermes::process;
use crate::sys::deadline::Deadline;
use crate::sys::os;

const LOOK_LIMIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(500);

pub struct Gateway {
    process: HermesProcess,
    /// Every profile that it serves.
    pub profiles: Vec<String>,
}

impl Gateway {
    pub fn serving(home: &Home) -> Option<Self> {
        let mut found = process::find(home, &os::processes(), Deadline::after(LOOK_LIMIT));
        found.retain(|process| process.role == Role::Gateway);
        let process = found.iter().find(|process| process.home.path == home.path)?.clone();
        found.retain(|other| other.pid() == process.pid());
        Some(Self { process, profiles: found.into_iter().map(|served| served.home.profile).collect() })
    }

    /// Waits until a gateway other than `old` serves `home` and has finished starting.
    pub fn wait_for_new(home: &Home, old: Option<&Self>, limit: Duration) -> Option<Self> {
        Deadline::after(limit).retry(|| {
            thread::sleep(PAUSE);
            Self::serving(home).filter(|new| new.has_started() && !old.is_some_and(|old| old.is_same(new)))
        })
    }

    pub fn workload(&self) -> Workload {
        self.process.work_in_progress()
    }

    fn has_started(&self) -> bool {
        self.process.status.as_ref().is_some_and(|status| status.has_started)
    }

    fn is_same(&self, other: &Self) -> bool {
        let (own, other) = (&self.process.process, &other.process.process);
        own.pid == other.pid && os::started_at(own, other.start_stamp)
    }
}
