//! What `hermes-browser page` shows of a page. It holds the page's own text, so no report or ticket carries it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PageView {
    pub url: String,
    /// Whether the bot gets the page's content. Null if that could not be told.
    pub readable: Option<bool>,
    /// The Hermes whose settings were used, such as `gateway (pid 41)`.
    pub instance: String,
    pub route: String,
    pub tool: String,
    /// The profile or the browser whose logins the visit had.
    pub logins_from: Option<String>,
    pub status: Option<u16>,
    pub final_url: Option<String>,
    pub snapshot: Option<Snapshot>,
    /// These two are null where the doctor cannot watch the browser.
    pub console_errors: Option<Vec<String>>,
    pub failed_requests: Option<Vec<FailedRequest>>,
}

/// What the model reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub start: String,
    pub characters: usize,
    pub lines: usize,
    /// Whether Hermes leaves out the rest of a long page.
    pub is_cut_short: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailedRequest {
    pub url: String,
    pub error: String,
}
