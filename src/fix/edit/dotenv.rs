//! Sets and removes variables in a `.env` file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::encoding::Encoding;
use super::source::{Source, Splice};
use super::{EditError, decode};
use crate::facts::{DotenvEntry, Os};
use crate::hermes::config::dotenv::parse;

/// Hermes drops every character that is not ASCII from variables whose names end like this.
const CREDENTIAL_SUFFIXES: [&str; 3] = ["_KEY", "_TOKEN", "_SECRET"];

pub fn set(bytes: &[u8], name: &str, value: &str) -> Result<Vec<u8>, EditError> {
    let (text, encoding) = decode(bytes)?;
    check_name(name)?;
    check_value(name, value, encoding)?;
    let source = Source(&text);
    let mut wanted = parse(bytes).entries;
    // python-dotenv takes a UTF-8 mark as a part of the first name, so the entry must not follow it.
    let winner = wanted.iter().rfind(|entry| is_named(entry, name));
    if encoding == Encoding::Utf8WithBom && winner.map_or(text.is_empty(), |entry| entry.line == 1) {
        return set(&encoding.encode(&format!("{}{text}", source.newline()))?, name, value);
    }
    let place = match wanted.iter_mut().rfind(|entry| is_named(entry, name)) {
        Some(entry) if entry.value.as_deref() == Some(value) => return Ok(bytes.to_vec()),
        Some(entry) => {
            entry.value = Some(value.to_owned());
            let line_start = source.line_starts(0..text.len()).nth(entry.line - 1);
            Some(Place::find(source, line_start.ok_or(EditError::SideEffect)?, name))
        }
        None => {
            wanted.push(DotenvEntry { name: name.to_owned(), value: Some(value.to_owned()), line: 0 });
            None
        }
    };
    // The lines around the entry can change what a spelling means, so each one is read back.
    for spelling in spellings(value, place.as_ref().and_then(|place| place.quote)) {
        let splice = match &place {
            Some(place) => place.replace(&spelling),
            None => source.append(&format!("{name}={spelling}")),
        };
        let result = encoding.encode(&source.spliced(vec![splice])?)?;
        if reads_as(&result, &wanted) {
            return Ok(result);
        }
    }
    Err(if value.ends_with('\\') {
        EditError::UnwritableValue("it needs quotes and ends with a backslash")
    } else {
        EditError::SideEffect
    })
}

/// Turns every entry of that name into a comment.
pub fn remove(bytes: &[u8], name: &str) -> Result<Vec<u8>, EditError> {
    let (text, encoding) = decode(bytes)?;
    let source = Source(&text);
    let line_starts: Vec<usize> = source.line_starts(0..text.len()).collect();
    let (removed, kept): (Vec<_>, Vec<_>) =
        parse(bytes).entries.into_iter().partition(|entry| is_named(entry, name));
    let mut splices = Vec::new();
    for entry in removed {
        let start = *line_starts.get(entry.line - 1).ok_or(EditError::SideEffect)?;
        let end = Place::find(source, start, name).value.end;
        splices.extend(source.line_starts(start..end).map(|at| Splice::insert(at, "# ")));
    }
    let result = encoding.encode(&source.spliced(splices)?)?;
    if reads_as(&result, &kept) { Ok(result) } else { Err(EditError::SideEffect) }
}

fn is_named(entry: &DotenvEntry, name: &str) -> bool {
    Os::current().is_same_name(&entry.name, name)
}

/// Values are compared before `${NAME}` is expanded, so a reference may follow the changed variable.
fn reads_as(bytes: &[u8], wanted: &[DotenvEntry]) -> bool {
    let found = parse(bytes).entries;
    found.len() == wanted.len()
        && found.iter().zip(wanted).all(|(a, b)| a.name == b.name && a.value == b.value)
}

fn check_name(name: &str) -> Result<(), EditError> {
    let is_valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    if is_valid { Ok(()) } else { Err(EditError::InvalidName) }
}

/// Refuses what Hermes would alter, however it is quoted.
fn check_value(name: &str, value: &str, encoding: Encoding) -> Result<(), EditError> {
    // Hermes splits a line in two at such a name, unless an address or a space comes before it.
    static JOINED_ENTRY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^([^ ?&]*?)[A-Z]+_[A-Z0-9_]+=").expect("valid"));
    let is_credential = CREDENTIAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    let why = if value.split_once("${").is_some_and(|(_, rest)| rest.contains('}')) {
        "Hermes would read `${...}` in it as another variable"
    } else if value.contains(|c: char| c.is_control() && !"\t\n\r".contains(c)) {
        "it holds a control character"
    } else if JOINED_ENTRY.captures(value).is_some_and(|parts| !parts[1].contains("://")) {
        "Hermes could read a part of it as a second variable"
    } else if !value.is_ascii() && is_credential {
        "Hermes allows only ASCII characters in a key or a token"
    } else if !value.is_ascii() && encoding == Encoding::Latin1 {
        "it is not plain ASCII and the file is not saved as UTF-8"
    } else {
        return Ok(());
    };
    Err(EditError::UnwritableValue(why))
}

/// The ways to write `value`, best first. `quote` is the one that the entry has now.
fn spellings(value: &str, quote: Option<char>) -> Vec<String> {
    let bare = value.to_owned();
    // python-dotenv takes a closing quote after a backslash as part of the value, even after `\\`.
    if value.ends_with('\\') {
        return vec![bare];
    }
    let escaped = value.replace('\\', r"\\");
    let single = format!("'{}'", escaped.replace('\'', r"\'"));
    let double = format!("\"{}\"", escaped.replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r"));
    let is_simple = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,=@+".contains(c));
    match quote {
        _ if value.contains(['\n', '\r']) => vec![double],
        Some('\'') => vec![single, double],
        None if is_simple => vec![bare, double, single],
        // People also load this file in a shell, which expands `$` between double quotes.
        None if value.contains(['$', '`']) && !value.contains('\'') => vec![single, double],
        _ => vec![double, single],
    }
}

/// Where an entry's value is written.
struct Place {
    /// With its quotes, and without a comment.
    value: Range<usize>,
    quote: Option<char>,
    has_equals_sign: bool,
}

impl Place {
    /// For the entry called `name` that the parser found on this line.
    fn find(source: Source<'_>, line_start: usize, name: &str) -> Self {
        let name_end = name_end(source, line_start, name);
        let sign = source.skip_blanks(name_end);
        if !source.after(sign).starts_with('=') {
            return Self { value: name_end..name_end, quote: None, has_equals_sign: false };
        }
        let start = source.skip_blanks(sign + 1);
        let quote = source.after(start).chars().next().filter(|c| ['"', '\''].contains(c));
        let value = match quote {
            Some(quote) => start..start + 1 + quoted_length(source.after(start + 1), quote),
            None if source.content_end(start) == start => sign + 1..sign + 1,
            None => start..source.content_end(start),
        };
        Self { value, quote, has_equals_sign: true }
    }

    fn replace(&self, spelling: &str) -> Splice {
        let sign = if self.has_equals_sign { "" } else { "=" };
        Splice::replace(self.value.clone(), format!("{sign}{spelling}"))
    }
}

fn name_end(source: Source<'_>, line_start: usize, name: &str) -> usize {
    let line = source.after(line_start).trim_start();
    let after_export = line.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t']));
    let rest = after_export.unwrap_or(line).trim_start();
    let quotes = if rest.starts_with('\'') { 2 } else { 0 };
    source.0.len() - rest.len() + name.len() + quotes
}

/// Up to and including the closing quote: the first without a backslash before it, or else the last.
fn quoted_length(body: &str, quote: char) -> usize {
    let unescaped = body.match_indices(quote).map(|(at, _)| at).find(|&at| !body[..at].ends_with('\\'));
    unescaped.or_else(|| body.rfind(quote)).map_or(body.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_value_is_replaced_and_the_rest_of_its_line_is_kept() {
        for (before, value, after) in [
            ("", "x", "A=x\n"),
            ("B=1\r\nC=2", "x y", "B=1\r\nC=2\r\nA=\"x y\""),
            ("A=1\n export A = 'old' # why\n", "it's", "A=1\n export A = 'it\\'s' # why\n"),
            ("A=\"one\ntwo\" # why\nB=${A}\n", "x", "A=\"x\" # why\nB=${A}\n"),
            ("A=old # why\n", "", "A=\"\" # why\n"),
            ("A= # why\n", "x", "A=x # why\n"),
            ("A # why\n", "pa$s", "A='pa$s' # why\n"),
            ("\u{feff}A=\"old\"\r", r"C:\x\", "\u{feff}\rA=C:\\x\\\r"),
            ("A = x y", "x y", "A = x y"),
        ] {
            assert_eq!(String::from_utf8(set(before.as_bytes(), "A", value).unwrap()).unwrap(), after);
        }
    }

    #[test]
    fn every_line_of_every_entry_becomes_a_comment() {
        let after = remove(b"A=1\nAB=2\nexport A='x\r\n\r\nB=y'\nA", "A").unwrap();
        assert_eq!(after, b"# A=1\nAB=2\n# export A='x\r\n# \r\n# B=y'\n# A");
    }

    #[test]
    fn the_encoding_is_kept() {
        assert_eq!(set(b"\xff\xfeA\0=\x001\0", "A", "é").unwrap(), b"\xff\xfeA\0=\0\"\0\xe9\0\"\0");
        assert_eq!(set(b"# caf\xe9\n", "A", "1").unwrap(), b"# caf\xe9\nA=1\n");
        assert_eq!(set(b"A\0=\x001\0", "A", "2"), Err(EditError::DamagedText));
    }

    #[test]
    fn a_value_that_hermes_would_alter_is_refused() {
        for value in ["${HOME}", "a\0", "xOPENAI_API_KEY=y", "é", "a #\\"] {
            assert!(matches!(set(b"", "A_KEY", value), Err(EditError::UnwritableValue(_))), "{value}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn any_text_is_edited_without_a_panic(text in r#"(A|export|[ =#'"\\\n\r\u{a0}é]){0,20}"#) {
            let _ = set(text.as_bytes(), "A", "x y");
            let _ = remove(text.as_bytes(), "A");
        }
    }
}
