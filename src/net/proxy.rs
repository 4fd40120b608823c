//! Whether a browser's proxy works. The browser never sends loopback pages through it, so they cannot tell.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use url::{Position, Url};

use super::fixture::Fixture;
use super::socket;
use crate::facts::{ProxyAnswer, StepError, ensure};
use crate::sys::deadline::Deadline;

/// A name that never resolves, so that the proxy contacts nobody.
pub const NO_SITE: &str = "http://hermes-browser.invalid/";
const FORBIDDEN: u16 = 403;
const SOCKS_GREETING: [u8; 4] = [5, 2, 0, 2];
const SOCKS_ANSWER_LENGTH: usize = 2;
const STATUS_LENGTH: usize = "HTTP/1.1 200".len();

/// How far the proxy can be seen to work without contacting any site.
pub fn check(
    proxy: &str,
    login: Option<&str>,
    fixture: &Fixture,
    deadline: Deadline,
) -> Result<ProxyAnswer, StepError> {
    let answer = ask(&parse(proxy)?, login, fixture, deadline);
    if answer.is_err() && deadline.passed() { Ok(ProxyAnswer::NotFinished) } else { answer }
}

fn ask(
    url: &Url,
    login: Option<&str>,
    fixture: &Fixture,
    deadline: Deadline,
) -> Result<ProxyAnswer, StepError> {
    let addresses = socket::resolve(url, deadline)?;
    let connect = || socket::connect(&addresses, deadline);
    let status_of =
        |page: &str| http_status(&exchange(connect()?, http_request(page, login), STATUS_LENGTH, deadline)?);
    match url.scheme() {
        "http" if addresses.iter().all(|address| address.ip().is_loopback()) => {
            match status_of(&fixture.url("inner"))? {
                200 => Ok(ProxyAnswer::Forwards),
                // Many proxies refuse only this machine's own addresses.
                FORBIDDEN if status_of(NO_SITE) == Ok(FORBIDDEN) => Ok(ProxyAnswer::Refuses),
                _ => Ok(ProxyAnswer::Listens),
            }
        }
        "http" => match status_of(NO_SITE) {
            Ok(FORBIDDEN) => Ok(ProxyAnswer::Refuses),
            // It may still be looking the name up.
            Ok(_) | Err(StepError::TimedOut) => connect().map(|_| ProxyAnswer::Listens),
            Err(error) => Err(error),
        },
        "socks" | "socks5" | "socks5h" => {
            let answer = exchange(connect()?, SOCKS_GREETING.into(), SOCKS_ANSWER_LENGTH, deadline)?;
            ensure(answer.first() == Some(&5), "it does not speak SOCKS 5").map(|()| ProxyAnswer::Listens)
        }
        "https" => socket::tls_handshake(url, connect()?, deadline).map(|()| ProxyAnswer::Listens),
        _ => connect().map(|_| ProxyAnswer::Listens),
    }
}

/// Chromium also takes `scheme=host:port;…`. The first entry stands for the rest.
pub fn parse(proxy: &str) -> Result<Url, StepError> {
    let first = proxy.split(';').next().unwrap_or(proxy);
    let address = first.strip_prefix("http=").or(first.strip_prefix("https=")).unwrap_or(first);
    let text = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    Url::parse(&text).map_err(|error| StepError::Failed(error.to_string()))
}

/// A browser sends a plain GET to a proxy. ureq would send CONNECT, which many proxies allow only for port 443.
fn http_request(page: &str, login: Option<&str>) -> Vec<u8> {
    let page = Url::parse(page).expect("the doctor's own addresses are valid");
    let host = &page[Position::BeforeHost..Position::AfterPort];
    let header = |login: &str| format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login));
    format!(
        "GET {page} HTTP/1.1\r\nHost: {host}\r\n{}Connection: close\r\n\r\n",
        login.map(header).unwrap_or_default()
    )
    .into()
}

fn http_status(answer: &[u8]) -> Result<u16, StepError> {
    let answer = String::from_utf8_lossy(answer);
    ensure(!answer.is_empty(), "it accepts a connection and then hangs up")?;
    match answer.strip_prefix("HTTP/").and_then(|line| line.split_whitespace().nth(1)?.parse().ok()) {
        None => Err(StepError::Failed("it does not answer in HTTP".into())),
        Some(407) => {
            Err(StepError::Http { status: 407, reason: Some("it needs a login, or refuses this one".into()) })
        }
        Some(status) => Ok(status),
    }
}

/// The first `length` bytes of the answer, or fewer if the other end hangs up.
fn exchange(
    mut stream: TcpStream,
    request: Vec<u8>,
    length: usize,
    deadline: Deadline,
) -> Result<Vec<u8>, StepError> {
    socket::bounded(deadline, move || {
        stream.write_all(&request)?;
        let mut answer = Vec::new();
        let _ = stream.take(length as u64).read_to_end(&mut answer);
        Ok(answer)
    })
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::time::Duration;

    use super::*;

    fn answer_of_proxy_that_says(status: u16) -> Result<ProxyAnswer, StepError> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let _ = stream.read(&mut [0; 1024]);
                // An answer may come in pieces.
                let _ = stream.write_all(b"HTTP/1.1 ");
                std::thread::sleep(Duration::from_millis(20));
                let _ = stream.write_all(format!("{status} Whatever\r\n\r\n").as_bytes());
            }
        });
        check(&address, None, &Fixture::serve().unwrap(), Deadline::after(Duration::from_mins(1)))
    }

    #[test]
    fn only_a_page_that_came_through_shows_that_a_proxy_works() {
        let expected = [ProxyAnswer::Forwards, ProxyAnswer::Refuses, ProxyAnswer::Listens];
        assert_eq!([200, 403, 502].map(answer_of_proxy_that_says), expected.map(Ok));
        assert!(answer_of_proxy_that_says(407).is_err());
    }
}
