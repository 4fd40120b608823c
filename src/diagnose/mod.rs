//! Judges the facts. Nothing here reads a file or runs a program: facts go in, and findings come out.
//!
//! A finding's code decides its link, so a fault that the launch shows can belong to the browser.

mod assembly;
mod backend;
mod browser;
mod conversation;
mod finding;
mod gateway;
mod helper;
mod hermes_words;
mod host;
mod launch;
mod mcp;
mod paths;
mod routes;
mod status;
#[cfg(test)]
pub(crate) mod tests;
mod trials;

use self::gateway::check::ProcessCheck;
use self::gateway::inferred::TimelineEvent;
use crate::facts::{Facts, Platform, Setup};
use crate::remedy::planner::Planner;
use crate::report::{Code, Finding, LinkId, Report};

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
    status::set_aside_ignored(&mut findings, &facts.options);
    assembly::report(facts, findings, hidden, timeline)
}

fn findings(facts: &Facts) -> (Vec<Finding>, Vec<TimelineEvent>) {
    let context = Context::of_target(facts);
    let mut findings = context.setup_findings();
    let processes: Vec<_> =
        facts.processes.iter().map(|process| ProcessCheck::new(context, process, &findings)).collect();
    status::excuse_shell_only_faults(&mut findings, &processes, &facts.options);
    let is_blocked = findings.iter().any(Finding::fails);
    let mut running = gateway::judge(context, &processes, &findings);
    running.extend(conversation::judge(context, &processes, is_blocked));
    status::excuse_what_a_restart_ends(&mut running, &facts.options);
    findings.extend(running);
    findings.extend(host::judge(context));
    (findings, gateway::timeline(&processes))
}

/// One setup under judgement: the target's, or a running process's.
#[derive(Clone, Copy)]
struct Context<'a> {
    facts: &'a Facts,
    setup: &'a Setup,
    planner: Planner<'a>,
    /// The platforms of which at least one must be able to browse. If empty, any will do.
    platforms: &'a [String],
}

impl<'a> Context<'a> {
    fn of_target(facts: &'a Facts) -> Self {
        let has_gateway = facts.targets_gateway().is_some();
        let served = &facts.gateway_record.platforms;
        Self::new(facts, &facts.setup, if has_gateway || facts.options.preflight { served } else { &[] })
    }

    fn new(facts: &'a Facts, setup: &'a Setup, served: &'a [String]) -> Self {
        let planner = Planner { target: &facts.target, system: &facts.system, setup };
        let platforms =
            if facts.options.platform.is_some() { facts.options.platform.as_slice() } else { served };
        Self { facts, setup, planner, platforms }
    }

    fn needs(self, platform: &String) -> bool {
        self.platforms.is_empty() || self.platforms.contains(platform)
    }

    fn needed_platforms(self) -> impl Iterator<Item = &'a Platform> {
        self.setup.platforms().filter(move |(name, _)| self.needs(name)).map(|(_, platform)| platform)
    }

    /// Links 1 to 4, on every route.
    fn setup_findings(self) -> Vec<Finding> {
        let mut findings = backend::judge(self);
        // Until the settings can be read, it is not known what else is needed.
        if self.setup.settings.is_incomplete()
            || findings.iter().any(|finding| finding.code == Code::BackendConfigInvalid)
        {
            return findings;
        }
        let mut builtin =
            if self.setup.wants_builtin() { self.builtin_findings(&findings) } else { Vec::new() };
        let mut servers: Vec<_> = self.setup.mcp.iter().flat_map(|route| mcp::judge(self, route)).collect();
        status::excuse_unneeded_routes(self, &mut builtin, &mut servers);
        findings.extend(builtin);
        findings.extend(servers);
        status::blame_duplicate_keys(&mut findings);
        findings
    }

    fn builtin_findings(self, general: &[Finding]) -> Vec<Finding> {
        let mut programs = [helper::judge(self), browser::judge(self)].concat();
        status::weigh_inventory(self.setup, &mut programs);
        let mut findings = [backend::route::judge(self), programs].concat();

        // On an unknown release, it is the launch that shows the programs.
        let is_known = self.setup.generation.is_known;
        let is_blocked = findings.iter().any(|finding| finding.fails() || finding.blocks() && is_known)
            || self.setup.answers.is_err() && general.iter().any(Finding::fails);
        findings.extend(if is_blocked { launch::predict(self) } else { launch::judge(self) });
        let is_early = |finding: &&Finding| finding.code.link() < Some(LinkId::Launch);
        if !findings.iter().chain(general).filter(is_early).any(Finding::blocks) {
            findings.extend(backend::toolsets::withheld(self));
        }
        findings
    }
}
