//! A YAML document: the values that Hermes reads, and where each one is written.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Clone, Default)]
pub struct YamlNode {
    /// For a mapping's value, the line of its key. The first line is 1.
    pub line: usize,
    pub value: YamlValue,
    pub place: YamlPlace,
}

/// As in Python, the order of keys does not count.
impl PartialEq for YamlNode {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (YamlValue::Map(_), YamlValue::Map(_)) => self.by_key() == other.by_key(),
            (own, others) => own == others,
        }
    }
}

impl From<YamlValue> for YamlNode {
    fn from(value: YamlValue) -> Self {
        Self { value, ..Self::default() }
    }
}

impl YamlNode {
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let YamlValue::Map(entries) = &self.value { entries } else { &[] }
    }

    fn by_key(&self) -> BTreeMap<&String, &Self> {
        self.entries().iter().map(|(key, node)| (key, node)).collect()
    }

    pub fn items(&self) -> &[Self] {
        if let YamlValue::List(items) = &self.value { items } else { &[] }
    }

    /// A mapping's values, or a list's items.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.entries().iter().map(|(_, node)| node).chain(self.items())
    }

    /// A scalar's text.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            YamlValue::Text(text) | YamlValue::Other(text) => Some(text),
            YamlValue::Bool(value) => Some(if *value { "true" } else { "false" }),
            YamlValue::Null | YamlValue::List(_) | YamlValue::Map(_) => None,
        }
    }

    /// A scalar's text, or those of a list's items.
    pub fn texts(&self) -> Vec<&str> {
        self.text().into_iter().chain(self.items().iter().filter_map(Self::text)).collect()
    }

    /// What Hermes makes of a switch.
    pub fn is_true(&self) -> bool {
        self.text()
            .is_some_and(|text| ["true", "1", "yes", "on"].contains(&text.trim().to_lowercase().as_str()))
    }

    /// A date becomes a text.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            YamlValue::Null => serde_json::Value::Null,
            YamlValue::Bool(value) => (*value).into(),
            YamlValue::Other(text) => text.parse().unwrap_or_else(|_| text.as_str().into()),
            YamlValue::Text(text) => text.as_str().into(),
            YamlValue::List(items) => items.iter().map(Self::to_json).collect(),
            YamlValue::Map(entries) => entries.iter().map(|(key, node)| (key, node.to_json())).collect(),
        }
    }

    /// Its nodes and its bytes of text.
    pub fn size(&self) -> (usize, usize) {
        let keyed = self.entries().iter().map(|(key, node)| (key.len(), node));
        let children = keyed.chain(self.items().iter().map(|item| (0, item)));
        children.fold((1, self.text().map_or(0, str::len)), |(nodes, bytes), (key, child)| {
            let size = child.size();
            (nodes + size.0, bytes + key + size.1)
        })
    }

    pub fn depth(&self) -> usize {
        1 + self.children().map(Self::depth).max().unwrap_or(0)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum YamlValue {
    #[default]
    Null,
    Bool(bool),
    /// A number or a date, as written.
    Other(String),
    Text(String),
    List(Vec<YamlNode>),
    Map(Vec<(String, YamlNode)>),
}

/// Where a value is written, in bytes from the start of the text.
#[derive(Debug, Clone, Default)]
pub struct YamlPlace {
    pub form: YamlForm,
    /// Its key, or its dash. It is empty for an item between brackets.
    pub head: Range<usize>,
    /// With its anchor and tag. It is empty for a value that was left out.
    pub span: Range<usize>,
    /// A collection's members as they are written, each with its head: `<<` and discarded keys too.
    pub members: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum YamlForm {
    #[default]
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// Lines of text after `|` or `>`.
    TextBlock,
    Alias,
    /// A collection with one member on each line.
    Block,
    /// A collection between brackets or braces.
    Flow,
}

#[derive(Debug, Clone, Default)]
pub struct YamlDocument {
    pub root: YamlNode,
    pub duplicates: Vec<DuplicateKey>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DuplicateKey {
    /// The dotted path of the key.
    pub path: String,
    pub discarded_line: usize,
    pub line: usize,
    pub differs: bool,
}
