//! One collection of facts, from finding the instances to reading their histories.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::collector::Collector;
use super::instances::{self, Chosen};
use super::launches::{self, Launches};
use super::target::Owner;
use super::threads::{CRASHED, catch_panic, join, timed};
use super::{overrides, running};
use crate::facts::{
    Depth, EditedFiles, Facts, HermesProcess, History, Home, Options, Override, Target, Tasks,
};
use crate::hermes::process::memory::OpenedMemory;
use crate::hermes::process::{self, daemons, leftovers};
use crate::hermes::{history, skills};
use crate::net::cdp;
use crate::sys::deadline::Deadline;
use crate::sys::{os, system};

/// What is examined. Settings that are only tried get no tasks, so they can neither visit a site nor pay.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The machine as it is. `earlier` are the launches of other profiles, which this one may share.
    AsItIs { earlier: Option<&'a Launches> },
    /// The machine with these files in place of its own.
    Trial(&'a EditedFiles),
}

pub fn collect(
    collector: Collector<'_>,
    owner: Owner,
    opened: &OpenedMemory,
    depth: Depth,
    subject: Subject<'_>,
) -> Result<Facts> {
    let Collector { options, workspace, deadline, .. } = collector;
    let running = process::find(&owner.home, workspace.earlier_processes(), deadline);
    let (target, install) = owner.into_target(&options.selection, &running, workspace, deadline)?;
    let (options, running) = instances::narrow(options, running, &target);
    let running = if depth == Depth::Files { Vec::new() } else { running };
    let collector = Collector { options: &options, ..collector };
    let mut chosen = instances::choose(collector, &target, install, &running);
    let plan = match subject {
        Subject::AsItIs { earlier } => launches::LaunchPlan { depth, tasks: options.tasks(), earlier },
        Subject::Trial(files) => {
            for instance in &mut chosen.instances {
                *instance = overrides::apply(instance, &[Override::Files(files.clone())], workspace)?;
            }
            launches::LaunchPlan { depth, tasks: Tasks::default(), earlier: None }
        }
    };
    Ok(examine(collector, target, chosen, opened, &plan))
}

/// Reads the histories and the host while the instances are launched.
fn examine(
    collector: Collector<'_>,
    target: Target,
    chosen: Chosen,
    opened: &OpenedMemory,
    plan: &launches::LaunchPlan<'_>,
) -> Facts {
    let Collector { options, workspace, deadline, .. } = collector;
    let Chosen { instances, gateway_record } = chosen;
    let running: Vec<_> = instances.iter().filter_map(|instance| instance.process().cloned()).collect();
    let read = OnceLock::new();
    let histories = || &read.get_or_init(|| timed(|| histories(&target.home, &running, options, deadline))).0;

    let (instances, gateway_time, system, daemons) = thread::scope(|scope| {
        scope.spawn(histories);
        let system = scope.spawn(|| system::inspect(workspace, &target.env, deadline));
        let daemons = scope.spawn(|| {
            let (table, environment) = (workspace.earlier_processes(), |pid| os::environment(pid).ok());
            daemons::find(table, target.account.uid, environment, |address| {
                cdp::answers(address, deadline) != Some(false)
            })
        });
        let instances = instances::in_order_of_use(instances, histories);
        let (instances, memory_time) = running::while_reading(collector, instances, opened, |instances| {
            launches::examine(collector, instances, plan)
        });
        (instances, memory_time, join(system), join(daemons))
    });
    let (histories, conversation_time) = read.into_inner().unwrap_or_default();
    let skill_tools = options.deep.then(|| skills::named_tools(&target.home.path));
    let facts = Facts {
        options: options.clone(),
        now: Timestamp::now(),
        time_zone: TimeZone::system(),
        leftovers: leftovers::find(workspace.earlier_processes(), target.account.uid, |pid| {
            os::environment(pid).ok()
        }),
        daemons,
        skill_tools: skill_tools.into_iter().flatten().collect(),
        target,
        system,
        instances,
        gateway_record,
        histories,
        gateway_time,
        conversation_time,
    };
    if facts.setups().any(|setup| !setup.mcp.is_empty()) {
        workspace.terminate_processes();
    }
    facts
}

/// The history of the target's profile, and of every other that is served.
fn histories(
    target: &Home,
    running: &[HermesProcess],
    options: &Options,
    deadline: Deadline,
) -> BTreeMap<String, History> {
    let homes: BTreeMap<_, _> = running
        .iter()
        .map(|process| &process.home)
        .chain([target])
        .map(|home| (&home.profile, home))
        .collect();
    let read = |home: &Home| {
        let serving: Vec<_> = running.iter().filter(|process| process.home.profile == home.profile).collect();
        catch_panic(|| history::read(home, &serving, options.session.as_deref(), deadline))
            .unwrap_or_else(|| History { database_error: Some(CRASHED.into()), ..History::default() })
    };
    homes.into_iter().map(|(profile, home)| (profile.clone(), read(home))).collect()
}
