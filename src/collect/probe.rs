//! A probe is one launch: an instance, some changes to it, and tasks. Every launch of Hermes is one.

use std::sync::OnceLock;
use std::thread;

use super::collector::Collector;
use super::inventory::{self, Inventory, Programs};
use super::threads::{join, timed};
use super::{overrides, servers};
use crate::facts::{
    BridgeError, BrowserSource, ChildOutput, Depth, DrillSet, Goal, Instance, Launch, LinkTimes, McpServer,
    NotTried, Outcome, Override, Setup, Tasks, sandbox_bypass_blocker, wants_builtin,
};
use crate::hermes::bridge::Bridge;
use crate::hermes::bridge::request::DescribeVision;
use crate::hermes::{helper, paths};
use crate::routes::{self, local};
use crate::sys::system;

pub struct Probe<'a> {
    instance: &'a Instance,
    changes: &'a [Override],
    tasks: Tasks,
}

impl<'a> Probe<'a> {
    /// The instance as it is.
    pub fn new(instance: &'a Instance, tasks: Tasks) -> Self {
        Self { instance, changes: &[], tasks }
    }

    /// A change may take a proxy or a blocklist away, so this probe can neither visit a real site nor pay.
    pub fn with_changes(instance: &'a Instance, changes: &'a [Override], drills: Option<DrillSet>) -> Self {
        Self { instance, changes, tasks: Tasks { drills, ..Tasks::default() } }
    }

    /// With the least tasks that show whether `goal` is met.
    pub fn for_goal(instance: &'a Instance, changes: &'a [Override], goal: &Goal) -> Self {
        Self::with_changes(instance, changes, matches!(goal, Goal::Step(_)).then_some(DrillSet::Workflow))
    }

    /// Takes the whole inventory, and tries every route meanwhile.
    pub fn examine(&self, collector: Collector<'_>, depth: Depth) -> Setup {
        (collector.progress)("Asking Hermes");
        self.run(collector, depth, |instance, mut setup| {
            let mut inventory = Inventory::start(collector, instance, &setup);
            let driven = (depth == Depth::Pages).then(|| start_driven(collector, instance, &setup));
            inventory.add_route(&mut setup);
            let mut setup = try_all_routes(collector, instance, setup, inventory, driven);
            if !setup.generation.is_known {
                inventory::add_launched_programs(collector, &mut setup);
            }
            setup.unusable_paths = paths::unusable(&setup, instance.supervisor(), instance.is_next());
            setup
        })
    }

    /// Does only what shows whether `goal` is met. The route and its guards are still decided anew.
    pub fn try_goal(&self, collector: Collector<'_>, goal: &Goal) -> Setup {
        self.run(collector, Depth::Pages, |instance, mut setup| {
            let mut inventory = Inventory::start(collector, instance, &setup);
            let needs_browser = matches!(goal, Goal::Page | Goal::Step(_));
            let driven = needs_browser.then(|| start_driven(collector, instance, &setup));
            inventory.add_route(&mut setup);
            match goal {
                Goal::Page | Goal::Step(_) => {
                    setup.launch = launch(collector, &setup, driven);
                    if goal.outcome(&setup) == Outcome::Unknown {
                        let Programs { helper, browser, .. } = inventory::programs(collector, &setup);
                        (setup.helper, setup.browser) = (helper, browser);
                    }
                }
                Goal::Tools => setup.tools = inventory.tools(&setup),
                Goal::Server(name) => {
                    let wanted = |server: &McpServer| server.name == *name;
                    setup.mcp = servers::check(collector, instance, &setup, &mut inventory, wanted);
                }
            }
            setup
        })
    }

    /// Hands `work` the changed instance, and what its files say.
    fn run(
        &self,
        collector: Collector<'_>,
        depth: Depth,
        work: impl FnOnce(&Instance, Setup) -> Setup,
    ) -> Setup {
        let start = |instance| Setup { depth, tasks: self.tasks.clone(), ..inventory::from_files(instance) };
        if self.changes.is_empty() {
            return work(self.instance, start(self.instance));
        }
        match &overrides::apply(self.instance, self.changes, collector.workspace) {
            Ok(changed) => work(changed, start(changed)),
            Err(error) => Setup {
                answers: Err(BridgeError::Ended(ChildOutput::not_started(error))),
                ..start(self.instance)
            },
        }
    }
}

/// The Hermes that drives the browser is not the one that answers questions, whose caches would mislead it.
fn start_driven(collector: Collector<'_>, instance: &Instance, setup: &Setup) -> Result<Bridge, BridgeError> {
    Bridge::for_browsing(inventory::spec(instance, setup)?, collector.workspace)
}

/// Tries the built-in route. Without `driven`, no page is loaded.
fn launch(collector: Collector<'_>, setup: &Setup, driven: Option<Result<Bridge, BridgeError>>) -> Launch {
    (collector.progress)("Loading a page");
    let driven = driven.map(|bridge| can_be_driven(setup).and(bridge).map_err(NotTried::from));
    routes::launch(collector.attempt(setup), driven)
}

/// A Hermes that fails as it chooses its route is not driven, nor one whose settings cannot be copied.
fn can_be_driven(setup: &Setup) -> Result<(), BridgeError> {
    let answers = setup.answers.as_ref().map_err(BridgeError::clone)?;
    if !setup.settings.own.problems.is_empty() {
        return Err(BridgeError::SettingsNotRead);
    }
    match &answers.route {
        Ok(_) | Err(BridgeError::MissingNames(_)) => Ok(()),
        Err(error) => Err(error.clone()),
    }
}

fn try_all_routes(
    collector: Collector<'_>,
    instance: &Instance,
    setup: Setup,
    mut inventory: Inventory<'_>,
    driven: Option<Result<Bridge, BridgeError>>,
) -> Setup {
    let servers = McpServer::all(&setup.settings);
    let is_builtin_wanted = OnceLock::<bool>::new();
    let launch_if_wanted = || {
        // Without MCP servers the built-in route is wanted, whatever the tool list says.
        let is_wanted = setup.depth > Depth::Files && (servers.is_empty() || *is_builtin_wanted.wait());
        if is_wanted { launch(collector, &setup, driven) } else { Launch::default() }
    };
    let run_programs = || {
        let programs = inventory::programs(collector, &setup);
        (bare_helper(collector, &setup, &programs), programs)
    };
    let ((bare_helper, programs), (launch, launching), (tools, listing), child_runs, vision, mcp) =
        thread::scope(|scope| {
            let programs = scope.spawn(run_programs);
            let launch = scope.spawn(|| timed(launch_if_wanted));
            let (tools, listing) = timed(|| inventory.tools(&setup));
            let child_runs = inventory.bridge.iter().flat_map(|bridge| bridge.child_runs.clone()).collect();
            is_builtin_wanted.get_or_init(|| wants_builtin(tools.as_ref().ok(), servers.iter()));
            let vision = (setup.tasks.is_deep() && tools.is_ok())
                .then(|| inventory.ask(&DescribeVision { may_pay: setup.tasks.may_pay }));
            let mcp = match &tools {
                Ok(tools) => {
                    servers::check(collector, instance, &setup, &mut inventory, |server| server.is_on(tools))
                }
                Err(_) => Vec::new(),
            };
            drop(inventory);
            (join(programs), join(launch), (tools, listing), child_runs, vision, mcp)
        });
    let Programs { helper, browser, times: [helper_time, browser_time] } = programs;
    let times = LinkTimes {
        backend: setup.times.backend + listing,
        helper: helper_time,
        browser: browser_time,
        launch: launching,
    };
    Setup { tools, child_runs, helper, browser, launch, bare_helper, mcp, vision, times, ..setup }
}

/// The helper as a person would run it. That differs from Hermes's launch only where Hermes alone drops the sandbox.
fn bare_helper(collector: Collector<'_>, setup: &Setup, programs: &Programs) -> Option<Result<(), String>> {
    let launches_helper = setup.depth == Depth::Pages
        && setup.route.kind().browser == BrowserSource::Checked
        && setup.generation.uses_agent_browser
        && setup.generation.is_known;
    let env = helper::environment(setup);
    let system = system::read(&env);
    let only_hermes_drops_sandbox = system.hermes_bypasses()
        && system.helper_bypass(&env).is_none()
        && sandbox_bypass_blocker(&setup.settings).is_none();
    if !(launches_helper && only_hermes_drops_sandbox) {
        return None;
    }
    let helper = programs.helper.chosen.as_ref().filter(|helper| helper.works())?;
    let browser = &programs.browser.launched.as_ref().filter(|browser| browser.fault.is_none())?.path;
    local::Bare { attempt: collector.attempt(setup), env: &env, browser, drops_sandbox: false }
        .run_helper(&helper.command())
}
