//! The caches of a running Hermes process, as read from its memory or as the plugin recorded them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Home, PathProblem};

/// A list is `None` where this release keeps it in a form that is not known.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Memory {
    /// Whether this is the plugin's record. That is as old as the latest turn, and has no tool lists.
    #[serde(skip)]
    pub is_recorded: bool,
    /// `None` if it has not checked yet, or if this release does not cache the answer.
    pub finds_chromium: Option<bool>,
    pub helper: Option<CachedHelper>,
    pub provider: Option<CachedProvider>,
    /// By home, the settings that it has kept from its first look.
    #[serde(default)]
    pub kept: BTreeMap<PathBuf, KeptSettings>,
    /// The plugins that it has loaded, of those that the settings no longer enable.
    #[serde(default)]
    pub disabled_plugins: Vec<String>,
    /// Availability checks whose failure it would still reuse for the profile that it was started for.
    pub failed_checks: Option<Vec<String>>,
    pub tool_lists: Option<Vec<CachedToolList>>,
    pub agents: Option<Vec<Agent>>,
    /// The present values of the variables that were asked for.
    pub variables: BTreeMap<String, Option<String>>,
    /// The temporary folder that it chose as it started, if that cannot be used any more.
    #[serde(skip)]
    pub lost_temp_folder: Option<(PathBuf, PathProblem)>,
}

impl Memory {
    /// Hermes knows a home by its real path, which may differ from ours in all but its last part.
    pub fn kept_for(&self, home: &Home) -> Option<&KeptSettings> {
        let named = |(path, _): &(&PathBuf, &KeptSettings)| path.file_name() == home.path.file_name();
        self.kept.get(&home.path).or_else(|| Some(self.kept.iter().find(named)?.1))
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct KeptSettings {
    /// By their names in the table of names.
    pub values: BTreeMap<String, serde_json::Value>,
    pub provider: Option<CachedProvider>,
    /// The address that `/browser connect` gave it.
    pub connected: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct CachedHelper {
    /// `None` if it cached that there is no helper.
    pub command: Option<String>,
    /// Whether the command is a path where no program is any more.
    #[serde(skip)]
    pub is_gone: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct CachedProvider {
    /// The name of the provider's class. `None` for the local browser.
    pub name: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct CachedToolList {
    pub home: Option<PathBuf>,
    pub enabled: Option<Vec<String>>,
    pub disabled: Vec<String>,
    /// The list is used only while config.yaml still has this time.
    pub config_mtime_ns: Option<i64>,
    pub browser_tools: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Agent {
    pub session_id: Option<String>,
    pub browser_tools: Vec<String>,
}

/// Why a process's memory was not read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NotInspected {
    /// `--no-inspect`.
    SwitchedOff,
    /// The system lets only root read it.
    NeedsRoot,
    Failed(String),
}
