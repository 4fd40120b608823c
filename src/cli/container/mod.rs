//! The commands, for a Hermes in a container. The doctor runs inside, and the host shows what comes back.

mod relay;
mod reports;

use std::time::Duration;

use anyhow::{Result, bail};
use clap::ColorChoice;

use self::relay::{Answer, Relay};
pub use self::reports::{doctor, examine_all};
use super::fix::{self, FixArgs};
use super::output::{self, OWN_ERROR};
use super::page::{self, PageArgs};
use super::ticket::TicketWriter;
use crate::container::{Choice, Place};
use crate::facts::{NoEntry, Options, Selection};
use crate::{redact, render};

/// More than any fix takes, with its downloads and its questions.
const LONGEST_COMMAND: Duration = Duration::from_hours(4);

pub fn page(choice: &Choice, args: &PageArgs) -> Result<u8> {
    args.check()?;
    let options = args.options();
    let writer = args.report.as_ref().map(TicketWriter::prepare).transpose()?;
    let visited = Relay::to(choice, options.timeout).and_then(|relay| {
        let mut answer = relay.run()?;
        Ok((reports::received(&relay, &mut answer, &options)?, answer))
    });
    let (reports, Answer { picture, ticket, .. }) = visited.unwrap_or_else(|why| {
        let pages = args.urls.iter().map(|url| reports::of_unvisited_page(why.clone(), url, &options));
        (pages.collect(), Answer::default())
    });
    for (number, report) in reports.iter().enumerate() {
        page::show(report, args, number == 0)?;
    }
    if let Some(file) = &args.screenshot
        && !picture.is_empty()
    {
        page::write_picture(&picture, file)?;
    }
    if let Some((writer, ticket)) = writer.zip(ticket) {
        writer.write(&redact::reopen(ticket)?, args.notice())?;
    }
    let answers: Vec<_> = reports.iter().map(page::answer).collect();
    Ok(if answers.len() == args.urls.len() { page::exit_code(&answers) } else { OWN_ERROR })
}

pub fn fix(choice: &Choice, options: &Options, args: &FixArgs) -> Result<u8> {
    let fixed = Relay::to(choice, LONGEST_COMMAND).and_then(|relay| relay.with_consent(args.consent()).run());
    match fixed {
        Ok(answer) => {
            say_siblings(choice);
            Ok(answer.exit_code)
        }
        Err(why) => fix::give_up(&reports::of_obstacle(why, &options.selection), args),
    }
}

/// For a command that prints no report.
pub fn forward(choice: &Choice, selection: &Selection) -> Result<u8> {
    match Relay::to(choice, LONGEST_COMMAND).and_then(|relay| relay.run()) {
        Ok(answer) => Ok(answer.exit_code),
        Err(why) => explain(why, selection),
    }
}

fn explain(why: NoEntry, selection: &Selection) -> Result<u8> {
    let report = reports::of_obstacle(why, selection);
    output::print(&render::text::findings(&report, output::terminal(), false).concat(), ColorChoice::Auto)?;
    bail!("the command could not be run in Hermes's container")
}

fn say_siblings(choice: &Choice) {
    let Place::Container { chosen, group } = &choice.place else { return };
    for sibling in group.0.iter().filter(|member| member.id != chosen.id) {
        let name = &sibling.name;
        output::say_aside(&format!(
            "The container {name} runs the same Hermes. Add --container {name} to fix it."
        ));
    }
}
