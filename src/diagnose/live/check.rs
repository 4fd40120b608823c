//! The state of one running process, from which links 5 and 6 are both judged.

use jiff::Timestamp;

use super::inferred::ProcessHistory;
use super::observed;
use crate::diagnose::Context;
use crate::facts::{HermesProcess, Memory, NotInspected, ProcessFacts, ProcessSetup, Role, Setup};
use crate::remedy::order::restart_step;
use crate::report::{Basis, Code, Finding, Scope};

pub struct ProcessCheck<'a> {
    pub process: &'a HermesProcess,
    /// Links 1 to 4 in its own environment.
    pub context: Context<'a>,
    pub memory: Result<&'a Memory, &'a NotInspected>,
    pub history: ProcessHistory<'a>,
    pub state: ProcessState,
    /// The findings of links 1 to 4 that differ from the target's. `None` if it has the target's setup.
    pub own_findings: Option<Vec<Finding>>,
}

pub enum ProcessState {
    Unknown(String),
    /// A fresh process in its environment has these faults, and the target has not.
    OwnFaults(Vec<Finding>),
    /// It has a fault of the target's.
    SharedFault,
    /// It holds variables that have left `.env`, and they cause this fault.
    OldVariables(Box<Finding>),
    /// A restart would break it: only variables that have left `.env` keep it working.
    WorksUntilRestart(Box<Finding>),
    /// A fresh process in its environment works, so all depends on what it has cached.
    Cached {
        state: CacheState,
        basis: Basis,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CacheState {
    UpToDate,
    /// It cached that it cannot browse, and still uses that answer.
    Stale {
        cache: Cache,
        since: Timestamp,
    },
    /// It could not browse for a while. Conversations that began then may still lack the tools.
    Recovered {
        since: Timestamp,
        until: Timestamp,
    },
    /// It cached a helper that does not work.
    OldHelper,
    /// Its calls fail because of a setting that has since changed.
    OldSettings,
    /// Something changed after it may have checked, and no record says what it cached.
    Uncertain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// The browser check, the provider and a failed import, which last as long as the process.
    Check,
    /// The tool list, which a newer config.yaml also drops.
    ToolList,
}

impl<'a> ProcessCheck<'a> {
    pub fn new(target: Context<'a>, facts: &'a ProcessFacts, target_findings: &[Finding]) -> Self {
        let process = &facts.process;
        let own = |setup| Context::new(target.facts, setup, &process.platforms);
        let (context, own_findings) = match &facts.setup {
            ProcessSetup::Own(setup) => (own(setup), Some(own(setup).setup_findings())),
            ProcessSetup::Same | ProcessSetup::Unknown(_) => (target, None),
        };
        let history = ProcessHistory::new(target.facts, process, context.setup);
        let mut check = Self {
            process,
            context,
            memory: facts.memory.as_ref(),
            history,
            state: ProcessState::SharedFault,
            own_findings,
        };
        let old_setup = facts.with_old_variables.as_deref();
        let old_fault = old_setup.map(|setup| own(setup).setup_findings().into_iter().find(Finding::fails));
        check.state = match (&facts.setup, check.faults(target_findings), old_fault) {
            (ProcessSetup::Unknown(why), ..) => ProcessState::Unknown(why.clone()),
            (_, Some(ProcessState::OwnFaults(mut faults)), Some(None))
                if old_setup.is_some_and(Setup::loaded_a_page) =>
            {
                ProcessState::WorksUntilRestart(Box::new(faults.remove(0)))
            }
            (_, Some(state), _) => state,
            (_, None, Some(Some(fault))) => ProcessState::OldVariables(Box::new(fault)),
            (_, None, _) => check.cached(),
        };
        check
    }

    /// Whether the verdict is about this process, in place of the caller's shell.
    pub fn serves_target(&self) -> bool {
        self.process.role != Role::Chat && self.process.home.path == self.context.facts.target.home.path
    }

    /// Whether it has, or may have, this finding of the target's.
    pub fn may_share(&self, finding: &Finding) -> bool {
        self.own_findings.as_ref().is_none_or(|own| {
            own.iter().any(|other| other.blocks() && (other.code == finding.code || !other.fails()))
        })
    }

    /// The state if a fresh process in its environment cannot browse, or could not be tried.
    fn faults(&self, target_findings: &[Finding]) -> Option<ProcessState> {
        let Some(own) = &self.own_findings else {
            return target_findings.iter().any(Finding::fails).then_some(ProcessState::SharedFault);
        };
        let is_target_profile = self.process.home.path == self.context.facts.target.home.path;
        let is_shared = |finding: &&Finding| {
            is_target_profile
                && target_findings.iter().any(|other| other.code == finding.code && other.blocks())
        };
        let own_faults: Vec<_> =
            own.iter().filter(|finding| finding.fails() && !is_shared(finding)).cloned().collect();
        if !own_faults.is_empty() {
            return Some(ProcessState::OwnFaults(own_faults));
        }
        if own.iter().any(Finding::fails) {
            return Some(ProcessState::SharedFault);
        }
        // Only the target may open a paid session, and its result stands for the same route here.
        let is_paid_for = |finding: &Finding| {
            finding.code == Code::LaunchNotPaid && is_target_profile && self.context.facts.options.allow_paid
        };
        let unknown =
            own.iter().find(|finding| finding.blocks() && !is_shared(finding) && !is_paid_for(finding))?;
        Some(ProcessState::Unknown(unknown.summary.clone()))
    }

    fn cached(&self) -> ProcessState {
        let setup = self.context.setup;
        if let Err(error) = &setup.tools {
            return ProcessState::Unknown(error.to_string());
        }
        if !setup.wants_builtin() {
            return ProcessState::Cached { state: CacheState::UpToDate, basis: Basis::Inferred };
        }
        match self.memory.ok().and_then(|memory| observed::cache_state(memory, self)) {
            Some(state) => ProcessState::Cached { state, basis: Basis::Observed },
            None => ProcessState::Cached { state: self.history.cache_state(), basis: Basis::Inferred },
        }
    }

    /// `The gateway (pid 41)`, with the profile if it is not the target's.
    pub fn title(&self) -> String {
        let HermesProcess { role, home, .. } = self.process;
        let is_other = home.path != self.context.facts.target.home.path;
        let profile = if is_other { format!(", profile {}", home.profile) } else { String::new() };
        format!("The {} (pid {}{profile})", role.name(), self.process.pid())
    }

    /// Makes a restart of this process the finding's remedy.
    pub fn fixed_by_restart(&self, finding: Finding) -> Finding {
        let (role, pid) = (self.process.role, self.process.pid());
        if role == Role::Gateway {
            return Finding {
                remedy: Some(restart_step(self.context.planner.restart(Some(self.process)))),
                ..finding
            };
        }
        finding.remedy(Scope::Process, format!("Quit the {} and start it again. Check that pid {pid} is gone, because it can outlive its window.", role.name()))
    }
}
