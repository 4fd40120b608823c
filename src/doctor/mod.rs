//! Gathers the facts: in what order, what overlaps, and by when.

mod chain;
mod subject;

use std::sync::mpsc;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;

pub use self::chain::{Chain, Examiner, McpRoute, Reach};
pub use self::subject::{Origin, Subject};
use crate::hermes::install::Install;
use crate::hermes::leftovers::{self, Leftover};
use crate::hermes::live::{self, Census, Live, Role};
use crate::hermes::logs::Logs;
use crate::hermes::settings::Settings;
use crate::hermes::skills;
use crate::hermes::state_db::{self, Conversation};
use crate::host::deadline::Deadline;
use crate::host::env::Env;
use crate::host::os;
use crate::host::system::System;
use crate::host::workspace::Workspace;
use crate::options::{DEFAULT_TIMEOUT, Options, Target};
use crate::probe::fixture::Fixture;
use crate::render::progress::Progress;

/// Each process with an environment of its own costs a Python interpreter.
const PROCESS_LIMIT: usize = 8;
/// Time past the deadline for giving things back, such as a cloud session.
const GRACE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone)]
pub struct Facts {
    pub options: Options,
    pub now: Timestamp,
    pub subject: Subject,
    pub system: System,
    /// Links 1 to 4 in the subject's environment.
    pub chain: Chain,
    pub census: Census,
    /// One for each of the census's processes.
    pub views: Vec<View>,
    pub logs: Logs,
    pub conversations: Result<Vec<Conversation>, String>,
    pub leftovers: Vec<Leftover>,
    /// Browser tools that skills name, and where; read for `--deep` only.
    pub skill_tools: Vec<(String, String)>,
    pub gateway_time: Duration,
    pub conversation_time: Duration,
}

/// Links 1 to 4 as a live process's environment has them.
#[derive(Debug, Clone)]
pub enum View {
    /// Its install and environment are the subject's, and so are its answers.
    Same,
    Own(Box<Chain>),
    Unknown(String),
}

pub fn gather(options: &Options, progress: &Progress) -> Result<Facts> {
    let deadline = Deadline::after(options.timeout);
    progress.show("Looking for Hermes");
    let subject = Subject::find(&options.target, options.preflight)?;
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
        examine(options, subject, workspace, progress, deadline)
    })
}

fn examine(
    options: &Options,
    mut subject: Subject,
    workspace: &Workspace,
    progress: &Progress,
    deadline: Deadline,
) -> Result<Facts> {
    let census = Census::take(&subject.home, workspace.earlier_processes(), deadline);
    if options.preflight {
        subject.prepare_for_restart(census.gateway());
    }
    let fixture = Fixture::serve().context("cannot listen on 127.0.0.1")?;
    let platforms: Vec<_> = census.platforms.iter().chain(&options.platform).cloned().collect();
    let examiner = Examiner {
        home: &subject.home,
        platforms: &platforms,
        as_gateway: options.preflight,
        options,
        fixture: &fixture,
        workspace,
        progress,
        deadline,
    };

    let facts = thread::scope(|scope| {
        let views: Vec<_> = (census.processes.iter().enumerate())
            .map(|(count, live)| {
                let subject = &subject;
                scope.spawn(move || timed(|| view(live, subject, examiner, count < PROCESS_LIMIT)))
            })
            .collect();
        let system = scope.spawn(|| System::inspect(workspace, &subject.env, deadline));
        let records = scope.spawn(|| {
            let since = census.processes.iter().map(|live| live.process.started).min();
            let logs = since.map(|since| Logs::read(&subject.home.path, since, deadline)).unwrap_or_default();
            (
                logs,
                timed(|| state_db::conversations(&subject.home.path, options.session.as_deref(), deadline)),
            )
        });
        let chain = examiner.examine(
            subject.install.clone(),
            &subject.env,
            if options.quick { Reach::FarEnds } else { Reach::Pages },
        );

        progress.show("Checking running processes");
        let (views, times): (Vec<_>, Vec<_>) = views.into_iter().map(join).unzip();
        let (logs, (conversations, conversation_time)) = join(records);
        let skill_tools = options.deep.then(|| skills::named_tools(&subject.home.path));
        Facts {
            options: options.clone(),
            now: Timestamp::now(),
            subject: subject.clone(),
            system: join(system),
            chain,
            census: census.clone(),
            views,
            logs,
            conversations,
            leftovers: leftovers::find(workspace.earlier_processes(), subject.account.uid, |pid| {
                os::environment(pid).ok()
            }),
            skill_tools: skill_tools.into_iter().flatten().collect(),
            gateway_time: times.into_iter().max().unwrap_or_default(),
            conversation_time,
        }
    });
    if !facts.chain.mcp.is_empty() {
        workspace.dismiss();
    }
    Ok(facts)
}

/// Asks Hermes again as `live` would, and uses a browser only where a variable could make a difference.
fn view(live: &Live, subject: &Subject, examiner: Examiner<'_>, is_affordable: bool) -> View {
    let env = match &live.env {
        _ if examiner.options.preflight => return View::Same,
        Ok(env) => env,
        Err(why) => return View::Unknown(format!("its environment cannot be read: {why}")),
    };
    let install = Install::of_process(&live.process.argv, env).map_or_else(|| subject.install.clone(), Ok);
    let is_same_install =
        install.as_ref().ok().zip(subject.install.as_ref().ok()).is_some_and(|(a, b)| a.is_same(b));
    let loaded = |env: &Env| Settings::load(&subject.home, env).env;
    let differing = live::differences(&loaded(&subject.env), &loaded(env));
    let as_gateway = live.role == Role::Gateway;
    let gains_path = as_gateway && !env.path().contains(&"/usr/bin".into());
    if is_same_install && differing.is_empty() && !gains_path {
        return View::Same;
    }
    if !is_affordable {
        return View::Unknown(format!("only {PROCESS_LIMIT} processes are examined"));
    }
    let could_matter =
        !is_same_install || differing.iter().any(|name| name != "PATH" && live::bears_on_browsing(name));
    let reach = match (could_matter, examiner.options.quick) {
        (false, _) => Reach::Disk,
        (true, true) => Reach::FarEnds,
        (true, false) => Reach::Pages,
    };
    let plain = Options { timeout: examiner.options.timeout, ..Options::default() };
    View::Own(Box::new(
        Examiner { as_gateway, options: &plain, progress: &Progress::hidden(), ..examiner }
            .examine(install, env, reach),
    ))
}

/// Only what Hermes says and what is on disk.
pub fn glance(target: &Target) -> Result<(Subject, Chain)> {
    let options = Options { timeout: DEFAULT_TIMEOUT, ..Options::default() };
    let subject = Subject::find(target, false)?;
    let workspace = Workspace::create().context("cannot create a temporary folder")?;
    let examiner = Examiner {
        home: &subject.home,
        platforms: &[],
        as_gateway: false,
        options: &options,
        fixture: &Fixture::serve()?,
        workspace: &workspace,
        progress: &Progress::hidden(),
        deadline: Deadline::after(options.timeout),
    };
    let chain = examiner.examine(subject.install.clone(), &subject.env, Reach::Disk);
    Ok((subject, chain))
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

fn join<T>(handle: ScopedJoinHandle<'_, T>) -> T {
    handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
