//! What follows a failure: the search for its cause, and trials of the remedies on a copy of the settings.

use std::time::Duration;

use anyhow::Result;

use crate::collect::{Run, Session};
use crate::facts::{Depth, EditedFiles, Facts};
use crate::report::{Change, Remedy, Verdict};
use crate::{diagnose, fix};

const MOST_TRIALS: usize = 3;
/// With less time than this, a trial would only end in "unknown".
const TRIAL_TIME: Duration = Duration::from_secs(10);

/// Searches for the cause of each failure that no finding has a cure for, and then asks the system.
pub fn find_causes(run: &Run<'_>, facts: &mut Facts) -> Result<()> {
    let failed = diagnose::unexplained(facts);
    if !failed.is_empty() && !run.deadline.passed() {
        run.search(facts, &failed)?;
    }
    let wanted = diagnose::to_inspect(facts);
    if wanted.is_empty() { Ok(()) } else { run.inspect(facts, &wanted) }
}

/// Applies the remedies to a copy and looks again, for as long as that shows a fault with a remedy of its own.
pub fn run(session: &Session, run: &Run<'_>, facts: &Facts) -> Vec<Facts> {
    let mut trials: Vec<Facts> = Vec::new();
    // A trial opens no real site, so it could not show whether that site's fault is cured.
    if run.depth < Depth::Pages || run.options.visit.is_some() {
        return trials;
    }
    let mut edited = EditedFiles::default();
    while trials.len() < MOST_TRIALS && run.deadline.remaining() > TRIAL_TIME {
        let report = diagnose::judge(trials.last().unwrap_or(facts));
        // A setting that names what its own step installs cannot work on a copy.
        let installs = |step: &&Remedy| {
            step.actions.iter().any(|action| matches!(action.change, Change::Install { .. }))
        };
        let actions = report.next_steps.iter().filter(|step| !installs(step)).flat_map(|step| &step.actions);
        let next = fix::preview(&edited, actions.map(|action| &action.change));
        if report.verdict != Verdict::Fail || next == edited {
            break;
        }
        edited = next;
        (run.progress)("Trying the fix on a copy");
        let Ok(mut trial) = session.trial(run, &edited) else { break };
        if find_causes(run, &mut trial).is_err() {
            break;
        }
        trials.push(trial);
    }
    trials
}
