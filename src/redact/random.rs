//! Tells a generated token from a word or an identifier, by how its characters follow each other.

use super::vocabulary::is_session_id;

/// For each letter from `a` to `z`, the letters that often follow it in English.
#[rustfmt::skip]
const USUAL_FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "abeijlorsuy", "acehiklorstuy", "adegilorsuvy", "abcdefgilmnpqrstvwxy", "aefilortu",
    "aeghilnorsu", "aeiortu", "abcdefglmnoprstvxz", "aeosu", "aeins", "adefilopstuy", "abeimopsu",
    "acdefgiklnostuvy", "abcdfgiklmnoprstuvwx", "aehiloprstuy", "u", "acdefgiklmnorstuvy", "acehikopstuy",
    "acehiloprstuy", "abcdegilmnprst", "aeio", "aehinors", "eipt", "eimnops", "aeio",
];

/// Words have about 10 percent of unusual pairs, `CamelCase` 20, random letters 60, and keys 75.
const RANDOM_PERCENT: usize = 36;
/// Short groups of characters say little each, so together they must be clearly random.
const CLEARLY_RANDOM_PERCENT: usize = 60;
/// A run of this length is long enough to judge, and longer than a short commit hash.
const SHORTEST_RUN: usize = 11;
/// Hardly any word is longer.
const LONGEST_WORD: usize = 20;

/// Whether `token` as a whole looks generated, and has a long run of letters and digits that does too.
pub fn looks_random(token: &str) -> bool {
    unusual_percent(token) >= RANDOM_PERCENT && runs(token).any(is_random_run)
}

/// Whether a part of a URL looks like a token. Tokens are common there, so less evidence is enough.
pub fn looks_like_url_token(part: &str) -> bool {
    let is_unbroken = |run: &str| run.len() > LONGEST_WORD && !regex!("[A-Z][a-z]{2}").is_match(run);
    let is_grouped = part.len() >= 16 && unusual_percent(part) >= CLEARLY_RANDOM_PERCENT;
    let is_token =
        is_grouped || has_uuid(part) || runs(part).any(|run| is_random_run(run) || is_unbroken(run));
    is_token && !is_session_id(part)
}

pub fn has_uuid(text: &str) -> bool {
    regex!("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}").is_match(text)
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

fn is_random_run(run: &str) -> bool {
    run.len() >= SHORTEST_RUN && unusual_percent(run) >= RANDOM_PERCENT
}

/// The share of neighbouring characters that would be unusual in a word. Two digits do not count.
fn unusual_percent(text: &str) -> usize {
    let pairs = runs(text).flat_map(|run| run.bytes().zip(run.bytes().skip(1)));
    let (mut total, mut unusual) = (0, 0);
    for (first, second) in pairs.filter(|(first, second)| !first.is_ascii_digit() || !second.is_ascii_digit())
    {
        total += 1;
        unusual += usize::from(!is_usual_pair(first, second));
    }
    100 * unusual / usize::max(total, 1)
}

fn is_usual_pair(first: u8, second: u8) -> bool {
    if !first.is_ascii_alphabetic() || first.is_ascii_lowercase() && second.is_ascii_uppercase() {
        return false;
    }
    let followers = USUAL_FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    followers.as_bytes().contains(&second.to_ascii_lowercase())
}
