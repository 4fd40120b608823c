//! Flattens settings of every format into names and values, for the secrets and the names to learn from.

use serde_json::Value;

use crate::facts::YamlNode;

#[derive(Default)]
pub struct SettingList(Vec<(String, String)>);

impl SettingList {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Adds a setting, and the settings inside it if its value is a JSON object.
    pub fn add(&mut self, name: &str, value: &str) {
        self.0.push((name.to_owned(), value.to_owned()));
        if let Ok(object @ Value::Object(_)) = serde_json::from_str(value) {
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
        self.add_arguments(node.items().iter().filter_map(YamlNode::text));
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
