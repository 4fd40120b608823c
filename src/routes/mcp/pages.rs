//! Opening a page with each MCP server's own tools, in a new tab or space that is closed again.

use std::time::Duration;

use serde_json::{Value, json};

use super::session::McpSession;
use crate::facts::{McpKind, StepError, Visit, VisitRequest, plain_name};
use crate::net::random_word;
use crate::routes::visit::given::Given;
use crate::routes::visit::reading::{self, Tab};
use crate::sys::deadline::Deadline;

const CLOSE_LIMIT: Duration = Duration::from_secs(2);

pub struct Pages<'a> {
    pub session: &'a mut McpSession,
    pub kind: McpKind,
    pub tools: &'a [String],
    pub deadline: Deadline,
}

/// A tab of the server's, and the arguments that name it.
struct ServerTab<'a, 'b> {
    pages: &'a mut Pages<'b>,
    names: &'a Value,
}

impl Tab for ServerTab<'_, '_> {
    fn read(&mut self) -> Result<Given, StepError> {
        Ok(Given::outline(self.pages.snapshot(self.names)?, |_| None))
    }

    fn evaluate(&mut self, expression: &str) -> Result<String, StepError> {
        self.pages.evaluate(self.names, expression)
    }
}

impl Pages<'_> {
    /// The snapshot of one of the doctor's pages.
    pub fn read(&mut self, url: &str) -> Result<String, StepError> {
        let (tab, opened) = self.open(url);
        let text = opened.and_then(|()| self.snapshot(&tab));
        self.close(&tab);
        text
    }

    /// Opens the page of `visit`, and fills in the rest.
    pub fn visit(&mut self, request: &VisitRequest, visit: &mut Visit) {
        let (names, opened) = self.open(&visit.url);
        visit.error = opened.err();
        let deadline = self.deadline;
        let mut tab = ServerTab { pages: self, names: &names };
        if visit.error.is_none() || visit.has_error("ERR_HTTP_RESPONSE_CODE_FAILURE") {
            let first = visit.error.is_none().then(|| tab.read());
            reading::study(&mut tab, first, request, deadline, visit);
        }
        self.close(&names);
    }

    fn snapshot(&mut self, tab: &Value) -> Result<String, StepError> {
        let tool = match self.kind {
            McpKind::Playwright => "browser_snapshot",
            McpKind::ChromeDevTools => "take_snapshot",
            McpKind::Ego => "snapshot",
        };
        self.call(tool, tab)
    }

    fn evaluate(&mut self, tab: &Value, expression: &str) -> Result<String, StepError> {
        let mut arguments = tab.clone();
        arguments["function"] = format!("() => {expression}").into();
        let tool = if self.kind == McpKind::Playwright { "browser_evaluate" } else { "evaluate_script" };
        self.call(tool, &arguments)
    }

    /// Returns the arguments that name the new tab, and whether the page opened.
    fn open(&mut self, url: &str) -> (Value, Result<(), StepError>) {
        let (tab, opened) = match self.kind {
            McpKind::Playwright => {
                let tab = self.call("browser_tabs", &json!({"action": "new"}));
                (json!({}), tab.and_then(|_| self.call("browser_navigate", &json!({"url": url}))))
            }
            McpKind::ChromeDevTools => {
                let listing = self.call("new_page", &json!({"url": url}));
                let selected =
                    listing.iter().flat_map(|text| text.lines()).find(|line| line.contains("[selected]"));
                let id = selected.and_then(|line| line.split(':').next()?.trim().parse::<u64>().ok());
                (json!({"pageId": id}), listing)
            }
            McpKind::Ego => {
                let space = format!("hermes-browser-{}", random_word());
                let opened = self.call("space_open", &json!({"name": space}));
                (
                    json!({"space": space}),
                    opened.and_then(|_| self.call("navigate", &json!({"url": url, "space": space}))),
                )
            }
        };
        (tab, opened.map(drop))
    }

    fn close(&mut self, tab: &Value) {
        let (tool, arguments) = match self.kind {
            McpKind::Playwright => ("browser_tabs", json!({"action": "close"})),
            McpKind::ChromeDevTools => ("close_page", tab.clone()),
            McpKind::Ego => ("space_close", json!({"name": tab["space"]})),
        };
        let _ = self.call_by(tool, &arguments, Deadline::for_cleanup(CLOSE_LIMIT));
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Result<String, StepError> {
        self.call_by(tool, arguments, self.deadline)
    }

    fn call_by(&mut self, tool: &str, arguments: &Value, deadline: Deadline) -> Result<String, StepError> {
        let spelling = self.tools.iter().find(|name| plain_name(name) == tool);
        let name =
            spelling.ok_or_else(|| StepError::Unsupported(format!("the server has no `{tool}` tool")))?;
        self.session.call(name, arguments, deadline)
    }
}
