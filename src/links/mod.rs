//! Judges the facts. Nothing here runs a program or changes anything: facts in, findings out.
//!
//! A finding's code decides its link, so a fault that the launch reveals can belong to the browser.

pub mod advice;
mod assembly;
mod backend;
mod browser;
mod conversation;
mod finding;
mod gateway;
mod helper;
mod host;
mod launch;
mod mcp;
mod staleness;
#[cfg(test)]
pub(crate) mod tests;

use self::advice::Advice;
pub use self::finding::nearest;
use self::finding::soften;
use crate::doctor::{Chain, Facts};
use crate::hermes::answers::Platform;
use crate::report::{BUILTIN, Finding, LinkId, Report, Status};

pub fn judge(facts: &Facts) -> Report {
    let case = Case::new(facts, &facts.chain);
    let mut findings = case.fresh_findings();
    let is_blocked = findings.iter().any(Finding::fails);
    let standings = gateway::standings(&case, is_blocked);
    findings.extend(gateway::judge(&case, &standings));
    findings.extend(conversation::judge(&case, &standings, is_blocked));
    findings.extend(host::judge(&case));
    assembly::assemble(facts, findings, gateway::timeline(&standings))
}

/// One chain under judgement: the subject's, or a live process's.
struct Case<'a> {
    facts: &'a Facts,
    chain: &'a Chain,
    advice: Advice,
}

impl<'a> Case<'a> {
    fn new(facts: &'a Facts, chain: &'a Chain) -> Self {
        Self { facts, chain, advice: Advice::new(&facts.subject, &facts.system, chain) }
    }

    /// Whether `platform` is among those of which at least one must be able to browse.
    fn needs(&self, platform: &String) -> bool {
        let Facts { options, census, .. } = self.facts;
        let is_serving = (census.gateway().is_some() || options.preflight) && !census.platforms.is_empty();
        match &options.platform {
            Some(named) => named == platform,
            None => !is_serving || census.platforms.contains(platform),
        }
    }

    /// Links 1 to 4, on every route.
    fn fresh_findings(&self) -> Vec<Finding> {
        let mut findings = backend::judge(self);
        // Without the settings, not even the route can be guessed.
        if self.chain.settings.is_incomplete() {
            return findings;
        }
        let mut builtin =
            if self.chain.wants_builtin() { self.builtin_findings(&findings) } else { Vec::new() };
        let mut servers: Vec<_> = self.chain.mcp.iter().flat_map(|route| mcp::judge(self, route)).collect();

        // A broken route is a warning while the model has another that works and is not offered this one.
        let needed =
            || self.chain.platforms().filter(|(name, _)| self.needs(name)).map(|(_, platform)| platform);
        let is_offered = needed().any(Platform::can_browse);
        let builtin_works = is_offered && !builtin.iter().any(Finding::fails);
        let server_works = self.chain.mcp.iter().any(|route| {
            route.trial.is_some()
                && needed().any(|platform| route.server.is_on_for(platform))
                && !servers
                    .iter()
                    .any(|finding| finding.status > Status::Warn && finding.route == route.server.route())
        });
        if server_works && !is_offered {
            soften(&mut builtin, "An MCP server does the browsing.");
        }
        if builtin_works || server_works {
            soften(&mut servers, "Another route works.");
        }
        findings.extend(builtin);
        findings.extend(servers);
        backend::blame_duplicates(&mut findings);
        findings
    }

    fn builtin_findings(&self, general: &[Finding]) -> Vec<Finding> {
        let mut findings = backend::judge_route(self);
        let mut programs = [helper::judge(self), browser::judge(self)].concat();
        if self.chain.launch.loaded() {
            soften(&mut programs, "A page loaded all the same.");
        }
        // The doctor's own search follows 0.19, and a Hermes that could not be asked may know better.
        if self.chain.answers.is_err() && !general.iter().any(Finding::fails) {
            for finding in programs.iter_mut().filter(|finding| finding.fails()) {
                finding.status = Status::Unknown;
            }
        }
        findings.extend(programs);

        let stops_launch = |finding: &Finding| finding.route == BUILTIN && finding.status > Status::Warn;
        let is_stopped = findings.iter().any(stops_launch)
            || (self.chain.answers.is_err() && general.iter().any(Finding::fails));
        if !is_stopped {
            findings.extend(launch::judge(self));
        }
        let is_explained = findings
            .iter()
            .chain(general)
            .any(|finding| stops_launch(finding) && finding.code.link() < Some(LinkId::Launch));
        findings.extend(backend::withheld(self).filter(|_| !is_explained));
        findings
    }
}
