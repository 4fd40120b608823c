//! Links 1 to 4 for an MCP browser server.

use super::finding::{count, list};
use super::{Context, browser, helper, launch};
use crate::facts::{
    Depth, EGO_RAW_TOOLS, EGO_SAFE_TOOLS, Generation, Handshake, McpCheck, McpKind, McpLaunch, McpRoute,
    StepError, YamlValue, filter_matches, plain_name, wants_download,
};
use crate::report::{Code, Evidence, Finding, Scope};

pub(super) fn judge(context: &Context<'_>, route: &McpRoute) -> Vec<Finding> {
    let server = &route.server;
    let identity = format!("{} is {}", server.name, server.kind.name());
    let mut findings = match (&route.launch, &route.check) {
        (Err(why), _) => vec![
            Code::BackendHermesUnasked
                .unknown(format!("{identity}, and could not be tried."))
                .evidence(&server.source, why),
        ],
        (Ok(_), None) => vec![
            Code::BackendToolsetOff
                .info(format!("{identity}, and is on for no platform."))
                .evidence(&server.source, &server.name),
        ],
        (Ok(launch), Some(check)) => {
            let found = Code::BackendRoute
                .pass(format!("The MCP server {identity}."))
                .brief(format!("MCP server {} ({})", server.name, server.source));
            [
                vec![found.evidence(&server.source, format!("mcp_servers.{}", server.name))],
                entry(context, route, launch),
                tried(context, route, check),
            ]
            .concat()
        }
    };
    for finding in &mut findings {
        finding.route = server.route();
    }
    findings
}

/// What is wrong with the entry, whatever the server does.
fn entry(context: &Context<'_>, route: &McpRoute, launch: &McpLaunch) -> Vec<Finding> {
    let (server, name) = (&route.server, &route.server.name);
    let mut findings = Vec::new();
    if let Some(install) = context.setup.install.as_ref().ok().filter(|_| !route.has_sdk) {
        let pip = format!("{} -m pip install mcp", context.advice.path(&install.python));
        findings.push(
            (Code::BackendMcpSdkMissing
                .fail("Hermes's Python lacks the MCP SDK, so it starts no MCP server and does not say so."))
            .evidence(install.python.display(), "cannot import mcp")
            .with_commands((install.kind() == "venv").then_some(pip)),
        );
    }
    if context.setup.tools.iter().any(|tools| tools.builtin_toolsets.contains(name))
        && context.advice.generation == Generation::Classic
    {
        let finding = Code::BackendMcpNameClash
            .fail(format!("The MCP server is named {name}, like a built-in toolset, which hides its tools."));
        findings.push(finding.inferred().evidence(&server.source, format!("mcp_servers.{name}")));
    }
    let own = server.entry.get("env").map_or(&[][..], |env| env.entries());
    let not_text: Vec<_> = own.iter().filter(|(_, node)| !matches!(node.value, YamlValue::Text(_))).collect();
    if !not_text.is_empty() {
        let evidence = not_text
            .iter()
            .map(|(key, node)| Evidence::new(server.source_of(node), format!("{key} is not a string")));
        findings.push(
            Code::BackendMcpEnvNotText
                .fail(format!("A value in the env of {name} is not a string, so Hermes cannot start it."))
                .inferred()
                .with_evidence(evidence),
        );
    }
    let values = launch.env.values().chain(&launch.args).chain(&launch.url).chain(launch.headers.values());
    let unresolved: Vec<_> =
        values.filter_map(|value| Some(value.split_once("${")?.1.split_once('}')?.0)).collect();
    if !unresolved.is_empty() {
        let summary = format!(
            "{name} receives ${{{}}} as literal text, because the variable is not set.",
            unresolved[0]
        );
        findings.push(
            Code::BackendMcpUnresolved
                .warn(summary)
                .evidence(&server.source, format!("not set: {}", list(unresolved))),
        );
    }
    let prefix = match server.kind {
        McpKind::Ego => "EGO_",
        McpKind::Playwright => "PLAYWRIGHT_",
        McpKind::ChromeDevTools => "CHROME_DEVTOOLS_",
    };
    let is_stripped = |key: &&str| {
        launch.url.is_none()
            && (key.starts_with(prefix) || *key == "HTTPS_PROXY")
            && !launch.env.contains_key(*key)
    };
    let stripped = context
        .setup
        .settings
        .env
        .texts()
        .map(|(key, _)| key)
        .filter(is_stripped)
        .filter_map(|key| context.setup.settings.variable(key));
    let evidence: Vec<_> = stripped
        .map(|setting| Evidence::new(setting.source, format!("{} is set, and not passed on", setting.name)))
        .collect();
    if !evidence.is_empty() {
        findings.push(
            Code::BackendMcpEnvStripped
                .warn(format!("Hermes strips settings that seem meant for {name}."))
                .with_evidence(evidence),
        );
    }
    findings.extend(route.check.as_ref().and_then(|check| check.output_problem.as_ref()).map(|problem| {
        Code::BackendMcpOutputFolder
            .warn(format!("The output folder of {name} {problem}."))
            .evidence(&server.source, "EGO_BROWSER_OUTPUT_DIR")
    }));
    findings
}

fn tried(context: &Context<'_>, route: &McpRoute, check: &McpCheck) -> Vec<Finding> {
    let (server, name) = (&route.server, &route.server.name);
    if let Some(broken) = check
        .command
        .as_ref()
        .and_then(|command| helper::broken(context, command, &format!("The command of {name}")))
    {
        let is_missing = broken.code == Code::HelperMissing;
        let broken = if is_missing {
            broken.remedy(
                Scope::Config,
                format!("Install it, or give its full path in mcp_servers.{name}.command."),
            )
        } else {
            broken
        };
        return vec![broken.evidence(&server.source, format!("mcp_servers.{name}.command"))];
    }
    let stderr = Some(launch::denoise(&check.stderr))
        .filter(|text| !text.is_empty())
        .map(|text| Evidence::new("the server's stderr", text));
    let not_tried = check.not_tried.map(|why| {
        Code::LaunchNotTried
            .unknown(format!("No page was loaded through {name}."))
            .evidence(&server.source, why)
    });
    let mut findings: Vec<_> = old_node(route, check).into_iter().collect();
    let handshake = match &check.handshake {
        None => return not_tried.into_iter().collect(),
        Some(Ok(handshake)) => handshake,
        Some(Err(error)) => {
            let finding = match error {
                _ if wants_download(&check.stderr) => Code::HelperNeedsDownload
                    .unknown(format!("The MCP server {name} would first have to be downloaded.")),
                StepError::Failed(why)
                    if why.starts_with("HTTP 401") && server.entry.get("auth").is_some() =>
                {
                    Code::HelperUnchecked.unknown(format!(
                        "The MCP server {name} needs an OAuth login, which the doctor does not use."
                    ))
                }
                _ => Code::HelperMcpFailed.fail(format!("The MCP server {name} does not start.")),
            };
            findings.push(finding.evidence("initialize", error).with_evidence(stderr));
            return findings;
        }
    };
    let ready = format!("{} with {}", handshake.server, count(handshake.tools.len(), "tool"));
    findings.push(
        Code::HelperReady
            .pass(format!("The MCP server {name} is {ready}."))
            .brief(ready)
            .evidence("tools/list", list(&handshake.tools)),
    );
    findings.extend(surface(route, handshake));

    if let Some(named) = check.browser.as_ref().filter(|browser| browser.fault.is_some() && !check.loaded()) {
        let finding = browser::broken(context, named, true)
            .evidence(&server.source, format!("mcp_servers.{name} names this browser"));
        let is_absent = finding.code == Code::BrowserBadOverride;
        findings.push(if is_absent {
            finding.remedy(Scope::Config, format!("Name an installed browser in mcp_servers.{name}."))
        } else {
            finding
        });
        return findings;
    }
    findings.extend(not_tried.filter(|_| context.setup.depth == Depth::Pages));
    findings.extend((context.setup.depth < Depth::Pages).then(launch::skipped));
    findings.extend(page(context, route, check, stderr));
    let undrilled = || {
        launch::unsupported(Code::LaunchWorkflowDrill, "workflow drill", "an MCP server has tools of its own")
    };
    findings.extend((context.facts.options.deep && check.loaded()).then(undrilled));
    findings.extend(check.users_page.iter().map(|outcome| launch::users_page(context, outcome)));
    findings
}

fn old_node(route: &McpRoute, check: &McpCheck) -> Option<Finding> {
    let node = check.node.as_ref()?;
    let version: Vec<u32> = node.version_number()?.split('.').filter_map(|part| part.parse().ok()).collect();
    let [major, minor] = route.server.kind.oldest_node();
    let summary = format!(
        "{} needs Node {major}.{minor} or newer, and gets {}.",
        route.server.kind.name(),
        node.version_number()?
    );
    let finding = if check.loaded() {
        Code::HelperNodeTooOld.warn(summary)
    } else {
        Code::HelperNodeTooOld.fail(summary)
    };
    (version[..] < [major, minor][..]).then(|| finding.evidence(node.path.display(), helper::state(node)))
}

/// The tools that reach the model, after Hermes's filters.
fn surface(route: &McpRoute, handshake: &Handshake) -> Vec<Finding> {
    let (server, name, globs) = (&route.server, &route.server.name, route.filters_take_globs);
    let admitted: Vec<_> = handshake.tools.iter().filter(|tool| server.admits(tool, globs)).collect();
    let patterns = [server.filter("include"), server.filter("exclude")].concat();
    let idle: Vec<_> = patterns
        .into_iter()
        .filter(|pattern| !handshake.tools.iter().any(|tool| filter_matches(pattern, tool, globs)))
        .collect();
    let idle_evidence = (!idle.is_empty())
        .then(|| Evidence::new(&server.source, format!("filters that match no tool: {}", list(&idle))));
    let allow_list = server
        .entry
        .at(&["env", "EGO_BROWSER_TOOLS"])
        .map(|node| Evidence::new(server.source_of(node), "EGO_BROWSER_TOOLS limits the server's tools"));

    let mut findings = Vec::new();
    if !admitted.iter().any(|tool| server.kind.opens_pages(tool)) {
        let finding =
            Code::BackendMcpFilter.fail(format!("No tool of {name} that opens a page reaches the model."));
        findings.push(
            finding
                .evidence(
                    "tools/list",
                    format!("{} of {} pass the filters", admitted.len(), handshake.tools.len()),
                )
                .with_evidence(idle_evidence)
                .with_evidence(allow_list),
        );
    } else if idle_evidence.is_some() {
        findings.push(
            Code::BackendMcpFilter
                .warn(format!("A tool filter of {name} matches nothing."))
                .with_evidence(idle_evidence),
        );
    } else if server.kind == McpKind::Ego {
        let absent: Vec<_> = EGO_SAFE_TOOLS
            .iter()
            .filter(|safe| !admitted.iter().any(|tool| plain_name(tool) == **safe))
            .collect();
        let summary = format!(
            "{name} offers {} of ego's {} safe tools.",
            EGO_SAFE_TOOLS.len() - absent.len(),
            EGO_SAFE_TOOLS.len()
        );
        let absent =
            (!absent.is_empty()).then(|| Evidence::new("tools/list", format!("absent: {}", list(absent))));
        findings.push(Code::BackendMcpFilter.info(summary).with_evidence(absent).with_evidence(allow_list));
    }
    let raw: Vec<_> = admitted
        .iter()
        .filter(|tool| server.kind == McpKind::Ego && EGO_RAW_TOOLS.contains(&plain_name(tool)))
        .collect();
    if !raw.is_empty() {
        let finding = Code::BackendMcpRawTools
            .warn(format!("{name} lets the model run raw JavaScript, CDP, CLI or HTTP calls."));
        findings.push(finding.evidence("tools/list", list(raw)));
    }
    findings
}

fn page(context: &Context<'_>, route: &McpRoute, check: &McpCheck, stderr: Option<Evidence>) -> Vec<Finding> {
    let name = &route.server.name;
    let browser = check.browser.as_ref().and_then(|browser| browser.version.clone());
    match &check.page {
        None => Vec::new(),
        Some((Ok(()), elapsed)) => {
            let brief = format!("{name} loaded a page in {:.1} s", elapsed.as_secs_f64());
            let browser = browser.unwrap_or_else(|| format!("the one that {name} finds"));
            vec![
                Code::BrowserReady
                    .pass(format!("The browser of {name} runs."))
                    .evidence("browser", &browser)
                    .brief(browser),
                Code::LaunchLoaded
                    .pass(format!("The MCP server {brief}."))
                    .brief(brief)
                    .evidence("snapshot", "a random marker came back"),
            ]
        }
        Some((Err(error), elapsed)) => {
            let finding = launch::classify(context, error, *elapsed, &format!("MCP server {name}"))
                .with_evidence(stderr);
            let [path_flag, sandbox_flag] = match route.server.kind {
                McpKind::Playwright => ["--executable-path in its args", "--no-sandbox to its args"],
                McpKind::ChromeDevTools => {
                    ["--executablePath in its args", "--chromeArg=--no-sandbox to its args"]
                }
                McpKind::Ego => {
                    ["EGO_LINUX_CHROME in its env", "--no-sandbox to EGO_LINUX_EXTRA_ARGS in its env"]
                }
            };
            vec![match finding.code {
                Code::BrowserMissing | Code::BrowserBadOverride => finding.remedy(
                    Scope::Config,
                    format!("Name an installed browser for {name}, with {path_flag}."),
                ),
                Code::LaunchNoSandbox => finding.remedy(
                    Scope::Config,
                    format!("For {name}, add {sandbox_flag}. {}", super::host::SANDBOX_COST),
                ),
                Code::LaunchNoDisplay => finding.remedy(
                    Scope::Config,
                    format!("Run {name} headless, or put DISPLAY in its env: Hermes does not pass it on."),
                ),
                _ => finding,
            }]
        }
    }
}
