//! The page as the model of the serving instance would get it.

use crate::facts::{Facts, Visit};
use crate::report::page::{FailedRequest, PageView, Snapshot};
use crate::report::{Code, Finding, Status};

const SHOWN_LINES: usize = 20;

/// Whether a finding is about the page, and not about the way to it.
pub fn is_about_page(finding: &Finding) -> bool {
    finding.code.name().starts_with("launch.url-")
}

pub fn view(facts: &Facts, findings: &[Finding]) -> PageView {
    let instance = facts.serving();
    let setup = &instance.setup;
    let (route, tool, visit) = match setup.visit() {
        Some((Some(server), visit)) => (server.route(), "the server's own tools", Some(visit)),
        other => (setup.route.name(), setup.route.tool(), other.map(|(_, visit)| visit)),
    };
    let events = visit.and_then(|visit| visit.events.as_ref());
    let request = |request: &crate::facts::FailedRequest| FailedRequest {
        url: request.url.clone(),
        error: request.why.clone(),
    };
    PageView {
        url: facts.options.url().cloned().unwrap_or_default(),
        readable: is_readable(findings, visit),
        instance: match instance.process() {
            Some(process) => format!("{} (pid {})", process.role.name(), process.pid()),
            None if instance.is_next() => "restarted gateway".into(),
            None => "terminal".into(),
        },
        route,
        tool: tool.into(),
        logins_from: visit.and_then(|visit| visit.logins.used()),
        status: visit.and_then(Visit::status),
        final_url: visit.and_then(Visit::final_url).map(str::to_owned),
        snapshot: visit.and_then(|visit| visit.text.as_deref()).map(snapshot),
        console_errors: events.map(|events| events.console_errors.clone()),
        failed_requests: events.map(|events| events.failed_requests.iter().map(request).collect()),
    }
}

fn is_readable(findings: &[Finding], visit: Option<&Visit>) -> Option<bool> {
    // These two warn of a page whose text did reach the model.
    let stops = |finding: &Finding| {
        finding.fails()
            || finding.status == Status::Warn
                && ![Code::LaunchUrlNoFont, Code::LaunchUrlSlow].contains(&finding.code)
    };
    if findings.iter().any(stops) {
        return Some(false);
    }
    let was_read = visit.is_some_and(|visit| visit.read == Some(Ok(())));
    (was_read && !findings.iter().any(Finding::blocks)).then_some(true)
}

fn snapshot(text: &str) -> Snapshot {
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    Snapshot {
        start: lines().take(SHOWN_LINES).collect::<Vec<_>>().join("\n"),
        characters: text.trim().chars().count(),
        lines: lines().count(),
        is_cut_short: lines()
            .next_back()
            .is_some_and(|line| line.starts_with("[...") && line.contains("truncated")),
    }
}
