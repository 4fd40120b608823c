//! `.env` files as Hermes reads them: its own repairs, then python-dotenv's grammar.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::host::env::Env;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dotenv {
    pub entries: Vec<Entry>,
    /// Lines that python-dotenv skips without setting anything.
    pub bad_lines: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    /// Before `${NAME}` is expanded. A bare name has none, and cancels the file's earlier values.
    pub value: Option<String>,
    pub line: usize,
}

impl Dotenv {
    pub fn parse(bytes: &[u8]) -> Self {
        // Hermes drops NULs and the space around each line before python-dotenv sees the file.
        let text = decode(bytes).replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
        let text = text.split('\n').map(str::trim).collect::<Vec<_>>().join("\n");
        let mut parsed = Self::default();
        let (mut rest, mut line) = (text.as_str(), 1);
        while !rest.is_empty() {
            let before = rest;
            match statement(&mut rest) {
                Some(Statement::Binding(name, value)) => parsed.entries.push(Entry { name, value, line }),
                Some(Statement::Blank) => {}
                None => parsed.bad_lines.push(line),
            }
            rest = rest.split_once('\n').map_or("", |(_, next)| next);
            line += before[..before.len() - rest.len()].matches('\n').count();
        }
        parsed
    }

    /// The line that sets `name`.
    pub fn line_of(&self, name: &str) -> Option<usize> {
        self.entries
            .iter()
            .rfind(|entry| entry.name == name)
            .filter(|entry| entry.value.is_some())
            .map(|entry| entry.line)
    }

    /// Overrides `env` with the file's values.
    pub fn apply(&self, env: &mut Env) {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{([^}:]*)(?::-([^}]*))?\}").expect("valid"));
        /// Linux starts no program with a longer variable, so doubling tricks end here.
        const VALUE_LIMIT: usize = 128 << 10;
        let mut scope = env.clone();
        let mut set = std::collections::BTreeMap::new();
        for entry in &self.entries {
            let mut room = VALUE_LIMIT;
            let look_up = |parts: &Captures<'_>| {
                let value =
                    scope.raw(&parts[1]).or(parts.get(2).map(|default| default.as_str())).unwrap_or_default();
                room = room.saturating_sub(value.len());
                if room > 0 { value.to_owned() } else { String::new() }
            };
            let value =
                REFERENCE.replace_all(entry.value.as_deref().unwrap_or_default(), look_up).into_owned();
            scope.set(&entry.name, &value);
            set.insert(&entry.name, entry.value.is_some().then_some(value));
        }
        env.extend(set.into_iter().filter_map(|(name, value)| Some((name, value?))));
    }
}

fn decode(bytes: &[u8]) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&units.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.trim_start_matches('\u{feff}').to_owned(),
            Err(_) => bytes.iter().copied().map(char::from).collect(),
        },
    }
}

enum Statement {
    Blank,
    Binding(String, Option<String>),
}

/// Reads one statement, leaving `rest` on its last line even if it is malformed.
fn statement(rest: &mut &str) -> Option<Statement> {
    if let Some(after) = rest.strip_prefix("export").filter(|after| after.starts_with(is_blank)) {
        *rest = after.trim_start_matches(is_blank);
    }
    if rest.starts_with(['#', '\n']) {
        return Some(Statement::Blank);
    }
    let (name, after) = match rest.strip_prefix('\'') {
        Some(quoted) => quoted.split_once('\'')?,
        None => rest
            .split_at(rest.find(|c: char| c == '=' || c == '#' || c.is_whitespace()).unwrap_or(rest.len())),
    };
    if name.is_empty() {
        return None;
    }
    *rest = after.trim_start_matches(is_blank);
    let value = match rest.strip_prefix('=') {
        Some(after) => {
            *rest = after.trim_start_matches(is_blank);
            Some(value(rest)?)
        }
        None => None,
    };
    let tail = rest.trim_start_matches(is_blank);
    (tail.is_empty() || tail.starts_with(['#', '\n'])).then(|| Statement::Binding(name.to_owned(), value))
}

fn value(rest: &mut &str) -> Option<String> {
    let Some(quote) = rest.chars().next().filter(|c| ['"', '\''].contains(c)) else {
        let (line, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
        *rest = after;
        let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
        return Some(line[..comment.map_or(line.len(), |(at, _)| at)].trim_end().to_owned());
    };
    // The value ends at the first quote without a backslash before it, or else at the last quote.
    let body = &rest[1..];
    let end = body
        .match_indices(quote)
        .map(|(at, _)| at)
        .find(|&at| !body[..at].ends_with('\\'))
        .or_else(|| body.rfind(quote))?;
    *rest = &body[end + 1..];
    Some(unescape(&body[..end], quote))
}

fn unescape(text: &str, quote: char) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = chars.peek().filter(|_| c == '\\').and_then(|&next| match (next, quote) {
            ('\\' | '\'', _) | ('"', '"') => Some(next),
            (_, '"') => "abfnrtv".find(next).and_then(|at| "\x07\x08\x0c\n\r\t\x0b".chars().nth(at)),
            _ => None,
        });
        plain.push(escaped.inspect(|_| _ = chars.next()).unwrap_or(c));
    }
    plain
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() && c != '\n'
}

/// A line that sets `name` to `value`.
pub fn assignment(name: &str, value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,=@+".contains(c)) {
        return format!("{name}={value}");
    }
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lines_are_counted_across_multiline_values_and_errors() {
        let parsed = Dotenv::parse(b"# c\r\n\r\nA=\"x\ny\"\nnot a binding\nexport B=2\nA=3\n");
        assert_eq!((parsed.line_of("A"), parsed.line_of("B"), parsed.bad_lines), (Some(7), Some(6), vec![5]));
    }

    #[test]
    fn doubling_a_value_does_not_exhaust_memory() {
        let mut env = Env::default();
        Dotenv::parse(format!("A=x\n{}", "A=${A}${A}\n".repeat(100)).as_bytes()).apply(&mut env);
        assert!(env.raw("A").unwrap().len() <= 128 << 10);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_bytes_are_read_without_a_panic(bytes in proptest::collection::vec(any::<u8>(), 0..200)) {
            Dotenv::parse(&bytes).apply(&mut Env::default());
        }

        #[test]
        fn an_assignment_reads_back(value in r#"[a-z "'#\\=\né]{0,12}[a-z]"#) {
            let parsed = Dotenv::parse(assignment("A", &value).as_bytes());
            prop_assert_eq!(parsed.entries[0].value.as_ref(), Some(&value));
        }
    }
}
