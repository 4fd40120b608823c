//! What the probe reports. Every field has a default: a missing function costs that one fact.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

use super::{ChildOutput, Exit, Generation};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Answers {
    pub version: Option<String>,
    pub generation: Generation,
    /// The folder that holds Hermes's code.
    pub source: PathBuf,
    /// The environment once Hermes has loaded its files.
    pub env: BTreeMap<String, String>,
    pub config_parses: Option<bool>,
    /// `browser.*` keys that this release never reads.
    pub ignored_keys: Vec<String>,
    /// Whether a failed availability check leaves a line in the log.
    pub logs_refusals: bool,
    pub exec_mode: bool,
    pub exec_command: Vec<String>,
    pub camofox: bool,
    pub cdp_url: Option<String>,
    pub provider: Option<Provider>,
    /// The registered providers; listed only when the config names one.
    pub providers: Vec<String>,
    pub engine: Option<String>,
    /// A path, or `npx agent-browser`.
    pub helper: Option<String>,
    pub npx_package: Option<String>,
    /// The `PATH` that the helper is given.
    pub helper_path: Option<String>,
    pub finds_chromium: Option<bool>,
    /// The browser that Hermes picks, in the generations where it does the picking.
    pub chromium: Option<PathBuf>,
    /// Packages in the store that no longer match the pin.
    pub outdated: BTreeMap<String, String>,
    /// The questions that raised, and what.
    pub errors: BTreeMap<String, String>,
}

impl Answers {
    /// Whether the absence of a CDP address, Camofox and a provider is Hermes's word, and not a gap.
    pub fn settle_route(&self) -> bool {
        let deciding = ["exec_mode", "cdp_url", "camofox", "provider"];
        self.generation != Generation::Unknown && !deciding.iter().any(|fact| self.errors.contains_key(*fact))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub name: String,
    pub available: bool,
    pub base_url: Option<String>,
    /// Set when a Nous subscription pays, through the managed gateway.
    pub managed_token: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Tools {
    pub platforms: BTreeMap<String, Platform>,
    pub builtin_toolsets: Vec<String>,
    /// Plugins' toolsets, aliases and legacy names.
    pub other_toolsets: Vec<String>,
    /// Every `browser_*` tool that this Hermes has.
    pub registered: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Platform {
    /// The enabled toolsets, MCP servers among them.
    pub toolsets: Vec<String>,
    /// The `browser_*` tools that pass their checks.
    pub tools: Vec<String>,
    /// Whether the settings select the browser tools.
    pub on: bool,
    /// Whether they would, but for the deny list.
    pub denied: bool,
    pub has_terminal: bool,
    /// Whether `hermes tools` knows the platform.
    pub configurable: bool,
}

impl Platform {
    pub fn can_browse(&self) -> bool {
        self.tools.iter().any(|tool| opens_pages(tool))
    }
}

/// Vault and CDP tools share the prefix; only these two open a page.
pub fn opens_pages(tool: &str) -> bool {
    matches!(tool, "browser_navigate" | "browser_exec")
}

/// A process that Hermes ran and waited for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ChildRun {
    pub command: String,
    pub seconds: f64,
    pub hung: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct McpLaunches {
    pub has_sdk: bool,
    pub filters_take_globs: bool,
    pub servers: BTreeMap<String, McpLaunch>,
}

/// How Hermes reaches one MCP server, with `${VAR}` resolved as far as Hermes resolves it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct McpLaunch {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum BridgeError {
    #[default]
    NoInstall,
    /// Asking would run this user's code as root.
    ForeignCode(u32),
    /// A copy of the settings would be incomplete, or would exhaust Hermes too.
    SettingsNotRead,
    /// The process ended, or the deadline passed.
    Ended(ChildOutput),
    Raised(String),
}

impl BridgeError {
    pub fn timed_out(&self) -> bool {
        matches!(self, Self::Ended(output) if output.end == Exit::TimedOut)
    }
}

impl fmt::Display for BridgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoInstall => f.write_str("there is no Hermes to ask"),
            Self::ForeignCode(uid) => write!(f, "its code belongs to uid {uid}, and is not run as root"),
            Self::SettingsNotRead => f.write_str("the doctor could not read its settings"),
            Self::Ended(output) => write!(f, "Hermes {output}"),
            Self::Raised(error) => f.write_str(error),
        }
    }
}
