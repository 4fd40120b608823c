//! When a failure needs a search for its cause, and how the search's result changes the findings.

mod culprits;
mod not_found;

use super::launch;
use crate::diagnose::context::Context;
use crate::diagnose::hermes_words::denoise;
use crate::diagnose::resolve::{self, Claim, Weight};
use crate::facts::{Conclusion, Executable, Goal, Override, ProgramFault, Search, Setup};
use crate::report::{BUILTIN, Change, Code, Evidence, Finding, LinkId};

/// Whether `goal` failed, and no finding has a cure that a trial will test.
pub(super) fn needs_search(context: Context<'_>, goal: &Goal, findings: &[Finding]) -> bool {
    let setup = context.setup;
    let mut effects = findings.iter().filter(|finding| is_effect(context, goal, finding));
    let hangs = setup.launch.page_load().is_some_and(|page_load| page_load.hang.is_some());
    // These are unknown at first, and a failure once a copy has worked without their cause.
    let is_stuck = hangs || setup.hermes_failure().is_some() || setup.failed_program().is_some();
    let has_failed = effects.any(|effect| effect.fails() || is_stuck);
    if !has_failed || !setup.settings.own.problems.is_empty() || lacks_program(setup, goal) {
        return false;
    }
    let is_server_down =
        *goal == Goal::Page && setup.launch.remote.is_some() && setup.launch.page_load.is_none();
    let is_explained = is_server_down || findings.iter().any(has_cure);
    // A proxy in the way, or a service's restriction, looks like another fault, whose cure would be the wrong one.
    let may_mislead = setup.helper_options.proxy.is_some() || !setup.restrictions.rules.is_empty();
    !is_explained || may_mislead
}

/// Whether a program is absent, or its file cannot run whatever the settings are.
fn lacks_program(setup: &Setup, goal: &Goal) -> bool {
    let lacks_helper =
        setup.route.needs_helper() && setup.helper.chosen.is_none() && setup.helper.others.is_empty();
    let is_unusable = |browser: &Executable| {
        matches!(
            browser.fault,
            Some(ProgramFault::Incomplete(_) | ProgramFault::WrongCpu(_) | ProgramFault::WrongSystem(_))
        )
    };
    let lacks_browser =
        setup.route.kind().is_local() && setup.browser.launched.as_ref().is_none_or(is_unusable);
    let can_tell = setup.generation.is_known && setup.hermes_failure().is_none();
    can_tell && !matches!(goal, Goal::Server(_)) && (lacks_helper || lacks_browser)
}

/// To install a program again is no cure until it is known that the fault is the program's.
fn has_cure(finding: &Finding) -> bool {
    let mut actions = finding.remedy.iter().flat_map(|remedy| &remedy.actions);
    finding.fails()
        && actions.any(|action| {
            action.change.command().is_none() && !matches!(action.change, Change::ByHand { .. })
        })
}

/// Whether the finding comes from the failure that `goal` is about.
fn is_effect(context: Context<'_>, goal: &Goal, finding: &Finding) -> bool {
    if !finding.blocks() {
        return false;
    }
    if [Code::BackendHermesBroken, Code::BackendHermesUnasked].contains(&finding.code) {
        return true;
    }
    let is_of_launch = (is_about_program(finding) || finding.code.link() == Some(LinkId::Launch))
        && !launch::from_inventory(context).iter().any(|other| other.summary == finding.summary);
    match goal {
        Goal::Page => {
            finding.route == BUILTIN && (is_of_launch || finding.code == Code::BackendToolsWithheld)
        }
        Goal::Tools => finding.code == Code::BackendToolsWithheld,
        Goal::Step(_) => finding.code == Code::LaunchWorkflowDrill,
        Goal::Server(name) => finding.subject.server.as_ref() == Some(name) && is_of_launch,
    }
}

fn is_about_program(finding: &Finding) -> bool {
    matches!(finding.code.link(), Some(LinkId::Helper | LinkId::Browser))
}

/// Puts what the search has learnt into the claims of links 1 to 4.
pub(super) fn with_search(context: Context<'_>, mut claims: Vec<Claim>) -> Vec<Claim> {
    let Some(search) = &context.setup.search else { return claims };
    let effects: Vec<_> =
        claims.extract_if(.., |claim| is_effect(context, &search.goal, claim.finding())).collect();
    claims.extend(match &search.conclusion {
        Conclusion::NotRepeated(error) => {
            [effects, resolve::claims([not_found::not_repeated(error)], Weight::Full)].concat()
        }
        Conclusion::Found(changes) => with_cause(context, search, changes, effects),
        Conclusion::Erratic => with_first(effects, |failure| not_found::erratic(failure, search)),
        Conclusion::Unfinished(left) => {
            with_first(effects, |failure| not_found::unfinished(context, failure, search, left))
        }
        Conclusion::NotFound(remainder) => {
            with_first(effects, |failure| not_found::ruled_out(context, failure, remainder))
        }
    });
    claims
}

fn with_first(mut effects: Vec<Claim>, change: impl FnOnce(Finding) -> Finding) -> Vec<Claim> {
    if !effects.is_empty() {
        let first = effects.remove(0);
        effects.insert(0, first.map(change));
    }
    effects
}

/// A finding that already names the cause stays, since it has the better remedy. Otherwise the cause replaces its effects.
fn with_cause(
    context: Context<'_>,
    search: &Search,
    changes: &[Override],
    mut effects: Vec<Claim>,
) -> Vec<Claim> {
    let proof = Evidence::new(
        "experiment",
        format!("{} ({} launches on a copy)", culprits::proof(context, changes), search.launches),
    );
    if let Some(at) = effects.iter().position(|effect| names_cause(context.setup, effect.finding(), changes))
    {
        effects.swap(0, at);
        return with_first(effects, |finding| {
            culprits::confirmed(context, finding, changes).with_evidence([proof])
        });
    }
    let Some(first) = effects.first().cloned() else { return effects };
    let error = denoise(&search.goal.error(context.setup));
    let cause = first.map(|failure| {
        let cause = culprits::finding(context, &search.goal, changes, &failure).with_evidence([proof]);
        let has_the_error = failure.code.link() == Some(LinkId::Launch) || failure.code == cause.code;
        let said = if has_the_error { failure.evidence } else { vec![Evidence::new("Hermes", error)] };
        Finding { route: failure.route, steps: failure.steps, ..cause.with_evidence(said) }
    });
    let is_replaced = |code: Code| code.link() == Some(LinkId::Launch) || code == cause.finding().code;
    effects.retain(|effect| !is_replaced(effect.finding().code));
    let names = culprits::names(context, changes);
    let as_effect = |finding: Finding| Finding {
        summary: format!("{} That is only because of {names}.", finding.summary),
        brief: Some(format!("stopped by {names}")),
        remedy: None,
        ..finding
    };
    effects
        .into_iter()
        .map(|effect| effect.map(as_effect).weakened(Weight::Irrelevant))
        .chain([cause])
        .collect()
}

/// If it takes another program or route to load the page, the fault is in the one that the finding is about.
fn names_cause(setup: &Setup, finding: &Finding, changes: &[Override]) -> bool {
    let is_covered = |change: &Override| match change {
        Override::Remove(setting) | Override::Blank(setting) => {
            let is_cited = finding.cited.contains(&setting.name) && has_cure(finding);
            setup.is_route_setting(setting) || is_cited && !setting.source.is_restriction()
        }
        _ => matches!(change, Override::AddSwitch(_)) || change.swaps_program(),
    };
    let takes_another_program = finding.fails() && changes.iter().all(Override::swaps_program);
    takes_another_program || !culprits::is_vague(finding) && changes.iter().all(is_covered)
}
