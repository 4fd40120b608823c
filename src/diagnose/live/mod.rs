//! Link 5: can each running Hermes process browse, as a fresh one can?

pub(super) mod calls;
pub(super) mod check;
mod drift;
mod environment;
pub(super) mod inferred;
mod leftovers;
mod observed;
mod service;

use self::check::{Cache, CacheState, ProcessCheck, ProcessState};
use self::inferred::TimelineEvent;
use super::Context;
use crate::facts::{EnvOrigin, HermesProcess, NotInspected, Role};
use crate::report::{Action, Basis, Change, Class, Code, Evidence, Finding};

/// `target_findings` are those of links 1 to 4.
pub(super) fn judge(
    context: Context<'_>,
    checks: &[ProcessCheck<'_>],
    target_findings: &[Finding],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in checks {
        findings.extend(
            process(check, target_findings).into_iter().map(|finding| finding.about_process(check.process)),
        );
    }
    // Asked from a terminal chat or the desktop app, the doctor has not looked for the gateway.
    if context.facts.gateway().is_some() || !matches!(context.facts.target.origin, EnvOrigin::Parent(_)) {
        findings.extend(service::judge(context));
    }
    findings.extend(leftovers::judge(context));
    if context.facts.options.preflight {
        findings.extend(service::restart(context));
    }
    findings
}

/// What happened to the first process that is stale, or may be.
pub(super) fn timeline(checks: &[ProcessCheck<'_>]) -> Vec<TimelineEvent> {
    let is_behind = |check: &&ProcessCheck<'_>| matches!(&check.state, ProcessState::Cached { state, .. } if !matches!(state, CacheState::UpToDate | CacheState::Recovered { .. }));
    checks.iter().find(is_behind).map(|check| check.history.timeline()).unwrap_or_default()
}

fn process(check: &ProcessCheck<'_>, target_findings: &[Finding]) -> Vec<Finding> {
    match &check.state {
        ProcessState::Unknown(why) => vec![not_examined(check, why)],
        ProcessState::SharedFault => shared_fault(check, target_findings),
        ProcessState::OwnFaults(faults) => {
            faults.iter().map(|fault| environment::own_fault(check, fault)).collect()
        }
        ProcessState::OldVariables(fault) => vec![environment::old_variables(check, fault)],
        ProcessState::WorksUntilRestart(fault) => vec![environment::works_until_restart(check, fault)],
        ProcessState::Cached { state, basis } => {
            let finding =
                cached(check, state).inferred_if(*basis == Basis::Inferred).with_evidence(story(check));
            let failed_call = calls::last_call(check, finding.blocks());
            // A failed call says more than caches that look right.
            let is_overruled = failed_call.as_ref().is_some_and(Finding::fails);
            let mut findings: Vec<_> =
                [(!is_overruled).then_some(finding), failed_call].into_iter().flatten().collect();
            findings.extend(environment::harmless_differences(check, target_findings));
            findings.extend(drift::judge(check));
            findings
        }
    }
}

fn not_examined(check: &ProcessCheck<'_>, why: &str) -> Finding {
    let (pid, target) = (check.process.pid(), &check.context.facts.target);
    let finding = Code::GatewayUnreadable
        .unknown(format!("Could not tell whether {} can browse.", check.title().replacen("The", "the", 1)))
        .brief(format!("pid {pid} could not be checked"))
        .evidence(format!("pid {pid}"), why);
    let again = [target.own_path.as_path(), "doctor".as_ref(), "--home".as_ref(), &target.home.path]
        .map(|word| word.display().to_string());
    let as_root = Action {
        class: Class::Manual,
        ..check.context.planner.as_root(Change::Inspect { command: again.into() })
    };
    finding.with_actions(check.process.env.is_err().then_some(as_root))
}

fn shared_fault(check: &ProcessCheck<'_>, target_findings: &[Finding]) -> Vec<Finding> {
    // A gateway reads its toolsets again for each message, and a site's fault is not the process's.
    let needs_restart = |finding: &Finding| finding.fails() && finding.code.page().needs_restart;
    let same = Code::GatewayCurrent
        .info(format!("{} has the same fault.", check.title()))
        .with_evidence(story(check));
    let restart =
        Code::GatewayRestart.info(format!("{} needs a restart once the fault is fixed.", check.title()));
    let is_needed = target_findings.iter().any(needs_restart) && !check.context.facts.options.preflight;
    [same].into_iter().chain(is_needed.then(|| check.fixed_by_restart(restart))).collect()
}

fn cached(check: &ProcessCheck<'_>, state: &CacheState) -> Finding {
    let (who, pid) = (check.title(), check.process.pid());
    let fix = check
        .history
        .fixed_by()
        .map_or_else(|| "the fault was fixed".into(), |what| format!("{what} was installed"));
    let finding = match state {
        CacheState::UpToDate | CacheState::Recovered { .. } => return up_to_date(check),
        CacheState::Stale { cache: Cache::Check, .. } => Code::GatewayStaleBrowserCheck
            .fail(format!("{who} cached \"no browser\" before {fix}."))
            .brief(format!("pid {pid} has cached \"no browser\"")),
        CacheState::Stale { cache: Cache::ToolList, .. } => Code::GatewayStaleToolList
            .fail(format!("{who} cached its tool list before {fix}, and that list has no browser."))
            .brief(format!("pid {pid} has cached a tool list without the browser")),
        CacheState::OldHelper => Code::GatewayStaleHelper
            .fail(format!("{who} cached a way to run agent-browser that does not work, and keeps using it."))
            .brief(format!("pid {pid} has cached an old helper")),
        CacheState::OldSettings => Code::GatewayStaleEnvironment
            .fail(format!(
                "{who} still uses variables from before .env was changed, and its last call failed."
            ))
            .brief(format!("pid {pid} still has old variables"))
            .with_evidence(check.history.last_failure().map(calls::evidence)),
        CacheState::Uncertain => Code::GatewayMaybeStale
            .unknown(format!(
                "{who} is older than {}. Could not tell whether it has cached an old answer.",
                check.history.fixed_by().unwrap_or("its settings")
            ))
            .brief(format!("pid {pid} may be stale")),
    };
    check.fixed_by_restart(finding)
}

fn up_to_date(check: &ProcessCheck<'_>) -> Finding {
    let HermesProcess { role, status, .. } = check.process;
    let label = if *role == Role::Gateway { String::new() } else { format!("{} ", role.name()) };
    let is_idle = check.context.facts.options.preflight
        && status.as_ref().is_none_or(|status| status.active_agents.unwrap_or(0) == 0);
    Code::GatewayCurrent
        .pass(format!("{} would give a new conversation the same tools as a fresh process.", check.title()))
        .brief(format!(
            "{label}pid {} is up to date{}",
            check.process.pid(),
            if is_idle { " and idle" } else { "" }
        ))
        .with_evidence(environment::differences(check))
}

/// How the doctor knows, and the timeline.
fn story(check: &ProcessCheck<'_>) -> Vec<Evidence> {
    let how = match check.memory {
        Ok(_) => "its caches were read".to_owned(),
        Err(NotInspected::SwitchedOff) => "not read, because of --no-inspect".into(),
        Err(NotInspected::NeedsRoot) => {
            "this system lets only root read it, so run the doctor with sudo to be certain".into()
        }
        Err(NotInspected::Failed(why)) => format!("not read: {why}"),
    };
    let describe = |event: TimelineEvent| {
        let time = event.at.to_zoned_datetime(check.process.time_zone.clone()).strftime("%F %T").to_string();
        Evidence::new(event.source.unwrap_or_else(|| "timeline".into()), format!("{time} {}", event.event))
    };
    let memory = Evidence::new(format!("memory of pid {}", check.process.pid()), how);
    check.history.timeline().into_iter().map(describe).chain([memory]).collect()
}
