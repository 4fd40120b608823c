//! The gateway's service, and a gateway that is not running.

use crate::diagnose::Context;
use crate::diagnose::finding::count;
use crate::facts::{Activity, Service, ServiceState};
use crate::remedy::order::restart_offer;
use crate::report::{Code, Evidence, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let facts = context.facts;
    let record = facts.gateway_record.outdated.iter().map(|record| Evidence::new("gateway.pid", record));
    if facts.gateway_record.is_hidden {
        let finding = Code::GatewayUnreadable
            .unknown("A gateway holds this home's lock from another container or pid namespace.");
        let remedy = "Run the doctor where the gateway runs, for example with docker exec.";
        return vec![finding.with_evidence(record).remedy(Scope::Diagnosis, remedy)];
    }
    let by_manager = facts
        .target
        .service
        .as_ref()
        .and_then(|service| service_state(context, service, service.state.as_ref()?));
    let not_running = if facts.options.requires_gateway {
        facts.targets_gateway().is_none().then(|| required(context))
    } else {
        (by_manager.is_none() && facts.gateway().is_none())
            .then(|| Code::GatewayNotRunning.info("No gateway is running."))
    };
    by_manager
        .into_iter()
        .chain(not_running.map(|finding| finding.brief("not running").with_evidence(record)))
        .collect()
}

fn required(context: Context<'_>) -> Finding {
    Code::GatewayNotRunning
        .fail("No gateway is running for this profile.")
        .evidence(
            "--require-gateway",
            format!("no process serves {}", context.facts.target.home.path.display()),
        )
        .with_actions([context.planner.restart(None)])
}

fn service_state(context: Context<'_>, service: &Service, state: &ServiceState) -> Option<Finding> {
    let (name, manager, gateway) = (service.name(), service.manager.name(), context.facts.gateway());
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
        Activity::Failed | Activity::Stopped if context.facts.options.preflight => {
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
            .with_actions([context.planner.restart(None)]),
    )
}

/// For a pre-flight: whether a restart would interrupt anything, and its command.
pub(super) fn restart(context: Context<'_>) -> Vec<Finding> {
    let gateway = context.facts.gateway();
    let active =
        gateway.and_then(|gateway| gateway.status.as_ref()?.active_agents).filter(|&agents| agents > 0);
    let busy = active.map(|agents| {
        let agents = count(agents as usize, "agent");
        Code::GatewayBusy
            .warn(format!(
                "The gateway has {agents} in the middle of a turn, which a restart would interrupt."
            ))
            .brief(format!("{agents} in the middle of a turn"))
            .evidence("gateway state", format!("active: {agents}"))
    });
    let finding = match gateway.filter(|_| busy.is_none()) {
        Some(gateway) => {
            Code::GatewayRestart.pass(format!("The gateway (pid {}) has no turn in progress.", gateway.pid()))
        }
        None => Code::GatewayRestart.info("The gateway can be restarted with this command."),
    };
    let finding = Finding { remedy: Some(restart_offer(context.planner.restart(gateway))), ..finding };
    busy.into_iter().chain([finding]).collect()
}
