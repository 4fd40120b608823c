//! Findings about the cloud route.

use super::{not_paid, unless_fallback};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{Cloud, Depth, Provider, Remote, VendorReply, credentials};
use crate::report::{Class, Code, Evidence, Finding, Scope};

pub(super) fn credentials_finding(context: Context<'_>, provider: &Provider) -> Option<Finding> {
    if !provider.available {
        return Some(no_credentials(context, provider));
    }
    let Some(Remote::Cloud(cloud)) = &context.setup.launch.remote else { return None };
    let Some(refusal) = cloud.refusal() else {
        let accepted = Code::BackendCloudAccepted.pass(format!("{} accepts the key.", provider.name));
        return Some(accepted.with_evidence([answer(cloud.check.as_ref()?)]));
    };
    let key = if provider.managed_token.is_none() { credentials(&provider.name).first() } else { None };
    let finding = refused(context, &provider.name, key.unwrap_or(&"the Nous login"), cloud, refusal);
    let setting = key.and_then(|key| context.setup.settings.variable(key));
    let place = setting.map(|key| Evidence::new(key.source, format!("{} is set here", key.name)));
    Some(
        finding
            .with_evidence([answer(refusal)])
            .with_evidence(place)
            .settings(&context.setup.route.chosen_by),
    )
}

fn no_credentials(context: Context<'_>, provider: &Provider) -> Finding {
    let settings = &context.setup.settings;
    let missing: Vec<_> =
        credentials(&provider.name).iter().filter(|name| settings.env.get(name).is_none()).collect();
    let needs = if missing.is_empty() { "its credentials".to_owned() } else { list(&missing) };
    let summary = format!("The {} provider is selected, but lacks {needs}.", provider.name);
    let manager = settings.secret_manager().map(|name| format!("the {name} secret manager"));
    let portal =
        || (provider.name == "browser-use" && settings.has_nous_login()).then(|| "the Nous portal".into());
    let finding = match manager.or_else(portal) {
        Some(source) => Code::BackendNoCredentials
            .unknown(format!("{summary} Hermes may get them from {source}, which the doctor does not ask.")),
        None => unless_fallback(context, Code::BackendNoCredentials, &summary),
    };
    finding
        .brief(format!("{} has no credentials", provider.name))
        .settings(&context.setup.route.chosen_by)
        .with_evidence(missing.iter().map(|name| Evidence::new(".env", format!("{name} is not set"))))
        .remedy(Scope::Config, format!("Put {needs} in .env. Or go back to the local browser."))
        .with_actions([context.planner.set_browser_key("cloud_provider", "local", Class::Unsafe)])
}

fn refused(context: Context<'_>, name: &str, key: &str, cloud: &Cloud, refusal: &VendorReply) -> Finding {
    let (code, summary) = match (&refusal.status, name) {
        (Ok(status @ (401 | 403)), _) => {
            (Code::BackendCloudKeyRefused, format!("{name} refuses {key} ({status})."))
        }
        (Ok(404), "browserbase") => (
            Code::BackendCloudKeyRefused,
            format!("{name} has no project with this BROWSERBASE_PROJECT_ID (404)."),
        ),
        (Ok(404), "browser-use") => {
            (Code::BackendCloudKeyRefused, format!("{name} has no project for {key} (404)."))
        }
        (Ok(402), _) => (Code::BackendCloudUnpaid, format!("{name} asks for payment (402).")),
        (Ok(429), _) => (
            Code::BackendCloudRateLimited,
            format!("{name} is limiting this account's requests or sessions (429)."),
        ),
        (Ok(status @ ..500), _) if cloud.refused_session.is_none() => {
            return Code::BackendCloudUnreachable.unknown(format!(
                "{name} answered the check of {key} with {status}. Could not tell whether the key works."
            ));
        }
        _ => (Code::BackendCloudUnreachable, format!("{name} does not answer as it should.")),
    };
    unless_fallback(context, code, &summary)
}

pub(super) fn session(context: Context<'_>, cloud: &Cloud) -> Option<Finding> {
    if let Some(release) = cloud.release.as_ref().filter(|release| !release.accepted()) {
        let summary =
            "The vendor did not confirm the end of the doctor's session. It expires within a minute.";
        return Some(Code::LaunchSessionUnreleased.warn(summary).with_evidence([answer(release)]));
    }
    if context.setup.depth < Depth::Pages || context.setup.launch.page_load.is_some() {
        return None;
    }
    if context.setup.tasks.may_pay {
        let finding = Code::LaunchNotTried.unknown("No page was loaded.");
        return Some(finding.evidence("provider", "the doctor's time ran out before a session was opened"));
    }
    Some(match &cloud.check {
        Some(check) => not_paid().evidence(&check.request, "checked the key, and opened no session"),
        None => not_paid().evidence("provider", "has no free check of its credentials"),
    })
}

fn answer(reply: &VendorReply) -> Evidence {
    Evidence::new(
        &reply.request,
        reply.status.as_ref().map_or_else(ToString::to_string, |status| format!("HTTP {status}")),
    )
}
