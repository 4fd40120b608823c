//! A blocking DevTools client over chromiumoxide's raw connection.
//!
//! Its `Browser` type attaches to every open tab, so this file alone touches the crate.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use chromiumoxide::Connection;
use chromiumoxide::types::{CallId, EventMessage, Message, Method, MethodId, Response};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::http::Request;
use super::socket;
use crate::facts::{Address, StepError};
use crate::sys::deadline::Deadline;

const METHOD_NOT_FOUND: i64 = -32601;
const EVENT_LIMIT: usize = 1000;

/// The crate's own event type loses the session id.
#[derive(Debug, Deserialize)]
pub struct Event {
    pub method: String,
    #[serde(rename = "sessionId")]
    session: Option<String>,
    #[serde(default)]
    pub params: Value,
}

impl Method for Event {
    fn identifier(&self) -> MethodId {
        self.method.clone().into()
    }
}

impl EventMessage for Event {
    fn session_id(&self) -> Option<&str> {
        self.session.as_deref()
    }
}

pub struct Cdp {
    connection: Connection<Event>,
    runtime: Runtime,
    replies: HashMap<CallId, Response>,
    events: VecDeque<Event>,
    deadline: Deadline,
    /// The longest wait for one reply or event.
    wait: Duration,
}

/// A command whose reply has not been collected.
pub struct Pending(CallId);

/// A tab of the doctor's own.
#[derive(Debug, Clone)]
pub struct OwnTab {
    /// Its private context, which the browser discards when the connection ends. `None` is the user's own.
    pub context: Option<String>,
    pub target: String,
    pub session: String,
}

impl Cdp {
    pub fn connect(url: &str, deadline: Deadline) -> Result<Self, StepError> {
        let failed = |error: &dyn std::error::Error| StepError::Failed(error.to_string());
        if url.starts_with("wss") {
            std::sync::LazyLock::force(&socket::ROOTS);
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| failed(&error))?;
        let connection = finish(&runtime, Connection::connect(url), deadline.within(socket::SERVICE_LIMIT))?
            .map_err(|error| failed(&error))?;
        Ok(Self {
            connection,
            runtime,
            replies: HashMap::new(),
            events: VecDeque::new(),
            deadline,
            wait: socket::STEP_LIMIT,
        })
    }

    pub fn set_deadline(&mut self, deadline: Deadline) {
        self.deadline = deadline;
    }

    pub fn with_wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    pub fn call(
        &mut self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
    ) -> Result<Value, StepError> {
        let pending = self.submit(session, method, params)?;
        self.collect(&pending)
    }

    /// Queues a command. It leaves when a reply or an event is next awaited.
    pub fn submit(
        &mut self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
    ) -> Result<Pending, StepError> {
        let session = session.map(|id| id.to_owned().into());
        self.connection
            .submit_command(method.into(), session, params)
            .map(Pending)
            .map_err(|error| StepError::Failed(error.to_string()))
    }

    pub fn has_reply(&self, pending: &Pending) -> bool {
        self.replies.contains_key(&pending.0)
    }

    pub fn collect(&mut self, pending: &Pending) -> Result<Value, StepError> {
        let response = self.until(|cdp| cdp.replies.remove(&pending.0))?;
        match response.error {
            None => Ok(response.result.unwrap_or_default()),
            Some(error) if error.code == METHOD_NOT_FOUND || error.message == "UnknownMethod" => {
                Err(StepError::Unsupported(error.message))
            }
            Some(error) => Err(StepError::Failed(error.message)),
        }
    }

    /// The parameters of the first event of the session that `wanted` accepts.
    pub fn event(
        &mut self,
        session: &str,
        method: &str,
        wanted: impl Fn(&Value) -> bool,
    ) -> Result<Value, StepError> {
        let matches = |event: &Event| {
            event.method == method && event.session_id() == Some(session) && wanted(&event.params)
        };
        self.until(|cdp| cdp.events.remove(cdp.events.iter().position(matches)?).map(|event| event.params))
    }

    /// The events that have come, and those that come within `pause`.
    pub fn take_events(&mut self, pause: Duration) -> Vec<Event> {
        let (usual, end) = (std::mem::replace(&mut self.wait, pause), self.deadline.within(pause));
        let mut taken = Vec::new();
        let _ = self.until(|cdp| {
            taken.extend(cdp.events.drain(..));
            None::<()>
        });
        self.wait = usual;
        // A connection that has ended gives nothing at once, and a caller's loop must not spin.
        std::thread::sleep(end.remaining());
        taken
    }

    /// The browser's name and version.
    pub fn product(&mut self) -> Result<String, StepError> {
        text(&self.call(None, "Browser.getVersion", json!({}))?["product"])
    }

    pub fn open_page(&mut self) -> Result<OwnTab, StepError> {
        self.open_page_behind(None)
    }

    /// Without `proxy`, the page has that of the browser.
    pub fn open_page_behind(&mut self, proxy: Option<&str>) -> Result<OwnTab, StepError> {
        let mut options = json!({"disposeOnDetach": true});
        if let Some(proxy) = proxy {
            options["proxyServer"] = proxy.into();
        }
        let context = text(&self.call(None, "Target.createBrowserContext", options)?["browserContextId"])?;
        let target = text(
            &self.call(
                None,
                "Target.createTarget",
                json!({"url": "about:blank", "browserContextId": context}),
            )?["targetId"],
        )?;
        Ok(OwnTab { session: self.attach(&json!(target))?, context: Some(context), target })
    }

    /// Opens a tab beside the user's, where it has their cookies. It stays until it is closed.
    pub fn open_tab(&mut self) -> Result<OwnTab, StepError> {
        let target =
            text(&self.call(None, "Target.createTarget", json!({"url": "about:blank"}))?["targetId"])?;
        Ok(OwnTab { session: self.attach(&json!(target))?, context: None, target })
    }

    /// Returns the id of a new session with the target.
    pub fn attach(&mut self, target: &Value) -> Result<String, StepError> {
        text(
            &self.call(None, "Target.attachToTarget", json!({"targetId": target, "flatten": true}))?["sessionId"],
        )
    }

    pub fn navigate(&mut self, page: &OwnTab, url: &str) -> Result<(), StepError> {
        let reply = self.call(Some(&page.session), "Page.navigate", json!({"url": url}))?;
        reply["errorText"].as_str().map_or(Ok(()), |error| Err(StepError::Failed(error.to_owned())))
    }

    pub fn evaluate(&mut self, session: &str, expression: &str) -> Result<Value, StepError> {
        let pending = self.submit_evaluation(session, expression)?;
        self.collect_value(&pending)
    }

    pub fn submit_evaluation(&mut self, session: &str, expression: &str) -> Result<Pending, StepError> {
        self.submit(
            Some(session),
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true}),
        )
    }

    pub fn collect_value(&mut self, pending: &Pending) -> Result<Value, StepError> {
        Ok(self.collect(pending)?["result"]["value"].clone())
    }

    /// Waits until the session's document shows `expected`.
    pub fn await_text(&mut self, session: &str, expected: &str) -> Result<(), StepError> {
        let shown = self.deadline.within(self.wait).retry(|| {
            let text = self.evaluate(session, "document.documentElement.textContent").ok()?;
            text.as_str()?.contains(expected).then_some(())
        });
        shown.ok_or_else(|| StepError::Failed("the page's text did not come back".into()))
    }

    fn until<T>(&mut self, mut found: impl FnMut(&mut Self) -> Option<T>) -> Result<T, StepError> {
        let deadline = self.deadline.within(self.wait);
        loop {
            if let Some(value) = found(self) {
                return Ok(value);
            }
            match finish(&self.runtime, self.connection.next(), deadline)? {
                Some(Ok(Message::Response(response))) => _ = self.replies.insert(response.id, response),
                Some(Ok(Message::Event(event))) => {
                    self.events.drain(..self.events.len().saturating_sub(EVENT_LIMIT));
                    self.events.push_back(event);
                }
                Some(Err(error)) => return Err(StepError::Failed(error.to_string())),
                None => return Err(StepError::Failed("the connection was closed".into())),
            }
        }
    }
}

/// Whether a browser on this machine tells its DevTools address, in the time that Hermes gives it.
///
/// `None` if the doctor's own time ended first.
pub fn answers(address: &Address, deadline: Deadline) -> Option<bool> {
    let question = Request::get(format!("http://{address}/json/version"));
    let answer = question.send(deadline.within(socket::SERVICE_LIMIT));
    let has_answered = answer.is_ok_and(|answer| answer.json()["webSocketDebuggerUrl"].is_string());
    (has_answered || !deadline.passed()).then_some(has_answered)
}

fn finish<T>(runtime: &Runtime, future: impl Future<Output = T>, deadline: Deadline) -> Result<T, StepError> {
    runtime.block_on(async {
        let mut future = std::pin::pin!(future);
        loop {
            if let Ok(value) =
                tokio::time::timeout(deadline.tick().ok_or(StepError::TimedOut)?, &mut future).await
            {
                return Ok(value);
            }
        }
    })
}

fn text(value: &Value) -> Result<String, StepError> {
    value
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| StepError::Failed("the reply lacks a field that DevTools requires".into()))
}
