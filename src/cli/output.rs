//! Standard output and standard error.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::ColorChoice;

use crate::redact::printable;
use crate::render::{self, Terminal};
use crate::sys::os;

/// The exit code for wrong usage, and for the doctor's own error.
pub const OWN_ERROR: u8 = 2;
const LEAST_WIDTH: u16 = 30;

/// In a pipe, the width is that of `COLUMNS`, or else the usual one.
pub fn terminal() -> Terminal {
    let measured = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    let width = measured.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).filter(|&width| width > 0);
    Terminal {
        width: width.unwrap_or(Terminal::default().width).max(LEAST_WIDTH),
        shows_unicode: os::shows_unicode(),
    }
}

pub fn fit_json(json: String) -> String {
    if os::shows_unicode() { json } else { render::json::in_ascii(&json) }
}

pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "hermes-browser: {}", printable(message));
}

/// A reader that has seen enough is no error.
pub fn print(text: &str, color: ColorChoice) -> Result<()> {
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
