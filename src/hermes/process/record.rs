//! A gateway's own account of itself.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::invocation::Invocation;
use crate::facts::{Home, Process};
use crate::sys::deadline::Deadline;
use crate::sys::{files, os};

/// What a gateway says of itself in its pid file, its state file and on its socket.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct GatewayRecord {
    pub pid: Option<i32>,
    pub start_time: Option<u64>,
    pub active_agents: Option<u32>,
    pub code_sha: Option<String>,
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
        let looks_right = || Invocation::parse(&process.argv).is_some() || process.argv == ["hermes"];
        self.pid == Some(process.pid)
            && self.start_time.map_or_else(looks_right, |stamp| os::started_at(process, stamp))
    }

    pub(super) fn serves(&self, profile: &str) -> bool {
        let names =
            |entry: &Value| entry == profile || entry["name"] == profile || entry["profile"] == profile;
        self.served_profiles.get(profile).is_some()
            || self.served_profiles.as_array().is_some_and(|all| all.iter().any(names))
    }

    /// The state file keeps entries from earlier runs; `since` leaves those out.
    pub(super) fn platforms(&self, home: &Home, since: Option<Timestamp>) -> Vec<String> {
        let is_current = |state: &Value| {
            let updated = state["updated_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            since.zip(updated).is_none_or(|(since, updated)| updated >= since)
        };
        let for_secondary = home.path != home.root && self.serves(&home.profile);
        let name = |key: &String| match key.split_once(':') {
            Some((profile, platform)) => (profile == home.profile).then(|| platform.to_owned()),
            None => (!for_secondary).then(|| key.clone()),
        };
        self.platforms
            .iter()
            .filter(|(_, state)| is_current(state))
            .filter_map(|(key, _)| name(key))
            .collect()
    }
}

fn ask_socket(home: &Path, verb: &'static str, deadline: Deadline) -> Option<Value> {
    let relocated = files::text(home.join("gateway.sock.path")).map(|path| path.trim().into());
    let path = relocated
        .into_iter()
        .chain([home.join("gateway.sock")])
        .find(|path: &std::path::PathBuf| path.exists())?;
    deadline.within(Duration::from_secs(1)).wait_for(move || {
        let mut socket = UnixStream::connect(path).ok()?;
        socket.write_all(format!("{}\n", json!({"verb": verb, "id": 1, "protocol": 1})).as_bytes()).ok()?;
        let mut line = String::new();
        BufReader::new(socket.take(files::SIZE_LIMIT)).read_line(&mut line).ok()?;
        serde_json::from_str::<Value>(&line).ok()?.get_mut("result").map(Value::take)
    })?
}
