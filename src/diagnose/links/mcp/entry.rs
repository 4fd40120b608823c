//! What is wrong with an entry of `mcp_servers`, whatever the server does.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{McpLaunch, McpRoute, McpServer, Setting, YamlNode, YamlValue};
use crate::remedy::planner::words;
use crate::report::{Action, Class, Code, ConfigEdit, Evidence, Finding, Scope};

pub(super) fn judge(context: Context<'_>, route: &McpRoute, launch: &McpLaunch) -> Vec<Finding> {
    let server = &route.server;
    let output_problem = route.check.as_ref().and_then(|check| check.output_problem).map(|problem| {
        Code::BackendMcpOutputFolder
            .warn(format!("The output folder of {} {problem}.", server.name))
            .evidence(&server.source, "EGO_BROWSER_OUTPUT_DIR")
    });
    let findings = [
        if route.has_sdk { None } else { missing_sdk(context) },
        name_clash(context, server),
        env_not_text(context, server),
        unresolved(server, launch),
        stripped(context, server, launch),
        output_problem,
    ];
    findings.into_iter().flatten().collect()
}

pub(super) fn args(server: &McpServer) -> Vec<String> {
    server.entry.get("args").map(YamlNode::texts).unwrap_or_default().into_iter().map(str::to_owned).collect()
}

/// Edits `key` within the server's entry.
pub(super) fn edit(
    context: Context<'_>,
    server: &McpServer,
    key: &[&str],
    edit: ConfigEdit,
    class: Class,
) -> Action {
    context.planner.edit_config(&[&["mcp_servers", &server.name], key].concat(), edit, class)
}

fn missing_sdk(context: Context<'_>) -> Option<Finding> {
    let install = context.setup.install.as_ref().ok()?;
    let python = install.python.display().to_string();
    let pip =
        context.planner.install(words(&[&python, "-m", "pip", "install", context.setup.generation.mcp.sdk]));
    let finding = Code::BackendMcpSdkMissing
        .fail("Hermes's Python lacks the MCP SDK, so it starts no MCP server, and does not say so.");
    Some(finding.evidence(python, "cannot import mcp").with_actions(install.is_plain_venv().then_some(pip)))
}

fn name_clash(context: Context<'_>, server: &McpServer) -> Option<Finding> {
    let (name, setup) = (&server.name, context.setup);
    if !(setup.generation.mcp.builtin_toolset_hides_server
        && setup.tools.as_ref().ok()?.builtin_toolsets.contains(name))
    {
        return None;
    }
    // This name for the server's tools is not hidden.
    let toolset = format!("mcp-{name}");
    let lists = setup
        .platforms()
        .filter(|(_, platform)| server.is_on_for(platform) && !platform.toolsets.contains(&toolset));
    let lists: Vec<_> = lists.map(|(platform, _)| ["platform_toolsets", platform]).collect();
    let edits = lists.iter().filter(|key| setup.settings.node(&key[..]).is_some());
    let finding =
        Code::BackendMcpNameClash
            .fail(format!("The MCP server is named {name}, like a built-in toolset, which hides its tools."))
            .inferred()
            .evidence(&server.source, format!("mcp_servers.{name}"))
            .remedy(
                Scope::Config,
                format!("List the server as {toolset} in the toolsets, or give it another name."),
            )
            .with_actions(edits.map(|key| {
                context.planner.edit_config(key, ConfigEdit::AddItem(toolset.clone()), Class::Safe)
            }));
    context.needed_platforms().all(|platform| !platform.toolsets.contains(&toolset)).then_some(finding)
}

fn env_not_text(context: Context<'_>, server: &McpServer) -> Option<Finding> {
    let entries = server.entry.get("env")?.entries().iter();
    let wrong: Vec<_> = entries.filter(|(_, node)| !matches!(node.value, YamlValue::Text(_))).collect();
    let quoted = wrong.iter().filter_map(|(key, node)| {
        Some(edit(context, server, &["env", key], ConfigEdit::Set(node.text()?.into()), Class::Safe))
    });
    let finding = Code::BackendMcpEnvNotText
        .fail(format!("A value in the env of {} is not a string, so Hermes cannot start it.", server.name))
        .inferred()
        .with_evidence(
            wrong
                .iter()
                .map(|(key, node)| Evidence::new(server.source_of(node), format!("{key} is not a string"))),
        );
    (!wrong.is_empty()).then(|| finding.with_actions(quoted))
}

fn unresolved(server: &McpServer, launch: &McpLaunch) -> Option<Finding> {
    let values = launch.env.values().chain(&launch.args).chain(&launch.url).chain(launch.headers.values());
    let names: Vec<_> =
        values.filter_map(|value| Some(value.split_once("${")?.1.split_once('}')?.0)).collect();
    let summary = format!(
        "{} receives ${{{}}} as plain text, because the variable is not set.",
        server.name,
        names.first()?
    );
    Some(
        Code::BackendMcpUnresolved
            .warn(summary)
            .evidence(&server.source, format!("not set: {}", list(names))),
    )
}

fn stripped(context: Context<'_>, server: &McpServer, launch: &McpLaunch) -> Option<Finding> {
    let settings = &context.setup.settings;
    let is_meant_for_it =
        |name: &&str| name.starts_with(server.kind.variable_prefix()) || *name == "HTTPS_PROXY";
    let names = settings
        .env
        .texts()
        .map(|(name, _)| name)
        .filter(is_meant_for_it)
        .filter(|name| !launch.env.contains_key(*name));
    let describe = |setting: Setting| {
        Evidence::new(setting.source, format!("{} is set, and not passed on", setting.name))
    };
    let evidence: Vec<_> = names.filter_map(|name| settings.variable(name)).map(describe).collect();
    let summary =
        format!("Hermes does not pass on some variables that seem to be meant for {}.", server.name);
    (launch.url.is_none() && !evidence.is_empty())
        .then(|| Code::BackendMcpEnvStripped.warn(summary).with_evidence(evidence))
}
