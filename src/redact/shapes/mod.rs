//! Finds secrets that were never learnt, by their own shape or by what stands around them.

mod assignments;
mod tokens;
mod urls;

use std::ops::Range;

/// How strong the reason is to hide a piece of text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sensitivity {
    /// It is no credential, but it may be personal, like a search in a URL's query.
    Private,
    /// It looks like a generated token.
    Likely,
    /// Its name, place or prefix shows a credential.
    Certain,
}

/// The bytes of `text` that are at least as sensitive as `threshold`. The ranges may overlap.
pub fn find(text: &str, threshold: Sensitivity) -> Vec<Range<usize>> {
    let mut ranges = assignments::find(text);
    ranges.extend(tokens::find_well_known(text));
    if threshold <= Sensitivity::Likely {
        ranges.extend(tokens::find_random(text));
    }
    let in_urls = urls::find(text).into_iter().filter(|(_, sensitivity)| *sensitivity >= threshold);
    ranges.extend(in_urls.map(|(range, _)| range));
    ranges
}

/// Turns a range in a slice that starts at `offset` into a range in the whole text.
pub fn shift(range: Range<usize>, offset: usize) -> Range<usize> {
    range.start + offset..range.end + offset
}
