//! Watches the tab that Hermes drives, over a DevTools connection of the doctor's own.

use std::time::Duration;

use serde_json::{Value, json};

use super::events::Record;
use super::measure;
use crate::facts::{Measure, PageEvents, StepError};
use crate::net::cdp::Cdp;
use crate::sys::deadline::Deadline;

/// The helper and Hermes's policy answer a dialog at once, or not for minutes.
const DIALOG_WAIT: Duration = Duration::from_secs(3);
/// A page that answers nothing for this long is kept busy by a script.
const ANSWER_WAIT: Duration = Duration::from_secs(12);
const PAUSE: Duration = Duration::from_millis(15);
/// How deep the doctor follows frames of other sites.
const MOST_LEVELS: usize = 2;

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
    deadline: Deadline,
    /// The console is no longer listened to once a page has flooded it.
    hears_console: bool,
}

/// Where a script runs: in a tab or in a frame.
struct Context {
    session: String,
    /// Absent for the main frame of the session.
    id: Option<Value>,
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
        let observer = json!({"source": include_str!("observe.js")});
        let _ = cdp.call(Some(&session), "Page.addScriptToEvaluateOnNewDocument", observer);
        Some(Self {
            cdp,
            session,
            record: Record::of_tab(tab["targetId"].clone()),
            deadline,
            hears_console: true,
        })
    }

    /// Forgets the page before.
    pub fn start_anew(&mut self) {
        if !self.hears_console {
            let session = self.session.clone();
            let _ = self.call(&session, "Runtime.discardConsoleEntries", json!({}));
            let _ = self.call(&session, "Runtime.enable", json!({}));
            self.hears_console = true;
        }
        self.cdp.take_events(PAUSE);
        self.record.clear();
    }

    /// Watches until `is_over`, or until a dialog blocks the page.
    pub fn watch(&mut self, mut is_over: impl FnMut(&mut Self) -> bool) {
        loop {
            for event in self.cdp.take_events(PAUSE) {
                self.record.note(&event.method, &event.params);
            }
            if self.hears_console && self.record.has_enough_errors() {
                self.hears_console = false;
                let _ = self.cdp.submit(Some(&self.session), "Runtime.disable", json!({}));
            }
            if is_over(self) || self.is_blocked() {
                return;
            }
        }
    }

    pub fn has_dialog(&self) -> bool {
        self.record.dialog_age().is_some()
    }

    pub fn is_blocked(&self) -> bool {
        self.record.dialog_age().is_some_and(|age| age > DIALOG_WAIT)
    }

    pub fn awaits_server(&self) -> bool {
        self.record.awaits_server()
    }

    pub fn events(&self) -> PageEvents {
        self.record.events()
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<String, StepError> {
        let tab = Context { session: self.session.clone(), id: None };
        Ok(self.run(&tab, expression, true)?["value"].to_string())
    }

    /// Measures the page, and the frames that its own scripts cannot enter.
    pub fn measure(&mut self, question: &str) -> Result<Measure, StepError> {
        self.measure_in(&Context { session: self.session.clone(), id: None }, question, MOST_LEVELS)
    }

    fn measure_in(&mut self, context: &Context, question: &str, levels: usize) -> Result<Measure, StepError> {
        let mut page =
            measure::answer(self.run(context, question, true)?["value"].as_str().unwrap_or_default())?;
        if levels > 0 {
            self.add_foreign_frames(&mut page, context, question, levels - 1);
        }
        Ok(page)
    }

    fn add_foreign_frames(&mut self, page: &mut Measure, context: &Context, question: &str, levels: usize) {
        for frame in &mut page.frames {
            if let Some(own) = &mut frame.measure {
                self.add_foreign_frames(own, context, question, levels);
            } else if let Some(Ok(inner)) = frame.foreign_index.map(|index| self.enter_frame(context, index))
            {
                frame.measure = self.measure_in(&inner, question, levels).ok();
                if inner.session != context.session {
                    let _ =
                        self.cdp.submit(None, "Target.detachFromTarget", json!({"sessionId": inner.session}));
                }
            }
        }
    }

    /// A frame of another site has a process of its own. One of another origin on the same site has not.
    fn enter_frame(&mut self, outer: &Context, index: usize) -> Result<Context, StepError> {
        let element =
            self.run(outer, &format!("window[Symbol.for('hermes-browser.frames')][{index}]"), false)?;
        let described =
            self.call(&outer.session, "DOM.describeNode", json!({"objectId": element["objectId"]}))?;
        let frame = &described["node"]["frameId"];
        if let Ok(session) = self.cdp.attach(frame) {
            return Ok(Context { session, id: None });
        }
        let mut world = self.call(&outer.session, "Page.createIsolatedWorld", json!({"frameId": frame}))?;
        Ok(Context { session: outer.session.clone(), id: Some(world["executionContextId"].take()) })
    }

    fn run(&mut self, context: &Context, expression: &str, by_value: bool) -> Result<Value, StepError> {
        let mut params = json!({"expression": expression, "returnByValue": by_value});
        if let Some(id) = &context.id {
            params["contextId"] = id.clone();
        }
        Ok(self.call(&context.session, "Runtime.evaluate", params)?["result"].take())
    }

    /// Goes on watching while it waits for the reply.
    fn call(&mut self, session: &str, method: &'static str, params: Value) -> Result<Value, StepError> {
        let (pending, end) =
            (self.cdp.submit(Some(session), method, params)?, self.deadline.within(ANSWER_WAIT));
        self.watch(|watcher| watcher.cdp.has_reply(&pending) || end.passed());
        if self.cdp.has_reply(&pending) { self.cdp.collect(&pending) } else { Err(StepError::TimedOut) }
    }
}
