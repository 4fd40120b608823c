//! Splices for collections between brackets or braces, on one line or on many.

use std::ops::Range;

use crate::facts::YamlPlace;
use crate::fix::edit::source::{Source, Splice};

pub fn append(source: Source<'_>, collection: &YamlPlace, member: &str) -> Vec<Splice> {
    let close = closing_bracket(collection);
    let Some(last) = collection.members.last() else {
        return vec![Splice::insert(close, member)];
    };
    if !has_own_lines(source, last, close) {
        return vec![Splice::insert(last.end, format!(", {member}"))];
    }
    let line = format!("\n{}{member}", source.indentation(last.start));
    let line_end = source.line_end(last.end);
    match comma(source, last.end..line_end) {
        Some(_) => vec![Splice::insert(line_end, format!("{line},"))],
        None => vec![Splice::insert(last.end, ","), Splice::insert(line_end, line)],
    }
}

/// Removes the member at `index` with one comma: the one after it, or else the one before it.
pub fn remove(source: Source<'_>, collection: &YamlPlace, index: usize) -> Vec<Splice> {
    let members = &collection.members;
    let span = members[index].clone();
    let next = members.get(index + 1).map_or(closing_bracket(collection), |next| next.start);
    let previous = members[..index].last().map_or(span.start, |previous| previous.end);
    let comma = comma(source, span.end..next).or_else(|| comma(source, previous..span.start));
    let removed = if has_own_lines(source, &span, next) { source.whole_lines(span) } else { span };
    let comma = comma.filter(|comma| !removed.contains(&comma.start));
    comma.into_iter().chain([removed]).map(Splice::delete).collect()
}

fn closing_bracket(collection: &YamlPlace) -> usize {
    collection.span.end.saturating_sub(1)
}

/// `next` is where the next member or the closing bracket is.
fn has_own_lines(source: Source<'_>, member: &Range<usize>, next: usize) -> bool {
    source.is_first_on_line(member.start) && source.line_end(member.end) < next
}

/// The comma in the gap between two members, with the blanks after it unless a comment needs them.
fn comma(source: Source<'_>, gap: Range<usize>) -> Option<Range<usize>> {
    let mut at = gap.start;
    loop {
        at += source.slice(at..gap.end).find([',', '#'])?;
        if source.after(at).starts_with(',') {
            let end = source.skip_blanks(at + 1);
            return Some(if source.after(end).starts_with('#') { at..at + 1 } else { at..end });
        }
        at = source.line_end(at);
    }
}
