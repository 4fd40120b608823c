//! What an edit means, as a change to the values that Hermes reads.

use serde_json::Value;

use crate::facts::{YamlNode, YamlValue};
use crate::fix::EditError;
use crate::report::ConfigEdit;

/// The whole document after the edit.
pub fn document(mut root: YamlNode, key: &[&str], edit: &ConfigEdit) -> Result<YamlNode, EditError> {
    match edit {
        ConfigEdit::Set(value) => *make(&mut root, key)? = from_json(value),
        ConfigEdit::Remove => remove(&mut root, key),
        ConfigEdit::AddItem(item) => add_item(make(&mut root, key)?, item)?,
        ConfigEdit::RemoveItem(item) => {
            if let Some(list) = find(&mut root, key) {
                remove_item(list, item)?;
            }
        }
    }
    Ok(root)
}

/// `value` under these keys, each inside the one before it.
pub fn nested(key: &[&str], value: &YamlNode) -> YamlNode {
    key.iter().rfold(value.clone(), |inner, &name| YamlValue::Map(vec![(name.to_owned(), inner)]).into())
}

fn find<'a>(root: &'a mut YamlNode, key: &[&str]) -> Option<&'a mut YamlNode> {
    key.iter().try_fold(root, |parent, name| match &mut parent.value {
        YamlValue::Map(entries) => entries.iter_mut().find(|(key, _)| key == name).map(|(_, child)| child),
        _ => None,
    })
}

/// The node at `key`. It and its parents are created where they are missing.
fn make<'a>(root: &'a mut YamlNode, key: &[&str]) -> Result<&'a mut YamlNode, EditError> {
    key.iter().try_fold(root, |parent, &name| {
        if parent.value == YamlValue::Null {
            parent.value = YamlValue::Map(Vec::new());
        }
        let YamlValue::Map(entries) = &mut parent.value else {
            return Err(EditError::NotAMapping { line: parent.line });
        };
        let at = entries.iter().position(|(key, _)| key == name).unwrap_or(entries.len());
        if at == entries.len() {
            entries.push((name.to_owned(), YamlNode::default()));
        }
        Ok(&mut entries[at].1)
    })
}

fn remove(root: &mut YamlNode, key: &[&str]) {
    if let Some((name, parents)) = key.split_last()
        && let Some(YamlNode { value: YamlValue::Map(entries), .. }) = find(root, parents)
    {
        entries.retain(|(key, _)| key != name);
    }
}

fn add_item(list: &mut YamlNode, item: &str) -> Result<(), EditError> {
    let item = YamlValue::Text(item.to_owned()).into();
    match &mut list.value {
        YamlValue::Null => list.value = YamlValue::List(vec![item]),
        YamlValue::List(items) if items.contains(&item) => {}
        YamlValue::List(items) => items.push(item),
        _ => return Err(EditError::NotAList { line: list.line }),
    }
    Ok(())
}

fn remove_item(list: &mut YamlNode, item: &str) -> Result<(), EditError> {
    match &mut list.value {
        YamlValue::Null => {}
        YamlValue::List(items) => items.retain(|other| other.text() != Some(item)),
        _ => return Err(EditError::NotAList { line: list.line }),
    }
    Ok(())
}

fn from_json(value: &Value) -> YamlNode {
    YamlNode::from(match value {
        Value::Null => YamlValue::Null,
        Value::Bool(switch) => YamlValue::Bool(*switch),
        Value::Number(number) => YamlValue::Other(number.to_string()),
        Value::String(text) => YamlValue::Text(text.clone()),
        Value::Array(items) => YamlValue::List(items.iter().map(from_json).collect()),
        Value::Object(map) => YamlValue::Map(map.iter().map(|(k, v)| (k.clone(), from_json(v))).collect()),
    })
}
