//! The facts of links 1 to 4, for one install in one environment.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{join, timed};
use crate::hermes::answers::{Answers, Generation, McpLaunch, McpLaunches, Platform, Spawn, Tools};
use crate::hermes::browser::{self, Browser, Search};
use crate::hermes::helper::{self, Helper};
use crate::hermes::home::Home;
use crate::hermes::install::{Install, NoInstall};
use crate::hermes::probe::{Failure, Probe, Start};
use crate::hermes::route::{Backend, Route};
use crate::hermes::settings::Settings;
use crate::hermes::{live, mcp};
use crate::host::deadline::Deadline;
use crate::host::env::Env;
use crate::host::system::System;
use crate::host::workspace::Workspace;
use crate::options::Options;
use crate::probe::fixture::Fixture;
use crate::probe::launch::Launch;
use crate::probe::launcher::{Hermes, Launcher};
use crate::probe::mcp::Trial;
use crate::render::progress::Progress;

/// How far an examination goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Hermes's answers and the programs on disk.
    Disk,
    /// Also whatever the routes connect to, short of using a browser.
    FarEnds,
    Pages,
}

#[derive(Debug, Clone)]
pub struct Chain {
    pub reach: Reach,
    pub install: Result<Install, NoInstall>,
    pub settings: Settings,
    pub answers: Result<Answers, Failure>,
    pub tools: Result<Tools, Failure>,
    /// What Hermes ran to build its tool lists.
    pub spawns: Vec<Spawn>,
    pub code_changed: Option<Timestamp>,
    pub commit: Option<String>,
    pub route: Route,
    pub helper_options: helper::Options,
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

#[derive(Debug, Clone)]
pub struct McpRoute {
    pub server: mcp::Server,
    pub launch: Result<McpLaunch, String>,
    pub has_sdk: bool,
    pub filters_take_globs: bool,
    /// Absent if the server is on for no platform, or could not be asked about.
    pub trial: Option<Trial>,
}

impl Chain {
    /// A chain of which nothing is known yet but these.
    pub fn blank(
        install: Result<Install, NoInstall>,
        settings: Settings,
        answers: Result<Answers, Failure>,
    ) -> Self {
        Self {
            reach: Reach::Pages,
            install,
            settings,
            answers,
            tools: Err(Failure::NoInstall),
            spawns: Vec::new(),
            code_changed: None,
            commit: None,
            route: Route::default(),
            helper_options: helper::Options::default(),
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
            .map(mcp::Server::route)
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

fn wants_builtin<'a>(tools: Option<&Tools>, mut servers: impl Iterator<Item = &'a mcp::Server>) -> bool {
    tools.is_none_or(|tools| {
        tools.platforms.values().any(|platform| platform.on) || !servers.any(|server| server.is_on(tools))
    })
}

#[derive(Clone, Copy)]
pub struct Examiner<'a> {
    pub home: &'a Home,
    /// Platforms to ask about, besides the terminal and those that the config names.
    pub platforms: &'a [String],
    pub as_gateway: bool,
    pub options: &'a Options,
    pub fixture: &'a Fixture,
    pub workspace: &'a Workspace,
    pub progress: &'a Progress,
    pub deadline: Deadline,
}

impl Examiner<'_> {
    /// Two Hermes processes run side by side: one is asked questions, the other drives the browser.
    pub fn examine(self, install: Result<Install, NoInstall>, env: &Env, reach: Reach) -> Chain {
        self.progress.show("Asking Hermes");
        let mut settings = Settings::load(self.home, env);
        let start = || match &install {
            Err(_) => Err(Failure::NoInstall),
            Ok(_) if settings.is_incomplete() => Err(Failure::SettingsNotRead),
            Ok(install) => Probe::start(
                Start { install, home: self.home, env, as_gateway: self.as_gateway },
                self.workspace,
            ),
        };
        let mut asked = start();
        let driven = (reach == Reach::Pages).then(start);

        let question = json!({"browser_keys": settings.keys(&["browser"])});
        let (answers, answering) = timed(|| self.ask::<Answers>(&mut asked, "route", &question));
        if let Ok(answers) = &answers {
            settings.adopt(&answers.env, &self.workspace.restraints(env));
        }
        let known = answers.as_ref().ok();
        let source = known.map(|answers| answers.source.as_path());
        let mut chain = Chain {
            reach,
            code_changed: source.and_then(live::code_changed),
            commit: source.and_then(live::checked_out),
            route: Route::resolve(&settings, known),
            helper_options: helper::Options::read(&settings),
            tools: Err(answers.as_ref().err().cloned().unwrap_or_default()),
            times: [answering, Duration::ZERO, Duration::ZERO, Duration::ZERO],
            ..Chain::blank(install, settings, answers)
        };
        let profile = chain
            .helper_options
            .profile
            .as_ref()
            .map(|profile| chain.settings.env.expand_home(&profile.value));
        chain.profile_holder = profile.as_deref().and_then(browser::profile_holder);
        self.deepen(chain, asked, driven)
    }

    fn deepen(self, chain: Chain, mut asked: Result<Probe, Failure>, driven: Hermes) -> Chain {
        let servers = mcp::Server::all(&chain.settings);
        let helper_env = helper::environment(&chain.settings, self.home, chain.answers.as_ref().ok());
        let launcher = Launcher {
            route: &chain.route,
            generation: chain.generation(),
            env: &chain.settings.env,
            helper_options: &chain.helper_options,
            options: self.options,
            fixture: self.fixture,
            workspace: self.workspace,
            deadline: self.deadline,
        };
        let driven = driven.map(|probe| chain.answers.as_ref().map_err(Failure::clone).and(probe));
        let has_servers = !servers.is_empty();
        let builtin_is_wanted = OnceLock::<bool>::new();
        let launch = || {
            // Without MCP servers the built-in route is wanted whatever the tool list says.
            if chain.reach == Reach::Disk || has_servers && !builtin_is_wanted.wait() {
                return (Launch::default(), Duration::ZERO);
            }
            self.progress.show("Loading a page");
            timed(|| launcher.launch(driven))
        };

        let (tools, spawns, listing, inventory, (launch, launching), mcp) = thread::scope(|scope| {
            let inventory = scope.spawn(|| self.inventory(&chain, &helper_env, launcher));
            let launched = scope.spawn(launch);
            let (tools, listing) = timed(|| self.tools(&chain, &mut asked));
            let spawns = asked.as_ref().map(|probe| probe.spawns.clone()).unwrap_or_default();
            builtin_is_wanted.get_or_init(|| wants_builtin(tools.as_ref().ok(), servers.iter()));
            let mcp = self.mcp(servers, tools.as_ref().ok(), asked, chain.reach);
            (tools, spawns, listing, join(inventory), join(launched), mcp)
        });
        let Inventory { helper, browser, bare_helper, times } = inventory;
        let times = [chain.times[0] + listing, times[0], times[1], launching];
        Chain { tools, spawns, helper, browser, launch, bare_helper, mcp, times, ..chain }
    }

    fn ask<T: serde::de::DeserializeOwned>(
        self,
        probe: &mut Result<Probe, Failure>,
        op: &str,
        args: &serde_json::Value,
    ) -> Result<T, Failure> {
        probe.as_mut().map_err(|failure| failure.clone())?.ask(op, args, self.deadline)
    }

    fn tools(self, chain: &Chain, asked: &mut Result<Probe, Failure>) -> Result<Tools, Failure> {
        chain.answers.as_ref().map_err(Failure::clone)?;
        let platforms =
            [vec!["cli".to_owned()], chain.settings.keys(&["platform_toolsets"]), self.platforms.to_vec()]
                .concat();
        self.ask(asked, "tools", &json!({"platforms": platforms}))
    }

    fn inventory(self, chain: &Chain, env: &Env, launcher: Launcher<'_>) -> Inventory {
        let Self { workspace, deadline, .. } = self;
        let (settings, answers) = (&chain.settings, chain.answers.as_ref().ok());
        let (helper, helper_time) = timed(|| Helper::inspect(settings, env, answers, workspace, deadline));
        let search = Search { settings, options: &chain.helper_options, env, answers };
        let (browser, browser_time) = timed(|| match chain.route.backend {
            Backend::Lightpanda => Browser::lightpanda(search, workspace, deadline),
            _ => Browser::chromium(search, workspace, deadline),
        });

        // Where the helper adds the flag by itself, the bare launch is the managed one.
        let system = System::at_a_glance(env);
        let hermes_alone_bypasses = system.hermes_bypasses()
            && system.helper_bypass(env).is_none()
            && helper::own_arguments(settings).is_none();
        let is_worth_trying = chain.reach == Reach::Pages
            && chain.route.backend == Backend::Chromium
            && chain.generation().uses_agent_browser()
            && hermes_alone_bypasses;
        let sound = browser.launched.as_ref().filter(|browser| is_worth_trying && browser.fault.is_none());
        let bare_helper = helper.winner.as_ref().filter(|winner| winner.works()).zip(sound).and_then(
            |(winner, browser)| {
                let mut env = env.clone();
                env.set(browser::OVERRIDE, &browser.path);
                launcher.bare_helper(&winner.command(), &env)
            },
        );
        Inventory { helper, browser, bare_helper, times: [helper_time, browser_time] }
    }

    fn mcp(
        self,
        servers: Vec<mcp::Server>,
        tools: Option<&Tools>,
        mut asked: Result<Probe, Failure>,
        reach: Reach,
    ) -> Vec<McpRoute> {
        let Some(tools) = tools.filter(|_| !servers.is_empty()) else { return Vec::new() };
        self.progress.show("Starting MCP servers");
        let names: Vec<_> = servers.iter().map(|server| &server.name).collect();
        let launches = self.ask::<McpLaunches>(&mut asked, "mcp", &json!({"names": names}));
        let options = Options { quick: reach < Reach::Pages, ..self.options.clone() };
        let try_out = |server: mcp::Server| {
            let launches = launches.as_ref().map_err(Failure::to_string);
            let launch = launches.clone().and_then(|all| {
                all.servers.get(&server.name).cloned().ok_or("Hermes does not load the entry".into())
            });
            let trial = (launch.as_ref().ok().filter(|_| server.is_on(tools))).map(|launch| {
                Trial::run(server.adapter, launch, &options, self.fixture, self.workspace, self.deadline)
            });
            let (has_sdk, filters_take_globs) =
                launches.map_or((true, true), |all| (all.has_sdk, all.filters_take_globs));
            McpRoute { server, launch, has_sdk, filters_take_globs, trial }
        };
        thread::scope(|scope| {
            let trials: Vec<_> = servers.into_iter().map(|server| scope.spawn(|| try_out(server))).collect();
            trials.into_iter().map(join).collect()
        })
    }
}

struct Inventory {
    helper: Helper,
    browser: Browser,
    bare_helper: Option<Result<(), String>>,
    times: [Duration; 2],
}
