//! The Hermes processes that are running, and the browsers that Hermes left behind.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Env, Home, Process};
use crate::proof::{ProcessId, StartedFor};

/// Sources of conversations that are held on this machine, outside any gateway.
pub const LOCAL_PLATFORMS: [&str; 3] = ["cli", "tui", "desktop"];
/// From Hermes 0.23 the gateway holds those conversations, under this name. Their toolsets are those of `cli`.
pub const LOCAL_IN_GATEWAY: &str = "local";

/// The platform whose toolsets a conversation from `platform` has.
pub fn configured_platform(platform: &str) -> &str {
    if platform == LOCAL_IN_GATEWAY { "cli" } else { platform }
}

/// Whether a question about the platform `asked` is about a conversation that is stored under `stored`.
pub fn is_on_platform(asked: &str, stored: &str) -> bool {
    asked == stored || stored == LOCAL_IN_GATEWAY && LOCAL_PLATFORMS.contains(&asked)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Gateway,
    Dashboard,
    Serve,
    Tui,
    Chat,
}

impl Role {
    /// Whether one such process can hold the chats of every profile.
    pub fn hosts_profiles(self) -> bool {
        matches!(self, Self::Dashboard | Self::Serve)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Dashboard => "dashboard",
            Self::Serve => "serve backend",
            Self::Tui => "TUI",
            Self::Chat => "terminal chat",
        }
    }
}

/// How a process hangs on process 1. It matters only in a container, which ends with that process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifeline {
    /// It is process 1, or all its ancestors only wait for it.
    MainProcess,
    /// Process 1 is some other program, which started it at once.
    UnderMainProcess,
    /// It was started later, or from outside.
    Apart,
}

/// A long-running Hermes process, and one profile that it serves.
#[derive(Debug, Clone)]
pub struct HermesProcess {
    pub process: Process,
    pub role: Role,
    /// The environment that it started with, or why that cannot be read.
    pub env: Result<Env, String>,
    /// The profile that is served.
    pub home: Home,
    /// The profile that it was started for. Only this one's `.env` reaches its environment.
    pub launch_home: Home,
    /// The chat platforms that a gateway serves for the profile.
    pub platforms: Vec<String>,
    /// Present for a gateway that has written a record of itself.
    pub status: Option<GatewayStatus>,
    /// Whether a service manager would start it again.
    pub is_supervised: bool,
    pub lifeline: Lifeline,
    /// Whether the doctor runs under it, as it does when the bot uses its terminal tool.
    pub started_doctor: bool,
    /// The command lines of what it has started.
    pub descendants: Vec<String>,
    /// The zone of the times that it writes in logs.
    pub time_zone: TimeZone,
}

impl HermesProcess {
    pub fn pid(&self) -> i32 {
        self.process.pid
    }

    pub fn started(&self) -> Timestamp {
        self.process.started
    }

    /// What a restart would interrupt.
    pub fn work_in_progress(&self) -> Workload {
        self.status.as_ref().map_or(Workload::Unknown, |status| status.workload.clone())
    }

    /// Whether Hermes itself started it in the background, as any chat of 0.23 does.
    pub fn is_detached(&self) -> bool {
        self.env.as_ref().is_ok_and(|env| env.get("HERMES_GATEWAY_DETACHED").is_some())
    }

    pub fn is_gateway_of_one_profile(&self) -> bool {
        self.status.as_ref().map_or(self.role == Role::Gateway, |status| !status.serves_many_profiles)
    }

    /// Whether it reads `.env` again for each turn, as it does for a chat app's and not for a local one.
    /// Even then, a variable that left the file stays set.
    pub fn reloads_dotenv(&self) -> bool {
        let has_only_local_chats = self.is_detached() && self.platforms.is_empty();
        self.is_gateway_of_one_profile() && !has_only_local_chats
    }

    /// Whether conversations from `platform` run in a process of this kind.
    pub fn serves(&self, platform: &str) -> bool {
        match self.role {
            Role::Gateway if self.platforms.is_empty() => !LOCAL_PLATFORMS.contains(&platform),
            Role::Gateway => {
                ["cron", LOCAL_IN_GATEWAY].contains(&platform)
                    || self.platforms.iter().any(|served| served == platform)
            }
            Role::Chat => platform == "cli",
            Role::Dashboard | Role::Serve | Role::Tui => {
                platform != "cli" && LOCAL_PLATFORMS.contains(&platform)
            }
        }
    }
}

/// What a home's pid file and state file say, whether or not that gateway still runs.
#[derive(Debug, Clone, Default)]
pub struct RecordedGateway {
    /// Why the pid file names no running gateway.
    pub outdated: Option<String>,
    /// A gateway holds the lock, but is not in this process table.
    pub is_hidden: bool,
    /// The platforms that the running gateway serves, or else those that the last one did.
    pub platforms: Vec<String>,
    /// Present if a gateway has run, and none runs now.
    pub last_run: Option<LastRun>,
}

/// The last that a gateway wrote of itself.
#[derive(Debug, Clone, Copy)]
pub struct LastRun {
    pub at: Timestamp,
    /// One that failed to start, crashed or was killed has not.
    pub has_stopped_cleanly: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leftover {
    pub id: ProcessId,
    pub started_for: StartedFor,
    pub kind: LeftoverKind,
    pub age: Duration,
    /// Resident bytes, with those of its descendants.
    pub memory: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftoverKind {
    /// Its Hermes is gone, and its idle time-out has not ended yet.
    Closing,
    /// Its Hermes is gone, and it has been idle for longer than its time-out.
    Orphaned,
    /// Its Hermes lives, and it has been idle for longer than its time-out.
    Stuck,
    /// A browser whose daemon is gone.
    Browser,
}

/// What a gateway says about itself in its pid file, in its state file and on its socket.
#[derive(Debug, Clone, Default)]
pub struct GatewayStatus {
    /// For every profile that it serves.
    pub workload: Workload,
    /// Whether it has finished starting, with chat platforms or without.
    pub has_started: bool,
    /// The commit that it runs.
    pub code_sha: Option<String>,
    pub serves_many_profiles: bool,
    /// The chat platforms of the profile that it is not connected to, each with its state.
    pub disconnected: Vec<(String, String)>,
}

/// What a gateway is working on. Only a restart of an idle one is safe.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Workload {
    Idle,
    Busy(BTreeSet<Work>),
    /// Its release does not record all of its work, or a record cannot be read.
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Turn,
    Job,
    /// A subagent, a `/background` task, or a command that the bot left running.
    Background,
}

impl Workload {
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Busy(_))
    }
}

/// Completes "The gateway ...".
impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |work: &Work| match work {
            Work::Turn => "a turn",
            Work::Job => "a scheduled job",
            Work::Background => "background work",
        };
        match self {
            Self::Idle => f.write_str("has no work in progress"),
            Self::Busy(work) => {
                write!(f, "is in the middle of {}", work.iter().map(name).collect::<Vec<_>>().join(" and "))
            }
            Self::Unknown => f.write_str("does not show whether it has work in progress"),
        }
    }
}
