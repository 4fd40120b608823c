//! Watches the tab that Hermes drives, over a DevTools connection of the doctor's own.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use url::Url;

use crate::facts::{Answer, FailedRequest, PageEvents, StepError};
use crate::net::cdp::Cdp;
use crate::sys::deadline::Deadline;

/// The helper and Hermes's policy answer a dialog at once, or not for minutes.
const DIALOG_WAIT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(100);
const MOST_ERRORS: usize = 20;

/// What becomes of a file that the page sends. A browser has one rule for each of its contexts.
pub enum Downloads {
    /// The browser is the doctor's own.
    DeniedEverywhere,
    /// The tab is in this context of the doctor's, in a browser of the user's.
    DeniedIn(String),
    /// The tab shares a context with the user's tabs, whose rule is not the doctor's to change.
    AsForBot,
}

pub struct Watcher {
    cdp: Cdp,
    session: String,
    record: Record,
}

/// What the events have told so far.
#[derive(Default)]
struct Record {
    frame: Value,
    events: PageEvents,
    /// The page's own request, and when it was made.
    main: Option<(String, Instant)>,
    /// The requests that have not ended, by id.
    pending: HashMap<String, Url>,
    dialog: Option<Dialog>,
}

struct Dialog {
    kind: String,
    opened: Instant,
    /// Hermes's supervisor turns a dialog into a request, which waits for the answer.
    request: Option<String>,
}

impl Watcher {
    /// Attaches to the tab that shows `own_url`.
    pub fn attach(devtools: &str, own_url: &str, downloads: &Downloads, deadline: Deadline) -> Option<Self> {
        let mut cdp = Cdp::connect(devtools, deadline).ok()?;
        let listing = cdp.call(None, "Target.getTargets", json!({})).ok()?;
        let tab = listing["targetInfos"]
            .as_array()?
            .iter()
            .find(|tab| tab["type"] == "page" && tab["url"] == own_url)?;

        let denial = match downloads {
            Downloads::DeniedEverywhere => Some(json!({"behavior": "deny"})),
            Downloads::DeniedIn(context) => Some(json!({"behavior": "deny", "browserContextId": context})),
            Downloads::AsForBot => None,
        };
        if let Some(denial) = denial {
            let _ = cdp.call(None, "Browser.setDownloadBehavior", denial);
        }

        let session = cdp.attach(&tab["targetId"]).ok()?;
        for domain in ["Page.enable", "Network.enable", "Runtime.enable"] {
            cdp.call(Some(&session), domain, json!({})).ok()?;
        }
        cdp.take_events(PAUSE);
        Some(Self { cdp, session, record: Record { frame: tab["targetId"].clone(), ..Record::default() } })
    }

    /// Watches until `is_over`, or until a dialog blocks the page.
    pub fn watch(&mut self, is_over: impl Fn(&Self) -> bool) {
        loop {
            for event in self.cdp.take_events(PAUSE) {
                self.record.note(&event.method, &event.params);
            }
            if is_over(self) || self.is_blocked() {
                return;
            }
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.record.dialog.as_ref().is_some_and(|dialog| dialog.opened.elapsed() > DIALOG_WAIT)
    }

    pub fn awaits_server(&self) -> bool {
        self.record.main.as_ref().is_some_and(|(id, _)| self.record.pending.contains_key(id))
            && self.record.events.answer.is_none()
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<String, StepError> {
        let value = if self.is_blocked() {
            Err(StepError::TimedOut)
        } else {
            self.cdp.evaluate(&self.session, expression)
        };
        self.watch(|watcher| watcher.record.dialog.is_none());
        Ok(value?.to_string())
    }

    pub fn into_events(self) -> PageEvents {
        let is_silent = self.awaits_server();
        let Record { mut events, main, pending, dialog, .. } = self.record;
        if let Some((_, asked)) = main.filter(|_| is_silent) {
            events.server_time = asked.elapsed();
        }
        events.open_dialog = dialog.map(|dialog| dialog.kind);
        events.awaited_hosts = pending.values().filter_map(|url| url.host_str().map(str::to_owned)).collect();
        events
    }
}

impl Record {
    fn note(&mut self, method: &str, params: &Value) {
        let id = text(&params["requestId"]);
        let is_main = self.main.as_ref().is_some_and(|(main, _)| *main == id);
        match method {
            "Network.requestWillBeSent" => self.note_request(id, params),
            "Network.requestWillBeSentExtraInfo" => self.events.was_sent |= is_main,
            "Network.responseReceived" if is_main => self.note_answer(&params["response"]),
            "Network.responseReceived" if params["response"]["status"].as_u64() >= Some(400) => {
                self.note_failure(&id, format!("HTTP {}", params["response"]["status"]), params);
            }
            "Network.loadingFailed" if is_main => {
                let has_body = self.events.answer.as_ref().is_some_and(|answer| answer.status == 200);
                self.events.is_download = has_body && params["canceled"] == true;
            }
            "Network.loadingFailed" if params["canceled"] != true => {
                self.note_failure(&id, text(&params["errorText"]), params);
            }
            "Page.javascriptDialogOpening" => {
                self.dialog =
                    Some(Dialog { kind: text(&params["type"]), opened: Instant::now(), request: None });
            }
            "Page.javascriptDialogClosed" => self.dialog = None,
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                self.note_error(&text(details["exception"].get("description").unwrap_or(&details["text"])));
            }
            "Runtime.consoleAPICalled" if params["type"] == "error" => {
                let first = &params["args"][0];
                self.note_error(&text(first.get("description").unwrap_or(&first["value"])));
            }
            _ => {}
        }
        if matches!(method, "Network.loadingFinished" | "Network.loadingFailed") {
            let id = text(&params["requestId"]);
            self.pending.remove(&id);
            self.dialog.take_if(|dialog| dialog.request == Some(id));
        }
    }

    fn note_request(&mut self, id: String, params: &Value) {
        let Ok(url) = Url::parse(&text(&params["request"]["url"])) else { return };
        let is_for_no_site = url.domain().is_some_and(|name| name.rsplit('.').next() == Some("invalid"));
        if let Some((_, kind)) = url.query_pairs().find(|(name, _)| name == "kind" && is_for_no_site) {
            self.dialog = Some(Dialog { kind: kind.into(), opened: Instant::now(), request: Some(id) });
            return;
        }
        if params["type"] == "Document" && params["frameId"] == self.frame && !self.pending.contains_key(&id)
        {
            (self.main, self.events.answer) = (Some((id.clone(), Instant::now())), None);
        }
        self.pending.insert(id, url);
    }

    fn note_answer(&mut self, response: &Value) {
        self.events.server_time = self.main.as_ref().map(|(_, asked)| asked.elapsed()).unwrap_or_default();
        self.events.answer = Some(Answer {
            status: response["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default(),
            url: without_query(&text(&response["url"])),
            content_type: text(&response["mimeType"]),
        });
    }

    /// A browser asks every site for an icon, and most have none.
    fn note_failure(&mut self, id: &str, why: String, params: &Value) {
        let Some(url) = self.pending.remove(id).filter(|url| url.path() != "/favicon.ico") else { return };
        if self.events.failed_requests.len() < MOST_ERRORS {
            let is_script = params["type"] == "Script";
            self.events.failed_requests.push(FailedRequest {
                url: without_query(url.as_str()),
                why,
                is_script,
            });
        }
    }

    fn note_error(&mut self, message: &str) {
        if self.events.console_errors.len() < MOST_ERRORS {
            self.events.console_errors.extend(message.lines().next().map(str::to_owned));
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn without_query(url: &str) -> String {
    url.split(['?', '#']).next().unwrap_or(url).to_owned()
}
