//! The families of Hermes releases, with one row of properties for each.
//!
//! Other code asks a row what the release does, and never which row it is.

use std::time::Duration;

use super::Answers;

#[derive(Debug, PartialEq, Eq)]
pub struct Generation {
    /// As the bridge and the JSON report spell it.
    pub name: &'static str,
    /// False if only a launch shows the helper and the browser. No advice of one generation is then given.
    pub is_known: bool,
    pub tools: ToolKinds,
    pub uses_agent_browser: bool,
    /// Hermes's package manager owns the helper and Chromium.
    pub has_package_manager: bool,
    /// It looks on `PATH` for what `browser_exec` runs, and finding that switches the tool on.
    pub seeks_harness_on_path: bool,
    /// The browser, its switches and its profile are `browser.*` keys, and not variables.
    pub configures_browser_in_yaml: bool,
    /// How long a browser has to open its debugging port before it is given up.
    pub browser_start_limit: Duration,
    /// A process keeps its answers about the helper and Chromium for as long as it runs.
    pub caches_browser_check: bool,
    /// A gateway builds a tool list as it starts, and not only for a turn.
    pub builds_tools_at_start: bool,
    /// A failed check is logged as a warning, so that a quiet log level does not hide it.
    pub warns_of_failed_checks: bool,
    /// `/reload-mcp` drops the cached tool lists, and rebuilds the open conversations.
    pub can_reload_tools: bool,
    /// A list that `hermes config set` stored as text is read as a list.
    pub reads_lists_from_text: bool,
    /// `camofox` and `nous` are providers, and any chosen provider outranks `CAMOFOX_URL`.
    pub chooses_camofox_as_provider: bool,
    pub exempts_loopback_from_proxy: bool,
    /// It tries other temporary folders when the usual one cannot be written.
    pub finds_usable_temp_folder: bool,
    pub mcp: McpRules,
}

/// Which tools can open a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKinds {
    Navigate,
    Exec,
    /// The kind that is not in use always logs a failed check.
    Both,
}

#[derive(Debug, PartialEq, Eq)]
pub struct McpRules {
    /// The MCP SDK that it works with, as pip spells it.
    pub sdk: &'static str,
    pub builtin_toolset_hides_server: bool,
    pub keeps_servers_running: bool,
}

/// 0.13 to 0.19.
pub const CLASSIC: Generation = Generation {
    name: "classic",
    is_known: true,
    tools: ToolKinds::Navigate,
    uses_agent_browser: true,
    has_package_manager: false,
    seeks_harness_on_path: false,
    configures_browser_in_yaml: false,
    browser_start_limit: Duration::from_secs(30),
    caches_browser_check: true,
    builds_tools_at_start: false,
    warns_of_failed_checks: true,
    can_reload_tools: false,
    reads_lists_from_text: false,
    chooses_camofox_as_provider: false,
    exempts_loopback_from_proxy: false,
    finds_usable_temp_folder: false,
    mcp: McpRules { sdk: "mcp==1.26.0", builtin_toolset_hides_server: true, keeps_servers_running: true },
};

/// 0.20 and 0.21: `browser_exec` appears, and npx supplies the helper.
pub const NPX: Generation = Generation {
    name: "npx",
    tools: ToolKinds::Both,
    seeks_harness_on_path: true,
    builds_tools_at_start: true,
    warns_of_failed_checks: false,
    can_reload_tools: true,
    reads_lists_from_text: true,
    chooses_camofox_as_provider: true,
    exempts_loopback_from_proxy: true,
    finds_usable_temp_folder: true,
    mcp: McpRules { sdk: "mcp", builtin_toolset_hides_server: false, keeps_servers_running: false },
    ..CLASSIC
};

/// About 0.22.
pub const PM: Generation = Generation {
    name: "pm",
    has_package_manager: true,
    seeks_harness_on_path: false,
    caches_browser_check: false,
    ..NPX
};

/// 0.23: Hermes starts Chromium itself.
pub const LAUNCHER: Generation = Generation {
    name: "launcher",
    tools: ToolKinds::Exec,
    uses_agent_browser: false,
    configures_browser_in_yaml: true,
    browser_start_limit: Duration::from_mins(2),
    ..PM
};

/// A release that is none of these, and that takes its browser's settings from `config.yaml`.
pub const UNKNOWN: Generation = Generation {
    name: "unknown",
    is_known: false,
    has_package_manager: false,
    seeks_harness_on_path: true,
    can_reload_tools: false,
    ..LAUNCHER
};

/// One that takes them from the variables of agent-browser.
const UNKNOWN_WITH_HELPER: Generation = Generation {
    tools: ToolKinds::Both,
    uses_agent_browser: true,
    configures_browser_in_yaml: false,
    ..UNKNOWN
};

const KNOWN: [&Generation; 4] = [&CLASSIC, &NPX, &PM, &LAUNCHER];

impl Generation {
    /// A release is known by the names in its code. Its version number says nothing about its browser.
    pub fn identify(answers: &Answers) -> &'static Self {
        match KNOWN.into_iter().find(|generation| generation.name == answers.generation) {
            Some(generation) => generation,
            None if answers.reads_browser_keys || !answers.can_drop_sandbox => &UNKNOWN,
            None => &UNKNOWN_WITH_HELPER,
        }
    }

    /// Whether a setting stops Hermes from passing `--no-sandbox` where AppArmor restricts user namespaces.
    pub fn can_keep_sandbox(&self) -> bool {
        self.is_known && self.uses_agent_browser
    }

    /// The setting that gives the browser a profile folder, which outlives it.
    pub fn profile_setting(&self) -> &'static str {
        if self.configures_browser_in_yaml { "browser.user_data_dir" } else { "AGENT_BROWSER_PROFILE" }
    }

    /// The rules that are assumed where Hermes cannot be asked.
    pub fn assumed() -> &'static Self {
        &CLASSIC
    }
}
