//! The text that a tool has given the model, as words that can be searched.

use std::path::Path;

use crate::facts::is_empty_snapshot;

/// Hermes's agent puts a longer result of any tool in a file, and shows the model only its start.
const LONGEST_RESULT: usize = 100_000;
const PREVIEW: usize = 1500;

#[derive(Default)]
pub struct Given {
    /// As the tool returned it.
    pub raw: String,
    pub shown: Searchable,
    pub is_cut_short: bool,
    /// The whole text, if Hermes has cut it and has saved it in a file.
    pub saved: Option<Searchable>,
    /// Whether the end of the text is out of the bot's reach, even through that file.
    pub loses_end: bool,
    is_outline: bool,
}

/// A text in lower case: once with only its letters and digits, and once with all but its spaces.
#[derive(Default)]
pub struct Searchable {
    pub letters: String,
    pub unspaced: String,
}

impl Searchable {
    pub fn new(text: &str) -> Self {
        let unspaced: String = text.to_lowercase().split_whitespace().collect();
        Self { letters: regex!(r"[^\p{L}\p{N}]+").replace_all(&unspaced, "").into_owned(), unspaced }
    }
}

impl Given {
    /// What a script has printed.
    pub fn plain(raw: String) -> Self {
        Self::new(raw, false, None)
    }

    /// An outline of the page, with one element on each line. `read_saved` reads the file that a cut one names.
    pub fn outline(raw: String, read_saved: impl FnOnce(&Path) -> Option<String>) -> Self {
        let note = raw.lines().next_back().filter(|line| regex!(r"^\[\.\.\. .*truncated").is_match(line));
        let named = note.and_then(|note| regex!(r#"path="(.+?)""#).captures(note));
        let saved = named.and_then(|parts| read_saved(parts[1].as_ref()));
        let is_cut_short = note.is_some();
        let given = Self::new(raw, true, saved.as_deref());
        let loses_end =
            is_cut_short && saved.is_none_or(|saved| saved.contains("[... stored copy truncated"));
        Self { is_cut_short: given.is_cut_short || is_cut_short, loses_end, ..given }
    }

    fn new(raw: String, is_outline: bool, saved: Option<&str>) -> Self {
        let searchable =
            |text: &str| Searchable::new(&if is_outline { words_of_outline(text) } else { text.to_owned() });
        let is_cut_short = raw.chars().count() > LONGEST_RESULT;
        let end = if is_cut_short { raw.floor_char_boundary(PREVIEW) } else { raw.len() };
        let shown = if is_empty_snapshot(&raw) { "" } else { &raw[..end] };
        let saved = saved.or(is_cut_short.then_some(&raw)).map(searchable);
        Self { shown: searchable(shown), saved, is_cut_short, loses_end: false, is_outline, raw }
    }

    /// Whether the model is given these letters, or can get them from the file.
    pub fn leads_to(&self, letters: &str) -> bool {
        self.shown.letters.contains(letters) || self.saved.iter().any(|saved| saved.letters.contains(letters))
    }

    /// The number of the line at which the content starts, given its first letters. A menu may have them too.
    pub fn line_of(&self, lead: &str) -> usize {
        let has_lead = |(_, line): &(usize, &str)| {
            let words = if self.is_outline { words_of_line(line) } else { (*line).to_owned() };
            Searchable::new(&words).letters.starts_with(lead)
        };
        let mut found = self.raw.lines().enumerate().take(2000).filter(has_lead);
        let heading = found.clone().find(|(_, line)| self.is_outline && line.contains("heading"));
        heading.or(found.next()).map_or(0, |(number, _)| number)
    }
}

/// The words of the page, without the roles and marks around them.
fn words_of_outline(outline: &str) -> String {
    let mut words = String::new();
    // An element's name repeats the texts that are inside it.
    let mut named_parents: Vec<(usize, String)> = Vec::new();
    for line in outline.lines() {
        let depth = line.len() - line.trim_start().len();
        let own = words_of_line(line);
        named_parents.retain(|(its_depth, _)| *its_depth < depth);
        if own.is_empty() || named_parents.iter().any(|(_, name)| name.contains(own.trim())) {
            continue;
        }
        words.extend([own.as_str(), "\n"]);
        named_parents.push((depth, own));
    }
    words
}

/// A line is `- role "name" [marks]: value`, or `uid=1 role "name" marks`. Any other is plain text.
fn words_of_line(line: &str) -> String {
    let pattern = regex!(
        r#"^\s*(?:- '?|uid=\S+ )(?<role>[\w/-]+)(?: "(?<name>(?:[^"\\]|\\.)*)")?(?:[^:]*: (?<value>.*))?"#
    );
    let Some(parts) = pattern.captures(line) else {
        return if line.starts_with("[... ") { String::new() } else { line.to_owned() };
    };
    if parts["role"].starts_with('/') {
        return String::new();
    }
    let unescaped =
        |name: &str| serde_json::from_str(&format!("\"{name}\"")).unwrap_or_else(|_| name.to_owned());
    let name = parts.name("name").map(|name| unescaped(name.as_str())).unwrap_or_default();
    name + parts.name("value").map_or("", |value| value.as_str().trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_the_words_of_the_page_once_and_none_of_its_own() {
        let outline = "- navigation\n  - link \"Tea\" [ref=e1]\n    - /url: /tea\n- heading \"Tea\" [level=1]\n- paragraph\n  \
            - StaticText \"It is \\\"very\\\" \"\n  - link \"hot now\" [ref=e2]\n    - StaticText \"hot\"\n  - text: to drink\nuid=1_2 button \"Buy\"";
        let given = Given::outline(outline.into(), |_| None);
        assert_eq!(given.shown.unspaced, "teateaitis\"very\"hotnowtodrinkbuy");
        assert_eq!((given.line_of("tea"), given.line_of("coffee"), given.is_cut_short), (3, 0, false));
    }

    #[test]
    fn the_rest_of_a_long_page_is_in_the_file_that_its_note_names() {
        let outline = "- text: start\n\n[... 1 more lines truncated: read_file path=\"/rest.txt\"]";
        let read = |path: &Path| (path == "/rest.txt").then(|| "- text: start\n- text: end".to_owned());
        let given = Given::outline(outline.into(), read);
        assert!(given.is_cut_short && given.leads_to("end") && given.shown.letters == "start");
        let unsaved = Given::outline(outline.into(), |_| None);
        assert!(unsaved.loses_end && !unsaved.leads_to("end") && !given.loses_end);
    }

    #[test]
    fn a_very_long_result_is_shown_only_by_its_start() {
        let given = Given::plain(format!("start {} end", "é ".repeat(LONGEST_RESULT)));
        assert!(given.is_cut_short && given.leads_to("end") && !given.shown.letters.contains("end"));
    }
}
