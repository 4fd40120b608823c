//! A home's `config.yaml` and `.env`, with the place where each setting is made.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Dotenv, Env, YamlDocument, YamlNode};

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub own: SettingsLayer,
    /// The administrator's overlay, which wins.
    pub managed: SettingsLayer,
    /// The environment before Hermes loads any file.
    pub inherited: Env,
    /// The environment after it has.
    pub env: Env,
    pub auth: serde_json::Value,
}

impl Settings {
    pub fn from_layers(own: SettingsLayer, managed: SettingsLayer, inherited: &Env) -> Self {
        let mut env = inherited.clone();
        own.dotenv.apply(&mut env);
        managed.dotenv.apply(&mut env);
        Self { own, managed, inherited: inherited.clone(), env, auth: serde_json::Value::Null }
    }

    /// Takes Hermes's word for the environment, except for the variables that the doctor imposed on it.
    pub fn adopt(&mut self, loaded: &BTreeMap<String, String>, imposed: &[(&str, String)]) {
        self.env.extend(loaded.iter().filter(|(name, _)| !imposed.iter().any(|(own, _)| own == name)));
    }

    /// A config entry, with its file and line.
    pub fn node(&self, path: &[&str]) -> Option<(&YamlNode, String)> {
        [&self.managed, &self.own].into_iter().find_map(|layer| {
            let node = layer.config.root.at(path)?;
            Some((node, layer.config_line(node.line)))
        })
    }

    /// The keys of a config section, in both layers.
    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        let sections = [&self.own, &self.managed].into_iter().filter_map(|layer| layer.config.root.at(path));
        let mut keys: Vec<_> = sections.flat_map(YamlNode::entries).map(|(key, _)| key.clone()).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    pub fn is_on(&self, path: &[&str]) -> bool {
        self.node(path).is_some_and(|(node, _)| node.is_true())
    }

    /// A `browser.*` key that is not blank.
    pub fn browser(&self, key: &str) -> Option<Setting> {
        let (node, source) = self.node(&["browser", key])?;
        let value = node.texts().join(",").trim().to_owned();
        (!value.is_empty()).then(|| Setting { name: format!("browser.{key}"), value, source })
    }

    /// A variable that is not blank.
    pub fn variable(&self, name: &str) -> Option<Setting> {
        self.env.get(name).and_then(|_| self.variable_even_if_blank(name))
    }

    pub fn variable_even_if_blank(&self, name: &str) -> Option<Setting> {
        let value = self.env.raw(name)?;
        let in_file = [&self.managed, &self.own]
            .into_iter()
            .find_map(|layer| Some(format!("{}.env:{}", layer.prefix, layer.dotenv.line_of(name)?)));
        let elsewhere = if self.inherited.raw(name) == Some(value) { "environment" } else { "a .env file" };
        Some(Setting {
            name: name.to_owned(),
            value: value.trim().to_owned(),
            source: in_file.unwrap_or(elsewhere.into()),
        })
    }

    /// Whether Hermes may download what it lacks on first use.
    pub fn allows_lazy_installs(&self) -> bool {
        let configured =
            self.node(&["security", "allow_lazy_installs"]).is_none_or(|(node, _)| node.is_true());
        configured && self.env.get("HERMES_DISABLE_LAZY_INSTALLS").is_none()
    }

    /// The secret manager that Hermes would ask for more variables, which the doctor does not.
    pub fn secret_manager(&self) -> Option<String> {
        self.keys(&["secrets"]).into_iter().find(|name| self.is_on(&["secrets", name, "enabled"]))
    }

    /// Whether a file could not be read at all. One that does not parse is complete: Hermes sees the same.
    pub fn is_incomplete(&self) -> bool {
        self.own
            .problems
            .iter()
            .chain(&self.managed.problems)
            .any(|problem| !matches!(problem, FileProblem::Invalid { .. }))
    }

    pub fn has_nous_login(&self) -> bool {
        self.auth["providers"]["nous"]["access_token"].is_string()
    }

    pub fn config_edited(&self) -> Option<Timestamp> {
        self.own.config_edited.max(self.managed.config_edited)
    }

    pub fn dotenv_edited(&self) -> Option<Timestamp> {
        self.own.dotenv_edited.max(self.managed.dotenv_edited)
    }
}

#[derive(Debug, Clone, Default)]
pub struct SettingsLayer {
    /// What evidence puts before the files' names.
    pub prefix: String,
    pub config: YamlDocument,
    pub dotenv: Dotenv,
    pub config_edited: Option<Timestamp>,
    pub dotenv_edited: Option<Timestamp>,
    pub problems: Vec<FileProblem>,
}

impl SettingsLayer {
    pub fn config_line(&self, line: usize) -> String {
        format!("{}config.yaml:{line}", self.prefix)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileProblem {
    Unreadable {
        path: PathBuf,
        why: String,
    },
    Invalid {
        source: String,
        why: &'static str,
    },
    /// Beyond the doctor's limits; Hermes may cope.
    Unsupported {
        path: PathBuf,
        why: String,
    },
}

/// A value and where it comes from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Setting {
    /// `browser.cdp_url` or `BROWSER_CDP_URL`.
    pub name: String,
    pub value: String,
    /// `config.yaml:14`, `.env:3` or `environment`.
    pub source: String,
}

impl Setting {
    pub fn is_variable(&self) -> bool {
        !self.name.contains('.')
    }
}
