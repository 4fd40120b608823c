//! `hermes-browser page`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::channel::{self, Message};
use super::check_args::{DEFAULT_TIMEOUT, SelectionArgs, WithoutEcho, seconds, web_url};
use super::output::{self, Extent};
use super::output_args::TextArgs;
use super::progress::Progress;
use super::{debug, usage};
use crate::collect::{Run, Session};
use crate::facts::{Facts, Options, VisitRequest};
use crate::redact::{Redacted, Redactor};
use crate::sys::replace;
use crate::{diagnose, render, trials};

#[derive(Debug, Args)]
pub struct PageArgs {
    /// The address of a page
    #[arg(value_name = "URL", required = true, value_parser = WithoutEcho(web_url))]
    pub urls: Vec<String>,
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
    /// Let a cloud provider open one short session for each page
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
            timeout: self.timeout,
            ..Options::default()
        }
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.screenshot.is_none() || self.urls.len() == 1, "--screenshot takes one page at a time");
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
    let options = args.options();
    let session = Session::open(&options)?;

    let mut reports = Vec::new();
    for url in &args.urls {
        let (takes_picture, uses_logins) = (args.screenshot.is_some(), args.logins);
        let visit = Some(VisitRequest { url: url.clone(), keeps_text: true, takes_picture, uses_logins });
        let facts = collect(&session, &Options { visit, ..options.clone() })?;
        let report = Redactor::learn(&facts).redact(diagnose::judge_page(&facts));
        show(&report, args, reports.is_empty())?;
        reports.push(report);
        if let Some(file) = &args.screenshot {
            save_picture(&facts, file)?;
        }
    }
    Ok(exit_code(&reports))
}

pub fn exit_code(reports: &[Redacted]) -> u8 {
    let answers: Vec<_> = reports.iter().map(|report| report.page.as_ref()?.readable).collect();
    if answers.contains(&Some(false)) {
        1
    } else if answers.contains(&None) {
        3
    } else {
        0
    }
}

fn collect(session: &Session, options: &Options) -> Result<Facts> {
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
