//! Collects the facts of links 1 to 4, for one install in one environment.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Launches, Progress, join, side_by_side, timed};
use crate::facts::{
    BROWSER_VARIABLE, BridgeError, Browser, BrowserSource, Depth, Env, Generation, Helper, Home, Install,
    Instance, Launch, McpLaunches, McpRoute, McpServer, NoInstall, Options, Restrictions, Service, Setup,
    Tools, sandbox_bypass_blocker, wants_builtin,
};
use crate::hermes::bridge::{Bridge, Spec};
use crate::hermes::config::{self, helper_options};
use crate::hermes::{browser, helper, paths, profile_lock, route, source};
use crate::net::cdp;
use crate::net::fixture::Fixture;
use crate::routes::{self, Attempt, Hermes, local};
use crate::sys::deadline::Deadline;
use crate::sys::guard_variables::guard_variables;
use crate::sys::system;
use crate::sys::workspace::Workspace;

/// Which Hermes process a setup stands for.
#[derive(Clone)]
pub struct SetupRequest<'a> {
    pub install: Result<Install, NoInstall>,
    pub home: &'a Home,
    pub launch_home: &'a Home,
    pub env: &'a Env,
    /// Variables that differ from what `env` and `.env` give. `None` is one that is not set.
    pub overrides: BTreeMap<String, Option<String>>,
    pub restrictions: Restrictions,
    /// The service that runs it, or that is about to.
    pub service: Option<&'a Service>,
    /// Platforms to ask about, besides the terminal and those that the config names.
    pub platforms: Vec<String>,
    pub as_gateway: bool,
    /// Whether it is not running yet, so that only its service's directives tell what it will see.
    pub is_planned: bool,
}

/// What every part of a run shares.
#[derive(Clone, Copy)]
pub struct Collector<'a> {
    pub options: &'a Options,
    pub fixture: &'a Fixture,
    pub workspace: &'a Workspace,
    pub progress: Progress<'a>,
    pub launches: Option<&'a Launches>,
    /// Whether the drills and a paid session, if they are asked for, go to this launch.
    pub has_extras: bool,
    pub deadline: Deadline,
}

/// The programs that the route needs, once they have been run.
struct Programs {
    helper: Helper,
    browser: Browser,
    bare_helper: Option<Result<(), String>>,
    times: [Duration; 2],
}

impl<'a> Collector<'a> {
    pub fn without_extras(self) -> Self {
        Self { has_extras: false, progress: &|_| (), ..self }
    }

    /// Two Hermes processes run side by side: one answers questions, and the other drives the browser.
    pub fn setup(self, request: &SetupRequest<'_>, depth: Depth) -> Setup {
        (self.progress)("Asking Hermes");
        let settings = config::load(request.home, request.env);
        self.workspace.link_downloads(&settings.env);
        let mut setup = Setup {
            depth,
            has_extras: self.has_extras,
            launch_home: request.launch_home.clone(),
            restrictions: request.restrictions.clone(),
            ..Setup::new(request.home.clone(), request.install.clone(), settings)
        };
        let mut asked = request.spec(&setup).and_then(|spec| Bridge::for_questions(spec, self.workspace));
        let driven = (depth == Depth::Pages)
            .then(|| request.spec(&setup).and_then(|spec| Bridge::for_browsing(spec, self.workspace)));
        self.ask_questions(&mut setup, request, &mut asked);
        let driven = driven.map(|bridge| Ok(can_be_driven(&setup).and(bridge)?));
        let mut setup = self.try_routes(setup, request, asked, driven);
        if !setup.generation.is_known {
            self.learn_from_launch(&mut setup);
        }
        setup.unusable_paths = paths::unusable(&setup, request.service, request.is_planned);
        setup
    }

    /// Fills in Hermes's answers, and what follows from them without running anything.
    fn ask_questions(
        self,
        setup: &mut Setup,
        request: &SetupRequest<'_>,
        asked: &mut Result<Bridge, BridgeError>,
    ) {
        let platform = &self.platforms(setup, request)[0];
        let question = json!({"browser_keys": setup.settings.keys(&["browser"]), "platform": platform});
        (setup.answers, setup.times[0]) = timed(|| self.ask(asked, "questions", &question));
        if let Ok(answers) = &mut setup.answers {
            let imposed = guard_variables(self.workspace.root(), &setup.settings.env);
            setup.settings.adopt(&answers.env, &imposed.iter().map(|(name, _)| *name).collect::<Vec<_>>());
            setup.generation = Generation::identify(answers);
            setup.code_changed = source::code_changed(&answers.source);
            setup.commit = source::checked_out(&answers.source);
            if route::is_in_doubt(&setup.settings, answers) {
                answers.watched_route =
                    self.ask(asked, "watch_route", &json!({"is_exec": answers.exec_mode})).ok();
            }
        }
        setup.route = route::resolve(&setup.settings, setup.answers.as_ref().ok(), setup.generation);
        setup.helper_options =
            helper_options::read(&setup.settings, setup.restrictions.working_folder.as_deref());
        setup.browser = browser::find(setup, &helper::environment(setup));
        let table = self.workspace.earlier_processes();
        setup.profile_lock = profile_lock::find(setup, table, |address| cdp::answers(address, self.deadline));
    }

    /// A release that cannot name its programs shows them by starting them.
    fn learn_from_launch(self, setup: &mut Setup) {
        let env = helper::environment(setup);
        setup.helper = helper::as_launched(setup, &env, self.workspace, self.deadline);
        setup.browser = browser::as_launched(setup, &env);
        setup.browser = browser::with_version(setup, &env, self.workspace, self.deadline);
        setup.route.is_observed |= setup.launch.page_load().is_some();
    }

    /// The platforms to ask about. The first is the one that matters most.
    fn platforms(self, setup: &Setup, request: &SetupRequest<'_>) -> Vec<String> {
        let first = self.options.required_platform().into_iter().chain(&request.platforms).cloned();
        first.chain(["cli".to_owned()]).chain(setup.settings.keys(&["platform_toolsets"])).collect()
    }

    fn try_routes(
        self,
        setup: Setup,
        request: &SetupRequest<'_>,
        mut asked: Result<Bridge, BridgeError>,
        driven: Option<Hermes>,
    ) -> Setup {
        let servers = McpServer::all(&setup.settings);
        let is_builtin_wanted = OnceLock::<bool>::new();
        let launch = || {
            // Without MCP servers the built-in route is wanted, whatever the tool list says.
            if setup.depth == Depth::Files || !servers.is_empty() && !is_builtin_wanted.wait() {
                return Launch::default();
            }
            (self.progress)("Loading a page");
            routes::launch(self.attempt(&setup), driven)
        };
        let (programs, (launch, launching), (tools, listing), child_runs, vision, mcp) =
            thread::scope(|scope| {
                let programs = scope.spawn(|| self.run_programs(&setup));
                let launch = scope.spawn(|| timed(launch));
                let (tools, listing) = timed(|| self.tools(&setup, request, &mut asked));
                let child_runs = asked.as_ref().map(|bridge| bridge.child_runs.clone()).unwrap_or_default();
                is_builtin_wanted.get_or_init(|| wants_builtin(tools.as_ref().ok(), servers.iter()));
                let vision = (self.options.deep && self.has_extras && tools.is_ok())
                    .then(|| self.ask(&mut asked, "vision", &json!({"may_pay": self.options.allow_paid})));
                let mcp = tools
                    .as_ref()
                    .map(|tools| self.mcp(&setup, request, &servers, tools, asked))
                    .unwrap_or_default();
                (join(programs), join(launch), (tools, listing), child_runs, vision, mcp)
            });
        let Programs { helper, browser, bare_helper, times: [helper_time, browser_time] } = programs;
        let times = [setup.times[0] + listing, helper_time, browser_time, launching];
        Setup { tools, child_runs, helper, browser, launch, bare_helper, mcp, vision, times, ..setup }
    }

    fn attempt<'b>(self, setup: &'b Setup) -> Attempt<'b>
    where
        'a: 'b,
    {
        Attempt {
            setup,
            options: self.options,
            fixture: self.fixture,
            workspace: self.workspace,
            deadline: self.deadline,
        }
    }

    fn ask<T: DeserializeOwned>(
        self,
        bridge: &mut Result<Bridge, BridgeError>,
        op: &str,
        args: &Value,
    ) -> Result<T, BridgeError> {
        bridge.as_mut().map_err(|error| error.clone())?.ask(op, args, self.deadline)
    }

    fn tools(
        self,
        setup: &Setup,
        request: &SetupRequest<'_>,
        asked: &mut Result<Bridge, BridgeError>,
    ) -> Result<Tools, BridgeError> {
        setup.answers.as_ref().map_err(BridgeError::clone)?;
        let (platforms, named) = (self.platforms(setup, request), self.options.required_platform());
        let jobs: Vec<_> =
            self.options.judged_jobs(&setup.settings).iter().map(|job| &job.toolsets).collect();
        self.ask(
            asked,
            "tools",
            &json!({"platforms": platforms, "named": named, "jobs": jobs, "is_exec": setup.route.exec_mode}),
        )
    }

    fn run_programs(self, setup: &Setup) -> Programs {
        let mut env = helper::environment(setup);
        let (helper, helper_time) = timed(|| helper::inspect(setup, &env, self.workspace, self.deadline));
        let (browser, browser_time) =
            timed(|| browser::with_version(setup, &env, self.workspace, self.deadline));
        let sound_helper = helper.chosen.as_ref().filter(|helper| helper.works());
        let sound_browser = browser.launched.as_ref().filter(|browser| browser.fault.is_none());
        let both = sound_helper.zip(sound_browser).filter(|_| only_hermes_drops_sandbox(setup, &env));
        let bare_helper = both.and_then(|(helper, browser)| {
            env.set(BROWSER_VARIABLE, &browser.path);
            local::run_bare_helper(self.attempt(setup), &helper.command(), &env)
        });
        Programs { helper, browser, bare_helper, times: [helper_time, browser_time] }
    }

    fn mcp(
        self,
        setup: &Setup,
        request: &SetupRequest<'_>,
        servers: &[McpServer],
        tools: &Tools,
        mut asked: Result<Bridge, BridgeError>,
    ) -> Vec<McpRoute> {
        if servers.is_empty() {
            return Vec::new();
        }
        (self.progress)("Starting MCP servers");
        let names: Vec<_> = servers.iter().map(|server| &server.name).collect();
        let all = self.ask::<McpLaunches>(&mut asked, "mcp_launches", &json!({"servers": names}));
        let try_out = |server: &McpServer| {
            let launch = all.as_ref().map_err(ToString::to_string).and_then(|all| {
                all.servers.get(&server.name).cloned().ok_or("Hermes does not load the entry".into())
            });
            let hermes = || Ok(Bridge::for_questions(request.spec(setup)?, self.workspace)?);
            let check = launch.as_ref().ok().filter(|_| server.is_on(tools));
            McpRoute {
                server: server.clone(),
                check: check.map(|launch| routes::mcp::check(self.attempt(setup), server, launch, hermes)),
                launch,
                has_sdk: all.iter().all(|all| all.has_sdk),
                filters: None,
                start_wait: all.iter().find_map(|all| Duration::try_from_secs_f64(all.start_wait?).ok()),
            }
        };
        let mut routes = side_by_side(servers, try_out);
        for route in routes.iter_mut().filter(|route| route.server.entry.get("tools").is_some()) {
            let McpRoute { server, check, filters, .. } = route;
            if let Some(Ok(handshake)) = check.as_ref().and_then(|check| check.handshake.as_ref()) {
                let question =
                    json!({"name": server.name, "tools": handshake.tools, "patterns": server.patterns()});
                *filters = Some(self.ask(&mut asked, "mcp_filter", &question));
            }
        }
        routes
    }
}

/// A Hermes that fails as it chooses its route is not driven, nor one whose settings cannot be copied.
fn can_be_driven(setup: &Setup) -> Result<(), BridgeError> {
    match &setup.answers.as_ref().map_err(BridgeError::clone)?.route {
        _ if !setup.settings.own.problems.is_empty() => Err(BridgeError::SettingsNotRead),
        Ok(_) | Err(BridgeError::MissingNames(_)) => Ok(()),
        Err(error) => Err(error.clone()),
    }
}

impl<'a> SetupRequest<'a> {
    pub fn of(instance: &'a Instance) -> Self {
        let is_supervised =
            instance.is_next() || instance.process().is_some_and(|process| process.is_supervised);
        Self {
            install: instance.setup.install.clone(),
            home: &instance.setup.home,
            launch_home: &instance.setup.launch_home,
            env: &instance.env,
            overrides: BTreeMap::new(),
            restrictions: instance.setup.restrictions.clone(),
            service: instance.service.as_ref().filter(|_| is_supervised),
            platforms: instance.platforms.clone(),
            as_gateway: instance.is_next() || instance.gateway().is_some(),
            is_planned: instance.is_next(),
        }
    }

    pub fn spec(&'a self, setup: &'a Setup) -> Result<Spec<'a>, BridgeError> {
        let install = self.install.as_ref().map_err(|_| BridgeError::NoInstall)?;
        if setup.settings.is_incomplete() {
            return Err(BridgeError::SettingsNotRead);
        }
        Ok(Spec {
            install,
            home: self.home,
            launch_home: self.launch_home,
            env: self.env,
            settings: &setup.settings,
            live_variables: &self.overrides,
            restrictions: &self.restrictions,
            as_gateway: self.as_gateway,
        })
    }
}

/// Only then does a bare helper's launch differ from Hermes's.
fn only_hermes_drops_sandbox(setup: &Setup, env: &Env) -> bool {
    let launches_helper = setup.depth == Depth::Pages
        && setup.route.kind().browser == BrowserSource::Checked
        && setup.generation.uses_agent_browser
        && setup.generation.is_known;
    let system = system::read(env);
    launches_helper
        && system.hermes_bypasses()
        && system.helper_bypass(env).is_none()
        && sandbox_bypass_blocker(&setup.settings).is_none()
}
