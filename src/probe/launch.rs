//! What came of using the built-in route.

use std::time::Duration;

use super::cloud::Reply;
use super::dialogs::Supervision;
use super::endpoint::{self, Endpoint};
use super::{Miss, camofox};
use crate::report::Step;

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// What the doctor found at the far end by itself.
    pub remote: Option<Remote>,
    /// The page load, or why none was attempted. `None` if none was called for.
    pub visit: Option<Result<Visit, String>>,
}

#[derive(Debug, Clone)]
pub enum Remote {
    Cdp(Result<Endpoint, endpoint::Fault>),
    Camofox(Result<(), camofox::Fault>),
    Cloud(Cloud),
}

#[derive(Debug, Clone, Default)]
pub struct Cloud {
    /// The free check of the key, where the vendor has one.
    pub check: Option<Reply>,
    /// The vendor's refusal to open a session. After any refusal, the visit is to the local fallback.
    pub refused_session: Option<Reply>,
    /// The paid session's address, which is a credential.
    pub session_url: Option<String>,
    pub release: Option<Reply>,
}

#[derive(Debug, Clone)]
pub struct Visit {
    pub loaded: Result<(), Miss>,
    pub elapsed: Duration,
    /// `AGENT_BROWSER_ARGS` as Hermes passed it.
    pub helper_args: Option<String>,
    /// The local browser's real command line.
    pub command_line: Vec<String>,
    /// The local browser's own word for what it is.
    pub product: Option<String>,
    pub engine_fallback: Option<String>,
    /// The proxy that the browser was given, and whether it answers.
    pub proxy: Option<(String, Result<(), Miss>)>,
    pub users_page: Option<Result<(), Miss>>,
    pub drills: Drills,
}

/// Each is empty or `None` where it does not apply.
#[derive(Debug, Clone, Default)]
pub struct Drills {
    pub workflow: Vec<Step>,
    pub browser: Vec<Step>,
    pub supervisor: Option<Supervision>,
    /// Whether the run's time ended first, in which case a failed step proves nothing.
    pub cut_short: bool,
}

impl Launch {
    pub fn visit(&self) -> Option<&Visit> {
        self.visit.as_ref()?.as_ref().ok()
    }

    pub fn loaded(&self) -> bool {
        self.visit().is_some_and(|visit| visit.loaded.is_ok())
    }
}

impl Cloud {
    pub fn refusal(&self) -> Option<&Reply> {
        self.check.iter().find(|check| !check.accepted()).or(self.refused_session.as_ref())
    }
}

impl Visit {
    pub fn new(loaded: Result<(), Miss>, elapsed: Duration) -> Self {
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
