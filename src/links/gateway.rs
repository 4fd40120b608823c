//! Link 5: would each running Hermes process give the same answers as a fresh one?

use std::path::PathBuf;

use super::Case;
use super::finding::{count, list};
use super::staleness::{Cache, Entry, History, Memory};
use crate::catalog::Code;
use crate::doctor::{Chain, McpRoute, View};
use crate::hermes::answers::Generation;
use crate::hermes::helper::Program;
use crate::hermes::leftovers::{Leftover, State};
use crate::hermes::live::{self, Live, Role};
use crate::hermes::route::Backend;
use crate::redact::is_secret_name;
use crate::report::{Evidence, Finding, LinkId, Scope, Status};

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
        let failure = || Case::new(facts, chain).fresh_findings().into_iter().find(Finding::fails);
        let verdict = match (view, failure()) {
            (View::Unknown(why), _) => Verdict::Unknown(why.clone()),
            (_, Some(_)) if is_blocked => Verdict::Blocked,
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
        [other_route(case, standing), old_provider(standing), old_code(standing)].into_iter().flatten();
    let drifts = drifts.map(|finding| {
        if finding.code == Code::GatewayDifferentEnvironment {
            finding
        } else {
            with_restart(case, live, finding)
        }
    });
    [finding.inferred().all(story()).all(differing(case, standing.chain))]
        .into_iter()
        .chain(drifts)
        .chain(missing_servers(case, standing))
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

/// The variables that could explain a difference, as the caller and the process have them.
fn differing(case: &Case<'_>, own: &Chain) -> Vec<Evidence> {
    let (shell, process) = (&case.chain.settings.env, &own.settings.env);
    let describe = |name: String| {
        let shown = |value: Option<&str>| {
            value.map_or("unset".into(), |value| {
                if is_secret_name(&name) { "set".into() } else { format!("`{value}`") }
            })
        };
        let lacking: Vec<_> = shell
            .path()
            .into_iter()
            .filter(|folder| name == "PATH" && !process.path().contains(folder))
            .collect();
        let detail = match &lacking[..] {
            [] => format!(
                "{} in the process, {} in this shell",
                shown(process.raw(&name)),
                shown(shell.raw(&name))
            ),
            folders => {
                format!("the process's PATH lacks {}", list(folders.iter().map(|folder| folder.display())))
            }
        };
        Evidence::new(name, detail)
    };
    let python = |chain: &Chain| chain.install.as_ref().ok().map(|install| install.python.clone());
    let other_install =
        python(own).filter(|_| own.install.iter().zip(&case.chain.install).any(|(a, b)| !a.is_same(b)));
    let install = other_install
        .map(|python| Evidence::new("install", format!("the process runs {}", python.display())));
    live::differences(shell, process)
        .into_iter()
        .filter(|name| live::bears_on_browsing(name))
        .map(describe)
        .chain(install)
        .collect()
}

fn different(case: &Case<'_>, standing: &Standing<'_>, cause: &Finding) -> Finding {
    let (live, advice) = (standing.live, &case.advice);
    let differences = differing(case, standing.chain);
    let names = if differences.is_empty() {
        "environment".to_owned()
    } else {
        list(differences.iter().map(|evidence| &evidence.source))
    };
    let summary = format!(
        "{} has a different {names}, so a restart alone will not help. As it sees things: {}",
        title(live),
        cause.summary
    );
    let finding = (Code::GatewayDifferentEnvironment
        .fail(summary)
        .brief(format!("pid {} has a different {names}", live.process.pid)))
    .all(differences)
    .all(cause.evidence.clone());

    let (shell, is_on_disk) = (case.chain, standing.chain.route.backend == case.chain.route.backend);
    let mend = match (cause.code.link(), &shell.browser.launched, &shell.helper.winner) {
        (Some(LinkId::Browser), Some(browser), _)
            if is_on_disk && cause.code != Code::BrowserMissingLibrary =>
        {
            vec![advice.name_browser(&browser.path)]
        }
        (Some(LinkId::Helper), _, Some(Program::Installed(helper))) => {
            let folders = [Some(helper.path.clone()), shell.helper.node.clone()]
                .into_iter()
                .flatten()
                .filter_map(|program| program.parent().map(PathBuf::from));
            let mut path: Vec<_> =
                folders.filter(|folder| !standing.chain.settings.env.path().contains(folder)).collect();
            path.dedup();
            path.extend(standing.chain.settings.env.path());
            std::env::join_paths(path).map(|path| advice.set_variable("PATH", path)).into_iter().collect()
        }
        _ => Vec::new(),
    };
    let finding = if mend.is_empty() {
        finding
    } else {
        finding
            .remedy(Scope::Config, "Put the setting in .env, which every Hermes process reads, and restart.")
            .run(mend)
    };
    finding.run((live.role == Role::Gateway).then(|| advice.restart_gateway(&live.profile)))
}

/// Both work, but not on the same browser.
fn other_route(case: &Case<'_>, standing: &Standing<'_>) -> Option<Finding> {
    let (own, fresh) = (&standing.chain.route, &case.chain.route);
    let summary = format!(
        "{} uses {}, and this shell {}.",
        title(standing.live),
        own.backend.name(),
        fresh.backend.name()
    );
    (own.backend.name() != fresh.backend.name())
        .then(|| Code::GatewayDifferentEnvironment.warn(summary).all(differing(case, standing.chain)))
}

fn old_provider(standing: &Standing<'_>) -> Option<Finding> {
    let (used, source) = standing.history.earlier_provider()?;
    let now = match &standing.chain.route.backend {
        Backend::Cloud(provider) => &provider.name,
        Backend::Chromium | Backend::Lightpanda => "local",
        Backend::Cdp(_) | Backend::Camofox(_) => return None,
    };
    let summary = format!(
        "{} last browsed with {used}. The config now says {now}, and a process keeps its provider.",
        title(standing.live)
    );
    (used != now).then(|| {
        Code::GatewayStaleProvider
            .warn(summary)
            .inferred()
            .evidence(source, format!("created a {used} session"))
    })
}

/// Servers that a fresh process would start, and that this one is not running.
fn missing_servers(case: &Case<'_>, standing: &Standing<'_>) -> Vec<Finding> {
    let Standing { live, chain, .. } = standing;
    let served: Vec<_> = chain
        .platforms()
        .filter(|(name, _)| live.platforms.contains(name))
        .map(|(_, platform)| platform)
        .collect();
    // Later releases, and entries with a lifetime, start and stop servers as they are needed.
    let is_permanent = |route: &&McpRoute| {
        let recycles = ["idle_timeout_seconds", "max_lifetime_seconds"]
            .iter()
            .any(|key| route.server.entry.get(key).is_some());
        chain.generation() == Generation::Classic
            && !recycles
            && served.iter().any(|platform| route.server.is_on_for(platform))
    };
    let is_absent = |route: &&McpRoute| {
        let launch = route.launch.as_ref().ok().filter(|launch| launch.url.is_none());
        launch.is_some_and(|launch| !live.descendants.iter().any(|line| route.server.is_run_by(line, launch)))
    };
    let status =
        if served.iter().any(|platform| platform.can_browse()) { Status::Warn } else { Status::Fail };
    let finding = |route: &McpRoute| {
        let name = &route.server.name;
        let finding = (Code::GatewayMcpNotRunning
            .with(status, format!("{} is not running the MCP server {name}.", title(live))))
        .brief(format!("pid {} has not started {name}", live.process.pid))
        .evidence(format!("pid {}", live.process.pid), "none of its child processes is that server");
        Finding { route: route.server.route(), ..with_restart(case, live, finding.inferred()) }
    };
    chain.mcp.iter().filter(is_permanent).filter(is_absent).map(finding).collect()
}

fn old_code(standing: &Standing<'_>) -> Option<Finding> {
    let Standing { live, chain, .. } = standing;
    let finding =
        Code::GatewayCodeUpdated.warn(format!("{} is older than the Hermes code on disk.", title(live)));
    match (&live.record.code_sha, &chain.commit) {
        (Some(running), Some(on_disk)) => (!on_disk.starts_with(running)).then(|| {
            finding.evidence(
                "gateway_state.json",
                format!("runs {running:.10}; the checkout is at {on_disk:.10}"),
            )
        }),
        _ => chain.code_changed.filter(|&changed| changed > live.process.started).map(|changed| {
            finding
                .inferred()
                .evidence("Hermes's files", format!("changed at {}", changed.strftime("%F %T UTC")))
        }),
    }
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
