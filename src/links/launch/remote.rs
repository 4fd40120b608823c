//! The far end of a route that is not local.

use crate::catalog::Code;
use crate::doctor::Reach;
use crate::links::Case;
use crate::probe::launch::{Cloud, Remote};
use crate::probe::{camofox, endpoint};
use crate::report::{Evidence, Finding, Scope};

pub(super) fn judge(case: &Case<'_>, remote: &Remote) -> Vec<Finding> {
    let chosen_by = &case.chain.route.chosen_by;
    let finding = match remote {
        Remote::Cdp(Ok(endpoint)) => endpoint.proxy_in_the_way.as_ref().map(|(variable, miss)| {
            (Code::LaunchCdpProxy.warn(format!(
                "The CDP endpoint answers directly, but Hermes asks for it through {variable}, which fails."
            )))
            .evidence("discovery through the proxy", miss)
            .settings(&case.chain.settings.variable(variable))
        }),
        Remote::Cdp(Err(fault)) => Some(cdp(case, fault)),
        Remote::Camofox(Ok(())) => None,
        Remote::Camofox(Err(fault)) => Some(camofox(case, fault)),
        Remote::Cloud(found) => cloud(case, found),
    };

    finding
        .map(|finding| finding.settings(chosen_by).shadowing(&case.chain.route.shadows))
        .into_iter()
        .collect()
}

/// Offers to take the route's setting away, for the address that was simply forgotten.
fn or_remove(case: &Case<'_>, finding: Finding, first_choice: &str) -> Finding {
    let Some(setting) = &case.chain.route.chosen_by else { return finding };
    let summary =
        format!("{first_choice}, or remove {} ({}) to use the next route.", setting.name, setting.source);
    finding.remedy(Scope::Config, summary).run(case.advice.unset(setting))
}

fn cdp(case: &Case<'_>, fault: &endpoint::Fault) -> Finding {
    use endpoint::Fault;
    let held_by =
        |owner: &Option<String>| owner.as_ref().map(|owner| Evidence::new("the port's owner", owner));
    match fault {
        Fault::Address(why) => {
            Code::LaunchCdpAddress.fail("The CDP address cannot be used.").evidence("address", why)
        }
        Fault::Dns(miss) => {
            Code::LaunchCdpAddress.fail("The CDP endpoint's name does not resolve.").evidence("DNS", miss)
        }
        Fault::Tcp(miss, Some(other)) => Code::LaunchCdpClosed
            .fail(format!("The browser listens on {other}, the other loopback family."))
            .evidence("TCP", miss)
            .remedy(Scope::Config, format!("Use {other} in the CDP address.")),
        Fault::Tcp(miss, None) => {
            let finding =
                Code::LaunchCdpClosed.fail("Hermes is set to use a CDP endpoint, and nothing listens there.");
            or_remove(case, finding.evidence("TCP", miss), "Start the browser with --remote-debugging-port")
        }
        Fault::Tls(miss) => {
            Code::LaunchCdpTls.fail("The TLS handshake with the CDP endpoint failed.").evidence("TLS", miss)
        }
        Fault::Silent { stage, owner } => Code::LaunchCdpSilent
            .fail("The CDP endpoint accepts a connection and then says nothing.")
            .evidence(stage, "no answer in time")
            .all(held_by(owner)),
        Fault::NotDevTools { answer, owner } => Code::LaunchCdpNotDevtools
            .fail("The CDP address belongs to something else.")
            .evidence("/json/version", answer)
            .all(held_by(owner)),
        Fault::Advertised { url, miss } => Code::LaunchCdpAdvertised
            .fail("The CDP endpoint advertises another address, which does not work from here.")
            .evidence("/json/version", format!("advertises {url}"))
            .evidence("WebSocket", miss),
        Fault::Refused { stage, why } => {
            Code::LaunchCdpRefused.fail(format!("The CDP endpoint refused {stage}.")).evidence(stage, why)
        }
        Fault::Metered => unpaid().evidence("address", "connecting to this vendor opens a billed session"),
    }
}

fn camofox(case: &Case<'_>, fault: &camofox::Fault) -> Finding {
    match fault {
        camofox::Fault::Unreachable(miss) => {
            let finding = Code::LaunchCamofoxUnreachable
                .fail("CAMOFOX_URL sends every browser call to a server that does not answer.");
            or_remove(case, finding.evidence("GET /tabs", miss), "Start Camofox")
        }
        camofox::Fault::KeyRefused(answer) => Code::LaunchCamofoxKey
            .fail("Camofox refuses Hermes's CAMOFOX_API_KEY.")
            .evidence("GET /tabs", answer),
        camofox::Fault::NoBrowser(answer) => Code::LaunchCamofoxNoBrowser
            .fail("Camofox answers, and cannot open a tab.")
            .evidence("POST /tabs", answer),
    }
}

fn unpaid() -> Finding {
    Code::LaunchNotPaid
        .unknown("No page was loaded, because a cloud session costs money.")
        .brief("no page loaded (needs --allow-paid)")
}

fn cloud(case: &Case<'_>, cloud: &Cloud) -> Option<Finding> {
    if let Some(release) = cloud.release.as_ref().filter(|release| !release.accepted()) {
        let finding = Code::LaunchSessionUnreleased
            .warn("The vendor did not confirm the end of the doctor's session, which expires in a minute.");
        return Some(finding.evidence(&release.request, format!("{:?}", release.status)));
    }
    let is_untried = case.chain.reach == Reach::Pages && case.chain.launch.visit.is_none();
    is_untried.then(|| match &cloud.check {
        _ if case.facts.options.allow_paid => Code::LaunchNotTried
            .unknown("No page was loaded.")
            .evidence("provider", "the doctor does not know how to open and release its sessions"),
        Some(check) => unpaid().evidence(&check.request, "checked the key, and opened no session"),
        None => unpaid().evidence("provider", "has no free check of its credentials"),
    })
}
