//! What `hermes-browser page` shows of a page. It holds the page's own text, so no report or ticket carries it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PageView {
    pub url: String,
    /// Whether the bot's first read gets most of the page's content. Null if that could not be told.
    pub readable: Option<bool>,
    /// How much it gets of what a person sees.
    pub coverage: Option<Coverage>,
    /// False if an overlay takes the clicks.
    pub can_click: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub find: Option<Search>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Coverage {
    All,
    Part,
    None,
}

/// The answer to `--find`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Search {
    pub text: String,
    /// Whether it reaches the model. Null if that could not be told.
    pub found: Option<bool>,
    /// Where it is, if it does not.
    #[serde(rename = "where")]
    pub place: Option<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Frame,
    ShadowRoot,
    AfterCut,
    Late,
    /// A person sees it, and the tool leaves it out.
    LeftOut,
    Nowhere,
}

/// What the model reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    /// Its first lines after the menus.
    pub start: String,
    /// All of it, for `--full`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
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
