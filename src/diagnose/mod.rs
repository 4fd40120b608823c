//! Judges the facts. Nothing here reads a file or runs a program: facts go in, and findings come out.
//!
//! A finding's code decides its link, so a fault that the launch shows can belong to the browser.

mod advice;
mod assembly;
mod calls;
mod container;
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
mod timeline;
mod trials;

pub use self::assembly::from_host::{add_sibling, judge_host};
use self::assembly::page_view;
use self::context::Context;
use self::finding::catch_panic;
use self::live::ProcessVerdict;
use self::resolve::{Claim, Weight};
use self::timeline::TimelineEvent;
use crate::facts::{Facts, Goal, Relevance, StepError};
use crate::report::{Code, Finding, LinkId, Report, Subject};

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

/// A report about one page: its obstacles for the instance that serves, and whatever keeps that one from browsing.
pub fn judge_page(facts: &Facts) -> Report {
    let mut shown = of_visit(facts);
    let (all, timeline) = findings(facts);
    if let Some(process) = facts.serving().process()
        && !shown.iter().any(Finding::fails)
    {
        let is_its_own = |finding: &Finding| {
            let Subject { role, profile, .. } = &finding.subject;
            finding.code.link() == Some(LinkId::Gateway)
                && role.as_deref() == Some(process.role.name())
                && profile.as_ref() == Some(&process.home.profile)
        };
        shown.extend(all.into_iter().filter(|finding| finding.fails() && is_its_own(finding)));
    }
    page_report(facts, shown, timeline)
}

/// The same as a fresh process would find the page, whatever a running one has cached.
pub fn judge_visit(facts: &Facts) -> Report {
    page_report(facts, of_visit(facts), Vec::new())
}

fn of_visit(facts: &Facts) -> Vec<Finding> {
    let own = resolve::all(&links::judge(Context::new(facts, facts.serving())));
    let (mut shown, others): (Vec<_>, Vec<_>) = own.into_iter().partition(page_view::is_about_page);
    let is_visited = !shown.is_empty();
    shown.extend(others.into_iter().filter(|finding| finding.fails() || finding.blocks() && !is_visited));
    shown
}

fn page_report(facts: &Facts, findings: Vec<Finding>, timeline: Vec<TimelineEvent>) -> Report {
    let page = Some(page_view::view(facts, &findings));
    Report { page, ..assembly::report(facts, findings, Vec::new(), timeline) }
}

/// The instances about whose parts the system should be asked, by their places in `facts`.
pub fn to_inspect(facts: &Facts) -> Vec<usize> {
    let examined = facts.instances.iter().enumerate().filter(|(_, instance)| instance.not_examined.is_none());
    examined
        .filter(|(_, instance)| links::needs_inspection(Context::new(facts, instance)))
        .map(|(at, _)| at)
        .collect()
}

/// The instances whose failure needs a search for its cause, by their places in `facts`, and what failed.
///
/// A fault that only the caller's shell has keeps nobody from browsing, and is not worth the wait.
pub fn unexplained(facts: &Facts) -> Vec<(usize, Goal)> {
    let examined = facts
        .instances
        .iter()
        .enumerate()
        .filter(|(_, instance)| instance.relevance != Relevance::ReplacedByRestart);
    let mut failed: Vec<_> = examined
        .filter_map(|(at, instance)| Some((at, links::unexplained(Context::new(facts, instance))?)))
        .collect();
    if failed.iter().all(|(at, _)| facts.instances[*at].relevance != Relevance::Serving) {
        failed.clear();
    }
    failed
}

/// The picture that was taken of the user's page, or why that failed.
pub fn picture(facts: &Facts) -> Option<&Result<Vec<u8>, StepError>> {
    facts.serving().setup.visit()?.1.picture.as_ref()
}

fn findings(facts: &Facts) -> (Vec<Finding>, Vec<TimelineEvent>) {
    let subject = Context::new(facts, facts.subject());
    let claims = links::judge(subject);
    // Link 4 shows the tasks, also where they went to a process that has a launch of its own.
    let serving = Context::new(facts, facts.serving());
    let tasks =
        if subject.setup.tasks == serving.setup.tasks { Vec::new() } else { links::judge_tasks(serving) };
    let processes = live::judge_processes(facts, &resolve::all(&[&claims[..], &tasks].concat()));
    let claims = claims.into_iter().map(|claim| downgrade_shell_only_fault(claim, subject, &processes));
    let claims: Vec<_> = claims.chain(tasks).collect();

    let mut findings = resolve::all(&claims);
    findings.extend(resolve::all(&live::judge(subject, &processes, &findings)));
    findings.extend(catch_panic(Code::HostAccount, || host::judge(subject)));
    findings.extend(container::judge(facts));
    (findings, live::timeline(&processes))
}

/// The instances that serve the profile decide. A fault that only the shell has is a warning.
fn downgrade_shell_only_fault(claim: Claim, subject: Context<'_>, processes: &[ProcessVerdict<'_>]) -> Claim {
    let mut serving = processes.iter().filter(|process| process.check.serves_subject());
    if subject.instance.relevance == Relevance::Idle
        && !serving.any(|process| process.may_share(claim.finding()))
    {
        return claim
            .weakened(Weight::NonBlocking("This affects only a Hermes that is started from this shell."));
    }
    claim
}
