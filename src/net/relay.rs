//! Stands between Hermes and a running browser, and applies the tab filter.
//!
//! Hermes's programs build their requests from the text of the address, each in its own way. So an unusual
//! address keeps all but its host and port, and what they make of it reaches the browser as they sent it.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use async_tungstenite::tokio::{accept_async, connect_async};
use async_tungstenite::tungstenite::{self, Message};
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use serde_json::{Value, json};

use super::http::Request;
use super::tab_filter::{Delivery, Filter};
use super::{random_word, socket};
use crate::sys::deadline::Deadline;

const HEAD_LIMIT: usize = 16 << 10;

/// The two addresses of one browser.
#[derive(Debug, Clone, Copy)]
pub struct Addresses<'a> {
    /// As the settings have it.
    pub written: &'a str,
    /// Its WebSocket, as the doctor has found it.
    pub socket: &'a str,
}

#[derive(Clone)]
struct Relay {
    own: SocketAddr,
    /// An unguessable path that leads to `socket_url`.
    secret_path: String,
    socket_url: String,
    /// For an unusual address, its `://host:port`, with an `s` in front if it has TLS.
    upstream: Option<String>,
    filter: Filter,
}

/// Starts a relay, and returns the address that Hermes gets in place of the written one.
pub fn start(addresses: Addresses<'_>, filter: &Filter) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let own = listener.local_addr()?;
    let (stand_in, upstream) = mirror(addresses.written, own).unzip();
    let relay = Relay {
        own,
        secret_path: format!("/devtools/browser/{}", random_word()),
        socket_url: addresses.socket.to_owned(),
        upstream,
        filter: filter.clone(),
    };
    let address = stand_in.unwrap_or_else(|| relay.secret_url());
    thread::Builder::new().spawn(move || {
        for stream in listener.incoming().flatten() {
            let relay = relay.clone();
            let _ = thread::Builder::new().spawn(move || relay.serve(stream));
        }
    })?;
    Ok(address)
}

/// An unusual address with `own` as its host and port, and where it led. Every program reads a usual one alike.
fn mirror(written: &str, own: SocketAddr) -> Option<(String, String)> {
    if let Ok(port) = written.parse::<u16>() {
        return Some((own.port().to_string(), format!("://127.0.0.1:{port}")));
    }
    let usual = regex!(r"^(?:https?://[^/?#]+/?|wss?://[^/?#]+(?:/devtools/browser/[\w-]+)?)$");
    if usual.is_match(written) {
        return None;
    }
    let parts = regex!(r"(?is)^(http|ws)(s?)://([^/?#]*@)?([^/?#]+)(.*)$").captures(written)?;
    let login = parts.get(3).map_or("", |login| login.as_str());
    let upstream = format!("{}://{login}{}", parts[2].to_lowercase(), &parts[4]);
    Some((format!("{}://{own}{}", &parts[1], &parts[5]), upstream))
}

impl Relay {
    fn secret_url(&self) -> String {
        format!("ws://{}{}", self.own, self.secret_path)
    }

    fn serve(self, mut stream: TcpStream) -> io::Result<()> {
        let head = peek_head(&stream)?;
        let target = head.split(' ').nth(1).unwrap_or_default();
        let is_websocket = head.to_lowercase().contains("upgrade: websocket");
        if is_websocket && target == self.secret_path {
            return self.connect(stream, &self.socket_url);
        }
        let (status, body) = match &self.upstream {
            // HTTP has no request without a path, and servers refuse one.
            Some(_) if !target.starts_with('/') => (400, String::new()),
            Some(upstream) if is_websocket => return self.connect(stream, &format!("ws{upstream}{target}")),
            // The other pages of DevTools list the user's tabs, or open and close them.
            Some(upstream)
                if !regex!(r"/json(?:/(?:list|new|close|activate)|/?(?:\?|$))").is_match(target) =>
            {
                self.discover(&format!("http{upstream}{target}"))
            }
            _ => (404, String::new()),
        };
        stream.read_exact(&mut vec![0; head.len()])?;
        let headers = format!("Content-Length: {}\r\nConnection: close", body.len());
        stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\n\r\n{body}").as_bytes())
    }

    /// Passes a request on. If the answer names the browser's socket, Hermes is told the relay's.
    fn discover(&self, url: &str) -> (u16, String) {
        match Request::get(url).send(Deadline::after(socket::SERVICE_LIMIT)) {
            Ok(answer) if answer.json()["webSocketDebuggerUrl"].is_string() => {
                (answer.status, json!({"webSocketDebuggerUrl": self.secret_url()}).to_string())
            }
            Ok(answer) => (answer.status, String::new()),
            Err(_) => (502, String::new()),
        }
    }

    fn connect(&self, stream: TcpStream, browser: &str) -> io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let client = tokio::net::TcpStream::from_std(stream)?;
            pass_messages(client, browser, &self.filter).await.map_err(io::Error::other)
        })
    }
}

/// The head of the request, which stays in the stream.
fn peek_head(stream: &TcpStream) -> io::Result<String> {
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    let mut bytes = vec![0; HEAD_LIMIT];
    let head = Deadline::after(socket::STEP_LIMIT).retry(|| {
        let length = stream.peek(&mut bytes).ok()?;
        let end = memchr::memmem::find(&bytes[..length], b"\r\n\r\n")?;
        String::from_utf8(bytes[..end + 4].to_vec()).ok()
    });
    head.ok_or_else(|| io::ErrorKind::TimedOut.into())
}

async fn pass_messages(
    client: tokio::net::TcpStream,
    browser: &str,
    filter: &Filter,
) -> tungstenite::Result<()> {
    let (mut browser, _) = connect_async(browser).await?;
    let mut client = accept_async(client).await?;
    loop {
        let (from_client, message) = match select(client.next(), browser.next()).await {
            Either::Left((message, _)) => (true, message),
            Either::Right((message, _)) => (false, message),
        };
        let Some(message) = message.transpose()? else { return Ok(()) };
        let Ok(message @ Value::Object(_)) = serde_json::from_slice(&message.into_data()) else { continue };
        match if from_client { filter.outgoing(message) } else { filter.incoming(message) } {
            Delivery::ToBrowser(message) => browser.send(Message::text(message.to_string())).await?,
            Delivery::ToClient(message) => client.send(Message::text(message.to_string())).await?,
            Delivery::Dropped => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unusual_address_keeps_all_but_its_host_and_port() {
        let stand_in = |written| mirror(written, ([127, 0, 0, 1], 7).into()).map(|(address, _)| address);
        for (written, expected) in [
            ("wss://host:3000?token=a", "ws://127.0.0.1:7?token=a"),
            ("https://host/cdp/?a=b c", "http://127.0.0.1:7/cdp/?a=b c"),
            ("WS://host:1/devtools/browser/a", "WS://127.0.0.1:7/devtools/browser/a"),
            ("9222", "7"),
        ] {
            assert_eq!(stand_in(written).as_deref(), Some(expected));
        }
        for usual in ["http://host:9222/", "ws://host:9222", "wss://host/devtools/browser/a-1"] {
            assert_eq!(stand_in(usual), None);
        }
    }
}
