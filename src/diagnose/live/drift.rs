//! What has changed under a running process, other than the helper and the browser.

use super::check::ProcessCheck;
use super::{observed, plugin};
use crate::diagnose::calls::site_code;
use crate::diagnose::finding::list;
use crate::facts::{McpRoute, NAMES, ToolCall};
use crate::report::{Code, Evidence, Finding, Scope, Status};

pub(super) fn judge(check: &ProcessCheck<'_>) -> Vec<Finding> {
    let kept = old_provider(check).into_iter().chain(old_settings(check));
    let others = old_hidden_variables(check)
        .into_iter()
        .chain(old_plugins(check))
        .chain(old_code(check))
        .chain(missing_servers(check));
    kept.map(|finding| with_cure_for_kept(check, finding))
        .chain(others.map(|finding| check.fixed_by_restart(finding)))
        .collect()
}

fn with_cure_for_kept(check: &ProcessCheck<'_>, finding: Finding) -> Finding {
    if !plugin::drops_kept_settings(check) {
        return check.fixed_by_restart(finding);
    }
    finding.remedy(
        Scope::Conversation,
        "Send the bot a message when it has no page open, two minutes after its last. The plugin then drops the old value.",
    )
}

fn old_provider(check: &ProcessCheck<'_>) -> Option<Finding> {
    let route = &check.context.setup.route;
    let now = route.backend.provider().map_or("local", |provider| &provider.name);
    let warning = |used: &str| {
        Code::GatewayStaleProvider.warn(format!(
            "{} has cached {used} as its provider, but the config now says {now}.",
            check.title()
        ))
    };
    if let Ok(memory) = check.memory {
        let cached = observed::other_provider(memory, check)?;
        return Some(warning(cached).evidence(format!("memory of pid {}", check.process.pid()), cached));
    }
    let (used, source) =
        check.history.earlier_provider().filter(|(used, _)| route.kind().follows_provider && *used != now)?;
    Some(warning(used).inferred().evidence(source, format!("created a {used} session")))
}

/// The settings that the process read once, and that have changed since.
fn old_settings(check: &ProcessCheck<'_>) -> Option<Finding> {
    let (setup, pid) = (check.context.setup, check.process.pid());
    let fresh = &setup.answers.as_ref().ok()?.kept_settings;
    let mut keys = Vec::new();
    let mut evidence = Vec::new();
    for (name, kept) in &check.memory.ok()?.kept_for(&check.process.home)?.values {
        if let Some((now, key)) =
            fresh.get(name).filter(|now| *now != kept).zip(NAMES.kept_settings.get(name))
        {
            evidence.push(Evidence::new(
                format!("memory of pid {pid}"),
                format!("browser.{key} is {kept}, and a fresh process has {now}"),
            ));
            keys.push(format!("browser.{key}"));
        }
    }
    let finding = Code::GatewayStaleSettings
        .with(seriousness(check), format!("{} still uses the old value of {}.", check.title(), list(&keys)))
        .brief(format!("pid {pid} still has its old {}", list(&keys)));
    Some(finding.citing(keys.first()?).with_evidence(evidence))
}

/// The plugin records no value that may be a secret, so no launch can show what these do.
fn old_hidden_variables(check: &ProcessCheck<'_>) -> Option<Finding> {
    let old = &check.plugin_record?.old_hidden_variables;
    let (names, pid) = (list(old), check.process.pid());
    let finding = Code::GatewayStaleEnvironment
        .with(
            seriousness(check),
            format!("{} still has its {names} from before .env was changed.", check.title()),
        )
        .brief(format!("pid {pid} still has its old {names}"))
        .evidence(
            format!("the plugin in pid {pid}"),
            format!("saw a value of {names} that a fresh process has not"),
        );
    Some(finding.citing(old.first()?))
}

/// A plugin stays loaded after it has left the settings, and can go on refusing calls.
fn old_plugins(check: &ProcessCheck<'_>) -> Option<Finding> {
    let plugins = Some(&check.memory.ok()?.disabled_plugins).filter(|plugins| !plugins.is_empty())?;
    let (names, pid) = (list(plugins), check.process.pid());
    // Most plugins have no bearing on the browser.
    check.history.last_failure()?;
    let finding = Code::GatewayStaleSettings
        .with(
            seriousness(check),
            format!("{} still runs a plugin that is no longer enabled: {names}.", check.title()),
        )
        .brief(format!("pid {pid} still runs the plugin {names}"));
    Some(
        finding
            .citing("plugins.enabled")
            .evidence(format!("memory of pid {pid}"), format!("has loaded {names}")),
    )
}

/// An old setting is a failure once a call has failed that the site does not explain.
fn seriousness(check: &ProcessCheck<'_>) -> Status {
    let error = check.history.last_failure().and_then(ToolCall::error);
    if error.is_some_and(|error| site_code(error).is_none()) { Status::Fail } else { Status::Warn }
}

/// Servers that a fresh process would start, and that this one is not running.
fn missing_servers(check: &ProcessCheck<'_>) -> Vec<Finding> {
    let (process, setup) = (check.process, check.context.setup);
    let served: Vec<_> = process.platforms.iter().filter_map(|name| setup.platform(name)).collect();
    // Later releases, and entries with a lifetime, start and stop servers as they are needed.
    let should_run = |route: &&McpRoute| {
        let has_lifetime = ["idle_timeout_seconds", "max_lifetime_seconds"]
            .iter()
            .any(|key| route.server.entry.get(key).is_some());
        setup.generation.mcp.keeps_servers_running
            && !has_lifetime
            && served.iter().any(|platform| route.server.is_on_for(platform))
    };
    let is_absent = |route: &&McpRoute| {
        let launch = route.launch.as_ref().ok().filter(|launch| launch.url.is_none());
        launch.is_some_and(|launch| {
            !process.descendants.iter().any(|line| route.server.is_run_by(line, launch))
        })
    };
    let status =
        if served.iter().any(|platform| platform.can_browse()) { Status::Warn } else { Status::Fail };
    let finding = |route: &McpRoute| {
        let (name, pid) = (&route.server.name, process.pid());
        let finding = Code::GatewayMcpNotRunning
            .with(status, format!("{} is not running the MCP server {name}.", check.title()))
            .brief(format!("pid {pid} has not started {name}"))
            .evidence(format!("pid {pid}"), "none of its child processes is that server");
        finding.inferred().about_server(&route.server)
    };
    setup.mcp.iter().filter(should_run).filter(is_absent).map(finding).collect()
}

fn old_code(check: &ProcessCheck<'_>) -> Option<Finding> {
    let (process, setup) = (check.process, check.context.setup);
    let finding =
        Code::GatewayCodeUpdated.warn(format!("{} is older than the Hermes code on disk.", check.title()));
    let running = process.status.as_ref().and_then(|status| status.code_sha.as_ref());
    if let Some((running, on_disk)) = running.zip(setup.commit.as_ref()) {
        let detail = format!("it runs {running:.10}, and the checkout is at {on_disk:.10}");
        return (!on_disk.starts_with(running)).then(|| finding.evidence("gateway_state.json", detail));
    }
    let changed = setup.code_changed.filter(|&changed| changed > process.started())?;
    Some(
        finding
            .inferred()
            .evidence("Hermes's files", format!("changed at {}", changed.strftime("%F %T UTC"))),
    )
}
