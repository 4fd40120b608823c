//! Standard output, and the files that a command is asked to write.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::ColorChoice;

use crate::sys::replace;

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
    print(&format!("{}\n", crate::redact::printable(&line.to_string())), ColorChoice::Auto)
}

/// Replaces `path` in one step with a file that only its owner can read.
pub fn save(path: &Path, text: &str) -> io::Result<()> {
    replace::write_private(&std::path::absolute(path)?, text.as_bytes())
}
