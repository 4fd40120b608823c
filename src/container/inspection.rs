//! What `inspect` prints. Docker and Podman share these fields, and either may leave one out or null.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::facts::{Container, ContainerActivity, ContainerLimits, ContainerManager, ContainerState, Volume};
use crate::sys::{account, env};

/// A container that its engine has restarted this often, and again just now, is only between two crashes.
const MANY_RESTARTS: u64 = 3;
const JUST_NOW: SignedDuration = SignedDuration::from_secs(20);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Inspection {
    #[serde(skip)]
    engine: String,
    pub id: String,
    name: String,
    path: String,
    args: Option<Vec<String>>,
    restart_count: u64,
    state: State,
    config: Config,
    host_config: HostConfig,
    mounts: Option<Vec<Mount>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct State {
    status: String,
    restarting: bool,
    pid: i32,
    exit_code: i64,
    #[serde(rename = "OOMKilled")]
    oom_killed: bool,
    error: String,
    started_at: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Config {
    image: String,
    env: Option<Vec<String>>,
    labels: Option<BTreeMap<String, String>>,
    stop_timeout: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct HostConfig {
    network_mode: String,
    readonly_rootfs: bool,
    shm_size: Option<i64>,
    memory: Option<i64>,
    pids_limit: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Mount {
    #[serde(rename = "Type")]
    kind: String,
    source: PathBuf,
    destination: PathBuf,
    #[serde(rename = "RW")]
    is_writable: bool,
}

impl Inspection {
    pub fn of_engine(self, engine: &str) -> Self {
        Self { engine: engine.to_owned(), ..self }
    }

    pub fn name(&self) -> &str {
        self.name.trim_start_matches('/')
    }

    pub fn image(&self) -> &str {
        &self.config.image
    }

    /// Its main process, as the engine's host numbers it. Zero if it has none.
    pub fn pid(&self) -> i32 {
        self.state.pid
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.config.labels.as_ref()?.get(name).map(String::as_str)
    }

    /// The words of its command, with those of a script that it gives to a shell.
    pub fn command_words(&self) -> Vec<String> {
        let arguments = [&self.path].into_iter().chain(self.args.iter().flatten());
        arguments.flat_map(|argument| argument.split_whitespace()).map(str::to_owned).collect()
    }

    pub fn describe(&self, now: Timestamp) -> Container {
        let HostConfig { network_mode, readonly_rootfs, shm_size, memory, pids_limit } = &self.host_config;
        let positive = |number: &Option<i64>| u64::try_from((*number)?).ok().filter(|&number| number > 0);
        let variables = self.config.env.iter().flatten().filter_map(|entry| env::split_entry(entry));
        let volumes = self.mounts.iter().flatten().filter(|mount| mount.is_writable && mount.kind != "tmpfs");
        Container {
            engine: self.engine.clone(),
            id: self.id.clone(),
            name: self.name().to_owned(),
            user: None,
            hermes: None,
            variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            volumes: volumes
                .map(|mount| Volume { on_host: mount.source.clone(), inside: mount.destination.clone() })
                .collect(),
            is_read_only: *readonly_rootfs,
            has_own_network: network_mode != "host",
            limits: ContainerLimits {
                shm_bytes: positive(shm_size),
                memory_bytes: positive(memory),
                pids: positive(pids_limit),
            },
            stop_seconds: positive(&self.config.stop_timeout).unwrap_or_default(),
            manager: self.compose().or_else(|| self.systemd()).unwrap_or_default(),
            state: ContainerState {
                activity: self.activity(now),
                exit_code: self.state.exit_code,
                restarts: self.restart_count,
                ran_out_of_memory: self.state.oom_killed,
                error: Some(self.state.error.clone()).filter(|error| !error.is_empty()),
            },
        }
    }

    fn activity(&self, now: Timestamp) -> ContainerActivity {
        let started = self.state.started_at.parse::<Timestamp>();
        let is_between_crashes =
            self.restart_count >= MANY_RESTARTS && started.is_ok_and(|at| now.duration_since(at) < JUST_NOW);
        match self.state.status.as_str() {
            "paused" => ContainerActivity::Paused,
            _ if self.state.restarting || is_between_crashes => ContainerActivity::CrashLoop,
            "running" => ContainerActivity::Running,
            _ => ContainerActivity::Stopped,
        }
    }

    fn compose(&self) -> Option<ContainerManager> {
        let label = |name: &str| self.label(&format!("com.docker.compose.{name}"));
        // Older releases of Compose name the files from the project's folder.
        let folder = Path::new(label("project.working_dir").unwrap_or_default());
        let files = label("project.config_files")?.split(',').map(|file| folder.join(file));
        Some(ContainerManager::Compose {
            project: label("project")?.to_owned(),
            files: files.map(|file| file.display().to_string()).collect(),
            service: label("service")?.to_owned(),
        })
    }

    fn systemd(&self) -> Option<ContainerManager> {
        let unit = self.label("PODMAN_SYSTEMD_UNIT")?.to_owned();
        Some(ContainerManager::Systemd { unit, is_user_unit: self.engine == "podman" && !account::is_root() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn described(json: Value) -> Container {
        let now = "2026-05-01T10:00:10Z".parse().unwrap();
        serde_json::from_value::<Inspection>(json).unwrap().describe(now)
    }

    #[test]
    fn docker_s_nulls_and_zeros_mean_that_there_is_no_limit() {
        let container = described(json!({
            "Name": "/hermes", "Args": null, "Mounts": null, "Config": {"Env": null, "Labels": null},
            "HostConfig": {"NetworkMode": "bridge", "ShmSize": 67_108_864, "Memory": 0, "PidsLimit": null},
        }));
        assert_eq!((container.name.as_str(), container.has_own_network), ("hermes", true));
        assert_eq!(container.limits, ContainerLimits { shm_bytes: Some(64 << 20), ..Default::default() });
    }

    #[test]
    fn a_container_that_was_restarted_again_just_now_is_in_a_crash_loop() {
        let activity = |restarts: u64, started: &str| {
            let state = json!({"Status": "running", "StartedAt": started});
            described(json!({"RestartCount": restarts, "State": state})).state.activity
        };
        assert_eq!(activity(9, "2026-05-01T10:00:08.123456789Z"), ContainerActivity::CrashLoop);
        assert_eq!(activity(9, "2026-04-01T10:00:08Z"), ContainerActivity::Running);
        assert_eq!(activity(0, "2026-05-01T10:00:08Z"), ContainerActivity::Running);
    }

    #[test]
    fn the_labels_of_compose_name_its_files_and_the_service() {
        let labels = json!({
            "com.docker.compose.project": "bot", "com.docker.compose.service": "gateway",
            "com.docker.compose.project.working_dir": "/srv/bot",
            "com.docker.compose.project.config_files": "compose.yml,/etc/more.yml",
        });
        let files = vec!["/srv/bot/compose.yml".into(), "/etc/more.yml".into()];
        let expected = ContainerManager::Compose { project: "bot".into(), files, service: "gateway".into() };
        assert_eq!(described(json!({"Config": {"Labels": labels}})).manager, expected);
    }
}
