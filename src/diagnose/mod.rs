//! Judges the facts. Nothing here runs a program or changes anything: facts in, findings out.
//!
//! A finding's code decides its link, so a fault that the launch reveals can belong to the browser.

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
use self::finding::soften;
use crate::facts::{Facts, Platform, Setup};
use crate::remedy::advice::Advice;
use crate::report::{BUILTIN, Finding, LinkId, Report, Status};

#[cfg(test)]
pub(crate) mod tests;

pub fn judge(facts: &Facts) -> Report {
    let context = Context::new(facts, &facts.setup);
    let mut findings = context.fresh_findings();
    let is_blocked = findings.iter().any(Finding::fails);
    let checks = gateway::checks(&context, is_blocked);
    findings.extend(gateway::judge(&context, &checks));
    findings.extend(conversation::judge(&context, &checks, is_blocked));
    findings.extend(host::judge(&context));
    assembly::assemble(facts, findings, gateway::timeline(&checks))
}

/// One chain under judgement: the subject's, or a live process's.
struct Context<'a> {
    facts: &'a Facts,
    setup: &'a Setup,
    advice: Advice,
}

impl<'a> Context<'a> {
    fn new(facts: &'a Facts, setup: &'a Setup) -> Self {
        Self { facts, setup, advice: Advice::new(&facts.target, &facts.system, setup) }
    }

    /// Whether `platform` is among those of which at least one must be able to browse.
    fn needs(&self, platform: &String) -> bool {
        let Facts { options, running, .. } = self.facts;
        let is_serving = (running.gateway().is_some() || options.preflight) && !running.platforms.is_empty();
        match &options.platform {
            Some(named) => named == platform,
            None => !is_serving || running.platforms.contains(platform),
        }
    }

    /// Links 1 to 4, on every route.
    fn fresh_findings(&self) -> Vec<Finding> {
        let mut findings = backend::judge(self);
        // Without the settings, not even the route can be guessed.
        if self.setup.settings.is_incomplete() {
            return findings;
        }
        let mut builtin =
            if self.setup.wants_builtin() { self.builtin_findings(&findings) } else { Vec::new() };
        let mut servers: Vec<_> = self.setup.mcp.iter().flat_map(|route| mcp::judge(self, route)).collect();

        // A broken route is a warning while the model has another that works and is not offered this one.
        let needed =
            || self.setup.platforms().filter(|(name, _)| self.needs(name)).map(|(_, platform)| platform);
        let is_offered = needed().any(Platform::can_browse);
        let builtin_works = is_offered && !builtin.iter().any(Finding::fails);
        let server_works = self.setup.mcp.iter().any(|route| {
            route.check.is_some()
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
        if self.setup.launch.loaded() {
            soften(&mut programs, "A page loaded all the same.");
        }
        // The doctor's own search follows 0.19, and a Hermes that could not be asked may know better.
        if self.setup.answers.is_err() && !general.iter().any(Finding::fails) {
            for finding in programs.iter_mut().filter(|finding| finding.fails()) {
                finding.status = Status::Unknown;
            }
        }
        findings.extend(programs);

        let stops_launch = |finding: &Finding| finding.route == BUILTIN && finding.status > Status::Warn;
        let is_stopped = findings.iter().any(stops_launch)
            || (self.setup.answers.is_err() && general.iter().any(Finding::fails));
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
