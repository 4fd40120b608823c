//! What the bridge can be asked, each with the type of its answer. `python/hermes_bridge/server.py` is the other half.
//!
//! The fields of a request are the keyword arguments of a Python function. A key that only one side knows
//! is an error on the other.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::{Answers, McpFilters, McpLaunches, Tools, Vision, WatchedRoute};

pub trait Request: Serialize {
    const NAME: &'static str;
    type Answer: DeserializeOwned;
}

/// Declares each request as `"name": Type { fields } -> Answer`.
macro_rules! requests {
    ($($(#[$doc:meta])* $name:literal: $request:ident$(<$life:lifetime>)? { $($field:ident: $kind:ty),* } -> $answer:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Serialize)]
        pub struct $request$(<$life>)? {
            $(pub $field: $kind),*
        }

        impl$(<$life>)? Request for $request$(<$life>)? {
            const NAME: &'static str = $name;
            type Answer = $answer;
        }
    )*};
}

requests! {
    /// What Hermes decides about its browser. `platform` is the one that matters most.
    "questions": Questions<'a> { browser_keys: &'a [String], platform: &'a str } -> Answers;
    /// What Hermes wants to reach or to start, when its tool is called and the guards refuse everything.
    "watch_route": WatchRoute { is_exec: bool } -> WatchedRoute;
    /// The tools of each platform and job. `jobs` holds the toolsets of each job.
    "tools": ListTools<'a> {
        platforms: &'a [String], named: Option<&'a String>, jobs: Vec<Option<&'a [String]>>, is_exec: bool
    } -> Tools;
    /// The model that would look at a screenshot.
    "vision": DescribeVision { may_pay: bool } -> Vision;
    /// The systemd unit that Hermes writes at each start.
    "user_unit": UserUnit {} -> String;

    "mcp_launches": ListMcpLaunches<'a> { servers: Vec<&'a String> } -> McpLaunches;
    "mcp_filter": FilterMcpTools<'a> { name: &'a str, tools: &'a [String], patterns: Vec<&'a str> } -> McpFilters;
    /// Connects to a server behind a URL, and lists its tools.
    "mcp_connect": McpConnect<'a> { name: &'a str } -> Vec<String>;
    "mcp_call": McpCall<'a> { tool: &'a str, arguments: &'a Value } -> Value;
    "mcp_close": McpClose {} -> ();

    "load_tools": LoadTools {} -> ();
    /// Has the chosen provider open a session, and returns its CDP address.
    "open_session": OpenSession {} -> String;
    /// Returns whether the provider confirmed the end of that session.
    "close_session": CloseSession {} -> bool;
    /// Calls a tool as a model would. `own_url` is the doctor's page, while the browser is on it.
    "call": CallTool<'a> { tool: &'a str, args: &'a Value, own_url: Option<&'a str> } -> ToolOutcome;
    /// Runs a command of agent-browser's that has no tool, and returns its reply.
    "helper": RunHelper<'a> { command: &'a str, args: &'a [&'a str] } -> Value;
    /// Does to the browser what Hermes does when it has answered a message.
    "end_turn": EndTurn {} -> ();
    /// What Hermes's CDP supervisor sees, or null if none is attached.
    "supervisor": ViewSupervisor {} -> Value;
}

/// A tool's reply, and what the bridge saw meanwhile.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolOutcome {
    /// Hermes's own words, whose form any release may change.
    pub reply: Value,
    pub obstacle: Option<Obstacle>,
    pub browser_log: Option<String>,
    pub policy_lists_sites: bool,
    pub refused: Vec<String>,
    pub unwritable: Vec<PathBuf>,
}

/// What kept a tool from doing its work.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Obstacle {
    /// A plugin or a shell hook of the user's.
    Policy,
    /// One of the doctor's guards.
    Guard,
}
