//! A fix in a container cannot outlive the container's restart. It hands its state to the host, which
//! restarts the container and starts a new doctor there to finish.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::args::FixArgs;
use super::journal::Journal;
use super::restart::COME_BACK_LIMIT;
use crate::cli::channel::{Channel, Message, Restarted};
use crate::cli::examination::Examination;
use crate::collect::Session;
use crate::facts::Options;
use crate::fix::{Applied, Gateway};
use crate::render::plan::PlannedStep;

#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub steps: Vec<PlannedStep>,
    /// The number of the step that restarts the container.
    pub number: usize,
    pub has_changed_files: bool,
}

impl Handover {
    pub fn send(&self, channel: &Channel) {
        channel.send(&Message::Restart(json!(self)));
    }
}

pub fn finish(restarted: &Restarted, options: &Options, args: &FixArgs) -> Result<u8> {
    let handover = Handover::deserialize(&restarted.journal).context("the fix cannot be continued")?;
    let mut journal = Journal::resume(handover.steps, args);
    let command = restarted.command.clone();
    let outcome = match &restarted.error {
        Some(why) => Applied::Failed { command, why: why.clone() },
        None => Applied::Ran(command),
    };
    journal.record(handover.number, &outcome)?;
    let session = Session::open_when_hermes_runs(options, COME_BACK_LIMIT)?;
    if outcome.is_done() && Gateway::wait_for_new(session.home(), None, COME_BACK_LIMIT).is_none() {
        journal.record(handover.number, &Applied::NotBack)?;
    }
    let examination = Examination::run(&session, options)?;
    journal.end(&examination.redacted(), handover.has_changed_files)?;
    Ok(examination.report.exit_code(false))
}
