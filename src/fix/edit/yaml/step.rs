//! Chooses the next change to the text that brings one key closer to its wanted value.

use super::spelling::Style;
use super::wanted::nested;
use super::{block, flow};
use crate::facts::YamlForm::{self, Alias, Block, Flow, Plain};
use crate::facts::{YamlNode, YamlPlace, YamlValue};
use crate::fix::edit::source::{Source, Splice};

/// `root` is what `source` says, and its value at `key` is not the `wanted` one.
pub fn next(
    source: Source<'_>,
    root: &YamlNode,
    key: &[&str],
    wanted: Option<&YamlNode>,
) -> Option<Vec<Splice>> {
    let editor = Editor { source, style: Style::of(source, root) };
    match wanted {
        Some(wanted) if root.place.members.is_empty() => editor.fill(&root.place, key, wanted),
        Some(wanted) => editor.set(root, key, wanted),
        None => editor.remove_key(root, key),
    }
}

struct Editor<'a> {
    source: Source<'a>,
    style: Style,
}

impl Editor<'_> {
    fn fill(&self, root: &YamlPlace, key: &[&str], value: &YamlNode) -> Option<Vec<Splice>> {
        let (name, rest) = key.split_first()?;
        if self.can_extend(root) {
            return Some(self.add_entry(root, name, &nested(rest, value)));
        }
        Some(block::fill(self.source, root, &self.style.block_entry(name, &nested(rest, value), 0)))
    }

    fn set(&self, map: &YamlNode, key: &[&str], new: &YamlNode) -> Option<Vec<Splice>> {
        let (name, rest) = key.split_first()?;
        let Some((_, old)) = own_entry(map, name) else {
            return Some(self.add_entry(&map.place, name, &nested(rest, new)));
        };
        match (&old.value, rest, &new.value) {
            (_, [name, rest @ ..], _) if old.place.form == Alias => {
                Some(self.override_alias(&old.place, name, &nested(rest, new)))
            }
            (YamlValue::Map(_), [_, ..], _) if self.can_extend(&old.place) => self.set(old, rest, new),
            (YamlValue::List(_), [], YamlValue::List(items)) if self.can_extend(&old.place) => {
                self.change_list(old, items)
            }
            _ => Some(self.replace(&old.place, map.place.form, &nested(rest, new))),
        }
    }

    /// A key that only a merge or an alias brings has no splice.
    fn remove_key(&self, map: &YamlNode, key: &[&str]) -> Option<Vec<Splice>> {
        let (name, rest) = key.split_first()?;
        let (index, entry) = own_entry(map, name)?;
        if rest.is_empty() { Some(self.remove_member(map, index)) } else { self.remove_key(entry, rest) }
    }

    /// Changes the first item that differs, so that the others keep their comments.
    fn change_list(&self, list: &YamlNode, new: &[YamlNode]) -> Option<Vec<Splice>> {
        let old = list.items();
        let index = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        Some(match old.get(index) {
            None => self.add_item(list, new.get(index)?),
            Some(_) if old.len() > new.len() => self.remove_member(list, index),
            Some(item) => self.replace_inline(&item.place, " ", list.place.form, new.get(index)?),
        })
    }

    fn add_entry(&self, map: &YamlPlace, name: &str, value: &YamlNode) -> Vec<Splice> {
        if map.form == Flow {
            return flow::append(self.source, map, &self.style.flow_entry(name, value));
        }
        block::append(self.source, map, &self.style.block_entry(name, value, block::column(self.source, map)))
    }

    fn add_item(&self, list: &YamlNode, item: &YamlNode) -> Vec<Splice> {
        let quotes = list.items().last().map_or(Plain, |last| last.place.form);
        let item = self.style.inline(item, list.place.form, quotes);
        if list.place.form == Flow {
            return flow::append(self.source, &list.place, &item);
        }
        let margin = " ".repeat(block::column(self.source, &list.place));
        block::append(self.source, &list.place, &format!("{margin}- {item}"))
    }

    /// A block without members would read as null, so the last one leaves `{}` or `[]` behind.
    fn remove_member(&self, collection: &YamlNode, index: usize) -> Vec<Splice> {
        let YamlNode { place, value, .. } = collection;
        let member = place.members[index].clone();
        let is_root = place.head.is_empty();
        if place.form == Flow {
            return flow::remove(self.source, place, index);
        }
        if place.members.len() > 1 {
            return vec![Splice::delete(self.source.whole_lines(member))];
        }
        if is_root {
            return vec![Splice::replace(member, "{}")];
        }
        match value {
            YamlValue::List(_) => block::collapse(self.source, place, "[]"),
            _ => block::collapse(self.source, place, "{}"),
        }
    }

    /// Changes one key of a shared mapping for this entry only.
    fn override_alias(&self, entry: &YamlPlace, name: &str, value: &YamlNode) -> Vec<Splice> {
        let alias = self.source.slice(entry.span.clone());
        let merged = format!("{{<<: {alias}, {}}}", self.style.flow_entry(name, value));
        vec![Splice::replace(entry.span.clone(), merged)]
    }

    fn replace(&self, entry: &YamlPlace, within: YamlForm, value: &YamlNode) -> Vec<Splice> {
        if entry.form == Block {
            return block::collapse(self.source, entry, &self.style.inline(value, within, Plain));
        }
        let column = self.source.indentation(entry.head.start).len();
        match self.style.lines_below(value, column) {
            Some(lines) if within == Block => block::expand(self.source, entry, lines),
            _ => self.replace_inline(entry, ": ", within, value),
        }
    }

    /// Where the old value was left out, `separator` goes between its head and the new one.
    fn replace_inline(
        &self,
        old: &YamlPlace,
        separator: &str,
        within: YamlForm,
        value: &YamlNode,
    ) -> Vec<Splice> {
        let new = self.style.inline(value, within, old.form);
        if old.span.is_empty() {
            return vec![Splice::replace(old.head.end..old.span.end, format!("{separator}{new}"))];
        }
        vec![Splice::replace(old.span.clone(), new)]
    }

    /// `{}` and `[]` are the only ways to write an empty collection, so they show no choice of form.
    fn can_extend(&self, place: &YamlPlace) -> bool {
        matches!(place.form, Block | Flow) && !matches!(self.source.slice(place.span.clone()), "{}" | "[]")
    }
}

/// The entry that Hermes reads and its number among the members, if the mapping itself has it.
fn own_entry<'a>(map: &'a YamlNode, name: &str) -> Option<(usize, &'a YamlNode)> {
    let entry = map.get(name)?;
    Some((map.place.members.iter().position(|member| member.start == entry.place.head.start)?, entry))
}
