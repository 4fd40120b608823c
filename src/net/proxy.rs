//! Whether a browser's proxy works. The browser never sends loopback pages through it, so they cannot tell.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use url::Url;

use super::fixture::Fixture;
use super::socket;
use crate::facts::{StepError, ensure};
use crate::sys::deadline::Deadline;

/// A name that never resolves, so that the proxy contacts nobody.
pub const NO_SITE: &str = "http://hermes-browser.invalid/";
const SOCKS_GREETING: [u8; 4] = [5, 2, 0, 2];

/// Any answer in the proxy's protocol passes, except a refusal of the login.
pub fn check(
    proxy: &str,
    login: Option<&str>,
    fixture: &Fixture,
    deadline: Deadline,
) -> Result<(), StepError> {
    let url = parse(proxy)?;
    let addresses = socket::resolve(&url, deadline)?;
    let send = |request: Vec<u8>| exchange(socket::connect(&addresses, deadline)?, request, deadline);
    match url.scheme() {
        "http" => {
            // Simple proxies hang up on a name that they cannot resolve. One on this machine reaches our page.
            let is_near = addresses.iter().all(|address| address.ip().is_loopback());
            let page = if is_near { fixture.url("inner") } else { NO_SITE.to_owned() };
            match send(http_request(&page, login)) {
                Err(StepError::TimedOut) if !is_near => socket::connect(&addresses, deadline).map(drop),
                answer => judge_http(&answer?),
            }
        }
        "socks" | "socks5" | "socks5h" => {
            ensure(send(SOCKS_GREETING.into())?.first() == Some(&5), "it does not speak SOCKS 5")
        }
        "https" => socket::tls_handshake(&url, socket::connect(&addresses, deadline)?, deadline),
        _ => socket::connect(&addresses, deadline).map(drop),
    }
}

/// Chromium also takes `scheme=host:port;…`. The first entry stands for the rest.
pub fn parse(proxy: &str) -> Result<Url, StepError> {
    let first = proxy.split(';').next().unwrap_or(proxy);
    let address = first.strip_prefix("http=").or(first.strip_prefix("https=")).unwrap_or(first);
    let text = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    Url::parse(&text).map_err(|error| StepError::Failed(error.to_string()))
}

fn http_request(page: &str, login: Option<&str>) -> Vec<u8> {
    let host = page.split('/').nth(2).unwrap_or_default();
    let header = |login: &str| format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login));
    format!(
        "GET {page} HTTP/1.1\r\nHost: {host}\r\n{}Connection: close\r\n\r\n",
        login.map(header).unwrap_or_default()
    )
    .into()
}

fn judge_http(answer: &[u8]) -> Result<(), StepError> {
    let answer = String::from_utf8_lossy(answer);
    ensure(!answer.is_empty(), "it accepts a connection and then hangs up")?;
    ensure(answer.starts_with("HTTP/"), "it does not answer in HTTP")?;
    if answer.split(' ').nth(1) == Some("407") {
        return Err(StepError::Http {
            status: 407,
            reason: Some("it needs a login, or refuses this one".into()),
        });
    }
    Ok(())
}

/// The start of the answer, which is empty if the other end hangs up.
fn exchange(mut stream: TcpStream, request: Vec<u8>, deadline: Deadline) -> Result<Vec<u8>, StepError> {
    socket::bounded(deadline, move || {
        stream.write_all(&request)?;
        let mut answer = [0; 64];
        let length = stream.read(&mut answer).unwrap_or_default();
        Ok(answer[..length].to_vec())
    })
}
