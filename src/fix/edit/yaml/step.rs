//! Chooses the next change to the text that brings one key closer to its wanted value.

use super::spelling::Style;
use super::tree::{self, Kind, Layout, Member, Node};
use super::wanted::nested;
use super::{block, flow};
use crate::facts::{YamlNode, YamlValue};
use crate::fix::EditError;
use crate::fix::edit::source::{Source, Splice};

/// `current` and `wanted` are the values at `key`, and they differ.
pub fn next(
    source: Source<'_>,
    key: &[&str],
    current: Option<&YamlNode>,
    wanted: Option<&YamlNode>,
) -> Result<Vec<Splice>, EditError> {
    let root = tree::parse(source)?;
    let editor = Editor { source, style: Style::of(source, &root) };
    let splices = match wanted {
        Some(wanted) if root.members.is_empty() => editor.fill(&root, key, wanted),
        Some(wanted) => editor.set(&root, key, current, wanted),
        None => editor.remove_key(None, &root, key),
    };
    splices.ok_or(EditError::SideEffect)
}

struct Editor<'a> {
    source: Source<'a>,
    style: Style,
}

impl Editor<'_> {
    fn fill(&self, root: &Node, key: &[&str], value: &YamlNode) -> Option<Vec<Splice>> {
        let (name, rest) = key.split_first()?;
        if root.kind == Kind::Map(Layout::Flow) && !self.is_bare_empty(root) {
            return Some(self.add_entry(root, name, &nested(rest, value)));
        }
        Some(block::fill(self.source, root, &self.style.block_entry(name, &nested(rest, value), 0)))
    }

    fn set(&self, map: &Node, key: &[&str], old: Option<&YamlNode>, new: &YamlNode) -> Option<Vec<Splice>> {
        let (name, rest) = key.split_first()?;
        let Some(index) = winner(map, name) else {
            return Some(self.add_entry(map, name, &nested(rest, new)));
        };
        let (entry, within) = (&map.members[index], map.layout()?);
        let can_extend = !self.is_bare_empty(&entry.value);
        match (entry.value.kind, rest, &new.value) {
            (Kind::Map(_), [_, ..], _) if can_extend => self.set(&entry.value, rest, old, new),
            (Kind::Alias, [name, rest @ ..], _) => Some(self.override_alias(entry, name, &nested(rest, new))),
            (Kind::List(_), [], YamlValue::List(items)) if can_extend => {
                self.change_list(entry, old?.items(), items)
            }
            _ => Some(self.replace(entry, within, &nested(rest, new))),
        }
    }

    /// `owner` is the entry whose value `map` is. A key that only a merge or an alias brings has no splice.
    fn remove_key(&self, owner: Option<&Member>, map: &Node, key: &[&str]) -> Option<Vec<Splice>> {
        let (name, rest) = key.split_first()?;
        let index = winner(map, name)?;
        let entry = &map.members[index];
        if rest.is_empty() {
            return Some(self.remove_member(owner, map, index));
        }
        self.remove_key(Some(entry), &entry.value, rest)
    }

    /// Changes the first item that differs, so that the others keep their comments.
    fn change_list(&self, entry: &Member, old: &[YamlNode], new: &[YamlNode]) -> Option<Vec<Splice>> {
        let list = &entry.value;
        let index = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        Some(match list.members.get(index) {
            None => self.add_item(list, new.get(index)?),
            Some(_) if old.len() > new.len() => self.remove_member(Some(entry), list, index),
            Some(item) => self.replace_inline(item, list.layout()?, new.get(index)?),
        })
    }

    fn add_entry(&self, map: &Node, name: &str, value: &YamlNode) -> Vec<Splice> {
        if map.layout() == Some(Layout::Flow) {
            return flow::append(self.source, map, &self.style.flow_entry(name, value));
        }
        block::append(self.source, map, &self.style.block_entry(name, value, block::column(self.source, map)))
    }

    fn add_item(&self, list: &Node, item: &YamlNode) -> Vec<Splice> {
        let model = list.members.last().map(|last| &last.value);
        if list.layout() == Some(Layout::Flow) {
            return flow::append(self.source, list, &self.style.inline(item, Layout::Flow, model));
        }
        let margin = " ".repeat(block::column(self.source, list));
        let item = self.style.inline(item, Layout::Block, model);
        block::append(self.source, list, &format!("{margin}- {item}"))
    }

    /// A block without members would read as null, so the last one leaves `{}` or `[]` behind.
    fn remove_member(&self, owner: Option<&Member>, collection: &Node, index: usize) -> Vec<Splice> {
        let member = &collection.members[index];
        match (collection.kind, owner) {
            (Kind::Map(Layout::Flow) | Kind::List(Layout::Flow), _) => {
                flow::remove(self.source, collection, index)
            }
            _ if collection.members.len() > 1 => block::remove(self.source, member),
            (Kind::List(_), Some(owner)) => block::collapse(self.source, owner, "[]"),
            (_, Some(owner)) => block::collapse(self.source, owner, "{}"),
            (_, None) => vec![Splice::replace(member.span(), "{}")],
        }
    }

    /// Changes one key of a shared mapping for this entry only.
    fn override_alias(&self, entry: &Member, name: &str, value: &YamlNode) -> Vec<Splice> {
        let span = entry.value.span.clone();
        let alias = self.source.slice(span.clone());
        vec![Splice::replace(span, format!("{{<<: {alias}, {}}}", self.style.flow_entry(name, value)))]
    }

    fn replace(&self, entry: &Member, within: Layout, value: &YamlNode) -> Vec<Splice> {
        if entry.value.layout() == Some(Layout::Block) {
            return block::collapse(self.source, entry, &self.style.inline(value, within, None));
        }
        let column = self.source.indentation(entry.head.start).len();
        match self.style.lines_below(value, column) {
            Some(lines) if within == Layout::Block => block::expand(self.source, entry, lines),
            _ => self.replace_inline(entry, within, value),
        }
    }

    fn replace_inline(&self, member: &Member, within: Layout, value: &YamlNode) -> Vec<Splice> {
        let old = &member.value;
        let new = self.style.inline(value, within, Some(old));
        if !old.span.is_empty() {
            return vec![Splice::replace(old.span.clone(), new)];
        }
        let colon = if member.name.is_some() { ":" } else { "" };
        vec![Splice::replace(member.head.end..old.span.end, format!("{colon} {new}"))]
    }

    /// `{}` and `[]` are the only ways to write an empty collection, so they show no choice of layout.
    fn is_bare_empty(&self, node: &Node) -> bool {
        matches!(self.source.slice(node.span.clone()), "{}" | "[]")
    }
}

/// Of several entries with one name, Hermes reads the last.
fn winner(map: &Node, name: &str) -> Option<usize> {
    map.members.iter().rposition(|entry| entry.name.as_deref() == Some(name))
}
