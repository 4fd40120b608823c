//! The gateways' services, and a gateway that is not running.

use std::collections::BTreeSet;

use crate::diagnose::calls::RECENT;
use crate::diagnose::context::Context;
use crate::diagnose::finding::count;
use crate::facts::{Activity, HermesProcess, LastRun, Service, ServiceState, Workload};
use crate::remedy::order::restart_offer;
use crate::report::{Code, Evidence, Finding, Scope, Status};

pub(super) fn judge(subject: Context<'_>) -> Vec<Finding> {
    // Asked from a terminal chat or the desktop app, the doctor has not looked for the gateway.
    if subject.instance.running().is_some() && subject.instance.gateway().is_none() {
        return Vec::new();
    }
    let mut findings = hidden(subject).map_or_else(|| services(subject), |hidden| vec![hidden]);
    if subject.instance.is_next() {
        findings.extend(restart(subject));
    }
    findings
}

fn hidden(subject: Context<'_>) -> Option<Finding> {
    let is_checked_there =
        subject.facts.target.caller.from_host.as_ref().is_some_and(|host| host.has_siblings);
    let status = if subject.instance.is_next() || is_checked_there { Status::Info } else { Status::Unknown };
    let finding = Code::GatewayUnreadable
        .with(status, "A gateway holds this home's lock from another container or pid namespace.")
        .with_evidence(record(subject))
        .remedy(
            Scope::Diagnosis,
            "Check the container that the gateway runs in, with --container on its host.",
        );
    subject.facts.gateway_record.is_hidden.then_some(finding)
}

fn record(subject: Context<'_>) -> impl Iterator<Item = Evidence> {
    subject.facts.gateway_record.outdated.iter().map(|record| Evidence::new("gateway.pid", record))
}

/// Each service is judged once, with the first instance that has it.
fn services(subject: Context<'_>) -> Vec<Finding> {
    let facts = subject.facts;
    let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
    for instance in &facts.instances {
        if let Some(service) = instance.service.as_ref().filter(|service| seen.insert(&service.files)) {
            let state = service.state.as_ref();
            findings
                .extend(state.and_then(|state| service_state(Context::new(facts, instance), service, state)));
        }
    }
    let not_running = if facts.options.requires_gateway {
        facts.gateway_of(&subject.setup.home).is_none().then(|| required(subject))
    } else {
        let has_gateway = facts.instances.iter().any(|instance| instance.gateway().is_some());
        (findings.is_empty() && !has_gateway).then(|| not_running(subject))
    };
    findings.extend(not_running.map(|finding| finding.with_evidence(record(subject))));
    findings
}

/// A gateway that ran until lately is probably still expected to answer.
fn not_running(subject: Context<'_>) -> Finding {
    let facts = subject.facts;
    let recent = facts.gateway_record.last_run.filter(|run| facts.now.duration_since(run.at) < RECENT);
    let Some(LastRun { at, has_stopped_cleanly }) = recent else {
        return Code::GatewayNotRunning.info("No gateway is running.").brief("not running");
    };
    let time = at.to_zoned_datetime(facts.time_zone.clone()).strftime("%F %R").to_string();
    let ending = if has_stopped_cleanly {
        format!("stopped at {time}")
    } else {
        format!("failed or was killed after {time}")
    };
    let status = if has_stopped_cleanly || subject.instance.is_next() { Status::Info } else { Status::Warn };
    Code::GatewayNotRunning
        .with(status, format!("No gateway is running, so the bot answers no chat. The last one {ending}."))
        .brief(format!("not running; it {ending}"))
        .evidence("Hermes's records", format!("the gateway last wrote to them at {time}"))
}

fn required(subject: Context<'_>) -> Finding {
    let Context { facts, setup, .. } = subject;
    let with_service = facts
        .instances
        .iter()
        .find(|instance| instance.service.is_some() && instance.home().path == setup.home.path);
    Code::GatewayNotRunning
        .fail("No gateway is running for this profile.")
        .brief("not running")
        .evidence("--require-gateway", format!("no process serves {}", setup.home.path.display()))
        .with_actions([Context::new(facts, with_service.unwrap_or(subject.instance)).planner.restart()])
}

fn service_state(context: Context<'_>, service: &Service, state: &ServiceState) -> Option<Finding> {
    let (name, manager) = (service.name(), service.manager.name());
    let gateway =
        context.instance.gateway().or_else(|| context.facts.gateway_of(&context.setup.home)?.gateway());
    let (keeps_failing, has_failed) = (
        format!("keeps failing, and {manager} keeps starting it again"),
        format!("has failed, and {manager} has stopped trying"),
    );
    // A gateway that was started by hand serves the chat, and its lock keeps the service from starting.
    let is_served = gateway.is_some_and(|gateway| !gateway.is_supervised);
    let failure = if is_served { Status::Warn } else { Status::Fail };
    // Between two crashes the unit looks active, with a process that has not got as far as its own record.
    let is_between_crashes = state.restarts > 1 && gateway.is_none_or(|gateway| gateway.status.is_none());
    let (status, what) = match state.activity {
        Activity::CrashLoop => (failure, keeps_failing.as_str()),
        Activity::Running | Activity::Starting if is_between_crashes => (failure, keeps_failing.as_str()),
        // A restart starts it, and the cause of an earlier failure may have been fixed since.
        Activity::Failed | Activity::Stopped if context.instance.is_next() => {
            (Status::Info, "is not running")
        }
        Activity::Failed => (if state.is_enabled { failure } else { Status::Warn }, has_failed.as_str()),
        Activity::Stopped if state.is_enabled && !is_served => (Status::Warn, "is enabled, but is stopped"),
        Activity::Running | Activity::Starting if gateway.is_none() => {
            (Status::Unknown, "is active, but its gateway was not found")
        }
        _ => return None,
    };
    let last_exit = state.last_exit.as_deref().unwrap_or("no error");
    let finding = Code::GatewayServiceDown
        .with(status, format!("{name} {what}."))
        .brief(format!("{name} {}", what.split(',').next().unwrap_or(what)))
        .with_evidence(
            service.start_problems.iter().map(|(directive, why)| {
                Evidence::new(&directive.source, format!("{}=: {why}", directive.name))
            }),
        )
        .evidence(
            manager,
            format!("{}; the last run ended with: {last_exit}", count(state.restarts as usize, "restart")),
        )
        .with_evidence(state.journal.iter().map(|line| Evidence::new("journal", line)));
    if state.activity != Activity::Stopped {
        return Some(finding);
    }
    Some(
        finding
            .remedy(Scope::Process, "Start the service, if you did not stop it on purpose.")
            .with_actions([context.planner.restart()]),
    )
}

/// For a pre-flight: whether a restart would interrupt anything, and its command.
fn restart(next: Context<'_>) -> Vec<Finding> {
    let context = Context::new(next.facts, next.facts.gateway_of(&next.setup.home).unwrap_or(next.instance));
    let gateway = context.instance.gateway();
    let workload = gateway.map_or(Workload::Idle, HermesProcess::work_in_progress);
    let busy = workload.is_busy().then(|| {
        Code::GatewayBusy
            .warn(format!("The gateway {workload}, which a restart would interrupt."))
            .brief(format!("the gateway {workload}"))
            .evidence("Hermes's records", format!("the gateway {workload}"))
    });
    let finding = match (gateway.map(HermesProcess::pid), &workload) {
        (Some(pid), Workload::Idle) => {
            Code::GatewayRestart.pass(format!("The gateway (pid {pid}) {workload}."))
        }
        (Some(pid), Workload::Unknown) => {
            Code::GatewayRestart.info(format!("The gateway (pid {pid}) {workload}."))
        }
        _ => Code::GatewayRestart.info("The gateway can be restarted with this command."),
    };
    let finding = Finding { remedy: Some(restart_offer(context.planner.restart())), ..finding };
    busy.into_iter().chain([finding]).collect()
}
