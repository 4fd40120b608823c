//! The long-running Hermes processes that use a home. Each has caches of its own.

pub mod invocation;
pub mod leftovers;
mod record;

use jiff::tz::TimeZone;

use self::invocation::Invocation;
use self::record::GatewayRecord;
use super::home;
use crate::facts::{DEFAULT_PROFILE, Env, GatewayStatus, HermesProcess, Home, Process, Role, Running};
use crate::sys::deadline::Deadline;
use crate::sys::{files, os};

fn time_zone(env: Option<&Env>) -> TimeZone {
    let named = |name: &str| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
    let from_file = |path: &str| TimeZone::tzif("local", &files::read(path.as_ref()).ok()?).ok();
    match env.map(|env| env.get("TZ").map(|name| name.trim_start_matches(':'))) {
        Some(Some(name)) => named(name).or_else(|| from_file(name)).unwrap_or(TimeZone::UTC),
        Some(None) => from_file("/etc/localtime").unwrap_or(TimeZone::UTC),
        None => TimeZone::system(),
    }
}

pub fn find(home: &Home, table: &[Process], deadline: Deadline) -> Running {
    let own = GatewayRecord::read(&home.path, deadline);
    let mut running = Running { platforms: own.platforms(home, None), ..Running::default() };
    let shared = (home.path != home.root).then(|| GatewayRecord::read(&home.root, deadline));
    let shared = shared.filter(|record| record.serves(&home.profile));

    for process in table.iter().filter(|process| !process.argv.is_empty()) {
        let record =
            [Some(&own), shared.as_ref()].into_iter().flatten().find(|record| record.describes(process));
        let invocation = Invocation::parse(&process.argv);
        let Some(role) = record.map(|_| Role::Gateway).or(invocation.as_ref().map(|found| found.role)) else {
            continue;
        };
        let env = starting_environment(process);
        let profile = invocation.and_then(|found| found.profile);
        let its_home = env.as_ref().ok().map(|env| match role {
            Role::Gateway => home::of_gateway(env, profile.as_deref()),
            _ => home::resolve(env, profile.as_deref()),
        });
        if record.is_none() && !its_home.as_ref().is_some_and(|its| files::same(&its.path, &home.path)) {
            continue;
        }
        let record = record.cloned().unwrap_or_default();
        let is_shared = shared.as_ref().is_some_and(|shared| shared.describes(process));
        let profile = if is_shared { DEFAULT_PROFILE.to_owned() } else { home.profile.clone() };
        let platforms = record.platforms(home, Some(process.started));
        let time_zone = time_zone(env.as_ref().ok());
        running.processes.push(HermesProcess {
            process: process.clone(),
            role,
            env,
            profile,
            platforms,
            status: record.pid.map(|_| GatewayStatus {
                active_agents: record.active_agents,
                code_sha: record.code_sha.clone(),
            }),
            descendants: process.descendants(table).iter().map(|child| child.argv.join(" ")).collect(),
            time_zone,
        });
    }
    // Wrappers and short-lived relatives share a gateway's arguments; its record names the real one.
    if running.processes.iter().any(|live| live.status.is_some()) {
        running.processes.retain(|live| live.role != Role::Gateway || live.status.is_some());
    }
    running.processes.sort_by_key(|live| (live.role != Role::Gateway, live.process.pid));

    if let Some(platforms) = running.gateway().map(|gateway| gateway.platforms.clone()) {
        running.platforms = platforms;
    } else if let Some(pid) = own.pid.filter(|_| home.path.join("gateway.pid").exists()) {
        running.hidden_gateway = os::is_locked(&home.path.join("gateway.lock"));
        let reused = table.iter().any(|process| process.pid == pid && !process.argv.is_empty());
        let fate = if reused { "now belongs to another process" } else { "is gone" };
        running.dead_record = Some(format!("names pid {pid}, which {fate}"));
    }
    running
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
        let home = home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), None);
        std::fs::write(folder.path().join("gateway.pid"), r#"{"pid": 7, "start_time": 1000}"#).unwrap();
        let running = |start_stamp| {
            let table = [Process { pid: 7, argv: vec!["hermes".into()], start_stamp, ..Process::default() }];
            find(&home, &table, Deadline::after(Duration::from_secs(30)))
        };
        assert!(running(1000).gateway().is_some());
        assert_eq!(running(9000).dead_record.unwrap(), "names pid 7, which now belongs to another process");
    }

    #[test]
    fn a_gateway_that_serves_several_profiles_is_found_from_each() {
        let folder = tempfile::tempdir().unwrap();
        let state = r#"{"pid": 7, "start_time": 1, "served_profiles": ["default", "w"], "platforms": {"irc": {}, "w:slack": {}}}"#;
        std::fs::write(folder.path().join("gateway_state.json"), state).unwrap();
        let table = [Process { pid: 7, argv: vec!["hermes".into()], start_stamp: 1, ..Process::default() }];
        let platforms = |profile| {
            let home = home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), Some(profile));
            find(&home, &table, Deadline::after(Duration::from_secs(30)))
                .gateway()
                .map(|live| live.platforms.join(","))
        };
        assert_eq!(
            [platforms("default"), platforms("w"), platforms("other")],
            [Some("irc".into()), Some("slack".into()), None]
        );
    }
}
