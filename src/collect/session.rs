//! What outlasts one collection: the home, and the rights of its owner.

use std::collections::BTreeMap;
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::collection::{self, Subject};
use super::collector::{Collector, OnProgress};
use super::launches::Launches;
use super::target::{self, Owner};
use super::{inspection, search};
use crate::facts::{Depth, EditedFiles, Env, Facts, Goal, Home, LoginPlace, LoginWindow, Options, Setup};
use crate::hermes::process::memory::OpenedMemory;
use crate::hermes::{helper, home};
use crate::net::fixture::Fixture;
use crate::routes::login;
use crate::sys::deadline::{self, Deadline};
use crate::sys::workspace::Workspace;
use crate::sys::{account, env, files};

/// Time past the deadline for giving things back, such as a cloud session.
const GRACE: Duration = Duration::from_secs(15);
/// What a search leaves of the run's time, for the questions to the system that follow it.
const INSPECTION_TIME: Duration = Duration::from_secs(4);

pub struct Session {
    owner: Owner,
    opened: OpenedMemory,
}

/// One collection of facts.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub options: &'a Options,
    /// How far links 1 to 4 are checked.
    pub depth: Depth,
    pub deadline: Deadline,
    pub progress: OnProgress<'a>,
    /// Present where several profiles are examined, one after another.
    pub launches: Option<&'a Launches>,
}

impl<'a> Run<'a> {
    pub fn new(options: &'a Options, progress: OnProgress<'a>) -> Self {
        Self {
            options,
            depth: options.depth(),
            deadline: Deadline::after(options.timeout),
            progress,
            launches: None,
        }
    }

    /// Searches for the cause of each of the `failed` goals, which are given with their instances' places in `facts`.
    pub fn search(&self, facts: &mut Facts, failed: &[(usize, Goal)]) -> Result<()> {
        let options = facts.options.clone();
        Run { options: &options, deadline: self.deadline.leaving(INSPECTION_TIME), ..*self }
            .with_collector(|collector| search::explain(collector, facts, failed))
    }

    /// Asks the system about the parts of the `wanted` instances, which are given by their places in `facts`.
    pub fn inspect(&self, facts: &mut Facts, wanted: &[usize]) -> Result<()> {
        self.with_collector(|collector| inspection::add(collector, facts, wanted))
    }

    /// Shows `url` to a person until `wait` returns. With its result comes whether the site has set a session cookie.
    pub fn show_login<T>(
        &self,
        place: &LoginPlace,
        url: &str,
        setup: &Setup,
        wait: impl FnOnce(&LoginWindow) -> T,
    ) -> Result<(T, bool)> {
        let (mut env, callers) = (helper::environment(setup), env::current());
        for name in ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"] {
            callers.get(name).inspect(|value| env.set(name, value));
        }
        let shown = self.with_collector(|collector| {
            collector.workspace.link_downloads(&env);
            login::show(place, url, (collector.workspace, &env, collector.deadline), wait)
        })?;
        shown.map_err(|error| anyhow!("the page could not be shown: {error}"))
    }

    /// Gives `work` a workspace, which is gone again whatever happens.
    fn with_collector<T>(&self, work: impl FnOnce(Collector<'_>) -> T) -> Result<T> {
        let Self { options, deadline, progress, .. } = *self;
        deadline::interruptible(|| {
            let workspace = OnceLock::new();
            with_watchdog(deadline.remaining() + GRACE, &workspace, || {
                let created = Workspace::create().context("cannot create a temporary folder")?;
                let fixture = Fixture::serve().context("cannot listen on 127.0.0.1")?;
                let workspace = workspace.get_or_init(|| created);
                Ok(work(Collector { options, fixture: &fixture, workspace, progress, deadline }))
            })
        })?
    }
}

impl Session {
    /// Finds the home. Root becomes its owner, for good.
    pub fn open(options: &Options) -> Result<Self> {
        with_watchdog(options.timeout + GRACE, &OnceLock::new(), || {
            let may_inspect = account::is_root() && !options.no_inspect;
            let opened =
                if may_inspect { OpenedMemory::of_all_hermes_processes() } else { OpenedMemory::default() };
            Ok(Self { owner: target::become_owner(&options.selection, options.preflight)?, opened })
        })
    }

    /// For a container that has just started, whose entry point has yet to choose Hermes's user and variables.
    pub fn open_when_hermes_runs(options: &Options, limit: Duration) -> Result<Self> {
        Deadline::after(limit).retry(target::main_hermes_process);
        Self::open(options)
    }

    pub fn home(&self) -> &Home {
        &self.owner.home
    }

    /// The names of all profiles. A default one without settings is only the folder of the others.
    pub fn profiles(&self) -> Vec<String> {
        let mut profiles = home::profiles(self.home());
        if profiles.len() > 1
            && !files::present(&profiles[0].config())
            && !files::present(&profiles[0].dotenv())
        {
            profiles.remove(0);
        }
        profiles.into_iter().map(|home| home.profile).collect()
    }

    pub fn choose_profile(&mut self, name: &str) {
        self.owner.home = self.home().clone().with_profile(name, "--all");
    }

    /// The same rights, for another profile.
    pub fn for_profile(&self, name: &str) -> Self {
        let mut owner = self.owner.clone();
        owner.home = owner.home.with_profile(name, "--profile");
        Self { owner, opened: OpenedMemory::default() }
    }

    pub fn env(&self) -> &Env {
        &self.owner.env
    }

    pub fn started_as_root(&self) -> bool {
        self.owner.started_as_root
    }

    pub fn facts(&self, run: &Run<'_>) -> Result<Facts> {
        (run.progress)("Looking for Hermes");
        self.collect(run, Subject::AsItIs { earlier: run.launches })
    }

    /// The facts as they would be with the `edited` settings, after a restart. No file is changed.
    pub fn trial(&self, run: &Run<'_>, edited: &EditedFiles) -> Result<Facts> {
        let options =
            Options { no_inspect: true, session: None, requires_gateway: false, ..run.options.clone() };
        let facts =
            self.collect(&Run { options: &options, progress: &|_| (), ..*run }, Subject::Trial(edited))?;
        Ok(Facts { histories: BTreeMap::new(), ..facts })
    }

    fn collect(&self, run: &Run<'_>, subject: Subject<'_>) -> Result<Facts> {
        run.with_collector(|collector| {
            collection::collect(collector, self.owner.clone(), &self.opened, run.depth, subject)
        })?
    }
}

/// No deadline reaches a read from a dead network mount, so a second thread ends such a run.
fn with_watchdog<T>(limit: Duration, workspace: &OnceLock<Workspace>, work: impl FnOnce() -> T) -> T {
    let (finished, waiting) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if waiting.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
                workspace.get().inspect(|workspace| workspace.clear());
                eprintln!("hermes-browser: gave up on a system call that never returned");
                std::process::exit(2);
            }
        });
        let _finished = finished;
        work()
    })
}
