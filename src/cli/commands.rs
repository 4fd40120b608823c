//! Each command, from parsed arguments to an exit code.

use super::args::Command;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::{ColorChoice, CommandFactory};

use super::args::{Cli, OutputArgs};
use super::progress::Progress;
use crate::facts::{Options, Selection};
use crate::redact::{self, Redactor};
use crate::remedy::advice::Advice;
use crate::remedy::apparmor;
use crate::report::{self, Code};
use crate::sys::{deadline, system};
use crate::{collect, diagnose, render};

pub fn run(cli: Cli) -> Result<u8> {
    let text = match cli.command {
        Command::Doctor { output, options } => return examine(&options, &output),
        Command::Explain { code: None } => render::explain::index(),
        Command::Explain { code: Some(name) } => render::explain::page(Code::named(&name)?),
        Command::ApparmorProfile(selection) => apparmor_profile(&selection)?,
        Command::Schema => report::schema(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hermes-browser", &mut script);
            String::from_utf8(script)?
        }
    };
    print(&text, ColorChoice::Auto)?;
    Ok(0)
}

fn examine(options: &Options, output: &OutputArgs) -> Result<u8> {
    let facts = interruptible(|| collect::gather(options, &Progress::on_stderr()))?;
    let report = diagnose::judge(&facts);
    let code = report.exit_code(output.strict);
    let redactor = Redactor::learn(&facts);

    let shown = redactor.redact(report.clone());
    let text = if output.json {
        render::json(&shown)
    } else {
        render::text::render(&shown, &facts.target.env.home(), output.verbose)
    };
    print(&text, output.color)?;

    if let Some(ticket) = &output.report {
        let anonymous = redactor.anonymising(&facts).redact(report);
        let text =
            if ticket.is_json { render::json(&anonymous) } else { render::markdown::render(&anonymous) };
        save(&ticket.path, &text)
            .with_context(|| format!("cannot write the report to {}", ticket.path.display()))?;
    }
    Ok(code)
}

fn apparmor_profile(selection: &Selection) -> Result<String> {
    let (target, setup) = interruptible(|| collect::glance(selection))?;
    let browser = setup
        .browser
        .launched
        .as_ref()
        .context("Hermes has no local browser; run `hermes-browser doctor`")?;
    let profile = apparmor::Profile::for_browser(browser)?;
    if let Some(warning) = profile.warning() {
        let _ = writeln!(io::stderr(), "warning: {}", redact::printable(&warning));
    }
    Ok(profile.render(&Advice::new(&target, &system::read(&target.env), &setup)))
}

/// Lets `work` clean up after a signal, and then dies of that signal, as the shell expects.
fn interruptible<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    deadline::catch_signals()?;
    let outcome = work();
    if let Some(signal) = deadline::interruption() {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    outcome
}

/// A reader that has seen enough is no error.
fn print(text: &str, color: ColorChoice) -> Result<()> {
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

/// Replaces `path` in one step with a file that only its owner can read.
fn save(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
