//! What the browser's events tell about one page.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::Value;
use url::Url;

use crate::facts::{Answer, FailedRequest, PageEvents, RequestKind};

/// What the events have told so far.
#[derive(Default)]
pub struct Record {
    frame: Value,
    events: PageEvents,
    /// The page's own request, and when it was made.
    main: Option<(String, Instant)>,
    /// The requests that have not ended, by id.
    pending: HashMap<String, (Url, RequestKind)>,
    dialog: Option<Dialog>,
}

struct Dialog {
    kind: String,
    opened: Instant,
    /// Hermes's supervisor turns a dialog into a request, which waits for the answer.
    request: Option<String>,
}

impl Record {
    pub fn of_tab(frame: Value) -> Self {
        Self { frame, ..Self::default() }
    }

    /// For the next page in the same tab.
    pub fn clear(&mut self) {
        *self = Self::of_tab(self.frame.take());
    }

    pub fn dialog_age(&self) -> Option<Duration> {
        self.dialog.as_ref().map(|dialog| dialog.opened.elapsed())
    }

    pub fn awaits_server(&self) -> bool {
        self.main.as_ref().is_some_and(|(id, _)| self.pending.contains_key(id))
            && self.events.answer.is_none()
    }

    pub fn has_enough_errors(&self) -> bool {
        self.events.has_many_errors()
    }

    pub fn events(&self) -> PageEvents {
        let mut events = self.events.clone();
        if let (Some((_, asked)), true) = (&self.main, self.awaits_server()) {
            events.server_time = asked.elapsed();
        }
        events.open_dialog = self.dialog.as_ref().map(|dialog| dialog.kind.clone());
        events.awaited_hosts =
            self.pending.values().filter_map(|(url, _)| url.host_str().map(str::to_owned)).collect();
        events.awaits_data = self.pending.values().any(|(_, kind)| *kind != RequestKind::Other);
        events
    }

    pub fn note(&mut self, method: &str, params: &Value) {
        let id = text(&params["requestId"]);
        let is_main = self.main.as_ref().is_some_and(|(main, _)| *main == id);
        match method {
            "Network.requestWillBeSent" => self.note_request(id, params),
            "Network.requestWillBeSentExtraInfo" => self.events.was_sent |= is_main,
            "Network.responseReceived" if is_main => self.note_answer(&params["response"]),
            "Network.responseReceived" if params["response"]["status"].as_u64() >= Some(400) => {
                self.note_failure(&id, format!("HTTP {}", params["response"]["status"]));
            }
            "Network.loadingFailed" if is_main => {
                let has_body = self.events.answer.as_ref().is_some_and(|answer| answer.status == 200);
                self.events.is_download = has_body && params["canceled"] == true;
            }
            "Network.loadingFailed" if params["canceled"] != true => {
                self.note_failure(&id, text(&params["errorText"]));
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
            // What the page before it was waiting for no longer matters.
            self.pending.clear();
            self.events.failed_requests.clear();
            (self.main, self.events.answer) = (Some((id.clone(), Instant::now())), None);
        }
        let kind = match params["type"].as_str() {
            // A frame or a worker of another site tells the end of its load to another session.
            _ if params["frameId"] != self.frame || !url.scheme().starts_with("http") => RequestKind::Other,
            Some("Script") => RequestKind::Script,
            Some("XHR" | "Fetch") => RequestKind::Data,
            _ => RequestKind::Other,
        };
        self.pending.insert(id, (url, kind));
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
    fn note_failure(&mut self, id: &str, why: String) {
        let Some((url, kind)) = self.pending.remove(id).filter(|(url, _)| url.path() != "/favicon.ico")
        else {
            return;
        };
        if self.events.failed_requests.len() < PageEvents::MOST_ERRORS {
            self.events.failed_requests.push(FailedRequest { url: without_query(url.as_str()), why, kind });
        }
    }

    fn note_error(&mut self, message: &str) {
        if !self.has_enough_errors() {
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
