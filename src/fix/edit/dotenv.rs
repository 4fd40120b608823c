//! Sets and removes variables in a `.env` file.

use std::collections::BTreeMap;

use super::EditError;
use super::encoding::{BOM, decode, encode_like};
use super::source::{LINE_BREAKS, Source, Splice};
use crate::facts::{DotenvEntry, Os};
use crate::hermes::config::dotenv::{Binding, is_latin1, parse, scan};

/// Hermes drops every character that is not ASCII from variables whose names end like this.
const CREDENTIAL_SUFFIXES: [&str; 3] = ["_KEY", "_TOKEN", "_SECRET"];

pub fn set(bytes: &[u8], name: &str, value: &str) -> Result<Vec<u8>, EditError> {
    let text = decode(bytes)?;
    check_name(name)?;
    let source = Source(&text);
    let (bindings, _) = scan(&text);
    let index = bindings.iter().rposition(|binding| is_named(&binding.entry, name));
    let old = index.map(|index| &bindings[index]);
    check_value(name, value, old.and_then(|old| old.entry.value.as_deref()).unwrap_or_default(), bytes)?;
    // python-dotenv takes a UTF-8 mark as a part of the first name, so the entry must not follow it.
    if bytes.starts_with(BOM.as_bytes()) && old.map_or(text.is_empty(), |old| old.start == 0) {
        return set(&encode_like(bytes, &format!("{}{text}", source.newline())), name, value);
    }
    if old.is_some_and(|old| old.entry.value.as_deref() == Some(value)) {
        return Ok(bytes.to_vec());
    }
    let mut wanted: Vec<_> = bindings.iter().map(|binding| binding.entry.clone()).collect();
    match index {
        Some(index) => wanted[index].value = Some(value.to_owned()),
        None => wanted.push(DotenvEntry { name: name.to_owned(), value: Some(value.to_owned()), line: 0 }),
    }
    // The lines around the entry can change what a spelling means, so each one is read back.
    for spelling in spellings(value, old.map_or("", |old| source.slice(old.value.clone()))) {
        let splice = match old {
            Some(old) if old.entry.value.is_some() => Splice::replace(old.value.clone(), spelling),
            Some(bare_name) => Splice::insert(bare_name.value.start, format!("={spelling}")),
            None => source.append(&format!("{name}={spelling}")),
        };
        let result = encode_like(bytes, &source.spliced(vec![splice])?);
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
    let text = decode(bytes)?;
    let source = Source(&text);
    let (mut splices, mut kept) = (Vec::new(), Vec::new());
    for binding in scan(&text).0 {
        if is_named(&binding.entry, name) {
            splices.extend(
                source.line_starts(binding.start..binding.value.end).map(|at| Splice::insert(at, "# ")),
            );
        } else {
            kept.push(binding.entry);
        }
    }
    let result = encode_like(bytes, &source.spliced(splices)?);
    if reads_as(&result, &kept) { Ok(result) } else { Err(EditError::SideEffect) }
}

pub fn settings(bytes: &[u8]) -> Vec<String> {
    let text = decode(bytes).unwrap_or_default();
    let shown = |binding: Binding| {
        // python-dotenv takes the comment in `A= # why` for the value.
        let value =
            if binding.value.is_empty() { String::new() } else { binding.entry.value.unwrap_or_default() };
        // A quote that is closed too late makes the next lines a part of the value.
        let value =
            value.split_once(LINE_BREAKS).map_or_else(|| value.clone(), |(first, _)| format!("{first}..."));
        (binding.entry.name, value)
    };
    let last_values: BTreeMap<_, _> = scan(&text).0.into_iter().map(shown).collect();
    last_values.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

pub fn revert(before: &[u8], after: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let (old, fixed, mut wanted) = (values(before), values(after), values(current));
    let (old_text, mut text) = (decode(before).ok()?, decode(current).ok()?);
    for name in old.keys().chain(fixed.keys()).filter(|&name| old.get(name) != fixed.get(name)) {
        if wanted.get(name) == old.get(name) {
            continue;
        }
        if wanted.get(name) != fixed.get(name) {
            return None;
        }
        text = Source(&text).spliced(restore(Source(&text), Source(&old_text), name)).ok()?;
        wanted.remove(name);
        wanted.extend(old.get(name).map(|value| (name.clone(), value.clone())));
    }
    Some(encode_like(current, &text)).filter(|result| values(result) == wanted)
}

/// Gives the variable `name` the text that it has in `old`, so that a `${NAME}` in it stays one.
fn restore(source: Source<'_>, old: Source<'_>, name: &str) -> Vec<Splice> {
    let places = |source: Source<'_>| -> Vec<_> {
        let named = scan(source.0).0.into_iter().filter(|binding| is_named(&binding.entry, name));
        named.map(|binding| binding.start..binding.value.end).collect()
    };
    let Some(entry) = places(old).pop().map(|place| old.slice(place)) else {
        return places(source).into_iter().map(|place| Splice::delete(source.whole_lines(place))).collect();
    };
    let comment = format!("# {entry}");
    let is_comment = |&at: &usize| source.after(at).starts_with(&comment);
    let commented = source.line_starts(0..source.0.len()).filter(is_comment).last();
    let place = places(source).pop().or(commented.map(|at| at..at + comment.len()));
    let entry = entry.replace("\r\n", "\n");
    vec![place.map_or_else(|| source.append(&entry), |place| Splice::replace(place, &entry))]
}

/// The last value of each variable, before `${NAME}` is expanded.
fn values(bytes: &[u8]) -> BTreeMap<String, Option<String>> {
    parse(bytes).entries.into_iter().map(|entry| (entry.name, entry.value)).collect()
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

/// Refuses what Hermes would alter, however it is quoted. A `${NAME}` of the `old` value may stay.
fn check_value(name: &str, value: &str, old: &str, file: &[u8]) -> Result<(), EditError> {
    // Hermes splits a line in two at such a name, unless an address or a space comes before it.
    let joined_entry = regex!("^([^ ?&]*?)[A-Z]+_[A-Z0-9_]+=");
    let is_credential = CREDENTIAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    let why = if regex!(r"\$\{[^}]*\}").find_iter(value).any(|reference| !old.contains(reference.as_str())) {
        "Hermes would read `${...}` in it as another variable"
    } else if value.contains(|c: char| c.is_control() && !"\t\n\r".contains(c)) {
        "it holds a control character"
    } else if joined_entry.captures(value).is_some_and(|parts| !parts[1].contains("://")) {
        "Hermes could read a part of it as a second variable"
    } else if !value.is_ascii() && is_credential {
        "Hermes allows only ASCII characters in a key or a token"
    } else if !value.is_ascii() && is_latin1(file) {
        "it is not plain ASCII and the file is not saved as UTF-8"
    } else {
        return Ok(());
    };
    Err(EditError::UnwritableValue(why))
}

/// The ways to write `value`, best first. It keeps the quotes of the `old` spelling.
fn spellings(value: &str, old: &str) -> Vec<String> {
    let bare = value.to_owned();
    // python-dotenv takes a closing quote after a backslash as part of the value, even after `\\`.
    if value.ends_with('\\') {
        return vec![bare];
    }
    let escaped = value.replace('\\', r"\\");
    let single = format!("'{}'", escaped.replace('\'', r"\'"));
    let double = format!("\"{}\"", escaped.replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r"));
    let is_simple = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,=@+".contains(c));
    if value.contains(['\n', '\r']) {
        return vec![double];
    }
    match old.chars().next().filter(|c| ['"', '\''].contains(c)) {
        Some('\'') => vec![single, double],
        None if is_simple => vec![bare, double, single],
        // People also load this file in a shell, which expands `$` between double quotes.
        None if value.contains(['$', '`']) && !value.contains('\'') && !value.contains("${") => {
            vec![single, double]
        }
        _ => vec![double, single],
    }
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
            ("A=--x=${B},--y\n", "--x=${B}", "A=\"--x=${B}\"\n"),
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
        assert_eq!(set(b"\xff\xfeA\0=\0\0\xd8", "A", "2"), Err(EditError::DamagedText));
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

        #[test]
        fn a_value_reads_back(value in r#"[a-z "'#\\=\né]{0,12}[a-z]"#) {
            let parsed = parse(&set(b"", "A", &value).unwrap());
            prop_assert_eq!(parsed.entries[0].value.as_ref(), Some(&value));
        }
    }
}
