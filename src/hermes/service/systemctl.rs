//! What systemd itself says about a unit: its state, its files and its journal.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::errors::last_errors;
use crate::facts::{Activity, Env, ServiceManager, ServiceState};
use crate::sys::deadline::Deadline;
use crate::sys::env;
use crate::sys::workspace::Workspace;

const LIMIT: Duration = Duration::from_secs(3);
const PROPERTIES: &str = "LoadState,ActiveState,SubState,UnitFileState,NRestarts,Result,ExecMainStatus,\
                          ExecMainCode,FragmentPath,DropInPaths,NeedDaemonReload,Environment,SystemCallFilter";

#[derive(Clone, Copy)]
pub struct Systemctl<'a> {
    pub manager: ServiceManager,
    pub env: &'a Env,
    pub workspace: &'a Workspace,
    pub deadline: Deadline,
}

/// A unit as systemd has loaded it.
pub struct LoadedUnit {
    pub state: ServiceState,
    /// The unit, and then its drop-ins. Empty if the files have changed since systemd read them.
    pub files: Vec<PathBuf>,
    /// The manager's own variables, which every unit inherits.
    pub inherited: Vec<String>,
    /// The `Environment=` lines, with their specifiers expanded.
    pub variables: Vec<String>,
}

impl Systemctl<'_> {
    /// `None` where no systemd runs, or it does not know the unit.
    pub fn show(self, unit: &str) -> Option<LoadedUnit> {
        let listing = self.run("systemctl", &["show", "--property", PROPERTIES, unit])?;
        let properties: BTreeMap<_, _> = listing.lines().filter_map(|line| line.split_once('=')).collect();
        let property = |name: &str| properties.get(name).copied().unwrap_or_default();
        if property("LoadState") == "not-found" {
            return None;
        }
        let mut state = state(&property);
        if !matches!(state.activity, Activity::Running | Activity::Stopped) {
            state.journal = self.journal(unit);
        }
        let is_current = property("NeedDaemonReload") == "no";
        let words = |name| if is_current { shlex::split(property(name)) } else { None };
        let files = ["FragmentPath", "DropInPaths"].into_iter().filter_map(words).flatten();
        let inherited = self.run("systemctl", &["show-environment"]).unwrap_or_default();
        Some(LoadedUnit {
            state,
            files: files.map(PathBuf::from).collect(),
            // A value with special characters is printed as `$'…'`.
            inherited: inherited
                .lines()
                .filter_map(|line| shlex::split(&line.replacen("=$'", "='", 1)))
                .flatten()
                .collect(),
            variables: words("Environment").unwrap_or_default(),
        })
    }

    fn journal(self, unit: &str) -> Vec<String> {
        let lines =
            self.run("journalctl", &["--unit", unit, "--lines", "60", "--output", "cat", "--no-pager"]);
        last_errors(&lines.unwrap_or_default())
    }

    fn run(self, program: &str, args: &[&str]) -> Option<String> {
        let path = env::which(self.env, program).unwrap_or_else(|| Path::new("/usr/bin").join(program));
        let mut command = self.workspace.command(path, self.env);
        if self.manager == ServiceManager::SystemdUser {
            command.arg("--user").env("XDG_RUNTIME_DIR", env::runtime_folder(self.env));
        }
        let output = self.workspace.run(command.args(args), self.deadline.within(LIMIT));
        output.succeeded().then_some(output.stdout)
    }
}

fn state<'a>(property: &impl Fn(&str) -> &'a str) -> ServiceState {
    let restarts = property("NRestarts").parse().unwrap_or_default();
    let activity = match (property("ActiveState"), property("SubState")) {
        (_, "auto-restart" | "auto-restart-queued") if property("Result") != "success" || restarts > 1 => {
            Activity::CrashLoop
        }
        ("active" | "reloading" | "deactivating", _) => Activity::Running,
        ("activating", _) => Activity::Starting,
        ("failed", _) => Activity::Failed,
        _ => Activity::Stopped,
    };
    let (result, status) = (property("Result"), property("ExecMainStatus"));
    ServiceState {
        activity,
        is_enabled: property("UnitFileState").starts_with("enabled"),
        restarts,
        last_exit: (result != "success" || status != "0").then(|| format!("{result}, status {status}")),
        journal: Vec::new(),
        system_calls: Some(property("SystemCallFilter").to_owned()).filter(|calls| calls.len() > 1),
    }
}
