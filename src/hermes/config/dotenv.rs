//! `.env` files as Hermes reads them: its own repairs, then python-dotenv's grammar.

use crate::facts::{Dotenv, DotenvEntry};

pub fn parse(bytes: &[u8]) -> Dotenv {
    // Hermes drops NULs and the space around each line before python-dotenv sees the file.
    let text = decode(bytes).replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
    let text = text.split('\n').map(str::trim).collect::<Vec<_>>().join("\n");
    let mut parsed = Dotenv { has_bom: bytes.starts_with("\u{feff}".as_bytes()), ..Dotenv::default() };
    let (mut rest, mut line) = (text.as_str(), 1);
    while !rest.is_empty() {
        let before = rest;
        match statement(&mut rest) {
            Some(Statement::Binding(name, value)) => parsed.entries.push(DotenvEntry { name, value, line }),
            Some(Statement::Blank) => {}
            None => parsed.bad_lines.push(line),
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next);
        line += before[..before.len() - rest.len()].matches('\n').count();
    }
    parsed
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::facts::{Env, assignment};

    #[test]
    fn lines_are_counted_across_multiline_values_and_errors() {
        let parsed = parse(b"# c\r\n\r\nA=\"x\ny\"\nnot a binding\nexport B=2\nA=3\n");
        assert_eq!((parsed.line_of("A"), parsed.line_of("B"), parsed.bad_lines), (Some(7), Some(6), vec![5]));
    }

    #[test]
    fn doubling_a_value_does_not_exhaust_memory() {
        let mut env = Env::default();
        parse(format!("A=x\n{}", "A=${A}${A}\n".repeat(100)).as_bytes()).apply(&mut env);
        assert!(env.raw("A").unwrap().len() <= 128 << 10);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_bytes_are_read_without_a_panic(bytes in proptest::collection::vec(any::<u8>(), 0..200)) {
            parse(&bytes).apply(&mut Env::default());
        }

        #[test]
        fn an_assignment_reads_back(value in r#"[a-z "'#\\=\né]{0,12}[a-z]"#) {
            let parsed = parse(assignment("A", &value).as_bytes());
            prop_assert_eq!(parsed.entries[0].value.as_ref(), Some(&value));
        }
    }
}
