//! Which running processes have the plugin, and loading it into those that can take it.

use std::fmt;
use std::thread;
use std::time::Duration;

use crate::facts::{HermesProcess, Home, PluginLimit, PluginRecord, Role, Workload};
use crate::fix::Gateway;
use crate::hermes::plugin::{self, Installed, record};
use crate::hermes::process;
use crate::sys::deadline::Deadline;
use crate::sys::os;

const LOOK_LIMIT: Duration = Duration::from_secs(10);
/// A short turn ends within this time.
const IDLE_LIMIT: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(500);

/// A running process that serves the profile.
pub struct Host {
    pub process: HermesProcess,
    /// Present if it runs any copy of the plugin.
    pub record: Option<PluginRecord>,
}

/// What became of one process.
pub struct Loading {
    host: String,
    outcome: Outcome,
}

enum Outcome {
    Loaded(Option<PluginLimit>),
    NeedsRestart,
    /// It has work in progress, or may have.
    LeftAlone(Workload),
    /// Hermes loaded its plugins again, and this one did not start.
    Failed,
}

pub fn hosts(home: &Home) -> Vec<Host> {
    let table = os::processes();
    let mut found = process::find(home, &table, Deadline::after(LOOK_LIMIT));
    found.retain(|process| process.home.path == home.path);
    found.into_iter().map(|process| Host { record: record::of_process(&process, &table), process }).collect()
}

impl Host {
    /// `The gateway (pid 41)`
    pub fn title(&self) -> String {
        format!("The {} (pid {})", self.process.role.name(), self.process.pid())
    }

    /// Whether it runs the copy that is installed now.
    pub fn is_current(&self) -> bool {
        let written = Installed::read(&self.process.home.path).and_then(|installed| installed.written());
        self.record.as_ref().zip(written).is_some_and(|(record, written)| record.loaded_at >= written)
    }

    pub(super) fn load(&self) -> Loading {
        Loading { host: self.title(), outcome: self.try_to_load() }
    }

    fn try_to_load(&self) -> Outcome {
        if self.is_current()
            && let Some(record) = &self.record
        {
            return Outcome::Loaded(record.limit(false));
        }
        if self.process.role != Role::Gateway || !plugin::can_reload(&self.process) {
            return Outcome::NeedsRestart;
        }
        // Hermes unloads every plugin for a moment, and one of them may be guarding some work.
        let workload = self.wait_until_idle();
        if workload != Workload::Idle {
            return Outcome::LeftAlone(workload);
        }
        if !plugin::reload(&self.process) {
            return Outcome::NeedsRestart;
        }
        record::of_process(&self.process, &os::processes())
            .map_or(Outcome::Failed, |record| Outcome::Loaded(record.limit(false)))
    }

    /// The gateway's workload once it is idle, or when the wait is over. A restart goes by the same test.
    fn wait_until_idle(&self) -> Workload {
        let deadline = Deadline::after(IDLE_LIMIT);
        loop {
            let workload =
                Gateway::serving(&self.process.home).map_or(Workload::Unknown, |gateway| gateway.workload());
            if !matches!(workload, Workload::Busy(_)) || deadline.passed() {
                return workload;
            }
            thread::sleep(PAUSE);
        }
    }
}

impl Loading {
    pub(super) fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed)
    }
}

impl fmt::Display for Loading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.host)?;
        match &self.outcome {
            Outcome::Loaded(None) => f.write_str("has the plugin now. It needs no restart."),
            Outcome::Loaded(Some(limit)) => write!(f, "has the plugin now. The plugin {}.", limit.words()),
            Outcome::NeedsRestart => f.write_str("cannot load a plugin while it runs. It needs one restart."),
            Outcome::LeftAlone(workload) => write!(
                f,
                "{workload}, so it was left alone. \
                 Run `hermes-browser plugin install` again when it is idle, or restart it once.",
            ),
            Outcome::Failed => f.write_str("did not load the plugin."),
        }
    }
}
