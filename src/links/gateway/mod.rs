//! Link 5: would each running Hermes process give the same answers as a fresh one?

mod drift;
mod environment;

use self::drift::{missing_servers, old_code, old_provider};
use self::environment::{different, differing, other_route};
use super::Case;
use super::finding::count;
use super::staleness::{Cache, Entry, History, Memory};
use crate::catalog::Code;
use crate::doctor::{Chain, View};
use crate::hermes::answers::Generation;
use crate::hermes::leftovers::{Leftover, State};
use crate::hermes::live::{Live, Role};
use crate::report::{Evidence, Finding, Scope, Status};

/// Where one live process stands.
pub(super) struct Standing<'a> {
    pub live: &'a Live,
    /// Links 1 to 4 in its own environment.
    pub chain: &'a Chain,
    pub history: History<'a>,
    pub verdict: Verdict,
}

pub(super) enum Verdict {
    Unknown(String),
    /// A fresh process in its environment fails, and one in the caller's does not.
    Different(Box<Finding>),
    /// Its environment has the caller's fault too.
    Blocked,
    Remembers(Memory),
}

pub(super) fn standings<'a>(case: &Case<'a>, is_blocked: bool) -> Vec<Standing<'a>> {
    let facts = case.facts;
    let standing = |(live, view): (&'a Live, &'a View)| {
        let chain = if let View::Own(chain) = view { chain } else { case.chain };
        let history = History::of(facts, live, chain);
        // A process that shares the caller's chain has been judged with it.
        let failure = match view {
            View::Own(own) => Case::new(facts, own).fresh_findings().into_iter().find(Finding::fails),
            View::Same | View::Unknown(_) => None,
        };
        let verdict = match (view, failure) {
            (View::Unknown(why), _) => Verdict::Unknown(why.clone()),
            (View::Same, _) | (_, Some(_)) if is_blocked => Verdict::Blocked,
            (_, Some(cause)) => Verdict::Different(Box::new(cause)),
            (_, None) => match &chain.tools {
                Err(failure) => Verdict::Unknown(failure.to_string()),
                Ok(_) if !chain.wants_builtin() => Verdict::Remembers(Memory::Current),
                Ok(_) => Verdict::Remembers(history.memory()),
            },
        };
        Standing { live, chain, history, verdict }
    };
    facts.census.processes.iter().zip(&facts.views).map(standing).collect()
}

/// The story of the first process that has one to tell.
pub(super) fn timeline(standings: &[Standing<'_>]) -> Vec<Entry> {
    let telling = standings.iter().find(|standing| {
        matches!(
            standing.verdict,
            Verdict::Remembers(Memory::Stale { .. } | Memory::OldHelper | Memory::Doubtful)
        )
    });
    telling.map(|standing| standing.history.timeline()).unwrap_or_default()
}

pub(super) fn judge(case: &Case<'_>, standings: &[Standing<'_>]) -> Vec<Finding> {
    let mut findings: Vec<_> = standings.iter().flat_map(|standing| process(case, standing)).collect();
    findings.extend(absent(case));
    findings.extend(leftovers(&case.facts.leftovers));
    if case.facts.options.preflight {
        // What a process remembers is the reason for the restart, and no argument against it.
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.status > Status::Pass && finding.code != Code::GatewayLeftovers)
        {
            finding.status = Status::Info;
        }
        findings.extend(restart(case));
    }
    findings
}

fn title(live: &Live) -> String {
    format!("The {} (pid {})", live.role.name(), live.process.pid)
}

fn with_restart(case: &Case<'_>, live: &Live, finding: Finding) -> Finding {
    match live.role {
        Role::Gateway => finding.run([case.advice.restart_gateway(&live.profile)]),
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

fn process(case: &Case<'_>, standing: &Standing<'_>) -> Vec<Finding> {
    let Standing { live, history, .. } = standing;
    let (who, pid) = (title(live), live.process.pid);
    let story = || {
        let told = |entry: Entry| {
            let time = entry.at.to_zoned_datetime(live.time_zone.clone()).strftime("%F %T").to_string();
            Evidence::new(
                entry.source.unwrap_or_else(|| "timeline".into()),
                format!("{time} {}", entry.event),
            )
        };
        history.timeline().into_iter().map(told)
    };
    let finding = match &standing.verdict {
        Verdict::Blocked => {
            return vec![
                Code::GatewayCurrent
                    .info(format!("{who} has the same fault. Restart it once that is mended."))
                    .all(story()),
            ];
        }
        Verdict::Different(cause) => return vec![different(case, standing, cause)],
        Verdict::Unknown(why) => {
            let finding = Code::GatewayUnreadable
                .unknown(format!("{who} could not be examined."))
                .brief(format!("pid {pid} could not be examined"));
            let again =
                format!("hermes-browser doctor --home {}", case.advice.path(&case.facts.subject.home.path));
            return vec![finding.evidence(format!("pid {pid}"), why).run([case.advice.as_root(&again)])];
        }
        Verdict::Remembers(Memory::Stale { cache, .. }) => with_restart(case, live, stale(standing, *cache)),
        Verdict::Remembers(Memory::OldHelper) => {
            let finding = Code::GatewayStaleHelper
                .fail(format!("{who} settled on npx before the helper was installed, and keeps using it."));
            with_restart(case, live, finding.brief(format!("pid {pid} still relies on npx")))
        }
        Verdict::Remembers(Memory::Doubtful) => {
            let what = history.mended_by().unwrap_or("its settings");
            let finding = Code::GatewayMaybeStale
                .unknown(format!("{who} is older than {what}, and no record shows that it has caught up."));
            with_restart(case, live, finding.brief(format!("pid {pid} may be stale")))
        }
        Verdict::Remembers(Memory::Current | Memory::Recovered { .. }) => {
            let label =
                if live.role == Role::Gateway { String::new() } else { format!("{} ", live.role.name()) };
            let finding = Code::GatewayCurrent
                .pass(format!("{who} would give a new conversation the same tools as a fresh process."));
            finding.brief(format!("{label}pid {pid} is current"))
        }
    };
    let drifts =
        old_provider(standing).into_iter().chain(old_code(standing)).chain(missing_servers(standing));
    [finding.inferred().all(story()).all(differing(case, standing.chain))]
        .into_iter()
        .chain(other_route(case, standing))
        .chain(drifts.map(|finding| with_restart(case, live, finding)))
        .collect()
}

fn stale(standing: &Standing<'_>, cache: Cache) -> Finding {
    let (who, pid) = (title(standing.live), standing.live.process.pid);
    let before = standing
        .history
        .mended_by()
        .map_or_else(|| "the fault was mended".into(), |what| format!("{what} was installed"));
    let finding = match cache {
        Cache::Check => Code::GatewayStaleBrowserCheck
            .fail(format!("{who} looked before {before}, and remembers the answer."))
            .brief(format!("pid {pid} remembers that there is no browser")),
        Cache::ToolList => Code::GatewayStaleToolList
            .fail(format!("{who} built its tool list before {before}, and keeps using it."))
            .brief(format!("pid {pid} remembers a tool list without the browser")),
    };
    if cache == Cache::ToolList && standing.chain.generation() != Generation::Classic {
        return finding
            .remedy(Scope::Process, "Send /reload-mcp in any chat, which drops the list. Or restart:");
    }
    finding
}

fn absent(case: &Case<'_>) -> Option<Finding> {
    let census = &case.facts.census;
    let record = census.dead_record.iter().map(|record| Evidence::new("gateway.pid", record));
    if census.hidden_gateway {
        let finding = Code::GatewayUnreadable
            .unknown("A gateway holds this home's lock from another container or pid namespace.");
        return Some(finding.all(record).remedy(
            Scope::Diagnosis,
            "Run the doctor where the gateway runs, for example with docker exec.",
        ));
    }
    census
        .gateway()
        .is_none()
        .then(|| Code::GatewayNotRunning.info("No gateway is running.").brief("not running").all(record))
}

fn leftovers(leftovers: &[Leftover]) -> Option<Finding> {
    let describe = |leftover: &Leftover| {
        let what = match leftover.state {
            State::Winding => {
                "a daemon whose Hermes has gone, and that should leave when its idle time-out ends"
            }
            State::Orphaned => "an orphaned daemon",
            State::Jammed => "a jammed daemon, idle for longer than its time-out",
            State::Browser => "a browser whose daemon has gone",
        };
        Evidence::new(
            format!("pid {}", leftover.pid),
            format!("{what}; {} min old, {} MB", leftover.age.as_secs() / 60, leftover.memory / 1_000_000),
        )
    };
    let stuck: Vec<_> = leftovers
        .iter()
        .filter(|leftover| leftover.state != State::Winding)
        .map(|leftover| leftover.pid.to_string())
        .collect();
    let megabytes = leftovers.iter().map(|leftover| leftover.memory).sum::<u64>() / 1_000_000;
    let summary = format!(
        "Hermes has left {} behind, holding {megabytes} MB.",
        count(leftovers.len(), "browser session")
    );
    let finding =
        Code::GatewayLeftovers.with(if stuck.is_empty() { Status::Info } else { Status::Warn }, summary);
    (!leftovers.is_empty())
        .then(|| finding.all(leftovers.iter().map(describe)).run([format!("kill {}", stuck.join(" "))]))
}

fn restart(case: &Case<'_>) -> Vec<Finding> {
    let gateway = case.facts.census.gateway();
    let profile = gateway.map_or(&case.facts.subject.home.profile, |live| &live.profile);
    let busy =
        gateway.and_then(|live| live.record.active_agents).filter(|&agents| agents > 0).map(|agents| {
            let agents = count(agents as usize, "agent");
            let finding = Code::GatewayBusy
                .warn(format!("The gateway has {agents} in mid-turn, which a restart would cut short."));
            finding
                .brief(format!("{agents} in mid-turn"))
                .evidence("gateway state", format!("active_agents: {agents}"))
        });
    let command = case.advice.restart_gateway(profile);
    let finding = match (gateway, &busy) {
        (Some(live), None) => Code::GatewayRestart
            .pass(format!("{} has no turn in progress.", title(live)))
            .brief(format!("pid {} is idle", live.process.pid)),
        _ => Code::GatewayRestart.info("This command restarts the gateway."),
    };
    let finding =
        finding.evidence("command", &command).remedy(Scope::Process, "Restart the gateway.").run([command]);
    busy.into_iter().chain([finding]).collect()
}
