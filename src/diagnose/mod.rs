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
mod page;
mod resolve;
#[cfg(test)]
pub(crate) mod tests;
mod trials;

use self::assembly::page_view;
use self::context::Context;
use self::finding::survive;
use self::live::{ProcessVerdict, TimelineEvent};
use self::resolve::{Claim, Weight};
use crate::facts::{Facts, Part, StepError};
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

/// A report about one page: its obstacles for the instance that serves, and whatever keeps the bot from browsing.
pub fn judge_page(facts: &Facts) -> Report {
    let own = resolve::all(&links::judge(Context::new(facts, page_view::serving(facts))));
    let (mut shown, others): (Vec<_>, Vec<_>) = own.into_iter().partition(page_view::is_about_page);
    let is_visited = !shown.is_empty();
    shown.extend(others.into_iter().filter(|finding| finding.fails() || finding.blocks() && !is_visited));

    let (all, timeline) = findings(facts);
    if !shown.iter().any(Finding::fails) {
        let is_live = |finding: &Finding| finding.code.link().is_some_and(|link| !link.is_fresh());
        let is_own = |finding: &Finding| {
            finding.subject.profile.as_ref().is_none_or(|name| *name == facts.target.home.profile)
        };
        shown
            .extend(all.into_iter().filter(|finding| finding.fails() && is_live(finding) && is_own(finding)));
    }
    let page = Some(page_view::view(facts, &shown));
    Report { page, ..assembly::report(facts, shown, Vec::new(), timeline) }
}

/// The picture that was taken of the user's page, or why that failed.
pub fn picture(facts: &Facts) -> Option<&Result<Vec<u8>, StepError>> {
    page_view::serving(facts).setup.visit()?.1.picture.as_ref()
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
            .weakened(Weight::NonBlocking("This affects only a Hermes that is started from this shell."));
    }
    claim
}
