//! The pages that the doctor serves to itself on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::random_word;
use crate::facts::{StepError, ensure};

const PAGES: [(&str, &str); 8] = [
    ("load", "<h1>MARKER</h1>"),
    ("workflow", include_str!("workflow.html")),
    // To a browser, localhost and 127.0.0.1 are different sites.
    ("frames", r#"<h1>outer</h1><iframe src="http://localhost:PORT/inner"></iframe>"#),
    ("inner", "<h1>MARKER</h1>"),
    (
        "far",
        r#"<h1 id=said>far</h1><div style="height: 3000px"></div>
        <button id=press onclick="said.textContent = 'pressed-MARKER'">Press</button>"#,
    ),
    (
        "confirm",
        r#"<h1 id=said>confirm</h1>
        <button id=press onclick="confirm('hermes-browser'); said.textContent = 'answered-MARKER'">Press</button>"#,
    ),
    ("login", "<h1>welcome-MARKER</h1><script>document.cookie = 'member=MARKER; max-age=600'</script>"),
    (
        "account",
        "<h1 id=who></h1><script>who.textContent = 'is ' + document.cookie.replaceAll('=', '-')</script>",
    ),
];

/// Serves until the process ends. The marker is in no URL, so only a loaded page can show it.
#[derive(Debug, Clone)]
pub struct Fixture {
    port: u16,
    pub marker: String,
}

impl Fixture {
    pub fn serve() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let fixture = Self { port: listener.local_addr()?.port(), marker: format!("proof{}", random_word()) };
        let server = fixture.clone();
        thread::Builder::new().spawn(move || {
            // Browsers open connections that they never use, so each gets a thread.
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                let _ = thread::Builder::new().spawn(move || server.answer(&stream));
            }
        })?;
        Ok(fixture)
    }

    /// Unique to this run: some servers switch to a tab that already shows a URL instead of loading it.
    pub fn url(&self, page: &str) -> String {
        format!("http://127.0.0.1:{}/{page}?run={}", self.port, std::process::id())
    }

    /// Has `read` open the marker page: on loopback for a browser that can reach it, and otherwise inline.
    ///
    /// A list of allowed sites may leave loopback out. That is no fault, so the inline page is tried then.
    pub fn load_marker(
        &self,
        can_reach_loopback: bool,
        mut read: impl FnMut(&str) -> Result<String, StepError>,
    ) -> Result<(), StepError> {
        let is_not_listed = |error: &StepError| {
            let error = error.to_string();
            ["ERR_BLOCKED_BY", "not in the allowed", "is blocked by"].iter().any(|sign| error.contains(sign))
        };
        let inline = format!(
            "data:text/html;base64,{}",
            BASE64_STANDARD.encode(self.page("load").unwrap_or_default())
        );
        let text = match read(&if can_reach_loopback { self.url("load") } else { inline.clone() }) {
            Err(error) if is_not_listed(&error) => read(&inline).map_err(|_| {
                StepError::Unsupported(format!(
                    "your list of sites does not allow the doctor's page ({error})"
                ))
            }),
            other => other,
        };
        ensure(text?.contains(&self.marker), "the page opened, but its text did not come back")
    }

    fn page(&self, name: &str) -> Option<String> {
        let (_, body) = PAGES.iter().find(|(page, _)| *page == name)?;
        let body = body.replace("MARKER", &self.marker).replace("PORT", &self.port.to_string());
        Some(format!("<!doctype html><title>hermes-browser</title><link rel=icon href=data:,>{body}"))
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        let lines = BufReader::new(stream.take(64 << 10)).lines().map_while(Result::ok);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        // A browser would take an answer on an idle connection for that of its next request.
        let Some(line) = request.first() else { return Ok(()) };
        let page = line.split(['?', ' ']).nth(1).and_then(|path| self.page(path.rsplit('/').next()?));
        let (status, body) = page.map_or(("404 Not Found", String::new()), |page| ("200 OK", page));
        let headers =
            format!("Content-Type: text/html\r\nContent-Length: {}\r\nConnection: close", body.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
    }
}
