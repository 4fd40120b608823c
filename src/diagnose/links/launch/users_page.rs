//! The page of `--url`, and the errors that concern one site.

use crate::diagnose::calls::SITE_CODES;
use crate::diagnose::context::Context;
use crate::diagnose::hermes_words::denoise;
use crate::facts::{Setup, Source, StepError, WebPage};
use crate::report::{Class, Code, ConfigEdit, Evidence, Finding, Scope, recognise};

const BLOCKLIST: [&str; 3] = ["security", "website_blocklist", "domains"];
const LOGIN_WORDS: [&str; 6] = ["login", "signin", "sign-in", "sign_in", "/sso", "/authorize"];

pub fn judge(context: Context<'_>, outcome: &Result<WebPage, StepError>) -> Finding {
    let url = context.facts.options.url.as_deref().unwrap_or_default();
    let finding = match outcome {
        Ok(page) => answered(url, page),
        Err(error) => failed(context, url, error),
    };
    let proxy = context.setup.launch.page_load().and_then(|page_load| page_load.proxy.as_ref());
    finding
        .with_evidence(proxy.map(|proxy| Evidence::new("proxy", &proxy.address)))
        .settings(context.setup.helper_options.proxy.iter().filter(|_| proxy.is_some()))
}

fn answered(url: &str, page: &WebPage) -> Finding {
    let final_url = page.final_url.as_deref().unwrap_or(url);
    let was_redirected = !url.starts_with(final_url.trim_end_matches('/'));
    let is_login = was_redirected
        && (page.asks_for_password || LOGIN_WORDS.iter().any(|word| final_url.to_lowercase().contains(word)));
    let finding = match page.status {
        _ if page.is_challenge => Code::LaunchUrlLogin
            .warn(format!("{url} shows a check for robots in place of the page."))
            .brief("--url shows a challenge"),
        Some(401) => Code::LaunchUrlLogin
            .warn(format!("{url} asks for a login (HTTP 401)."))
            .brief("--url needs a login"),
        Some(status @ 400..) => Code::LaunchUrlStatus
            .fail(format!("{url} answers with the error HTTP {status}."))
            .brief(format!("--url gives HTTP {status}")),
        _ if is_login => Code::LaunchUrlLogin
            .warn(format!("{url} redirects to a login page."))
            .brief("--url needs a login"),
        Some(_) => Code::LaunchUrlLoaded.pass(format!("{url} loaded.")).brief("--url loaded"),
        None => Code::LaunchUrlLoaded
            .unknown(format!("{url} opened, but this browser does not tell its HTTP status."))
            .brief("--url opened"),
    };
    let status = page.status.map_or_else(|| "not known".into(), |status| format!("HTTP {status}"));
    finding.evidence("status", status).evidence("final URL", final_url)
}

fn failed(context: Context<'_>, url: &str, error: &StepError) -> Finding {
    let said = denoise(&error.to_string());
    let code = match error {
        StepError::TimedOut => {
            return Code::LaunchUrlFailed
                .unknown(format!("{url} did not load before the doctor's time ran out."))
                .evidence("--url", said);
        }
        StepError::RefusedByPolicy(_) => Code::LaunchBlockedByHook,
        _ => recognise(&said)
            .filter(|code| SITE_CODES.contains(code) || *code == Code::LaunchProxyDead)
            .unwrap_or(Code::LaunchUrlFailed),
    };
    let finding = code.fail(format!("{url} did not load. {}.", code.page().title)).evidence("--url", &said);
    let issuer = context
        .setup
        .launch
        .page_load()
        .and_then(|page_load| page_load.certificate_issuer.as_ref())
        .filter(|_| code == Code::LaunchUrlTls);
    match issuer {
        Some(issuer) => untrusted(context, finding, issuer),
        None => with_blocklist_entry(context, finding, &said),
    }
}

fn untrusted(context: Context<'_>, finding: Finding, issuer: &str) -> Finding {
    let store = context.setup.settings.env.home().join(".local/share/pki/nssdb");
    let command = format!("certutil -d sql:{} -A -t C,, -n company -i AUTHORITY.crt", store.display());
    let remedy = format!(
        "If you trust the authority {issuer}, get its certificate and add it to Chromium's own store: `{command}`."
    );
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
    let Some((entry, source)) = blocklist_entry(context.setup, rule).filter(|_| origin.starts_with("config"))
    else {
        return finding.evidence("security.website_blocklist", format!("{rule} is listed in {origin}"));
    };
    let removal =
        context.planner.edit_config(&BLOCKLIST, ConfigEdit::RemoveItem(entry.to_owned()), Class::Unsafe);
    finding.evidence(source, format!("{} lists {entry}", BLOCKLIST.join("."))).with_actions([removal])
}
