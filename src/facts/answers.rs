//! What a fresh Hermes says through the bridge.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::{ChildOutput, Exit};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    pub version: Option<String>,
    /// The name of the generation that its names show.
    pub generation: String,
    /// What it lacks of the generation that it is most like.
    pub missing_names: Vec<String>,
    /// The folder that holds Hermes's code.
    pub source: PathBuf,
    /// The environment once Hermes has loaded its files.
    pub env: BTreeMap<String, String>,
    /// The `HOME` that Hermes gives the helper. In a container that is a folder in its own home.
    pub helper_home: Option<PathBuf>,
    pub config_parses: Option<bool>,
    /// `browser.*` keys that this release never reads.
    pub ignored_keys: Vec<String>,
    /// The top-level keys that `config.yaml` may have.
    pub sections: Vec<String>,
    /// Whether a failed availability check leaves a line in the log, under a name that the doctor knows.
    pub logs_failed_checks: bool,
    /// Whether it has the modules in which the memory reader looks for caches.
    pub has_known_caches: bool,
    /// The fresh values of the settings that a process keeps from its first look.
    pub kept_settings: BTreeMap<String, Value>,
    /// Whether its code takes the browser's switches from `config.yaml`.
    pub reads_browser_keys: bool,
    /// Whether its package manager has a Chromium for this system.
    pub can_install_browser: bool,
    /// Whether it can restart a gateway in the background without a service.
    pub can_detach_gateway: bool,
    /// Whether its Python has browser-harness.
    pub has_harness: bool,
    /// Whether its `--no-sandbox` reaches the browser. That of 0.13 does not.
    pub can_drop_sandbox: bool,
    /// The registered providers. They are listed only when the config names one.
    pub providers: Vec<String>,
    /// Packages in the store that no longer match the pin.
    pub outdated: BTreeMap<String, String>,
    /// Whether `browser_exec` replaces the classic tools.
    pub exec_mode: bool,
    pub placement: Option<Placement>,
    /// Present where the settings name several routes, or Hermes could not name its own.
    pub watched_route: Option<WatchedRoute>,
    /// These three need the private names of a known generation.
    pub route: Result<RouteAnswer, BridgeError>,
    pub helper: Result<HelperAnswer, BridgeError>,
    pub browser: Result<BrowserAnswer, BridgeError>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteAnswer {
    pub cdp_url: Option<String>,
    pub camofox: bool,
    pub provider: Option<Provider>,
    pub engine: Option<String>,
    pub real_profile: bool,
    /// Whether a cloud route sends private addresses to the local browser.
    pub uses_local_for_private: bool,
}

/// What Hermes wanted when its tool was called, and the guards refused everything.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WatchedRoute {
    /// The hosts and ports that it tried to reach.
    pub addresses: Vec<(String, u16)>,
    pub starts_browser: bool,
}

/// A terminal backend that takes the browser off this machine.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placement {
    /// Such as `docker` or `ssh`.
    pub backend: String,
    /// Hermes's reason, if that backend cannot hold a browser.
    pub refusal: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HelperAnswer {
    /// A path, or `npx agent-browser`.
    pub command: Option<String>,
    pub npx_package: Option<String>,
    /// The `PATH` that the helper is given.
    pub path: Option<String>,
    /// What `browser_exec` runs.
    pub exec_command: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BrowserAnswer {
    pub is_found: bool,
    /// The browser, in the generations where Hermes chooses it itself.
    pub chosen: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub name: String,
    pub available: bool,
    pub base_url: Option<String>,
    /// Set when a Nous subscription pays, through the managed gateway.
    pub managed_token: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub platforms: BTreeMap<String, Platform>,
    /// What each job that is judged would get, in their order.
    pub jobs: Vec<Platform>,
    /// Every platform that this Hermes has. They are listed only when one is named.
    pub known_platforms: Vec<String>,
    pub builtin_toolsets: Vec<String>,
    /// Plugins' toolsets, aliases and legacy names.
    pub other_toolsets: Vec<String>,
    /// Every `browser_*` tool that this Hermes has.
    pub registered: Vec<String>,
    /// The entries of the deny list that include the browser tools.
    pub denying_browser: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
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
}

impl Platform {
    pub fn can_browse(&self) -> bool {
        self.tools.iter().any(|tool| opens_pages(tool))
    }
}

/// Vault and CDP tools share the prefix, but only these two open a page.
pub fn opens_pages(tool: &str) -> bool {
    matches!(tool, "browser_navigate" | "browser_exec")
}

/// The model that Hermes would ask to look at a screenshot.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vision {
    pub provider: String,
    /// `None` if there is none that can be asked.
    pub model: Option<String>,
    /// The chat's own model gets the picture.
    pub is_main_model: bool,
    /// What came of showing it a picture, where that may be paid for.
    pub answer: Option<Result<(), BridgeError>>,
}

/// A process that Hermes ran and waited for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChildRun {
    pub command: String,
    pub seconds: f64,
    pub hung: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpLaunches {
    pub has_sdk: bool,
    /// How many seconds a terminal chat waits for its servers before it builds its tool list.
    pub start_wait: Option<f64>,
    pub servers: BTreeMap<String, McpLaunch>,
}

/// How Hermes reaches one MCP server, with `${VAR}` resolved as far as Hermes resolves it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpLaunch {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

/// Which of a server's tools Hermes lets through.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpFilters {
    pub admitted: Vec<String>,
    /// The tools that each pattern of the entry matches.
    pub matches: BTreeMap<String, Vec<String>>,
}

/// Why Hermes gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BridgeError {
    /// This release lacks functions that the step needs, so the step was not run.
    MissingNames(Vec<String>),
    /// The chat that stands in for Hermes's registry gave no answer.
    Unanswered(String),
    /// A Python exception.
    Raised { kind: String, message: String },
    #[serde(skip)]
    NoInstall,
    /// Asking would run this user's code as root.
    #[serde(skip)]
    ForeignCode(u32),
    /// Windows lets only the desktop package start this Python.
    #[serde(skip)]
    PythonRefused,
    /// A copy of the settings would be incomplete, or would exhaust Hermes too.
    #[serde(skip)]
    SettingsNotRead,
    /// The process ended, or the deadline passed.
    #[serde(skip)]
    Ended(ChildOutput),
    /// With the parser's words.
    #[serde(skip)]
    UnexpectedAnswer(String),
    /// The doctor's own code panicked.
    #[serde(skip)]
    Crashed,
}

impl BridgeError {
    pub fn timed_out(&self) -> bool {
        matches!(self, Self::Ended(output) if output.end == Exit::TimedOut)
    }

    /// Whether Hermes's own code is incomplete or does not compile.
    pub fn shows_damage(&self) -> bool {
        const KINDS: [&str; 5] =
            ["ImportError", "ModuleNotFoundError", "NameError", "SyntaxError", "IndentationError"];
        matches!(self, Self::Raised { kind, .. } if KINDS.contains(&kind.as_str()))
    }
}

impl fmt::Display for BridgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingNames(names) => {
                write!(
                    f,
                    "this release has no {}, which the doctor needs for this step",
                    names.join(", and no ")
                )
            }
            Self::Unanswered(why) => f.write_str(why),
            Self::Raised { kind, message } => write!(f, "{kind}: {message}"),
            Self::NoInstall => f.write_str("there is no Hermes to ask"),
            Self::ForeignCode(uid) => write!(f, "its code belongs to uid {uid}, and is not run as root"),
            Self::PythonRefused => f.write_str("Windows lets only the desktop app start this Python"),
            Self::SettingsNotRead => f.write_str("the doctor could not read its settings"),
            Self::Ended(output) => write!(f, "Hermes {output}"),
            Self::Crashed => f.write_str("the doctor had an internal error"),
            Self::UnexpectedAnswer(why) => write!(f, "Hermes's answer has an unexpected form: {why}"),
        }
    }
}
