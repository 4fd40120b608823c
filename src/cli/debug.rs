//! `--debug`: what the doctor ran and decided.
//!
//! A line can be shown only once the secrets are known, so the lines wait until the facts are in.

use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use log::{LevelFilter, Log, Metadata, Record};

use super::output;
use crate::redact::Redactor;

static LOG: LazyLock<DebugLog> =
    LazyLock::new(|| DebugLog { started: Instant::now(), lines: Mutex::default() });

struct DebugLog {
    started: Instant,
    lines: Mutex<Vec<String>>,
}

impl Log for DebugLog {
    /// The libraries' own lines would hold headers and page content.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata())
            && let Ok(mut lines) = self.lines.lock()
        {
            lines.push(format!("debug {:6.3} s  {}", self.started.elapsed().as_secs_f64(), record.args()));
        }
    }

    fn flush(&self) {}
}

pub fn enable() {
    if log::set_logger(&*LOG).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

/// Writes the waiting lines to stderr.
pub fn print(redactor: impl FnOnce() -> Redactor) {
    let lines = LOG.lines.lock().map(|mut lines| std::mem::take(&mut *lines)).unwrap_or_default();
    if !lines.is_empty() {
        output::say_aside(&redactor().mask(&lines.join("\n")));
    }
}
