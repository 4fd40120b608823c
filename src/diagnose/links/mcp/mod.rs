//! Links 1 to 4 for an MCP browser server.

mod entry;
mod tools;

use std::time::Duration;

use super::launch::{self, drills, failure};
use crate::diagnose::context::Context;
use crate::diagnose::finding::{count, list};
use crate::diagnose::hermes_words::denoise;
use crate::diagnose::host::SANDBOX_COST;
use crate::diagnose::links::{browser, helper};
use crate::diagnose::page;
use crate::facts::{Depth, McpCheck, McpRoute, McpServer, StepError, wants_download};
use crate::report::{Class, Code, ConfigEdit, Evidence, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>, route: &McpRoute) -> Vec<Finding> {
    let McpServer { name, kind, source, .. } = &route.server;
    let identity = format!("{name} is {}", kind.name());
    let findings = match (&route.launch, &route.check) {
        (Err(why), _) => vec![
            Code::BackendHermesUnasked
                .unknown(format!("{identity}, and could not be tried."))
                .evidence(source, why),
        ],
        (Ok(_), None) => vec![
            Code::BackendToolsetOff
                .info(format!("{identity}, and is on for no platform."))
                .evidence(source, name),
        ],
        (Ok(launch), Some(check)) => {
            let found = Code::BackendRoute
                .pass(format!("The MCP server {identity}."))
                .brief(format!("MCP server {name} ({source})"));
            let found = found.evidence(source, format!("mcp_servers.{name}"));
            [vec![found], entry::judge(context, route, launch), tried(context, route, check)].concat()
        }
    };
    findings.into_iter().map(|finding| finding.about_server(&route.server)).collect()
}

fn tried(context: Context<'_>, route: &McpRoute, check: &McpCheck) -> Vec<Finding> {
    let server = &route.server;
    if let Some(finding) = broken_command(context, server, check) {
        return vec![finding];
    }
    let not_tried = check.not_tried.as_ref().map(|why| launch::not_tried(&server.source, why));
    let handshake = match &check.handshake {
        None => return not_tried.into_iter().collect(),
        Some(Ok(handshake)) => handshake,
        Some(Err(error)) => {
            return old_node(server, check).into_iter().chain([not_started(server, check, error)]).collect();
        }
    };
    let ready = format!("{} with {}", handshake.server, count(handshake.tools.len(), "tool"));
    let ready = Code::HelperReady.pass(format!("The MCP server {} is {ready}.", server.name)).brief(ready);
    let mut findings = vec![ready.evidence("tools/list", list(&handshake.tools))];
    findings.extend(old_node(server, check));
    findings.extend(starts_late(context, route, check));
    findings.extend(tools::judge(context, route, handshake));
    match (broken_browser(context, server, check), &check.page) {
        (Some(finding), _) => findings.push(finding),
        (None, Some((Ok(()), elapsed))) => findings.extend(loaded(context, server, check, *elapsed)),
        (None, Some((Err(error), elapsed))) => {
            findings.push(not_loaded(context, server, error, *elapsed).with_evidence(stderr(check)));
        }
        (None, None) if context.setup.depth < Depth::Pages => findings.push(launch::skipped()),
        (None, None) => findings.extend(not_tried),
    }
    findings
}

fn stderr(check: &McpCheck) -> Option<Evidence> {
    Some(denoise(&check.stderr))
        .filter(|text| !text.is_empty())
        .map(|text| Evidence::new("the server's error output", text))
}

fn broken_command(context: Context<'_>, server: &McpServer, check: &McpCheck) -> Option<Finding> {
    let name = &server.name;
    let finding = helper::broken(context, check.command.as_ref()?, &format!("The command of {name}"))?;
    let finding = finding.evidence(&server.source, format!("mcp_servers.{name}.command"));
    if finding.code != Code::HelperMissing {
        return Some(finding);
    }
    Some(
        finding.remedy(
            Scope::Config,
            format!("Install it, or give its full path in mcp_servers.{name}.command."),
        ),
    )
}

fn not_started(server: &McpServer, check: &McpCheck, error: &StepError) -> Finding {
    let name = &server.name;
    let finding = if wants_download(&check.stderr) {
        Code::HelperNeedsDownload.unknown(format!("The MCP server {name} would first have to be downloaded."))
    } else if matches!(error, StepError::TimedOut | StepError::Unsupported(_)) {
        Code::HelperUnchecked.unknown(format!("Could not tell whether the MCP server {name} starts."))
    } else {
        Code::HelperMcpFailed.fail(format!("The MCP server {name} does not start."))
    };
    finding.evidence("initialize", error).with_evidence(stderr(check))
}

fn old_node(server: &McpServer, check: &McpCheck) -> Option<Finding> {
    let node = check.node.as_ref()?;
    let found = node.version_number()?;
    let version: Vec<u32> = found.split('.').filter_map(|part| part.parse().ok()).collect();
    let [major, minor] = server.kind.oldest_node();
    let summary = format!("{} needs Node {major}.{minor} or newer, but gets {found}.", server.kind.name());
    let finding =
        Code::HelperNodeTooOld.with(if check.loaded() { Status::Warn } else { Status::Fail }, summary);
    (version[..] < [major, minor][..]).then(|| finding.evidence(node.path.display(), helper::state(node)))
}

/// A gateway waits for its servers. A terminal chat builds its first tool list without a slow one.
fn starts_late(context: Context<'_>, route: &McpRoute, check: &McpCheck) -> Option<Finding> {
    /// The doctor's own work slows the start, and Hermes has other things to load meanwhile.
    const MARGIN: Duration = Duration::from_secs(4);
    const KEY: &str = "mcp_discovery_timeout";
    let wait = route.start_wait.filter(|&wait| check.start_time > wait + MARGIN && context.needs("cli"))?;
    let (name, seconds) = (&route.server.name, check.start_time.as_secs());
    let summary = format!(
        "The MCP server {name} is slow to start ({seconds} s), so a terminal chat begins without its tools."
    );
    let longer = context.planner.edit_config(&[KEY], ConfigEdit::Set((2 * seconds + 10).into()), Class::Safe);
    let finding = Code::BackendMcpStartsLate.fail(summary).brief(format!("{name} starts too late"));
    Some(finding.evidence(KEY, format!("Hermes waits {} s", wait.as_secs_f64())).with_actions([longer]))
}

fn broken_browser(context: Context<'_>, server: &McpServer, check: &McpCheck) -> Option<Finding> {
    let named = check.browser.as_ref().filter(|browser| browser.is_broken() && !check.loaded())?;
    let finding = browser::broken(context, named, true)
        .evidence(&server.source, format!("mcp_servers.{} names this browser", server.name));
    Some(if finding.code == Code::BrowserBadOverride {
        name_browser(context, server, check, finding)
    } else {
        finding
    })
}

fn name_browser(context: Context<'_>, server: &McpServer, check: &McpCheck, finding: Finding) -> Finding {
    let browser = &context.setup.browser;
    let installed = browser
        .launched
        .iter()
        .filter(|found| found.fault.is_none())
        .map(|found| &found.path)
        .chain(&browser.spares)
        .next();
    let finding =
        finding.remedy(Scope::Config, format!("Name an installed browser in mcp_servers.{}.", server.name));
    let Some(installed) = installed.map(|path| path.display().to_string()) else { return finding };
    let mut args = entry::args(server);
    let named = check.browser.as_ref().map(|browser| browser.path.display().to_string());
    match args.iter_mut().find(|word| named.as_ref().is_some_and(|named| word.ends_with(named))) {
        Some(word) => *word = word.replace(&named.unwrap_or_default(), &installed),
        None => match server.kind.browser_flag() {
            Some(flag) => args.push(format!("{flag}={installed}")),
            None => return finding,
        },
    }
    finding.with_actions([entry::edit(context, server, &["args"], ConfigEdit::Set(args.into()), Class::Safe)])
}

fn loaded(context: Context<'_>, server: &McpServer, check: &McpCheck, elapsed: Duration) -> Vec<Finding> {
    let name = &server.name;
    let brief = format!("{name} loaded a page in {:.1} s", elapsed.as_secs_f64());
    let version = check.browser.as_ref().and_then(|browser| browser.version.clone());
    let browser = version.unwrap_or_else(|| format!("the one that {name} finds"));
    let mut findings = vec![
        Code::BrowserReady
            .pass(format!("The browser of {name} runs."))
            .evidence("browser", &browser)
            .brief(browser),
        Code::LaunchLoaded
            .pass(format!("The MCP server {brief}."))
            .brief(brief)
            .evidence("snapshot", "a page opened, and could be read"),
    ];
    if context.setup.tasks.is_deep() {
        findings.push(drills::unsupported(
            Code::LaunchWorkflowDrill,
            "workflow drill",
            "an MCP server has tools of its own",
        ));
    }
    findings.extend(check.visits.iter().flat_map(|visit| page::judge(context, visit)));
    findings
}

fn not_loaded(context: Context<'_>, server: &McpServer, error: &StepError, elapsed: Duration) -> Finding {
    let name = &server.name;
    let finding = failure::classify(context, error, elapsed, &format!("MCP server {name}"));
    let add = |flag: Option<&str>, class| {
        flag.map(|flag| entry::edit(context, server, &["args"], ConfigEdit::AddItem(flag.to_owned()), class))
    };
    match finding.code {
        Code::BrowserMissing | Code::BrowserBadOverride => {
            name_browser(context, server, &McpCheck::default(), finding)
        }
        Code::LaunchNoSandbox => finding
            .remedy(Scope::Config, format!("Have {name} run its browser with --no-sandbox. {SANDBOX_COST}"))
            .with_actions(add(server.kind.no_sandbox_flag(), Class::Unsafe)),
        Code::LaunchNoDisplay => finding
            .remedy(
                Scope::Config,
                format!(
                    "Run {name} headless, or put DISPLAY in its env. Hermes does not pass that variable on."
                ),
            )
            .with_actions(add(server.kind.browser_flag().and(Some("--headless")), Class::Unsafe)),
        _ => finding,
    }
}
