//! Link 5: would each running Hermes process give the same answers as a fresh one?

mod drift;
mod environment;

use self::drift::{missing_servers, old_code, old_provider};
use self::environment::{different, differing, other_route};
use super::Context;
use super::finding::count;
use super::staleness::{Cache, CacheState, History, TimelineEvent};
use crate::facts::{Generation, HermesProcess, Leftover, LeftoverKind, ProcessSetup, Role, Setup};
use crate::report::{Code, Evidence, Finding, Scope, Status};

/// Where one live process stands.
pub(super) struct ProcessCheck<'a> {
    pub live: &'a HermesProcess,
    /// Links 1 to 4 in its own environment.
    pub setup: &'a Setup,
    pub history: History<'a>,
    pub verdict: ProcessState,
}

pub(super) enum ProcessState {
    Unknown(String),
    /// A fresh process in its environment fails, and one in the caller's does not.
    Different(Box<Finding>),
    /// Its environment has the caller's fault too.
    Blocked,
    Remembers(CacheState),
}

pub(super) fn checks<'a>(context: &Context<'a>, is_blocked: bool) -> Vec<ProcessCheck<'a>> {
    let facts = context.facts;
    let check = |(live, view): (&'a HermesProcess, &'a ProcessSetup)| {
        let setup = if let ProcessSetup::Own(setup) = view { setup } else { context.setup };
        let history = History::of(facts, live, setup);
        // A process that shares the caller's chain has been judged with it.
        let failure = match view {
            ProcessSetup::Own(own) => {
                Context::new(facts, own).fresh_findings().into_iter().find(Finding::fails)
            }
            ProcessSetup::Same | ProcessSetup::Unknown(_) => None,
        };
        let verdict = match (view, failure) {
            (ProcessSetup::Unknown(why), _) => ProcessState::Unknown(why.clone()),
            (ProcessSetup::Same, _) | (_, Some(_)) if is_blocked => ProcessState::Blocked,
            (_, Some(cause)) => ProcessState::Different(Box::new(cause)),
            (_, None) => match &setup.tools {
                Err(failure) => ProcessState::Unknown(failure.to_string()),
                Ok(_) if !setup.wants_builtin() => ProcessState::Remembers(CacheState::Current),
                Ok(_) => ProcessState::Remembers(history.memory()),
            },
        };
        ProcessCheck { live, setup, history, verdict }
    };
    facts.running.processes.iter().zip(&facts.process_setups).map(check).collect()
}

/// The story of the first process that has one to tell.
pub(super) fn timeline(checks: &[ProcessCheck<'_>]) -> Vec<TimelineEvent> {
    let telling = checks.iter().find(|check| {
        matches!(
            check.verdict,
            ProcessState::Remembers(CacheState::Stale { .. } | CacheState::OldHelper | CacheState::Doubtful)
        )
    });
    telling.map(|check| check.history.timeline()).unwrap_or_default()
}

pub(super) fn judge(context: &Context<'_>, checks: &[ProcessCheck<'_>]) -> Vec<Finding> {
    let mut findings: Vec<_> = checks.iter().flat_map(|check| process(context, check)).collect();
    findings.extend(absent(context));
    findings.extend(leftovers(&context.facts.leftovers));
    if context.facts.options.preflight {
        // What a process remembers is the reason for the restart, and no argument against it.
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.status > Status::Pass && finding.code != Code::GatewayLeftovers)
        {
            finding.status = Status::Info;
        }
        findings.extend(restart(context));
    }
    findings
}

fn title(live: &HermesProcess) -> String {
    format!("The {} (pid {})", live.role.name(), live.process.pid)
}

fn with_restart(context: &Context<'_>, live: &HermesProcess, finding: Finding) -> Finding {
    match live.role {
        Role::Gateway => finding.with_commands([context.advice.restart_gateway(&live.profile)]),
        role => finding.remedy(
            Scope::Process,
            format!(
                "Quit the {} and start it again; check that pid {} is gone.",
                role.name(),
                live.process.pid
            ),
        ),
    }
}

fn process(context: &Context<'_>, check: &ProcessCheck<'_>) -> Vec<Finding> {
    let ProcessCheck { live, history, .. } = check;
    let (who, pid) = (title(live), live.process.pid);
    let story = || {
        let told = |entry: TimelineEvent| {
            let time = entry.at.to_zoned_datetime(live.time_zone.clone()).strftime("%F %T").to_string();
            Evidence::new(
                entry.source.unwrap_or_else(|| "timeline".into()),
                format!("{time} {}", entry.event),
            )
        };
        history.timeline().into_iter().map(told)
    };
    let finding = match &check.verdict {
        ProcessState::Blocked => {
            return vec![
                Code::GatewayCurrent
                    .info(format!("{who} has the same fault. Restart it once that is mended."))
                    .with_evidence(story()),
            ];
        }
        ProcessState::Different(cause) => return vec![different(context, check, cause)],
        ProcessState::Unknown(why) => {
            let finding = Code::GatewayUnreadable
                .unknown(format!("{who} could not be examined."))
                .brief(format!("pid {pid} could not be examined"));
            let again = format!(
                "hermes-browser doctor --home {}",
                context.advice.path(&context.facts.target.home.path)
            );
            return vec![
                finding.evidence(format!("pid {pid}"), why).with_commands([context.advice.as_root(&again)]),
            ];
        }
        ProcessState::Remembers(CacheState::Stale { cache, .. }) => {
            with_restart(context, live, stale(check, *cache))
        }
        ProcessState::Remembers(CacheState::OldHelper) => {
            let finding = Code::GatewayStaleHelper
                .fail(format!("{who} settled on npx before the helper was installed, and keeps using it."));
            with_restart(context, live, finding.brief(format!("pid {pid} still relies on npx")))
        }
        ProcessState::Remembers(CacheState::Doubtful) => {
            let what = history.fixed_by().unwrap_or("its settings");
            let finding = Code::GatewayMaybeStale
                .unknown(format!("{who} is older than {what}, and no record shows that it has caught up."));
            with_restart(context, live, finding.brief(format!("pid {pid} may be stale")))
        }
        ProcessState::Remembers(CacheState::Current | CacheState::Recovered { .. }) => {
            let label =
                if live.role == Role::Gateway { String::new() } else { format!("{} ", live.role.name()) };
            let finding = Code::GatewayCurrent
                .pass(format!("{who} would give a new conversation the same tools as a fresh process."));
            finding.brief(format!("{label}pid {pid} is current"))
        }
    };
    let drifts = old_provider(check).into_iter().chain(old_code(check)).chain(missing_servers(check));
    [finding.inferred().with_evidence(story()).with_evidence(differing(context, check.setup))]
        .into_iter()
        .chain(other_route(context, check))
        .chain(drifts.map(|finding| with_restart(context, live, finding)))
        .collect()
}

fn stale(check: &ProcessCheck<'_>, cache: Cache) -> Finding {
    let (who, pid) = (title(check.live), check.live.process.pid);
    let before = check
        .history
        .fixed_by()
        .map_or_else(|| "the fault was mended".into(), |what| format!("{what} was installed"));
    let finding = match cache {
        Cache::Check => Code::GatewayStaleBrowserCheck
            .fail(format!("{who} looked before {before}, and remembers the answer."))
            .brief(format!("pid {pid} remembers that there is no browser")),
        Cache::ToolList => Code::GatewayStaleToolList
            .fail(format!("{who} built its tool list before {before}, and keeps using it."))
            .brief(format!("pid {pid} remembers a tool list without the browser")),
    };
    if cache == Cache::ToolList && check.setup.generation() != Generation::Classic {
        return finding
            .remedy(Scope::Process, "Send /reload-mcp in any chat, which drops the list. Or restart:");
    }
    finding
}

fn absent(context: &Context<'_>) -> Option<Finding> {
    let running = &context.facts.running;
    let record = running.dead_record.iter().map(|record| Evidence::new("gateway.pid", record));
    if running.hidden_gateway {
        let finding = Code::GatewayUnreadable
            .unknown("A gateway holds this home's lock from another container or pid namespace.");
        return Some(finding.with_evidence(record).remedy(
            Scope::Diagnosis,
            "Run the doctor where the gateway runs, for example with docker exec.",
        ));
    }
    running.gateway().is_none().then(|| {
        Code::GatewayNotRunning.info("No gateway is running.").brief("not running").with_evidence(record)
    })
}

fn leftovers(leftovers: &[Leftover]) -> Option<Finding> {
    let describe = |leftover: &Leftover| {
        let what = match leftover.state {
            LeftoverKind::Closing => {
                "a daemon whose Hermes has gone, and that should leave when its idle time-out ends"
            }
            LeftoverKind::Orphaned => "an orphaned daemon",
            LeftoverKind::Stuck => "a jammed daemon, idle for longer than its time-out",
            LeftoverKind::Browser => "a browser whose daemon has gone",
        };
        Evidence::new(
            format!("pid {}", leftover.pid),
            format!("{what}; {} min old, {} MB", leftover.age.as_secs() / 60, leftover.memory / 1_000_000),
        )
    };
    let stuck: Vec<_> = leftovers
        .iter()
        .filter(|leftover| leftover.state != LeftoverKind::Closing)
        .map(|leftover| leftover.pid.to_string())
        .collect();
    let megabytes = leftovers.iter().map(|leftover| leftover.memory).sum::<u64>() / 1_000_000;
    let summary = format!(
        "Hermes has left {} behind, holding {megabytes} MB.",
        count(leftovers.len(), "browser session")
    );
    let finding =
        Code::GatewayLeftovers.with(if stuck.is_empty() { Status::Info } else { Status::Warn }, summary);
    (!leftovers.is_empty()).then(|| {
        finding
            .with_evidence(leftovers.iter().map(describe))
            .with_commands([format!("kill {}", stuck.join(" "))])
    })
}

fn restart(context: &Context<'_>) -> Vec<Finding> {
    let gateway = context.facts.running.gateway();
    let profile = gateway.map_or(&context.facts.target.home.profile, |live| &live.profile);
    let busy = gateway.and_then(|live| live.status.as_ref()?.active_agents).filter(|&agents| agents > 0).map(
        |agents| {
            let agents = count(agents as usize, "agent");
            let finding = Code::GatewayBusy
                .warn(format!("The gateway has {agents} in mid-turn, which a restart would cut short."));
            finding
                .brief(format!("{agents} in mid-turn"))
                .evidence("gateway state", format!("active_agents: {agents}"))
        },
    );
    let command = context.advice.restart_gateway(profile);
    let finding = match (gateway, &busy) {
        (Some(live), None) => Code::GatewayRestart
            .pass(format!("{} has no turn in progress.", title(live)))
            .brief(format!("pid {} is idle", live.process.pid)),
        _ => Code::GatewayRestart.info("This command restarts the gateway."),
    };
    let finding = finding
        .evidence("command", &command)
        .remedy(Scope::Process, "Restart the gateway.")
        .with_commands([command]);
    busy.into_iter().chain([finding]).collect()
}
