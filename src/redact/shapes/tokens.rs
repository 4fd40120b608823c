//! Tokens that can be recognised without a name beside them.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::shift;
use crate::redact::random::{has_uuid, looks_random};
use crate::redact::vocabulary::{is_harmless_value, is_ordinary_word, is_path};

/// With no other evidence, a shorter token could be an address in a stack trace or a container's id.
const SHORTEST_RANDOM: usize = 20;

/// Private keys, JWTs, keys with a vendor's prefix, and what follows `Bearer` or `Basic`.
pub fn find_well_known(text: &str) -> Vec<Range<usize>> {
    let private_key = regex!(
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)"
    );
    let prefixed = regex!(
        r"(?x-u)
          \b eyJ[\w-]{8,} \. [\w-]{2,} (?:\.[\w-]*)*
        | \b (?:sk|xai|pplx|tvly|glpat|nvapi|xapp|xox[a-z]) - [\w-]{16,}
        | \b (?:[sr]k_live|[sr]k_test|bb_live|bb_test|github_pat|whsec) _ [\w-]{10,}
        | \b (?:gh[oprsu]|gsk|hf|npm|r8|bu|sk) _ [A-Za-z0-9]{20,}
        | \b (?:AKIA|ASIA) [A-Z0-9]{16} \b
        | \b (?:AIza|ya29\.|pypi-Ag) [\w-]{20,}
        | \b fc- [0-9a-f]{20,}
        | [0-9]{8,10} : AA[\w-]{30,}"
    );
    let keys = private_key.find_iter(text).chain(prefixed.find_iter(text));
    keys.map(|key| key.range()).chain(find_after_scheme(text)).collect()
}

fn find_after_scheme(text: &str) -> impl Iterator<Item = Range<usize>> {
    let pattern = regex!(r"(?i-u)\b(?<scheme>bearer|basic)(?: +|%20)(?<token>[\w.~+/|:-]*[\w~+/-]=*)");
    pattern.captures_iter(text).filter_map(|parts| {
        let token = parts.name("token")?;
        let word = token.as_str().trim_end_matches('=');
        let is_secret = if parts["scheme"].eq_ignore_ascii_case("basic") {
            is_encoded_login(word) || looks_random(word)
        } else {
            !is_ordinary_word(word) && !is_harmless_value(word)
        };
        is_secret.then(|| token.range())
    })
}

fn is_encoded_login(word: &str) -> bool {
    let decoded = BASE64_STANDARD_NO_PAD.decode(word).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.is_some_and(|login| login.contains(':'))
}

/// Long tokens that look generated. Paths are left alone, because many have a hash in them.
pub fn find_random(text: &str) -> Vec<Range<usize>> {
    let words = regex!(r"(?-u)[\w+/.~-]{20,}=*").find_iter(text);
    words
        .filter(|word| !is_file_path(word.as_str()))
        .flat_map(|word| random_parts(word.as_str()).into_iter().map(move |part| shift(part, word.start())))
        .collect()
}

fn is_file_path(word: &str) -> bool {
    // What is left of a `file://` URL starts with two more slashes.
    is_path(word) || word.starts_with("///")
}

fn random_parts(word: &str) -> Vec<Range<usize>> {
    // Standard base64 may have slashes in it, but it has no dots, and it always has capitals.
    let is_base64 = regex!("^[A-Za-z0-9+/]+=*$").is_match(word) && word.contains(char::is_uppercase);
    let is_rest_of_url = regex!("^(?:/|[0-9]+)/").is_match(word);
    if is_base64 && !is_rest_of_url && looks_random(word) {
        return std::iter::once(0..word.len()).collect();
    }
    let tokens = regex!(r"(?-u)[\w+-]+=*").find_iter(word).filter(|token| !has_uuid(token.as_str()));
    let runs = regex!("[A-Za-z0-9]+").find_iter(word);
    let parts =
        tokens.chain(runs).filter(|part| part.len() >= SHORTEST_RANDOM && looks_random(part.as_str()));
    parts.map(|part| part.range()).collect()
}
