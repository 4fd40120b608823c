//! Splices for collections that have one member on each line.

use crate::facts::YamlPlace;
use crate::fix::edit::source::{Source, Splice};

/// The column in which the members begin.
pub fn column(source: Source<'_>, collection: &YamlPlace) -> usize {
    collection.members.first().map_or(0, |first| source.indentation(first.start).len())
}

/// Adds indented lines after the last member.
pub fn append(source: Source<'_>, collection: &YamlPlace, lines: &str) -> Vec<Splice> {
    vec![Splice::insert(source.line_end(collection.span.end), format!("\n{lines}"))]
}

/// Takes a member's value off its line, and puts `lines` below. A comment on that line stays.
pub fn expand(source: Source<'_>, member: &YamlPlace, lines: String) -> Vec<Splice> {
    let old = &member.span;
    vec![
        Splice::delete(source.skip_blanks_back(old.start)..old.end),
        Splice::insert(source.line_end(old.end), lines),
    ]
}

/// Removes the lines below an entry's key, and puts `value` on the key's line, before any comment.
pub fn collapse(source: Source<'_>, entry: &YamlPlace, value: &str) -> Vec<Splice> {
    let start = entry.members.first().map_or(entry.span.start, |first| first.start);
    vec![
        Splice::insert(source.content_end(entry.head.end), format!(" {value}")),
        Splice::delete(source.whole_lines(start..entry.span.end)),
    ]
}

/// Puts `lines` in the place of a document that has no keys.
pub fn fill(source: Source<'_>, root: &YamlPlace, lines: &str) -> Vec<Splice> {
    let before = if source.line_start(root.span.start) == root.span.start { "" } else { "\n" };
    let after = if root.span.is_empty() { "\n" } else { "" };
    vec![Splice::replace(root.span.clone(), format!("{before}{lines}{after}"))]
}
