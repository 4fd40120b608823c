//! The far end of a route that is not local.

use crate::diagnose::Context;
use crate::facts::{CamofoxFault, CdpFault, Cloud, Depth, Remote};
use crate::report::{Code, Evidence, Finding, Scope};

pub(super) fn judge(context: &Context<'_>, remote: &Remote) -> Vec<Finding> {
    let chosen_by = &context.setup.route.chosen_by;
    let finding = match remote {
        Remote::Cdp(Ok(endpoint)) => endpoint.proxy_in_the_way.as_ref().map(|(variable, error)| {
            (Code::LaunchCdpProxy.warn(format!(
                "The CDP endpoint answers directly, but Hermes asks for it through {variable}, which fails."
            )))
            .evidence("discovery through the proxy", error)
            .settings(&context.setup.settings.variable(variable))
        }),
        Remote::Cdp(Err(fault)) => Some(cdp(context, fault)),
        Remote::Camofox(Ok(())) => None,
        Remote::Camofox(Err(fault)) => Some(camofox(context, fault)),
        Remote::Cloud(found) => cloud(context, found),
    };

    finding
        .map(|finding| finding.settings(chosen_by).shadowing(&context.setup.route.shadows))
        .into_iter()
        .collect()
}

/// Offers to take the route's setting away, for the address that was simply forgotten.
fn or_remove(context: &Context<'_>, finding: Finding, first_choice: &str) -> Finding {
    let Some(setting) = &context.setup.route.chosen_by else { return finding };
    let summary =
        format!("{first_choice}, or remove {} ({}) to use the next route.", setting.name, setting.source);
    finding.remedy(Scope::Config, summary).with_commands(context.advice.unset(setting))
}

fn cdp(context: &Context<'_>, fault: &CdpFault) -> Finding {
    let held_by =
        |owner: &Option<String>| owner.as_ref().map(|owner| Evidence::new("the port's owner", owner));
    match fault {
        CdpFault::Address(why) => {
            Code::LaunchCdpAddress.fail("The CDP address cannot be used.").evidence("address", why)
        }
        CdpFault::Dns(error) => {
            Code::LaunchCdpAddress.fail("The CDP endpoint's name does not resolve.").evidence("DNS", error)
        }
        CdpFault::Tcp(error, Some(other)) => Code::LaunchCdpClosed
            .fail(format!("The browser listens on {other}, the other loopback family."))
            .evidence("TCP", error)
            .remedy(Scope::Config, format!("Use {other} in the CDP address.")),
        CdpFault::Tcp(error, None) => {
            let finding =
                Code::LaunchCdpClosed.fail("Hermes is set to use a CDP endpoint, and nothing listens there.");
            or_remove(
                context,
                finding.evidence("TCP", error),
                "Start the browser with --remote-debugging-port",
            )
        }
        CdpFault::Tls(error) => {
            Code::LaunchCdpTls.fail("The TLS handshake with the CDP endpoint failed.").evidence("TLS", error)
        }
        CdpFault::Silent { stage, owner } => Code::LaunchCdpSilent
            .fail("The CDP endpoint accepts a connection and then says nothing.")
            .evidence(stage, "no answer in time")
            .with_evidence(held_by(owner)),
        CdpFault::NotDevTools { answer, owner } => Code::LaunchCdpNotDevtools
            .fail("The CDP address belongs to something else.")
            .evidence("/json/version", answer)
            .with_evidence(held_by(owner)),
        CdpFault::Advertised { url, error } => Code::LaunchCdpAdvertised
            .fail("The CDP endpoint advertises another address, which does not work from here.")
            .evidence("/json/version", format!("advertises {url}"))
            .evidence("WebSocket", error),
        CdpFault::Refused { stage, why } => {
            Code::LaunchCdpRefused.fail(format!("The CDP endpoint refused {stage}.")).evidence(stage, why)
        }
        CdpFault::Metered => unpaid().evidence("address", "connecting to this vendor opens a billed session"),
    }
}

fn camofox(context: &Context<'_>, fault: &CamofoxFault) -> Finding {
    match fault {
        CamofoxFault::Unreachable(error) => {
            let finding = Code::LaunchCamofoxUnreachable
                .fail("CAMOFOX_URL sends every browser call to a server that does not answer.");
            or_remove(context, finding.evidence("GET /tabs", error), "Start Camofox")
        }
        CamofoxFault::KeyRefused(answer) => Code::LaunchCamofoxKey
            .fail("Camofox refuses Hermes's CAMOFOX_API_KEY.")
            .evidence("GET /tabs", answer),
        CamofoxFault::NoBrowser(answer) => Code::LaunchCamofoxNoBrowser
            .fail("Camofox answers, and cannot open a tab.")
            .evidence("POST /tabs", answer),
    }
}

fn unpaid() -> Finding {
    Code::LaunchNotPaid
        .unknown("No page was loaded, because a cloud session costs money.")
        .brief("no page loaded (needs --allow-paid)")
}

fn cloud(context: &Context<'_>, cloud: &Cloud) -> Option<Finding> {
    if let Some(release) = cloud.release.as_ref().filter(|release| !release.accepted()) {
        let finding = Code::LaunchSessionUnreleased
            .warn("The vendor did not confirm the end of the doctor's session, which expires in a minute.");
        return Some(finding.evidence(&release.request, format!("{:?}", release.status)));
    }
    let is_untried = context.setup.depth == Depth::Pages && context.setup.launch.page_load.is_none();
    is_untried.then(|| match &cloud.check {
        _ if context.facts.options.allow_paid => Code::LaunchNotTried
            .unknown("No page was loaded.")
            .evidence("provider", "the doctor does not know how to open and release its sessions"),
        Some(check) => unpaid().evidence(&check.request, "checked the key, and opened no session"),
        None => unpaid().evidence("provider", "has no free check of its credentials"),
    })
}
