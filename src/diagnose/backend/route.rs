//! The built-in route: which wins, and whether its provider can be used.

use crate::diagnose::Context;
use crate::diagnose::finding::{count, list};
use crate::facts::{Answers, Backend, Cloud, Generation, Provider, Remote, VendorReply, credentials};
use crate::report::{Code, Evidence, Finding, Scope, Status, nearest};

/// Below this, an operator would not notice the wait.
const SLOW_SECONDS: f64 = 2.0;

pub(in crate::diagnose) fn judge(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = vec![winner(context)];
    findings.extend(unknown_provider(context));
    if let Backend::Cloud(provider) = &context.setup.route.backend {
        findings.extend(if provider.available {
            key(context, provider)
        } else {
            Some(no_credentials(context, provider))
        });
    }
    findings.extend(slow_checks(context));
    findings.extend(skills(context));
    findings
}

fn winner(context: &Context<'_>) -> Finding {
    let (route, is_asked) =
        (&context.setup.route, context.setup.answers.as_ref().is_ok_and(Answers::settle_route));
    let name = route.backend.name();
    let place = route.chosen_by.as_ref().map_or("default", |setting| &setting.source);
    let through = if route.exec_mode { " through browser_exec" } else { "" };
    let payment = match &route.backend {
        Backend::Cloud(provider) if provider.managed_token.is_some() => "Your Nous subscription pays for it.",
        Backend::Cloud(_) => "It is billed to your own key; no Nous subscription is involved.",
        Backend::Camofox(_) => {
            "It has no CDP, which rules out browser_cdp, browser_dialog, browser_exec and the supervisor."
        }
        _ => "No subscription is involved.",
    };

    let status = if is_asked { Status::Pass } else { Status::Info };
    (Code::BackendRoute.with(status, format!("The route is {name}{through}. {payment}")))
        .brief(format!("{name}{through} ({place})"))
        .inferred_if(!is_asked)
        .settings(&route.chosen_by)
        .with_evidence(
            route.chosen_by.is_none().then(|| Evidence::new("default", "no setting asks for another route")),
        )
        .shadowing(&route.shadows)
}

fn unknown_provider(context: &Context<'_>) -> Option<Finding> {
    let answers = context.setup.answers.as_ref().ok()?;
    let setting = context.setup.settings.browser("cloud_provider")?;
    let later = ["nous", "camofox"].into_iter().filter(|_| answers.generation != Generation::Classic);
    let valid: Vec<_> = answers.providers.iter().map(String::as_str).chain(["local"]).chain(later).collect();
    let is_in_force = matches!(&context.setup.route.backend, Backend::Camofox(_) | Backend::Cdp(_));
    if answers.providers.is_empty() || is_in_force || valid.contains(&setting.value.to_lowercase().as_str()) {
        return None;
    }
    let raised = answers.errors.get("provider");
    let summary = format!("Hermes has no browser provider named {}.", setting.value);
    let finding = match raised {
        Some(error) => Code::BackendProviderUnknown.fail(summary).evidence("probe", error),
        None => Code::BackendProviderUnknown
            .warn(format!("{summary} It uses {} instead.", context.setup.route.backend.name())),
    };
    let finding =
        finding.settings([&setting]).remedy(Scope::Config, format!("Choose one of {}.", list(&valid)));
    Some(finding.with_commands(
        nearest(&setting.value, valid).map(|meant| context.advice.set_config(&setting.name, meant)),
    ))
}

/// Hermes answers a cloud's refusal by launching a local browser, and does not tell the model.
fn unless_fallback(context: &Context<'_>, code: Code, summary: &str) -> Finding {
    let setup = context.setup;
    let is_offered = setup.offers_builtin();
    // With its own key, `browser_exec` talks to Browser Use itself, and has nothing to fall back on.
    let is_direct = setup.route.exec_mode
        && matches!(&setup.route.backend, Backend::Cloud(p) if p.name == "browser-use" && p.managed_token.is_none());
    let looks_sound = setup.browser.hermes_finds
        && setup.browser.launched.as_ref().is_some_and(|browser| browser.fault.is_none());
    let falls_back = is_offered
        && !is_direct
        && setup.launch.page_load().map_or(looks_sound, |page_load| page_load.loaded.is_ok());
    if falls_back {
        return code.warn(format!("{summary} Hermes silently uses the local browser instead."));
    }
    code.fail(summary).with_evidence(
        is_offered.then(|| Evidence::new("fallback", "Hermes has no working local browser to use instead")),
    )
}

fn no_credentials(context: &Context<'_>, provider: &Provider) -> Finding {
    let settings = &context.setup.settings;
    let missing: Vec<_> =
        credentials(&provider.name).iter().filter(|name| settings.env.get(name).is_none()).collect();
    let needs = if missing.is_empty() { "its credentials".to_owned() } else { list(&missing) };
    let summary = format!("The {} provider is selected, and lacks {needs}.", provider.name);
    let unasked =
        (settings.secret_manager().map(|name| format!("the {name} secret manager"))).or_else(|| {
            (provider.name == "browser-use" && settings.has_nous_login()).then(|| "the Nous portal".into())
        });
    let finding = match unasked {
        Some(source) => Code::BackendNoCredentials
            .unknown(format!("{summary} Hermes may get them from {source}, which the doctor does not ask.")),
        None => unless_fallback(context, Code::BackendNoCredentials, &summary),
    };
    (finding.brief(format!("{} has no credentials", provider.name)).settings(&context.setup.route.chosen_by))
        .with_evidence(missing.iter().map(|name| Evidence::new(".env", format!("{name} is not set"))))
        .remedy(Scope::Config, format!("Put {needs} in .env, or go back to the local browser:"))
        .with_commands([context.advice.set_config("browser.cloud_provider", "local")])
}

fn key(context: &Context<'_>, provider: &Provider) -> Option<Finding> {
    let Some(Remote::Cloud(cloud @ Cloud { check, .. })) = &context.setup.launch.remote else { return None };
    let name = &provider.name;
    let said = |reply: &VendorReply| {
        Evidence::new(
            &reply.request,
            reply.status.as_ref().map_or_else(ToString::to_string, |status| format!("HTTP {status}")),
        )
    };
    let Some(refusal) = cloud.refusal() else {
        return check.as_ref().map(|check| {
            Code::BackendCloudAccepted.pass(format!("{name} accepts the key.")).with_evidence([said(check)])
        });
    };
    let key = credentials(name).first().filter(|_| provider.managed_token.is_none());
    let what = key.map_or("the Nous login", |key| key);
    let finding = match refusal.status {
        Ok(status @ (401 | 403)) => unless_fallback(
            context,
            Code::BackendCloudKeyRefused,
            &format!("{name} refuses {what} ({status})."),
        ),
        Ok(404) if name == "browserbase" => unless_fallback(
            context,
            Code::BackendCloudKeyRefused,
            "browserbase knows no project with this BROWSERBASE_PROJECT_ID (404).",
        ),
        Ok(402) => {
            unless_fallback(context, Code::BackendCloudUnpaid, &format!("{name} wants payment (402)."))
        }
        Ok(429) => unless_fallback(
            context,
            Code::BackendCloudRateLimited,
            &format!("{name} is limiting this account's rate or sessions (429)."),
        ),
        Ok(status) if cloud.refused_session.is_none() && status < 500 => Code::BackendCloudUnreachable
            .unknown(format!(
                "{name} answered the check of {what} with {status}, which says nothing of the key."
            )),
        _ => unless_fallback(
            context,
            Code::BackendCloudUnreachable,
            &format!("{name} does not answer as it should."),
        ),
    };
    let place = key
        .and_then(|key| context.setup.settings.variable(key))
        .map(|key| Evidence::new(key.source, format!("{} is set here", key.name)));
    Some(finding.with_evidence([said(refusal)]).with_evidence(place).settings(&context.setup.route.chosen_by))
}

fn slow_checks(context: &Context<'_>) -> Option<Finding> {
    let spawns = &context.setup.spawns;
    let total: f64 = spawns.iter().map(|spawn| spawn.seconds).sum();
    let slowest =
        spawns.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).filter(|_| total >= SLOW_SECONDS)?;
    let runs = spawns.iter().filter(|spawn| spawn.command == slowest.command).count();
    let how = if slowest.hung { "hangs until Hermes gives up on it" } else { "is slow" };
    let summary = format!("`{}` {how}, and delays start-up and /tools by {total:.1} s.", slowest.command);
    let finding = (Code::BackendSlowChecks.warn(summary).brief(format!("slow checks ({total:.0} s)")))
        .evidence(
            &slowest.command,
            format!(
                "{} of {:.1} s each; building the tool list starts {} in all",
                count(runs, "run"),
                slowest.seconds,
                count(spawns.len(), "program")
            ),
        );
    Some(if slowest.command.starts_with("npx") {
        finding
            .remedy(Scope::Package, "Install agent-browser, so that Hermes stops asking npx.")
            .with_commands(context.advice.install_helper())
    } else {
        finding
    })
}

fn skills(context: &Context<'_>) -> Option<Finding> {
    let tools = context.setup.tools.as_ref().ok()?;
    let served = context
        .setup
        .mcp
        .iter()
        .flat_map(|route| &route.check)
        .flat_map(|check| &check.handshake)
        .flatten()
        .flat_map(|h| &h.tools);
    let known: Vec<_> = tools.registered.iter().chain(served).collect();
    let absent: Vec<_> =
        context.facts.skill_tools.iter().filter(|(tool, _)| !known.contains(&tool)).collect();
    let summary = format!(
        "Installed skills name tools that this Hermes lacks: {}.",
        list(absent.iter().map(|(tool, _)| tool))
    );
    (!absent.is_empty()).then(|| {
        Code::BackendSkillTools
            .warn(summary)
            .with_evidence(absent.iter().map(|(tool, place)| Evidence::new(place, tool)))
    })
}
