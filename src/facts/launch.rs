//! What came of using the built-in route.

use std::time::Duration;

use serde::Deserialize;

use super::{BridgeError, DrillStep, Remote, Setting, StepError};

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// What the doctor itself found at the other end of a route that is not local.
    pub remote: Option<Remote>,
    /// `None` if no page load was called for.
    pub page_load: Option<Result<PageLoad, NotTried>>,
}

/// Why no page was loaded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NotTried {
    /// The setting, file or program that is the reason.
    pub source: String,
    pub why: String,
}

#[derive(Debug, Clone)]
pub struct PageLoad {
    pub loaded: Result<(), StepError>,
    pub elapsed: Duration,
    /// The browser took longer to open its debugging port than Hermes allows it.
    pub missed_start_limit: bool,
    /// `AGENT_BROWSER_ARGS` as Hermes passed it.
    pub helper_args: Option<String>,
    /// The local browser's real command line.
    pub command_line: Vec<String>,
    /// The name and version that the local browser gives.
    pub product: Option<String>,
    pub engine_fallback: Option<String>,
    /// A hook allows only some sites, and the doctor went around it for its own page.
    pub policy_lists_sites: bool,
    /// After a failure, a setting without which the page did load.
    pub works_without: Option<Setting>,
    pub proxy: Option<ProxyCheck>,
    /// The page of `--url`.
    pub users_page: Option<Result<WebPage, StepError>>,
    /// Who signed its certificate, if the browser does not trust that.
    pub certificate_issuer: Option<String>,
    pub drills: Drills,
}

#[derive(Debug, Clone)]
pub struct ProxyCheck {
    pub address: String,
    pub result: Result<(), StepError>,
}

/// What the browser says about a page that it opened. It holds none of the page's content.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct WebPage {
    pub status: Option<u16>,
    /// The address after redirects, without its query.
    pub final_url: Option<String>,
    pub asks_for_password: bool,
    pub is_challenge: bool,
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

#[derive(Debug, Clone, Default)]
pub struct SupervisorDrill {
    pub steps: Vec<DrillStep>,
    /// Whether it listed the out-of-process frame without its address.
    pub frame_lacks_url: bool,
}

impl Launch {
    pub fn page_load(&self) -> Option<&PageLoad> {
        self.page_load.as_ref()?.as_ref().ok()
    }

    pub fn loaded(&self) -> bool {
        self.page_load().is_some_and(|page_load| page_load.loaded.is_ok())
    }

    pub fn error(&self) -> Option<&StepError> {
        self.page_load()?.loaded.as_ref().err()
    }
}

impl NotTried {
    pub fn new(source: impl std::fmt::Display, why: impl Into<String>) -> Self {
        Self { source: source.to_string(), why: why.into() }
    }
}

impl From<BridgeError> for NotTried {
    fn from(error: BridgeError) -> Self {
        Self::new("Hermes", error.to_string())
    }
}

impl PageLoad {
    pub fn new(loaded: Result<(), StepError>, elapsed: Duration) -> Self {
        Self {
            loaded,
            elapsed,
            missed_start_limit: false,
            helper_args: None,
            command_line: Vec::new(),
            product: None,
            engine_fallback: None,
            policy_lists_sites: false,
            works_without: None,
            proxy: None,
            users_page: None,
            certificate_issuer: None,
            drills: Drills::default(),
        }
    }

    /// `None` where no local Chromium was seen.
    pub fn sandboxed(&self) -> Option<bool> {
        (!self.command_line.is_empty()).then(|| !self.command_line.iter().any(|word| word == "--no-sandbox"))
    }
}

/// The value of the last switch that starts with `prefix`.
pub fn switch_value<'a>(command_line: &'a [String], prefix: &str) -> Option<&'a str> {
    let value = command_line.iter().rev().find_map(|word| word.strip_prefix(prefix))?;
    Some(value.trim_end_matches(" about:blank"))
}
