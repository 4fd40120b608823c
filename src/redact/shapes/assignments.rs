//! Values under a secret name: `name=value`, `name: value`, `"name": "value"`, `--name value` and headers.

use std::ops::Range;

use regex::{Captures, Regex};

use super::shift;
use crate::redact::setting_name::is_secret_name;
use crate::redact::vocabulary::{is_harmless_value, is_ordinary_word};

pub fn find(text: &str) -> Vec<Range<usize>> {
    let assigned = regex!(r#"(?-u)(?<name>[A-Za-z_][\w-]*)(?:\\*["'])?(?<separator> *=> *| += +|=| *: *)"#);
    let flagged = regex!(r#"(?-u)\B--?(?<name>[A-Za-z][\w-]*)(?<separator>["'], *| +)"#);
    let mut ranges = find_after_names(text, assigned);
    ranges.extend(find_after_names(text, flagged));
    ranges.extend(find_in_headers(text));
    ranges
}

fn find_after_names(text: &str, head_pattern: &Regex) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for head in head_pattern.captures_iter(text) {
        // Looking inside a value that is masked already would take quadratic time.
        let is_masked = ranges.last().is_some_and(|last| head.get_match().end() < last.end);
        if !is_masked {
            ranges.extend(secret_after(text, &head));
        }
    }
    ranges
}

/// The secret that follows `head`, which is a name and its separator.
fn secret_after(text: &str, head: &Captures<'_>) -> Option<Range<usize>> {
    let (name, separator) = (head.name("name")?, head.name("separator")?);
    let is_file_name = text[..name.start()].ends_with('/') && separator.as_str() != "=";
    if is_file_name || !is_secret_name(name.as_str()) {
        return None;
    }
    let rest = &text[separator.end()..];
    let range = enclosed_value(rest).or_else(|| bare_value(rest, name.as_str(), separator.as_str()))?;
    let value = &rest[range.clone()];
    let is_next_flag = value.starts_with("--") && !separator.as_str().contains('=');
    let is_harmless = is_next_flag || is_harmless_value(value) || is_identifier(name.as_str(), value);
    (!is_harmless).then(|| shift(range, separator.end()))
}

/// What is between the quotes or brackets at the start of `text`. The end may have been cut off.
fn enclosed_value(text: &str) -> Option<Range<usize>> {
    let pattern = regex!(
        r#"(?x)^(?: b?"((?:\\.|[^"\\\n])*) | b?'((?:\\.|[^'\\\n])*) | `([^`\n]*)
        | \\+"(.*?)(?:\\+"|(?m:$)) | \[(["'][^\]\n]*) )"#
    );
    pattern.captures(text)?.iter().skip(1).flatten().next().map(|value| value.range())
}

/// The value without quotes at the start of `text`, unless what stands there is something else.
fn bare_value(text: &str, name: &str, separator: &str) -> Option<Range<usize>> {
    let word = regex!(r#"^[^\s"'`]+(?:["'`][A-Za-z0-9][^\s"'`]*)*"#).find(text)?.as_str();
    let next_setting = regex!(r"[&;,](?:--|[\w-]+=)").find(word).map_or(word.len(), |next| next.start());
    let value = word[..next_setting].trim_end_matches([',', ';', '.', ':', ')', '}']);

    let has_spaces = name.to_lowercase().ends_with("passphrase") && separator.contains([':', '=']);
    if has_spaces && !is_harmless_value(value) {
        return Some(0..text.find('\n').unwrap_or(text.len()));
    }
    let sentence_goes_on = regex!("^ [(A-Za-z`]").is_match(&text[word.len()..]);
    let is_prose = separator != "=" && is_ordinary_word(value) && sentence_goes_on;
    let is_port_or_scope = separator == ":" && regex!("^(?:[0-9]{1,5}(?:/|$)|//|:)").is_match(value);
    (!is_prose && !is_port_or_scope).then_some(0..value.len())
}

/// Alone, `key` and `session` more often introduce the name of something than a secret.
fn is_identifier(name: &str, value: &str) -> bool {
    let is_ambiguous = name.eq_ignore_ascii_case("key") || name.eq_ignore_ascii_case("session");
    is_ambiguous
        && regex!("^(?:[a-z]{1,15}|[A-Z]+|[0-9]+)(?:[_.-](?:[a-z]+|[A-Z]+|[0-9]+))*$").is_match(value)
}

/// These headers have values of several words: a scheme and its token, or a list of pairs.
fn find_in_headers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let pattern = regex!(
        r#"(?xi) (?:authorization|cookie) [:=] \x20*
        (?:
            (?:bearer|basic|token|bot|digest|negotiate|ntlm|api-?key|key|oauth|ssws|aws4-[\w-]+) \x20+
          | (?<no_scheme>)
        )
        (?<value> (?:="[^"\n]*"|[^\s"'`;,])+ (?: [;,]\x20* [\w.-]+ (?:="[^"\n]*"|=[^\s"'`;,]*) )* )"#
    );
    pattern.captures_iter(text).filter_map(|parts| {
        let value = parts.name("value")?;
        let is_prose = parts.name("no_scheme").is_some() && is_ordinary_word(value.as_str());
        (!is_prose && !is_harmless_value(value.as_str())).then(|| value.range())
    })
}
