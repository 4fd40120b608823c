//! A visit to a page that the user named: what the tool said, what the page measured, and what happened meanwhile.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::StepError;

#[derive(Debug, Clone, Default)]
pub struct Visit {
    /// Why Hermes's tool failed to open it.
    pub error: Option<StepError>,
    /// The page as it was when the tool returned, and as it was after a wait.
    pub first: Option<Measure>,
    pub last: Option<Measure>,
    pub waited: Duration,
    /// Absent where the doctor has no connection of its own to the browser.
    pub events: Option<PageEvents>,
    pub logins: Logins,
    /// What the site's name resolves to on this machine, if Hermes refused it.
    pub addresses: Option<Result<Vec<IpAddr>, StepError>>,
    /// Who signed its certificate, if the browser does not trust that.
    pub certificate_issuer: Option<String>,
    /// Whether the tool that reads a page gave any text.
    pub read: Option<Result<(), StepError>>,
    /// What the model reads. This and the picture are kept only for `page`.
    pub text: Option<String>,
    pub picture: Option<Result<Vec<u8>, StepError>>,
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

/// The result of `measure.js`. It holds none of the page's text.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    pub status: Option<u16>,
    /// The address after redirects, without its query.
    pub final_url: Option<String>,
    /// Whether the query names another page to return to.
    pub has_return_address: bool,
    pub content_type: String,
    /// The visible characters.
    pub length: usize,
    /// A hash of each different word of the content, which leaves out what floats above it.
    pub words: BTreeSet<i32>,
    pub words_outside_forms: usize,
    /// Links, buttons and fields.
    pub controls: usize,
    pub has_frames: bool,
    pub has_pictures: bool,
    pub has_scripts: bool,
    /// It shows that it is still loading.
    pub is_busy: bool,
    /// How much of the content in view is covered or switched off, from 0 to 1.
    pub covered: f64,
    /// How much of the text no font can draw, from 0 to 1.
    pub without_font: f64,
    pub asks_for_password: bool,
    pub asks_for_name: bool,
    pub has_challenge: bool,
    /// Whether the browser tells sites that it has no window.
    pub is_headless: bool,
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
    pub is_script: bool,
}

impl Visit {
    /// Notes what the tool that reads a page returned. The text itself stays only if it `is_shown`.
    pub fn note_snapshot(&mut self, snapshot: Result<String, StepError>, is_shown: bool) {
        self.read = Some(match &snapshot {
            Ok(text) if is_empty_snapshot(text) => Err(StepError::Failed("the snapshot is empty".into())),
            Ok(_) => Ok(()),
            Err(error) => Err(error.clone()),
        });
        if is_shown {
            self.text = snapshot.ok();
        }
    }

    pub fn answer(&self) -> Option<&Answer> {
        self.events.as_ref()?.answer.as_ref()
    }

    /// A site's demand for a password reaches the tool as an error, but is still an answer.
    pub fn status(&self) -> Option<u16> {
        let demands_password = self.has_error("ERR_INVALID_AUTH_CREDENTIALS").then_some(401);
        let measured = self.last.as_ref().and_then(|measure| measure.status);
        measured.or(self.answer().map(|answer| answer.status)).or(demands_password)
    }

    pub fn final_url(&self) -> Option<&str> {
        let measured = self.last.as_ref().and_then(|measure| measure.final_url.as_deref());
        measured.or(self.answer().map(|answer| answer.url.as_str()))
    }

    pub fn has_error(&self, sign: &str) -> bool {
        self.error.as_ref().is_some_and(|error| error.to_string().contains(sign))
    }

    /// Whether the browser is left waiting, so that it can do nothing more.
    pub fn is_stuck(&self) -> bool {
        self.error == Some(StepError::TimedOut)
            || self.events.as_ref().is_some_and(|events| events.open_dialog.is_some())
    }
}

/// agent-browser has words of its own for nothing.
pub fn is_empty_snapshot(text: &str) -> bool {
    ["", "(empty page)"].contains(&text.trim())
}

impl Measure {
    /// A few words beside a sign of loading are no content.
    pub fn is_empty(&self) -> bool {
        let is_placeholder = self.is_busy && self.words.len() <= 5;
        (self.length == 0 || is_placeholder) && self.controls == 0 && !self.has_frames
    }

    /// Whether most of what `later` shows was not there yet.
    pub fn lacks_content_of(&self, later: &Self) -> bool {
        let new = later.words.difference(&self.words).count();
        let has_finished_loading = self.is_busy && !later.is_busy && new > 0;
        let was_empty = self.is_empty() && !later.is_empty();
        was_empty || has_finished_loading || new > 1 && new * 5 >= later.words.len() * 3
    }

    pub fn is_covered(&self) -> bool {
        self.covered >= 0.6
    }
}
