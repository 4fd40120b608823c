//! Takes what the model asked for out of a tool's error. It can tell what the chat was about.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use serde_json::Value;

const MASK: &str = "[redacted]";
/// Far more than any address or search has.
const MOST_WORDS: usize = 2000;

/// A word in lower case and without percent signs, and where the text has it.
struct Word {
    text: String,
    place: Range<usize>,
}

/// `error` with nothing of the call's `arguments` but a site's host. They are JSON, where they are known.
pub fn remove(error: &str, arguments: Option<&str>) -> String {
    let arguments = arguments.and_then(|json| serde_json::from_str(json).ok());
    let error = match arguments {
        Some(arguments) => {
            texts("", &arguments).iter().fold(error.to_owned(), |error, text| without_words_of(&error, text))
        }
        None => without_quotations(error),
    };
    regex!(r#"(https?://[^/?#\s"']+)[/?#][^\s"']*"#).replace_all(&error, "$1").into_owned()
}

/// The scheme, host and port of the first address in `text`, and the host alone.
pub fn first_site(text: &str) -> Option<(Range<usize>, &str)> {
    let site = regex!(r#"(?:https?|wss?)://(?:[^/\s"'\\]*@)?([\w.-]*\w|\[[0-9a-fA-F:]+\])(:[0-9]+)?"#);
    let parts = site.captures(text)?;
    let (place, host) = (parts.get(0)?.range(), parts.get(1)?.as_str());
    // `https://` before some search words makes no address.
    let has_port = parts.get(2).is_some();
    (has_port || host.contains(['.', ':']) || text[place.end..].starts_with('/')).then_some((place, host))
}

/// The strings in the arguments. Of a program, only what it quotes: the rest has the words of any error.
fn texts<'a>(name: &str, value: &'a Value) -> Vec<&'a str> {
    match value {
        Value::String(code) if name == "code" => {
            regex!(r#""[^"\n]*"|'[^'\n]*'"#).find_iter(code).map(|literal| literal.as_str()).collect()
        }
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(|item| texts(name, item)).collect(),
        Value::Object(entries) => entries.iter().flat_map(|(name, value)| texts(name, value)).collect(),
        _ => Vec::new(),
    }
}

/// An error may quote an argument in part, in another case, or encoded. So words are compared.
fn without_words_of(error: &str, argument: &str) -> String {
    let site = first_site(argument).map_or(0..0, |(place, _)| place);
    let private = words(&format!("{} {}", &argument[..site.start], &argument[site.end..]));
    let found = words(error);
    let (mut kept, mut copied, mut at) = (String::new(), 0, 0);
    while at < found.len() {
        let length = longest_match(&found[at..], &private);
        let start = found[at].place.start;
        // One word in running text is more likely the error's own than a quotation.
        let is_set_apart = error[..start].ends_with(['/', '\\', '=', '?', '#', '"', '\'', '`']);
        if length > 1
            || length == 1 && (is_set_apart || argument.trim().eq_ignore_ascii_case(&found[at].text))
        {
            kept.extend([&error[copied..start], MASK]);
            copied = found[at + length - 1].place.end;
        }
        at += length.max(1);
    }
    kept + &error[copied..]
}

/// How many of the first words in `found` stand in the same order somewhere in `private`.
fn longest_match(found: &[Word], private: &[Word]) -> usize {
    let length =
        |start: usize| found.iter().zip(&private[start..]).take_while(|(a, b)| a.text == b.text).count();
    (0..private.len()).map(length).max().unwrap_or(0)
}

fn words(text: &str) -> Vec<Word> {
    // An encoded ASCII character is taken for a gap, and any other for a letter.
    let pattern = regex!(r"%[0-7][[:xdigit:]]|((?:[^\W_]|%[89a-fA-F][[:xdigit:]])+)");
    let word = |found: regex::Match<'_>| Word {
        text: percent_decode_str(found.as_str()).decode_utf8_lossy().to_lowercase(),
        place: found.range(),
    };
    pattern.captures_iter(text).filter_map(|parts| parts.get(1)).take(MOST_WORDS).map(word).collect()
}

/// Without the arguments, whatever could be one goes: quoted text, and an address that names no site.
fn without_quotations(error: &str) -> String {
    let quoted = regex!(r#"(^|\W)(?:(")[^"\n]*"?|(')[^'\n]*'?)"#);
    let error = quoted.replace_all(error, format!("${{1}}${{2}}${{3}}{MASK}${{2}}${{3}}"));
    let line = |line: &str| match regex!(r"\b(?:file:|data:|https?://)").find(line) {
        Some(address) if first_site(line).is_none_or(|(site, _)| site.start > address.start()) => {
            format!("{}{MASK}", &line[..address.start()])
        }
        _ => line.to_owned(),
    };
    error.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_argument_stays_in_an_error_and_its_cause_does() {
        let cases = [
            (
                "best Plum lawyer",
                "invalid URL\n - navigating to \"https://best plum lawyer\", waiting",
                "invalid URL",
            ),
            ("best plum lawyer", "ERR_NAME at https://best%20plum%20lawyer/", "ERR_NAME"),
            ("plum", "ERR_NAME at https://plum", "ERR_NAME"),
            ("file:///home/me/plum.pdf", "ERR_NOT_FOUND at file:///home/me/plum.pdf", "ERR_NOT_FOUND"),
            ("file:///home/me/plum.pdf", "Denied: '/home/me/plum.pdf' is outside", "is outside"),
            ("https://shop.test/a?q=red plum", "Timeout at \"https://shop.test/a?q=red plum\"", "Timeout"),
            ("é plum", "No \"%C3%A9+plum\"", "No"),
        ];
        for (url, error, cause) in cases {
            for arguments in [Some(json!({"url": url}).to_string()), None] {
                let kept = remove(error, arguments.as_deref());
                assert!(!kept.to_lowercase().contains("plum") && kept.contains(cause), "{kept}");
            }
        }
    }

    #[test]
    fn the_site_and_the_words_of_the_error_stay() {
        let arguments =
            json!({"code": "# the browser could not\ngoto('http://127.0.0.1:9/browser')"}).to_string();
        let error = "The browser could not reach http://127.0.0.1:9";
        assert_eq!([Some(arguments.as_str()), None].map(|arguments| remove(error, arguments)), [error; 2]);
    }
}
