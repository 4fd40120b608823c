//! The caches of a running Hermes process, as read from its memory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

/// A list is `None` where this release keeps it in a form that is not known.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Memory {
    /// `None` if it has not checked yet, or if this release does not cache the answer.
    pub finds_chromium: Option<bool>,
    pub helper: Option<CachedHelper>,
    pub provider: Option<CachedProvider>,
    /// Availability checks whose failure it would still reuse for the profile that it was started for.
    pub failed_checks: Option<Vec<String>>,
    pub tool_lists: Option<Vec<CachedToolList>>,
    pub agents: Option<Vec<Agent>>,
    /// The present values of the variables that were asked for.
    pub variables: BTreeMap<String, Option<String>>,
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
