//! Restarts a service, but only one that would work afterwards and that is idle.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::cli::output;
use crate::collect::{Run, Session};
use crate::diagnose;
use crate::facts::Options;
use crate::fix::Applier;
use crate::report::{Action, Code};

const COME_BACK_LIMIT: Duration = Duration::from_secs(90);

/// Says whether anything was restarted.
pub fn run_if_safe(
    session: &Session,
    options: &Options,
    applier: &Applier,
    restarts: &[Action],
) -> Result<bool> {
    if restarts.is_empty() {
        return Ok(false);
    }
    if let Some(why) = obstacle(session, options)? {
        output::say(format!("The gateway was not restarted, because {why}."))?;
        return Ok(false);
    }
    let mut has_restarted = false;
    for restart in restarts {
        let since = Timestamp::now();
        let outcome = applier.run(restart);
        output::say(&outcome)?;
        has_restarted |= outcome.is_done();
        if outcome.is_done() && !session.wait_for_gateway(since, COME_BACK_LIMIT) {
            output::say(format!("The gateway did not come back within {} s.", COME_BACK_LIMIT.as_secs()))?;
        }
    }
    Ok(has_restarted)
}

fn obstacle(session: &Session, options: &Options) -> Result<Option<&'static str>> {
    let preflight =
        Options { preflight: true, deep: false, session: None, requires_gateway: false, ..options.clone() };
    let report = diagnose::judge(&session.facts(&Run::new(&preflight, &|_| ()))?);
    if report.exit_code(false) != 0 {
        return Ok(Some("`hermes-browser doctor --preflight` does not pass"));
    }
    let is_busy = report.findings().any(|finding| finding.code == Code::GatewayBusy);
    Ok(is_busy.then_some("it is in the middle of a turn"))
}
