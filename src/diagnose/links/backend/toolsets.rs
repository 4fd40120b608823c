//! Whether a browser route is switched on where it is needed, and entries that Hermes does not use as written.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{Generation, Platform, Source, ToolKinds, Tools, YamlNode, YamlValue};
use crate::report::{Action, Class, Code, ConfigEdit, Evidence, Finding, Scope, Status, nearest};

const DENY_LIST: [&str; 2] = ["agent", "disabled_toolsets"];

type Named<'a> = (&'a String, &'a Platform);

type Describe = fn(Context<'_>, &[&str], Status) -> Finding;

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let Ok(tools) = &context.setup.tools else { return Vec::new() };
    let (on, off): (Vec<Named<'_>>, Vec<_>) =
        tools.platforms.iter().partition(|(_, platform)| has_route(context, platform));
    let is_broken = !on.iter().any(|(name, _)| context.needs(name));
    let (culprits, bystanders): (Vec<_>, Vec<_>) =
        off.into_iter().partition(|(name, _)| is_broken && context.needs(name));

    let mut findings = Vec::new();
    if !on.is_empty() {
        let names = list(on.iter().map(|(name, _)| name));
        let offered = |(name, platform): &Named<'_>| {
            let servers = context.setup.servers_on(platform);
            let offer = list(platform.tools.iter().cloned().chain(servers));
            Evidence::new(
                source(context, name),
                format!("{name}: {}", if offer.is_empty() { "on, but nothing is offered" } else { &offer }),
            )
        };
        let brief =
            if on.len() > 3 { format!("on for {} platforms", on.len()) } else { format!("on for {names}") };
        findings.push(
            Code::BackendToolsetOn
                .pass(format!("Browsing is switched on for {names}."))
                .brief(brief)
                .on_platforms([&names])
                .with_evidence(on.iter().map(offered)),
        );
    }
    findings.extend(switched_off(context, &culprits, Status::Fail));
    findings.extend(switched_off(context, &bystanders, Status::Info));
    findings.extend(entries(context, tools));
    findings.extend(two_stacks(context));
    findings
}

pub(super) fn has_route(context: Context<'_>, platform: &Platform) -> bool {
    platform.on && !lacks_terminal(context, platform) || !context.setup.servers_on(platform).is_empty()
}

pub(super) fn lacks_terminal(context: Context<'_>, platform: &Platform) -> bool {
    platform.on && context.setup.route.exec_mode && !platform.has_terminal && !platform.can_browse()
}

fn source(context: Context<'_>, platform: &str) -> String {
    context
        .setup
        .settings
        .node(&["platform_toolsets", platform])
        .map_or_else(|| "default toolsets".into(), |(_, source)| source.to_string())
}

/// One finding for each reason why the platforms have no route.
fn switched_off(context: Context<'_>, platforms: &[Named<'_>], status: Status) -> Vec<Finding> {
    let (no_terminal, others): (Vec<Named<'_>>, Vec<_>) =
        platforms.iter().partition(|(_, platform)| lacks_terminal(context, platform));
    let (denied, unlisted): (Vec<_>, Vec<_>) = others.into_iter().partition(|(_, platform)| platform.denied);
    let groups: [(_, Describe); 3] =
        [(denied, on_deny_list), (no_terminal, needs_terminal), (unlisted, not_listed)];
    let finding = |(group, describe): (Vec<Named<'_>>, Describe)| {
        let names: Vec<_> = group.iter().map(|(name, _)| name.as_str()).collect();
        let finding = names.iter().fold(describe(context, &names, status), |finding, name| {
            with_list(context, finding, &["platform_toolsets", name])
        });
        (!names.is_empty()).then(|| finding.on_platforms(&names))
    };
    groups.into_iter().filter_map(finding).collect()
}

fn with_list(context: Context<'_>, finding: Finding, key: &[&str]) -> Finding {
    let name = key.join(".");
    match context.setup.settings.node(key) {
        Some((node, source)) => {
            finding.citing(&name).evidence(source, format!("{name}: [{}]", list(node.texts())))
        }
        None => finding.evidence("default", format!("{name} is not set")),
    }
}

/// Adds `toolset` to each platform's own list.
fn add_to_lists(context: Context<'_>, platforms: &[&str], toolset: &str) -> Vec<Action> {
    let keys = platforms.iter().map(|name| ["platform_toolsets", name]);
    let has_own_list = |key: &[&str; 2]| context.setup.settings.is_own_list(key);
    keys.filter(has_own_list)
        .map(|key| context.planner.edit_config(&key, ConfigEdit::AddItem(toolset.to_owned()), Class::Unsafe))
        .collect()
}

fn on_deny_list(context: Context<'_>, platforms: &[&str], status: Status) -> Finding {
    let settings = &context.setup.settings;
    let culprits = match &context.setup.tools {
        Ok(tools) if settings.is_own_list(&DENY_LIST) => &tools.denying_browser[..],
        _ => &[],
    };
    let removals = culprits.iter().map(|entry| {
        context.planner.edit_config(&DENY_LIST, ConfigEdit::RemoveItem(entry.clone()), Class::Unsafe)
    });
    let finding = Code::BackendToolsetDenied
        .with(status, format!("agent.disabled_toolsets takes the browser away from {}.", list(platforms)))
        .brief("the deny list turns the browser off");
    with_list(context, finding, &DENY_LIST).with_actions(removals)
}

fn needs_terminal(context: Context<'_>, platforms: &[&str], status: Status) -> Finding {
    let names = list(platforms);
    let finding = Code::BackendExecNeedsTerminal
        .with(
            status,
            format!("Hermes drops browser_exec on {names}, because the terminal toolset is off there."),
        )
        .brief(format!("browser_exec needs terminal on {names}"));
    let finding = with_list(context, finding, &DENY_LIST);
    if context.setup.generation.tools == ToolKinds::Both && context.setup.generation.is_known {
        return finding.with_actions([context.planner.set_browser_key("backend", "off", Class::Unsafe)]);
    }
    finding
        .remedy(
            Scope::Config,
            format!("Add terminal to the toolsets of {names}, if the model may run commands there."),
        )
        .with_actions(add_to_lists(context, platforms, "terminal"))
}

fn not_listed(context: Context<'_>, platforms: &[&str], status: Status) -> Finding {
    let names = list(platforms);
    Code::BackendToolsetOff
        .with(status, format!("The browser toolset is off for {names}."))
        .brief(format!("toolset off for {names}"))
        .with_actions(add_to_lists(context, platforms, "browser"))
}

fn entries(context: Context<'_>, tools: &Tools) -> Vec<Finding> {
    let settings = &context.setup.settings;
    let whole = settings
        .node(&["platform_toolsets"])
        .filter(|(node, _)| !matches!(node.value, YamlValue::Map(_) | YamlValue::Null));
    let mut findings: Vec<_> = whole
        .map(|(_, source)| misshapen("platform_toolsets", &source, "a mapping of platforms to lists"))
        .into_iter()
        .collect();
    let platforms = settings.keys(&["platform_toolsets"]);
    for key in platforms.iter().map(|name| ["platform_toolsets", name]).chain([DENY_LIST]) {
        let Some((node, source)) = settings.node(&key) else { continue };
        if is_list_of_names(node, context.setup.generation) {
            findings.extend(
                node.items()
                    .iter()
                    .filter_map(|item| unknown_name(context, tools, item.text()?, key, &source)),
            );
        } else {
            findings.push(misshapen(&key.join("."), &source, "a list of names"));
        }
    }
    findings
}

fn is_list_of_names(node: &YamlNode, generation: &Generation) -> bool {
    match &node.value {
        YamlValue::Null => true,
        YamlValue::List(items) => items.iter().all(|item| item.text().is_some()),
        YamlValue::Text(text) => generation.reads_lists_from_text && text.starts_with('['),
        _ => false,
    }
}

fn misshapen(key: &str, source: &Source, expected: &str) -> Finding {
    let summary = format!("{key} must be {expected}, so Hermes does not use it as it is written.");
    Code::BackendToolsetShape
        .warn(summary)
        .inferred()
        .citing(key)
        .evidence(source, format!("{key} is not {expected}"))
}

fn unknown_name(
    context: Context<'_>,
    tools: &Tools,
    name: &str,
    key: [&str; 2],
    source: &Source,
) -> Option<Finding> {
    // Hermes could not list its toolsets.
    if tools.builtin_toolsets.is_empty() {
        return None;
    }
    let servers = context.setup.settings.keys(&["mcp_servers"]);
    let known =
        tools.builtin_toolsets.iter().chain(&tools.other_toolsets).chain(&servers).map(String::as_str);
    let valid: Vec<_> = known.chain(["all", "*", "no_mcp"]).collect();
    // A plugin's platform brings a `hermes-` toolset that is listed nowhere.
    if valid.contains(&name.strip_prefix("mcp-").unwrap_or(name)) || name == format!("hermes-{}", key[1]) {
        return None;
    }
    let meant = nearest(name, valid.iter().copied()).or(name.contains("browser").then_some("browser"));
    // Old configs keep the names of toolsets that are gone. Only a name close to one of ours is a warning.
    let matters = meant.is_some_and(|meant| {
        ["browser", "terminal"].contains(&meant) || servers.iter().any(|server| server == meant)
    });
    let (key, hint) = (
        key.join("."),
        meant.map(|meant| format!(" The nearest valid name is `{meant}`.")).unwrap_or_default(),
    );
    let finding = Code::BackendToolsetUnknown.with(
        if matters { Status::Warn } else { Status::Info },
        format!("`{name}` in {key} is not a toolset.{hint}"),
    );
    Some(finding.citing(&key).evidence(source, format!("{key} lists {name}")))
}

fn two_stacks(context: Context<'_>) -> Option<Finding> {
    let routes = |platform: &Platform| -> Vec<String> {
        let servers = context.setup.servers_on(platform);
        platform.can_browse().then(|| "the built-in tools".to_owned()).into_iter().chain(servers).collect()
    };
    let crowded: Vec<_> = context
        .setup
        .platforms()
        .map(|(name, platform)| (name, routes(platform)))
        .filter(|(_, routes)| routes.len() > 1)
        .collect();
    let summary = format!(
        "The model is offered more than one browser on {}, and may use either.",
        list(crowded.iter().map(|(name, _)| name))
    );
    let evidence = crowded
        .iter()
        .map(|(name, routes)| Evidence::new(source(context, name), format!("{name}: {}", list(routes))));
    (!crowded.is_empty()).then(|| Code::BackendTwoStacks.warn(summary).with_evidence(evidence))
}

/// Hermes does not offer the tools, although they are switched on.
pub fn withheld(context: Context<'_>) -> Option<Finding> {
    let on: Vec<_> = context
        .setup
        .platforms()
        .filter(|(_, platform)| platform.on && !lacks_terminal(context, platform))
        .collect();
    let evidence = on.iter().map(|(name, _)| {
        Evidence::new("Hermes's tool list", format!("{name}: neither browser_navigate nor browser_exec"))
    });
    (!on.is_empty() && !on.iter().any(|(_, platform)| platform.can_browse())).then(|| {
        Code::BackendToolsWithheld
            .fail("Hermes's own check turns the browser tools off, and the doctor did not find out why.")
            .with_evidence(evidence)
    })
}
