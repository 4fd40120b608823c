//! Helper daemons and browsers that Hermes started and lost.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::daemons::is_helper_daemon;
use crate::facts::{Env, Leftover, LeftoverKind, Process, file_name, switch_value};
use crate::hermes::home;
use crate::proof::StartedFor;
use crate::sys::files;
use crate::sys::guard_variables::MARKER;

/// Hermes's default, after which an idle daemon should leave by itself.
const IDLE_TIMEOUT: Duration = Duration::from_mins(2);
const GRACE: Duration = Duration::from_mins(2);

/// The Hermes that a helper's daemon with this environment works for, if that still runs.
pub fn owner<'a>(env: &Env, table: &'a [Process]) -> Option<&'a Process> {
    let folder = PathBuf::from(env.get("AGENT_BROWSER_SOCKET_DIR")?);
    let session = file_name(&folder).strip_prefix("agent-browser-")?;
    let pid: i32 = files::text(folder.join(format!("{session}.owner_pid")))?.trim().parse().ok()?;
    table.iter().find(|process| process.pid == pid && !process.argv.is_empty())
}

pub fn find(table: &[Process], uid: u32, environment: impl Fn(i32) -> Option<Env>) -> Vec<Leftover> {
    let alive = |pid: i32| table.iter().find(|process| process.pid == pid && !process.argv.is_empty());
    let since =
        |time: Timestamp| Duration::try_from(Timestamp::now().duration_since(time)).unwrap_or_default();

    let daemon = |process: &Process| {
        let env = environment(process.pid)
            .filter(|env| env.get(MARKER).is_none() && is_helper_daemon(process, env))?;
        let folder = PathBuf::from(env.get("AGENT_BROWSER_SOCKET_DIR")?);
        file_name(&folder).strip_prefix("agent-browser-")?;
        let timeout = env
            .get("AGENT_BROWSER_IDLE_TIMEOUT_MS")
            .and_then(|ms| ms.parse().ok())
            .map_or(IDLE_TIMEOUT, Duration::from_millis);
        // Hermes creates and removes a file in the folder for each command.
        let overdue =
            since(files::modified(&folder).unwrap_or(process.started)) > timeout.saturating_add(GRACE);
        match (owner(&env, table).is_some(), overdue) {
            (true, false) => None,
            (true, true) => Some(LeftoverKind::Stuck),
            (false, false) => Some(LeftoverKind::Closing),
            (false, true) => Some(LeftoverKind::Orphaned),
        }
    };
    let browser = |process: &Process| {
        let switches = process.switches();
        let managed = switches
            .iter()
            .any(|word| word.starts_with("--user-data-dir=") && word.contains("agent-browser-chrome-"));
        let is_main = managed && !switches.iter().any(|word| word.starts_with("--type="));
        let has_keeper = alive(process.parent)
            .is_some_and(|parent| parent.argv.iter().any(|word| word.contains("agent-browser")));
        (is_main && !has_keeper).then_some(LeftoverKind::Browser)
    };
    let describe = |process: &Process| {
        let is_orphan = launcher_of(process).is_some_and(|launcher| alive(launcher).is_none());
        let kind =
            if is_orphan { LeftoverKind::Browser } else { browser(process).or_else(|| daemon(process))? };
        Some(Leftover {
            id: process.id(),
            started_for: environment(process.pid)
                .as_ref()
                .and_then(hermes_home)
                .map_or(StartedFor::Unknown, StartedFor::HermesHome),
            kind,
            age: since(process.started),
            memory: process.memory + process.descendants(table).iter().map(|child| child.memory).sum::<u64>(),
        })
    };
    let may_be_hermess = |process: &&Process| {
        process.argv.iter().any(|word| word.contains("agent-browser")) || launcher_of(process).is_some()
    };
    table.iter().filter(|process| process.uid == uid).filter(may_be_hermess).filter_map(describe).collect()
}

/// Hermes 0.23 starts Chromium itself, and writes its own pid into the name of a throw-away profile.
fn launcher_of(browser: &Process) -> Option<i32> {
    let switches = browser.switches();
    if switch_value(&switches, "--type=").is_some() {
        return None;
    }
    let profile = switch_value(&switches, "--user-data-dir=")?;
    regex!(r"cache[/\\]browser[/\\]chromium[/\\][0-9a-f]{16}-(\d+)").captures(profile)?[1].parse().ok()
}

/// The home of the Hermes that started a helper with this environment, or that helper's browser.
fn hermes_home(env: &Env) -> Option<PathBuf> {
    let folder = env.get("AGENT_BROWSER_SOCKET_DIR")?;
    file_name(folder.as_ref()).strip_prefix("agent-browser-")?;
    Some(home::named_by(env).path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_that_hermes_started_itself_is_left_over_once_that_hermes_is_gone() {
        let profile = "--user-data-dir=/h/cache/browser/chromium/0123456789abcdef-7-4411";
        let browser = Process { pid: 8, argv: vec!["chrome".into(), profile.into()], ..Process::default() };
        let hermes = Process { pid: 7, argv: vec!["hermes".into()], ..Process::default() };
        assert_eq!(find(&[browser.clone(), hermes], 0, |_| None), []);
        assert_eq!(find(&[browser], 0, |_| None)[0].kind, LeftoverKind::Browser);
    }

    #[test]
    fn daemons_are_judged_by_their_owner_and_their_idleness() {
        let temp = tempfile::tempdir().unwrap();
        let folder = temp.path().join("agent-browser-h_1");
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("h_1.owner_pid"), "5").unwrap();
        let process = |pid, parent, line: &str| Process {
            pid,
            parent,
            argv: vec![line.into()],
            memory: 10,
            ..Process::default()
        };
        let chrome = "chrome --headless --user-data-dir=/tmp/agent-browser-chrome-1";
        let table = [process(5, 1, "hermes"), process(6, 1, "/bin/agent-browser"), process(7, 6, chrome)];
        let states = |table: &[Process]| -> Vec<_> {
            let mut env = Env::from_iter([("AGENT_BROWSER_SOCKET_DIR", &folder)]);
            env.set("AGENT_BROWSER_DAEMON", "1");
            let found = find(table, 0, |_| Some(env.clone()));
            found.iter().map(|leftover| (leftover.id.pid, leftover.kind, leftover.memory)).collect()
        };

        assert_eq!(states(&table), []);
        assert_eq!(states(&table[1..]), [(6, LeftoverKind::Closing, 20)]);
        assert_eq!(states(&table[2..]), [(7, LeftoverKind::Browser, 10)]);
        std::fs::File::open(&folder).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(states(&table), [(6, LeftoverKind::Stuck, 20)]);
        assert_eq!(states(&table[1..]), [(6, LeftoverKind::Orphaned, 20)]);
    }
}
