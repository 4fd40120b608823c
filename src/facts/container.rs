//! A container with Hermes in it, as its engine describes it to the host.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

/// A gateway needs this long to end its turns and close its browsers. Docker's own default is 10.
const LEAST_STOP_SECONDS: u64 = 60;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Container {
    /// The engine's client: `docker` or `podman`.
    pub engine: String,
    pub id: String,
    pub name: String,
    /// The user and the `hermes` command that NixOS names for it.
    pub user: Option<String>,
    pub hermes: Option<PathBuf>,
    /// Those of its definition and of its image.
    pub variables: Vec<(String, String)>,
    pub volumes: Vec<Volume>,
    pub is_read_only: bool,
    /// Then a loopback address means the container itself.
    pub has_own_network: bool,
    pub limits: ContainerLimits,
    pub stop_seconds: u64,
    pub manager: ContainerManager,
    pub state: ContainerState,
}

/// A folder or a file that the container can write, and that outlives it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    pub on_host: PathBuf,
    pub inside: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContainerLimits {
    pub shm_bytes: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub pids: Option<u64>,
}

/// What creates the container, and so where its definition is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ContainerManager {
    /// A `run` command.
    #[default]
    None,
    Compose {
        project: String,
        files: Vec<String>,
        service: String,
    },
    Systemd {
        unit: String,
        is_user_unit: bool,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContainerState {
    pub activity: ContainerActivity,
    pub exit_code: i64,
    pub restarts: u64,
    /// Whether the kernel has ended one of its processes for lack of memory.
    pub ran_out_of_memory: bool,
    /// Why the engine could not start it.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ContainerActivity {
    #[default]
    Running,
    Paused,
    CrashLoop,
    Stopped,
}

impl Container {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(its, _)| its == name).map(|(_, value)| value.as_str())
    }

    pub fn volume_of(&self, path: &Path) -> Option<&Volume> {
        let holding = self.volumes.iter().filter(|volume| path.starts_with(&volume.inside));
        holding.max_by_key(|volume| volume.inside.components().count())
    }

    pub fn is_running(&self) -> bool {
        self.state.activity == ContainerActivity::Running
    }

    /// The engine's arguments for a restart. Without a time, Podman's Docker socket kills at once.
    pub fn restart_arguments(&self) -> [String; 4] {
        ["restart".into(), self.name.clone(), "-t".into(), self.stop_time().to_string()]
    }

    pub fn stop_time(&self) -> u64 {
        self.stop_seconds.max(LEAST_STOP_SECONDS)
    }
}

/// What the host tells the doctor that it starts in a container.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FromHost {
    pub container: Container,
    pub shell: HostShell,
    /// Programs that the host has, and that the container cannot see.
    pub browser: Option<String>,
    pub helper: Option<String>,
    /// Whether another container uses the same Hermes home, and is examined by itself.
    pub has_siblings: bool,
    /// The containers of other Hermeses, which are not examined.
    pub others: Vec<String>,
}

/// The shell on the host, in which the remedies will be typed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct HostShell {
    pub is_powershell: bool,
    pub is_root: bool,
    /// Whether the engine was asked through sudo.
    pub used_sudo: bool,
    /// The doctor as the caller types it, and as sudo finds it.
    pub own_command: String,
    pub own_path: String,
    /// The arguments with which `ssh` reaches the host.
    pub ssh_destination: String,
}

/// Why no doctor ran in a container.
#[derive(Debug, Clone)]
pub enum NoEntry {
    /// The caller has no right to ask the engine.
    Refused { engine: String, error: String },
    /// The engine did not answer in time.
    Silent { engine: String },
    /// The engine is on another machine, and no container was named.
    Remote { engine: String, endpoint: String },
    /// This Hermes process is in a container that none of the caller's engines lists.
    Unlisted { pid: i32 },
    /// The names of the containers, of which none was chosen.
    Several(Vec<String>),
    /// It does not run. `errors` are the last ones in its log.
    Down { container: Box<Container>, errors: Vec<String> },
    /// No program of the doctor's runs on the container's CPU and C library. `file` is the one to fetch.
    NoProgram { container: Box<Container>, file: String, why: String },
    /// The doctor could not be started there, or gave no answer that can be used.
    Failed { container: Box<Container>, why: String },
}

impl NoEntry {
    pub fn container(&self) -> Option<&Container> {
        match self {
            Self::Down { container, .. }
            | Self::NoProgram { container, .. }
            | Self::Failed { container, .. } => Some(container),
            _ => None,
        }
    }
}

/// All that is known when the doctor got no further than the host.
#[derive(Debug, Clone)]
pub struct HostFacts {
    pub why: NoEntry,
    pub now: Timestamp,
    pub time_zone: TimeZone,
    pub system_name: String,
    pub host_name: String,
    pub user: String,
    pub shell: HostShell,
    /// The doctor's own file.
    pub own_file: PathBuf,
    /// What the caller has asked for.
    pub profile: Option<String>,
    pub named_container: Option<String>,
    /// The container's variables, and those in its `.env`. Its log may quote any of them.
    pub variables: Vec<(String, String)>,
}
