//! What the probe reports. Every field has a default: a missing function costs that one fact.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

/// The families of Hermes releases that share their browser rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Generation {
    /// 0.13 to 0.19.
    #[default]
    Classic,
    /// 0.20 and 0.21: `browser_exec` appears, and npx supplies the helper.
    Npx,
    /// Hermes's package manager owns the helper and Chromium.
    Pm,
    /// 0.23: Hermes starts Chromium itself.
    Launcher,
    Unknown,
}

impl Generation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Npx => "npx",
            Self::Pm => "pm",
            Self::Launcher => "launcher",
            Self::Unknown => "unknown",
        }
    }

    pub fn has_package_manager(self) -> bool {
        matches!(self, Self::Pm | Self::Launcher)
    }

    pub fn uses_agent_browser(self) -> bool {
        matches!(self, Self::Classic | Self::Npx | Self::Pm)
    }
}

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
pub struct Spawn {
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
