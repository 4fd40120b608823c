//! The words that are known to be public.

use std::collections::HashSet;
use std::sync::LazyLock;

type Words = LazyLock<HashSet<&'static str>>;

/// These two are taken from the doctor's source and pages when it is built.
static OWN_WORDS: Words = LazyLock::new(|| listed(include_str!(concat!(env!("OUT_DIR"), "/own_words.txt"))));
static OWN_NAMES: Words = LazyLock::new(|| listed(include_str!(concat!(env!("OUT_DIR"), "/own_names.txt"))));
static NAMES: Words = LazyLock::new(|| listed(include_str!("names.txt")));
/// The words in the errors and the settings of Hermes, the helper, Chromium, Python and the system.
static WORDS: Words = LazyLock::new(|| listed(include_str!("words.txt")));

/// A number with more digits could be that of a chat, an account or a telephone.
const MOST_DIGITS: usize = 7;
/// A memory address has no more.
const MOST_HEX_DIGITS: usize = 16;

fn listed(file: &'static str) -> HashSet<&'static str> {
    file.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vocabulary {
    /// For what a user names, such as a folder. Even an everyday word can say too much there.
    Names,
    /// For sentences.
    Prose,
}

impl Vocabulary {
    pub fn has_all(self, text: &str) -> bool {
        words(text).all(|word| self.has(word.as_str()))
    }

    /// Whether a run of letters and digits is public, such as `libnss3` or `OSError`.
    pub fn has(self, word: &str) -> bool {
        let has_letters = |run: &str| self.lists(run) || camel_case_parts(run).all(|part| self.lists(part));
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            return word.len() <= MOST_DIGITS || is_round_size(word);
        }
        let has_long_number = word.split(char::is_alphabetic).any(|number| number.len() > MOST_DIGITS);
        self.lists(word)
            || self == Self::Prose && is_hex_number(word)
            || word.is_ascii() && !has_long_number && word.split(char::is_numeric).all(has_letters)
    }

    fn lists(self, word: &str) -> bool {
        let word = word.to_ascii_lowercase();
        let is_name = |name: &str| name.len() <= 1 || NAMES.contains(name) || OWN_NAMES.contains(name);
        is_name(&word)
            || word.strip_prefix("lib").is_some_and(is_name)
            || self == Self::Prose && (OWN_WORDS.contains(&*word) || WORDS.contains(&*word))
    }
}

/// Whether the doctor's own sentences may have this word.
pub fn is_own_word(word: &str) -> bool {
    OWN_WORDS.contains(&*word.to_ascii_lowercase())
}

/// The runs of letters and digits, in any script. A picture such as an emoji counts as a letter.
pub fn words(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    regex!(r"[[\w\x{1F000}-\x{1FAFF}]--_]+").find_iter(text)
}

/// `OS` and `Error` for `OSError`, which has only ASCII letters.
fn camel_case_parts(run: &str) -> impl Iterator<Item = &str> {
    regex!("([A-Z]*)([A-Z][a-z]+)|([a-z]+|[A-Z]+)")
        .captures_iter(run)
        .flat_map(|parts| [1, 2, 3].map(|group| parts.get(group).map_or("", |part| part.as_str())))
}

/// A memory address, or the short name of a commit.
fn is_hex_number(word: &str) -> bool {
    let digits = word.strip_prefix("0x").unwrap_or(word);
    digits.len() <= MOST_HEX_DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.contains(char::is_numeric)
}

/// A limit in bytes is a whole number of megabytes, and an id hardly ever is.
fn is_round_size(number: &str) -> bool {
    number.parse::<u64>().is_ok_and(|size| size.is_multiple_of(1 << 20) || size.is_multiple_of(1_000_000))
}
