//! Writes new values in the manner of the file, so that YAML 1.1 reads back what was given.

use super::block;
use crate::facts::YamlForm::{self, Block, DoubleQuoted, Flow, Plain, SingleQuoted};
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
    pub fn of(source: Source<'_>, root: &YamlNode) -> Self {
        let has_quoted_key =
            root.place.members.first().is_some_and(|first| source.after(first.start).starts_with('"'));
        let map_indent = first_indent(source, root, |node| !node.entries().is_empty());
        let map_indent = map_indent.filter(|&width| width > 0).unwrap_or(USUAL_INDENT);
        Self {
            is_json: root.place.form == Flow && has_quoted_key,
            map_indent,
            list_indent: first_indent(source, root, |node| !node.items().is_empty()).unwrap_or(map_indent),
        }
    }

    /// `value` on one line, inside a collection of this form. A text takes the `quotes` if it can.
    pub fn inline(self, value: &YamlNode, within: YamlForm, quotes: YamlForm) -> String {
        match &value.value {
            YamlValue::Null => "null".to_owned(),
            YamlValue::Bool(switch) => switch.to_string(),
            YamlValue::Other(written) => written.clone(),
            YamlValue::Text(text) => self.text(text, within, quotes),
            YamlValue::List(items) => {
                let items: Vec<_> = items.iter().map(|item| self.inline(item, Flow, quotes)).collect();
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
        format!("{}: {}", self.text(name, Flow, Plain), self.inline(value, Flow, Plain))
    }

    /// An entry of a block mapping whose keys are in this column.
    pub fn block_entry(self, name: &str, value: &YamlNode, column: usize) -> String {
        let inline = || format!(" {}", self.inline(value, Block, Plain));
        let value = self.lines_below(value, column).unwrap_or_else(inline);
        format!("{:column$}{}:{value}", "", self.text(name, Block, Plain))
    }

    /// The lines of a collection below a key in this column, each after a line break.
    ///
    /// There are none for a scalar or an empty collection, which stay on the key's line.
    pub fn lines_below(self, value: &YamlNode, column: usize) -> Option<String> {
        let margin = " ".repeat(column + self.list_indent);
        let items = value.items().iter();
        let items = items.map(|item| format!("{margin}- {}", self.inline(item, Block, Plain)));
        let entries = value.entries().iter();
        let entries = entries.map(|(name, value)| self.block_entry(name, value, column + self.map_indent));
        let lines: Vec<String> = items.chain(entries).collect();
        (!lines.is_empty()).then(|| format!("\n{}", lines.join("\n")))
    }

    fn text(self, text: &str, within: YamlForm, quotes: YamlForm) -> String {
        match quotes {
            SingleQuoted if !text.contains(needs_escape) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            DoubleQuoted => double_quoted(text),
            _ if !self.is_json && can_be_plain(text, within) => text.to_owned(),
            _ => double_quoted(text),
        }
    }
}

/// How far the first nested block of one kind is indented from its key.
fn first_indent(source: Source<'_>, map: &YamlNode, is_of_kind: fn(&YamlNode) -> bool) -> Option<usize> {
    let mut blocks = map.entries().iter().map(|(_, node)| node).filter(|node| node.place.form == Block);
    blocks.find_map(|node| {
        if !is_of_kind(node) {
            return first_indent(source, node, is_of_kind);
        }
        block::column(source, &node.place).checked_sub(source.indentation(node.place.head.start).len())
    })
}

/// Stricter than YAML: only words, paths, flags and addresses go without quotes.
fn can_be_plain(text: &str, within: YamlForm) -> bool {
    let starts_well = text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic() || c == '/');
    let is_allowed =
        |c: char| c.is_ascii_alphanumeric() || "_-./@+=".contains(c) || (c == ':' && within == Block);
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
