//! Writes the file of `--report`.
//!
//! Root gives up its rights before it examines a user's Hermes, and could then no longer write where its
//! caller can. So it first starts a second process, which does nothing but wait for the text and write it.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::channel::{self, Message};
use super::output;
use super::output_args::{Notice, Ticket};
use crate::redact::Redacted;
use crate::render;
use crate::sys::child::{Child, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::replace::{self, Owner};
use crate::sys::{account, own_program};

const WRITE_LIMIT: Duration = Duration::from_secs(30);

pub struct TicketWriter<'a> {
    ticket: &'a Ticket,
    as_root: Option<Child>,
}

impl<'a> TicketWriter<'a> {
    pub fn prepare(ticket: &'a Ticket) -> Result<Self> {
        if channel::get().is_some() {
            return Ok(Self { ticket, as_root: None });
        }
        replace::check_replaceable(&ticket.path).with_context(|| failure(&ticket.path))?;
        if !account::is_root() {
            return Ok(Self { ticket, as_root: None });
        }
        let mut command = Command::new(own_program::running());
        command.args(["save-ticket", "--"]).arg(&ticket.path);
        let writer = Child::spawn(&mut command, Guard::None).context("cannot prepare to write the report")?;
        Ok(Self { ticket, as_root: Some(writer) })
    }

    pub fn write(self, report: &Redacted, notice: Notice) -> Result<()> {
        if let Some(channel) = channel::get() {
            channel.send(&Message::Ticket(json!(render::with_commands(report))));
            return Ok(());
        }
        let news =
            format!("The ticket was written to {}. Read it before you post it.", self.ticket.path.display());
        self.save(report)?;
        match notice {
            Notice::None => {}
            Notice::InOutput => output::say(format!("\n{news}"))?,
            Notice::Aside => output::say_aside(&news),
        }
        Ok(())
    }

    fn save(self, report: &Redacted) -> Result<()> {
        let Ticket { path, is_json } = self.ticket;
        let text = if *is_json { render::json::document(report) } else { render::markdown::render(report) };
        let Some(mut writer) = self.as_root else {
            return replace::write_private(&std::path::absolute(path)?, text.as_bytes())
                .with_context(|| failure(path));
        };
        writer.send(&json!(text));
        let output = writer.wait(Deadline::after(WRITE_LIMIT));
        if output.succeeded() {
            return Ok(());
        }
        match output.stderr.trim().strip_prefix("hermes-browser: ") {
            Some(why) => bail!("{why}"),
            None => bail!("{}: its writer {output}", failure(path)),
        }
    }
}

/// The second process. The ticket belongs to sudo's user, or else to the owner of its folder.
pub fn save_from_input(path: &Path) -> Result<u8> {
    // Without a whole text, the doctor has ended early and there is nothing to write.
    let Ok(Value::String(text)) = serde_json::from_reader(io::stdin().lock()) else { return Ok(0) };
    let path = std::path::absolute(path)?;
    let (in_folder, caller) = (Owner::for_new(&path), account::sudoer());
    let caller = caller.map(|caller| Owner { uid: caller.uid, gid: caller.gid });
    let owner = caller.or(Some(in_folder).filter(|owner| owner.uid != 0)).unwrap_or_else(Owner::current);
    replace::write(&path, text.as_bytes(), 0o600, owner).with_context(|| failure(&path))?;
    Ok(0)
}

fn failure(path: &Path) -> String {
    format!("cannot write the report to {}", path.display())
}
