//! An instance is one Hermes that could serve a user.

use std::path::PathBuf;

use super::{Account, Env, HermesProcess, Home, Memory, NotInspected, PluginRecord, Role, Service, Setup};

#[derive(Debug, Clone)]
pub struct Instance {
    pub kind: InstanceKind,
    pub relevance: Relevance,
    pub account: Account,
    /// The environment that it starts with.
    pub env: Env,
    /// The service that starts it, or that a gateway which was started by hand keeps from starting.
    pub service: Option<Service>,
    /// The platforms of which at least one must be able to browse. If empty, any will do.
    pub platforms: Vec<String>,
    /// The `hermes` command of its install, and whether the caller's `PATH` leads to it.
    pub command: Option<PathBuf>,
    pub is_on_callers_path: bool,
    /// Links 1 to 4, as a fresh process in its place would meet them.
    pub setup: Setup,
    /// If present, `setup` holds only what the files say.
    pub not_examined: Option<NotExamined>,
}

#[derive(Debug, Clone)]
pub enum InstanceKind {
    /// What the caller's shell would start.
    Shell,
    /// The gateway that a restart would start.
    Next(EnvOrigin),
    /// A process, for one profile that it serves.
    Running(Box<Running>),
    /// A service whose gateway is not running.
    Stopped,
}

/// What an instance means for the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relevance {
    /// It serves the user, so its faults decide.
    Serving,
    /// Another serves its profile, so a fault that only it has is a warning.
    Idle,
    /// The restart that is asked about will end it, and its faults with it.
    ReplacedByRestart,
}

/// Where the environment of the next gateway comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EnvOrigin {
    Service,
    Gateway(i32),
    /// There is no service and no gateway.
    Shell,
    /// A gateway runs, and its environment cannot be read, so the shell's is used.
    UnreadableGateway(i32),
    /// The caller's, which Hermes hands on to a gateway that it starts in the background.
    DetachedRestart,
}

#[derive(Debug, Clone)]
pub struct Running {
    pub process: HermesProcess,
    pub memory: Result<Memory, NotInspected>,
    /// Present if it has loaded the doctor's plugin.
    pub plugin_record: Option<PluginRecord>,
    /// Links 1 to 4 with the variables that it holds now, where a fresh process would have others.
    pub with_held_variables: Option<Setup>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NotExamined {
    /// Its environment cannot be read, for this reason.
    Unreadable(String),
    /// Others were used more recently, and took all the launches of one run.
    TooMany,
    NotRunning,
}

/// The place of the first instance that serves the profile of the subject, which is at place 0.
pub fn serving_place(instances: &[Instance]) -> usize {
    let serves = |instance: &Instance| {
        instance.relevance == Relevance::Serving
            && instance.not_examined.is_none()
            && instance.home().path == instances[0].home().path
    };
    instances.iter().position(serves).unwrap_or(0)
}

impl Instance {
    pub fn home(&self) -> &Home {
        &self.setup.home
    }

    pub fn running(&self) -> Option<&Running> {
        if let InstanceKind::Running(running) = &self.kind { Some(running) } else { None }
    }

    pub fn process(&self) -> Option<&HermesProcess> {
        self.running().map(|running| &running.process)
    }

    pub fn gateway(&self) -> Option<&HermesProcess> {
        self.process().filter(|process| process.role == Role::Gateway)
    }

    pub fn is_next(&self) -> bool {
        matches!(self.kind, InstanceKind::Next(_))
    }

    /// The service that runs it, or that is about to.
    pub fn supervisor(&self) -> Option<&Service> {
        let is_supervised = self.is_next() || self.process().is_some_and(|process| process.is_supervised);
        if is_supervised { self.service.as_ref() } else { None }
    }

    /// Whether it has the variables of the caller's shell.
    pub fn is_from_shell(&self) -> bool {
        matches!(
            self.kind,
            InstanceKind::Shell | InstanceKind::Next(EnvOrigin::Shell | EnvOrigin::DetachedRestart)
        )
    }
}
