//! A redacted report as text, JSON or Markdown, and the catalog's pages.

pub mod explain;
pub mod markdown;
pub mod plan;
pub mod text;

use crate::redact::{self, Redacted};
use crate::remedy::shell;
use crate::report::{Action, Report};

const WIDTH: usize = 80;

pub fn json(report: &Redacted) -> String {
    format!("{:#}\n", serde_json::json!(with_commands(report)))
}

/// Writes the redacted actions as commands. One that lost a secret to the mask gives way to `fix`.
fn with_commands(report: &Redacted) -> Report {
    let mut report = Report::clone(report);
    let caller = report.shell.clone();
    let commands = |action: &Action| {
        if redact::holds_secret(action) {
            vec![shell::fix_command(&caller)]
        } else {
            shell::commands(action, &caller)
        }
    };
    for remedy in report.remedies_mut() {
        remedy.commands = remedy.actions.iter().flat_map(commands).collect();
        remedy.commands.dedup();
    }
    report
}

/// `text` broken into lines, the first after `first` and the rest after `rest`. Paths stay whole.
fn wrap(text: &str, first: &str, rest: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(first).subsequent_indent(rest);
    textwrap::fill(text, options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
        + "\n"
}
