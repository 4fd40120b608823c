//! The one table that combines the sources of evidence about a running process.

use super::cache::CacheState;
use super::check::ProcessCheck;
use super::failed_calls::{self, Calls};
use super::sources::{FreshProbe, HeldVariables, Sources};
use crate::facts::ToolCall;
use crate::report::{Basis, Finding};

pub struct ProcessVerdict<'a> {
    pub check: ProcessCheck<'a>,
    pub state: ProcessState<'a>,
}

pub enum ProcessState<'a> {
    /// This call failed by the machine's fault, and no other source shows why.
    CallsFail {
        call: &'a ToolCall,
        caches: CacheState,
    },
    /// Nothing else could be learnt, but it has just opened a page.
    HasBrowsed,
    /// It holds variables that have left `.env`, and they cause this fault.
    OldVariables(Box<Finding>),
    /// A restart would break it: only variables that have left `.env`, or code that has left the disk, keep it working.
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
        /// A failed call that is worth a warning.
        doubt: Option<&'a ToolCall>,
    },
}

impl<'a> ProcessVerdict<'a> {
    /// Whether it has, or may have, this finding of the shell's.
    pub fn may_share(&self, finding: &Finding) -> bool {
        !matches!(self.state, ProcessState::WorksUntilRestart(_)) && self.check.may_share(finding)
    }

    /// `shown` are the subject's links 1 to 4.
    pub(super) fn new(check: ProcessCheck<'a>, shown: &[Finding]) -> Self {
        Self { state: combine(&check, Sources::ask(&check, shown)), check }
    }
}

/// The first row that fits decides. No source that works overrules one that fails.
///
/// Where several fail, the one that shows the cause is reported in place of the failed call.
fn combine<'a>(check: &ProcessCheck<'a>, sources: Sources<'a>) -> ProcessState<'a> {
    let Sources { calls, variables, caches: (caches, basis), probe, lost_code } = sources;
    if let (Calls::Work, Some(fault)) = (calls, lost_code) {
        return ProcessState::WorksUntilRestart(Box::new(fault));
    }
    let calls = match calls {
        Calls::Fail(call) if failed_calls::probe_met_the_cause(check.context.setup, call) => {
            Calls::Doubtful(call)
        }
        calls => calls,
    };
    let is_stale = !caches.is_current() && caches != CacheState::Uncertain;
    match (calls, variables, probe) {
        (_, HeldVariables::Fail(fault), FreshProbe::Works) => ProcessState::OldVariables(fault),
        (
            Calls::Work | Calls::Doubtful(_) | Calls::SayNothing,
            HeldVariables::Work,
            FreshProbe::FailsAlone(mut faults),
        ) => ProcessState::WorksUntilRestart(Box::new(faults.swap_remove(0))),
        (_, _, FreshProbe::FailsAlone(faults)) => ProcessState::OwnFaults(faults),
        (_, _, FreshProbe::FailsLikeSubject) => ProcessState::SharedFault,
        (_, _, FreshProbe::Works) if is_stale => ProcessState::Cached { state: caches, basis, doubt: None },
        (Calls::Fail(call), _, FreshProbe::Works) => ProcessState::CallsFail { call, caches },
        (Calls::Fail(call), _, FreshProbe::Unknown(_)) => {
            ProcessState::CallsFail { call, caches: CacheState::Uncertain }
        }
        (Calls::Work, _, FreshProbe::Unknown(_)) => ProcessState::HasBrowsed,
        (_, _, FreshProbe::Unknown(why)) => ProcessState::Unknown(why),
        (Calls::Doubtful(call), _, FreshProbe::Works) => {
            ProcessState::Cached { state: caches, basis, doubt: Some(call) }
        }
        (Calls::Work | Calls::SayNothing, _, FreshProbe::Works) => {
            ProcessState::Cached { state: caches, basis, doubt: None }
        }
    }
}
