//! The secret values that were learnt from the settings.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::joined::{self, JoinedLine};
use super::setting_name::is_secret_name;
use super::shapes::{self, Sensitivity};
use super::text::{mask_ranges, printable};
use super::vocabulary::{is_harmless_value, is_ordinary_word, is_path, is_plain_domain};
use super::{encodings, random};
use crate::facts::affects_browsing;

/// Anything shorter is masked only where its context shows a credential.
const SHORTEST_VALUE: usize = 4;
/// The same for one part of a value, such as one cookie of a header.
const SHORTEST_PART: usize = 8;
/// A random value of this length is learnt even under a name that gives nothing away.
const SHORTEST_UNNAMED: usize = 16;
/// So much of a random token is recognised without the rest. A short commit hash has one less.
const FRAGMENT_LENGTH: usize = 11;
/// Each joined line holds all the later ones, so without a limit the work would be quadratic.
const MOST_JOINED_LINES: usize = 16;

#[derive(Default)]
pub struct Secrets {
    /// Each value, with its forms in base64.
    values: BTreeMap<String, Vec<String>>,
    fragments: HashSet<Vec<u8>>,
    /// Account names and parts of paths on this machine.
    ordinary: HashSet<String>,
}

impl Secrets {
    /// Learns whatever is secret in the values of a variable, key, header or flag. The name may be empty.
    pub fn learn_setting<'a>(&mut self, name: &str, values: impl IntoIterator<Item = &'a str>) {
        let is_secret = is_secret_name(name);
        // A list may have very many domains, and none of them can hold a secret.
        for value in values.into_iter().filter(|value| is_secret || !is_plain_domain(value)) {
            self.learn_value(name, value);
            self.learn_joined_lines(value);
        }
    }

    fn learn_value(&mut self, name: &str, value: &str) {
        if is_secret_name(name) {
            self.learn(value);
        } else if is_path(value) {
            let path = joined::find(value).map_or(value, |line| line.head);
            self.allow_path(path.split(char::is_whitespace).next().unwrap_or(path));
        } else {
            value.split([' ', ',']).filter(|word| looks_like_key(word)).for_each(|word| self.learn(word));
        }
        self.learn_shapes(value);
        self.learn_swallowed_lines(value);
        // A proxy may be given without its scheme.
        if name.to_lowercase().ends_with("proxy") && !value.contains("://") {
            self.learn_shapes(&format!("http://{value}"));
        }
    }

    /// In a `.env`, a quote that is closed too late takes the next lines into the value, and a variable
    /// without a value takes its comment. Those can say anything.
    fn learn_swallowed_lines(&mut self, value: &str) {
        for parts in regex!(r"(?m)^[ \t]*(#.*)|\n[ \t]*((?:export )?\w+=.+)").captures_iter(value) {
            parts.iter().skip(1).flatten().for_each(|line| self.insert(printable(line.as_str()).trim()));
        }
    }

    /// The value of a joined line can say anything, unless it is a browser setting, which a report may show.
    fn learn_joined_lines(&mut self, value: &str) {
        let lines = std::iter::successors(joined::find(value), |line| joined::find(line.value));
        for JoinedLine { name, value, .. } in lines.take(MOST_JOINED_LINES) {
            let value = value.trim().trim_matches(['"', '\'']);
            let capitals = name.rsplit(char::is_lowercase).next().unwrap_or(name);
            if is_harmless_value(value) || affects_browsing(capitals) && !is_secret_name(name) {
                self.learn_value(name, value);
                continue;
            }
            // What reads the value before it may split that as a list, a command or a path, or change its case.
            for text in [value, &value.to_lowercase()] {
                self.learn(text);
                text.split([' ', ',', ';', ':', '/', '\\']).for_each(|piece| self.insert(piece));
            }
        }
    }

    fn learn_shapes(&mut self, text: &str) {
        for range in shapes::find(text, Sensitivity::Likely) {
            let secret = &text[range];
            self.learn(secret);
            self.learn(&percent_decode_str(secret).decode_utf8_lossy());
        }
    }

    /// Learns a secret, and those parts of it that a program might quote alone.
    pub fn learn(&mut self, value: &str) {
        let value = value.trim();
        if is_harmless_value(value) {
            return;
        }
        self.insert(value);
        self.insert(&printable(value));
        for part in value.split([' ', ',', ';', '\n']) {
            let content = part.trim_end_matches('=').rsplit('=').next().unwrap_or(part).trim_matches('"');
            if content.len() >= SHORTEST_PART && !is_harmless_value(content) {
                self.insert(content);
            }
        }
        for token in regex!("[A-Za-z0-9_+-]+").find_iter(value).map(|token| token.as_str()) {
            if random::looks_random(token) {
                self.fragments.extend(token.as_bytes().windows(FRAGMENT_LENGTH).map(<[u8]>::to_vec));
            }
        }
    }

    fn insert(&mut self, value: &str) {
        if value.len() >= SHORTEST_VALUE && !is_ordinary_word(value) {
            self.values.insert(value.to_owned(), encodings::base64_forms(value));
        }
    }

    /// From now on, a secret that equals `word` is masked only where its context shows a credential.
    pub fn allow_word(&mut self, word: &str) {
        self.ordinary.insert(word.to_owned());
    }

    /// Allows a path, or a list like `PATH`, and each of its components.
    pub fn allow_path(&mut self, path: &str) {
        self.allow_word(path);
        for component in
            path.split(['/', '\\', ':', ';']).filter(|component| !random::looks_random(component))
        {
            self.allow_word(component.trim_start_matches('.'));
        }
    }

    /// Masks every learnt value, and every shape that is at least as sensitive as `threshold`.
    pub fn mask(&self, text: &str, threshold: Sensitivity) -> String {
        mask_ranges(text, self.find(text, threshold))
    }

    pub fn find(&self, text: &str, threshold: Sensitivity) -> Vec<Range<usize>> {
        let mut ranges = shapes::find(text, threshold);
        for (value, base64_forms) in self.values.iter().filter(|(value, _)| !self.ordinary.contains(*value)) {
            for form in base64_forms.iter().chain([value]).filter(|form| form.len() <= text.len()) {
                ranges.extend(encodings::find(text, form).filter(|range| !is_inside_word(text, range)));
            }
        }
        let windows = text.as_bytes().windows(FRAGMENT_LENGTH).enumerate();
        let fragments = windows.filter(|(_, window)| self.fragments.contains(*window));
        ranges.extend(fragments.map(|(start, _)| start..start + FRAGMENT_LENGTH));
        ranges
    }
}

fn looks_like_key(word: &str) -> bool {
    word.len() >= SHORTEST_UNNAMED
        && regex!("^[A-Za-z0-9][A-Za-z0-9_+-]*=*$").is_match(word)
        && random::looks_random(word)
}

/// Whether the match is only a piece of an ordinary word, as `brow` is of `browser`.
fn is_inside_word(text: &str, range: &Range<usize>) -> bool {
    let start = text[..range.start].trim_end_matches(char::is_alphabetic).len();
    let end = text.len() - text[range.end..].trim_start_matches(char::is_alphabetic).len();
    is_ordinary_word(&text[start..end])
}
