//! Link 5: can this running process browse, as a fresh one can?

use super::cache::{Cache, CacheState};
use super::check::ProcessCheck;
use super::verdict::{ProcessState, ProcessVerdict};
use super::{drift, environment, failed_calls, plugin};
use crate::diagnose::calls;
use crate::diagnose::finding::list;
use crate::diagnose::timeline::TimelineEvent;
use crate::facts::{HermesProcess, NotExamined, NotInspected, Relevance, Role, Workload};
use crate::remedy::planner::words;
use crate::report::{Action, Basis, Change, Class, Code, Evidence, Finding, Scope, Status};

/// `shown` are the subject's links 1 to 4.
pub(super) fn judge(verdict: &ProcessVerdict<'_>, shown: &[Finding]) -> Vec<Finding> {
    let mut findings = plugin::with_plugin(&verdict.check, by_state(verdict, shown));
    findings.extend(disconnected(&verdict.check));
    findings
}

/// A bot that gets no messages does not browse either, however well its browser works.
fn disconnected(check: &ProcessCheck<'_>) -> Option<Finding> {
    let lost = &check.process.status.as_ref()?.disconnected;
    if lost.is_empty() {
        return None;
    }
    let platforms = list(lost.iter().map(|(platform, _)| platform));
    let evidence = lost.iter().map(|(platform, state)| {
        Evidence::new("gateway_state.json", format!("the state of {platform} is {state}"))
    });
    let finding = Code::GatewayDisconnected
        .warn(format!(
            "{} is not connected to {platforms}, so the bot gets no messages there.",
            check.title()
        ))
        .brief(format!("pid {} is not connected to {platforms}", check.process.pid()));
    Some(finding.with_evidence(evidence))
}

fn by_state(ProcessVerdict { check, state }: &ProcessVerdict<'_>, shown: &[Finding]) -> Vec<Finding> {
    let mut findings = match state {
        ProcessState::Unknown(why) => return vec![unknown(check, why)],
        ProcessState::HasBrowsed => return vec![has_browsed(check)],
        ProcessState::SharedFault => return shared_fault(check),
        ProcessState::OwnFaults(faults) => {
            return faults.iter().map(|fault| environment::own_fault(check, fault, shown)).collect();
        }
        ProcessState::OldVariables(fault) => return vec![environment::old_variables(check, fault)],
        ProcessState::WorksUntilRestart(fault) => {
            return vec![environment::works_until_restart(check, fault)];
        }
        ProcessState::CallsFail { call, .. } => vec![failed_calls::failure(check, call)],
        ProcessState::Cached { state, basis, doubt } => {
            let finding = cached(check, state)
                .inferred_if(*basis == Basis::Inferred)
                .with_evidence(timeline_evidence(check));
            let warning = doubt.map(|call| failed_calls::warning(check.context, call));
            [finding].into_iter().chain(warning).collect::<Vec<_>>()
        }
    };
    findings.extend(environment::harmless_differences(check, shown));
    findings.extend(drift::judge(check));
    findings
}

fn unknown(check: &ProcessCheck<'_>, why: &str) -> Finding {
    let (pid, home, caller) = (check.process.pid(), &check.process.home, &check.context.facts.target.caller);
    let is_left_out = check.context.instance.not_examined == Some(NotExamined::TooMany);
    let status = if is_left_out && !check.history.was_used() { Status::Info } else { Status::Unknown };
    let finding = Code::GatewayUnreadable
        .with(
            status,
            format!("Could not tell whether {} can browse.", check.title().replacen("The", "the", 1)),
        )
        .evidence(format!("pid {pid}"), why);
    if status == Status::Info {
        return finding;
    }
    let (doctor, root) = (caller.own_path.display().to_string(), home.root.display().to_string());
    let again =
        Change::Inspect { command: words(&[&doctor, "doctor", "--home", &root, "--profile", &home.profile]) };
    let (finding, planner) =
        (finding.brief(format!("pid {pid} could not be checked")), check.context.planner);
    if is_left_out {
        let remedy = format!("Run the doctor for the profile {} alone.", home.profile);
        return finding
            .remedy(Scope::Diagnosis, remedy)
            .with_actions([planner.as_owner(again, Class::Manual)]);
    }
    match check.fresh.iter().find(|own| own.summary == why) {
        Some(doubt) => Finding { remedy: doubt.remedy.clone(), ..finding },
        None => finding.with_actions(
            check.process.env.is_err().then(|| Action { class: Class::Manual, ..planner.as_root(again) }),
        ),
    }
}

fn has_browsed(check: &ProcessCheck<'_>) -> Finding {
    Code::GatewayCurrent
        .pass(format!(
            "{} opened a page with its last browser call, and nothing has changed since.",
            check.title()
        ))
        .brief(format!("pid {} has opened a page", check.process.pid()))
        .with_evidence(timeline_evidence(check))
}

fn shared_fault(check: &ProcessCheck<'_>) -> Vec<Finding> {
    // A gateway reads its toolsets again for each message, and a site's fault is not the process's.
    let needs_restart = |finding: &Finding| finding.fails() && finding.code.page().needs_restart;
    let same = Code::GatewayCurrent
        .info(format!("{} has the same fault.", check.title()))
        .with_evidence(timeline_evidence(check));
    let lasting: Vec<_> = check.fresh.iter().filter(|finding| needs_restart(finding)).collect();
    if lasting.is_empty() || check.context.instance.relevance == Relevance::ReplacedByRestart {
        return vec![same];
    }
    let who = check.title();
    let afterwards = if lasting.iter().all(|fault| plugin::takes_up_fix(check, fault)) {
        Code::GatewayHeals
            .info(format!("{who} has the plugin, so it needs no restart once the fault is fixed."))
    } else {
        check.fixed_by_restart(
            Code::GatewayRestart.info(format!("{who} needs a restart once the fault is fixed.")),
        )
    };
    vec![same, afterwards]
}

fn cached(check: &ProcessCheck<'_>, state: &CacheState) -> Finding {
    let (who, pid) = (check.title(), check.process.pid());
    let fix = check
        .history
        .fixed_by()
        .map_or_else(|| "the fault was fixed".into(), |what| format!("{what} was installed"));
    let finding = match state {
        CacheState::UpToDate | CacheState::Recovered { .. } => return up_to_date(check),
        CacheState::Heals => {
            return Code::GatewayHeals
                .pass(format!(
                    "{who} has cached an old answer, and the plugin corrects it before the next turn."
                ))
                .brief(format!("pid {pid} heals at its next turn"));
        }
        CacheState::Stale { cache: Cache::Check, .. } => Code::GatewayStaleBrowserCheck
            .fail(format!("{who} cached \"no browser\" before {fix}."))
            .brief(format!("pid {pid} has cached \"no browser\"")),
        CacheState::Stale { cache: Cache::ToolList, .. } => Code::GatewayStaleToolList
            .fail(format!("{who} cached its tool list before {fix}, and that list has no browser."))
            .brief(format!("pid {pid} has cached a tool list without the browser")),
        CacheState::OldHelper => Code::GatewayStaleHelper
            .fail(format!("{who} cached a way to run agent-browser that does not work, and keeps using it."))
            .brief(format!("pid {pid} has cached an old helper")),
        CacheState::LostTempFolder(folder, problem) => Code::GatewayStaleEnvironment
            .fail(format!("{who} keeps its temporary files in {}, which {problem}.", folder.display()))
            .brief(format!("pid {pid} has lost its temporary folder"))
            .evidence(format!("TMPDIR of pid {pid}"), folder.display()),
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
    let HermesProcess { role, .. } = check.process;
    let label = if *role == Role::Gateway { String::new() } else { format!("{} ", role.name()) };
    let is_idle = check.context.instance.relevance == Relevance::ReplacedByRestart
        && check.process.work_in_progress() == Workload::Idle;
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
fn timeline_evidence(check: &ProcessCheck<'_>) -> Vec<Evidence> {
    let how = match check.memory {
        Ok(memory) if memory.is_recorded => "not read, but the plugin has recorded what it holds".to_owned(),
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
    check.history.events().into_iter().map(describe).chain([memory]).collect()
}
