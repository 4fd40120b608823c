//! Hermes's browser tools, called as a model would call them, in either of their two forms.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use crate::facts::StepError;
use crate::hermes::bridge::Bridge;
use crate::sys::deadline::Deadline;

/// What the tools are pointed at. With neither address they launch a local browser.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    pub cdp_url: Option<String>,
    pub camofox_user: Option<String>,
    /// Whether Hermes may reach beyond loopback.
    pub needs_network: bool,
    /// Whether the helper is configured with a profile, which a scratch one must replace.
    pub private_profile: bool,
    /// The `args` of the helper's config file.
    pub helper_args: String,
    pub extra_switches: Vec<String>,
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
}

pub struct Driver {
    pub probe: Bridge,
    pub exec_mode: bool,
    pub deadline: Deadline,
    /// Hermes's note that it retried a Lightpanda command on Chrome.
    pub fallback: Option<String>,
    is_camofox: bool,
    on_own_page: bool,
}

impl Driver {
    pub fn prepare(
        mut probe: Bridge,
        plan: &Plan,
        exec_mode: bool,
        deadline: Deadline,
    ) -> Result<Self, String> {
        let reply: Value =
            probe.ask("prepare", &json!(plan), deadline).map_err(|failure| failure.to_string())?;
        match reply["refusal"].as_str() {
            Some(refusal) => Err(refusal.to_owned()),
            None => Ok(Self {
                probe,
                exec_mode,
                deadline,
                fallback: None,
                is_camofox: plan.camofox_user.is_some(),
                on_own_page: true,
            }),
        }
    }

    /// Opens one of the doctor's pages, and returns what the model would read of it.
    pub fn open(&mut self, url: &str) -> Result<String, StepError> {
        self.on_own_page = true;
        self.navigate(url)
    }

    /// Opens a page of the user's choosing, with Hermes's address guard in force. Its text is not kept.
    pub fn open_users(&mut self, url: &str) -> Result<(), StepError> {
        self.on_own_page = false;
        self.navigate(url).map(drop)
    }

    fn navigate(&mut self, url: &str) -> Result<String, StepError> {
        if self.exec_mode {
            // The harness reports a failed navigation as a result, not as an error.
            let go = format!(
                "error = goto_url({}).get('errorText')\nif error: raise SystemExit(error)",
                json!(url)
            );
            let read = if self.on_own_page { READ } else { "" };
            return self.exec(&format!("{go}\nwait_for_load()\n{read}"));
        }
        let reply = self.tool("browser_navigate", &json!({"url": url}))?;
        reply["snapshot"].as_str().map_or_else(|| self.act(Action::Read), |snapshot| Ok(snapshot.to_owned()))
    }

    pub fn act(&mut self, action: Action<'_>) -> Result<String, StepError> {
        if self.exec_mode {
            return self.exec(&script(action));
        }
        let reply = match action {
            Action::Read => {
                return Ok(self.tool("browser_snapshot", &json!({"full": true}))?["snapshot"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned());
            }
            Action::Click { reference, .. } => self.tool("browser_click", &json!({"ref": reference})),
            Action::Type { reference, text, .. } => {
                self.tool("browser_type", &json!({"ref": reference, "text": text}))
            }
            Action::Scroll => self.tool("browser_scroll", &json!({"direction": "down"})),
            Action::Back => self.tool("browser_back", &json!({})),
            Action::Screenshot(_) | Action::Console | Action::Requests if self.is_camofox => {
                Err(StepError::Unsupported(
                    "Camofox has no CDP, and its screenshots go only to the vision model".into(),
                ))
            }
            Action::Console => self.tool("browser_console", &json!({})),
            // `browser_vision` would also send the picture to a model.
            Action::Screenshot(path) => {
                self.request("helper", &json!({"command": "screenshot", "args": [path.to_string_lossy()]}))
            }
            Action::Requests => {
                Err(StepError::Unsupported("Hermes's classic tools do not show requests".into()))
            }
        };
        reply.map(|reply| reply.to_string())
    }

    pub fn tool(&mut self, tool: &str, args: &Value) -> Result<Value, StepError> {
        self.request("call", &json!({"tool": tool, "args": args, "own_page": self.on_own_page}))
    }

    /// What Hermes's CDP supervisor sees; null if none is attached.
    pub fn supervisor(&mut self) -> Result<Value, StepError> {
        self.request("supervisor", &json!({}))
    }

    fn exec(&mut self, code: &str) -> Result<String, StepError> {
        Ok(self.tool("browser_exec", &json!({"code": code}))?["output"]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    }

    fn request(&mut self, op: &str, args: &Value) -> Result<Value, StepError> {
        let reply: Value = (self.probe.ask(op, args, self.deadline)).map_err(|failure| {
            if failure.timed_out() { StepError::TimedOut } else { StepError::Failed(failure.to_string()) }
        })?;
        if let Some(warning) = reply["fallback_warning"].as_str() {
            self.fallback.get_or_insert_with(|| warning.to_owned());
        }
        if reply["success"] == false || reply["error"].is_string() {
            // A traceback ends with its reason.
            let said = reply["error"].as_str().or_else(|| reply["stderr"].as_str()?.lines().last());
            return Err(StepError::Failed(said.unwrap_or("the tool failed without saying why").to_owned()));
        }
        Ok(reply)
    }
}

const READ: &str = "print(js('document.body.innerText'))";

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
        Action::Back => "js('history.back()')".into(),
        Action::Screenshot(path) => format!("capture_screenshot({})", json!(path.to_string_lossy())),
        Action::Console => events("Runtime.console"),
        Action::Requests => events("Network.responseReceived"),
    }
}
