//! Collects the facts of links 1 to 4, for one install in one environment.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Progress, Proofs, join, side_by_side, timed};
use crate::facts::{
    BROWSER_VARIABLE, BridgeError, Browser, BrowserSource, Depth, Env, Generation, Helper, Home, Install,
    Launch, McpLaunches, McpRoute, McpServer, NoInstall, Options, Restrictions, Service, Setup, Tools,
    sandbox_bypass_blocker, wants_builtin,
};
use crate::hermes::bridge::{Bridge, Spec};
use crate::hermes::config::{self, helper_options};
use crate::hermes::{browser, helper, paths, route, source};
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
}

/// What every part of a run shares.
#[derive(Clone, Copy)]
pub struct Collector<'a> {
    pub options: &'a Options,
    pub fixture: &'a Fixture,
    pub workspace: &'a Workspace,
    pub progress: Progress<'a>,
    pub proofs: Option<&'a Proofs>,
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
    /// Two Hermes processes run side by side: one answers questions, and the other drives the browser.
    pub fn setup(self, request: &SetupRequest<'_>, depth: Depth) -> Setup {
        (self.progress)("Asking Hermes");
        let settings = config::load(request.home, request.env);
        let mut setup = Setup {
            depth,
            launch_home: request.launch_home.clone(),
            restrictions: request.restrictions.clone(),
            ..Setup::new(request.home.clone(), request.install.clone(), settings)
        };
        let mut asked = spec(request, &setup).and_then(|spec| Bridge::for_questions(spec, self.workspace));
        let driven = (depth == Depth::Pages)
            .then(|| spec(request, &setup).and_then(|spec| Bridge::for_browsing(spec, self.workspace)));
        self.ask_questions(&mut setup, &mut asked);
        // A Hermes that could not say where it browses is not driven.
        let route_answer =
            setup.answers.as_ref().and_then(|answers| answers.route.as_ref()).map_err(BridgeError::clone);
        let driven = driven.map(|bridge| Ok(route_answer.and(bridge)?));
        let mut setup = self.try_routes(setup, request, asked, driven);
        setup.unusable_paths = paths::unusable(&setup, request.service, self.options.preflight);
        setup
    }

    /// Fills in Hermes's answers, and what follows from them without running anything.
    fn ask_questions(self, setup: &mut Setup, asked: &mut Result<Bridge, BridgeError>) {
        let question = json!({"browser_keys": setup.settings.keys(&["browser"])});
        (setup.answers, setup.times[0]) = timed(|| self.ask(asked, "questions", &question));
        if let Ok(answers) = &setup.answers {
            let imposed = guard_variables(self.workspace.root(), &setup.settings.env);
            setup.settings.adopt(&answers.env, &imposed.iter().map(|(name, _)| *name).collect::<Vec<_>>());
            setup.generation = Generation::identify(&answers.generation, answers.version.as_deref());
            setup.code_changed = source::code_changed(&answers.source);
            setup.commit = source::checked_out(&answers.source);
        }
        setup.route = route::resolve(&setup.settings, setup.answers.as_ref().ok(), setup.generation);
        setup.helper_options =
            helper_options::read(&setup.settings, setup.restrictions.working_folder.as_deref());
        setup.browser = browser::find(setup, &helper::environment(setup));
        setup.profile_lock = browser::profile_lock(setup);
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
        let (programs, (launch, launching), (tools, listing), child_runs, mcp) = thread::scope(|scope| {
            let programs = scope.spawn(|| self.run_programs(&setup));
            let launch = scope.spawn(|| timed(launch));
            let (tools, listing) = timed(|| self.tools(&setup, request, &mut asked));
            let child_runs = asked.as_ref().map(|bridge| bridge.child_runs.clone()).unwrap_or_default();
            is_builtin_wanted.get_or_init(|| wants_builtin(tools.as_ref().ok(), servers.iter()));
            let mcp = tools
                .as_ref()
                .map(|tools| self.mcp(&setup, request, &servers, tools, asked))
                .unwrap_or_default();
            (join(programs), join(launch), (tools, listing), child_runs, mcp)
        });
        let Programs { helper, browser, bare_helper, times: [helper_time, browser_time] } = programs;
        let times = [setup.times[0] + listing, helper_time, browser_time, launching];
        Setup { tools, child_runs, helper, browser, launch, bare_helper, mcp, times, ..setup }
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
        let platforms =
            [vec!["cli".to_owned()], setup.settings.keys(&["platform_toolsets"]), request.platforms.clone()];
        self.ask(asked, "tools", &json!({"platforms": platforms.concat(), "named": self.options.platform}))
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
        let all = self.ask::<McpLaunches>(&mut asked, "mcp_launches", &json!({"names": names}));
        let try_out = |server: &McpServer| {
            let launch = all.as_ref().map_err(ToString::to_string).and_then(|all| {
                all.servers.get(&server.name).cloned().ok_or("Hermes does not load the entry".into())
            });
            let hermes = || Ok(Bridge::for_questions(spec(request, setup)?, self.workspace)?);
            let check = launch.as_ref().ok().filter(|_| server.is_on(tools));
            McpRoute {
                server: server.clone(),
                check: check.map(|launch| routes::mcp::check(self.attempt(setup), server, launch, hermes)),
                launch,
                has_sdk: all.iter().all(|all| all.has_sdk),
                filters_take_globs: all.iter().all(|all| all.filters_take_globs),
                start_wait: all.iter().find_map(|all| Duration::try_from_secs_f64(all.start_wait?).ok()),
            }
        };
        side_by_side(servers, try_out)
    }
}

fn spec<'a>(request: &'a SetupRequest<'_>, setup: &Setup) -> Result<Spec<'a>, BridgeError> {
    let install = request.install.as_ref().map_err(|_| BridgeError::NoInstall)?;
    if setup.settings.is_incomplete() {
        return Err(BridgeError::SettingsNotRead);
    }
    Ok(request.spec(install))
}

impl SetupRequest<'_> {
    pub fn spec<'a>(&'a self, install: &'a Install) -> Spec<'a> {
        Spec {
            install,
            home: self.home,
            launch_home: self.launch_home,
            env: self.env,
            live_variables: &self.overrides,
            restrictions: &self.restrictions,
            as_gateway: self.as_gateway,
        }
    }
}

/// Only then does a bare helper's launch differ from Hermes's.
fn only_hermes_drops_sandbox(setup: &Setup, env: &Env) -> bool {
    let launches_helper = setup.depth == Depth::Pages
        && setup.route.kind().browser == BrowserSource::Checked
        && setup.generation.uses_agent_browser;
    let system = system::read(env);
    launches_helper
        && system.hermes_bypasses()
        && system.helper_bypass(env).is_none()
        && sandbox_bypass_blocker(&setup.settings).is_none()
}
