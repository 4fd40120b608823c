//! YAML as PyYAML's safe loader reads it, with the places and duplicates that it drops.

use std::collections::HashMap;
use std::ops::Range;
use std::panic;

use libyaml_safer::{Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};

use crate::facts::{DuplicateKey, YamlDocument, YamlForm, YamlNode, YamlPlace, YamlValue};

const DEPTH_LIMIT: usize = 100;
/// Counted after aliases are expanded, as are the bytes.
const NODE_LIMIT: usize = 200_000;
const BYTE_LIMIT: usize = 16 << 20;
const CORE_TAG: &str = "tag:yaml.org,2002:";

/// Why a document was not read. It never quotes the file, which holds secrets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum YamlError {
    /// PyYAML refuses it too.
    Invalid { line: usize, problem: &'static str },
    /// It is beyond the doctor, and may be fine for Hermes.
    Unsupported(&'static str),
}

pub fn parse(text: &str) -> Result<YamlDocument, YamlError> {
    // libyaml-safer panics on a block scalar that ends without a newline, and on a few odd tags.
    let load = |text: &str| panic::catch_unwind(|| Loader::new(text).document()).ok();
    load(text)
        .or_else(|| load(&format!("{text}\n")))
        .unwrap_or(Err(YamlError::Unsupported("the YAML parser gave up")))
}

struct Loader<'a> {
    text: &'a str,
    parser: Parser<&'a [u8]>,
    anchors: HashMap<String, YamlNode>,
    duplicates: Vec<DuplicateKey>,
    spent: (usize, usize),
}

impl<'a> Loader<'a> {
    fn new(text: &'a str) -> Self {
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes());
        Self { text, parser, anchors: HashMap::new(), duplicates: Vec::new(), spent: (0, 0) }
    }

    fn document(mut self) -> Result<YamlDocument, YamlError> {
        let mut root = None;
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamEnd => {
                    let place = YamlPlace { span: self.text.len()..self.text.len(), ..YamlPlace::default() };
                    let root = root.unwrap_or(YamlNode { place, ..YamlNode::default() });
                    return Ok(YamlDocument { root, duplicates: self.duplicates });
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

    fn next(&mut self) -> Result<Event, YamlError> {
        self.parser.parse().map_err(|error| YamlError::Invalid {
            line: error.problem_mark().map_or(1, |mark| line_number(mark.line)),
            problem: error.problem(),
        })
    }

    fn node(&mut self, event: &Event, path: &str, depth: usize) -> Result<YamlNode, YamlError> {
        self.spend((1, 0), depth)?;
        let mut place = YamlPlace { form: form(event), span: span(event), ..YamlPlace::default() };
        let (anchor, tag, value) = match &event.data {
            EventData::Alias { anchor } => {
                let node =
                    self.anchors.get(anchor).ok_or_else(|| invalid(event, "an alias has no anchor"))?;
                self.spend(node.size(), depth + node.depth())?;
                return Ok(YamlNode { place, ..self.anchors[anchor].clone() });
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                // The parser counts the last line break of a block of text. Every other node ends before it.
                let written = self.slice(span(event));
                let trimmed = written.strip_suffix("\r\n").or(written.strip_suffix(['\n', '\r']));
                place.span.end -= written.len() - trimmed.unwrap_or(written).len();
                (anchor, tag, scalar(value, *style, tag.as_deref()))
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                (anchor, tag, self.list(&mut place, path, depth)?)
            }
            EventData::MappingStart { anchor, tag, .. } => (anchor, tag, self.map(&mut place, path, depth)?),
            _ => return Err(invalid(event, "a value is missing")),
        };
        if tag
            .as_deref()
            .is_some_and(|tag| tag != "!" && (!tag.starts_with(CORE_TAG) || tag.contains("python")))
        {
            return Err(invalid(event, "a value has a tag that Hermes does not know"));
        }
        let node = YamlNode { line: line_number(event.start_mark.line), value, place };
        if let Some(anchor) = anchor {
            self.spend(node.size(), depth)?;
            if self.anchors.insert(anchor.clone(), node.clone()).is_some() {
                return Err(invalid(event, "an anchor is defined twice"));
            }
        }
        Ok(node)
    }

    fn spend(&mut self, (nodes, bytes): (usize, usize), depth: usize) -> Result<(), YamlError> {
        self.spent = (self.spent.0 + nodes, self.spent.1 + bytes);
        if depth > DEPTH_LIMIT {
            return Err(YamlError::Unsupported("limit 100 levels of nesting"));
        }
        if self.spent.0 > NODE_LIMIT || self.spent.1 > BYTE_LIMIT {
            return Err(YamlError::Unsupported("limit 200,000 values or 16 MiB, with aliases expanded"));
        }
        Ok(())
    }

    fn list(&mut self, list: &mut YamlPlace, path: &str, depth: usize) -> Result<YamlValue, YamlError> {
        let mut items = Vec::new();
        while let Some(event) = self.next_member(list)? {
            let mut item = self.node(&event, path, depth + 1)?;
            let gap_start = list.members.last().map_or(list.span.start, |previous| previous.end);
            item.place.head = self.dash_in(gap_start..item.place.span.start);
            list.members.push(item.place.head.start..item.place.span.end);
            items.push(item);
        }
        Ok(YamlValue::List(items))
    }

    fn map(&mut self, map: &mut YamlPlace, path: &str, depth: usize) -> Result<YamlValue, YamlError> {
        let mut entries: Vec<(String, YamlNode)> = Vec::new();
        let mut positions: HashMap<String, usize> = HashMap::new();
        let mut merged = Vec::new();
        while let Some(event) = self.next_member(map)? {
            let key = self.node(&event, path, depth + 1)?;
            if matches!(key.value, YamlValue::List(_) | YamlValue::Map(_)) {
                return Err(invalid(&event, "a key is a list or a mapping"));
            }
            let name = key.text().unwrap_or("null").to_owned();
            let child_path = if path.is_empty() { name.clone() } else { format!("{path:.200}.{name}") };
            let start = self.next()?;
            let mut node = self.node(&start, &child_path, depth + 1)?;
            node.line = line_number(event.start_mark.line);
            if node.place.span.is_empty() {
                node.place.span = self.after_colon(key.place.span.end);
            }
            node.place.head = key.place.span;
            map.members.push(node.place.head.start..node.place.span.end);
            if matches!(&event.data, EventData::Scalar { value, style: ScalarStyle::Plain, .. } if value == "<<")
            {
                // Among several `<<` keys the last wins; within one list, the first.
                merged
                    .splice(..0, merge_sources(node).ok_or_else(|| invalid(&event, "`<<` needs mappings"))?);
            } else if let Some(&at) = positions.get(&name) {
                let earlier = &mut entries[at].1;
                let (discarded_line, differs) = (earlier.line, *earlier != node);
                self.duplicates.push(DuplicateKey {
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
        Ok(YamlValue::Map(entries))
    }

    /// The first event of the next member. After the last one, this notes where the collection ends.
    fn next_member(&mut self, collection: &mut YamlPlace) -> Result<Option<Event>, YamlError> {
        let event = self.next()?;
        if !matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
            return Ok(Some(event));
        }
        // The end mark of a block is at the next key, past any comments that belong to that key.
        collection.span.end = match (collection.form, collection.members.last()) {
            (YamlForm::Block, Some(last)) => last.end,
            _ => span(&event).end,
        };
        Ok(None)
    }

    /// The dash in the gap before an item, or else the empty place at which the item starts.
    fn dash_in(&self, gap: Range<usize>) -> Range<usize> {
        match regex!(r"(?mR)^ *-").find(self.slice(gap.clone())) {
            Some(dash) => gap.start + dash.end() - 1..gap.start + dash.end(),
            None => gap.end..gap.end,
        }
    }

    /// The place of a value that was left out, which the parser may put at the next key.
    fn after_colon(&self, key_end: usize) -> Range<usize> {
        let colon = regex!("^[ \t]*:").find(self.slice(key_end..self.text.len()));
        let at = key_end + colon.map_or(0, |colon| colon.end());
        at..at
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }
}

fn form(event: &Event) -> YamlForm {
    match event.data {
        EventData::Alias { .. } => YamlForm::Alias,
        EventData::Scalar { style: ScalarStyle::SingleQuoted, .. } => YamlForm::SingleQuoted,
        EventData::Scalar { style: ScalarStyle::DoubleQuoted, .. } => YamlForm::DoubleQuoted,
        EventData::Scalar { style: ScalarStyle::Literal | ScalarStyle::Folded, .. } => YamlForm::TextBlock,
        EventData::SequenceStart { style: SequenceStyle::Flow, .. }
        | EventData::MappingStart { style: MappingStyle::Flow, .. } => YamlForm::Flow,
        EventData::SequenceStart { .. } | EventData::MappingStart { .. } => YamlForm::Block,
        _ => YamlForm::Plain,
    }
}

fn span(event: &Event) -> Range<usize> {
    let offset = |index: u64| usize::try_from(index).unwrap_or(usize::MAX);
    offset(event.start_mark.index)..offset(event.end_mark.index)
}

fn merge_sources(node: YamlNode) -> Option<Vec<(String, YamlNode)>> {
    let entries =
        |node: YamlNode| if let YamlValue::Map(entries) = node.value { Some(entries) } else { None };
    match node.value {
        YamlValue::List(items) => Some(items.into_iter().map(entries).collect::<Option<Vec<_>>>()?.concat()),
        _ => entries(node),
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&str>) -> YamlValue {
    let number_or_date = regex!(
        r"(?x)^(?: [-+]? (?: 0b[01_]+ | 0[0-7_]* | 0x[0-9a-fA-F_]+ | [1-9][0-9_]* (?::[0-5]?[0-9])* )
        | (?: [-+]?[0-9][0-9_]*\.[0-9_]* | \.[0-9][0-9_]* ) (?:[eE][-+][0-9]+)?
        | [-+]?[0-9][0-9_]* (?::[0-5]?[0-9])+ \.[0-9_]* | [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN)
        | [0-9]{4}-[0-9]{2}-[0-9]{2} (?: [Tt\x20]\x20* [0-9]{1,2}:[0-9]{2}:[0-9]{2} [-+.:0-9Z\x20]* )? )$"
    );
    let resolved = tag.map_or(style == ScalarStyle::Plain, |tag| !tag.ends_with(":str"));
    if !resolved {
        return YamlValue::Text(text.to_owned());
    }
    match text {
        "" | "~" | "null" | "Null" | "NULL" => YamlValue::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => YamlValue::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => YamlValue::Bool(false),
        _ if number_or_date.is_match(text) => YamlValue::Other(text.to_owned()),
        _ => YamlValue::Text(text.to_owned()),
    }
}

fn invalid(event: &Event, problem: &'static str) -> YamlError {
    YamlError::Invalid { line: line_number(event.start_mark.line), problem }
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
        assert_eq!(document.root.at(&["browser", "b"]).unwrap().value, YamlValue::Bool(false));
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
