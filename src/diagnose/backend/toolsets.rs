//! Whether a browser route is switched on where it is needed, and entries that miss their aim.

use crate::diagnose::Context;
use crate::diagnose::finding::list;
use crate::facts::{Generation, Platform, Tools, YamlNode, YamlValue};
use crate::report::{Code, Evidence, Finding, Scope, Status, nearest};
use crate::sys::script::quote;

type Named<'a> = (&'a String, &'a Platform);

pub(super) fn judge(context: &Context<'_>) -> Vec<Finding> {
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
                .with_evidence(on.iter().map(offered)),
        );
    }
    findings.extend(switched_off(context, &culprits, Status::Fail));
    findings.extend(switched_off(context, &bystanders, Status::Info));
    findings.extend(entries(context, tools));
    findings.extend(two_stacks(context));
    findings
}

fn has_route(context: &Context<'_>, platform: &Platform) -> bool {
    platform.on && !lacks_terminal(context, platform) || !context.setup.servers_on(platform).is_empty()
}

fn lacks_terminal(context: &Context<'_>, platform: &Platform) -> bool {
    platform.on && context.setup.route.exec_mode && !platform.has_terminal && !platform.can_browse()
}

fn source(context: &Context<'_>, platform: &str) -> String {
    context
        .setup
        .settings
        .node(&["platform_toolsets", platform])
        .map_or_else(|| "default toolsets".into(), |(_, source)| source)
}

/// One finding for each reason that the platforms have no route.
fn switched_off(context: &Context<'_>, platforms: &[Named<'_>], status: Status) -> Vec<Finding> {
    let settings = &context.setup.settings;
    let reason = |platform: &Platform| match () {
        () if lacks_terminal(context, platform) => Code::BackendExecNeedsTerminal,
        () if platform.denied => Code::BackendToolsetDenied,
        () => Code::BackendToolsetOff,
    };
    let finding = |code: Code| {
        let group: Vec<_> = platforms.iter().filter(|(_, platform)| reason(platform) == code).collect();
        let names = list(group.iter().map(|(name, _)| name));
        let lists = group.iter().map(|(name, _)| {
            let listed = settings.node(&["platform_toolsets", name]).map(|(node, _)| list(node.texts()));
            Evidence::new(
                source(context, name),
                format!("platform_toolsets.{name}: [{}]", listed.as_deref().unwrap_or("default")),
            )
        });
        let deny_list = settings.node(&["agent", "disabled_toolsets"]);
        let deny_list = deny_list.map(|(node, source)| {
            Evidence::new(source, format!("agent.disabled_toolsets: [{}]", list(node.texts())))
        });
        let finding = match code {
            Code::BackendExecNeedsTerminal => {
                let finding = code.with(
                    status,
                    format!("browser_exec is dropped on {names}, where the terminal toolset is off."),
                );
                let finding =
                    finding.brief(format!("browser_exec needs terminal on {names}")).with_evidence(deny_list);
                if context.advice.generation.uses_agent_browser() {
                    finding.with_commands([context.advice.set_config("browser.backend", "off")])
                } else {
                    finding.remedy(
                        Scope::Config,
                        format!(
                            "Add terminal to the toolsets of {names}, if the model may run commands there."
                        ),
                    )
                }
            }
            Code::BackendToolsetDenied => code
                .with(status, format!("agent.disabled_toolsets takes the browser away from {names}."))
                .brief("the deny list overrules the toolset")
                .with_evidence(deny_list),
            _ => {
                let enable = |(name, platform): &&Named<'_>| {
                    platform.configurable.then(|| {
                        context.advice.hermes(&format!("tools enable browser --platform {}", quote(name)))
                    })
                };
                let finding = code
                    .with(status, format!("The browser toolset is off for {names}."))
                    .brief(format!("toolset off for {names}"));
                finding.with_commands(group.iter().filter_map(enable))
            }
        };
        (!group.is_empty()).then(|| finding.with_evidence(lists))
    };
    [Code::BackendToolsetDenied, Code::BackendExecNeedsTerminal, Code::BackendToolsetOff]
        .into_iter()
        .filter_map(finding)
        .collect()
}

fn entries(context: &Context<'_>, tools: &Tools) -> Vec<Finding> {
    let settings = &context.setup.settings;
    let servers = settings.keys(&["mcp_servers"]);
    let valid: Vec<_> =
        (tools.builtin_toolsets.iter().chain(&tools.other_toolsets).chain(&servers).map(String::as_str))
            .chain(["all", "*", "no_mcp"])
            .collect();
    let platforms = settings.keys(&["platform_toolsets"]);
    let paths = platforms
        .iter()
        .map(|name| ["platform_toolsets", name.as_str()])
        .chain([["agent", "disabled_toolsets"]]);

    let mut findings = Vec::new();
    let misshapen = |key: &str, source: String, expected: &str| {
        (Code::BackendToolsetShape
            .warn(format!("{key} must be {expected}, and Hermes does not use it as written.")))
        .inferred()
        .evidence(source, format!("{key} is not {expected}"))
    };
    let whole = settings
        .node(&["platform_toolsets"])
        .filter(|(node, _)| !matches!(node.value, YamlValue::Map(_) | YamlValue::Null));
    findings.extend(
        whole.map(|(_, source)| misshapen("platform_toolsets", source, "a mapping of platforms to lists")),
    );
    for path in paths {
        let Some((node, source)) = settings.node(&path) else { continue };
        let key = path.join(".");
        // `hermes config set` writes a list as text, which later releases read back.
        let is_tolerated = node.text().is_some_and(|text| text.starts_with('['))
            && context.advice.generation != Generation::Classic;
        if !(matches!(node.value, YamlValue::List(_) | YamlValue::Null) || is_tolerated)
            || node.items().iter().any(|item| item.text().is_none())
        {
            findings.push(misshapen(&key, source, "a list of names"));
            continue;
        }
        // A plugin's platform brings a `hermes-` toolset that is listed nowhere.
        let is_unknown = |name: &&str| {
            !valid.contains(&name.strip_prefix("mcp-").unwrap_or(name))
                && *name != format!("hermes-{}", path[1])
        };
        findings.extend(node.items().iter().filter_map(YamlNode::text).filter(is_unknown).map(|name| {
            let meant =
                nearest(name, valid.iter().copied()).or(name.contains("browser").then_some("browser"));
            // Old configs keep names of toolsets that have gone; only a near miss of ours is a warning.
            let status = if meant.is_some_and(|meant| {
                ["browser", "terminal"].contains(&meant) || servers.iter().any(|s| s == meant)
            }) {
                Status::Warn
            } else {
                Status::Info
            };
            let hint =
                meant.map(|meant| format!(" The nearest valid name is `{meant}`.")).unwrap_or_default();
            Code::BackendToolsetUnknown
                .with(status, format!("`{name}` in {key} is not a toolset.{hint}"))
                .evidence(&source, format!("{key} lists {name}"))
        }));
    }
    findings
}

fn two_stacks(context: &Context<'_>) -> Option<Finding> {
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
        "The model is offered more than one browser on {}, and picks as it likes.",
        list(crowded.iter().map(|(name, _)| name))
    );
    let evidence = crowded
        .iter()
        .map(|(name, routes)| Evidence::new(source(context, name), format!("{name}: {}", list(routes))));
    (!crowded.is_empty()).then(|| Code::BackendTwoStacks.warn(summary).with_evidence(evidence))
}

/// Hermes keeps the tools back although they are switched on.
pub(in crate::diagnose) fn withheld(context: &Context<'_>) -> Option<Finding> {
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
            .fail(
                "Hermes's own check withholds the browser tools, for a reason that the doctor did not find.",
            )
            .with_evidence(evidence)
    })
}
