//! A setting that holds several items: switches, folders or names.

use super::Os;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct List {
    pub pieces: Vec<String>,
    separator: &'static str,
}

impl List {
    /// A list of a config file.
    pub fn of(pieces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { pieces: pieces.into_iter().map(Into::into).collect(), separator: "," }
    }

    /// The list in the text of the setting `name`. An address is one item, whatever is in it.
    pub fn in_text(name: &str, text: &str) -> Self {
        let has_switches = text.trim_start().starts_with('-');
        let separator = if name.ends_with("PATH") {
            Os::current().path_separator
        } else if has_switches && name.ends_with("_OPTIONS") {
            " "
        } else if has_switches || !text.contains("://") {
            ","
        } else {
            return Self::of([text]);
        };
        let pieces =
            text.split(separator).flat_map(str::lines).map(str::trim).filter(|piece| !piece.is_empty());
        Self { separator, ..Self::of(pieces) }
    }

    pub fn items(&self) -> Vec<String> {
        self.groups().iter().map(|group| group.join(self.separator)).collect()
    }

    pub fn without(&self, item: &str) -> Self {
        let kept = self.groups().into_iter().filter(|group| group.join(self.separator) != item);
        Self { pieces: kept.flatten().cloned().collect(), separator: self.separator }
    }

    pub fn text(&self) -> String {
        self.pieces.join(self.separator)
    }

    /// The pieces of each item. What follows a long switch, and is no switch itself, is that switch's value.
    fn groups(&self) -> Vec<&[String]> {
        let mut groups = Vec::new();
        let mut rest = &self.pieces[..];
        while let [first, others @ ..] = rest {
            let values = others.iter().take_while(|piece| first.starts_with("--") && !piece.starts_with('-'));
            let (group, after) = rest.split_at(1 + values.count());
            groups.push(group);
            rest = after;
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_keeps_its_value() {
        let switches = List::in_text("AGENT_BROWSER_ARGS", "--lang=de, --window-size=800,600\n--guest");
        assert_eq!(switches.items(), ["--lang=de", "--window-size=800,600", "--guest"]);
        assert_eq!(switches.without("--window-size=800,600").text(), "--lang=de,--guest");

        let arguments = List::of(["-y", "server", "--device", "A phone", "--headless"]);
        assert_eq!(arguments.without("--device,A phone").pieces, ["-y", "server", "--headless"]);
    }

    #[test]
    fn each_kind_of_text_has_its_own_separator() {
        assert_eq!(List::in_text("LD_LIBRARY_PATH", "/a,b:/c").items(), ["/a,b", "/c"]);
        assert_eq!(List::in_text("NODE_OPTIONS", "--require a.js --b").items(), ["--require a.js", "--b"]);
        assert_eq!(List::in_text("HTTP_PROXY", "http://u:a,b@h").items(), ["http://u:a,b@h"]);
    }
}
