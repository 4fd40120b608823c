//! A visit to a page that the user named: what the tool said, what the page measured, and what happened meanwhile.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Measure, Reading, StepError};

#[derive(Debug, Clone, Default)]
pub struct Visit {
    pub url: String,
    /// Why Hermes's tool failed to open it.
    pub error: Option<StepError>,
    /// The page once it had settled, and how long that took.
    pub measure: Option<Measure>,
    pub waited: Duration,
    /// A script keeps the page from answering.
    pub is_frozen: bool,
    /// Present if the bot's tool gave a text to compare with the page.
    pub reading: Option<Reading>,
    /// Absent where the doctor has no connection of its own to the browser.
    pub events: Option<PageEvents>,
    pub logins: Logins,
    /// What the site's name resolves to on this machine, if Hermes refused it.
    pub addresses: Option<Result<Vec<IpAddr>, StepError>>,
    /// Who signed its certificate, if the browser does not trust that.
    pub certificate_issuer: Option<String>,
    /// How many letters and digits of the page the tool that reads it gave.
    pub read: Option<Result<usize, StepError>>,
    /// What the model reads. This and the picture are kept only for `page`.
    pub text: Option<ShownText>,
    pub picture: Option<Result<Vec<u8>, StepError>>,
}

#[derive(Debug, Clone, Default)]
pub struct ShownText {
    pub text: String,
    /// The number of the line at which the menus end.
    pub content_line: usize,
    pub is_cut_short: bool,
}

/// Where the bot may have logins, and whether a visit had them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Logins {
    /// The bot's browser keeps none.
    #[default]
    Absent,
    /// The visit did without those in this place. `--logins` would use them.
    Unused(String),
    /// The visit did without them, and `--logins` cannot use them.
    OutOfReach { place: String, why: String },
    /// The visit was made in this profile folder of the bot's.
    InProfile(PathBuf),
    /// The visit was made in a new tab of this running browser.
    InBrowser(String),
}

impl Logins {
    pub fn out_of_reach(place: impl Into<String>, why: impl Into<String>) -> Self {
        Self::OutOfReach { place: place.into(), why: why.into() }
    }

    pub fn profile(&self) -> Option<&Path> {
        if let Self::InProfile(folder) = self { Some(folder) } else { None }
    }

    /// The place whose logins the visit had.
    pub fn used(&self) -> Option<String> {
        match self {
            Self::InProfile(folder) => Some(folder.display().to_string()),
            Self::InBrowser(place) => Some(place.clone()),
            Self::Absent | Self::Unused(_) | Self::OutOfReach { .. } => None,
        }
    }

    /// Whether the bot may have a login that the visit lacked.
    pub fn are_missing(&self) -> bool {
        matches!(self, Self::Unused(_) | Self::OutOfReach { .. })
    }
}

/// What the browser reported while the page loaded.
#[derive(Debug, Clone, Default)]
pub struct PageEvents {
    /// Whether the request left, so that a silence is the server's and not the network's.
    pub was_sent: bool,
    pub answer: Option<Answer>,
    /// How long the server took to answer, or has been silent.
    pub server_time: Duration,
    /// The browser saved the answer, or would have, and did not show it.
    pub is_download: bool,
    /// The kind of a dialog that nobody answered, such as `confirm`.
    pub open_dialog: Option<String>,
    pub console_errors: Vec<String>,
    pub failed_requests: Vec<FailedRequest>,
    /// The hosts of the requests that never ended.
    pub awaited_hosts: BTreeSet<String>,
    /// Whether one of those is for a script or for data.
    pub awaits_data: bool,
}

impl PageEvents {
    /// No more errors than this are kept, of each kind.
    pub const MOST_ERRORS: usize = 20;

    pub fn has_many_errors(&self) -> bool {
        self.console_errors.len() >= Self::MOST_ERRORS
    }
}

#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub status: u16,
    /// Without its query.
    pub url: String,
    pub content_type: String,
}

#[derive(Debug, Clone)]
pub struct FailedRequest {
    /// Without its query.
    pub url: String,
    pub why: String,
    pub kind: RequestKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    Script,
    /// A script has asked for it.
    Data,
    Other,
}

impl Visit {
    pub fn answer(&self) -> Option<&Answer> {
        self.events.as_ref()?.answer.as_ref()
    }

    /// A site's demand for a password reaches the tool as an error, but is still an answer.
    pub fn status(&self) -> Option<u16> {
        let demands_password = self.has_error("ERR_INVALID_AUTH_CREDENTIALS").then_some(401);
        let measured = self.measure.as_ref().and_then(|measure| measure.status);
        measured.or(self.answer().map(|answer| answer.status)).or(demands_password)
    }

    pub fn final_url(&self) -> Option<&str> {
        let measured = self.measure.as_ref().and_then(|measure| measure.final_url.as_deref());
        measured.or(self.answer().map(|answer| answer.url.as_str()))
    }

    pub fn has_error(&self, sign: &str) -> bool {
        self.error.as_ref().is_some_and(|error| error.to_string().contains(sign))
    }

    /// Whether the tool, or the doctor, gave up waiting for the page.
    pub fn timed_out(&self) -> bool {
        let is_timeout =
            |error: &StepError| regex!("(?i)time(?:d )?out|in time|os error 11").is_match(&error.to_string());
        self.error.as_ref().is_some_and(|error| *error == StepError::TimedOut || is_timeout(error))
    }

    /// Whether the browser is left waiting, so that it can do nothing more.
    pub fn is_stuck(&self) -> bool {
        self.timed_out()
            || self.is_frozen
            || self.events.as_ref().is_some_and(|events| events.open_dialog.is_some())
    }
}

/// agent-browser has words of its own for nothing.
pub fn is_empty_snapshot(text: &str) -> bool {
    ["", "(empty page)"].contains(&text.trim())
}
