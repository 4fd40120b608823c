//! Flattens settings of every format into names and values, for the secrets and the names to learn from.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::facts::YamlNode;

/// The values of each name. Several instances have the same settings, and each is kept once.
#[derive(Default)]
pub struct SettingList(BTreeMap<String, HashSet<String>>);

impl SettingList {
    pub fn iter(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = &str>)> {
        self.0.iter().map(|(name, values)| (name.as_str(), values.iter().map(String::as_str)))
    }

    /// Adds a setting, and the settings inside it if its value is a JSON object.
    pub fn add(&mut self, name: &str, value: &str) {
        let is_new = self.0.entry(name.to_owned()).or_default().insert(value.to_owned());
        if is_new
            && value.trim_start().starts_with('{')
            && let Ok(object) = serde_json::from_str(value)
        {
            self.add_json(name, &object);
        }
    }

    pub fn add_all<'a>(&mut self, settings: impl IntoIterator<Item = (&'a str, &'a str)>) {
        for (name, value) in settings {
            self.add(name, value);
        }
    }

    /// Adds each argument of a command under the name of its flag, if it has one.
    pub fn add_arguments<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
        let mut flag = "";
        for argument in arguments {
            let is_flag = argument.starts_with('-');
            match argument.split_once('=') {
                Some((name, value)) if is_flag => self.add(name, value),
                _ if is_flag => self.add("", argument),
                _ => self.add(flag, argument),
            }
            flag = if is_flag && !argument.contains('=') { argument } else { "" };
        }
    }

    pub fn add_yaml(&mut self, name: &str, node: &YamlNode) {
        if let Some(text) = node.text() {
            self.add(name, text);
        }
        let items = || node.items().iter().filter_map(YamlNode::text);
        if items().any(|item| item.starts_with('-')) {
            self.add_arguments(items());
        }
        node.items().iter().for_each(|item| self.add_yaml(name, item));
        node.entries().iter().for_each(|(key, child)| self.add_yaml(key, child));
    }

    pub fn add_json(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.add(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            Value::Object(entries) => entries.iter().for_each(|(key, child)| self.add_json(key, child)),
            _ => {}
        }
    }
}
