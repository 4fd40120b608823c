//! `.env` files as Hermes reads them: its own repairs, then python-dotenv's grammar.

use std::ops::Range;

use regex::Captures;

use crate::facts::{Dotenv, DotenvEntry};
use crate::sys::files;

const LINE_BREAKS: [char; 2] = ['\n', '\r'];

/// An entry, and where the text has it.
pub struct Binding {
    pub entry: DotenvEntry,
    /// The start of its first line.
    pub start: usize,
    /// With its quotes, and without a comment. With no value, it is the place where one would go.
    pub value: Range<usize>,
}

pub fn parse(bytes: &[u8]) -> Dotenv {
    // Hermes drops NULs before python-dotenv sees the file.
    let (bindings, bad_lines) = scan(&decode(bytes).replace('\0', ""));
    let entries = bindings.into_iter().map(|binding| binding.entry).collect();
    Dotenv { entries, bad_lines, has_bom: bytes.starts_with("\u{feff}".as_bytes()) }
}

pub fn decode(bytes: &[u8]) -> String {
    if is_latin1(bytes) { encoding_rs::mem::decode_latin1(bytes).into_owned() } else { files::decode(bytes) }
}

/// Hermes takes a file for Latin-1 if it has no mark of UTF-16, and is not valid as UTF-8.
pub fn is_latin1(bytes: &[u8]) -> bool {
    !matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) && str::from_utf8(bytes).is_err()
}

/// The entries, and the numbers of the lines that python-dotenv skips.
pub fn scan(text: &str) -> (Vec<Binding>, Vec<usize>) {
    let (mut bindings, mut bad_lines) = (Vec::new(), Vec::new());
    let (mut scanner, mut line) = (Scanner { text, at: 0 }, 1);
    while scanner.at < text.len() {
        let start = scanner.at;
        scanner.skip_export();
        if !scanner.is_at_line_end() {
            match scanner.binding(start, line) {
                Some(binding) => bindings.push(binding),
                None => bad_lines.push(line),
            }
        }
        scanner.skip_line();
        line += regex!("\r\n?|\n").find_iter(&text[start..scanner.at]).count();
    }
    (bindings, bad_lines)
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    /// Stops on the entry's last line, even if it is malformed.
    fn binding(&mut self, start: usize, line: usize) -> Option<Binding> {
        let name = self.name()?;
        let (mut value, mut place) = (None, self.at..self.at);
        self.skip_blanks();
        if self.rest().starts_with('=') {
            self.at += 1;
            place = self.at..self.at;
            self.skip_blanks();
            // python-dotenv takes the comment in `A= # why` for the value. An edit must keep it.
            let is_left_out = self.at > place.start && self.is_at_line_end();
            let value_start = self.at;
            value = Some(self.value()?);
            if !is_left_out {
                place = value_start..self.at;
            }
            self.skip_blanks();
        }
        let entry = DotenvEntry { name, value, line };
        self.is_at_line_end().then_some(Binding { entry, start, value: place })
    }

    fn name(&mut self) -> Option<String> {
        let parts = regex!(r"^(?:'([^']+)'|([^'=#\s][^=#\s]*))").captures(self.rest())?;
        let (written, [name]) = parts.extract();
        self.at += written.len();
        Some(with_trimmed_lines(name))
    }

    fn value(&mut self) -> Option<String> {
        let Some(quote @ ('"' | '\'')) = self.rest().chars().next() else {
            let value = regex!(r"\s#").split(self.rest_of_line()).next()?.trim_end();
            self.at += value.len();
            return Some(value.to_owned());
        };
        // The value ends at the first quote without a backslash before it, or else at the last quote.
        let body = &self.rest()[1..];
        let unescaped = body.match_indices(quote).map(|(at, _)| at).find(|&at| !body[..at].ends_with('\\'));
        let end = unescaped.or_else(|| body.rfind(quote))?;
        self.at += end + 2;
        Some(unescape(&with_trimmed_lines(&body[..end]), quote))
    }

    /// Skips the blanks at the start of a line too. With nothing after it, `export` is a name.
    fn skip_export(&mut self) {
        self.skip_blanks();
        if regex!(r"^export\s+\S").is_match(self.rest_of_line()) {
            self.at += "export".len();
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        let line = self.rest_of_line();
        self.at += line.len() - line.trim_start().len();
    }

    fn skip_line(&mut self) {
        self.at += self.rest_of_line().len();
        self.at += if self.rest().starts_with("\r\n") { 2 } else { self.rest().len().min(1) };
    }

    /// A comment counts as the end.
    fn is_at_line_end(&self) -> bool {
        self.rest_of_line().is_empty() || self.rest().starts_with('#')
    }

    fn rest_of_line(&self) -> &'a str {
        self.rest().split(LINE_BREAKS).next().unwrap_or_default()
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }
}

/// Hermes drops the space around each line, between quotes too.
fn with_trimmed_lines(text: &str) -> String {
    regex!(r"[^\S\r\n]*(?:\r\n?|\n)[^\S\r\n]*").replace_all(text, "\n").into_owned()
}

fn unescape(text: &str, quote: char) -> String {
    let escape = if quote == '"' { regex!(r#"\\([\\'"abfnrtv])"#) } else { regex!(r"\\([\\'])") };
    let meaning = |parts: &Captures<'_>| match "abfnrtv".find(&parts[1]) {
        Some(at) => "\x07\x08\x0c\n\r\t\x0b"[at..=at].to_owned(),
        None => parts[1].to_owned(),
    };
    escape.replace_all(text, meaning).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::facts::Env;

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
    }
}
