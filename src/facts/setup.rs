//! Links 1 to 4 for one install in one environment.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::{
    Answers, BridgeError, Browser, BrowserAnswer, ChildRun, Executable, Generation, Helper, HelperAnswer,
    HelperOptions, Home, Inspection, Install, Launch, List, McpCheck, McpFilters, McpLaunch, McpServer,
    NoInstall, Platform, ProfileLock, Program, Restrictions, Route, Search, Setting, Settings, Source, Tasks,
    Tools, UnusablePath, Vision, Visit,
};

/// How much is checked.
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
    /// What its launch was asked to do after the doctor's own page.
    pub tasks: Tasks,
    /// The profile that is examined.
    pub home: Home,
    /// The profile whose `.env` is exported. It differs where one process serves several profiles.
    pub launch_home: Home,
    pub install: Result<Install, NoInstall>,
    pub restrictions: Restrictions,
    pub settings: Settings,
    pub answers: Result<Answers, BridgeError>,
    pub generation: &'static Generation,
    pub tools: Result<Tools, BridgeError>,
    /// What Hermes ran to build its tool lists.
    pub child_runs: Vec<ChildRun>,
    pub code_changed: Option<Timestamp>,
    pub commit: Option<String>,
    pub route: Route,
    pub helper_options: HelperOptions,
    pub helper: Helper,
    pub browser: Browser,
    pub unusable_paths: Vec<UnusablePath>,
    pub profile_lock: Option<ProfileLock>,
    pub launch: Launch,
    /// Present after a failure whose cause was searched for.
    pub search: Option<Search>,
    /// What the system was asked, after a failure or where the browser may depend on the desktop.
    pub inspection: Inspection,
    /// How the helper does without Hermes's `--no-sandbox`.
    pub bare_helper: Option<Result<(), String>>,
    pub mcp: Vec<McpRoute>,
    /// It is asked for `--deep` only.
    pub vision: Option<Result<Vision, BridgeError>>,
    /// The profile with the same browser settings that was asked and launched in place of this one.
    pub proved_by: Option<String>,
    pub times: LinkTimes,
}

/// The time spent on each of links 1 to 4.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinkTimes {
    pub backend: Duration,
    pub helper: Duration,
    pub browser: Duration,
    pub launch: Duration,
}

impl Setup {
    /// Whether no install was found at all. Nothing else is worth a check then.
    pub fn lacks_hermes(&self) -> bool {
        matches!(self.install, Err(NoInstall::NotFound))
    }

    /// A setup of which nothing is known yet but where Hermes is and what its files say.
    pub fn new(home: Home, install: Result<Install, NoInstall>, settings: Settings) -> Self {
        Self {
            depth: Depth::Pages,
            tasks: Tasks::default(),
            launch_home: home.clone(),
            home,
            install,
            restrictions: Restrictions::default(),
            settings,
            answers: Err(BridgeError::NoInstall),
            generation: Generation::assumed(),
            tools: Err(BridgeError::NoInstall),
            child_runs: Vec::new(),
            code_changed: None,
            commit: None,
            route: Route::default(),
            helper_options: HelperOptions::default(),
            helper: Helper::default(),
            browser: Browser::default(),
            unusable_paths: Vec::new(),
            profile_lock: None,
            launch: Launch::default(),
            search: None,
            inspection: Inspection::default(),
            bare_helper: None,
            mcp: Vec::new(),
            vision: None,
            proved_by: None,
            times: LinkTimes::default(),
        }
    }

    pub fn helper_answer(&self) -> Option<&HelperAnswer> {
        self.answers.as_ref().ok()?.helper.as_ref().ok()
    }

    pub fn browser_answer(&self) -> Option<&BrowserAnswer> {
        self.answers.as_ref().ok()?.browser.as_ref().ok()
    }

    /// Whether Hermes itself showed its helper and its browser, by its answers or by its launch.
    pub fn shows_programs(&self) -> bool {
        !self.generation.is_known || self.helper_answer().is_some() && self.browser_answer().is_some()
    }

    /// The browser that the route starts on this machine.
    pub fn local_browser(&self) -> Option<&Executable> {
        if self.route.kind().is_local() { self.browser.launched.as_ref() } else { None }
    }

    /// The installed helper that the route needs. Hermes passes over a copy that does not run.
    pub fn installed_helper(&self) -> Option<&Executable> {
        if !self.route.needs_helper() {
            return None;
        }
        match &self.helper.chosen {
            Some(Program::Installed(chosen)) => Some(chosen),
            _ => self.helper.others.iter().find(|other| other.is_broken()),
        }
    }

    /// Whether `hermes pm install chromium` can work here.
    pub fn can_install_browser(&self) -> bool {
        self.generation.has_package_manager && self.answers.iter().all(|answers| answers.can_install_browser)
    }

    /// The setting that gives the browser extra switches.
    pub fn switches(&self) -> Option<Setting> {
        if self.generation.configures_browser_in_yaml {
            return self.settings.browser("chromium_args");
        }
        self.helper_options.args.clone()
    }

    /// The setting that names a profile folder for the browser, with that folder as its value.
    pub fn browser_profile(&self) -> Option<Setting> {
        let in_switches = self.switches().and_then(|setting| {
            let mut words = setting.value.split([',', '\n']);
            let value = words.rfind(|word| word.contains("--user-data-dir="))?.split_once('=')?.1.to_owned();
            Some(Setting { value, ..setting })
        });
        if self.generation.configures_browser_in_yaml {
            return in_switches.or_else(|| self.settings.browser("user_data_dir"));
        }
        in_switches.or_else(|| self.helper_options.profile.clone())
    }

    /// The items of a setting that a config file holds as a list of texts.
    pub fn list_in_file(&self, setting: &Setting) -> Option<List> {
        match setting.source {
            Source::HelperConfig(_) => serde_json::from_str::<Vec<String>>(&setting.value).ok().map(List::of),
            Source::Config { overlay: None, .. } => {
                let items =
                    self.settings.own.config.root.at(&setting.name.split('.').collect::<Vec<_>>())?.items();
                let texts: Vec<_> = items.iter().map(|item| item.text()).collect::<Option<_>>()?;
                (!texts.is_empty()).then(|| List::of(texts))
            }
            _ => None,
        }
    }

    /// The visits to the user's pages: on the built-in route, or else through this server.
    pub fn visits(&self) -> (Option<&McpServer>, &[Visit]) {
        let builtin = self.launch.page_load().map(|page_load| (None, &page_load.visits[..]));
        let of_servers = self
            .mcp
            .iter()
            .filter_map(|route| Some((Some(&route.server), &route.check.as_ref()?.visits[..])));
        builtin.into_iter().chain(of_servers).find(|(_, visits)| !visits.is_empty()).unwrap_or_default()
    }

    /// The first of those.
    pub fn visit(&self) -> Option<(Option<&McpServer>, &Visit)> {
        let (server, visits) = self.visits();
        Some((server, visits.first()?))
    }

    /// The profile folder that the doctor advises for the bot's browser.
    pub fn own_profile_folder(&self) -> PathBuf {
        self.home.path.join("browser-profile")
    }

    /// Whether a page loaded on any route.
    pub fn loaded_a_page(&self) -> bool {
        self.launch.loaded() || self.mcp.iter().flat_map(|route| &route.check).any(McpCheck::loaded)
    }

    pub fn platforms(&self) -> impl Iterator<Item = (&String, &Platform)> {
        self.tools.iter().flat_map(|tools| &tools.platforms)
    }

    /// The desktop app, the dashboard and the TUI use the terminal's toolsets, unless they have their own.
    pub fn platform(&self, name: &str) -> Option<&Platform> {
        let platforms = &self.tools.as_ref().ok()?.platforms;
        platforms.get(name).or_else(|| platforms.get("cli"))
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

    pub fn offers(&self, tool: &str) -> bool {
        self.platforms().any(|(_, platform)| platform.tools.iter().any(|offered| offered == tool))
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
    /// Absent if the entry has no filter, or the server listed no tools.
    pub filters: Option<Result<McpFilters, BridgeError>>,
    /// How long a terminal chat waits for the server.
    pub start_wait: Option<Duration>,
    /// Absent if the server is on for no platform, or could not be asked about.
    pub check: Option<McpCheck>,
}

pub fn wants_builtin<'a>(tools: Option<&Tools>, mut servers: impl Iterator<Item = &'a McpServer>) -> bool {
    tools.is_none_or(|tools| {
        tools.platforms.values().any(|platform| platform.on) || !servers.any(|server| server.is_on(tools))
    })
}
