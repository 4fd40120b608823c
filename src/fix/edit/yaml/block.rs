//! Splices for collections that have one member on each line.

use super::tree::{Member, Node};
use crate::fix::edit::source::{Source, Splice};

/// The column in which the members begin.
pub fn column(source: Source<'_>, collection: &Node) -> usize {
    collection.members.first().map_or(0, |first| source.indentation(first.head.start).len())
}

/// Adds indented lines after the last member.
pub fn append(source: Source<'_>, collection: &Node, lines: &str) -> Vec<Splice> {
    vec![Splice::insert(source.line_end(collection.span.end), format!("\n{lines}"))]
}

pub fn remove(source: Source<'_>, member: &Member) -> Vec<Splice> {
    vec![Splice::delete(source.whole_lines(member.span()))]
}

/// Takes a member's value off its line, and puts `lines` below. A comment on that line stays.
pub fn expand(source: Source<'_>, member: &Member, lines: String) -> Vec<Splice> {
    let old = &member.value.span;
    vec![
        Splice::delete(source.skip_blanks_back(old.start)..old.end),
        Splice::insert(source.line_end(old.end), lines),
    ]
}

/// Removes the lines below an entry's key, and puts `value` on the key's line, before any comment.
pub fn collapse(source: Source<'_>, entry: &Member, value: &str) -> Vec<Splice> {
    let block = &entry.value;
    let start = block.members.first().map_or(block.span.start, |first| first.head.start);
    vec![
        Splice::insert(source.content_end(entry.head.end), format!(" {value}")),
        Splice::delete(source.whole_lines(start..block.span.end)),
    ]
}

/// Puts `lines` in the place of a document that has no keys.
pub fn fill(source: Source<'_>, root: &Node, lines: &str) -> Vec<Splice> {
    let before = if source.line_start(root.span.start) == root.span.start { "" } else { "\n" };
    let after = if root.span.is_empty() { "\n" } else { "" };
    vec![Splice::replace(root.span.clone(), format!("{before}{lines}{after}"))]
}
