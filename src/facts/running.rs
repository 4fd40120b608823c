//! The Hermes processes that are running, and the browsers that Hermes left behind.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::{Env, Process};

/// Sources of conversations that are held on this machine, outside any gateway.
pub const LOCAL_PLATFORMS: [&str; 3] = ["cli", "tui", "desktop"];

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

#[derive(Debug, Clone)]
pub struct HermesProcess {
    pub process: Process,
    pub role: Role,
    /// The environment that it started with, or why that cannot be read.
    pub env: Result<Env, String>,
    /// The profile that it was started for. A multiplexing gateway serves others too.
    pub profile: String,
    /// The chat platforms that a gateway serves.
    pub platforms: Vec<String>,
    /// Present for a gateway that has written a record of itself.
    pub status: Option<GatewayStatus>,
    /// The command lines of what it has started.
    pub descendants: Vec<String>,
    /// The zone of the times that it writes in logs.
    pub time_zone: TimeZone,
}

impl HermesProcess {
    /// Whether conversations from `platform` run in a process of this kind.
    pub fn serves(&self, platform: &str) -> bool {
        match self.role {
            Role::Gateway if self.platforms.is_empty() => !LOCAL_PLATFORMS.contains(&platform),
            Role::Gateway => platform == "cron" || self.platforms.iter().any(|served| served == platform),
            Role::Chat => platform == "cli",
            Role::Dashboard | Role::Serve | Role::Tui => {
                platform != "cli" && LOCAL_PLATFORMS.contains(&platform)
            }
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Running {
    pub processes: Vec<HermesProcess>,
    /// Why the pid file names no running gateway.
    pub dead_record: Option<String>,
    /// A gateway holds the lock, but is not in this process table.
    pub hidden_gateway: bool,
    /// The platforms that the running gateway serves, or else those that the last one did.
    pub platforms: Vec<String>,
}

impl Running {
    pub fn gateway(&self) -> Option<&HermesProcess> {
        self.processes.iter().find(|live| live.role == Role::Gateway)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leftover {
    pub pid: i32,
    pub state: LeftoverKind,
    pub age: Duration,
    /// Resident bytes, with those of its descendants.
    pub memory: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftoverKind {
    /// Its Hermes is gone, and it has yet to notice.
    Closing,
    /// Its Hermes is gone, and it has outstayed its idle time-out.
    Orphaned,
    /// Its Hermes lives, and it has outstayed its idle time-out.
    Stuck,
    /// A browser whose daemon is gone.
    Browser,
}

/// What a gateway says about itself in its pid file, in its state file and on its socket.
#[derive(Debug, Clone, Default)]
pub struct GatewayStatus {
    /// How many agents are in the middle of a turn.
    pub active_agents: Option<u32>,
    /// The commit that it runs.
    pub code_sha: Option<String>,
}
