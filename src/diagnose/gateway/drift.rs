//! What has changed under a running process, other than the helper and the browser.

use super::{ProcessCheck, title};
use crate::facts::{Backend, Generation, McpRoute};
use crate::report::{Code, Finding, Status};

pub(super) fn old_provider(check: &ProcessCheck<'_>) -> Option<Finding> {
    let (used, source) = check.history.earlier_provider()?;
    let now = match &check.setup.route.backend {
        Backend::Cloud(provider) => &provider.name,
        Backend::Chromium | Backend::Lightpanda => "local",
        Backend::Cdp(_) | Backend::Camofox(_) => return None,
    };
    let summary = format!(
        "{} last browsed with {used}. The config now says {now}, and a process keeps its provider.",
        title(check.live)
    );
    (used != now).then(|| {
        Code::GatewayStaleProvider
            .warn(summary)
            .inferred()
            .evidence(source, format!("created a {used} session"))
    })
}

/// Servers that a fresh process would start, and that this one is not running.
pub(super) fn missing_servers(check: &ProcessCheck<'_>) -> Vec<Finding> {
    let ProcessCheck { live, setup, .. } = check;
    let served: Vec<_> = setup
        .platforms()
        .filter(|(name, _)| live.platforms.contains(name))
        .map(|(_, platform)| platform)
        .collect();
    // Later releases, and entries with a lifetime, start and stop servers as they are needed.
    let is_permanent = |route: &&McpRoute| {
        let recycles = ["idle_timeout_seconds", "max_lifetime_seconds"]
            .iter()
            .any(|key| route.server.entry.get(key).is_some());
        setup.generation() == Generation::Classic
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
        Finding { route: route.server.route(), ..finding.inferred() }
    };
    setup.mcp.iter().filter(is_permanent).filter(is_absent).map(finding).collect()
}

pub(super) fn old_code(check: &ProcessCheck<'_>) -> Option<Finding> {
    let ProcessCheck { live, setup, .. } = check;
    let finding =
        Code::GatewayCodeUpdated.warn(format!("{} is older than the Hermes code on disk.", title(live)));
    match (live.status.as_ref().and_then(|status| status.code_sha.as_ref()), &setup.commit) {
        (Some(running), Some(on_disk)) => (!on_disk.starts_with(running)).then(|| {
            finding.evidence(
                "gateway_state.json",
                format!("runs {running:.10}; the checkout is at {on_disk:.10}"),
            )
        }),
        _ => setup.code_changed.filter(|&changed| changed > live.process.started).map(|changed| {
            finding
                .inferred()
                .evidence("Hermes's files", format!("changed at {}", changed.strftime("%F %T UTC")))
        }),
    }
}
