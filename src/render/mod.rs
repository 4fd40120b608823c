//! A redacted report as text, JSON or Markdown, and the catalog's pages.

pub mod explain;
pub mod markdown;
pub mod text;

use crate::redact::Redacted;
use crate::report::Report;

const WIDTH: usize = 80;

pub fn json(report: &Redacted) -> String {
    format!("{:#}\n", serde_json::json!(&**report as &Report))
}

/// `text` broken into lines, the first after `first` and the rest after `rest`. Paths stay whole.
fn wrap(text: &str, first: &str, rest: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(first).subsequent_indent(rest);
    textwrap::fill(text, options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
        + "\n"
}
