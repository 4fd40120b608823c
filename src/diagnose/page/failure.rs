//! A page that the tool could not open, and the errors that concern one site.

use std::net::IpAddr;

use crate::diagnose::calls::{Blame, blame, site_code};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::diagnose::hermes_words::denoise;
use crate::facts::{Setup, Source, StepError, Visit};
use crate::report::{Class, Code, ConfigEdit, Finding, Scope, recognise};

const BLOCKLIST: [&str; 3] = ["security", "website_blocklist", "domains"];

pub(super) fn judge(context: Context<'_>, url: &str, visit: &Visit, error: &StepError) -> Finding {
    let said = denoise(&error.to_string());
    let code = match error {
        StepError::TimedOut => {
            return Code::LaunchUrlFailed
                .unknown(format!("{url} did not load before the doctor's time ran out."))
                .evidence("--url", said);
        }
        StepError::Unsupported(_) => {
            return Code::LaunchUrlFailed.unknown(format!("{url} was not opened.")).evidence("--url", said);
        }
        StepError::RefusedByPolicy(_) => Code::LaunchBlockedByHook,
        _ => cause(&said),
    };
    let title = match code {
        Code::LaunchUrlFailed if said.contains("ERR_TOO_MANY_REDIRECTS") => "The site redirects in a circle",
        Code::LaunchFailed => "Nothing shows that the site is at fault",
        _ => &code.page().title,
    };
    let finding = code.fail(format!("{url} did not load. {title}.")).evidence("--url", &said);
    match (&visit.certificate_issuer, &visit.addresses) {
        (Some(issuer), _) if code == Code::LaunchUrlTls => untrusted(context, finding, issuer),
        (_, Some(Ok(addresses))) => taken_for_private(context, finding, visit, addresses),
        (_, Some(Err(error))) => unresolved(context, url, &said, error),
        _ => with_blocklist_entry(context, finding, &said),
    }
}

/// A failure is the site's only on evidence. Any other is this machine's.
fn cause(error: &str) -> Code {
    if let Some(code) = site_code(error) {
        return code;
    }
    match recognise(error) {
        // A time-out is the same for one slow site and for a frozen browser.
        Some(code) if code != Code::LaunchTimedOut => code,
        // The same browser has just loaded the doctor's own page.
        _ if blame(error) == Blame::SiteOrMachine && error.contains("net::ERR_") => Code::LaunchUrlFailed,
        _ => Code::LaunchFailed,
    }
}

/// Hermes's guard looks a name up itself, and refuses one that it does not find.
fn unresolved(context: Context<'_>, url: &str, said: &str, error: &StepError) -> Finding {
    let finding = Code::LaunchUrlDns
        .fail(format!("Hermes refuses {url}, because its name does not resolve on this machine."))
        .evidence("--url", said)
        .evidence("DNS", error);
    let Some(proxy) = &context.setup.helper_options.proxy else { return finding };
    let remedy = "The browser's proxy may know the name, but Hermes's guard looks it up here first, without the proxy. \
                  Give this machine a DNS server that knows it. Or set browser.allow_private_urls to true, which \
                  lets the model reach your whole local network.";
    finding.settings([proxy]).remedy(Scope::Config, remedy)
}

/// Hermes's guard goes by the address that a name resolves to.
fn taken_for_private(context: Context<'_>, finding: Finding, visit: &Visit, addresses: &[IpAddr]) -> Finding {
    let addresses = list(addresses);
    let finding = finding.evidence("DNS", format!("the name resolves to {addresses}"));
    if visit.has_error("metadata") {
        return finding;
    }
    let finding = match context.setup.settings.browser("allow_private_urls") {
        Some(setting) => finding.settings([&setting]),
        None => finding
            .citing("browser.allow_private_urls")
            .evidence("default", "browser.allow_private_urls: false"),
    };
    let remedy = format!(
        "Hermes takes {addresses} for a private address. If the site is public, a VPN or a DNS filter gave that \
         address, so make it give the real one. Or set browser.allow_private_urls to true, which lets the model \
         reach your whole local network."
    );
    finding.remedy(Scope::Config, remedy)
}

fn untrusted(context: Context<'_>, finding: Finding, issuer: &str) -> Finding {
    let remedy = context.planner.how_to_trust(issuer);
    finding.evidence("the certificate's issuer", issuer).remedy(Scope::Account, remedy)
}

/// The rule of the website blocklist that Hermes's refusal names, and where the rule is listed.
fn blocklist_rule(error: &str) -> Option<(&str, &str)> {
    error.split_once("matched rule '")?.1.split_once("' from ")
}

/// The entry in config.yaml behind `rule`. Hermes drops the scheme, the path and `www.` from what the user wrote.
fn blocklist_entry<'a>(setup: &'a Setup, rule: &str) -> Option<(&'a str, Source)> {
    let (domains, source) = setup.settings.node(&BLOCKLIST)?;
    let written = domains.texts().into_iter().filter(|entry| entry.to_lowercase().contains(rule));
    Some((written.min_by_key(|entry| entry.len())?, source))
}

pub fn has_left_blocklist(setup: &Setup, error: &str) -> bool {
    blocklist_rule(error)
        .is_some_and(|(rule, origin)| origin.starts_with("config") && blocklist_entry(setup, rule).is_none())
}

/// Names the entry of the website blocklist behind `error`.
pub fn with_blocklist_entry(context: Context<'_>, finding: Finding, error: &str) -> Finding {
    let Some((rule, origin)) = blocklist_rule(error) else { return finding };
    let remedy = format!("If the bot should be able to open that site, take {rule} off the blocklist.");
    let finding = finding.remedy(Scope::Config, remedy);
    let in_config = if origin.starts_with("config") { blocklist_entry(context.setup, rule) } else { None };
    let Some((entry, source)) = in_config else {
        return finding.evidence("security.website_blocklist", format!("{rule} is listed in {origin}"));
    };
    let removal =
        context.planner.edit_config(&BLOCKLIST, ConfigEdit::RemoveItem(entry.to_owned()), Class::Unsafe);
    finding.evidence(source, format!("{} lists {entry}", BLOCKLIST.join("."))).with_actions([removal])
}
