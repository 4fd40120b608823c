//! `hermes-browser page`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::check_args::{DEFAULT_TIMEOUT, SelectionArgs, WithoutEcho, seconds, web_url};
use super::output::{self, Extent};
use super::output_args::TextArgs;
use super::progress::Progress;
use super::{debug, usage};
use crate::collect::{Run, Session};
use crate::facts::{Facts, Options, VisitRequest};
use crate::redact::Redactor;
use crate::sys::replace;
use crate::{diagnose, render, trials};

#[derive(Debug, Args)]
pub struct PageArgs {
    /// The address of a page
    #[arg(value_name = "URL", required = true, value_parser = WithoutEcho(web_url))]
    urls: Vec<String>,
    /// Visit as the bot, with its logins
    #[arg(long)]
    logins: bool,
    /// Save a picture of the page as a PNG file
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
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

pub fn run(args: &PageArgs) -> Result<u8> {
    ensure!(args.screenshot.is_none() || args.urls.len() == 1, "--screenshot takes one page at a time");
    if let Some(file) = &args.screenshot {
        replace::check_replaceable(file)
            .with_context(|| format!("cannot write the screenshot to {}", file.display()))?;
    }
    let options = Options {
        selection: args.selection.clone().into(),
        platform: args.platform.clone(),
        preflight: args.preflight,
        allow_paid: args.allow_paid,
        timeout: args.timeout,
        ..Options::default()
    };
    let session = Session::open(&options)?;

    let mut answers = Vec::new();
    for url in &args.urls {
        let (takes_picture, uses_logins) = (args.screenshot.is_some(), args.logins);
        let visit = Some(VisitRequest { url: url.clone(), keeps_text: true, takes_picture, uses_logins });
        let facts = collect(&session, &Options { visit, ..options.clone() })?;
        answers.push(show(&facts, args, answers.is_empty())?);
        if let Some(file) = &args.screenshot {
            save_picture(&facts, file)?;
        }
    }
    Ok(if answers.contains(&Some(false)) {
        1
    } else if answers.contains(&None) {
        3
    } else {
        0
    })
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

/// Prints one page, and returns whether the bot can read it.
fn show(facts: &Facts, args: &PageArgs, is_first: bool) -> Result<Option<bool>> {
    let report = Redactor::learn(facts).redact(diagnose::judge_page(facts));
    if args.json {
        let extent = if args.urls.len() == 1 { Extent::OneProfile } else { Extent::AllProfiles };
        output::print_json(&render::page::json(&report), extent)?;
    } else {
        let text = render::page::text(&report, output::terminal(), args.text.verbose);
        output::print(&if is_first { text } else { format!("\n{text}") }, args.text.color)?;
    }
    Ok(report.page.as_ref().and_then(|page| page.readable))
}

/// The picture may show what only a logged-in user sees, so the file is private.
fn save_picture(facts: &Facts, file: &Path) -> Result<()> {
    match diagnose::picture(facts) {
        Some(Ok(picture)) => replace::write_private(&std::path::absolute(file)?, picture)
            .with_context(|| format!("cannot write the screenshot to {}", file.display()))?,
        Some(Err(error)) => {
            output::complain(&Redactor::learn(facts).mask(&format!("the screenshot failed: {error}")));
        }
        None => {
            output::complain("no screenshot was taken, because this browser showed no page to the doctor");
        }
    }
    Ok(())
}
