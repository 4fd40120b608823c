//! Whether the local browser can use its proxy. The doctor's own pages never go through it, so they cannot tell.

use std::time::Duration;

use url::Position;

use crate::facts::{ProxyCheck, Setting, Setup, StepError, switch_value};
use crate::net::cdp::Cdp;
use crate::net::proxy;
use crate::routes::Attempt;

/// A browser refuses a proxy's address at once. A longer wait would only be for the proxy.
const WAIT: Duration = Duration::from_secs(2);
const SWITCH: &str = "--proxy-server=";
const UNSUPPORTED: &str = "ERR_NO_SUPPORTED_PROXIES";

pub fn address<'a>(setup: &'a Setup, command_line: &'a [String]) -> Option<&'a str> {
    let is_inherited = |setting: &&Setting| !setting.name.to_uppercase().starts_with("AGENT");
    let inherited = setup.helper_options.proxy.as_ref().filter(is_inherited);
    let address = switch_value(command_line, SWITCH).or(inherited.map(|setting| setting.value.as_str()));
    // The helper passes an empty variable on, and the browser then uses no proxy.
    address.filter(|address| !address.is_empty())
}

pub fn check(attempt: Attempt<'_>, command_line: &[String], devtools: Option<&str>) -> Option<ProxyCheck> {
    let setup = attempt.setup;
    let address = address(setup, command_line)?;
    let refusal = devtools.and_then(|devtools| error_with(attempt, devtools, None));
    if let Some(error) = refusal.clone().filter(|error| error.contains(UNSUPPORTED)) {
        let correction = devtools.and_then(|devtools| accepted_scheme(attempt, devtools, address));
        return Some(ProxyCheck {
            address: address.to_owned(),
            result: Err(StepError::Failed(error)),
            correction,
        });
    }
    // Whether a browser follows the variables by itself depends on the desktop.
    if switch_value(command_line, SWITCH).is_none() && !refusal?.contains("PROXY") {
        return None;
    }
    let result = proxy::check(address, login(setup).as_deref(), attempt.fixture, attempt.deadline);
    Some(ProxyCheck { address: address.to_owned(), result, correction: None })
}

/// curl's schemes end with a letter that tells the proxy to look names up.
fn accepted_scheme(attempt: Attempt<'_>, devtools: &str, address: &str) -> Option<String> {
    let url = proxy::parse(address).ok()?;
    let plain = url.scheme().strip_suffix(['h', 'a'])?;
    let without_login = &url[Position::BeforeHost..Position::AfterPort];
    let error = error_with(attempt, devtools, Some(&format!("{plain}://{without_login}")));
    error.is_none_or(|error| !error.contains(UNSUPPORTED)).then(|| plain.to_owned())
}

/// What the browser says to a name that never resolves, through its own proxy or else through this one.
fn error_with(attempt: Attempt<'_>, devtools: &str, proxy: Option<&str>) -> Option<String> {
    let mut cdp = Cdp::connect(devtools, attempt.deadline).ok()?;
    let page = cdp.open_page_behind(proxy).ok()?;
    cdp.with_wait(WAIT).navigate(&page, proxy::NO_SITE).err().map(|error| error.to_string())
}

/// `user:password` for the proxy. The helper keeps it off the browser's command line.
///
/// It is cut out as text, because a URL parser would percent-encode it.
fn login(setup: &Setup) -> Option<String> {
    let part = |name| setup.settings.env.get(name);
    let separate = part("AGENT_BROWSER_PROXY_USERNAME").zip(part("AGENT_BROWSER_PROXY_PASSWORD"));
    separate.map(|(user, password)| format!("{user}:{password}")).or_else(|| {
        let proxy = &setup.helper_options.proxy.as_ref()?.value;
        Some(proxy.split_once("://").map_or(&**proxy, |(_, rest)| rest).rsplit_once('@')?.0.to_owned())
    })
}
