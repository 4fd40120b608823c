//! Hermes's own records of its processes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::facts::{GatewayStatus, Home, LastRun, Process, Role, Workload};
use crate::sys::deadline::Deadline;
use crate::sys::{files, local_socket, os};

/// What a gateway says of itself in its pid file, its state file and on its socket.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct GatewayRecord {
    pub pid: Option<i32>,
    start_time: Option<u64>,
    pub(super) active_agents: Option<u32>,
    gateway_state: Option<String>,
    updated_at: Value,
    code_sha: Option<String>,
    platforms: BTreeMap<String, Value>,
    served_profiles: Value,
}

impl GatewayRecord {
    pub(super) fn read(home: &Path, deadline: Deadline) -> Self {
        let pid_file = match files::json(home.join("gateway.pid")).unwrap_or_default() {
            pid @ Value::Number(_) => json!({"pid": pid}),
            record => record,
        };
        let state: Value = files::json(home.join("gateway_state.json")).unwrap_or_default();
        // Both verbs are read-only. Others can stop the gateway.
        let answers = ["identify", "status"].map(|verb| ask_socket(home, verb, deadline).unwrap_or_default());
        let mut merged = serde_json::Map::new();
        for part in [state, pid_file].into_iter().chain(answers) {
            if let Value::Object(fields) = part {
                if fields.get("pid") != merged.get("pid") {
                    merged.retain(|name, _| name == "platforms");
                }
                merged.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
            }
        }
        serde_json::from_value(merged.into()).unwrap_or_default()
    }

    pub(super) fn describes(&self, process: &Process) -> bool {
        let looks_right = || super::looks_like_hermes(process);
        self.pid == Some(process.pid)
            && !process.argv.is_empty()
            && self.start_time.map_or_else(looks_right, |stamp| os::started_at(process, stamp))
    }

    pub(super) fn status(&self, workload: Workload) -> GatewayStatus {
        let profiles = self
            .served_profiles
            .as_array()
            .map(Vec::len)
            .or(self.served_profiles.as_object().map(serde_json::Map::len));
        GatewayStatus {
            workload,
            has_started: matches!(self.gateway_state.as_deref(), Some("running" | "degraded")),
            code_sha: self.code_sha.clone(),
            serves_many_profiles: profiles > Some(1),
            disconnected: Vec::new(),
        }
    }

    /// A gateway that a signal stops leaves its state as `running`, but it does remove its pid file.
    pub(super) fn last_run(&self, home: &Path) -> Option<LastRun> {
        let has_stopped_cleanly = match self.gateway_state.as_deref()? {
            "stopped" => true,
            "startup_failed" => false,
            _ => !files::present(&home.join("gateway.pid")),
        };
        let updated = self.updated_at.as_str().and_then(|time| time.parse().ok());
        let logged = files::modified(&home.join("logs").join("gateway.log"));
        Some(LastRun { at: updated.max(logged)?, has_stopped_cleanly })
    }

    pub(super) fn serves(&self, profile: &str) -> bool {
        let names = |entry: &Value| {
            entry == profile || ["name", "profile", "profile_id"].iter().any(|key| entry[key] == profile)
        };
        self.served_profiles.get(profile).is_some()
            || self.served_profiles.as_array().is_some_and(|all| all.iter().any(names))
    }

    pub(super) fn platforms(&self, home: &Home, launch_home: &Home, since: Option<Timestamp>) -> Vec<String> {
        self.platform_states(home, launch_home, since).into_iter().map(|(name, _)| name).collect()
    }

    /// The platforms that a gateway which started at `since` has lost or never reached, each with its state.
    pub(super) fn disconnected(
        &self,
        home: &Home,
        launch_home: &Home,
        since: Timestamp,
    ) -> Vec<(String, String)> {
        let mut states = self.platform_states(home, launch_home, Some(since));
        states.retain(|(_, state)| ["disconnected", "retrying", "paused", "fatal"].contains(&state.as_str()));
        states
    }

    /// The state file keeps entries from earlier runs, and `since` leaves those out.
    fn platform_states(
        &self,
        home: &Home,
        launch_home: &Home,
        since: Option<Timestamp>,
    ) -> Vec<(String, String)> {
        let is_current = |state: &Value| {
            let updated = state["updated_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            since.zip(updated).is_none_or(|(since, updated)| updated >= since)
        };
        let name = |key: &String| match key.split_once(':') {
            Some((profile, platform)) => (profile == home.profile).then(|| platform.to_owned()),
            None => (home.profile == launch_home.profile).then(|| key.clone()),
        };
        self.platforms
            .iter()
            .filter(|(_, state)| is_current(state))
            .filter_map(|(key, entry)| {
                Some((name(key)?, entry["state"].as_str().unwrap_or_default().to_owned()))
            })
            .collect()
    }
}

fn ask_socket(home: &Path, verb: &str, deadline: Deadline) -> Option<Value> {
    let question = json!({"verb": verb, "id": 1, "protocol": 1}).to_string();
    let answer =
        local_socket::ask_gateway(home.to_owned(), question, deadline.within(Duration::from_secs(1)))?;
    serde_json::from_str::<Value>(&answer).ok()?.get_mut("result").map(Value::take)
}

/// An entry in Hermes's ledger of the processes that it has started.
#[derive(Debug, Deserialize)]
pub struct BackendRecord {
    pid: i32,
    /// Seconds since the epoch.
    create_time: f64,
    purpose: String,
    pub hermes_home: Option<PathBuf>,
}

impl BackendRecord {
    pub(super) fn read_all(home: &Home) -> Vec<Self> {
        let entries: Vec<Value> = files::json(home.root.join("spawn-ledger.json")).unwrap_or_default();
        entries.iter().filter_map(|entry| Self::deserialize(entry).ok()).collect()
    }

    /// Hermes works the start out from a boot time in whole seconds.
    pub(super) fn describes(&self, process: &Process) -> bool {
        self.pid == process.pid
            && (process.started.as_duration().as_secs_f64() - self.create_time).abs() < 3.0
    }

    pub(super) fn role(&self) -> Option<Role> {
        match self.purpose.as_str() {
            "serve" => Some(Role::Serve),
            "dashboard" => Some(Role::Dashboard),
            _ => None,
        }
    }
}
