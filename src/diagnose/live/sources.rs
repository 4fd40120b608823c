//! What each source of evidence says about a running process, without seeing the others.

use super::cache::CacheState;
use super::check::ProcessCheck;
use super::failed_calls::{self, Calls};
use super::{observed, plugin};
use crate::diagnose::{links, resolve};
use crate::facts::{BridgeError, NotExamined, Role};
use crate::report::{Basis, Code, Finding, Status};

/// The highest source comes first.
pub(super) struct Sources<'a> {
    pub calls: Calls<'a>,
    pub variables: HeldVariables,
    /// From its memory or the plugin's record. Failing both, it is inferred from the files and the logs.
    pub caches: (CacheState, Basis),
    pub probe: FreshProbe,
    /// The fault of a fresh process that cannot load code which this one has loaded and used.
    pub lost_code: Option<Finding>,
}

/// A probe with the variables that the process still holds, although they have left `.env`.
pub(super) enum HeldVariables {
    Work,
    Fail(Box<Finding>),
    SayNothing,
}

/// A probe of a fresh process in its place.
pub(super) enum FreshProbe {
    Works,
    /// It has these faults, and the subject has not.
    FailsAlone(Vec<Finding>),
    /// It has a fault that links 1 to 4 show.
    FailsLikeSubject,
    Unknown(String),
}

impl<'a> Sources<'a> {
    /// `shown` are the subject's links 1 to 4.
    pub fn ask(check: &ProcessCheck<'a>, shown: &[Finding]) -> Self {
        Self {
            calls: failed_calls::of_process(check),
            variables: held_variables(check),
            caches: caches(check),
            probe: fresh_probe(check, shown),
            lost_code: lost_code(check),
        }
    }
}

fn held_variables(check: &ProcessCheck<'_>) -> HeldVariables {
    let running = check.context.instance.running();
    let Some(held) = running.and_then(|running| running.with_held_variables.as_ref()) else {
        return HeldVariables::SayNothing;
    };
    let findings = resolve::all(&links::judge(check.context.with_setup(held)));
    match findings.into_iter().find(Finding::fails) {
        Some(fault) => HeldVariables::Fail(Box::new(fault)),
        None if held.loaded_a_page() => HeldVariables::Work,
        None => HeldVariables::SayNothing,
    }
}

/// The classic tools run inside the process, and need only the helper and the browser besides.
fn lost_code(check: &ProcessCheck<'_>) -> Option<Finding> {
    let setup = check.context.setup;
    let lacks_code = setup.hermes_failure().is_some_and(BridgeError::shows_damage);
    let has_programs = setup.parts_alone().is_some_and(|alone| alone.helper == Some(Ok(())));
    let mut calls = check.context.facts.history(&setup.home).page_calls();
    let uses_classic_tools = calls.next_back().is_some_and(|call| call.tool == "browser_navigate");
    if !(lacks_code && has_programs && uses_classic_tools) {
        return None;
    }
    check.fresh.iter().find(|finding| finding.fails() && finding.code == Code::BackendHermesBroken).cloned()
}

fn caches(check: &ProcessCheck<'_>) -> (CacheState, Basis) {
    // Only the built-in tools have caches.
    if !check.context.setup.wants_builtin() {
        return (CacheState::UpToDate, Basis::Inferred);
    }
    if let Some((folder, problem)) = check.memory.ok().and_then(|memory| memory.lost_temp_folder.clone())
        && check.context.setup.route.needs_helper()
    {
        return (CacheState::LostTempFolder(folder, problem), Basis::Observed);
    }
    let read = |memory| plugin::cache_state(check, memory, observed::cache_state(memory, check));
    match check.memory.ok().and_then(read) {
        Some(state) => (state, Basis::Observed),
        None => (check.history.cache_state(), Basis::Inferred),
    }
}

fn fresh_probe(check: &ProcessCheck<'_>, shown: &[Finding]) -> FreshProbe {
    match &check.context.instance.not_examined {
        Some(NotExamined::Unreadable(why)) => return FreshProbe::Unknown(why.clone()),
        Some(_) => return FreshProbe::Unknown("other profiles were used more recently".into()),
        None => {}
    }
    let own: Vec<_> =
        check.fresh.iter().filter(|finding| finding.blocks() && !is_shown(check, finding, shown)).collect();
    let faults: Vec<_> = own.iter().filter(|finding| finding.fails()).map(|&fault| fault.clone()).collect();
    if !faults.is_empty() {
        return FreshProbe::FailsAlone(faults);
    }
    if check.fresh.iter().any(Finding::fails) {
        return FreshProbe::FailsLikeSubject;
    }
    let doubt = own.first().map(|finding| finding.summary.clone());
    let doubt = doubt.or(check.context.setup.tools.as_ref().err().map(ToString::to_string));
    doubt.map_or(FreshProbe::Works, FreshProbe::Unknown)
}

/// Whether links 1 to 4 already speak for this finding of the process.
fn is_shown(check: &ProcessCheck<'_>, finding: &Finding, shown: &[Finding]) -> bool {
    // Only one instance opens a paid session.
    let is_paid_for = finding.code == Code::LaunchNotPaid && check.context.facts.options.allow_paid;
    // A terminal chat may be without the browser on purpose.
    let counts =
        |other: &Finding| other.blocks() || other.status == Status::Info && check.process.role == Role::Chat;
    let is_same = |other: &Finding| {
        other.code == finding.code
            && (finding.code != Code::LaunchBadSetting || other.summary == finding.summary)
    };
    check.context.is_target_profile()
        && (is_paid_for || shown.iter().any(|other| is_same(other) && counts(other)))
}
