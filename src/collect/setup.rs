//! The facts of links 1 to 4, for one install in one environment.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::{join, timed};
use crate::cli::progress::Progress;
use crate::facts::{
    Answers, BROWSER_VARIABLE, Backend, BridgeError, Browser, Depth, Env, Helper, Home, Install, Launch,
    McpLaunches, McpRoute, McpServer, NoInstall, Options, Setup, Tools, own_arguments, wants_builtin,
};
use crate::hermes::bridge::{Bridge, Start};
use crate::hermes::browser::{self, Search};
use crate::hermes::{config, helper, route, source};
use crate::net::fixture::Fixture;
use crate::routes::attempt::{Attempt, Hermes};
use crate::routes::mcp;
use crate::sys::deadline::Deadline;
use crate::sys::system;
use crate::sys::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct Collector<'a> {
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

impl Collector<'_> {
    /// Two Hermes processes run side by side: one is asked questions, the other drives the browser.
    pub fn examine(self, install: Result<Install, NoInstall>, env: &Env, depth: Depth) -> Setup {
        self.progress.show("Asking Hermes");
        let mut settings = config::load(self.home, env);
        let start = || match &install {
            Err(_) => Err(BridgeError::NoInstall),
            Ok(_) if settings.is_incomplete() => Err(BridgeError::SettingsNotRead),
            Ok(install) => Bridge::start(
                Start { install, home: self.home, env, as_gateway: self.as_gateway },
                self.workspace,
            ),
        };
        let mut asked = start();
        let driven = (depth == Depth::Pages).then(start);

        let question = json!({"browser_keys": settings.keys(&["browser"])});
        let (answers, answering) = timed(|| self.ask::<Answers>(&mut asked, "route", &question));
        if let Ok(answers) = &answers {
            settings.adopt(&answers.env, &self.workspace.guard_variables(env));
        }
        let known = answers.as_ref().ok();
        let source = known.map(|answers| answers.source.as_path());
        let mut setup = Setup {
            depth,
            code_changed: source.and_then(source::code_changed),
            commit: source.and_then(source::checked_out),
            route: route::resolve(&settings, known),
            helper_options: helper::options(&settings),
            tools: Err(answers.as_ref().err().cloned().unwrap_or_default()),
            times: [answering, Duration::ZERO, Duration::ZERO, Duration::ZERO],
            ..Setup::blank(install, settings, answers)
        };
        let profile = setup
            .helper_options
            .profile
            .as_ref()
            .map(|profile| setup.settings.env.expand_home(&profile.value));
        setup.profile_holder = profile.as_deref().and_then(browser::profile_holder);
        self.deepen(setup, asked, driven)
    }

    fn deepen(self, setup: Setup, mut asked: Result<Bridge, BridgeError>, driven: Hermes) -> Setup {
        let servers = McpServer::all(&setup.settings);
        let helper_env = helper::environment(&setup.settings, self.home, setup.answers.as_ref().ok());
        let launcher = Attempt {
            route: &setup.route,
            generation: setup.generation(),
            env: &setup.settings.env,
            helper_options: &setup.helper_options,
            options: self.options,
            fixture: self.fixture,
            workspace: self.workspace,
            deadline: self.deadline,
        };
        let driven = driven.map(|probe| setup.answers.as_ref().map_err(BridgeError::clone).and(probe));
        let has_servers = !servers.is_empty();
        let builtin_is_wanted = OnceLock::<bool>::new();
        let launch = || {
            // Without MCP servers the built-in route is wanted whatever the tool list says.
            if setup.depth == Depth::Files || has_servers && !builtin_is_wanted.wait() {
                return (Launch::default(), Duration::ZERO);
            }
            self.progress.show("Loading a page");
            timed(|| launcher.launch(driven))
        };

        let (tools, spawns, listing, inventory, (launch, launching), mcp) = thread::scope(|scope| {
            let inventory = scope.spawn(|| self.inventory(&setup, &helper_env, launcher));
            let launched = scope.spawn(launch);
            let (tools, listing) = timed(|| self.tools(&setup, &mut asked));
            let spawns = asked.as_ref().map(|probe| probe.spawns.clone()).unwrap_or_default();
            builtin_is_wanted.get_or_init(|| wants_builtin(tools.as_ref().ok(), servers.iter()));
            let mcp = self.mcp(servers, tools.as_ref().ok(), asked, setup.depth);
            (tools, spawns, listing, join(inventory), join(launched), mcp)
        });
        let Inventory { helper, browser, bare_helper, times } = inventory;
        let times = [setup.times[0] + listing, times[0], times[1], launching];
        Setup { tools, spawns, helper, browser, launch, bare_helper, mcp, times, ..setup }
    }

    fn ask<T: serde::de::DeserializeOwned>(
        self,
        probe: &mut Result<Bridge, BridgeError>,
        op: &str,
        args: &serde_json::Value,
    ) -> Result<T, BridgeError> {
        probe.as_mut().map_err(|failure| failure.clone())?.ask(op, args, self.deadline)
    }

    fn tools(self, setup: &Setup, asked: &mut Result<Bridge, BridgeError>) -> Result<Tools, BridgeError> {
        setup.answers.as_ref().map_err(BridgeError::clone)?;
        let platforms =
            [vec!["cli".to_owned()], setup.settings.keys(&["platform_toolsets"]), self.platforms.to_vec()]
                .concat();
        self.ask(asked, "tools", &json!({"platforms": platforms}))
    }

    fn inventory(self, setup: &Setup, env: &Env, launcher: Attempt<'_>) -> Inventory {
        let Self { workspace, deadline, .. } = self;
        let (settings, answers) = (&setup.settings, setup.answers.as_ref().ok());
        let (helper, helper_time) = timed(|| helper::inspect(settings, env, answers, workspace, deadline));
        let search = Search { settings, options: &setup.helper_options, env, answers };
        let (browser, browser_time) = timed(|| match setup.route.backend {
            Backend::Lightpanda => browser::lightpanda(search, workspace, deadline),
            _ => browser::chromium(search, workspace, deadline),
        });

        // Where the helper adds the flag by itself, the bare launch is the managed one.
        let system = system::read(env);
        let hermes_alone_bypasses = system.hermes_bypasses()
            && system.helper_bypass(env).is_none()
            && own_arguments(settings).is_none();
        let is_worth_trying = setup.depth == Depth::Pages
            && setup.route.backend == Backend::Chromium
            && setup.generation().uses_agent_browser()
            && hermes_alone_bypasses;
        let sound = browser.launched.as_ref().filter(|browser| is_worth_trying && browser.fault.is_none());
        let bare_helper = helper.winner.as_ref().filter(|winner| winner.works()).zip(sound).and_then(
            |(winner, browser)| {
                let mut env = env.clone();
                env.set(BROWSER_VARIABLE, &browser.path);
                launcher.bare_helper(&winner.command(), &env)
            },
        );
        Inventory { helper, browser, bare_helper, times: [helper_time, browser_time] }
    }

    fn mcp(
        self,
        servers: Vec<McpServer>,
        tools: Option<&Tools>,
        mut asked: Result<Bridge, BridgeError>,
        depth: Depth,
    ) -> Vec<McpRoute> {
        let Some(tools) = tools.filter(|_| !servers.is_empty()) else { return Vec::new() };
        self.progress.show("Starting MCP servers");
        let names: Vec<_> = servers.iter().map(|server| &server.name).collect();
        let launches = self.ask::<McpLaunches>(&mut asked, "mcp", &json!({"names": names}));
        let options = Options { quick: depth < Depth::Pages, ..self.options.clone() };
        let try_out = |server: McpServer| {
            let launches = launches.as_ref().map_err(BridgeError::to_string);
            let launch = launches.clone().and_then(|all| {
                all.servers.get(&server.name).cloned().ok_or("Hermes does not load the entry".into())
            });
            let check = (launch.as_ref().ok().filter(|_| server.is_on(tools))).map(|launch| {
                mcp::run(server.kind, launch, &options, self.fixture, self.workspace, self.deadline)
            });
            let (has_sdk, filters_take_globs) =
                launches.map_or((true, true), |all| (all.has_sdk, all.filters_take_globs));
            McpRoute { server, launch, has_sdk, filters_take_globs, check }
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
