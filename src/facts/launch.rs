//! What came of using the built-in route.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::{BridgeError, DrillStep, Remote, StepError, Visit};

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
    /// Present if the doctor stopped waiting while it still had time.
    pub hang: Option<Hang>,
    pub notes: CallNotes,
    /// The local browser's real command line.
    pub command_line: Vec<String>,
    /// The name and version that the local browser gives.
    pub product: Option<String>,
    pub proxy: Option<ProxyCheck>,
    /// The user's own pages, as far as this browser got with them.
    pub visits: Vec<Visit>,
    pub drills: Drills,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hang {
    /// The browser took longer to open its debugging port than Hermes allows it.
    AtStart,
    /// It started, and the page did not come. Hermes would have waited longer.
    AfterStart,
}

/// What the bridge saw while Hermes's tool ran, besides the result.
#[derive(Debug, Clone, Default)]
pub struct CallNotes {
    /// The programs that Hermes started for browsing, in order.
    pub started: Vec<Started>,
    /// The children and connections that the guards refused, such as `to start docker`.
    pub refused: Vec<String>,
    /// The folders and files of the real home that Hermes needed, and could not have written.
    pub unwritable: Vec<PathBuf>,
    /// The end of what a browser printed, where Hermes started it and would throw that away.
    pub browser_log: Option<String>,
    /// `AGENT_BROWSER_ARGS` as Hermes passed it.
    pub helper_args: Option<String>,
    /// Hermes's note that it tried a Lightpanda command again on Chrome.
    pub engine_fallback: Option<String>,
    /// Hermes's reason for using a fresh browser in place of the user's profile.
    pub signed_out: Option<String>,
    /// Camofox reached the doctor's page only by this name, and not as 127.0.0.1.
    pub loopback_alias: Option<String>,
    /// A hook allows only some sites, and the doctor went around it for its own page.
    pub policy_lists_sites: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Started {
    pub purpose: Purpose,
    pub program: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// agent-browser.
    Helper,
    /// What `browser_exec` runs.
    Harness,
    Browser,
}

#[derive(Debug, Clone)]
pub struct ProxyCheck {
    pub address: String,
    pub result: Result<ProxyAnswer, StepError>,
    /// For a scheme that the browser does not know, one with which it accepts the same proxy.
    pub correction: Option<String>,
}

/// What a proxy that can be reached was seen to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProxyAnswer {
    /// It fetched the doctor's own page.
    Forwards,
    /// It is there. Only a real site could show more.
    Listens,
    /// It answered every request with HTTP 403, as one with a list of sites does too.
    Refuses,
    /// The doctor's time ran out.
    NotFinished,
}

/// Each is empty or `None` where it does not apply.
#[derive(Debug, Clone, Default)]
pub struct Drills {
    pub workflow: Vec<DrillStep>,
    pub browser: Vec<DrillStep>,
    pub supervisor: Option<SupervisorDrill>,
    /// A click on a button that is far below the fold.
    pub far_click: Option<Result<(), StepError>>,
    /// A click that opens a dialog, and the model's way to answer it.
    pub dialog: Option<Result<(), StepError>>,
    pub turns: Option<Result<Survivors, StepError>>,
    /// The same with one setting more, for what was not kept.
    pub turns_with: Vec<(&'static str, Survivors)>,
    /// The local browser as the drills left it, still running.
    pub devtools_url: Option<String>,
}

/// What is still there after Hermes has ended a message's turn.
#[derive(Debug, Clone, Copy, Default)]
pub struct Survivors {
    pub page: bool,
    pub login: bool,
}

#[derive(Debug, Clone, Default)]
pub struct SupervisorDrill {
    pub steps: Vec<DrillStep>,
    /// Whether it listed the out-of-process frame without its address.
    pub frame_lacks_url: bool,
}

impl Launch {
    pub fn new(remote: Option<Remote>, page_load: Option<Result<PageLoad, NotTried>>) -> Self {
        Self { remote, page_load }
    }

    pub fn page_load(&self) -> Option<&PageLoad> {
        self.page_load.as_ref()?.as_ref().ok()
    }

    pub fn loaded(&self) -> bool {
        self.page_load().is_some_and(|page_load| page_load.loaded.is_ok())
    }

    /// The first program that Hermes started for this purpose.
    pub fn started(&self, purpose: Purpose) -> Option<&PathBuf> {
        let mut started = self.page_load()?.notes.started.iter();
        Some(&started.find(|started| started.purpose == purpose)?.program)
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
            hang: None,
            notes: CallNotes::default(),
            command_line: Vec::new(),
            product: None,
            proxy: None,
            visits: Vec::new(),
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
