//! Collects the facts: what runs when, what runs side by side, and by when it must end.

mod experiments;
mod homes;
mod parent;
mod preflight;
mod processes;
mod proofs;
mod session;
mod setup;
mod target;

use std::collections::BTreeMap;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::experiments::setup_with_cause;
pub use self::homes::{FoundHome, all_homes};
pub use self::proofs::Proofs;
pub use self::session::{Run, Session};
use self::setup::{Collector, SetupRequest};
use self::target::Owner;
use crate::facts::{
    Depth, EnvOrigin, Facts, HermesProcess, History, Home, Options, Restrictions, Role, Target,
};
use crate::hermes::process::memory::OpenedMemory;
use crate::hermes::process::{self, leftovers};
use crate::hermes::{history, skills};
use crate::sys::deadline::Deadline;
use crate::sys::{os, system};

/// Is told what the doctor is waiting for.
pub type Progress<'a> = &'a (dyn Fn(&'static str) + Sync);

fn collect(collector: Collector<'_>, owner: Owner, opened: &OpenedMemory, depth: Depth) -> Result<Facts> {
    let Collector { options, workspace, deadline, .. } = collector;
    let mut running = process::find(&owner.home, workspace.earlier_processes(), deadline);
    let mut target = owner.into_target(&options.selection, &running, workspace, deadline)?;
    let parent = parent::find(&running, &target, options);
    let options = &parent
        .as_ref()
        .map_or_else(|| options.clone(), |parent| parent::narrow(options, parent, &target.env));
    if let Some(parent) = &parent {
        parent::adopt_environment(&mut target, parent);
        running = vec![parent.clone()];
    }
    let running =
        if depth == Depth::Files { Vec::new() } else { processes::select(running, &target, options) };
    Ok(examine(Collector { options, ..collector }, target, running, opened, depth))
}

fn examine(
    collector: Collector<'_>,
    mut target: Target,
    mut running: Vec<HermesProcess>,
    opened: &OpenedMemory,
    depth: Depth,
) -> Facts {
    let Collector { options, workspace, deadline, .. } = collector;
    let table = workspace.earlier_processes();
    let gateway = running
        .iter()
        .find(|process| process.role == Role::Gateway && process.home.path == target.home.path)
        .cloned();
    let gateway_record = process::recorded_gateway(&target.home, gateway.as_ref(), table, deadline);
    let restrictions = if options.preflight {
        preflight::switch_to_next_gateway(&mut target, gateway.as_ref(), collector)
    } else {
        Restrictions { working_folder: std::env::current_dir().ok(), ..Restrictions::default() }
    };
    let imitated = gateway
        .as_ref()
        .filter(|gateway| options.preflight || target.origin == EnvOrigin::Parent(gateway.pid()));
    let request = SetupRequest {
        launch_home: imitated.map_or(&target.home, |gateway| &gateway.launch_home),
        platforms: gateway_record.platforms.iter().chain(&options.platform).cloned().collect(),
        as_gateway: options.preflight || imitated.is_some(),
        ..request_for(&target, restrictions)
    };

    let (setup, system, (histories, conversation_time), (processes, gateway_time)) = thread::scope(|scope| {
        let setup = scope.spawn(|| setup_with_cause(collector, &request, depth));
        let system = scope.spawn(|| system::inspect(workspace, &target.env, deadline));
        let histories = timed(|| histories(&target.home, &running, options, deadline));
        running.retain(|process| {
            histories
                .0
                .get(&process.home.profile)
                .is_some_and(|history| processes::is_in_use(process, history))
        });
        let processes = timed(|| processes::inspect_all(collector, &target, &running, opened));
        (join(setup), join(system), histories, processes)
    });
    let skill_tools = options.deep.then(|| skills::named_tools(&target.home.path));
    let facts = Facts {
        options: options.clone(),
        now: Timestamp::now(),
        time_zone: TimeZone::system(),
        leftovers: leftovers::find(table, target.account.uid, |pid| os::environment(pid).ok()),
        skill_tools: skill_tools.into_iter().flatten().collect(),
        target,
        system,
        setup,
        processes,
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

fn request_for(target: &Target, restrictions: Restrictions) -> SetupRequest<'_> {
    SetupRequest {
        install: target.install.clone(),
        home: &target.home,
        launch_home: &target.home,
        env: &target.env,
        overrides: BTreeMap::new(),
        restrictions,
        service: target.service.as_ref().filter(|_| target.origin == EnvOrigin::Service),
        platforms: Vec::new(),
        as_gateway: false,
    }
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
        history::read(home, &serving, options.session.as_deref(), deadline)
    };
    homes.into_iter().map(|(profile, home)| (profile.clone(), read(home))).collect()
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
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
