//! Lines and replacements in a text, by byte offset, for every kind of line end.

use std::ops::Range;

use super::EditError;

pub const LINE_BREAKS: [char; 2] = ['\n', '\r'];
pub const BLANKS: [char; 2] = [' ', '\t'];

/// Replaces a range of the text. Each `\n` in the replacement becomes the file's own line end.
#[derive(Debug)]
pub struct Splice {
    range: Range<usize>,
    replacement: String,
}

impl Splice {
    pub fn replace(range: Range<usize>, replacement: impl Into<String>) -> Self {
        Self { range, replacement: replacement.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    pub fn delete(range: Range<usize>) -> Self {
        Self::replace(range, "")
    }
}

/// A text in which an offset that makes no sense gives an empty answer, never a panic.
#[derive(Debug, Clone, Copy)]
pub struct Source<'a>(pub &'a str);

impl<'a> Source<'a> {
    pub fn slice(self, range: Range<usize>) -> &'a str {
        self.0.get(range).unwrap_or_default()
    }

    pub fn before(self, at: usize) -> &'a str {
        self.slice(0..at)
    }

    pub fn after(self, at: usize) -> &'a str {
        self.slice(at..self.0.len())
    }

    /// The first line end in the text.
    pub fn newline(self) -> &'a str {
        let end = self.line_end(0);
        if end == self.0.len() { "\n" } else { self.slice(end..self.next_line(end)) }
    }

    pub fn lacks_final_newline(self) -> bool {
        !self.0.is_empty() && !self.0.ends_with(LINE_BREAKS)
    }

    pub fn line_start(self, at: usize) -> usize {
        self.before(at).rfind(LINE_BREAKS).map_or(0, |found| found + 1)
    }

    /// Where the line's text ends, before its line break.
    pub fn line_end(self, at: usize) -> usize {
        self.after(at).find(LINE_BREAKS).map_or(self.0.len(), |found| at + found)
    }

    pub fn next_line(self, at: usize) -> usize {
        let end = self.line_end(at);
        let width = if self.after(end).starts_with("\r\n") { 2 } else { 1 };
        self.0.len().min(end + width)
    }

    pub fn rest_of_line(self, at: usize) -> &'a str {
        self.slice(at..self.line_end(at))
    }

    /// The start of each line that `range` touches.
    pub fn line_starts(self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = move |&start: &usize| (start < self.0.len()).then(|| self.next_line(start));
        std::iter::successors(Some(self.line_start(range.start)), next)
            .take_while(move |&start| start < range.end)
    }

    /// `range`, widened to whole lines with their line breaks.
    pub fn whole_lines(self, range: Range<usize>) -> Range<usize> {
        self.line_start(range.start)..self.next_line(range.end)
    }

    /// The blanks at the start of the line.
    pub fn indentation(self, at: usize) -> &'a str {
        let start = self.line_start(at);
        self.slice(start..self.skip_blanks(start))
    }

    pub fn is_first_on_line(self, at: usize) -> bool {
        self.skip_blanks(self.line_start(at)) == at
    }

    pub fn skip_blanks(self, at: usize) -> usize {
        self.0.len() - self.after(at).trim_start_matches(BLANKS).len()
    }

    pub fn skip_blanks_back(self, at: usize) -> usize {
        self.before(at).trim_end_matches(BLANKS).len()
    }

    /// Where the line's text ends, before any comment and the blanks in front of it.
    pub fn content_end(self, at: usize) -> usize {
        let rest = self.rest_of_line(at);
        let mut hashes = rest.match_indices('#').map(|(found, _)| found);
        let comment = hashes.find(|&found| self.before(at + found).ends_with(char::is_whitespace));
        at + rest[..comment.unwrap_or(rest.len())].trim_end().len()
    }

    /// Adds whole lines at the end. A text that ended without a line break still does.
    pub fn append(self, lines: &str) -> Splice {
        let added = if self.lacks_final_newline() { format!("\n{lines}") } else { format!("{lines}\n") };
        Splice::insert(self.0.len(), added)
    }

    /// The text after all of the splices, which must not overlap.
    pub fn spliced(self, mut splices: Vec<Splice>) -> Result<String, EditError> {
        splices.sort_by_key(|splice| splice.range.start);
        let newline = self.newline();
        let mut result = String::with_capacity(self.0.len());
        let mut copied = 0;
        for Splice { range, replacement } in splices {
            result.push_str(self.0.get(copied..range.start).ok_or(EditError::SideEffect)?);
            result.push_str(&replacement.replace('\n', newline));
            copied = range.end;
        }
        result.push_str(self.0.get(copied..).ok_or(EditError::SideEffect)?);
        Ok(result)
    }
}
