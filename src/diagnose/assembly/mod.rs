//! Sorts findings into links, and sums them up in a report.

mod background;
pub mod from_host;
pub mod page_view;

use std::cmp::Reverse;
use std::time::Duration;

use crate::diagnose::container;
use crate::diagnose::resolve;
use crate::diagnose::timeline::TimelineEvent;
use crate::facts::{Facts, LinkTimes, Setup};
use crate::remedy::planner::by_hand;
use crate::remedy::{order, shell};
use crate::report::{
    self, Action, Code, Finding, Host, Link, LinkId, LinkStatus, Moment, Remedy, Report, Status,
};

/// `hidden` are the failures that show only once the others are fixed.
pub fn report(
    facts: &Facts,
    findings: Vec<Finding>,
    hidden: Vec<Finding>,
    timeline: Vec<TimelineEvent>,
) -> Report {
    let [mut findings, mut hidden]: [Vec<_>; 2] = [findings, hidden]
        .map(|all| all.into_iter().map(|finding| container::explain(finding, facts)).collect());
    // The most serious come first, and then the catalog's order, which puts causes before effects.
    findings.sort_by_key(|finding| (Reverse(finding.weight()), finding.code));
    for remedy in findings
        .iter_mut()
        .chain(&mut hidden)
        .flat_map(|finding| &mut finding.remedy)
        .filter(|remedy| remedy.actions.is_empty())
    {
        remedy.actions.push(by_hand(&remedy.summary));
    }
    let verdict = resolve::verdict(&findings);
    let since_it_worked = background::since_it_worked(facts, &findings);
    let next_steps = container::without_needless_restart(next_steps(facts, &findings, &hidden));
    findings.extend(hidden.into_iter().map(resolve::not_yet_in_force));
    let LinkTimes { backend, helper, browser, launch } = facts.subject().setup.times;
    let links =
        links(&mut findings, [backend, helper, browser, launch, facts.gateway_time, facts.conversation_time]);
    let moment = |event: TimelineEvent| Moment {
        at: background::time(facts, event.at),
        event: event.event,
        source: event.source,
    };
    Report {
        schema_version: report::SCHEMA_VERSION,
        verdict,
        first_broken: links.iter().find(|link| link.status == LinkStatus::Fail).map(|link| link.id),
        summary: summary(facts, &links),
        doctor_version: env!("CARGO_PKG_VERSION").into(),
        generated_at: background::time(facts, facts.now),
        preflight: facts.subject().is_next(),
        hermes: background::hermes(facts),
        host: Host {
            name: Some(facts.system.host_name.clone()),
            os: facts.system.name.clone(),
            arch: std::env::consts::ARCH.into(),
            findings,
        },
        timeline: timeline.into_iter().map(moment).collect(),
        next_steps,
        links,
        settings: background::settings(facts),
        log_events: background::log_events(facts),
        calls: background::calls(facts),
        since_it_worked,
        fix_command: None,
        page: None,
        shell: Some(shell::of_run(facts)),
    }
}

/// Takes the links' findings out of `findings`, and leaves the host's.
fn links(findings: &mut Vec<Finding>, times: [Duration; 6]) -> Vec<Link> {
    let mut links: Vec<Link> = Vec::new();
    for (&id, time) in LinkId::ALL.iter().zip(times) {
        let own = findings.extract_if(.., |finding| finding.code.link() == Some(id)).collect();
        let failed = links.iter().find(|link| link.status == LinkStatus::Fail);
        let unknown = || links.iter().find(|link| link.status == LinkStatus::Unknown && id.is_fresh());
        links.push(link(id, own, time, failed.or_else(unknown)));
    }
    links
}

fn link(id: LinkId, findings: Vec<Finding>, time: Duration, obstacle: Option<&Link>) -> Link {
    let worst = findings.first().map(Finding::weight);
    let briefs = |status| {
        findings
            .iter()
            .filter(move |finding| Some(finding.weight()) == status)
            .filter_map(|finding| finding.brief.as_deref())
    };
    // A warning about one detail should not hide what passed.
    let mut parts =
        if worst == Some(Status::Warn) { briefs(Some(Status::Pass)).collect() } else { Vec::new() };
    parts.extend(briefs(worst));
    parts.dedup();
    let status = resolve::of_link(worst, parts.is_empty(), obstacle.is_some());
    let blocker = if status == LinkStatus::Blocked { obstacle } else { None };
    let summary = match (blocker, findings.first()) {
        (Some(link), _) if link.status == LinkStatus::Fail => {
            format!("not checked until link {} is fixed", link.id.number())
        }
        (Some(link), _) => format!("not checked, because link {} is unknown", link.id.number()),
        (None, None) => "does not apply".to_owned(),
        (None, Some(first)) if parts.is_empty() => first.code.page().title.clone(),
        (None, Some(_)) => parts.join("; "),
    };
    Link { id, status, summary, duration_ms: time.as_millis().try_into().unwrap_or(u64::MAX), findings }
}

fn summary(facts: &Facts, links: &[Link]) -> String {
    let findings = || links.iter().flat_map(|link| &link.findings);
    let leading = [Status::Fail, Status::Unknown]
        .into_iter()
        .find_map(|status| findings().find(|finding| finding.weight() == status));
    let has = |code| findings().any(|finding| finding.code == code && finding.weight() == Status::Warn);
    let has_browsed =
        |finding: &Finding| finding.code == Code::LaunchInSandbox && finding.status == Status::Pass;
    match leading {
        Some(finding) if finding.code.page().has_timeline && facts.subject().setup.loaded_a_page() => {
            format!("The browser works. {}", finding.summary)
        }
        Some(finding) => finding.summary.clone(),
        None if !facts.setups().any(Setup::loaded_a_page) && !findings().any(has_browsed) => {
            "Nothing is wrong in what was checked. No page was loaded.".into()
        }
        None if facts.subject().is_next() => {
            let reason = findings()
                .find(|finding| finding.code.page().has_timeline)
                .map(|finding| format!(" {}", finding.summary));
            format!("A restarted gateway would be able to browse.{}", reason.unwrap_or_default())
        }
        None if has(Code::ConversationLastCallFailed) => {
            "Hermes can open a web page, but the bot's last call failed.".into()
        }
        None if has(Code::ConversationTaskFailed) || has(Code::ConversationPageLost) => {
            "Hermes can open a web page, but the bot's last task went wrong after that.".into()
        }
        None if findings()
            .any(|finding| page_view::is_about_page(finding) && finding.weight() == Status::Warn) =>
        {
            "Hermes can open a web page, but something is in its way on the one that you named.".into()
        }
        None => "Hermes can open a web page.".into(),
    }
}

fn next_steps(facts: &Facts, findings: &[Finding], hidden: &[Finding]) -> Vec<Remedy> {
    let findings = || findings.iter().filter(|finding| finding.code.link().is_some());
    let urgent = findings().map(Finding::weight).max().filter(|&status| status > Status::Warn);
    // A pre-flight has set aside what a restart would cure, and asks for one only if there is any such thing.
    let is_cured_by_restart = |finding: &Finding| {
        let mut actions = finding.remedy.iter().flat_map(|remedy| &remedy.actions);
        facts.subject().is_next() && finding.code != Code::GatewayRestart && actions.any(Action::is_restart)
    };
    let is_restart_due =
        urgent.map_or_else(|| findings().any(is_cured_by_restart), |status| status == Status::Fail);
    let is_due = |finding: &&Finding| {
        Some(finding.weight()) == urgent || is_restart_due && finding.code == Code::GatewayRestart
    };
    order::next_steps(findings().filter(is_due).chain(hidden).filter_map(|finding| finding.remedy.as_ref()))
}
