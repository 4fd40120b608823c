//! Gathers the facts: in what order, what overlaps, and by when.

mod setup;
mod target;

use std::sync::mpsc;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;

use self::setup::Collector;
use crate::cli::progress::Progress;
use crate::facts::{
    DEFAULT_TIMEOUT, Depth, Env, Facts, HermesProcess, Options, ProcessSetup, Role, Selection, Setup, Target,
    bears_on_browsing, differences,
};
use crate::hermes::history::{logs, state_db};
use crate::hermes::process::{self, leftovers};
use crate::hermes::{config, install, skills};
use crate::net::fixture::Fixture;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{os, system};

/// Each process with an environment of its own costs a Python interpreter.
const PROCESS_LIMIT: usize = 8;
/// Time past the deadline for giving things back, such as a cloud session.
const GRACE: Duration = Duration::from_secs(15);

pub fn gather(options: &Options, progress: &Progress) -> Result<Facts> {
    let deadline = Deadline::after(options.timeout);
    progress.show("Looking for Hermes");
    let target = target::find(&options.selection, options.preflight)?;
    let workspace = Workspace::create().context("cannot create a temporary folder")?;
    let (finished, waiting) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // No deadline reaches a read from a dead network mount.
        let workspace = &workspace;
        scope.spawn(move || {
            if waiting.recv_timeout(options.timeout + GRACE) == Err(mpsc::RecvTimeoutError::Timeout) {
                workspace.clear();
                eprintln!("hermes-browser: gave up on a system call that never returned");
                std::process::exit(2);
            }
        });
        let _finished = finished;
        examine(options, target, workspace, progress, deadline)
    })
}

fn examine(
    options: &Options,
    mut target: Target,
    workspace: &Workspace,
    progress: &Progress,
    deadline: Deadline,
) -> Result<Facts> {
    let running = process::find(&target.home, workspace.earlier_processes(), deadline);
    if options.preflight {
        target::prepare_for_restart(&mut target, running.gateway());
    }
    let fixture = Fixture::serve().context("cannot listen on 127.0.0.1")?;
    let platforms: Vec<_> = running.platforms.iter().chain(&options.platform).cloned().collect();
    let collector = Collector {
        home: &target.home,
        platforms: &platforms,
        as_gateway: options.preflight,
        options,
        fixture: &fixture,
        workspace,
        progress,
        deadline,
    };

    let facts = thread::scope(|scope| {
        let process_setups: Vec<_> = (running.processes.iter().enumerate())
            .map(|(count, live)| {
                let target = &target;
                scope.spawn(move || timed(|| view(live, target, collector, count < PROCESS_LIMIT)))
            })
            .collect();
        let system = scope.spawn(|| system::inspect(workspace, &target.env, deadline));
        let records = scope.spawn(|| {
            let since = running.processes.iter().map(|live| live.process.started).min();
            let logs = since.map(|since| logs::read(&target.home.path, since, deadline)).unwrap_or_default();
            (logs, timed(|| state_db::conversations(&target.home.path, options.session.as_deref(), deadline)))
        });
        let setup = collector.examine(
            target.install.clone(),
            &target.env,
            if options.quick { Depth::Connections } else { Depth::Pages },
        );

        progress.show("Checking running processes");
        let (process_setups, times): (Vec<_>, Vec<_>) = process_setups.into_iter().map(join).unzip();
        let (logs, (conversations, conversation_time)) = join(records);
        let skill_tools = options.deep.then(|| skills::named_tools(&target.home.path));
        Facts {
            options: options.clone(),
            now: Timestamp::now(),
            target: target.clone(),
            system: join(system),
            setup,
            running: running.clone(),
            process_setups,
            logs,
            conversations,
            leftovers: leftovers::find(workspace.earlier_processes(), target.account.uid, |pid| {
                os::environment(pid).ok()
            }),
            skill_tools: skill_tools.into_iter().flatten().collect(),
            gateway_time: times.into_iter().max().unwrap_or_default(),
            conversation_time,
        }
    });
    if !facts.setup.mcp.is_empty() {
        workspace.dismiss();
    }
    Ok(facts)
}

/// Asks Hermes again as `live` would, and uses a browser only where a variable could make a difference.
fn view(
    live: &HermesProcess,
    target: &Target,
    collector: Collector<'_>,
    is_affordable: bool,
) -> ProcessSetup {
    let env = match &live.env {
        _ if collector.options.preflight => return ProcessSetup::Same,
        Ok(env) => env,
        Err(why) => return ProcessSetup::Unknown(format!("its environment cannot be read: {why}")),
    };
    let install = install::of_process(&live.process.argv, env).map_or_else(|| target.install.clone(), Ok);
    let is_same_install =
        install.as_ref().ok().zip(target.install.as_ref().ok()).is_some_and(|(a, b)| a.is_same(b));
    let loaded = |env: &Env| config::load(&target.home, env).env;
    let differing = differences(&loaded(&target.env), &loaded(env));
    let as_gateway = live.role == Role::Gateway;
    let gains_path = as_gateway && !env.path().contains(&"/usr/bin".into());
    if is_same_install && differing.is_empty() && !gains_path {
        return ProcessSetup::Same;
    }
    if !is_affordable {
        return ProcessSetup::Unknown(format!("only {PROCESS_LIMIT} processes are examined"));
    }
    let could_matter =
        !is_same_install || differing.iter().any(|name| name != "PATH" && bears_on_browsing(name));
    let depth = match (could_matter, collector.options.quick) {
        (false, _) => Depth::Files,
        (true, true) => Depth::Connections,
        (true, false) => Depth::Pages,
    };
    let plain = Options { timeout: collector.options.timeout, ..Options::default() };
    ProcessSetup::Own(Box::new(
        Collector { as_gateway, options: &plain, progress: &Progress::hidden(), ..collector }
            .examine(install, env, depth),
    ))
}

/// Only what Hermes says and what is on disk.
pub fn glance(selection: &Selection) -> Result<(Target, Setup)> {
    let options = Options { timeout: DEFAULT_TIMEOUT, ..Options::default() };
    let target = target::find(selection, false)?;
    let workspace = Workspace::create().context("cannot create a temporary folder")?;
    let collector = Collector {
        home: &target.home,
        platforms: &[],
        as_gateway: false,
        options: &options,
        fixture: &Fixture::serve()?,
        workspace: &workspace,
        progress: &Progress::hidden(),
        deadline: Deadline::after(options.timeout),
    };
    let setup = collector.examine(target.install.clone(), &target.env, Depth::Files);
    Ok((target, setup))
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

fn join<T>(handle: ScopedJoinHandle<'_, T>) -> T {
    handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
