//! The built-in route: which one wins, and whether Hermes knows the provider that is named.

use crate::diagnose::context::Context;
use crate::diagnose::finding::{count, list};
use crate::diagnose::links::routes;
use crate::facts::{BridgeError, Program, Route};
use crate::report::{Class, Code, Evidence, Finding, Scope, Status, nearest};

/// An operator would not notice a shorter wait.
const SLOW_SECONDS: f64 = 2.0;

pub fn judge(context: Context<'_>) -> Vec<Finding> {
    let mut findings = vec![winner(&context.setup.route)];
    findings.extend(unknown_provider(context));
    findings.extend(routes::configuration(context));
    findings.extend(slow_checks(context));
    findings.extend(skills(context));
    findings
}

fn winner(route: &Route) -> Finding {
    let name = format!("{}{}", route.name(), if route.exec_mode { " through browser_exec" } else { "" });
    if let Some(setting) = &route.contradicted_by {
        let summary = format!(
            "{} names a route that Hermes's answer lacks. Could not tell which route Hermes takes.",
            setting.name
        );
        let finding = Code::BackendHermesUnasked.unknown(summary).brief("the route is not known");
        return finding.settings([setting]).evidence("Hermes's answer", name);
    }
    let note = match route.backend.provider() {
        Some(provider) if provider.managed_token.is_some() => "Your Nous subscription pays for it.",
        Some(_) => "It is billed to your own key. No Nous subscription is involved.",
        None if !route.kind().has_cdp => {
            "It has no CDP, so browser_cdp, browser_dialog, browser_exec and the supervisor do not work."
        }
        None => "No subscription is involved.",
    };
    let place =
        route.chosen_by.as_ref().map_or_else(|| "default".into(), |setting| setting.source.to_string());
    Code::BackendRoute
        .with(
            if route.is_observed { Status::Pass } else { Status::Info },
            format!("The route is {name}. {note}"),
        )
        .brief(format!("{name} ({place})"))
        .inferred_if(!route.is_observed)
        .settings(&route.chosen_by)
        .with_evidence(
            route.chosen_by.is_none().then(|| Evidence::new("default", "no setting asks for another route")),
        )
        .shadowing(&route.shadows)
}

fn unknown_provider(context: Context<'_>) -> Option<Finding> {
    let setup = context.setup;
    let answers = setup.answers.as_ref().ok().filter(|answers| !answers.providers.is_empty())?;
    if !setup.route.kind().follows_provider {
        return None;
    }
    let setting = setup.settings.browser("cloud_provider")?;
    let later = setup.generation.chooses_camofox_as_provider.then_some("nous");
    let valid: Vec<_> =
        answers.providers.iter().map(String::as_str).chain(["local", "camofox"]).chain(later).collect();
    if valid.contains(&setting.value.to_lowercase().as_str()) {
        return None;
    }
    let summary = format!("Hermes has no browser provider named {}.", setting.value);
    let finding = match &answers.route {
        Err(error @ BridgeError::Raised { .. }) => {
            Code::BackendProviderUnknown.fail(summary).evidence("Hermes", error)
        }
        _ => Code::BackendProviderUnknown.warn(format!("{summary} It uses {} instead.", setup.route.name())),
    };
    let correction = nearest(&setting.value, valid.iter().copied())
        .and_then(|meant| context.planner.change(&setting, meant, Class::Unsafe));
    Some(
        finding
            .settings([&setting])
            .remedy(Scope::Config, format!("Choose one of {}.", list(&valid)))
            .with_actions(correction),
    )
}

fn slow_checks(context: Context<'_>) -> Option<Finding> {
    let runs = &context.setup.child_runs;
    let total: f64 = runs.iter().map(|run| run.seconds).sum();
    if total < SLOW_SECONDS {
        return None;
    }
    let slowest = runs.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
    let repeats = count(runs.iter().filter(|run| run.command == slowest.command).count(), "run");
    let how = if slowest.hung { "hangs until Hermes gives up on it" } else { "is slow" };
    let detail = format!(
        "{repeats} of {:.1} s each, among {} for one tool list",
        slowest.seconds,
        count(runs.len(), "program")
    );
    let finding = Code::BackendSlowChecks
        .warn(format!("`{}` {how}, and delays start-up and /tools by {total:.1} s.", slowest.command))
        .brief(format!("slow checks ({total:.0} s)"))
        .evidence(&slowest.command, detail);
    if !matches!(context.setup.helper.chosen, Some(Program::Fetched { .. })) {
        return Some(finding);
    }
    let finding = finding.remedy(Scope::Package, "Install agent-browser, so that Hermes stops asking npx.");
    Some(finding.with_actions(context.planner.install_helper()))
}

fn skills(context: Context<'_>) -> Option<Finding> {
    let registered =
        &context.setup.tools.as_ref().ok().filter(|tools| !tools.registered.is_empty())?.registered;
    let handshakes =
        context.setup.mcp.iter().filter_map(|route| route.check.as_ref()?.handshake.as_ref()?.as_ref().ok());
    let known: Vec<_> = registered.iter().chain(handshakes.flat_map(|handshake| &handshake.tools)).collect();
    let absent: Vec<_> =
        context.facts.skill_tools.iter().filter(|(tool, _)| !known.contains(&tool)).collect();
    let summary = format!(
        "Installed skills name tools that this Hermes lacks: {}.",
        list(absent.iter().map(|(tool, _)| tool))
    );
    let places = absent.iter().map(|(tool, place)| Evidence::new(place, tool));
    (!absent.is_empty()).then(|| Code::BackendSkillTools.warn(summary).with_evidence(places))
}
