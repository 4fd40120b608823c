//! The steps of a remedy, as data. A shell command is only one way to write them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proof::{LeftByRoot, OwnProcess, OwnProgram, UnusedLock};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    #[serde(flatten)]
    pub change: Change,
    pub class: Class,
    /// The account that must do it, if that is not both the caller and the owner of the home.
    pub user: Option<String>,
}

impl Action {
    pub fn needs_root(&self) -> bool {
        self.user.as_deref() == Some("root")
    }

    pub fn is_restart(&self) -> bool {
        matches!(self.change, Change::Restart { .. } | Change::RestartContainer)
    }
}

/// Who may apply an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// It does what the settings plainly meant, inside the Hermes home, or restarts an idle service.
    Safe,
    /// It downloads, needs root, changes the route, drops the sandbox, loosens a guard or may interrupt work.
    Unsafe,
    /// It needs a key, a decision or a chat message.
    Manual,
}

impl Class {
    /// That of the least safe action. With nothing to apply, it is a step for a person.
    pub fn of(actions: &[Action]) -> Self {
        actions.iter().map(|action| action.class).max().unwrap_or(Self::Manual)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Change {
    /// Sets a variable in a `.env` file.
    SetVariable { file: String, name: String, value: String },
    /// Takes a variable out of a `.env` file.
    RemoveVariable { file: String, name: String },
    /// Takes a variable out of the caller's own shell.
    UnsetInShell { name: String },
    /// Edits one key of a `config.yaml`.
    EditConfig {
        file: String,
        /// The keys that lead to it, such as `["browser", "cdp_url"]`.
        key: Vec<String>,
        edit: ConfigEdit,
    },
    /// Writes a systemd drop-in with these lines of the `[Service]` section, and reloads systemd.
    WriteDropIn { file: String, lines: Vec<String>, is_user_unit: bool },
    /// Runs a package manager or an installer.
    Install { command: Vec<String> },
    /// Makes `file` a symbolic link to `target`.
    MakeLink { file: String, target: String },
    /// Lets the owner of a program run it.
    MakeExecutable {
        file: String,
        #[serde(skip, default = "Proof::missing")]
        proof: Proof<OwnProgram>,
    },
    /// Gives an account a file or a folder of root's, with what root left in that folder.
    ChangeOwner {
        file: String,
        owner: String,
        #[serde(skip, default = "Proof::missing")]
        proof: Proof<LeftByRoot>,
    },
    /// Removes the lock of a browser profile that nothing uses.
    #[serde(rename = "remove-file")]
    RemoveLock {
        file: String,
        #[serde(skip, default = "Proof::missing")]
        proof: Proof<UnusedLock>,
    },
    /// Lets macOS open one downloaded app.
    ClearQuarantine { file: String },
    EndProcesses {
        pids: Vec<i32>,
        #[serde(skip, default = "Proof::missing")]
        proof: Proof<Vec<OwnProcess>>,
    },
    /// Restarts a gateway. Without a service or `--detach`, the command may become the new gateway, so it is printed to run in the background.
    Restart {
        command: Vec<String>,
        is_service: bool,
        /// A profile of the gateway that the command restarts.
        #[serde(default)]
        profile: Option<String>,
    },
    /// Restarts the container that Hermes runs in, from its host.
    RestartContainer,
    /// Runs a command on the host of a container that the doctor could not enter.
    OnHost { command: Vec<String> },
    /// Installs the doctor's plugin in a profile, and loads it into a gateway that can take it.
    InstallPlugin {
        /// The folder that holds the profiles.
        home: String,
        profile: String,
    },
    /// Runs a command that changes nothing, and shows more.
    Inspect { command: Vec<String> },
    /// Sends a command such as `/new` in the chat.
    ChatCommand { command: String },
    /// A step that only a person can take.
    ByHand { step: String },
}

impl Change {
    /// The program that it runs, with its arguments. It may start with `env` and some variables.
    pub fn command(&self) -> Option<&[String]> {
        match self {
            Self::Install { command }
            | Self::Restart { command, .. }
            | Self::Inspect { command }
            | Self::OnHost { command } => Some(command),
            _ => None,
        }
    }

    /// The one file that it writes or removes.
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::SetVariable { file, .. }
            | Self::RemoveVariable { file, .. }
            | Self::EditConfig { file, .. }
            | Self::WriteDropIn { file, .. }
            | Self::MakeLink { file, .. }
            | Self::MakeExecutable { file, .. }
            | Self::RemoveLock { file, .. } => Some(file),
            _ => None,
        }
    }

    /// Whether its command does not return, because it goes on running as the new gateway.
    pub fn becomes_gateway(&self) -> bool {
        matches!(self, Self::Restart { command, .. } if command.iter().any(|word| word == "--replace"))
    }

    /// Whether it edits `.env` or a config file, which can be tried on a copy.
    pub fn edits_settings(&self) -> bool {
        matches!(self, Self::SetVariable { .. } | Self::RemoveVariable { .. } | Self::EditConfig { .. })
    }
}

/// The evidence that an action may be taken. It is not saved, so an action from a saved report has none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proof<T>(Option<T>);

impl<T> Proof<T> {
    fn missing() -> Self {
        Self(None)
    }

    pub fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<T> From<T> for Proof<T> {
    fn from(evidence: T) -> Self {
        Self(Some(evidence))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "operation", content = "value", rename_all = "kebab-case")]
pub enum ConfigEdit {
    /// Sets the key to a text, a number, a switch or a list.
    Set(serde_json::Value),
    Remove,
    /// Adds an item to the list, unless it is there.
    AddItem(String),
    RemoveItem(String),
}

/// What it takes to write actions as commands for the caller's shell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shell {
    pub is_powershell: bool,
    pub is_root: bool,
    /// Then `su` is the way to root.
    pub lacks_sudo: bool,
    pub has_setsid: bool,
    /// Hermes has never run, so its home must be made before a file in it is edited.
    pub lacks_hermes_home: bool,
    /// What `~` means to the caller, where that is known.
    pub home: Option<String>,
    /// The doctor as the caller types it.
    pub own_command: String,
    /// Its full path, since sudo has a `PATH` of its own.
    pub own_path: String,
    /// The flags that chose what was examined, if the caller needs any.
    pub selection: Vec<String>,
    /// Present if the caller is on the host of the container that the actions are for.
    pub container: Option<ContainerShell>,
}

/// How the host's shell reaches a container.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ContainerShell {
    pub engine: String,
    pub name: String,
    /// The user to enter it as, if that is not its default one.
    pub user: Option<String>,
    /// Whether only root may ask the engine.
    pub needs_root: bool,
    pub restart: Vec<String>,
    pub restart_needs_root: bool,
}
