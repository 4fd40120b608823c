//! A YAML document, with the line of each value.

#[derive(Debug, Clone, Default)]
pub struct YamlNode {
    /// For a mapping's value, the line of its key. The first line is 1.
    pub line: usize,
    pub value: YamlValue,
}

impl PartialEq for YamlNode {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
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

    pub fn items(&self) -> &[Self] {
        if let YamlValue::List(items) = &self.value { items } else { &[] }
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
        let children = self.entries().iter().map(|(_, node)| node).chain(self.items());
        1 + children.map(Self::depth).max().unwrap_or(0)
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
