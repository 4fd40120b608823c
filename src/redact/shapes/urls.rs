//! The parts of a URL that carry credentials. A parser is of no use here, because the URL stands in
//! running text, and a password with a space or a slash in it makes it invalid.

use std::ops::Range;

use super::{Sensitivity, shift};
use crate::redact::MASK;
use crate::redact::random::looks_like_url_token;
use crate::redact::setting_name::is_secret_name;
use crate::redact::vocabulary::{is_harmless_value, is_ordinary_word};

/// How many `@` signs are tried as the end of a login.
const AT_SIGN_LIMIT: usize = 16;

type Part = (Range<usize>, Sensitivity);

pub fn find(text: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    // In JSON, the slashes may be escaped.
    let mut separators = regex!(r":(?://|\\/\\/)").find_iter(text).peekable();
    while let Some(slashes) = separators.next() {
        let end = separators.peek().map_or(text.len(), regex::Match::start);
        let found = sensitive_parts(&text[slashes.end()..end]).into_iter();
        parts.extend(found.map(|(range, sensitivity)| (shift(range, slashes.end()), sensitivity)));
    }
    parts.extend(find_without_scheme(text).map(|range| (range, Sensitivity::Certain)));
    parts
}

/// The id of a browser, which gives full control of it, and the password in `me:password@proxy:3128`.
fn find_without_scheme(text: &str) -> impl Iterator<Item = Range<usize>> {
    let browser_id = regex!(r"(?-u)/devtools/browser/([\w-]+)");
    let password = regex!(r#"(?:^|[\s="'`(])[\w.-]+:([^\s/]\S*)@[A-Za-z0-9.-]+:[0-9]+"#);
    let found = browser_id.captures_iter(text).chain(password.captures_iter(text));
    found.filter_map(|parts| Some(parts.get(1)?.range()))
}

/// `url` is all the text between one `://` and the next.
fn sensitive_parts(url: &str) -> Vec<Part> {
    if url.starts_with('/') {
        return Vec::new();
    }
    let login_end = login_end(url);
    let mut parts = login_end.map(|end| login_parts(&url[..end])).unwrap_or_default();

    let host_start = login_end.unwrap_or(0);
    let found = parts_after_host(up_to_end_of_url(&url[host_start..])).into_iter();
    parts.extend(found.map(|(range, sensitivity)| (shift(range, host_start), sensitivity)));
    parts
}

fn up_to_end_of_url(text: &str) -> &str {
    // Chromium's switches are joined with commas.
    let end = regex!(r#"[\s"'`<>]|,--"#).find(text).map_or(text.len(), |end| end.start());
    text[..end].trim_end_matches(['.', ',', ':', ')', '\\'])
}

/// Where the `@` is that ends the login, if there is one.
fn login_end(url: &str) -> Option<usize> {
    let has_colon = regex!(r"^[^\s/:?#\[]*:").is_match(url);
    let starts_with_host = regex!(r"^(?:localhost|[\w-]+(?:\.[\w-]+)+):[0-9]{1,5}(?:[^\w@]|$)").is_match(url);
    if !has_colon || starts_with_host {
        return regex!(r"^[^\s/?#]*@").find(url).map(|login| login.end() - 1);
    }
    // After `name:1234`, which may be a host and its port, an `@` counts only in the same word.
    let may_be_port = regex!(r"^[^:]*:[0-9]{1,5}(?:\W|$)").is_match(url);
    let limit = if may_be_port { regex!(r"\s|/@|\?\w+=") } else { regex!(r"\n") };
    let searched = &url[..limit.find(url).map_or(url.len(), |limit| limit.start())];

    let at_signs: Vec<_> = searched.match_indices('@').map(|(at, _)| at).take(AT_SIGN_LIMIT).collect();
    at_signs.iter().find(|&&at| is_plainly_host(&url[at + 1..])).or(at_signs.last()).copied()
}

/// Whether `text` starts with a host, and not with more of a password.
fn is_plainly_host(text: &str) -> bool {
    let word_end = regex!(r"\s|/@|\?\w+=").find(text).map_or(text.len(), |end| end.start());
    let word = &text[..word_end];
    !word.contains('@') && regex!(r"^(?:\[|localhost|[\w-]+(?:\.\w|:[0-9]))").is_match(word)
}

fn login_parts(login: &str) -> Vec<Part> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    // Without a password, the user name is often a key.
    let is_key = looks_like_url_token(user) || password.is_empty() && !is_ordinary_word(user);
    let mut parts = vec![(0..login.len(), Sensitivity::Private)];
    if is_key {
        parts.push((0..user.len(), Sensitivity::Certain));
    }
    if !password.starts_with("${") {
        parts.push((login.len() - password.len()..login.len(), Sensitivity::Certain));
    }
    parts
}

/// The segments of the path, the parameters after `?`, `&`, `;` or `#`, and a plain fragment.
fn parts_after_host(url: &str) -> Vec<Part> {
    let pattern = regex!(r"[?&;#](?<name>[\w.%\[\]-]+)=(?<value>[^&;#]*)|[/?&;#](?<segment>[^/\\?&;#]*)");
    let mut parts = Vec::new();
    let mut previous_segment = "";
    for found in pattern.captures_iter(url) {
        if let Some(value) = found.name("value") {
            parts.push((value.range(), parameter_sensitivity(&found["name"], value.as_str())));
        } else if let Some(segment) = found.name("segment") {
            if is_secret_segment(previous_segment, segment.as_str()) {
                parts.push((segment.range(), Sensitivity::Likely));
            }
            previous_segment = segment.as_str();
        }
    }
    parts
}

fn parameter_sensitivity(name: &str, value: &str) -> Sensitivity {
    if is_harmless_value(value) {
        Sensitivity::Private
    } else if is_secret_name(name) || name.to_lowercase().ends_with("sessionid") {
        Sensitivity::Certain
    } else if !value.contains('/') && looks_like_url_token(value) {
        Sensitivity::Likely
    } else {
        Sensitivity::Private
    }
}

/// A segment is secret if it looks like a token, or if it is no word and follows one like `/token/`.
fn is_secret_segment(previous: &str, segment: &str) -> bool {
    let is_announced = is_secret_name(previous) && segment.len() >= 6 && segment.contains(char::is_numeric);
    segment != MASK && (is_announced || looks_like_url_token(segment))
}
