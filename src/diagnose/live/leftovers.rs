//! Browsers that Hermes started and did not close.

use crate::diagnose::context::Context;
use crate::diagnose::finding::count;
use crate::facts::{Leftover, LeftoverKind};
use crate::report::{Change, Class, Code, Evidence, Finding, Status};

pub(super) fn judge(context: Context<'_>) -> Option<Finding> {
    let leftovers = Some(&context.facts.leftovers).filter(|leftovers| !leftovers.is_empty())?;
    let stuck = leftovers.iter().filter(|leftover| leftover.kind != LeftoverKind::Closing);
    let pids: Vec<_> = stuck.map(|leftover| leftover.pid).collect();
    let megabytes = leftovers.iter().map(|leftover| leftover.memory).sum::<u64>() / 1_000_000;
    let summary = format!(
        "Hermes has left {} running, with {megabytes} MB of memory.",
        count(leftovers.len(), "browser session")
    );
    let finding =
        Code::GatewayLeftovers.with(if pids.is_empty() { Status::Info } else { Status::Warn }, summary);
    let end = context.planner.as_owner(Change::EndProcesses { pids }, Class::Unsafe);
    Some(finding.with_evidence(leftovers.iter().map(describe)).with_actions([end]))
}

fn describe(leftover: &Leftover) -> Evidence {
    let what = match leftover.kind {
        LeftoverKind::Closing => "a helper whose Hermes has ended, and that should exit at its idle time-out",
        LeftoverKind::Orphaned => "a helper whose Hermes has ended",
        LeftoverKind::Stuck => "a helper that has been idle for longer than its time-out",
        LeftoverKind::Browser => "a browser whose helper has ended",
    };
    let (minutes, megabytes) = (leftover.age.as_secs() / 60, leftover.memory / 1_000_000);
    Evidence::new(format!("pid {}", leftover.pid), format!("{what}; {minutes} min old, {megabytes} MB"))
}
