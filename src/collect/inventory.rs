//! What an instance has: its settings, its route, its tools and its programs. No page is loaded here.

use std::time::Duration;

use super::collector::Collector;
use super::threads::timed;
use crate::facts::{BridgeError, Browser, Env, Generation, Helper, Home, Install, Instance, Setup, Tools};
use crate::hermes::bridge::request::{ListTools, Questions, Request, WatchRoute};
use crate::hermes::bridge::{Bridge, Spec};
use crate::hermes::config::{self, helper_options};
use crate::hermes::{browser, helper, profile_lock, route, source};
use crate::net::cdp;
use crate::sys::guard_variables::guard_variables;

/// A fresh Hermes in the place of an instance, which only answers questions.
pub struct Inventory<'a> {
    collector: Collector<'a>,
    instance: &'a Instance,
    pub bridge: Result<Bridge, BridgeError>,
}

/// The programs that the route needs, once they have been asked for their versions.
pub struct Programs {
    pub helper: Helper,
    pub browser: Browser,
    pub times: [Duration; 2],
}

/// An instance with its own home and environment. A wrapper may hide its install, and the shell's is then the best guess.
pub fn in_place_of(shell: &Instance, home: &Home, env: &Env, found: Option<Install>) -> Instance {
    let mut instance = Instance { env: env.clone(), ..shell.clone() };
    let other = found.filter(|found| !shell.setup.install.as_ref().is_ok_and(|own| own.is_same(found)));
    if let Some(other) = other.as_ref().filter(|other| other.command.exists()) {
        (instance.command, instance.is_on_callers_path) = (Some(other.command.clone()), false);
    }
    let install = other.map_or_else(|| shell.setup.install.clone(), Ok);
    Instance { setup: Setup::new(home.clone(), install, config::load(home, env)), ..instance }
}

/// What the files of an instance say now.
pub fn from_files(instance: &Instance) -> Setup {
    let Setup { home, launch_home, install, restrictions, .. } = &instance.setup;
    Setup {
        launch_home: launch_home.clone(),
        restrictions: restrictions.clone(),
        ..Setup::new(home.clone(), install.clone(), config::load(home, &instance.env))
    }
}

/// The Hermes process that stands for `instance`.
pub fn spec<'a>(instance: &'a Instance, setup: &'a Setup) -> Result<Spec<'a>, BridgeError> {
    let install = setup.install.as_ref().map_err(|_| BridgeError::NoInstall)?;
    if setup.settings.is_incomplete() {
        return Err(BridgeError::SettingsNotRead);
    }
    Ok(Spec {
        install,
        home: &setup.home,
        launch_home: &setup.launch_home,
        env: &instance.env,
        settings: &setup.settings,
        restrictions: &setup.restrictions,
        as_gateway: instance.is_next() || instance.gateway().is_some(),
    })
}

impl<'a> Inventory<'a> {
    /// Hermes loads while the caller does other things.
    pub fn start(collector: Collector<'a>, instance: &'a Instance, setup: &Setup) -> Self {
        collector.workspace.link_downloads(&setup.settings.env);
        let bridge = spec(instance, setup).and_then(|spec| Bridge::for_questions(spec, collector.workspace));
        Self { collector, instance, bridge }
    }

    pub fn ask<R: Request>(&mut self, request: &R) -> Result<R::Answer, BridgeError> {
        self.bridge.as_mut().map_err(|error| error.clone())?.ask(request, self.collector.deadline)
    }

    /// Fills in Hermes's answers, and what follows from them without running anything.
    pub fn add_route(&mut self, setup: &mut Setup) {
        let Collector { workspace, deadline, .. } = self.collector;
        let platform = &self.platforms(setup)[0];
        let question = Questions { browser_keys: &setup.settings.keys(&["browser"]), platform };
        (setup.answers, setup.times.backend) = timed(|| self.ask(&question));
        if let Ok(answers) = &mut setup.answers {
            let imposed = guard_variables(workspace.root(), &setup.settings.env);
            setup.settings.adopt(&answers.env, &imposed.iter().map(|(name, _)| *name).collect::<Vec<_>>());
            setup.generation = Generation::identify(answers);
            setup.code_changed = source::code_changed(&answers.source);
            setup.commit = source::checked_out(&answers.source);
            if route::is_in_doubt(&setup.settings, answers) {
                answers.watched_route = self.ask(&WatchRoute { is_exec: answers.exec_mode }).ok();
            }
        }
        setup.route = route::resolve(&setup.settings, setup.answers.as_ref().ok(), setup.generation);
        setup.helper_options = helper_options::read(setup);
        setup.browser = browser::find(setup, &helper::environment(setup));
        let table = workspace.earlier_processes();
        // A browser that the doctor had no time to ask is not blamed. The launch is unknown then.
        setup.profile_lock =
            profile_lock::find(setup, table, |address| cdp::answers(address, deadline) != Some(false));
    }

    pub fn tools(&mut self, setup: &Setup) -> Result<Tools, BridgeError> {
        setup.answers.as_ref().map_err(BridgeError::clone)?;
        let options = self.collector.options;
        let (platforms, named) = (self.platforms(setup), options.required_platform());
        let jobs = options.judged_jobs(&setup.settings).iter().map(|job| job.toolsets.as_deref()).collect();
        self.ask(&ListTools { platforms: &platforms, named, jobs, is_exec: setup.route.exec_mode })
    }

    /// The platforms to ask about. The first is the one that matters most.
    fn platforms(&self, setup: &Setup) -> Vec<String> {
        let first = self.collector.options.required_platform().into_iter().chain(&self.instance.platforms);
        first.cloned().chain(["cli".to_owned()]).chain(setup.settings.keys(&["platform_toolsets"])).collect()
    }
}

pub fn programs(Collector { workspace, deadline, .. }: Collector<'_>, setup: &Setup) -> Programs {
    if setup.lacks_hermes() {
        return Programs {
            helper: Helper::default(),
            browser: setup.browser.clone(),
            times: Default::default(),
        };
    }
    let env = helper::environment(setup);
    let (helper, helper_time) = timed(|| helper::inspect(setup, &env, workspace, deadline));
    let (browser, browser_time) = timed(|| browser::with_version(setup, &env, workspace, deadline));
    Programs { helper, browser, times: [helper_time, browser_time] }
}

/// A release that cannot name its programs shows them by starting them.
pub fn add_launched_programs(Collector { workspace, deadline, .. }: Collector<'_>, setup: &mut Setup) {
    let env = helper::environment(setup);
    setup.helper = helper::as_launched(setup, &env, workspace, deadline);
    setup.browser = browser::as_launched(setup, &env);
    setup.browser = browser::with_version(setup, &env, workspace, deadline);
    setup.route.is_observed |= setup.launch.page_load().is_some();
}
