//! Browsers that Hermes started and did not close.

use crate::diagnose::context::Context;
use crate::diagnose::finding::count;
use crate::facts::{Leftover, LeftoverKind};
use crate::proof::{OwnProcess, Reason};
use crate::report::{Code, Evidence, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>) -> Option<Finding> {
    let leftovers = Some(&context.facts.leftovers).filter(|leftovers| !leftovers.is_empty())?;
    let stuck: Vec<_> = leftovers.iter().filter(|leftover| leftover.kind != LeftoverKind::Closing).collect();
    let megabytes = leftovers.iter().map(|leftover| leftover.memory).sum::<u64>() / 1_000_000;
    let summary = format!(
        "Hermes has left {} running, with {megabytes} MB of memory.",
        count(leftovers.len(), "browser session")
    );
    let finding = Code::GatewayLeftovers
        .with(if stuck.is_empty() { Status::Info } else { Status::Warn }, summary)
        .with_evidence(leftovers.iter().map(describe));
    let claimant = context.planner.claimant(None);
    let prove = |leftover: &Leftover| {
        OwnProcess::started_for(&claimant, leftover.id, &leftover.started_for, Reason::LeftOver).ok()
    };
    let own: Vec<_> = stuck.into_iter().filter_map(prove).collect();
    if own.is_empty() {
        return Some(finding);
    }
    let remedy = "End the processes that this Hermes started and no longer uses.";
    Some(finding.remedy(Scope::Process, remedy).with_actions([context.planner.end_processes(own)]))
}

fn describe(leftover: &Leftover) -> Evidence {
    let what = match leftover.kind {
        LeftoverKind::Closing => "a helper whose Hermes has ended, and that should exit at its idle time-out",
        LeftoverKind::Orphaned => "a helper whose Hermes has ended",
        LeftoverKind::Stuck => "a helper that has been idle for longer than its time-out",
        LeftoverKind::Browser => "a browser whose helper has ended",
    };
    let (minutes, megabytes) = (leftover.age.as_secs() / 60, leftover.memory / 1_000_000);
    Evidence::new(format!("pid {}", leftover.id.pid), format!("{what}; {minutes} min old, {megabytes} MB"))
}
