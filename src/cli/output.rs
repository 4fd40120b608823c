//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clap::ColorChoice;
use serde_json::json;

use super::channel::{self, Message};
use super::output_args::{Format, OutputArgs};
use crate::redact::{Redacted, Redactor, printable};
use crate::render::fleet::Entry;
use crate::render::{self, Terminal};
use crate::report::Verdict;
use crate::sys::os;

/// The exit code for wrong usage, and for the doctor's own error.
pub const OWN_ERROR: u8 = 2;
const LEAST_WIDTH: u16 = 30;

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// In a pipe, the width is that of `COLUMNS`, or else the usual one.
pub fn terminal() -> Terminal {
    if let Some(channel) = channel::get() {
        return channel.request.terminal;
    }
    let measured = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    let width = measured.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).filter(|&width| width > 0);
    Terminal {
        width: width.unwrap_or(Terminal::default().width).max(LEAST_WIDTH),
        shows_unicode: os::shows_unicode(),
    }
}

/// What a run was asked to check. With `--all`, even a single report is printed as one of many.
#[derive(Clone, Copy)]
pub enum Extent {
    OneProfile,
    AllProfiles,
}

pub fn print_reports(mut reports: Vec<Redacted>, extent: Extent, args: &OutputArgs) -> Result<()> {
    if let Some(channel) = channel::get() {
        HAS_PRINTED.store(true, Ordering::Relaxed);
        for report in &reports {
            channel.send(&Message::report(report));
        }
        return Ok(());
    }
    if args.quiet {
        reports.retain(|report| report.verdict != Verdict::Pass);
        if reports.is_empty() {
            return Ok(());
        }
    }
    let verbose = args.text.verbose;
    let text = match (args.format(), extent, &reports[..]) {
        (Format::Text, Extent::OneProfile, [report]) => render::text::render(report, terminal(), verbose),
        (Format::Text, ..) => overview(reports, verbose),
        (Format::Json, Extent::OneProfile, [report]) => fit_json(render::json::document(report)),
        (Format::Json, ..) => fit_json(reports.iter().map(render::json::line).collect()),
        (Format::Line, ..) => reports.iter().map(render::fleet::line).collect(),
        (Format::Prometheus, ..) => render::prometheus::render(&reports),
        (Format::Chat, ..) => reports.iter().map(render::chat::render).collect(),
    };
    print(&text, args.text.color)
}

/// With `--all`, it takes one line.
pub fn print_json(document: &serde_json::Value, extent: Extent) -> Result<()> {
    if let Some(channel) = channel::get() {
        HAS_PRINTED.store(true, Ordering::Relaxed);
        let is_one_line = matches!(extent, Extent::AllProfiles);
        channel.send(&Message::Document { json: document.clone(), is_one_line });
        return Ok(());
    }
    let text = match extent {
        Extent::OneProfile => format!("{document:#}\n"),
        Extent::AllProfiles => format!("{document}\n"),
    };
    print(&fit_json(text), ColorChoice::Never)
}

/// One table of all reports, and then those that need attention.
fn overview(reports: Vec<Redacted>, verbose: bool) -> String {
    let (mut parts, mut entries) = (Vec::new(), Vec::new());
    for report in reports {
        if verbose || report.verdict > Verdict::Warn {
            parts.push(render::text::render(&report, terminal(), verbose));
        }
        entries.push(Entry { source: report.hermes.home.clone(), report });
    }
    if !entries.is_empty() {
        parts.insert(0, render::fleet::table(&entries, "Home", terminal()));
    }
    parts.join("\n")
}

fn fit_json(json: String) -> String {
    if os::shows_unicode() { json } else { render::json::in_ascii(&json) }
}

/// An error can quote a program or a file, so whatever looks like a secret is masked.
pub fn complain(message: &str) {
    say_aside(&format!("hermes-browser: {}", Redactor::default().mask(message)));
}

/// The doctor's own error as JSON. It is left out after other output, where it would be a second document.
pub fn print_error(message: &str) {
    if !HAS_PRINTED.load(Ordering::Relaxed) {
        let error = json!({"error": Redactor::default().mask(message), "exit_code": OWN_ERROR});
        let _ = print_json(&error, Extent::AllProfiles);
    }
}

/// A reader that has seen enough is no error.
pub fn print(text: &str, color: ColorChoice) -> Result<()> {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    if let Some(channel) = channel::get() {
        channel.send(&Message::Text(text.to_owned()));
        return Ok(());
    }
    let choice = match color {
        ColorChoice::Auto => anstream::ColorChoice::Auto,
        ColorChoice::Always => anstream::ColorChoice::Always,
        ColorChoice::Never => anstream::ColorChoice::Never,
    };
    let mut stdout = anstream::AutoStream::new(io::stdout().lock(), choice);
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

/// Prints one line that may hold a path, and holds no setting.
pub fn say(line: impl std::fmt::Display) -> Result<()> {
    print(&format!("{}\n", printable(&line.to_string())), ColorChoice::Auto)
}

/// Prints sentences at the width of the terminal.
pub fn say_wrapped(text: &str) -> Result<()> {
    print(&terminal().wrap(&printable(text), "", ""), ColorChoice::Auto)
}

/// Prints one line on standard error.
pub fn say_aside(line: &str) {
    match channel::get() {
        Some(channel) => channel.send(&Message::Aside(line.to_owned())),
        None => _ = writeln!(io::stderr(), "{}", printable(line)),
    }
}

pub fn print_plan(lines: &[String]) -> Result<()> {
    let redactor = Redactor::default();
    let lines: Vec<_> = lines.iter().map(|line| format!("  {}\n", redactor.mask(line))).collect();
    print(&format!("\nPlan\n{}\n", lines.concat()), ColorChoice::Auto)
}

/// Whether a person is there to answer a question.
pub fn can_ask() -> bool {
    channel::get().map_or_else(
        || io::stdin().is_terminal() && io::stdout().is_terminal(),
        |channel| channel.request.can_ask,
    )
}

pub fn ask(question: &str) -> Result<bool> {
    if let Some(channel) = channel::get() {
        return Ok(channel.ask(&Message::Question(question.to_owned())));
    }
    print(&format!("{question} [y/N] "), ColorChoice::Auto)?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// False if the input has ended.
pub fn wait_for_enter() -> bool {
    match channel::get() {
        Some(channel) => channel.ask(&Message::Pause {}),
        None => io::stdin().read_line(&mut String::new()).is_ok_and(|length| length > 0),
    }
}

/// An engine's own failures have exit codes too, so a host goes by the message.
pub fn finish(code: u8) -> ExitCode {
    channel::get().inspect(|channel| channel.send(&Message::Exit(code)));
    code.into()
}
