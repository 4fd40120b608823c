//! Findings about the Camofox route.

use super::{or_remove, unless_fallback};
use crate::diagnose::context::Context;
use crate::facts::{CamofoxFault, Setting, Settings, Setup, StepError};
use crate::report::{Class, Code, ConfigEdit, Finding, Scope};

const ADDRESS: &str = "CAMOFOX_URL";

fn chosen_provider(settings: &Settings) -> Option<Setting> {
    settings.browser("cloud_provider").filter(|setting| setting.value.eq_ignore_ascii_case("camofox"))
}

/// From 0.23 Camofox is a plugin, and the provider of that name is the local browser.
pub(super) fn missing_address(context: Context<'_>) -> Option<Finding> {
    let Setup { settings, route, .. } = context.setup;
    if !context.setup.generation.uses_agent_browser {
        return None;
    }
    let is_outranked = route.kind().has_cdp && !route.kind().follows_provider;
    if is_outranked || settings.variable(ADDRESS).is_some() {
        return None;
    }
    let setting = chosen_provider(settings)?;
    let summary = format!("Camofox is the chosen provider, but {ADDRESS} is not set.");
    let finding = if route.kind().is_local() {
        unless_fallback(context, Code::BackendNoCredentials, &summary)
    } else {
        Code::BackendNoCredentials.fail(summary)
    };
    let remedy = format!("Put the address of your Camofox server in .env, as {ADDRESS}.");
    Some(
        finding
            .brief("Camofox has no address")
            .settings([&setting])
            .evidence(".env", format!("{ADDRESS} is not set"))
            .remedy(Scope::Config, remedy),
    )
}

pub(super) fn own_loopback(context: Context<'_>) -> Option<Finding> {
    const KEY: [&str; 3] = ["browser", "camofox", "rewrite_loopback_urls"];
    let alias = context.setup.launch.page_load()?.notes.loopback_alias.as_ref()?;
    let switch_on = context.planner.edit_config(&KEY, ConfigEdit::Set(true.into()), Class::Unsafe);
    let finding = Code::LaunchCamofoxLoopback
        .warn(format!(
            "Camofox cannot open this machine's sites as 127.0.0.1 or localhost, but only as {alias}."
        ))
        .brief("Camofox has a loopback of its own")
        .citing(&KEY.join("."))
        .evidence("experiment", format!("the doctor's page did not load as 127.0.0.1, and did as {alias}"));
    Some(finding.with_actions([switch_on]))
}

pub(super) fn unusable(context: Context<'_>, fault: &CamofoxFault) -> Finding {
    match fault {
        CamofoxFault::Unreachable(error @ StepError::TimedOut) => Code::LaunchCamofoxUnreachable
            .fail("Camofox does not answer in the time that Hermes gives it.")
            .evidence("Camofox", error)
            .settings(&context.setup.settings.browser("command_timeout"))
            .remedy(Scope::Config, "If Camofox is only slow to start its browser, raise browser.command_timeout. Otherwise restart Camofox."),
        CamofoxFault::Unreachable(error) => {
            let finding = Code::LaunchCamofoxUnreachable
                .fail(format!("{ADDRESS} sends every browser call to a server that does not answer."));
            // The provider would keep Camofox on without the address.
            let provider = chosen_provider(&context.setup.settings);
            let back_to_local =
                provider.and_then(|setting| context.planner.change(&setting, "local", Class::Unsafe));
            or_remove(context, finding.evidence("GET /tabs", error), "Start Camofox")
                .with_actions(back_to_local)
        }
        CamofoxFault::KeyRefused(answer) => Code::LaunchCamofoxKey
            .fail("Camofox refuses Hermes's CAMOFOX_API_KEY.")
            .evidence("GET /tabs", answer),
        CamofoxFault::NoBrowser(answer) => Code::LaunchCamofoxNoBrowser
            .fail("Camofox answers, but cannot open a tab.")
            .evidence("POST /tabs", answer),
    }
}
