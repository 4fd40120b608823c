//! Runs the caller's command in a container, and passes on what that sends.
//!
//! The container is not trusted. What it sends is bounded and parsed, its text is shown without control
//! characters, and the only thing that it can have done on the host is its own restart.

use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use clap::ColorChoice;
use serde_json::{Value, json};

use crate::cli::channel::{Message, Request, Restarted};
use crate::cli::fix::Consent;
use crate::cli::output::{self, Extent, OWN_ERROR};
use crate::cli::progress::Progress;
use crate::container::{self, Choice, Exec, Place, engine};
use crate::facts::{ContainerManager, FromHost, NoEntry};
use crate::redact::{Redactor, printable};
use crate::report::page::PageView;
use crate::sys::deadline::{self, Deadline};

/// Far more than the reports of a thousand profiles, or the picture of a very long page.
const SIZE_LIMIT: usize = 64 << 20;
/// More than a doctor takes to give up and clean up.
const GRACE: Duration = Duration::from_secs(20);
/// The doctor inside gives a sign of life every few seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
const HIGHEST_EXIT_CODE: u8 = 3;

pub struct Relay {
    pub from_host: FromHost,
    /// For each report, or else for the whole command.
    time_limit: Duration,
    /// Present for a fix.
    consent: Option<Consent>,
}

/// What the container has sent, beyond what was shown at once.
#[derive(Default)]
pub struct Answer {
    pub reports: Vec<(Value, Option<Box<PageView>>)>,
    pub ticket: Option<Value>,
    pub picture: Vec<u8>,
    pub exit_code: u8,
    /// The journal of a fix that waits for a restart.
    restart: Option<Value>,
    has_heard_yes: bool,
}

impl Relay {
    pub fn new(from_host: FromHost, time_limit: Duration) -> Self {
        Self { from_host, time_limit, consent: None }
    }

    /// For the container that was chosen.
    pub fn to(choice: &Choice, time_limit: Duration) -> Result<Self, NoEntry> {
        match &choice.place {
            Place::Container { chosen, group } => {
                Ok(Self::new(container::describe_for(chosen, group, &choice.others), time_limit))
            }
            Place::Unreached(why) => Err(why.clone()),
            Place::Host => Err(NoEntry::Several(Vec::new())),
        }
    }

    pub fn with_consent(self, consent: Consent) -> Self {
        Self { consent: Some(consent), ..self }
    }

    pub fn run(&self) -> Result<Answer, NoEntry> {
        let mut answer = self.enter(None)?;
        let Some(journal) = answer.restart.take() else { return Ok(answer) };
        let container = &self.from_host.container;
        let is_agreed = match self.consent {
            Some(Consent::UpTo(_)) => true,
            Some(Consent::Ask) => answer.has_heard_yes,
            Some(Consent::Withheld(_)) | None => false,
        };
        if !is_agreed || matches!(container.manager, ContainerManager::Systemd { .. }) {
            return Err(self.failure("it asked for a restart that nobody had agreed to"));
        }
        let output = engine::restart(container);
        let command = format!("{} {}", container.engine, container.restart_arguments().join(" "));
        let error = (!output.succeeded()).then(|| output.to_string());
        let answer = self.enter(Some(Restarted { journal, command, error }))?;
        if answer.restart.is_some() {
            return Err(self.failure("it asked for a second restart"));
        }
        Ok(answer)
    }

    pub fn failure(&self, why: impl std::fmt::Display) -> NoEntry {
        NoEntry::Failed { container: Box::new(self.from_host.container.clone()), why: why.to_string() }
    }

    fn enter(&self, restarted: Option<Restarted>) -> Result<Answer, NoEntry> {
        let request = Request {
            arguments: std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect(),
            from_host: self.from_host.clone(),
            terminal: output::terminal(),
            can_ask: output::can_ask(),
            restarted,
        };
        let outcome = deadline::interruptible(|| {
            let mut exec = Exec::start(&self.from_host.container)?;
            exec.send(&json!(request));
            self.listen(&mut exec).map_err(|error| self.failure(format!("{error:#}")))
        });
        outcome.map_err(|error| self.failure(error))?
    }

    fn listen(&self, exec: &mut Exec) -> anyhow::Result<Answer> {
        let (mut answer, mut size) = (Answer::default(), 0);
        let mut deadline = Deadline::after(self.time_limit + GRACE);
        let redactor = Redactor::of_variables(&self.from_host.container.variables);
        let progress = Progress::on_stderr();
        loop {
            let line = exec
                .receive(deadline.within(LONGEST_SILENCE))
                .map_err(|output| anyhow::anyhow!("the doctor inside {output}"))?;
            size += line.to_string().len();
            anyhow::ensure!(size <= SIZE_LIMIT, "it sent more than {} MiB", SIZE_LIMIT >> 20);
            let message =
                serde_json::from_value(line).map_err(|_| anyhow::anyhow!("it sent something unknown"))?;
            if !matches!(message, Message::Alive {} | Message::Progress(_)) {
                progress.clear();
            }
            match message {
                Message::Alive {} => {}
                Message::Progress(activity) => progress.show(&printable(&activity).replace('\n', " ")),
                Message::Text(text) => output::print(&redactor.mask(&text), ColorChoice::Auto)?,
                Message::Aside(text) => output::say_aside(&redactor.mask(&text)),
                Message::Document { json, is_one_line } => {
                    output::print_json(
                        &json,
                        if is_one_line { Extent::AllProfiles } else { Extent::OneProfile },
                    )?;
                }
                Message::Question(question) => {
                    let is_yes = ask(printable(&question), deadline);
                    answer.has_heard_yes |= is_yes;
                    exec.send(&is_yes.into());
                }
                Message::Pause {} => {
                    exec.send(&deadline.wait_for(output::wait_for_enter).unwrap_or(false).into());
                }
                Message::Report { report, page } => {
                    answer.reports.push((report, page));
                    deadline = Deadline::after(self.time_limit + GRACE);
                }
                Message::Ticket(ticket) => answer.ticket = Some(ticket),
                Message::Picture(part) => BASE64_STANDARD.decode_vec(part, &mut answer.picture)?,
                Message::Restart(journal) => answer.restart = Some(journal),
                Message::Exit(code) => {
                    answer.exit_code = if code > HIGHEST_EXIT_CODE { OWN_ERROR } else { code };
                    return Ok(answer);
                }
            }
        }
    }
}

/// Ctrl-C ends the wait for the answer.
fn ask(question: String, deadline: Deadline) -> bool {
    output::can_ask() && deadline.wait_for(move || output::ask(&question).unwrap_or(false)).unwrap_or(false)
}
