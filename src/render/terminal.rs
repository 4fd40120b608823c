//! What the reader's terminal can show.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use owo_colors::{OwoColorize, Style};
use serde::{Deserialize, Serialize};
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::report::LinkStatus;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Terminal {
    pub width: u16,
    pub shows_unicode: bool,
}

/// The sign of a status.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub sign: &'static str,
    style: Style,
}

impl Default for Terminal {
    fn default() -> Self {
        Self { width: 80, shows_unicode: true }
    }
}

impl Terminal {
    pub(super) fn mark(self, status: impl Into<LinkStatus>) -> Mark {
        let (sign, style) = match status.into() {
            LinkStatus::Pass => (self.either("✓", "+"), Style::new().green()),
            LinkStatus::Warn => ("!", Style::new().yellow()),
            LinkStatus::Fail => (self.either("✗", "x"), Style::new().red().bold()),
            LinkStatus::Unknown => ("?", Style::new().magenta()),
            LinkStatus::Blocked => (self.either("·", "."), Style::new().dimmed()),
            LinkStatus::Skip => ("-", Style::new().dimmed()),
        };
        Mark { sign, style }
    }

    pub(super) fn ellipsis(self) -> &'static str {
        self.either("…", "...")
    }

    pub(super) fn either(self, unicode: &'static str, ascii: &'static str) -> &'static str {
        if self.shows_unicode { unicode } else { ascii }
    }

    /// `text` broken into lines, the first after `first` and the rest after `rest`. Paths stay whole, and
    /// so do commands between backticks.
    pub fn wrap(self, text: &str, first: &str, rest: &str) -> String {
        let words = WordSeparator::Custom(|line| Box::new(words(line).map(Word::from)));
        textwrap::fill(text, self.options(first, rest).word_separator(words)) + "\n"
    }

    /// The same for a stranger's text, in which a backtick means nothing. Each line starts with `bar`.
    pub(super) fn quote(self, text: &str, bar: &str) -> String {
        textwrap::fill(text, self.options(bar, bar)) + "\n"
    }

    fn options<'a>(self, first: &'a str, rest: &'a str) -> Options<'a> {
        let options = Options::new(self.width.into()).initial_indent(first).subsequent_indent(rest);
        options.break_words(false).word_splitter(WordSplitter::NoHyphenation)
    }

    /// The same after a coloured mark, which has `indent` before it.
    pub(super) fn marked(self, indent: &str, mark: Mark, text: &str) -> String {
        mark.paint(&self.wrap(text, &format!("{indent}{} ", mark.sign), &format!("{indent}  ")))
    }

    /// Two columns without lines, of which only the second is wrapped.
    pub(super) fn columns(
        self,
        rows: impl IntoIterator<Item = [String; 2]>,
        padding: [(u16, u16); 2],
    ) -> String {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(self.width);
        table.add_rows(rows).set_constraints([ColumnConstraint::ContentWidth]);
        table.column_iter_mut().zip(padding).for_each(|(column, padding)| _ = column.set_padding(padding));
        table.trim_fmt() + "\n"
    }
}

impl Mark {
    /// Colours its first use in text that is already laid out; escapes would upset the widths.
    pub fn paint(self, text: &str) -> String {
        text.replacen(self.sign, &self.sign.style(self.style).to_string(), 1)
    }
}

/// The words of a line, each with the spaces after it. What stands between backticks is part of one word.
pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    regex!("(?:`[^`]+`|[^ ])+ *| +").find_iter(line).map(|word| word.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_in_a_sentence_is_never_wrapped() {
        let terminal = Terminal { width: 16, ..Terminal::default() };
        let text = "Now run `hermes gateway install --force`, and then wait.";
        assert_eq!(
            terminal.wrap(text, "", " "),
            "Now run\n `hermes gateway install --force`,\n and then wait.\n"
        );
        assert!(terminal.quote(text, "| ").lines().all(|line| line.len() <= 16));
    }
}
