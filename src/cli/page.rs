//! `hermes-browser page`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::channel::{self, Message};
use super::check_args::{DEFAULT_TIMEOUT, SelectionArgs, WithoutEcho, seconds, web_url};
use super::output::{self, Extent};
use super::output_args::{Notice, TextArgs, Ticket, ticket};
use super::progress::Progress;
use super::ticket::TicketWriter;
use super::{debug, usage};
use crate::collect::{Run, Session};
use crate::facts::{Facts, Options, VisitRequest};
use crate::redact::{Audience, Redacted, Redactor};
use crate::sys::replace;
use crate::{diagnose, render, trials};

/// One browser visits so many pages. Their texts are all in memory until it is done.
const PAGES_AT_ONCE: usize = 20;

#[derive(Debug, Args)]
pub struct PageArgs {
    /// The address of a page
    #[arg(value_name = "URL", required = true, value_parser = WithoutEcho(web_url))]
    pub urls: Vec<String>,
    /// Say whether this text reaches the model, and exit 1 if not; case and spacing do not count
    #[arg(long, value_name = "TEXT", value_parser = wanted_text)]
    find: Option<String>,
    /// Print the whole text that the model gets
    #[arg(long)]
    full: bool,
    /// Also write an anonymised ticket (.md or .json), with no text of the page
    #[arg(long, value_name = "FILE", value_parser = ticket)]
    pub report: Option<Ticket>,
    /// Visit as the bot, with its logins
    #[arg(long)]
    logins: bool,
    /// Save a picture of the page as a PNG file
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
    /// Print JSON; for several pages, one document on each line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    text: TextArgs,
    /// Let a cloud provider open one short session
    #[arg(long)]
    allow_paid: bool,
    /// The limit for each page
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value = DEFAULT_TIMEOUT.as_secs().to_string())]
    timeout: Duration,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Open it as the bot on this platform would, such as cli or telegram
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Open it as a restarted gateway would
    #[arg(long)]
    preflight: bool,
}

impl PageArgs {
    pub fn options(&self) -> Options {
        Options {
            selection: self.selection.clone().into(),
            platform: self.platform.clone(),
            preflight: self.preflight,
            allow_paid: self.allow_paid,
            timeout: self.timeout * u32::try_from(self.urls.len().min(PAGES_AT_ONCE)).unwrap_or(1),
            ..Options::default()
        }
    }

    fn request(&self, urls: Vec<String>) -> VisitRequest {
        VisitRequest {
            urls,
            time_for_each: self.timeout,
            wanted: self.find.clone(),
            keeps_text: true,
            keeps_whole_text: self.full,
            takes_picture: self.screenshot.is_some(),
            uses_logins: self.logins,
        }
    }

    pub fn notice(&self) -> Notice {
        if self.json { Notice::Aside } else { Notice::InOutput }
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.screenshot.is_none() || self.urls.len() == 1, "--screenshot takes one page at a time");
        ensure!(self.report.is_none() || self.urls.len() == 1, "--report takes one page at a time");
        match &self.screenshot {
            Some(file) if channel::get().is_none() => {
                replace::check_replaceable(file).with_context(|| unwritable(file))
            }
            _ => Ok(()),
        }
    }
}

pub fn run(args: &PageArgs) -> Result<u8> {
    args.check()?;
    let ticket = args.report.as_ref().map(TicketWriter::prepare).transpose()?;
    let session = Session::open(&args.options())?;
    let (mut answers, mut last) = (Vec::new(), None);
    while answers.len() < args.urls.len() {
        let urls = args.urls[answers.len()..].iter().take(PAGES_AT_ONCE).cloned().collect::<Vec<_>>();
        let facts =
            collect(&session, &Options { visit: Some(args.request(urls.clone())), ..args.options() })?;
        // A page can leave the browser waiting. The pages after it get a new one.
        let visited = facts.serving().setup.visits().1.len();
        for place in 0..if visited == 0 { urls.len() } else { visited } {
            let facts = last.insert(facts.for_page(place));
            let report = Redactor::learn(facts).redact(diagnose::judge_page(facts));
            show(&report, args, answers.is_empty())?;
            answers.push(answer(&report));
        }
    }
    if let Some((file, facts)) = args.screenshot.as_ref().zip(last.as_ref()) {
        save_picture(facts, file)?;
    }
    if let Some((ticket, facts)) = ticket.zip(last) {
        ticket.write(&for_ticket(facts), args.notice())?;
    }
    Ok(exit_code(&answers))
}

/// The report of `doctor --url`, which has the same findings and none of the page's text.
fn for_ticket(mut facts: Facts) -> Redacted {
    facts.options.visit.iter_mut().for_each(|request| request.keeps_text = false);
    Redactor::learn(&facts).anonymising(&facts, Audience::Ticket).redact(diagnose::judge(&facts))
}

/// With `--find`, the question is about that text.
pub fn answer(report: &Redacted) -> Option<bool> {
    let page = report.page.as_ref()?;
    page.find.as_ref().map_or(page.readable, |search| search.found)
}

fn wanted_text(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the text is empty") } else { Ok(text.to_owned()) }
}

pub fn exit_code(answers: &[Option<bool>]) -> u8 {
    if answers.contains(&Some(false)) {
        1
    } else if answers.contains(&None) {
        3
    } else {
        0
    }
}

pub fn collect(session: &Session, options: &Options) -> Result<Facts> {
    let progress = Progress::on_stderr();
    let show = |activity: &str| progress.show(activity);
    let run = Run::new(options, &show);
    let mut facts = session.facts(&run)?;
    usage::check_names(options, &facts)?;
    trials::find_causes(&run, &mut facts)?;
    debug::print(|| Redactor::learn(&facts));
    Ok(facts)
}

pub fn show(report: &Redacted, args: &PageArgs, is_first: bool) -> Result<()> {
    if let Some(channel) = channel::get() {
        channel.send(&Message::report(report));
        return Ok(());
    }
    if args.json {
        let extent = if args.urls.len() == 1 { Extent::OneProfile } else { Extent::AllProfiles };
        output::print_json(&render::page::json(report), extent)?;
    } else {
        let text = render::page::text(report, output::terminal(), args.text.verbose);
        output::print(&if is_first { text } else { format!("\n{text}") }, args.text.color)?;
    }
    Ok(())
}

/// The picture may show what only a logged-in user sees, so the file is private.
pub fn write_picture(picture: &[u8], file: &Path) -> Result<()> {
    if let Some(channel) = channel::get() {
        channel.send_picture(picture);
        return Ok(());
    }
    replace::write_private(&std::path::absolute(file)?, picture).with_context(|| unwritable(file))
}

fn unwritable(file: &Path) -> String {
    format!("cannot write the screenshot to {}", file.display())
}

fn save_picture(facts: &Facts, file: &Path) -> Result<()> {
    match diagnose::picture(facts) {
        Some(Ok(picture)) => write_picture(picture, file)?,
        Some(Err(error)) => {
            output::complain(&Redactor::learn(facts).mask(&format!("the screenshot failed: {error}")));
        }
        None => {
            output::complain("no screenshot was taken, because this browser showed no page to the doctor");
        }
    }
    Ok(())
}
