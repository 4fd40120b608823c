//! Collects the facts: what runs when, what runs side by side, and by when it must end.

mod experiments;
mod homes;
mod instances;
mod launches;
mod likeness;
mod preflight;
mod running;
mod session;
mod setup;
mod target;

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::homes::{FoundHome, all_homes};
use self::instances::Chosen;
pub use self::launches::Launches;
pub use self::session::{Run, Session};
use self::setup::Collector;
use self::target::Owner;
use crate::facts::{Depth, Facts, HermesProcess, History, Home, Options, Target};
use crate::hermes::process::memory::OpenedMemory;
use crate::hermes::process::{self, daemons, leftovers};
use crate::hermes::{history, skills};
use crate::net::cdp;
use crate::sys::deadline::Deadline;
use crate::sys::{os, system};

/// Is told what the doctor is waiting for.
pub type Progress<'a> = &'a (dyn Fn(&'static str) + Sync);

fn collect(collector: Collector<'_>, owner: Owner, opened: &OpenedMemory, depth: Depth) -> Result<Facts> {
    let Collector { options, workspace, deadline, .. } = collector;
    let running = process::find(&owner.home, workspace.earlier_processes(), deadline);
    let (target, install) = owner.into_target(&options.selection, &running, workspace, deadline)?;
    let (options, running) = instances::narrow(options, running, &target);
    let running = if depth == Depth::Files { Vec::new() } else { running };
    let collector = Collector { options: &options, ..collector };
    let chosen = instances::choose(collector, &target, install, &running);
    Ok(examine(collector, target, chosen, opened, depth))
}

/// Reads the histories and the host while the instances are launched.
fn examine(
    collector: Collector<'_>,
    target: Target,
    chosen: Chosen,
    opened: &OpenedMemory,
    depth: Depth,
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
            daemons::find(table, target.account.uid, environment, |address| cdp::answers(address, deadline))
        });
        let instances = instances::in_order_of_use(instances, histories);
        let (instances, memory_time) = running::while_reading(collector, instances, opened, |instances| {
            launches::examine(collector, instances, depth)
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
        survive(|| history::read(home, &serving, options.session.as_deref(), deadline))
            .unwrap_or_else(|| History { database_error: Some(CRASHED.into()), ..History::default() })
    };
    homes.into_iter().map(|(profile, home)| (profile.clone(), read(home))).collect()
}

const CRASHED: &str = "the doctor had an internal error";

/// `None` if `work` panics, so that the rest of the report survives.
fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

/// Runs `work` on every item at once, and returns the results in order.
fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(join).collect()
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}
