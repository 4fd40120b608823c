//! What each source says about a running process. The highest that says anything decides.

use super::cache::CacheState;
use super::check::ProcessCheck;
use super::{failed_calls, observed, plugin};
use crate::diagnose::links;
use crate::diagnose::resolve::{self, Rank};
use crate::facts::{NotExamined, Role};
use crate::report::{Basis, Code, Finding, Status};

pub struct ProcessVerdict<'a> {
    pub check: ProcessCheck<'a>,
    pub state: ProcessState,
}

pub enum ProcessState {
    /// Its calls fail by the machine's fault, although a fresh process works and its caches look right.
    CallsFail(CacheState),
    /// Nothing else could be learnt, but it has just opened a page.
    HasBrowsed,
    /// It holds variables that have left `.env`, and they cause this fault.
    OldVariables(Box<Finding>),
    /// A restart would break it: only variables that have left `.env` keep it working.
    WorksUntilRestart(Box<Finding>),
    /// A fresh process in its place has these faults, and the subject has not.
    OwnFaults(Vec<Finding>),
    /// It has a fault that links 1 to 4 show.
    SharedFault,
    Unknown(String),
    /// A fresh process in its place works, so all depends on what it has cached.
    Cached {
        state: CacheState,
        basis: Basis,
    },
}

/// `shown` are the subject's links 1 to 4. The files and the logs decide if no other source does.
pub(super) fn decide(check: &ProcessCheck<'_>, shown: &[Finding]) -> ProcessState {
    let launch = by_launch(check, shown);
    let cached = launch.is_none().then(|| by_caches(check)).flatten();
    let memory = by_held_variables(check, launch.as_ref()).or(cached);
    let records = by_records(check);
    let calls = by_calls(check, memory.as_ref().or(launch.as_ref()).unwrap_or(&records));
    resolve::highest([(Rank::Calls, calls), (Rank::Memory, memory), (Rank::Launch, launch)])
        .unwrap_or(records)
}

/// The calls speak where nothing else explains them: a cause helps the user more than its effect.
fn by_calls(check: &ProcessCheck<'_>, lower: &ProcessState) -> Option<ProcessState> {
    match lower {
        ProcessState::Cached { .. } if plugin::clears_last_failure(check) => None,
        ProcessState::Cached { state, .. } if state.is_current() && failed_calls::still_fail(check) => {
            Some(ProcessState::CallsFail(state.clone()))
        }
        ProcessState::Unknown(_) if check.history.has_just_browsed() => Some(ProcessState::HasBrowsed),
        _ => None,
    }
}

fn by_held_variables(check: &ProcessCheck<'_>, launch: Option<&ProcessState>) -> Option<ProcessState> {
    let held = check.context.instance.running()?.with_held_variables.as_ref()?;
    let findings = resolve::all(&links::judge(check.context.with_setup(held)));
    match (findings.into_iter().find(Finding::fails), launch) {
        (Some(fault), None) => Some(ProcessState::OldVariables(Box::new(fault))),
        (None, Some(ProcessState::OwnFaults(faults))) if held.loaded_a_page() => {
            Some(ProcessState::WorksUntilRestart(Box::new(faults.first()?.clone())))
        }
        _ => None,
    }
}

fn by_caches(check: &ProcessCheck<'_>) -> Option<ProcessState> {
    let memory = check.memory.ok().filter(|_| check.context.setup.wants_builtin())?;
    let state = plugin::cache_state(check, memory, observed::cache_state(memory, check))?;
    Some(ProcessState::Cached { state, basis: Basis::Observed })
}

/// `None` if a fresh process in its place can browse.
fn by_launch(check: &ProcessCheck<'_>, shown: &[Finding]) -> Option<ProcessState> {
    match &check.context.instance.not_examined {
        Some(NotExamined::Unreadable(why)) => return Some(ProcessState::Unknown(why.clone())),
        Some(_) => return Some(ProcessState::Unknown("other profiles were used more recently".into())),
        None => {}
    }
    let own: Vec<_> =
        check.fresh.iter().filter(|finding| finding.blocks() && !is_shown(check, finding, shown)).collect();
    let faults: Vec<_> = own.iter().filter(|finding| finding.fails()).map(|&fault| fault.clone()).collect();
    if !faults.is_empty() {
        return Some(ProcessState::OwnFaults(faults));
    }
    if check.fresh.iter().any(Finding::fails) {
        return Some(ProcessState::SharedFault);
    }
    let doubt = own.first().map(|finding| finding.summary.clone());
    doubt.or(check.context.setup.tools.as_ref().err().map(ToString::to_string)).map(ProcessState::Unknown)
}

/// Whether links 1 to 4 already speak for this finding of the process.
fn is_shown(check: &ProcessCheck<'_>, finding: &Finding, shown: &[Finding]) -> bool {
    // Only the subject may open a paid session.
    let is_paid_for = finding.code == Code::LaunchNotPaid && check.context.facts.options.allow_paid;
    // A terminal chat may be without the browser on purpose.
    let counts =
        |other: &Finding| other.blocks() || other.status == Status::Info && check.process.role == Role::Chat;
    check.context.has_subject_s_profile()
        && (is_paid_for || shown.iter().any(|other| other.code == finding.code && counts(other)))
}

fn by_records(check: &ProcessCheck<'_>) -> ProcessState {
    let state =
        if check.context.setup.wants_builtin() { check.history.cache_state() } else { CacheState::UpToDate };
    ProcessState::Cached { state, basis: Basis::Inferred }
}
