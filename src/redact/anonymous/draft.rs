//! A text whose parts are judged one rule after another. The first rule to claim a part decides it.

use std::ops::Range;

use super::placeholders::{Placeholders, Role};
use super::public::{Vocabulary, words};

pub struct Draft<'a> {
    pub text: &'a str,
    is_claimed: Vec<bool>,
    hidden: Vec<Hidden<'a>>,
}

struct Hidden<'a> {
    range: Range<usize>,
    role: Role,
    name: &'a str,
    /// What stands before the placeholder.
    lead: &'static str,
}

impl<'a> Draft<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, is_claimed: vec![false; text.len()], hidden: Vec::new() }
    }

    /// Returns whether the part was still free.
    pub fn keep(&mut self, range: Range<usize>) -> bool {
        let part = &mut self.is_claimed[range];
        let is_free = !part.is_empty() && !part.contains(&true);
        if is_free {
            part.fill(true);
        }
        is_free
    }

    pub fn hide(&mut self, range: Range<usize>, role: Role) {
        let name = &self.text[range.clone()];
        if self.keep(range.clone()) {
            self.hidden.push(Hidden { range, role, name, lead: "" });
        }
    }

    /// Puts the usual home folder of `owner` in place of this one.
    pub fn hide_home(&mut self, range: Range<usize>, owner: &'a str) {
        let lead = if self.text[range.clone()].contains('\\') { r"C:\Users\" } else { "/home/" };
        if self.keep(range.clone()) {
            self.hidden.push(Hidden { range, role: Role::User, name: owner, lead });
        }
    }

    /// Hides each word in the part that is not public, and leaves what is between the words.
    pub fn hide_words(&mut self, range: Range<usize>, vocabulary: Vocabulary, role: Role) {
        for word in words(&self.text[range.clone()]).filter(|word| !vocabulary.has(word.as_str())) {
            let is_number = word.as_str().chars().all(char::is_numeric);
            self.hide(
                range.start + word.start()..range.start + word.end(),
                if is_number { Role::Id } else { role },
            );
        }
    }

    pub fn finish(mut self, placeholders: &mut Placeholders) -> String {
        self.hidden.sort_by_key(|hidden| hidden.range.start);
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for Hidden { range, role, name, lead } in self.hidden {
            text.extend([&self.text[copied..range.start], lead, placeholders.of(role, name)]);
            copied = range.end;
        }
        text + &self.text[copied..]
    }
}

/// The parts of `text[range]` between the separators, without the empty ones.
pub fn split(text: &str, range: Range<usize>, separators: &[char]) -> Vec<Range<usize>> {
    let mut start = range.start;
    let place = |part: &str| {
        let place = start..start + part.len();
        start = place.end + 1;
        place
    };
    text[range].split(separators).map(place).filter(|part| !part.is_empty()).collect()
}
