//! The long-running Hermes processes that use a home. Each has caches of its own.

pub mod daemons;
pub mod invocation;
pub mod leftovers;
mod lifeline;
pub mod memory;
mod record;
mod workload;

use jiff::tz::TimeZone;

use self::invocation::Invocation;
use self::record::{BackendRecord, GatewayRecord};
use super::home;
use crate::facts::{Env, GatewayStatus, HermesProcess, Home, Os, Process, RecordedGateway, Role};
use crate::sys::deadline::Deadline;
use crate::sys::{account, env, files, os};

const VENV_LAUNCHER: &str = "__PYVENV_LAUNCHER__";

/// The processes that use any profile under `root`, each once for every profile that it may serve.
/// Gateways come first.
pub fn find(root: &Home, table: &[Process], deadline: Deadline) -> Vec<HermesProcess> {
    let profiles = home::profiles(root);
    let records: Vec<_> =
        profiles.iter().map(|home| (home, GatewayRecord::read(&home.path, deadline))).collect();
    let backends = BackendRecord::read_all(root);
    let mut found = Vec::new();
    for process in table.iter().filter(|process| !process.argv.is_empty() && !is_launcher(process, table)) {
        if let Some((home, record)) = records.iter().find(|(_, record)| record.describes(process)) {
            let gateway = describe(process, Role::Gateway, home, table);
            found.extend(describe_gateway(&gateway, record, &profiles, table, deadline));
        } else if let Some((role, home)) = identify(process, &backends, &profiles) {
            // Wrappers and short-lived relatives share a gateway's arguments. Its record names the real one.
            let is_recorded = |(its, record): &(&Home, GatewayRecord)| {
                its.profile == home.profile && table.iter().any(|other| record.describes(other))
            };
            if role != Role::Gateway || !records.iter().any(is_recorded) {
                let served =
                    profiles.iter().filter(|other| other.profile == home.profile || role.hosts_profiles());
                found.extend(served.map(|served| HermesProcess {
                    home: served.clone(),
                    ..describe(process, role, home, table)
                }));
            }
        }
    }
    found.sort_by_key(|process| (process.role != Role::Gateway, process.pid()));
    found
}

/// A gateway that has a record, once for each profile that it serves.
fn describe_gateway(
    gateway: &HermesProcess,
    record: &GatewayRecord,
    profiles: &[Home],
    table: &[Process],
    deadline: Deadline,
) -> Vec<HermesProcess> {
    let own = &gateway.launch_home;
    let homes: Vec<_> =
        profiles.iter().filter(|home| home.profile == own.profile || record.serves(&home.profile)).collect();
    let active_agents = record.active_agents;
    let sources = workload::Sources { gateway, homes: &homes, active_agents, table, deadline };
    let status = record.status(sources.workload());
    let serving = |home: &Home| HermesProcess {
        platforms: record.platforms(home, own, Some(gateway.started())),
        status: Some(GatewayStatus {
            disconnected: record.disconnected(home, own, gateway.started()),
            ..status.clone()
        }),
        home: home.clone(),
        ..gateway.clone()
    };
    homes.into_iter().map(serving).collect()
}

/// What the pid file and the state file of `home` say, held against the running processes.
pub fn recorded_gateway(
    home: &Home,
    gateway: Option<&HermesProcess>,
    table: &[Process],
    deadline: Deadline,
) -> RecordedGateway {
    if let Some(gateway) = gateway {
        return RecordedGateway { platforms: gateway.platforms.clone(), ..RecordedGateway::default() };
    }
    let record = GatewayRecord::read(&home.path, deadline);
    let pid = if home.path.join("gateway.pid").exists() { record.pid } else { None };
    let describe = |pid| {
        let is_reused = table.iter().any(|process| process.pid == pid && !process.argv.is_empty());
        format!(
            "names pid {pid}, which {}",
            if is_reused { "now belongs to another process" } else { "is gone" }
        )
    };
    RecordedGateway {
        outdated: pid.map(describe),
        is_hidden: pid.is_some() && os::is_locked(&home.path.join("gateway.lock")),
        platforms: record.platforms(home, home, None),
        last_run: record.last_run(&home.path),
    }
}

/// Whether the command line alone suggests a long-running Hermes.
pub fn looks_like_hermes(process: &Process) -> bool {
    Invocation::parse(&process.argv).is_some() || process.argv == ["hermes"]
}

/// The home that a process was started for, going by its arguments and `env`.
pub fn home_of(process: &Process, env: &Env) -> Home {
    match Invocation::parse(&process.argv) {
        Some(Invocation { role: Role::Gateway, profile }) => home::of_gateway(env, profile.as_deref()),
        invocation => home::resolve(env, invocation.and_then(|found| found.profile).as_deref()),
    }
}

/// Whether the process only waits for a child that is the real Hermes.
fn is_launcher(process: &Process, table: &[Process]) -> bool {
    let Some(own) = Os::current().launchers_stay.then(|| Invocation::parse(&process.argv)).flatten() else {
        return false;
    };
    table
        .iter()
        .any(|child| child.parent == process.pid && Invocation::parse(&child.argv).as_ref() == Some(&own))
}

/// The role and the profile of a process that is no recorded gateway. Hermes's own record is preferred.
fn identify<'a>(
    process: &Process,
    backends: &[BackendRecord],
    profiles: &'a [Home],
) -> Option<(Role, &'a Home)> {
    let recorded = backends.iter().find(|record| record.describes(process));
    let role =
        recorded.and_then(BackendRecord::role).or_else(|| Some(Invocation::parse(&process.argv)?.role))?;
    let by_environment = || Some(home_of(process, &starting_environment(process).ok()?).path);
    let path = recorded.and_then(|record| record.hermes_home.clone()).or_else(by_environment)?;
    Some((role, profiles.iter().find(|home| files::same(&home.path, &path))?))
}

fn describe(process: &Process, role: Role, home: &Home, table: &[Process]) -> HermesProcess {
    // What a launcher starts may be Python outside its venv, with variables that it has changed since.
    let launcher =
        process.ancestors(table).next().filter(|parent| is_launcher(parent, table)).unwrap_or(process);
    let env = starting_environment(launcher);
    let descendants = process.descendants(table);
    HermesProcess {
        process: Process { argv: command_line(launcher), ..process.clone() },
        role,
        home: home.clone(),
        launch_home: home.clone(),
        platforms: Vec::new(),
        status: None,
        is_supervised: env.as_ref().is_ok_and(home::is_supervised),
        lifeline: lifeline::of(launcher, table),
        started_doctor: descendants.iter().any(|child| child.pid == std::process::id().cast_signed()),
        descendants: descendants.iter().map(|child| child.argv.join(" ")).collect(),
        time_zone: env.as_ref().map_or_else(|_| TimeZone::system(), |env| os::time_zone(env.get("TZ"))),
        env,
    }
}

/// A framework Python on macOS runs as `Python.app`, and only a variable names the venv's Python that was started.
fn command_line(process: &Process) -> Vec<String> {
    let mut argv = process.argv.clone();
    if let Some(program) = argv.first_mut().filter(|program| program.contains("/Python.app/"))
        && process.uid == account::current_uid()
        && let Some(started) =
            os::environment(process.pid).ok().as_ref().and_then(|env| env.get(VENV_LAUNCHER))
    {
        started.clone_into(program);
    }
    argv
}

pub fn starting_environment(process: &Process) -> Result<Env, String> {
    // Variables such as LD_PRELOAD are code, and another user's is not run with our rights.
    if process.uid != account::current_uid() {
        return Err(format!("the process belongs to uid {}", process.uid));
    }
    let mut env = os::environment(process.pid).map_err(|error| error.to_string())?;
    // setproctitle writes the new title over the memory that the kernel shows.
    if env.raw("PATH").is_none() && env.raw("HOME").is_none() {
        return Err("the process has overwritten it".into());
    }
    // A venv's launcher sets this for its own child alone.
    env.remove(VENV_LAUNCHER);
    Ok(env::with_home(env, process.uid))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn machine(file: &str, text: &str) -> (tempfile::TempDir, Home, Deadline) {
        let folder = tempfile::tempdir().unwrap();
        for profile in ["w", "other"] {
            std::fs::create_dir_all(folder.path().join("profiles").join(profile)).unwrap();
        }
        std::fs::write(folder.path().join(file), text.replace('@', folder.path().to_str().unwrap())).unwrap();
        let home = home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), None);
        (folder, home, Deadline::after(Duration::from_secs(30)))
    }

    fn table(start_stamp: u64) -> [Process; 1] {
        [Process { pid: 7, argv: vec!["renamed".into()], start_stamp, ..Process::default() }]
    }

    #[test]
    fn a_reused_pid_is_not_a_gateway() {
        let (_folder, home, deadline) = machine("gateway.pid", r#"{"pid": 7, "start_time": 1000}"#);
        assert_eq!([1000, 9000].map(|stamp| find(&home, &table(stamp), deadline).len()), [1, 0]);
        let outdated = recorded_gateway(&home, None, &table(9000), deadline).outdated;
        assert_eq!(outdated.unwrap(), "names pid 7, which now belongs to another process");
    }

    #[test]
    fn a_gateway_that_serves_several_profiles_is_listed_for_each() {
        let state = r#"{"pid": 7, "start_time": 1, "served_profiles": ["default", "w"], "platforms": {"irc": {}, "w:slack": {}}}"#;
        let (_folder, home, deadline) = machine("gateway_state.json", state);
        let found = find(&home, &table(1), deadline);
        let served: Vec<_> =
            found.iter().map(|gateway| (&*gateway.home.profile, gateway.platforms.join(","))).collect();
        assert_eq!(served, [("default", "irc".into()), ("w", "slack".into())]);
    }

    #[test]
    fn a_lost_platform_and_the_end_of_a_gateway_are_read_from_its_state_file() {
        let state = r#"{"pid": 7, "start_time": 1, "gateway_state": "running", "updated_at": "2026-01-02T09:00:00.5+00:00",
            "platforms": {"irc": {"state": "retrying"}, "slack": {"state": "connected"}}}"#;
        let (_folder, home, deadline) = machine("gateway_state.json", state);
        let status = find(&home, &table(1), deadline).remove(0).status.unwrap();
        assert_eq!(status.disconnected, [("irc".into(), "retrying".into())]);
        let is_clean = || recorded_gateway(&home, None, &[], deadline).last_run.unwrap().has_stopped_cleanly;
        assert!(is_clean());
        std::fs::write(home.path.join("gateway.pid"), r#"{"pid": 7}"#).unwrap();
        assert!(!is_clean());
    }

    #[test]
    fn a_backend_is_found_by_its_record_whatever_its_command_line() {
        let ledger = r#"[{"pid": 7, "create_time": 0.4, "purpose": "serve", "hermes_home": "@"}]"#;
        let (_folder, home, deadline) = machine("spawn-ledger.json", ledger);
        let found = find(&home, &table(1), deadline);
        assert_eq!((found[0].role, &*found[0].launch_home.profile, found.len()), (Role::Serve, "default", 3));
    }
}
