//! The findings that belong to one route, with one file for each route that is not local.

mod camofox;
mod cdp;
mod cloud;
mod sandbox;

use crate::diagnose::context::Context;
use crate::facts::Remote;
use crate::report::{Code, Evidence, Finding, Scope};

/// Link 1: whether the route has what it needs in the settings.
pub(super) fn configuration(context: Context<'_>) -> Option<Finding> {
    if let Some(placement) = context.setup.route.backend.placement() {
        return sandbox::refused(context, placement);
    }
    camofox::missing_address(context)
        .or_else(|| cloud::credentials_finding(context, context.setup.route.backend.provider()?))
}

/// Link 4: what the doctor found at the other end.
pub(super) fn remote(context: Context<'_>) -> Vec<Finding> {
    let route = &context.setup.route;
    let findings = match &context.setup.launch.remote {
        None => route
            .backend
            .placement()
            .map(|placement| sandbox::launch(context, placement))
            .into_iter()
            .collect(),
        Some(Remote::Camofox(Ok(()))) => camofox::own_loopback(context).into_iter().collect(),
        Some(Remote::Cdp(Ok(endpoint))) => cdp::reached(context, endpoint),
        Some(Remote::Cdp(Err(fault))) => vec![cdp::unreachable(context, fault)],
        Some(Remote::Camofox(Err(fault))) => vec![camofox::unusable(context, fault)],
        Some(Remote::Cloud(cloud)) => cloud::session(context, cloud).into_iter().collect(),
    };
    findings.into_iter().map(|finding| finding.settings(&route.chosen_by).shadowing(&route.shadows)).collect()
}

/// Offers to remove the route's setting, for an address that was simply forgotten.
fn or_remove(context: Context<'_>, finding: Finding, first_choice: &str) -> Finding {
    let Some(setting) = &context.setup.route.chosen_by else { return finding };
    let summary =
        format!("{first_choice}. Or remove {} ({}), to use the next route.", setting.name, setting.source);
    finding.remedy(Scope::Config, summary).with_actions(context.planner.remove(setting))
}

/// Hermes answers a provider's refusal by launching a local browser, and does not tell the model.
fn unless_fallback(context: Context<'_>, code: Code, summary: &str) -> Finding {
    let setup = context.setup;
    let is_offered = setup.offers_builtin();
    // With its own key, `browser_exec` talks to Browser Use itself, and has nothing to fall back on.
    let is_direct = setup.route.exec_mode
        && setup
            .route
            .backend
            .provider()
            .is_some_and(|provider| provider.name == "browser-use" && provider.managed_token.is_none());
    let looks_sound = setup.browser.hermes_finds
        && setup.browser.launched.as_ref().is_some_and(|browser| !browser.is_broken());
    let local_works = setup.launch.page_load().map_or(looks_sound, |page_load| page_load.loaded.is_ok());
    if is_offered && !is_direct && local_works {
        return code.warn(format!("{summary} Hermes uses the local browser instead, and does not say so."));
    }
    let no_fallback = Evidence::new("fallback", "Hermes has no working local browser to use instead");
    code.fail(summary).with_evidence(is_offered.then_some(no_fallback))
}

fn not_paid() -> Finding {
    Code::LaunchNotPaid
        .unknown("No page was loaded, because a cloud session costs money.")
        .brief("no page loaded (needs --allow-paid)")
}
