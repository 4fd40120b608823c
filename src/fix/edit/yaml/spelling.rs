//! Writes new values in the manner of the file, so that YAML 1.1 reads back what was given.

use libyaml_safer::ScalarStyle;

use super::tree::{Kind, Layout, Node};
use crate::facts::{YamlNode, YamlValue};
use crate::fix::edit::source::Source;
use crate::hermes::config::yaml;

const USUAL_INDENT: usize = 2;

/// The habits of one file.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    is_json: bool,
    /// How much further in than its key a mapping is written.
    map_indent: usize,
    list_indent: usize,
}

impl Style {
    pub fn of(source: Source<'_>, root: &Node) -> Self {
        let has_quoted_key =
            root.members.first().is_some_and(|m| source.after(m.head.start).starts_with('"'));
        let map_indent = first_indent(source, root, Kind::Map(Layout::Block));
        let map_indent = map_indent.filter(|&width| width > 0).unwrap_or(USUAL_INDENT);
        Self {
            is_json: root.layout() == Some(Layout::Flow) && has_quoted_key,
            map_indent,
            list_indent: first_indent(source, root, Kind::List(Layout::Block)).unwrap_or(map_indent),
        }
    }

    /// `value` on one line, inside a collection with this layout. A text takes the quotes of `model`.
    pub fn inline(self, value: &YamlNode, within: Layout, model: Option<&Node>) -> String {
        match &value.value {
            YamlValue::Null => "null".to_owned(),
            YamlValue::Bool(switch) => switch.to_string(),
            YamlValue::Other(written) => written.clone(),
            YamlValue::Text(text) => self.text(text, within, model),
            YamlValue::List(items) => {
                let items: Vec<_> = items.iter().map(|item| self.inline(item, Layout::Flow, model)).collect();
                format!("[{}]", items.join(", "))
            }
            YamlValue::Map(entries) => {
                let entries: Vec<_> =
                    entries.iter().map(|(name, value)| self.flow_entry(name, value)).collect();
                format!("{{{}}}", entries.join(", "))
            }
        }
    }

    pub fn flow_entry(self, name: &str, value: &YamlNode) -> String {
        format!("{}: {}", self.text(name, Layout::Flow, None), self.inline(value, Layout::Flow, None))
    }

    /// An entry of a block mapping whose keys are in this column.
    pub fn block_entry(self, name: &str, value: &YamlNode, column: usize) -> String {
        let inline = || format!(" {}", self.inline(value, Layout::Block, None));
        let value = self.lines_below(value, column).unwrap_or_else(inline);
        format!("{:column$}{}:{value}", "", self.text(name, Layout::Block, None))
    }

    /// The lines of a collection below a key in this column, each after a line break.
    ///
    /// There are none for a scalar or an empty collection, which stay on the key's line.
    pub fn lines_below(self, value: &YamlNode, column: usize) -> Option<String> {
        let margin = " ".repeat(column + self.list_indent);
        let items = value.items().iter();
        let items = items.map(|item| format!("{margin}- {}", self.inline(item, Layout::Block, None)));
        let entries = value.entries().iter();
        let entries = entries.map(|(name, value)| self.block_entry(name, value, column + self.map_indent));
        let lines: Vec<String> = items.chain(entries).collect();
        (!lines.is_empty()).then(|| format!("\n{}", lines.join("\n")))
    }

    fn text(self, text: &str, within: Layout, model: Option<&Node>) -> String {
        match model.map(|node| node.kind) {
            Some(Kind::Scalar(ScalarStyle::SingleQuoted)) if !text.contains(needs_escape) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            Some(Kind::Scalar(ScalarStyle::DoubleQuoted)) => double_quoted(text),
            _ if !self.is_json && can_be_plain(text, within) => text.to_owned(),
            _ => double_quoted(text),
        }
    }
}

/// How far the first nested collection of this kind is indented from its key.
fn first_indent(source: Source<'_>, node: &Node, kind: Kind) -> Option<usize> {
    if node.kind != Kind::Map(Layout::Block) {
        return None;
    }
    node.members.iter().find_map(|entry| match entry.value.members.first() {
        Some(first) if entry.value.kind == kind => {
            source.indentation(first.head.start).len().checked_sub(source.indentation(entry.head.start).len())
        }
        _ => first_indent(source, &entry.value, kind),
    })
}

/// Stricter than YAML: only words, paths, flags and addresses go without quotes.
fn can_be_plain(text: &str, within: Layout) -> bool {
    let starts_well = text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic() || c == '/');
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || "_-./@+=".contains(c) || (c == ':' && within == Layout::Block);
    let reads_back = || yaml::parse(text).is_ok_and(|read| read.root.value == YamlValue::Text(text.into()));
    starts_well && text.chars().all(is_allowed) && reads_back()
}

/// Valid as JSON too.
fn double_quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => r"\n".to_owned(),
        _ if needs_escape(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// What YAML forbids in a file, or takes for a line break.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
