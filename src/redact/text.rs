//! Edits that make a text fit to print.

use std::ops::Range;

use super::MASK;

const LINE_LIMIT: usize = 25;
pub const CHAR_LIMIT: usize = 2500;

/// Text from the machine, without what a terminal would act on or a reader could not see.
pub fn printable(text: &str) -> String {
    let shown = |c: char| match c {
        '\n' => Some(c),
        '\t' => Some(' '),
        _ => (!is_control(c)).then_some(c),
    };
    regex!(r"\x1b\[[0-?]*[ -/]*[@-~]").replace_all(text, "").chars().filter_map(shown).collect()
}

/// Whether `c` is a control character, or changes the order in which a line is shown.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Puts the mask in place of each range of bytes. Ranges that touch or overlap share one mask.
pub fn mask_ranges(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut hidden = vec![false; text.len()];
    for range in ranges {
        hidden[range].fill(true);
    }
    let mut masked = String::with_capacity(text.len());
    let mut is_in_mask = false;
    for (at, c) in text.char_indices() {
        if !hidden[at] {
            masked.push(c);
        } else if !is_in_mask {
            masked.push_str(MASK);
        }
        is_in_mask = hidden[at];
    }
    masked
}

/// Keeps the start of long output, and its end, which is where the error is.
pub fn shorten(text: &str) -> String {
    limit_chars(&limit_lines(text))
}

fn limit_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    if lines.len() <= LINE_LIMIT {
        return text.to_owned();
    }
    let end = &lines[lines.len() - (LINE_LIMIT - 2)..];
    format!("{}\n…\n{}", lines[0], end.join("\n"))
}

fn limit_chars(text: &str) -> String {
    let length = text.chars().count();
    if length <= CHAR_LIMIT {
        return text.to_owned();
    }
    let start = text.chars().take(CHAR_LIMIT / 2);
    let end = text.chars().skip(length - CHAR_LIMIT / 2);
    start.chain(['…']).chain(end).collect()
}
