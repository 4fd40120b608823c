//! What came of using the built-in route.

use std::time::Duration;

use super::{DrillStep, Remote, StepError};

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// What the doctor found at the far end by itself.
    pub remote: Option<Remote>,
    /// The page load, or why none was attempted. `None` if none was called for.
    pub page_load: Option<Result<PageLoad, String>>,
}

#[derive(Debug, Clone)]
pub struct PageLoad {
    pub loaded: Result<(), StepError>,
    pub elapsed: Duration,
    /// `AGENT_BROWSER_ARGS` as Hermes passed it.
    pub helper_args: Option<String>,
    /// The local browser's real command line.
    pub command_line: Vec<String>,
    /// The local browser's own word for what it is.
    pub product: Option<String>,
    pub engine_fallback: Option<String>,
    /// The proxy that the browser was given, and whether it answers.
    pub proxy: Option<(String, Result<(), StepError>)>,
    pub users_page: Option<Result<(), StepError>>,
    pub drills: Drills,
}

/// Each is empty or `None` where it does not apply.
#[derive(Debug, Clone, Default)]
pub struct Drills {
    pub workflow: Vec<DrillStep>,
    pub browser: Vec<DrillStep>,
    pub supervisor: Option<SupervisorDrill>,
    /// Whether the run's time ended first, in which case a failed step proves nothing.
    pub cut_short: bool,
}

impl Launch {
    pub fn page_load(&self) -> Option<&PageLoad> {
        self.page_load.as_ref()?.as_ref().ok()
    }

    pub fn loaded(&self) -> bool {
        self.page_load().is_some_and(|page_load| page_load.loaded.is_ok())
    }
}

impl PageLoad {
    pub fn new(loaded: Result<(), StepError>, elapsed: Duration) -> Self {
        let (command_line, drills) = Default::default();
        Self {
            loaded,
            elapsed,
            helper_args: None,
            command_line,
            product: None,
            engine_fallback: None,
            proxy: None,
            users_page: None,
            drills,
        }
    }

    /// `None` where no local Chromium was seen.
    pub fn sandboxed(&self) -> Option<bool> {
        (!self.command_line.is_empty()).then(|| !self.command_line.iter().any(|word| word == "--no-sandbox"))
    }
}

pub fn switch<'a>(command_line: &'a [String], prefix: &str) -> Option<&'a str> {
    command_line
        .iter()
        .rev()
        .find_map(|word| word.strip_prefix(prefix))
        .map(|value| value.trim_end_matches(" about:blank"))
}

#[derive(Debug, Clone, Default)]
pub struct SupervisorDrill {
    pub steps: Vec<DrillStep>,
    /// Whether it listed the out-of-process frame without its address.
    pub frame_lacks_url: bool,
}
