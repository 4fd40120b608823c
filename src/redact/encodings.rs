//! Finds a value in a text, however it was encoded on the way.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

/// A shorter piece of base64 would be found by chance.
const SHORTEST_BASE64: usize = 6;

/// Where `text` spells `value`, with each character either plain or escaped in any common way.
pub fn find<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let starts = value.chars().next().into_iter().flat_map(|first| positions(text, first));
    starts.filter_map(move |start| Some(start..start + spelt_length(&text[start..], value)?))
}

/// Where `text` has `c`, plain or escaped.
fn positions(text: &str, c: char) -> Vec<usize> {
    let mut positions: Vec<_> = text.match_indices(c).map(|(at, _)| at).collect();
    if text.contains(['%', '\\']) {
        let lower_case = text.to_ascii_lowercase();
        for escape in escapes(c) {
            positions.extend(lower_case.match_indices(&escape.to_ascii_lowercase()).map(|(at, _)| at));
        }
    }
    positions
}

/// How much of the start of `text` spells `value`.
fn spelt_length(text: &str, value: &str) -> Option<usize> {
    // A character can match in two ways, as `%` does in `%25`, so every reading is followed.
    let mut ends = vec![0];
    for c in value.chars() {
        let advance = |at: usize| readings(&text[at..], c).into_iter().map(move |length| at + length);
        ends = ends.into_iter().flat_map(advance).collect();
        if ends.is_empty() {
            return None;
        }
        ends.sort_unstable();
        ends.dedup();
    }
    ends.pop()
}

/// The length of each spelling of `c` that `text` starts with.
fn readings(text: &str, c: char) -> Vec<usize> {
    let mut lengths = Vec::new();
    if text.starts_with(c) || c == ' ' && text.starts_with('+') {
        lengths.push(c.len_utf8());
    }
    if text.starts_with(['%', '\\', '\'']) {
        let is_next = |escape: &&String| {
            text.get(..escape.len()).is_some_and(|start| start.eq_ignore_ascii_case(escape))
        };
        lengths.extend(escapes(c).iter().filter(is_next).map(String::len));
    }
    lengths
}

/// How URLs, JSON, Python, Rust and shells may write `c`.
fn escapes(c: char) -> Vec<String> {
    let code = u32::from(c);
    let bytes =
        |prefix: &str| c.to_string().bytes().map(|byte| format!("{prefix}{byte:02x}")).collect::<Vec<_>>();
    let units: Vec<_> = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\u{unit:04x}")).collect();
    let mut escapes = vec![
        bytes("%").concat(),
        bytes("%25").concat(),
        bytes(r"\x").concat(),
        units.concat(),
        format!(r"\x{code:02x}"),
        format!(r"\U{code:08x}"),
        format!(r"\u{{{code:x}}}"),
    ];
    match c {
        '\n' | '\r' | '\t' => escapes.push(c.escape_default().to_string()),
        '\'' => escapes.extend([r"\'", r"'\''", r#"'"'"'"#].map(String::from)),
        _ if !c.is_alphanumeric() => escapes.push(format!(r"\{c}")),
        _ => {}
    }
    // Text that was quoted twice, such as JSON inside JSON, has its backslashes doubled.
    let twice: Vec<_> =
        escapes.iter().map(|escape| escape.replace('\\', r"\\").replace('"', "\\\"")).collect();
    escapes.extend(twice);
    escapes
}

/// Inside a longer base64 text, a value takes one of three forms, less its blurred ends.
pub fn base64_forms(value: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for shift in 0..3 {
        let padded = [&[0; 2][..shift], value.as_bytes()].concat();
        let certain = (shift * 4).div_ceil(3)..padded.len() * 4 / 3;
        for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            forms.extend(engine.encode(&padded).get(certain.clone()).map(str::to_owned));
        }
    }
    forms.retain(|form| form.len() >= SHORTEST_BASE64);
    forms.dedup();
    forms
}
