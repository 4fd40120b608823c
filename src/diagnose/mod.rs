//! Judges the facts. Nothing here reads a file or runs a program: facts go in, and findings come out.
//!
//! A finding's code decides its link, so a fault that the launch shows can belong to the browser.

mod advice;
mod assembly;
mod calls;
mod changes;
mod context;
mod finding;
mod hermes_words;
mod host;
mod links;
mod live;
mod resolve;
#[cfg(test)]
pub(crate) mod tests;
mod trials;

use self::context::Context;
use self::finding::survive;
use self::live::{ProcessVerdict, TimelineEvent};
use self::resolve::{Claim, Standing};
use crate::facts::{Facts, Part};
use crate::report::{Code, Finding, Report};

pub fn judge(facts: &Facts) -> Report {
    judge_with_trials(facts, &[])
}

/// `trials` are the facts of the same machine with more and more remedies applied to a copy of its settings.
pub fn judge_with_trials(facts: &Facts, trials: &[Facts]) -> Report {
    let (mut findings, timeline) = findings(facts);
    let mut hidden = Vec::new();
    for trial in trials {
        trials::learn_from(trial, self::findings(trial).0, &mut findings, &mut hidden);
    }
    let findings = findings.into_iter().map(|finding| resolve::with_ignored(finding, &facts.options));
    assembly::report(facts, findings.collect(), hidden, timeline)
}

fn findings(facts: &Facts) -> (Vec<Finding>, Vec<TimelineEvent>) {
    let subject = Context::new(facts, facts.subject());
    let claims = links::judge(subject);
    let processes = live::judge_processes(facts, &resolve::all(&claims));
    let claims: Vec<_> =
        claims.into_iter().map(|claim| beside_those_that_serve(claim, subject, &processes)).collect();

    let mut findings = resolve::all(&claims);
    findings.extend(resolve::all(&live::judge(subject, &processes, &findings)));
    findings.extend(survive(Code::HostAccount, || host::judge(subject)));
    (findings, live::timeline(&processes))
}

/// The instances that serve the profile decide. A fault that only the shell has is a warning.
fn beside_those_that_serve(claim: Claim, subject: Context<'_>, processes: &[ProcessVerdict<'_>]) -> Claim {
    let mut serving = processes.iter().map(|process| &process.check).filter(|check| check.serves_subject());
    if subject.instance.part == Part::StandsBy && !serving.any(|check| check.may_share(claim.finding())) {
        return claim
            .weakened(Standing::Aside("This affects only a Hermes that is started from this shell."));
    }
    claim
}
