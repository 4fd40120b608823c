//! The line between the doctor on a host and the one that it has started in a container.
//!
//! The one inside has no terminal and writes none of the caller's files. It sends what it would print or
//! save as a [`Message`], and the host trusts that no more than a saved report.

use std::io::{self, BufRead, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::facts::FromHost;
use crate::redact::Redacted;
use crate::render::{self, Terminal};
use crate::report::page::PageView;
use crate::sys::os;

/// The only argument of the doctor inside. `container/loader.py` passes it.
pub const FLAG: &str = "--in-container";
/// A line to the host has a limit, so a picture goes in parts of this size.
const PICTURE_PART: usize = 1 << 20;
const HEARTBEAT: Duration = Duration::from_secs(5);

/// The host's first line.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The caller's command line.
    pub arguments: Vec<String>,
    pub from_host: FromHost,
    pub terminal: Terminal,
    /// Whether the host has a person at a terminal.
    pub can_ask: bool,
    /// Present once the host has restarted the container for a fix.
    pub restarted: Option<Restarted>,
}

#[derive(Serialize, Deserialize)]
pub struct Restarted {
    /// What came with [`Message::Restart`].
    pub journal: Value,
    pub command: String,
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Message {
    /// Nothing new, but the doctor is at work.
    Alive {},
    Progress(String),
    /// For standard output, and for standard error.
    Text(String),
    Aside(String),
    Document {
        json: Value,
        is_one_line: bool,
    },
    /// The host answers with `true` or `false`.
    Question(String),
    /// The same, once the person has pressed Enter.
    Pause {},
    Report {
        report: Value,
        page: Option<Box<PageView>>,
    },
    Ticket(Value),
    /// The next part of a PNG file, in base64.
    Picture(String),
    /// A fix needs the container restarted. This is its journal, to go on with afterwards.
    Restart(Value),
    Exit(u8),
}

impl Message {
    pub fn report(report: &Redacted) -> Self {
        Self::Report { report: json!(render::with_commands(report)), page: report.page.clone().map(Box::new) }
    }
}

pub struct Channel {
    pub request: Request,
    answers: Mutex<Receiver<String>>,
}

static CHANNEL: OnceLock<Channel> = OnceLock::new();

/// Present in a doctor that a host has started in a container.
pub fn get() -> Option<&'static Channel> {
    CHANNEL.get()
}

/// Greets the host, and reads its request.
pub fn open() -> Result<&'static Channel> {
    write_line(&json!({"version": env!("CARGO_PKG_VERSION")}));
    // A launch of ours must not cost the bot its life in a container with little memory.
    os::yield_memory_first();
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        // An engine passes on no signal. The end of the input is the only sign of Ctrl-C on the host.
        os::interrupt_self();
    });
    thread::spawn(|| {
        loop {
            thread::sleep(HEARTBEAT);
            write_line(&json!(Message::Alive {}));
        }
    });
    let request = serde_json::from_str(&lines.recv()?).context("the host's request cannot be read")?;
    Ok(CHANNEL.get_or_init(|| Channel { request, answers: Mutex::new(lines) }))
}

impl Channel {
    #[expect(clippy::unused_self, reason = "only an open channel may be written to")]
    pub fn send(&self, message: &Message) {
        write_line(&json!(message));
    }

    pub fn send_picture(&self, picture: &[u8]) {
        for part in picture.chunks(PICTURE_PART) {
            self.send(&Message::Picture(BASE64_STANDARD.encode(part)));
        }
    }

    pub fn ask(&self, question: &Message) -> bool {
        self.send(question);
        self.answers.lock().is_ok_and(|answers| answers.recv().is_ok_and(|answer| answer == "true"))
    }
}

/// A host that has gone is noticed by the end of the input.
fn write_line(message: &Value) {
    let _ = io::stdout().lock().write_all(format!("{message}\n").as_bytes());
}
