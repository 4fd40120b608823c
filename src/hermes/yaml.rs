//! YAML as PyYAML's safe loader reads it, with the line numbers and duplicates that it drops.

use std::collections::HashMap;
use std::panic;
use std::sync::LazyLock;

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};
use regex::Regex;

const DEPTH_LIMIT: usize = 100;
/// Counted after aliases are expanded, as are the bytes.
const NODE_LIMIT: usize = 200_000;
const BYTE_LIMIT: usize = 16 << 20;
const CORE_TAG: &str = "tag:yaml.org,2002:";

#[derive(Debug, Clone, Default)]
pub struct Node {
    /// For a mapping's value, the line of its key. The first line is 1.
    pub line: usize,
    pub value: Value,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// A number or a date, as written.
    Other(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Debug, Clone, Default)]
pub struct Document {
    pub root: Node,
    pub duplicates: Vec<Duplicate>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Duplicate {
    /// The dotted path of the key.
    pub path: String,
    pub discarded_line: usize,
    pub line: usize,
    pub differs: bool,
}

/// Why a document was not read. It never quotes the file, which holds secrets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// PyYAML refuses it too.
    Invalid { line: usize, problem: &'static str },
    /// It is beyond the doctor, and may be fine for Hermes.
    Unsupported(&'static str),
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// A scalar's text.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Other(text) => Some(text),
            Value::Bool(value) => Some(if *value { "true" } else { "false" }),
            Value::Null | Value::List(_) | Value::Map(_) => None,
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
    fn size(&self) -> (usize, usize) {
        let keyed = self.entries().iter().map(|(key, node)| (key.len(), node));
        let children = keyed.chain(self.items().iter().map(|item| (0, item)));
        children.fold((1, self.text().map_or(0, str::len)), |(nodes, bytes), (key, child)| {
            let size = child.size();
            (nodes + size.0, bytes + key + size.1)
        })
    }

    fn depth(&self) -> usize {
        let children = self.entries().iter().map(|(_, node)| node).chain(self.items());
        1 + children.map(Self::depth).max().unwrap_or(0)
    }
}

pub fn parse(text: &str) -> Result<Document, Error> {
    // libyaml-safer panics on a block scalar that ends without a newline, and on a few odd tags.
    let load = |text: &str| panic::catch_unwind(|| Loader::new(text.as_bytes()).document()).ok();
    load(text)
        .or_else(|| load(&format!("{text}\n")))
        .unwrap_or(Err(Error::Unsupported("the YAML parser gave up")))
}

struct Loader<'a> {
    parser: Parser<&'a [u8]>,
    anchors: HashMap<String, Node>,
    duplicates: Vec<Duplicate>,
    spent: (usize, usize),
}

impl<'a> Loader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let mut parser = Parser::new();
        parser.set_input(bytes);
        Self { parser, anchors: HashMap::new(), duplicates: Vec::new(), spent: (0, 0) }
    }

    fn document(mut self) -> Result<Document, Error> {
        let mut root = None;
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamEnd => {
                    return Ok(Document { root: root.unwrap_or_default(), duplicates: self.duplicates });
                }
                EventData::DocumentStart { .. } if root.is_some() => {
                    return Err(invalid(&event, "a second document begins"));
                }
                EventData::StreamStart { .. }
                | EventData::DocumentStart { .. }
                | EventData::DocumentEnd { .. } => {}
                _ => root = Some(self.node(&event, "", 0)?),
            }
        }
    }

    fn next(&mut self) -> Result<Event, Error> {
        self.parser.parse().map_err(|error| Error::Invalid {
            line: error.problem_mark().map_or(1, |mark| line_number(mark.line)),
            problem: error.problem(),
        })
    }

    fn node(&mut self, event: &Event, path: &str, depth: usize) -> Result<Node, Error> {
        self.spend((1, 0), depth)?;
        let (anchor, tag, value) = match &event.data {
            EventData::Alias { anchor } => {
                let node =
                    self.anchors.get(anchor).ok_or_else(|| invalid(event, "an alias has no anchor"))?;
                self.spend(node.size(), depth + node.depth())?;
                return Ok(self.anchors[anchor].clone());
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                (anchor, tag, scalar(value, *style, tag.as_deref()))
            }
            EventData::SequenceStart { anchor, tag, .. } => (anchor, tag, self.list(path, depth)?),
            EventData::MappingStart { anchor, tag, .. } => (anchor, tag, self.map(path, depth)?),
            _ => return Err(invalid(event, "a value is missing")),
        };
        if tag
            .as_deref()
            .is_some_and(|tag| tag != "!" && (!tag.starts_with(CORE_TAG) || tag.contains("python")))
        {
            return Err(invalid(event, "a value has a tag that Hermes does not know"));
        }
        let node = Node { line: line_number(event.start_mark.line), value };
        if let Some(anchor) = anchor {
            self.spend(node.size(), depth)?;
            if self.anchors.insert(anchor.clone(), node.clone()).is_some() {
                return Err(invalid(event, "an anchor is defined twice"));
            }
        }
        Ok(node)
    }

    fn spend(&mut self, (nodes, bytes): (usize, usize), depth: usize) -> Result<(), Error> {
        self.spent = (self.spent.0 + nodes, self.spent.1 + bytes);
        if depth > DEPTH_LIMIT {
            return Err(Error::Unsupported("it is nested more than 100 levels deep"));
        }
        if self.spent.0 > NODE_LIMIT || self.spent.1 > BYTE_LIMIT {
            return Err(Error::Unsupported("with its aliases expanded it exceeds 200,000 values or 16 MiB"));
        }
        Ok(())
    }

    fn list(&mut self, path: &str, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event { data: EventData::SequenceEnd, .. } => return Ok(Value::List(items)),
                event => items.push(self.node(&event, path, depth + 1)?),
            }
        }
    }

    fn map(&mut self, path: &str, depth: usize) -> Result<Value, Error> {
        let mut entries: Vec<(String, Node)> = Vec::new();
        let mut positions: HashMap<String, usize> = HashMap::new();
        let mut merged = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event.data, EventData::MappingEnd) {
                break;
            }
            let key = self.node(&event, path, depth + 1)?;
            if matches!(key.value, Value::List(_) | Value::Map(_)) {
                return Err(invalid(&event, "a key is a list or a mapping"));
            }
            let name = key.text().unwrap_or("null").to_owned();
            let child_path = if path.is_empty() { name.clone() } else { format!("{path:.200}.{name}") };
            let start = self.next()?;
            let node = Node {
                line: line_number(event.start_mark.line),
                ..self.node(&start, &child_path, depth + 1)?
            };
            if matches!(&event.data, EventData::Scalar { value, style: ScalarStyle::Plain, .. } if value == "<<")
            {
                // Among several `<<` keys the last wins; within one list, the first.
                merged
                    .splice(..0, merge_sources(node).ok_or_else(|| invalid(&event, "`<<` needs mappings"))?);
            } else if let Some(&at) = positions.get(&name) {
                let earlier = &mut entries[at].1;
                let (discarded_line, differs) = (earlier.line, *earlier != node);
                self.duplicates.push(Duplicate {
                    path: child_path,
                    discarded_line,
                    line: node.line,
                    differs,
                });
                *earlier = node;
            } else {
                positions.insert(name.clone(), entries.len());
                entries.push((name, node));
            }
        }
        entries.extend(merged.into_iter().filter(|(name, _)| positions.insert(name.clone(), 0).is_none()));
        Ok(Value::Map(entries))
    }
}

fn merge_sources(node: Node) -> Option<Vec<(String, Node)>> {
    let entries = |node: Node| if let Value::Map(entries) = node.value { Some(entries) } else { None };
    match node.value {
        Value::List(items) => Some(items.into_iter().map(entries).collect::<Option<Vec<_>>>()?.concat()),
        _ => entries(node),
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&str>) -> Value {
    static NUMBER_OR_DATE: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"[-+]?(?:0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(?::[0-5]?[0-9])*)",
            r"(?:[-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+][0-9]+)?",
            r"[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)",
            r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt ] *[0-9]{1,2}:[0-9]{2}:[0-9]{2}[-+.:0-9Z ]*)?",
        ];
        Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("valid")
    });
    let resolved = tag.map_or(style == ScalarStyle::Plain, |tag| !tag.ends_with(":str"));
    match text {
        _ if !resolved => Value::Text(text.to_owned()),
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Value::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Value::Bool(false),
        _ if NUMBER_OR_DATE.is_match(text) => Value::Other(text.to_owned()),
        _ => Value::Text(text.to_owned()),
    }
}

fn invalid(event: &Event, problem: &'static str) -> Error {
    Error::Invalid { line: line_number(event.start_mark.line), problem }
}

fn line_number(zero_based: u64) -> usize {
    usize::try_from(zero_based).map_or(usize::MAX, |line| line + 1)
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_duplicate_names_both_lines_and_the_later_one_wins() {
        let document = parse("browser:\n  a: 1\n  a: 1\nbrowser:\n  b: off\n").unwrap();
        assert_eq!(document.root.at(&["browser", "b"]).unwrap().value, Value::Bool(false));
        let found: Vec<_> =
            document.duplicates.iter().map(|d| (&*d.path, d.discarded_line, d.line, d.differs)).collect();
        assert_eq!(found, [("browser.a", 2, 3, false), ("browser", 1, 4, true)]);
    }

    #[test]
    fn bombs_are_refused() {
        let mut laughs = String::from("a0: &a0 [x, x, x, x, x, x, x, x, x]\n");
        for n in 1..30 {
            writeln!(laughs, "a{n}: &a{n} [{}]", vec![format!("*a{}", n - 1); 9].join(", ")).unwrap();
        }
        let wide = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(100));
        for bomb in [laughs, wide, "[".repeat(100_000), "- ".repeat(100_000)] {
            assert!(parse(&bomb).is_err());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn any_text_is_read_without_a_panic(text in r#"([a-c] ?|: |- |\n *|[\[\]{},&*!|>#'"<]|é){0,40}"#) {
            let _ = parse(&text);
        }
    }
}
