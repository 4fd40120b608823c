//! Findings about the CDP route.

use super::{not_paid, or_remove};
use crate::diagnose::context::Context;
use crate::facts::{Address, CdpFault, Endpoint, StepError};
use crate::report::{Class, Code, Evidence, Finding, Scope, Status};

pub(super) fn reached(context: Context<'_>, endpoint: &Endpoint) -> Vec<Finding> {
    let proxy = endpoint.proxy_in_the_way.as_ref().map(|(variable, error)| {
        // The doctor's own launch goes through loopback, and so does not meet the proxy on the way to another host.
        let host = Address::parse(&endpoint.socket_url).and_then(|address| address.host);
        Code::LaunchCdpProxy
            .with(
                if host.is_some() { Status::Fail } else { Status::Warn },
                format!("The CDP endpoint answers directly, but Hermes asks for it through {variable}, which fails."),
            )
            .with_actions(context.planner.exempt_from_proxy(host.as_deref().unwrap_or("localhost,127.0.0.1")))
            .evidence("discovery through the proxy", error)
            .settings(&context.setup.settings.variable(variable))
    });
    let frozen = endpoint.first_tab_is_frozen.then(|| {
        Code::LaunchCdpTabFrozen
            .fail("The browser's first tab does not answer, and that is the tab that Hermes uses.")
            .brief("the browser's first tab is frozen")
            .evidence("Runtime.evaluate in the first tab", StepError::TimedOut)
    });
    proxy.into_iter().chain(frozen).collect()
}

/// The address may hold a token, so only the action has it.
fn without_path(context: Context<'_>, error: &StepError) -> Finding {
    let correction = context.setup.route.chosen_by.as_ref().and_then(|setting| {
        let (place, query) = context.setup.settings.as_written(setting).split_once('?')?;
        context.planner.change(setting, &format!("{place}/?{query}"), Class::Safe)
    });
    Code::LaunchCdpAddress
        .fail("The CDP address has no slash before its `?`, so the helper sends a request without a path.")
        .evidence(context.setup.route.tool(), error)
        .evidence("experiment", "the browser answers at the same address with the slash")
        .remedy(Scope::Config, "Put a slash before the `?` in the CDP address.")
        .with_actions(correction)
}

pub(super) fn unreachable(context: Context<'_>, fault: &CdpFault) -> Finding {
    let held_by =
        |owner: &Option<String>| owner.as_ref().map(|owner| Evidence::new("the port's owner", owner));
    let use_address = |finding: Finding, address: &str| {
        let change = context
            .setup
            .route
            .chosen_by
            .as_ref()
            .and_then(|setting| context.planner.change(setting, address, Class::Safe));
        finding.remedy(Scope::Config, format!("Use {address} as the CDP address.")).with_actions(change)
    };
    match fault {
        CdpFault::Address(why) => {
            Code::LaunchCdpAddress.fail("The CDP address cannot be used.").evidence("address", why)
        }
        CdpFault::Dns(error) => {
            Code::LaunchCdpAddress.fail("The CDP endpoint's name does not resolve.").evidence("DNS", error)
        }
        CdpFault::OldBrowserId(address) => {
            let summary = "The CDP address ends with the id of a browser that no longer runs. That id changes at each restart.";
            let finding = Code::LaunchCdpAddress.fail(summary).evidence("/json/version", "names another id");
            use_address(finding, address)
        }
        CdpFault::NoPath(error) => without_path(context, error),
        CdpFault::Tcp(error, Some(other)) => {
            let finding = Code::LaunchCdpClosed
                .fail(format!("The browser listens on {other}, and not on the address that is set."));
            use_address(finding.evidence("TCP", error), &format!("http://{other}"))
        }
        CdpFault::Tcp(error, None) => {
            let finding =
                Code::LaunchCdpClosed.fail("Hermes is set to use a CDP endpoint, but nothing listens there.");
            or_remove(
                context,
                finding.evidence("TCP", error),
                "Start the browser with --remote-debugging-port and its own --user-data-dir",
            )
        }
        CdpFault::Tls(error) => {
            Code::LaunchCdpTls.fail("The TLS handshake with the CDP endpoint failed.").evidence("TLS", error)
        }
        CdpFault::Silent { stage, owner } => Code::LaunchCdpSilent
            .fail("The CDP endpoint accepts a connection and then does not answer.")
            .evidence(stage, StepError::TimedOut)
            .with_evidence(held_by(owner)),
        CdpFault::NotDevTools { answer, owner } => Code::LaunchCdpNotDevtools
            .fail("The program at the CDP address is not a browser.")
            .evidence("/json/version", answer)
            .with_evidence(held_by(owner)),
        CdpFault::Advertised { url, error } => Code::LaunchCdpAdvertised
            .fail("The CDP endpoint names another address, which does not work from here.")
            .evidence("/json/version", format!("names {url}"))
            .evidence("WebSocket", error),
        CdpFault::Refused { stage, why } => {
            Code::LaunchCdpRefused.fail(format!("The CDP endpoint refused {stage}.")).evidence(stage, why)
        }
        CdpFault::Metered => {
            not_paid().evidence("address", "connecting to this vendor opens a billed session")
        }
    }
}
