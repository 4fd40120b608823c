//! Links 1 to 4 for one install in one environment.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Answers, BridgeError, Browser, ChildRun, Generation, Helper, HelperOptions, Install, Launch, McpCheck,
    McpLaunch, McpServer, NoInstall, Platform, Route, Settings, Tools,
};

/// How far an examination goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Hermes's answers and the programs on disk.
    Files,
    /// Also whatever the routes connect to, short of using a browser.
    Connections,
    Pages,
}

#[derive(Debug, Clone)]
pub struct Setup {
    pub depth: Depth,
    pub install: Result<Install, NoInstall>,
    pub settings: Settings,
    pub answers: Result<Answers, BridgeError>,
    pub tools: Result<Tools, BridgeError>,
    /// What Hermes ran to build its tool lists.
    pub spawns: Vec<ChildRun>,
    pub code_changed: Option<Timestamp>,
    pub commit: Option<String>,
    pub route: Route,
    pub helper_options: HelperOptions,
    pub helper: Helper,
    pub browser: Browser,
    /// The other machine that holds the helper's configured profile.
    pub profile_holder: Option<String>,
    pub launch: Launch,
    /// How the helper fares without Hermes's `--no-sandbox`.
    pub bare_helper: Option<Result<(), String>>,
    pub mcp: Vec<McpRoute>,
    /// The time spent on each link.
    pub times: [Duration; 4],
}

impl Setup {
    /// A chain of which nothing is known yet but these.
    pub fn blank(
        install: Result<Install, NoInstall>,
        settings: Settings,
        answers: Result<Answers, BridgeError>,
    ) -> Self {
        Self {
            depth: Depth::Pages,
            install,
            settings,
            answers,
            tools: Err(BridgeError::NoInstall),
            spawns: Vec::new(),
            code_changed: None,
            commit: None,
            route: Route::default(),
            helper_options: HelperOptions::default(),
            helper: Helper::default(),
            browser: Browser::default(),
            profile_holder: None,
            launch: Launch::default(),
            bare_helper: None,
            mcp: Vec::new(),
            times: [Duration::ZERO; 4],
        }
    }

    pub fn generation(&self) -> Generation {
        self.answers.as_ref().map(|answers| answers.generation).unwrap_or_default()
    }

    pub fn platforms(&self) -> impl Iterator<Item = (&String, &Platform)> {
        self.tools.iter().flat_map(|tools| &tools.platforms)
    }

    /// The routes of the MCP servers that are on for `platform`.
    pub fn servers_on(&self, platform: &Platform) -> Vec<String> {
        self.mcp
            .iter()
            .map(|route| &route.server)
            .filter(|server| server.is_on_for(platform))
            .map(McpServer::route)
            .collect()
    }

    /// Whether the built-in tools are offered on any platform.
    pub fn offers_builtin(&self) -> bool {
        self.platforms().any(|(_, platform)| platform.can_browse())
    }

    /// Whether the built-in route matters: it does unless it is off and an MCP server is on.
    pub fn wants_builtin(&self) -> bool {
        wants_builtin(self.tools.as_ref().ok(), self.mcp.iter().map(|route| &route.server))
    }
}

#[derive(Debug, Clone)]
pub struct McpRoute {
    pub server: McpServer,
    pub launch: Result<McpLaunch, String>,
    pub has_sdk: bool,
    pub filters_take_globs: bool,
    /// Absent if the server is on for no platform, or could not be asked about.
    pub check: Option<McpCheck>,
}

pub fn wants_builtin<'a>(tools: Option<&Tools>, mut servers: impl Iterator<Item = &'a McpServer>) -> bool {
    tools.is_none_or(|tools| {
        tools.platforms.values().any(|platform| platform.on) || !servers.any(|server| server.is_on(tools))
    })
}
