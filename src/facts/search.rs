//! The search for a cause: what it tries to make work, and what it found.

use std::time::Duration;

use super::{
    BridgeError, CdpFault, ChildOutput, Depth, DrillStep, Exit, McpCheck, Override, ProgramFault, Remote,
    Setting, Setup, StepError,
};

#[derive(Debug, Clone)]
pub struct Search {
    pub goal: Goal,
    pub launches: usize,
    pub conclusion: Conclusion,
}

#[derive(Debug, Clone)]
pub enum Conclusion {
    /// The first launch failed with this error, and the same launch then worked twice.
    NotRepeated(String),
    /// The same launch both failed and worked, again and again.
    Erratic,
    /// It fails without these changes and works with them, each time. None of them can be left out.
    Found(Vec<Override>),
    /// The time ran out. The cause is among these.
    Unfinished(Vec<Override>),
    NotFound(Remainder),
}

/// What is known after a search in which no launch worked.
#[derive(Debug, Clone, Default)]
pub struct Remainder {
    /// The changes with which it failed all the same. It is empty if the clean launch did not end in time.
    pub ruled_out: Vec<Override>,
    /// The settings that the error quotes. One may be at fault beside whatever stops the clean launch.
    pub quoted: Vec<Setting>,
    pub alone: PartsAlone,
}

/// How the programs do without Hermes. Each is `None` where it was not tried.
#[derive(Debug, Clone, Default)]
pub struct PartsAlone {
    pub browser: Option<Result<(), String>>,
    /// With the browser.
    pub helper: Option<Result<(), String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Works,
    Fails,
    /// It could not be tried, or the time ran out.
    Unknown,
}

/// What failed, and what an experiment must make work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Goal {
    /// The built-in route loads the doctor's page.
    Page,
    /// This MCP server does.
    Server(String),
    /// Hermes offers a browser tool where the toolset is on.
    Tools,
    /// This step of the workflow drill passes.
    Step(&'static str),
}

impl Goal {
    /// The first that `setup` missed, of those that can be tried again for free.
    pub fn missed_by(setup: &Setup) -> Option<Self> {
        let is_paid = matches!(setup.launch.remote, Some(Remote::Cloud(_)));
        let mut goals = Vec::new();
        if setup.wants_builtin() && !is_paid {
            goals.extend([Self::Page, Self::Tools]);
            goals.extend(workflow(setup).iter().map(|step| Self::Step(step.name)));
        }
        goals.extend(setup.mcp.iter().map(|route| Self::Server(route.server.name.clone())));
        goals.into_iter().find(|goal| setup.depth == Depth::Pages && goal.outcome(setup) == Outcome::Fails)
    }

    pub fn outcome(&self, setup: &Setup) -> Outcome {
        match self.result(setup) {
            Some(Ok(())) => Outcome::Works,
            Some(Err(StepError::TimedOut | StepError::Unsupported(_))) | None => Outcome::Unknown,
            Some(Err(_)) => Outcome::Fails,
        }
    }

    /// The words of the failure.
    pub fn error(&self, setup: &Setup) -> String {
        self.result(setup).and_then(Result::err).map(|error| error.to_string()).unwrap_or_default()
    }

    /// How long the page took to load, or to fail.
    pub fn elapsed(&self, setup: &Setup) -> Duration {
        match self {
            Self::Server(name) => server(setup, name).map(|check| {
                check.start_time + check.page.as_ref().map(|(_, elapsed)| *elapsed).unwrap_or_default()
            }),
            _ => setup.launch.page_load().map(|page_load| page_load.elapsed),
        }
        .unwrap_or_default()
    }

    fn result(&self, setup: &Setup) -> Option<Result<(), StepError>> {
        if let Some(error) = setup.hermes_failure() {
            return Some(Err(StepError::Failed(error.to_string())));
        }
        match self {
            Self::Page => match (page(setup), setup.failed_program()) {
                // Hermes does not use a program that fails its check, and looks for one that the guards refuse.
                (None | Some(Err(StepError::Unsupported(_))), Some(output)) => {
                    Some(Err(StepError::Failed(output.to_string())))
                }
                (result, _) => result,
            },
            Self::Tools => tools(setup),
            Self::Step(name) => {
                workflow(setup).iter().find(|step| step.name == *name).map(|step| step.result.clone())
            }
            Self::Server(name) => {
                let check = server(setup, name)?;
                match check.handshake.as_ref()? {
                    Err(error) => Some(Err(error.clone())),
                    Ok(_) => check.page.as_ref().map(|(loaded, _)| loaded.clone()),
                }
            }
        }
    }
}

fn page(setup: &Setup) -> Option<Result<(), StepError>> {
    match (&setup.launch.remote, setup.launch.page_load()) {
        (_, Some(load)) if load.hang.is_some() => Some(Err(StepError::Failed("the browser hangs".into()))),
        (_, Some(load)) => Some(load.loaded.clone()),
        (Some(Remote::Camofox(Err(fault))), None) => Some(Err(fault.error().clone())),
        (Some(Remote::Cdp(Err(fault))), None) if *fault != CdpFault::Metered => {
            Some(Err(StepError::Failed("the CDP endpoint cannot be used".into())))
        }
        _ => None,
    }
}

fn tools(setup: &Setup) -> Option<Result<(), StepError>> {
    if setup.offers_builtin() {
        return Some(Ok(()));
    }
    let is_wanted = setup.platforms().any(|(_, platform)| platform.on);
    is_wanted.then(|| Err(StepError::Failed("no browser tool is offered".into())))
}

fn workflow(setup: &Setup) -> &[DrillStep] {
    setup.launch.page_load().map_or(&[], |page_load| &page_load.drills.workflow)
}

fn server<'a>(setup: &'a Setup, name: &str) -> Option<&'a McpCheck> {
    setup.mcp.iter().find(|route| route.server.name == name)?.check.as_ref()
}

impl Setup {
    /// The changes with which a search has made it work.
    pub fn culprits(&self) -> Option<&[Override]> {
        match &self.search.as_ref()?.conclusion {
            Conclusion::Found(changes) => Some(changes),
            _ => None,
        }
    }

    /// How the programs did without Hermes, after a search in which no launch worked.
    pub fn parts_alone(&self) -> Option<&PartsAlone> {
        match &self.search.as_ref()?.conclusion {
            Conclusion::NotFound(remainder) => Some(&remainder.alone),
            _ => None,
        }
    }

    /// Why Hermes's own code stopped as it loaded or chose its route.
    pub fn hermes_failure(&self) -> Option<&BridgeError> {
        let error = match &self.answers {
            Ok(answers) => answers.route.as_ref().err()?,
            Err(error) => error,
        };
        match error {
            BridgeError::Raised { .. } => Some(error),
            BridgeError::Ended(output) if matches!(output.end, Exit::Exited(_) | Exit::Signalled(_)) => {
                Some(error)
            }
            _ => None,
        }
    }

    /// What the route's helper or browser said, if it failed when it was asked for its version.
    pub fn failed_program(&self) -> Option<&ChildOutput> {
        self.installed_helper().into_iter().chain(self.local_browser()).find_map(|program| {
            match &program.fault {
                Some(ProgramFault::Failed(output)) => Some(output),
                _ => None,
            }
        })
    }

    /// Whether the setting chooses the route, its tools or its browser, or tells Hermes how to reach its server.
    pub fn is_route_setting(&self, setting: &Setting) -> bool {
        let kind = self.route.kind();
        let mut choosers = self.route.chosen_by.iter().chain(&self.browser.named_by);
        choosers.any(|chooser| chooser.name == setting.name)
            || setting.name == "browser.backend"
            || !kind.is_local() && setting.name.to_lowercase().contains(&kind.name.to_lowercase())
    }
}
