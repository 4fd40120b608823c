//! What the logs and `state.db` say about the past. They hold no chat text.

use std::collections::VecDeque;

use jiff::Timestamp;
use jiff::civil::DateTime;

/// Stands for the check in a refusal that was a failed import.
pub const FAILED_IMPORT: &str = "import";

#[derive(Debug, Clone, Default)]
pub struct Logs {
    /// Oldest first, in the writer's local time.
    pub events: VecDeque<LogEvent>,
    /// The time of the oldest line that was read.
    pub begins: Option<DateTime>,
    /// Whether the log level lets the start of a turn show.
    pub shows_turns: bool,
    pub unreadable: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogEvent {
    pub at: DateTime,
    /// `logs/agent.log:212`
    pub source: String,
    pub kind: LogEventKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LogEventKind {
    /// An availability check said no, or the browser tools failed to load: [`IMPORT`].
    FailedCheck { check: String, then: Option<(DateTime, Trigger)> },
    /// A browser session was opened on this provider, or on `local`, for a conversation.
    Session { provider: String, conversation: String },
}

/// What a tool list was built for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trigger {
    Turn { platform: String },
    GatewayWarmUp,
}

#[derive(Debug, Clone, Default)]
pub struct Conversation {
    pub id: String,
    pub platform: String,
    pub started: Timestamp,
    pub is_open: bool,
    /// When the user wrote, oldest first.
    pub turns: Vec<Timestamp>,
    /// The latest page that a browser tool opened.
    pub browsed: Option<Timestamp>,
    /// The latest attempt to open one that failed.
    pub failed_to_browse: Option<Timestamp>,
    /// The tool list that Hermes stored for it, where Hermes stores one.
    pub pinned_tools: Option<Vec<String>>,
    /// The toolsets that were fixed when it was created, which no restart changes.
    pub frozen_toolsets: Option<Vec<String>>,
    /// Chat and user ids, read only so that tickets can leave them out.
    pub personal_ids: Vec<String>,
}

impl Conversation {
    pub fn last_active(&self) -> Timestamp {
        self.turns.last().copied().unwrap_or(self.started)
    }
}
