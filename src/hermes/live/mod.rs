//! The long-running Hermes processes that use a home. Each has caches of its own.

mod drift;
mod invocation;
mod record;

use jiff::tz::TimeZone;

pub use self::drift::{bears_on_browsing, checked_out, code_changed, differences};
pub use self::invocation::Invocation;
pub use self::record::Record;
use super::home::Home;
use crate::host::deadline::Deadline;
use crate::host::env::Env;
use crate::host::files;
use crate::host::os::{self, Process};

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

#[derive(Debug, Clone)]
pub struct Live {
    pub process: Process,
    pub role: Role,
    /// The environment that it started with, or why that cannot be read.
    pub env: Result<Env, String>,
    /// The profile that it was started for. A multiplexing gateway serves others too.
    pub profile: String,
    /// The chat platforms that a gateway serves.
    pub platforms: Vec<String>,
    pub record: Record,
    /// The command lines of what it has started.
    pub descendants: Vec<String>,
    /// The zone of the times that it writes in logs.
    pub time_zone: TimeZone,
}

#[derive(Debug, Clone, Default)]
pub struct Census {
    pub processes: Vec<Live>,
    /// Why the pid file names no running gateway.
    pub dead_record: Option<String>,
    /// A gateway holds the lock, but is not in this process table.
    pub hidden_gateway: bool,
    /// The platforms that the running gateway serves, or else those that the last one did.
    pub platforms: Vec<String>,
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

impl Live {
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

fn time_zone(env: Option<&Env>) -> TimeZone {
    let named = |name: &str| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
    let from_file = |path: &str| TimeZone::tzif("local", &files::read(path.as_ref()).ok()?).ok();
    match env.map(|env| env.get("TZ").map(|name| name.trim_start_matches(':'))) {
        Some(Some(name)) => named(name).or_else(|| from_file(name)).unwrap_or(TimeZone::UTC),
        Some(None) => from_file("/etc/localtime").unwrap_or(TimeZone::UTC),
        None => TimeZone::system(),
    }
}

impl Census {
    pub fn take(home: &Home, table: &[Process], deadline: Deadline) -> Self {
        let own = Record::read(&home.path, deadline);
        let mut census = Self { platforms: own.platforms(home, None), ..Self::default() };
        let shared = (home.path != home.root).then(|| Record::read(&home.root, deadline));
        let shared = shared.filter(|record| record.serves(&home.profile));

        for process in table.iter().filter(|process| !process.argv.is_empty()) {
            let record =
                [Some(&own), shared.as_ref()].into_iter().flatten().find(|record| record.describes(process));
            let invocation = Invocation::parse(&process.argv);
            let Some(role) = record.map(|_| Role::Gateway).or(invocation.as_ref().map(|found| found.role))
            else {
                continue;
            };
            let env = starting_environment(process);
            let profile = invocation.and_then(|found| found.profile);
            let its_home = env.as_ref().ok().map(|env| match role {
                Role::Gateway => Home::of_gateway(env, profile.as_deref()),
                _ => Home::resolve(env, profile.as_deref()),
            });
            if record.is_none() && !its_home.as_ref().is_some_and(|its| files::same(&its.path, &home.path)) {
                continue;
            }
            let record = record.cloned().unwrap_or_default();
            let is_shared = shared.as_ref().is_some_and(|shared| shared.describes(process));
            let profile =
                if is_shared { super::home::DEFAULT_PROFILE.to_owned() } else { home.profile.clone() };
            let platforms = record.platforms(home, Some(process.started));
            let time_zone = time_zone(env.as_ref().ok());
            census.processes.push(Live {
                process: process.clone(),
                role,
                env,
                profile,
                platforms,
                record,
                descendants: process.descendants(table).iter().map(|child| child.argv.join(" ")).collect(),
                time_zone,
            });
        }
        // Wrappers and short-lived relatives share a gateway's arguments; its record names the real one.
        if census.processes.iter().any(|live| live.record.pid.is_some()) {
            census.processes.retain(|live| live.role != Role::Gateway || live.record.pid.is_some());
        }
        census.processes.sort_by_key(|live| (live.role != Role::Gateway, live.process.pid));

        if let Some(platforms) = census.gateway().map(|gateway| gateway.platforms.clone()) {
            census.platforms = platforms;
        } else if let Some(pid) = own.pid.filter(|_| home.path.join("gateway.pid").exists()) {
            census.hidden_gateway = os::is_locked(&home.path.join("gateway.lock"));
            let reused = table.iter().any(|process| process.pid == pid && !process.argv.is_empty());
            let fate = if reused { "now belongs to another process" } else { "is gone" };
            census.dead_record = Some(format!("names pid {pid}, which {fate}"));
        }
        census
    }

    pub fn gateway(&self) -> Option<&Live> {
        self.processes.iter().find(|live| live.role == Role::Gateway)
    }
}

fn starting_environment(process: &Process) -> Result<Env, String> {
    // Variables such as LD_PRELOAD are code, and another user's is not run with our rights.
    if process.uid != nix::unistd::geteuid().as_raw() {
        return Err(format!("the process belongs to uid {}", process.uid));
    }
    let env = os::environment(process.pid).map_err(|error| error.to_string())?;
    // setproctitle writes the new title over the memory that the kernel shows.
    let overwritten = env.raw("PATH").is_none() && env.raw("HOME").is_none();
    if overwritten { Err("the process has overwritten it".into()) } else { Ok(env) }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_reused_pid_is_not_a_gateway() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), None);
        std::fs::write(folder.path().join("gateway.pid"), r#"{"pid": 7, "start_time": 1000}"#).unwrap();
        let census = |start_stamp| {
            let table = [Process { pid: 7, argv: vec!["hermes".into()], start_stamp, ..Process::default() }];
            Census::take(&home, &table, Deadline::after(Duration::from_secs(30)))
        };
        assert!(census(1000).gateway().is_some());
        assert_eq!(census(9000).dead_record.unwrap(), "names pid 7, which now belongs to another process");
    }

    #[test]
    fn a_gateway_that_serves_several_profiles_is_found_from_each() {
        let folder = tempfile::tempdir().unwrap();
        let state = r#"{"pid": 7, "start_time": 1, "served_profiles": ["default", "w"], "platforms": {"irc": {}, "w:slack": {}}}"#;
        std::fs::write(folder.path().join("gateway_state.json"), state).unwrap();
        let table = [Process { pid: 7, argv: vec!["hermes".into()], start_stamp: 1, ..Process::default() }];
        let platforms = |profile| {
            let home = Home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), Some(profile));
            Census::take(&home, &table, Deadline::after(Duration::from_secs(30)))
                .gateway()
                .map(|live| live.platforms.join(","))
        };
        assert_eq!(
            [platforms("default"), platforms("w"), platforms("other")],
            [Some("irc".into()), Some("slack".into()), None]
        );
    }
}
