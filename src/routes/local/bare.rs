//! The browser and agent-browser as a person would run them in a terminal, without Hermes.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::NO_BACKGROUND_TRAFFIC;
use crate::facts::{ARGS_VARIABLE, BROWSER_VARIABLE, Env, Exit, NO_SANDBOX, StepError};
use crate::net::cdp::Cdp;
use crate::routes::driver::OWNER_SWITCH;
use crate::routes::visit::logins::devtools_url;
use crate::routes::{Attempt, redirect};
use crate::sys::child::{self, Child, Guard};
use crate::sys::deadline::{Deadline, TICK};

/// The result is only shown beside Hermes's, so it is not waited for as long.
const LIMIT: Duration = Duration::from_secs(20);
/// Switches that two browsers cannot share.
const UNSHARED_SWITCHES: [&str; 3] = ["--user-data-dir", "--remote-debugging-", OWNER_SWITCH];

/// Each result is `None` if it could not be tried, or did not come in time.
pub struct Bare<'a> {
    pub attempt: Attempt<'a>,
    pub env: &'a Env,
    pub browser: &'a Path,
    pub drops_sandbox: bool,
}

impl Bare<'_> {
    pub fn run_helper(&self, helper: &[String]) -> Option<Result<(), String>> {
        let Attempt { setup, workspace, deadline, .. } = self.attempt;
        if redirect::unredirectable(setup, true).is_some() {
            return None;
        }
        let (program, args) = helper.split_first()?;
        let folder = workspace.folder().ok()?;
        let redirected = redirect::Redirect::to(&folder).helper_options(setup).ok()?;
        let mut command = workspace.command(program, self.env);
        command.args(args).args(["--session", "bare", "--json", "open", &self.attempt.fixture.url("load")]);
        for (name, value) in &redirected.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let switches = [redirected.helper_file_args.as_str(), &self.switches().join(",")].join(",");
        command.env(ARGS_VARIABLE, switches.trim_start_matches(',')).env(BROWSER_VARIABLE, self.browser);
        command.env("AGENT_BROWSER_IDLE_TIMEOUT_MS", "60000");
        command.envs(["AGENT_BROWSER_SOCKET_DIR", "TMPDIR"].map(|name| (name, &folder)));

        let output = child::run(&mut command, Guard::None, deadline.within(LIMIT));
        let reply: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        match output.end {
            Exit::TimedOut => None,
            _ if output.succeeded() => Some(Ok(())),
            _ => Some(Err(reply["error"].as_str().map_or_else(|| output.to_string(), str::to_owned))),
        }
    }

    /// The page is loaded over CDP, as the helper would. `--dump-dom` works even where a policy forbids that.
    pub fn run_browser(&self) -> Option<Result<(), String>> {
        let deadline = self.attempt.deadline.within(LIMIT);
        let switches = [&["--headless=new", "--no-first-run"], &self.switches()[..]].concat();
        let (mut browser, devtools) = match self.start_browser(&switches, deadline)? {
            Ok(started) => started,
            Err(error) => return Some(Err(error)),
        };
        match self.load_marker(&devtools, deadline) {
            Ok(()) => Some(Ok(())),
            Err(_) if deadline.passed() => None,
            Err(error) => Some(Err(format!("{}\n{error}", browser.errors()))),
        }
    }

    /// Starts a second browser with the switches of `command_line`, and returns it with its DevTools address.
    pub fn start_twin(&self, command_line: &[String]) -> Option<(Child, String)> {
        let is_unshared = |switch: &str| UNSHARED_SWITCHES.iter().any(|start| switch.starts_with(start));
        let given = command_line.iter().map(String::as_str);
        let switches: Vec<_> =
            given.filter(|switch| switch.starts_with("--") && !is_unshared(switch)).collect();
        self.start_browser(&switches, self.attempt.deadline.within(LIMIT))?.ok()
    }

    /// Starts the browser on a new profile, and returns it with its DevTools address.
    fn start_browser(
        &self,
        switches: &[&str],
        deadline: Deadline,
    ) -> Option<Result<(Child, String), String>> {
        let Attempt { setup, workspace, .. } = self.attempt;
        if redirect::unredirectable(setup, true).is_some() {
            return None;
        }
        let folder = workspace.folder().ok()?;
        let mut command = workspace.command(self.browser, self.env);
        command.args(switches).arg("--remote-debugging-port=0");
        command.arg(format!("--user-data-dir={}", folder.display())).env("TMPDIR", &folder);
        let mut browser = match Child::spawn(&mut command, Guard::None) {
            Ok(browser) => browser,
            Err(error) => return Some(Err(error.to_string())),
        };
        let devtools = deadline.retry(|| {
            let output = browser.wait(deadline.within(TICK));
            if output.end == Exit::TimedOut {
                return devtools_url(&folder).map(Ok);
            }
            Some(Err(format!("it {}\n{}", output.end, output.stderr)))
        })?;
        Some(devtools.map(|url| (browser, url)))
    }

    fn load_marker(&self, devtools: &str, deadline: Deadline) -> Result<(), StepError> {
        let mut cdp = Cdp::connect(devtools, deadline)?;
        let page = cdp.open_page()?;
        cdp.navigate(&page, &self.attempt.fixture.url("load"))?;
        cdp.await_text(&page.session, &self.attempt.fixture.marker)
    }

    fn switches(&self) -> Vec<&'static str> {
        [NO_BACKGROUND_TRAFFIC].into_iter().chain(self.drops_sandbox.then_some(NO_SANDBOX)).collect()
    }
}
