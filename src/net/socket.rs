//! Names, TCP, TLS and proxies, one step at a time so that a failure has a stage.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ipnet::Ipv4Net;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName};
use url::{Host, Url};

use crate::facts::{Env, StepError};
use crate::sys::deadline::Deadline;

pub const STEP_LIMIT: Duration = Duration::from_secs(5);
/// How long Hermes waits for a browser to name its address, and to accept a connection.
pub const SERVICE_LIMIT: Duration = Duration::from_secs(10);

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, and the alternative takes minutes to build"
)]
pub(super) static CRYPTO: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::ring::default_provider()));

/// The system's trust roots. Using them also selects the process's cryptography.
pub static ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
    let _ = CryptoProvider::clone(&CRYPTO).install_default();
    rustls_native_certs::load_native_certs().certs
});

pub(super) fn bounded<T: Send + 'static>(
    deadline: Deadline,
    call: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T, StepError> {
    deadline
        .within(STEP_LIMIT)
        .wait_for(call)
        .ok_or(StepError::TimedOut)?
        .map_err(|error| StepError::Failed(error.to_string()))
}

pub fn resolve(url: &Url, deadline: Deadline) -> Result<Vec<SocketAddr>, StepError> {
    let url = url.clone();
    bounded(deadline, move || url.socket_addrs(|| Some(1080)))
}

pub fn connect(addresses: &[SocketAddr], deadline: Deadline) -> Result<TcpStream, StepError> {
    let addresses = addresses.to_vec();
    bounded(deadline, move || TcpStream::connect(&addresses[..]))
}

pub fn tls_handshake(url: &Url, mut stream: TcpStream, deadline: Deadline) -> Result<(), StepError> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    bounded(deadline, move || {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(ROOTS.iter().cloned());
        let config =
            rustls::ClientConfig::builder_with_provider(CRYPTO.clone()).with_safe_default_protocol_versions();
        let config =
            config.map_err(std::io::Error::other)?.with_root_certificates(roots).with_no_client_auth();
        let name = ServerName::try_from(host).map_err(std::io::Error::other)?;
        rustls::ClientConnection::new(Arc::new(config), name)
            .map_err(std::io::Error::other)?
            .complete_io(&mut stream)
            .map(drop)
    })
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// Whether the host is this machine, or can only be on its own network.
pub fn is_private(url: &Url) -> bool {
    const PRIVATE_ENDINGS: [&str; 5] = [".local", ".internal", ".lan", ".home.arpa", ".localhost"];
    is_loopback(url)
        || match url.host() {
            Some(Host::Ipv4(address)) => address.is_private(),
            Some(Host::Ipv6(address)) => address.is_unique_local(),
            Some(Host::Domain(name)) => {
                !name.contains('.') || PRIVATE_ENDINGS.iter().any(|end| name.ends_with(end))
            }
            None => false,
        }
}

/// The variable and proxy that Python's `requests` would use for `url`.
pub fn proxy_for(url: &Url, env: &Env) -> Option<(String, String)> {
    let either_case = |name: &str| {
        [name.to_owned(), name.to_uppercase()]
            .into_iter()
            .find_map(|n| Some((n.clone(), env.get(&n)?.to_owned())))
    };
    let host = url.host_str()?;
    let with_port = format!("{host}:{}", url.port_or_known_default()?);
    let exempts = |entry: &str| {
        entry == "*" || host.ends_with(entry) || with_port.ends_with(entry) || in_network(host, entry)
    };
    let exempt = either_case("no_proxy")
        .is_some_and(|(_, list)| list.split(',').map(str::trim).filter(|e| !e.is_empty()).any(exempts));
    let scheme = if matches!(url.scheme(), "https" | "wss") { "https_proxy" } else { "http_proxy" };
    if exempt { None } else { either_case(scheme).or_else(|| either_case("all_proxy")) }
}

fn in_network(host: &str, network: &str) -> bool {
    match (host.parse::<Ipv4Addr>(), network.parse::<Ipv4Net>()) {
        (Ok(address), Ok(network)) => network.contains(&address),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_exempts_by_suffix_port_and_network() {
        let url = Url::parse("http://127.0.0.1:9222").unwrap();
        let proxied = |no_proxy| {
            proxy_for(&url, &Env::from_iter([("HTTP_PROXY", "http://p"), ("no_proxy", no_proxy)])).is_some()
        };
        assert_eq!(["", "localhost", "127.1.0.0/16"].map(proxied), [true; 3]);
        assert_eq!(["*", "a, 127.0.0.1", "127.0.0.1:9222", "127.0.0.0/8"].map(proxied), [false; 4]);
    }
}
