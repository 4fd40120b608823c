//! Hermes's browser tools, called as a model would call them, in either of their two forms.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::redirect::{MERGED_CONFIG, Redirect, Redirected};
use crate::facts::{BridgeError, Logins, NotTried, Setup, StepError, is_empty_snapshot};
use crate::hermes::bridge::Bridge;
use crate::hermes::bridge::request::{CallTool, EndTurn, Obstacle, Request, RunHelper, ViewSupervisor};
use crate::hermes::helper;
use crate::net::random_word;
use crate::sys::certificate_store::{self, FolderView};
use crate::sys::deadline::Deadline;
use crate::sys::files;

/// Names the doctor's folder on the command line of a browser that runs on the bot's own profile.
pub const OWNER_SWITCH: &str = "--hermes-browser-folder=";

/// What the tools are pointed at. With neither address they launch a local browser.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ToolTarget {
    pub cdp_url: Option<String>,
    /// The address that discovery at `cdp_url` names, which Hermes may pass on to its children.
    pub socket_url: Option<String>,
    pub camofox_user: Option<String>,
    /// Whether Hermes may reach beyond loopback.
    pub needs_network: bool,
    /// Whether Hermes's rules about addresses must stay in force.
    pub opens_users_page: bool,
    /// Whether the helper may look for a running browser, because there is none to find.
    pub may_auto_connect: bool,
    pub extra_switches: Vec<String>,
    /// What the visit to that page has of the bot's logins.
    #[serde(rename = "bots_profile", serialize_with = "profile_of")]
    pub logins: Logins,
    /// For the children that Hermes starts to browse.
    pub folder_views: BTreeMap<&'static str, FolderView>,
    /// The `HOME` that the helper is expected to get.
    pub helper_home: String,
    #[serde(flatten)]
    pub redirected: Redirected,
}

impl Request for ToolTarget {
    const NAME: &'static str = "prepare";
    type Answer = ();
}

impl ToolTarget {
    pub fn uses_local_browser(&self) -> bool {
        self.cdp_url.is_none() && self.camofox_user.is_none()
    }

    /// Sends what the browser writes to `folder`, except for the bot's profile if the logins are in that.
    pub fn redirect(&mut self, setup: &Setup, folder: &Path) -> io::Result<()> {
        let (scratch, in_yaml) = (folder.join("profile"), setup.generation.configures_browser_in_yaml);
        // A Hermes that starts Chromium itself may not write in the bot's profile. The bridge swaps it in.
        let profile = if in_yaml { &scratch } else { self.logins.profile().unwrap_or(&scratch) };
        let visit_profile = self.opens_users_page.then_some(profile);
        self.redirected = Redirect { folder, visit_profile }.helper_options(setup)?;
        let env = helper::environment(setup);
        self.helper_home = env.home().display().to_string();
        if self.opens_users_page && self.uses_local_browser() {
            self.folder_views = certificate_store::views(&env, folder)?;
        }
        if self.logins.profile().is_some() {
            // Chromium ignores this switch. It shows whose browser this is, which the profile no longer does.
            self.extra_switches.push(format!("{OWNER_SWITCH}{}", folder.display()));
        }
        Ok(())
    }
}

fn profile_of<S: Serializer>(logins: &Logins, serializer: S) -> Result<S::Ok, S::Error> {
    logins.profile().serialize(serializer)
}

#[derive(Debug, Clone, Copy)]
pub enum Action<'a> {
    Read,
    /// On the element with this ref, which has this CSS id.
    Click {
        reference: &'a str,
        id: &'a str,
    },
    Type {
        reference: &'a str,
        id: &'a str,
        text: &'a str,
    },
    Scroll,
    Back,
    Screenshot(&'a Path),
    Console,
    Requests,
    AcceptDialog,
}

pub struct Driver {
    pub bridge: Bridge,
    pub exec_mode: bool,
    pub deadline: Deadline,
    /// Another thread sets this to end the wait for a reply.
    pub give_up: Arc<AtomicBool>,
    pub logins: Logins,
    pub is_camofox: bool,
    has_switched_tab: bool,
    /// The doctor's own page, while the browser is on one.
    own_url: Option<String>,
}

impl Driver {
    pub fn prepare(
        mut bridge: Bridge,
        plan: &ToolTarget,
        exec_mode: bool,
        deadline: Deadline,
    ) -> Result<Self, NotTried> {
        bridge.ask(plan, deadline)?;
        Ok(Self {
            bridge,
            exec_mode,
            deadline,
            give_up: Arc::default(),
            is_camofox: plan.camofox_user.is_some(),
            logins: plan.logins.clone(),
            has_switched_tab: false,
            own_url: None,
        })
    }

    /// Opens one of the doctor's pages, and returns what the model would read of it.
    pub fn open(&mut self, url: &str) -> Result<String, StepError> {
        self.own_url = Some(url.to_owned());
        self.navigate(url)
    }

    /// Opens a page of the user's choice, with all of Hermes's rules in force. `browser_exec` reads it in the same call.
    pub fn open_users_page(&mut self, url: &str) -> Result<Option<String>, StepError> {
        self.own_url = None;
        let text = self.navigate(url)?;
        Ok(self.exec_mode.then_some(text))
    }

    pub fn own_url(&self) -> Option<&str> {
        self.own_url.as_deref()
    }

    /// The doctor's harness has a tab of its own. The bot's uses the first, where Hermes handles dialogs.
    ///
    /// Says whether the tab may have changed.
    pub fn use_supervised_tab(&mut self) -> bool {
        const SWITCH: &str = "own = current_tab()['targetId']\n\
            others = [tab['targetId'] for tab in list_tabs() if tab['targetId'] != own]\n\
            if others:\n    goto_url('about:blank')\n    switch_tab(others[0])\n    print('switched')";
        let is_due = self.exec_mode && !std::mem::replace(&mut self.has_switched_tab, true);
        is_due && !self.exec(SWITCH).is_ok_and(|output| output.trim().is_empty())
    }

    /// A PNG of what the page shows.
    pub fn screenshot(&mut self) -> Result<Vec<u8>, StepError> {
        let path = self.bridge.folder.join(format!("{}.png", random_word()));
        self.act(Action::Screenshot(&path))?;
        let picture = files::read(&path).ok().filter(|bytes| bytes.starts_with(b"\x89PNG"));
        picture.ok_or_else(|| StepError::Failed("no PNG file was written".into()))
    }

    /// Does to the browser what Hermes does when it has answered a message.
    pub fn end_turn(&mut self) -> Result<(), StepError> {
        self.ask(&EndTurn {})
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<String, StepError> {
        if self.exec_mode {
            return self.exec(&format!("print(js({}))", json!(expression)));
        }
        let reply = if self.is_camofox {
            self.tool("browser_console", &json!({"expression": expression}))
        } else {
            self.run_helper("eval", expression)
        };
        reply.map(|reply| reply.to_string())
    }

    fn navigate(&mut self, url: &str) -> Result<String, StepError> {
        if self.exec_mode {
            // The harness reports a failed navigation as a result, not as an error.
            let go = format!(
                "error = goto_url({}).get('errorText')\nif error: raise SystemExit(error)",
                json!(url)
            );
            return self.exec(&format!("{go}\nwait_for_load()\n{READ}"));
        }
        let reply = self.tool("browser_navigate", &json!({"url": url}))?;
        match reply["snapshot"].as_str() {
            Some(snapshot) if !is_empty_snapshot(snapshot) => Ok(snapshot.to_owned()),
            _ if self.own_url.is_none() => Ok(String::new()),
            // This short snapshot may be missing, and that of agent-browser 0.21 leaves all plain text out.
            _ => self.act(Action::Read),
        }
    }

    pub fn act(&mut self, action: Action<'_>) -> Result<String, StepError> {
        if self.exec_mode {
            return self.exec(&script(action));
        }
        let reply = match action {
            Action::Read => {
                return text_of(&self.tool("browser_snapshot", &json!({"full": true}))?, "snapshot");
            }
            Action::Click { reference, .. } => self.tool("browser_click", &json!({"ref": reference})),
            Action::Type { reference, text, .. } => {
                self.tool("browser_type", &json!({"ref": reference, "text": text}))
            }
            Action::Scroll => self.tool("browser_scroll", &json!({"direction": "down"})),
            Action::AcceptDialog => self.tool("browser_dialog", &json!({"action": "accept"})),
            Action::Back => self.tool("browser_back", &json!({})),
            Action::Screenshot(_) | Action::Console | Action::Requests if self.is_camofox => {
                Err(StepError::Unsupported(
                    "Camofox has no CDP, and its screenshots go only to the vision model".into(),
                ))
            }
            Action::Console => self.tool("browser_console", &json!({})),
            // `browser_vision` would also send the picture to a model.
            Action::Screenshot(path) => self.run_helper("screenshot", &path.to_string_lossy()),
            Action::Requests => {
                Err(StepError::Unsupported("Hermes's classic tools do not show requests".into()))
            }
        };
        reply.map(|reply| reply.to_string())
    }

    pub fn tool(&mut self, tool: &str, args: &Value) -> Result<Value, StepError> {
        let own_url = self.own_url.clone();
        let outcome = self.ask(&CallTool { tool, args, own_url: own_url.as_deref() })?;
        let notes = &mut self.bridge.notes;
        let text = |key: &str| outcome.reply[key].as_str().map(str::to_owned);
        notes.engine_fallback = notes.engine_fallback.take().or(text("fallback_warning"));
        notes.signed_out = notes.signed_out.take().or(text("real_profile_unavailable"));
        notes.browser_log = notes.browser_log.take().or(outcome.browser_log);
        notes.policy_lists_sites |= outcome.policy_lists_sites;
        notes.refused.extend(outcome.refused);
        notes.unwritable.extend(outcome.unwritable);
        judge(outcome.reply, outcome.obstacle)
    }

    /// What Hermes's CDP supervisor sees; null if none is attached.
    pub fn supervisor(&mut self) -> Result<Value, StepError> {
        self.ask(&ViewSupervisor {})
    }

    fn exec(&mut self, code: &str) -> Result<String, StepError> {
        text_of(&self.tool("browser_exec", &json!({"code": code}))?, "output")
    }

    fn run_helper(&mut self, command: &str, argument: &str) -> Result<Value, StepError> {
        judge(self.ask(&RunHelper { command, args: &[argument] })?, None)
    }

    /// Waits for the answer until the deadline, or until another thread gives up.
    fn ask<R: Request>(&mut self, request: &R) -> Result<R::Answer, StepError> {
        self.bridge.send(request);
        loop {
            let answer = self.bridge.receive::<R>(self.deadline.within(Duration::from_millis(250)));
            let is_over = self.deadline.passed() || self.give_up.load(Ordering::Relaxed);
            if is_over || !answer.as_ref().is_err_and(BridgeError::timed_out) {
                return Ok(answer?);
            }
        }
    }
}

/// A call has worked only if its reply says so, or brings what was asked for.
fn judge(reply: Value, obstacle: Option<Obstacle>) -> Result<Value, StepError> {
    let error = match &reply["error"] {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    if error.is_none() && reply["success"] != false {
        if reply["success"] == true || reply["snapshot"].is_string() || reply["output"].is_string() {
            return Ok(reply);
        }
        return Err(StepError::Unsupported("the tool's reply does not say whether it worked".into()));
    }
    // A traceback ends with its reason.
    let last_line = || Some(reply["stderr"].as_str()?.lines().last()?.to_owned());
    let said = error.or_else(last_line).unwrap_or_else(|| "the tool failed without saying why".into());
    Err(match obstacle {
        Some(Obstacle::Policy) => StepError::RefusedByPolicy(said),
        Some(Obstacle::Guard) => StepError::Unsupported(said),
        // The helper only warns of a fault in its usual config files, but stops at one in the doctor's copy.
        None if said.contains(MERGED_CONFIG) => StepError::Unsupported(said),
        None => StepError::Failed(said),
    })
}

fn text_of(reply: &Value, key: &str) -> Result<String, StepError> {
    let text = reply[key].as_str().map(str::to_owned);
    text.ok_or_else(|| StepError::Unsupported(format!("the tool's reply has no `{key}`")))
}

/// A model would print all of it. No model takes in as much as this, and the limit bounds the doctor's memory.
const READ: &str = "print(js('document.body?.innerText.slice(0, 500000)') or '')";

/// The action as code for `browser_exec`.
fn script(action: Action<'_>) -> String {
    let events = |domain: &str| {
        // Events are drained by reading, so the page is loaded again for each look.
        format!(
            "drain_events()\ncdp('Page.reload')\nwait(0.5)\n\
             print([e for e in drain_events() if e['method'].startswith('{domain}')])"
        )
    };
    match action {
        Action::Read => READ.into(),
        Action::Click { id, .. } => {
            format!(
                "box = js('{id}.getBoundingClientRect().toJSON()')\n\
                 click_at_xy(box['x'] + box['width'] / 2, box['y'] + box['height'] / 2)"
            )
        }
        Action::Type { id, text, .. } => format!("fill_input('#{id}', {})", json!(text)),
        // The harness works in a background tab, which never answers a wheel event.
        Action::Scroll => "cdp('Page.bringToFront')\nscroll(200, 200, dy=600)".into(),
        Action::AcceptDialog => "cdp('Page.handleJavaScriptDialog', accept=True)".into(),
        Action::Back => "js('history.back()')".into(),
        Action::Screenshot(path) => format!("capture_screenshot({})", json!(path.to_string_lossy())),
        Action::Console => events("Runtime.console"),
        Action::Requests => events("Network.responseReceived"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_has_worked_only_on_evidence() {
        for reply in [json!({"success": true}), json!({"output": "text", "error": null})] {
            assert!(judge(reply, None).is_ok());
        }
        for reply in [json!({}), json!(null), json!({"status": "cancelled"})] {
            assert!(matches!(judge(reply, None), Err(StepError::Unsupported(_))));
        }
        for reply in [json!({"success": false}), json!({"success": true, "error": {"message": "boom"}})] {
            assert!(matches!(judge(reply, None), Err(StepError::Failed(_))));
        }
    }
}
