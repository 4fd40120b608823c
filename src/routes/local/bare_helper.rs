//! agent-browser as a person would run it in a terminal, without what Hermes adds.

use std::time::Duration;

use serde_json::Value;

use super::NO_BACKGROUND_TRAFFIC;
use crate::facts::{ARGS_VARIABLE, Env, Exit};
use crate::routes::{Attempt, redirect};
use crate::sys::child::{self, Guard};

/// Its result is only shown beside Hermes's, so it is not waited for as long.
const LIMIT: Duration = Duration::from_secs(20);

/// `None` if it could not be tried, or did not answer in time.
pub fn run_bare_helper(attempt: Attempt<'_>, helper: &[String], env: &Env) -> Option<Result<(), String>> {
    let (program, args) =
        helper.split_first().filter(|_| redirect::unredirectable(attempt.setup, true).is_none())?;
    let folder = attempt.workspace.folder().ok()?;
    let redirected = redirect::Redirect::to(&folder).helper_options(attempt.setup).ok()?;
    let mut command = attempt.workspace.command(program, env);
    command.args(args).args(["--session", "bare", "--json", "open", "about:blank"]);
    for (name, value) in &redirected.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let switches = [&redirected.helper_file_args, NO_BACKGROUND_TRAFFIC].join(",");
    command
        .env(ARGS_VARIABLE, switches.trim_start_matches(','))
        .env("AGENT_BROWSER_IDLE_TIMEOUT_MS", "60000");
    command.envs(["AGENT_BROWSER_SOCKET_DIR", "TMPDIR"].map(|name| (name, &folder)));

    let output = child::run(&mut command, Guard::None, attempt.deadline.within(LIMIT));
    let reply: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
    match output.end {
        Exit::TimedOut => None,
        _ if output.succeeded() => Some(Ok(())),
        _ => Some(Err(reply["error"].as_str().map_or_else(|| output.to_string(), str::to_owned))),
    }
}
