//! What the logs and `state.db` say about the past. They hold no chat text.

use std::collections::VecDeque;

use jiff::Timestamp;
use jiff::civil::DateTime;

use super::opens_pages;

/// The error of a call that reported success, and left the browser on its own error page.
pub const ERROR_PAGE: &str = "the browser showed its error page in place of the site";

#[derive(Debug, Clone, Default)]
pub struct History {
    pub logs: Logs,
    /// The most recently active first.
    pub conversations: Vec<Conversation>,
    /// The latest calls of browser tools, oldest first.
    pub calls: Vec<ToolCall>,
    /// Why `state.db` could not be read.
    pub database_error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolCall {
    pub at: Timestamp,
    pub conversation: String,
    pub platform: String,
    pub tool: String,
    pub ability: Ability,
    /// The host of the site that it opened or was on, and nothing more of its address.
    pub host: Option<String>,
    pub outcome: CallOutcome,
    /// It succeeded, and the page that it read was empty.
    pub found_nothing: bool,
    /// It succeeded, and the site sent it to a login page.
    pub met_login: bool,
    /// `state.db`, or a line of a log.
    pub source: String,
}

/// How a call ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum CallOutcome {
    /// Its result shows a success. That it shows no error is not enough.
    Worked,
    Failed(String),
    /// It was cancelled or skipped.
    NotRun,
    #[default]
    Unclear,
}

impl ToolCall {
    pub fn worked(&self) -> bool {
        self.outcome == CallOutcome::Worked
    }

    pub fn error(&self) -> Option<&str> {
        if let CallOutcome::Failed(error) = &self.outcome { Some(error) } else { None }
    }

    /// Whether it is known to have worked or to have failed.
    pub fn is_evidence(&self) -> bool {
        self.worked() || self.error().is_some()
    }

    /// Whether it worked, and was more than code that needs no browser.
    pub fn used_the_browser(&self) -> bool {
        self.worked() && self.ability != Ability::Script
    }
}

/// What a call was for. If it failed, this is the part that failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ability {
    #[default]
    Open,
    Read,
    Click,
    Type,
    Screenshot,
    /// Having a model look at a screenshot.
    See,
    /// Running code that the model wrote.
    Script,
    Other,
}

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
    /// An availability check failed. `check` is `None` if the browser tools could not be imported.
    FailedCheck { check: Option<String>, then: Option<(DateTime, Trigger)> },
    /// A call of a tool that opens a page ended.
    Call { tool: String, conversation: String, ability: Ability, outcome: CallOutcome },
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
    /// The tool list that Hermes stored for it, where Hermes stores one.
    pub pinned_tools: Option<Vec<String>>,
    /// The toolsets that were fixed when it was created, which no restart changes.
    pub frozen_toolsets: Option<Vec<String>>,
    /// Chat and user ids, read only so that tickets can leave them out.
    pub personal_ids: Vec<String>,
}

impl History {
    /// The calls that show whether a page opens, oldest first.
    pub fn page_calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> {
        self.calls.iter().filter(|call| call.ability == Ability::Open && call.is_evidence())
    }

    /// Whether the user wrote between the two calls, or they are of different conversations.
    pub fn has_message_between(&self, earlier: &ToolCall, later: &ToolCall) -> bool {
        let conversation = self.conversations.iter().find(|known| known.id == later.conversation);
        let mut turns = conversation.into_iter().flat_map(|conversation| &conversation.turns);
        earlier.conversation != later.conversation || turns.any(|&turn| earlier.at < turn && turn <= later.at)
    }
}

impl Conversation {
    /// Whether its stored tool list can open a page. `None` if Hermes stores no list.
    pub fn has_stored_browser(&self) -> Option<bool> {
        Some(self.pinned_tools.as_ref()?.iter().any(|tool| opens_pages(tool)))
    }

    pub fn last_active(&self) -> Timestamp {
        self.turns.last().copied().unwrap_or(self.started)
    }
}

impl Logs {
    pub fn merge(&mut self, other: Self) {
        self.events.extend(other.events);
        self.events.make_contiguous().sort_by_key(|event| event.at);
        self.begins = self.begins.max(other.begins);
        self.shows_turns |= other.shows_turns;
        self.unreadable.extend(other.unreadable);
    }
}
