//! The page as the model of the serving instance would get it.

use crate::diagnose::context::Context;
use crate::diagnose::page;
use crate::facts::{Facts, Gap, ShownText, Visit, Whereabouts};
use crate::report::Finding;
use crate::report::page::{Coverage, FailedRequest, PageView, Place, Search, Snapshot};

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
    let coverage = if findings.iter().any(Finding::fails) {
        Some((Coverage::None, false))
    } else {
        visit.and_then(|visit| page::coverage(Context::new(facts, instance), visit))
    };
    let readable = coverage.map(|(_, is_readable)| is_readable);
    let asked = facts.options.visit.as_ref();
    PageView {
        url: facts.options.url().cloned().unwrap_or_default(),
        readable,
        coverage: coverage.map(|(coverage, _)| coverage),
        can_click: visit.and_then(|visit| visit.measure.as_ref()).map(|page| !page.is_covered()),
        find: asked
            .and_then(|asked| asked.wanted.as_ref())
            .map(|text| search(text, visit, findings, readable)),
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
        snapshot: visit
            .and_then(|visit| visit.text.as_ref())
            .map(|text| snapshot(text, asked.is_some_and(|asked| asked.keeps_whole_text))),
        console_errors: events.map(|events| events.console_errors.clone()),
        failed_requests: events.map(|events| events.failed_requests.iter().map(request).collect()),
    }
}

fn search(text: &str, visit: Option<&Visit>, findings: &[Finding], readable: Option<bool>) -> Search {
    // A bot that cannot browse gets no text, whatever the doctor's own launch was given.
    let cannot_browse = findings.iter().any(|finding| finding.fails() && !is_about_page(finding));
    if cannot_browse {
        return Search { text: text.to_owned(), found: Some(false), place: None };
    }
    let (found, place) = match visit.and_then(|visit| visit.reading.as_ref()?.wanted) {
        Some(Whereabouts::Given) => (Some(true), None),
        // The bot may have a login that would show it.
        _ if readable.is_none() => (None, None),
        Some(Whereabouts::Missing(Gap::Frame)) => (Some(false), Some(Place::Frame)),
        Some(Whereabouts::Missing(Gap::Shadow)) => (Some(false), Some(Place::ShadowRoot)),
        Some(Whereabouts::Missing(Gap::Cut | Gap::Saved)) => (Some(false), Some(Place::AfterCut)),
        Some(Whereabouts::Missing(Gap::Late)) => (Some(false), Some(Place::Late)),
        Some(Whereabouts::Missing(Gap::LeftOut)) => (Some(false), Some(Place::LeftOut)),
        Some(Whereabouts::Nowhere) => (Some(false), Some(Place::Nowhere)),
        None => (Some(false), None),
    };
    Search { text: text.to_owned(), found, place }
}

fn snapshot(ShownText { text, content_line, is_cut_short }: &ShownText, keeps_all: bool) -> Snapshot {
    let is_filled = |line: &&str| !line.trim().is_empty();
    let lines = text.lines().filter(is_filled).count();
    let skipped = if lines > SHOWN_LINES { *content_line } else { 0 };
    let start: Vec<_> = text.lines().skip(skipped).filter(is_filled).take(SHOWN_LINES).collect();
    Snapshot {
        start: textwrap::dedent(&start.join("\n")),
        text: keeps_all.then(|| text.clone()),
        characters: text.trim().chars().count(),
        lines,
        is_cut_short: *is_cut_short,
    }
}
