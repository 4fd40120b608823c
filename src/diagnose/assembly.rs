//! Sorts findings into links, and sums them up.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::staleness::TimelineEvent;
use crate::facts::{FAILED_IMPORT, Facts, LogEvent, LogEventKind, McpCheck, Program};
use crate::report::{
    self, Code, Evidence, Finding, Link, LinkId, LinkStatus, Moment, Remedy, Report, Status, Verdict,
};

/// The settings that a report may show. Whatever is not named here stays on the machine.
const SHOWN_KEYS: [&str; 15] = [
    "backend",
    "cloud_provider",
    "use_gateway",
    "cdp_url",
    "engine",
    "headed",
    "executable_path",
    "chromium_args",
    "command_timeout",
    "inactivity_timeout",
    "allow_private_urls",
    "auto_local_for_private_urls",
    "use_real_profile",
    "dialog_policy",
    "dialog_timeout_s",
];
const SHOWN_VARIABLES: [&str; 9] = [
    "BROWSER_CDP_URL",
    "CAMOFOX_URL",
    "AGENT_BROWSER_EXECUTABLE_PATH",
    "AGENT_BROWSER_ARGS",
    "AGENT_BROWSER_CHROME_FLAGS",
    "AGENT_BROWSER_ENGINE",
    "AGENT_BROWSER_HEADED",
    "PLAYWRIGHT_BROWSERS_PATH",
    "TMPDIR",
];
const SHOWN_LOG_EVENTS: usize = 10;

pub fn assemble(facts: &Facts, mut findings: Vec<Finding>, timeline: Vec<TimelineEvent>) -> Report {
    // The most serious first, and then in the catalog's order, which puts causes before effects.
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.status), finding.code));
    let times = facts.setup.times.into_iter().chain([facts.gateway_time, facts.conversation_time]);
    let mut links: Vec<Link> = Vec::new();
    for (&id, time) in LinkId::ALL.iter().zip(times) {
        let own = findings.extract_if(.., |finding| finding.code.link() == Some(id)).collect();
        let earlier = links.iter().find(|link| link.status == LinkStatus::Fail);
        let unknown = || links.iter().find(|link| link.status == LinkStatus::Unknown && id.is_fresh());
        links.push(link(id, own, time, earlier.or_else(unknown).map(|link| link.id)));
    }

    let statuses =
        links.iter().flat_map(|link| &link.findings).chain(&findings).map(|finding| finding.status);
    let verdict = match statuses.max() {
        Some(Status::Fail) => Verdict::Fail,
        Some(Status::Unknown) => Verdict::Unknown,
        Some(Status::Warn) => Verdict::Warn,
        _ => Verdict::Pass,
    };
    let zone = TimeZone::system();
    let time =
        |at: Timestamp| at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();
    Report {
        schema_version: report::SCHEMA_VERSION,
        verdict,
        first_broken: links.iter().find(|link| link.status == LinkStatus::Fail).map(|link| link.id),
        summary: summary(facts, &links),
        doctor_version: env!("CARGO_PKG_VERSION").into(),
        generated_at: time(facts.now),
        preflight: facts.options.preflight,
        hermes: hermes(facts),
        host: report::Host { os: facts.system.name.clone(), arch: std::env::consts::ARCH.into(), findings },
        timeline: timeline
            .into_iter()
            .map(|entry| Moment { at: time(entry.at), event: entry.event, source: entry.source })
            .collect(),
        next_steps: next_steps(facts, &links),
        links,
        settings: settings(facts),
        log_events: log_events(facts),
    }
}

fn link(id: LinkId, findings: Vec<Finding>, time: Duration, obstacle: Option<LinkId>) -> Link {
    let worst = findings.first().map(|finding| finding.status);
    let briefs = findings
        .iter()
        .filter(|finding| Some(finding.status) == worst)
        .filter_map(|finding| finding.brief.as_deref());
    // A warning about one detail should not hide what passed.
    let passed = findings
        .iter()
        .filter(|finding| finding.status == Status::Pass)
        .filter_map(|finding| finding.brief.as_deref());
    let mut parts: Vec<_> =
        if worst == Some(Status::Warn) { passed.chain(briefs).collect() } else { briefs.collect() };
    parts.dedup();
    let (status, summary) = match (worst, obstacle) {
        (None | Some(Status::Info), Some(obstacle)) if parts.is_empty() => {
            (LinkStatus::Blocked, format!("waits for the {}", obstacle.word()))
        }
        (None, _) => (LinkStatus::Skip, "does not apply".to_owned()),
        (Some(status), _) if parts.is_empty() => (status.into(), findings[0].code.page().title.clone()),
        (Some(status), _) => (status.into(), parts.join("; ")),
    };
    Link { id, status, summary, duration_ms: time.as_millis().try_into().unwrap_or(u64::MAX), findings }
}

fn summary(facts: &Facts, links: &[Link]) -> String {
    let first = |status| {
        links
            .iter()
            .find(|link| link.status == status)
            .and_then(|link| Some((link.id, link.findings.first()?)))
    };
    let loaded = facts.setup.launch.loaded()
        || facts.setup.mcp.iter().flat_map(|route| &route.check).any(McpCheck::loaded);
    match first(LinkStatus::Fail).or_else(|| first(LinkStatus::Unknown)) {
        Some((id, finding)) if loaded && !id.is_fresh() => format!("The browser works. {}", finding.summary),
        Some((_, finding)) => finding.summary.clone(),
        None if !loaded => "Nothing is wrong in what was checked. No page was loaded.".into(),
        None if facts.options.preflight => {
            let is_stale = |finding: &&Finding| finding.code.name().starts_with("gateway.stale-");
            let reason = links
                .iter()
                .flat_map(|link| &link.findings)
                .find(is_stale)
                .map(|finding| finding.summary.as_str());
            ["A restarted gateway would be able to browse."]
                .into_iter()
                .chain(reason)
                .collect::<Vec<_>>()
                .join(" ")
        }
        None => "Hermes can open a web page.".into(),
    }
}

fn next_steps(facts: &Facts, links: &[Link]) -> Vec<Remedy> {
    let findings = || links.iter().flat_map(|link| &link.findings);
    let urgent = findings().map(|finding| finding.status).max().filter(|&status| status > Status::Warn);
    let is_due = |finding: &&Finding| match urgent {
        Some(status) => finding.status == status,
        None => facts.options.preflight && finding.code == Code::GatewayRestart,
    };
    let mut steps: Vec<Remedy> = Vec::new();
    for remedy in findings().filter(is_due).filter_map(|finding| finding.remedy.as_ref()) {
        if !steps.contains(remedy) {
            steps.push(remedy.clone());
        }
    }
    steps
}

fn hermes(facts: &Facts) -> report::Hermes {
    let (setup, target) = (&facts.setup, &facts.target);
    let answers = setup.answers.as_ref().ok();
    report::Hermes {
        version: answers.and_then(|answers| answers.version.clone()),
        generation: answers.map(|answers| answers.generation.name().into()),
        command: setup.install.as_ref().ok().map(|install| install.launcher.display().to_string()),
        home: target.home.path.display().to_string(),
        profile: target.home.profile.clone(),
        user: target.account.name.clone(),
        helper_version: setup.helper.winner.as_ref().and_then(|winner| match winner {
            Program::Installed(executable) => executable.version.clone(),
            Program::Fetched { output, .. } => output.succeeded().then(|| output.first_line().to_owned()),
        }),
        browser_version: setup.browser.launched.as_ref().and_then(|browser| browser.version.clone()),
    }
}

fn settings(facts: &Facts) -> Vec<Evidence> {
    let settings = &facts.setup.settings;
    let keys = SHOWN_KEYS.iter().filter_map(|key| settings.browser(key));
    let variables = SHOWN_VARIABLES.iter().filter_map(|name| settings.variable_even_if_blank(name));
    keys.chain(variables).map(|setting| Evidence::from(&setting)).collect()
}

fn log_events(facts: &Facts) -> Vec<Evidence> {
    let events = &facts.logs.events;
    let describe = |event: &LogEvent| {
        let what = match &event.kind {
            LogEventKind::FailedCheck { check, .. } if check == FAILED_IMPORT => {
                "could not import a browser tool module".into()
            }
            LogEventKind::FailedCheck { check, .. } => format!("check_fn {check} returned False"),
            LogEventKind::Session { provider, .. } => format!("created a {provider} browser session"),
        };
        Evidence::new(&event.source, format!("{} {what}", event.at.strftime("%F %T")))
    };
    events.iter().skip(events.len().saturating_sub(SHOWN_LOG_EVENTS)).map(describe).collect()
}
