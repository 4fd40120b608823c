//! How two versions of a document differ, by the values that Hermes reads.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{edit, read};
use crate::facts::{YamlNode, YamlValue};
use crate::fix::edit::encoding::decode_utf8;
use crate::report::ConfigEdit;

/// One key in the document before a fix, after it, and now.
#[derive(Clone, Copy)]
struct Versions<'a> {
    before: Option<&'a YamlNode>,
    after: Option<&'a YamlNode>,
    current: Option<&'a YamlNode>,
}

pub fn settings(bytes: &[u8]) -> Vec<String> {
    let root = document(bytes).unwrap_or_default();
    root.entries().iter().flat_map(|(key, node)| flatten(key, node)).collect()
}

pub fn revert(before: &[u8], after: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let roots = [document(before)?, document(after)?, document(current)?];
    let versions = Versions { before: Some(&roots[0]), after: Some(&roots[1]), current: Some(&roots[2]) };
    let edits = versions.reverting_children(&[])?;
    edits.iter().try_fold(current.to_vec(), |bytes, (key, change)| edit(&bytes, key, change).ok())
}

type Edits = Vec<(Vec<String>, ConfigEdit)>;

impl<'a> Versions<'a> {
    /// The edits that take the fix out of the value at `key`, unless it has been changed again.
    fn reverting(self, key: &[String]) -> Option<Edits> {
        let Self { before, after, current } = self;
        let all_are = |is_kind: fn(&YamlValue) -> bool| {
            let fits = |node: &YamlNode| node.value == YamlValue::Null || is_kind(&node.value);
            [before, after, current].into_iter().flatten().all(fits)
        };
        let has_keys = |node: Option<&YamlNode>| node.is_some_and(|node| !node.entries().is_empty());
        let edits = if before == after || before == current {
            Vec::new()
        } else if current == after && !(has_keys(before) && has_keys(after)) {
            vec![before.map_or(ConfigEdit::Remove, |node| ConfigEdit::Set(to_json(node)))]
        } else if all_are(|value| matches!(value, YamlValue::Map(_))) {
            return self.reverting_children(key);
        } else if all_are(|value| matches!(value, YamlValue::List(_))) {
            let added = items_only_in(after, before)?.into_iter().map(ConfigEdit::RemoveItem);
            added.chain(items_only_in(before, after)?.into_iter().map(ConfigEdit::AddItem)).collect()
        } else {
            return None;
        };
        Some(edits.into_iter().map(|edit| (key.to_vec(), edit)).collect())
    }

    fn reverting_children(self, key: &[String]) -> Option<Edits> {
        let entries = [self.before, self.after].into_iter().flatten().flat_map(YamlNode::entries);
        let mut edits = Vec::new();
        for name in entries.map(|(name, _)| name).collect::<BTreeSet<_>>() {
            edits.extend(self.child(name).reverting(&[key, std::slice::from_ref(name)].concat())?);
        }
        Some(edits)
    }

    fn child(self, name: &str) -> Self {
        let child = |node: Option<&'a YamlNode>| node?.get(name);
        Self { before: child(self.before), after: child(self.after), current: child(self.current) }
    }
}

/// `None` if one of them is not a scalar.
fn items_only_in(list: Option<&YamlNode>, other: Option<&YamlNode>) -> Option<Vec<String>> {
    let others = other.map(YamlNode::items).unwrap_or_default();
    let own = list.into_iter().flat_map(YamlNode::items).filter(|item| !others.contains(item));
    own.map(|item| item.text().map(str::to_owned)).collect()
}

fn flatten(key: &str, node: &YamlNode) -> Vec<String> {
    if node.entries().is_empty() {
        return vec![format!("{key}: {}", to_json(node))];
    }
    node.entries().iter().flat_map(|(name, child)| flatten(&format!("{key}.{name}"), child)).collect()
}

fn document(bytes: &[u8]) -> Option<YamlNode> {
    read(&decode_utf8(bytes).ok()?).ok()
}

fn to_json(node: &YamlNode) -> Value {
    match &node.value {
        YamlValue::Null => Value::Null,
        YamlValue::Bool(switch) => Value::Bool(*switch),
        YamlValue::Other(text) => text.parse().map_or_else(|_| text.as_str().into(), Value::Number),
        YamlValue::Text(text) => text.as_str().into(),
        YamlValue::List(items) => items.iter().map(to_json).collect(),
        YamlValue::Map(entries) => entries.iter().map(|(key, child)| (key.clone(), to_json(child))).collect(),
    }
}
