//! The reports that a container's host makes: where no doctor ran inside, and where several did.

use std::cmp::Reverse;
use std::time::Duration;

use super::{background, links};
use crate::diagnose::container::with_memory_remedy;
use crate::diagnose::finding::{count, list};
use crate::diagnose::resolve;
use crate::facts::{Container, ContainerActivity, ContainerManager, DEFAULT_PROFILE, HostFacts, NoEntry};
use crate::remedy::planner::{by_hand, words};
use crate::remedy::{order, shell};
use crate::report::{
    self, Action, Change, Class, Code, Evidence, Finding, Host, LinkId, LinkStatus, Remedy, Report, Scope,
    Status,
};

pub fn judge_host(facts: &HostFacts) -> Report {
    let mut finding = obstacle(facts);
    if let Some(remedy) = finding.remedy.as_mut().filter(|remedy| remedy.actions.is_empty()) {
        remedy.actions.push(by_hand(&remedy.summary));
    }
    let container = facts.why.container();
    let mut links = links(&mut vec![finding.clone()], [Duration::ZERO; 6]);
    for link in links.iter_mut().filter(|link| link.findings.is_empty()) {
        (link.status, link.summary) = (LinkStatus::Blocked, "not checked".into());
    }
    Report {
        schema_version: report::SCHEMA_VERSION,
        verdict: resolve::verdict(std::slice::from_ref(&finding)),
        first_broken: if finding.fails() { finding.code.link() } else { None },
        summary: finding.summary.clone(),
        doctor_version: env!("CARGO_PKG_VERSION").into(),
        generated_at: background::time_in(&facts.time_zone, facts.now),
        preflight: false,
        hermes: report::Hermes {
            home: container.and_then(|one| one.variable("HERMES_HOME")).unwrap_or_default().to_owned(),
            profile: facts.profile.clone().unwrap_or_else(|| DEFAULT_PROFILE.into()),
            user: facts.user.clone(),
            container: container.map(|one| one.name.clone()),
            ..report::Hermes::default()
        },
        host: Host {
            name: Some(facts.host_name.clone()),
            os: facts.system_name.clone(),
            arch: std::env::consts::ARCH.into(),
            findings: Vec::new(),
        },
        links,
        timeline: Vec::new(),
        next_steps: order::next_steps(&finding.remedy),
        settings: Vec::new(),
        log_events: Vec::new(),
        calls: Vec::new(),
        since_it_worked: Vec::new(),
        fix_command: None,
        page: None,
        shell: Some(shell::of_host_itself(&facts.shell)),
    }
}

fn obstacle(facts: &HostFacts) -> Finding {
    let unreached = |summary: String| {
        Code::BackendContainerUnreached.unknown(summary).brief("the container was not checked")
    };
    match &facts.why {
        NoEntry::Refused { engine, error } => {
            let summary = format!("Hermes may be in a container, but you have no right to ask {engine}.");
            with_other_rights(unreached(summary).evidence(engine, error), facts)
        }
        NoEntry::Unlisted { pid } => {
            let finding =
                unreached("Hermes runs in a container that your docker and podman do not list.".into());
            with_other_rights(finding.evidence(format!("pid {pid}"), "is Hermes, in a container"), facts)
        }
        NoEntry::Silent { engine } => {
            unreached(format!("Hermes may be in a container, but {engine} does not answer."))
                .evidence(engine, "did not answer in time")
                .remedy(
                    Scope::Diagnosis,
                    format!("Find out why {engine} hangs, and then run the doctor again."),
                )
                .with_actions([on_host(facts, &[engine, "ps"])])
        }
        NoEntry::Remote { engine, endpoint } => unreached(format!(
            "Hermes is not installed here, and {engine} is set to another machine, which was not asked."
        ))
        .evidence(engine, format!("uses {endpoint}"))
        .remedy(Scope::Diagnosis, "To check a container on that machine, name it with --container."),
        NoEntry::Several(names) => {
            unreached(format!("There is a Hermes in each of the containers {}.", list(names)))
                .with_evidence(names.iter().map(|name| Evidence::new(name, "holds a Hermes")))
                .remedy(Scope::Diagnosis, "Choose one with --container, or check them all.")
                .with_actions([own_command(facts, &["doctor", "--all"], facts.shell.used_sudo)])
        }
        NoEntry::Down { container, errors } => down(facts, container, errors),
        NoEntry::NoProgram { container, file, why } => {
            let version = env!("CARGO_PKG_VERSION");
            unreached(format!("The doctor has no program that runs in the container {}.", container.name))
                .evidence(&container.name, why)
                .remedy(
                    Scope::Diagnosis,
                    format!(
                        "Fetch the file {file} of release {version}, and put it beside {}.",
                        facts.own_file.display()
                    ),
                )
        }
        NoEntry::Failed { container, why } => {
            unreached(format!("The doctor could not check the container {}.", container.name))
                .evidence(&container.name, why)
        }
    }
}

fn with_other_rights(finding: Finding, facts: &HostFacts) -> Finding {
    if facts.shell.is_root || facts.shell.used_sudo || facts.shell.is_powershell {
        return finding.remedy(Scope::Diagnosis, "Run the doctor as the user who started the container.");
    }
    let arguments = match &facts.named_container {
        Some(name) => vec!["doctor", "--container", name],
        None => vec!["doctor"],
    };
    finding
        .remedy(Scope::Diagnosis, "Run the doctor with sudo.")
        .with_actions([own_command(facts, &arguments, true)])
}

fn down(facts: &HostFacts, container: &Container, errors: &[String]) -> Finding {
    let Container { engine, name, state, .. } = container;
    let what = match state.activity {
        ContainerActivity::Paused => "is paused",
        ContainerActivity::CrashLoop => "keeps failing, and keeps being started again",
        ContainerActivity::Stopped | ContainerActivity::Running => "is stopped",
    };
    let finding = Code::GatewayContainerDown
        .fail(format!("Hermes's container {name} {what}."))
        .brief(format!("the container {}", what.split(',').next().unwrap_or(what)))
        .with_evidence(state.error.iter().map(|error| Evidence::new(engine, error)))
        .with_evidence(errors.iter().map(|line| Evidence::new("its log", line)))
        .evidence(
            engine,
            format!(
                "{}; the last exit status was {}",
                count(state.restarts.try_into().unwrap_or(usize::MAX), "restart"),
                state.exit_code
            ),
        );
    if state.ran_out_of_memory && state.activity != ContainerActivity::Paused {
        let summary = format!("{} It ran out of memory.", finding.summary);
        return with_memory_remedy(Finding { summary, ..finding }, container);
    }
    let start = match (state.activity, &container.manager) {
        (ContainerActivity::CrashLoop, _) => {
            return finding
                .remedy(Scope::Diagnosis, "Correct what the last error in its log names.")
                .with_actions([on_host(facts, &[engine, "logs", "--tail", "50", name])]);
        }
        (ContainerActivity::Paused, _) => on_host(facts, &[engine, "unpause", name]),
        (_, ContainerManager::Systemd { .. }) => {
            let (command, needs_root) = shell::restart_command(container, &facts.shell);
            for_a_person(command, needs_root)
        }
        _ => on_host(facts, &[engine, "start", name]),
    };
    finding.remedy(Scope::Process, "Start it, if you did not stop it on purpose.").with_actions([start])
}

fn on_host(facts: &HostFacts, command: &[&str]) -> Action {
    for_a_person(words(command), facts.shell.used_sudo)
}

fn own_command(facts: &HostFacts, arguments: &[&str], needs_root: bool) -> Action {
    let program = if needs_root { &facts.shell.own_path } else { &facts.shell.own_command };
    for_a_person(words(&[&[program.as_str()], arguments].concat()), needs_root)
}

fn for_a_person(command: Vec<String>, needs_root: bool) -> Action {
    Action {
        change: Change::OnHost { command },
        class: Class::Manual,
        user: needs_root.then(|| "root".into()),
    }
}

/// Adds what the report of another container with the same Hermes home has found: its processes, and its own faults.
pub fn add_sibling(report: &mut Report, sibling: &Report) {
    let is_known = |finding: &Finding| report.findings().any(|own| own.summary == finding.summary);
    let is_news = |finding: &&Finding| match finding.code.link() {
        Some(LinkId::Gateway) => finding.subject.role.is_some() || finding.code == Code::GatewayContainerDown,
        Some(link) => link.is_fresh() && finding.weight() > Status::Warn && !is_known(finding),
        None => false,
    };
    let lead = format!("In the container {}:", sibling.hermes.container.as_deref().unwrap_or_default());
    let adopt = |remedy: &Remedy| Remedy {
        summary: format!("{lead} {}", remedy.summary),
        shell: sibling.shell.clone().map(Box::new),
        ..remedy.clone()
    };
    let news: Vec<_> = sibling.findings().filter(is_news).cloned().collect();
    if news.iter().any(|finding| finding.weight() > Status::Warn) {
        report.next_steps.extend(sibling.next_steps.iter().map(adopt));
    }
    for finding in news {
        let remedy = finding.remedy.as_ref().map(adopt);
        add(report, Finding { summary: format!("{lead} {}", finding.summary), remedy, ..finding });
    }
}

fn add(report: &mut Report, finding: Finding) {
    let verdict = resolve::verdict(std::slice::from_ref(&finding));
    if verdict > report.verdict && finding.blocks() {
        report.summary.clone_from(&finding.summary);
    }
    report.verdict = report.verdict.max(verdict);
    if let Some(link) = report.links.iter_mut().find(|link| Some(link.id) == finding.code.link()) {
        if LinkStatus::from(finding.weight()) > link.status.max(LinkStatus::Blocked) {
            (link.status, link.summary) = (finding.weight().into(), finding.summary.clone());
        }
        link.findings.push(finding);
        link.findings.sort_by_key(|finding| Reverse(finding.weight()));
    }
    report.first_broken =
        report.links.iter().find(|link| link.status == LinkStatus::Fail).map(|link| link.id);
}
