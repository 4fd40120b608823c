//! Where each part of a YAML document is written, from the marks on the parser's events.

use std::ops::Range;
use std::panic;

use libyaml_safer::{Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};

use crate::fix::EditError;
use crate::fix::edit::source::{LINE_BREAKS, Source};

const GAVE_UP: EditError = EditError::UnsupportedYaml("the YAML parser gave up");

#[derive(Debug)]
pub struct Node {
    /// With its anchor and tag. It is empty for a value that was left out.
    pub span: Range<usize>,
    pub kind: Kind,
    /// A mapping's entries or a list's items.
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar(ScalarStyle),
    Alias,
    List(Layout),
    Map(Layout),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// One member on each line.
    Block,
    /// Between brackets or braces.
    Flow,
}

#[derive(Debug)]
pub struct Member {
    /// The key's text, in a mapping.
    pub name: Option<String>,
    /// The key, or an item's dash. It is empty for an item between brackets.
    pub head: Range<usize>,
    pub value: Node,
}

impl Member {
    pub fn span(&self) -> Range<usize> {
        self.head.start..self.value.span.end
    }
}

impl Node {
    fn leaf(span: Range<usize>, kind: Kind) -> Self {
        Self { span, kind, members: Vec::new() }
    }

    pub fn layout(&self) -> Option<Layout> {
        match self.kind {
            Kind::List(layout) | Kind::Map(layout) => Some(layout),
            Kind::Scalar(_) | Kind::Alias => None,
        }
    }

    pub fn ends_in_text_block(&self) -> bool {
        match self.members.last() {
            Some(last) => last.value.ends_in_text_block(),
            None => matches!(self.kind, Kind::Scalar(ScalarStyle::Literal | ScalarStyle::Folded)),
        }
    }
}

/// The root of a document that Hermes's parser accepted, which also limits its depth.
pub fn parse(source: Source<'_>) -> Result<Node, EditError> {
    let build = || {
        let mut parser = Parser::new();
        parser.set_input(source.0.as_bytes());
        Builder { parser, source }.root()
    };
    // libyaml-safer panics on a few odd inputs.
    panic::catch_unwind(build).ok().flatten().ok_or(GAVE_UP)
}

struct Builder<'a> {
    parser: Parser<&'a [u8]>,
    source: Source<'a>,
}

impl Builder<'_> {
    fn root(mut self) -> Option<Node> {
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::StreamEnd => {
                    let end = self.source.0.len();
                    return Some(Node::leaf(end..end, Kind::Scalar(ScalarStyle::Plain)));
                }
                _ => return self.node(&event),
            }
        }
    }

    fn next(&mut self) -> Option<Event> {
        self.parser.parse().ok()
    }

    fn node(&mut self, event: &Event) -> Option<Node> {
        let span = span(event)?;
        let kind = match event.data {
            EventData::Alias { .. } => return Some(Node::leaf(span, Kind::Alias)),
            EventData::Scalar { style, .. } => return Some(self.scalar(span, style)),
            EventData::SequenceStart { style: SequenceStyle::Flow, .. } => Kind::List(Layout::Flow),
            EventData::SequenceStart { .. } => Kind::List(Layout::Block),
            EventData::MappingStart { style: MappingStyle::Flow, .. } => Kind::Map(Layout::Flow),
            EventData::MappingStart { .. } => Kind::Map(Layout::Block),
            _ => return None,
        };
        self.collection(Node::leaf(span, kind))
    }

    /// The parser counts the last line break of a block of text. Every other node ends before it.
    fn scalar(&self, span: Range<usize>, style: ScalarStyle) -> Node {
        let written = self.source.slice(span.clone());
        let trimmed = written.strip_suffix("\r\n").or_else(|| written.strip_suffix(LINE_BREAKS));
        Node::leaf(span.start..span.start + trimmed.unwrap_or(written).len(), Kind::Scalar(style))
    }

    fn collection(&mut self, mut node: Node) -> Option<Node> {
        loop {
            let event = self.next()?;
            if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
                // The end mark of a block is at the next key, past any comments that belong to that key.
                node.span.end = match (node.layout(), node.members.last()) {
                    (Some(Layout::Block), Some(last)) => last.value.span.end,
                    _ => span(&event)?.end,
                };
                return Some(node);
            }
            let member = match node.kind {
                Kind::List(layout) => self.item(&event, layout)?,
                _ => self.entry(&event)?,
            };
            node.members.push(member);
        }
    }

    fn item(&mut self, event: &Event, layout: Layout) -> Option<Member> {
        let value = self.node(event)?;
        let start = value.span.start;
        let head = match layout {
            Layout::Block => self.dash_before(start).unwrap_or(start..start),
            Layout::Flow => start..start,
        };
        Some(Member { name: None, head, value })
    }

    /// The dash is on the item's own line, or on an earlier one.
    fn dash_before(&self, mut end: usize) -> Option<Range<usize>> {
        loop {
            let line_start = self.source.line_start(end);
            let first = self.source.skip_blanks(line_start);
            if self.source.slice(first..end).starts_with('-') {
                return Some(first..first + 1);
            }
            end = line_start.checked_sub(1)?;
        }
    }

    fn entry(&mut self, key: &Event) -> Option<Member> {
        let name = if let EventData::Scalar { value, .. } = &key.data { Some(value.clone()) } else { None };
        let head = self.node(key)?.span;
        let event = self.next()?;
        let mut value = self.node(&event)?;
        if value.span.is_empty() {
            // The parser may put a missing value at the next key. Its place is after the colon.
            let colon = self.source.skip_blanks(head.end);
            let at = if self.source.after(colon).starts_with(':') { colon + 1 } else { head.end };
            value.span = at..at;
        }
        Some(Member { name, head, value })
    }
}

fn span(event: &Event) -> Option<Range<usize>> {
    Some(event.start_mark.index.try_into().ok()?..event.end_mark.index.try_into().ok()?)
}
