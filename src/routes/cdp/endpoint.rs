//! Reaching a CDP endpoint stage by stage: DNS, TCP, TLS, discovery, WebSocket, first command.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::Url;

use crate::facts::{CdpFault, Endpoint, Env, StepError};
use crate::net::cdp::Cdp;
use crate::net::http::Request;
use crate::net::socket;
use crate::sys::deadline::Deadline;
use crate::sys::os;

/// Vendors for whom connecting is opening a billed session.
const METERED: [&str; 6] =
    ["browserbase.com", "browser-use.com", "browserless.io", "firecrawl.dev", "steel.dev", "hyperbrowser.ai"];

/// `env` decides which proxy, if any, Hermes sends discovery through.
pub fn connect(
    configured: &str,
    env: &Env,
    allow_paid: bool,
    deadline: Deadline,
) -> Result<(Endpoint, Cdp), CdpFault> {
    let url = parse(configured)?;
    check_transport(&url, deadline)?;
    if !allow_paid && url.domain().is_some_and(|domain| METERED.iter().any(|vendor| domain.ends_with(vendor)))
    {
        return Err(CdpFault::Metered);
    }
    let mut endpoint = Endpoint { socket_url: url.to_string(), ..Endpoint::default() };
    if let Some(discovery) = discovery_url(&url) {
        endpoint.socket_url = discover(&discovery, None, deadline).map_err(|error| match error {
            StepError::TimedOut | StepError::Http { status: 401 | 403, .. } => {
                fault_at("discovery", error, &url)
            }
            answer => CdpFault::NotDevTools { answer, owner: owner(&url) },
        })?;
        if let Some((variable, proxy)) = socket::proxy_for(&discovery, env) {
            endpoint.proxy_in_the_way =
                discover(&discovery, Some(proxy), deadline).err().map(|error| (variable, error));
        }
    }
    let mut cdp = Cdp::connect(&endpoint.socket_url, deadline)
        .map_err(|error| handshake_fault(error, &url, &endpoint.socket_url, deadline))?;
    endpoint.product = cdp.product().map_err(|error| fault_at("the first command", error, &url))?;
    Ok((endpoint, cdp))
}

fn check_transport(url: &Url, deadline: Deadline) -> Result<(), CdpFault> {
    let addresses = socket::resolve(url, deadline).map_err(CdpFault::Dns)?;
    let stream = socket::connect(&addresses, deadline)
        .map_err(|error| CdpFault::Tcp(error, other_family(&addresses, deadline)))?;
    if matches!(url.scheme(), "https" | "wss") {
        socket::tls_handshake(url, stream, deadline).map_err(CdpFault::Tls)?;
    }
    Ok(())
}

fn handshake_fault(error: StepError, url: &Url, socket_url: &str, deadline: Deadline) -> CdpFault {
    let place = |url: &Url| (url.host_str().map(str::to_owned), url.port_or_known_default());
    if !Url::parse(socket_url).is_ok_and(|advertised| place(&advertised) == place(url)) {
        return CdpFault::Advertised { url: socket_url.to_owned(), error };
    }
    let without_id = url.origin().ascii_serialization().replacen("ws", "http", 1);
    let has_id = url.path().contains("/devtools/browser/");
    let discovery = if has_id { Url::parse(&format!("{without_id}/json/version")).ok() } else { None };
    match discovery.and_then(|discovery| discover(&discovery, None, deadline).ok()) {
        Some(present) if !present.ends_with(url.path()) => CdpFault::OldBrowserId(without_id),
        _ => fault_at("the WebSocket handshake", error, url),
    }
}

fn fault_at(stage: &'static str, error: StepError, url: &Url) -> CdpFault {
    match error {
        StepError::TimedOut => CdpFault::Silent { stage, owner: owner(url) },
        why => CdpFault::Refused { stage, why },
    }
}

/// The program that listens at `url`, if it is on this machine.
fn owner(url: &Url) -> Option<String> {
    if socket::is_loopback(url) { os::port_owner(url.port_or_known_default()?) } else { None }
}

fn parse(configured: &str) -> Result<Url, CdpFault> {
    // The helper takes a bare port to mean this machine.
    let text = configured
        .parse::<u16>()
        .map_or_else(|_| configured.to_owned(), |port| format!("http://127.0.0.1:{port}"));
    // The parser would put in a slash that is missing after the scheme, and Hermes's programs do not.
    let has_scheme = regex!(r"(?i)^(?:http|ws)s?://[^/\\]").is_match(&text);
    let url = if has_scheme { Url::parse(&text).ok() } else { None };
    url.ok_or_else(|| CdpFault::Address("it is not an http, https, ws or wss URL".into()))
}

/// Whether the query of a WebSocket address follows its host or port at once.
pub fn lacks_path(configured: &str) -> bool {
    regex!(r"(?i)^wss?://[^/?]+\?").is_match(configured)
}

/// Hermes asks `/json/version` of HTTP addresses and of a bare `ws://host:port`.
fn discovery_url(url: &Url) -> Option<Url> {
    let is_bare = url.path() == "/" && url.query().is_none() && url.port().is_some();
    if url.path().contains("/devtools/browser/") || (url.scheme().starts_with("ws") && !is_bare) {
        return None;
    }
    let mut discovery = url.clone();
    discovery.set_scheme(&url.scheme().replace("ws", "http")).ok()?;
    discovery.set_path(&format!(
        "{}/json/version",
        url.path().trim_end_matches('/').trim_end_matches("/json/version")
    ));
    Some(discovery)
}

fn discover(url: &Url, proxy: Option<String>, deadline: Deadline) -> Result<String, StepError> {
    let response =
        Request { proxy, ..Request::get(url.as_str()) }.send(deadline.within(socket::SERVICE_LIMIT))?;
    let advertised = response.json()["webSocketDebuggerUrl"].as_str().map(str::to_owned);
    advertised.ok_or_else(|| {
        if response.is_success() {
            StepError::Failed("the answer has no webSocketDebuggerUrl".into())
        } else {
            response.error()
        }
    })
}

fn other_family(tried: &[SocketAddr], deadline: Deadline) -> Option<SocketAddr> {
    let address = tried.first().filter(|address| address.ip().is_loopback())?;
    let other: IpAddr =
        if address.is_ipv4() { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() };
    Some(SocketAddr::new(other, address.port())).filter(|other| socket::connect(&[*other], deadline).is_ok())
}
