//! All that is known of one running process.

use super::inferred::ProcessHistory;
use crate::diagnose::context::Context;
use crate::diagnose::{links, resolve};
use crate::facts::{HermesProcess, Memory, NotInspected, PluginRecord, Role, Running};
use crate::remedy::order::restart_step;
use crate::report::{Class, Finding, Scope};

pub struct ProcessCheck<'a> {
    pub context: Context<'a>,
    pub process: &'a HermesProcess,
    pub memory: Result<&'a Memory, &'a NotInspected>,
    pub plugin_record: Option<&'a PluginRecord>,
    pub history: ProcessHistory<'a>,
    /// Links 1 to 4 of a fresh process in its place. Empty if it was not examined.
    pub fresh: Vec<Finding>,
}

impl<'a> ProcessCheck<'a> {
    pub fn new(context: Context<'a>, running: &'a Running) -> Self {
        let is_examined = context.instance.not_examined.is_none();
        Self {
            context,
            process: &running.process,
            memory: running.memory.as_ref(),
            plugin_record: running.plugin_record.as_ref(),
            history: ProcessHistory::new(context, &running.process),
            fresh: if is_examined { resolve::all(&links::judge(context)) } else { Vec::new() },
        }
    }

    /// Whether the verdict is about this process, in place of the caller's shell.
    pub fn serves_subject(&self) -> bool {
        self.process.role != Role::Chat && self.context.is_target_profile()
    }

    /// Whether it has, or may have, this finding of the shell's.
    pub fn may_share(&self, finding: &Finding) -> bool {
        if links::is_from_callers_limit(finding, &self.context.facts.system) {
            return !self.context.setup.restrictions.lacks_callers_limits;
        }
        self.context.instance.not_examined.is_some()
            || self.fresh.iter().any(|own| own.blocks() && (own.code == finding.code || !own.fails()))
    }

    /// `The gateway (pid 41)`, with the profile if it is not the subject's.
    pub fn title(&self) -> String {
        let HermesProcess { role, home, .. } = self.process;
        let profile = if self.context.is_target_profile() {
            String::new()
        } else {
            format!(", profile {}", home.profile)
        };
        format!("The {} (pid {}{profile})", role.name(), self.process.pid())
    }

    /// Makes a restart of this process the finding's remedy.
    pub fn fixed_by_restart(&self, finding: Finding) -> Finding {
        let (role, pid) = (self.process.role.name(), self.process.pid());
        if self.process.role == Role::Gateway {
            return Finding { remedy: Some(restart_step(self.context.planner.restart())), ..finding };
        }
        if self.context.planner.comes_with_container(self.process) {
            let restart = self.context.planner.restart_container(Class::Manual);
            let remedy =
                format!("The {role} starts with its container, so restart the container from its host.");
            return finding.remedy(Scope::Process, remedy).with_actions([restart]);
        }
        finding.remedy(
            Scope::Process,
            format!("Quit the {role} and start it again. Check that pid {pid} is gone, because it can outlive its window."),
        )
    }
}
