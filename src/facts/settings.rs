//! A home's `config.yaml` and `.env`, with the place where each setting is made.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Dotenv, Env, Job, Setting, Source, YamlDocument, YamlNode, YamlValue};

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
    /// That of the doctor's plugin, if it is installed.
    pub plugin_revision: Option<u32>,
    pub jobs: Vec<Job>,
    /// Why `cron/jobs.json` could not be read.
    pub jobs_error: Option<String>,
}

impl Settings {
    pub fn from_layers(own: SettingsLayer, managed: SettingsLayer, inherited: &Env) -> Self {
        let mut env = inherited.clone();
        own.dotenv.apply(&mut env);
        managed.dotenv.apply(&mut env);
        Self { own, managed, inherited: inherited.clone(), env, ..Self::default() }
    }

    /// Takes the environment that Hermes reports, except for the variables that the doctor set for it.
    pub fn adopt(&mut self, loaded: &BTreeMap<String, String>, imposed: &[&str]) {
        let kept = imposed.iter().filter_map(|name| Some((*name, self.env.raw(name)?)));
        let reported = loaded.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.env = reported.filter(|(name, _)| !imposed.contains(name)).chain(kept).collect();
    }

    /// A config entry, with its file and line.
    pub fn node(&self, path: &[&str]) -> Option<(&YamlNode, Source)> {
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

    /// Whether the key is a list in the home's own file, which no overlay replaces.
    pub fn is_own_list(&self, path: &[&str]) -> bool {
        matches!(
            self.node(path),
            Some((YamlNode { value: YamlValue::List(_), .. }, Source::Config { overlay: None, .. }))
        )
    }

    pub fn is_on(&self, path: &[&str]) -> bool {
        self.node(path).is_some_and(|(node, _)| node.is_true())
    }

    /// A config key that is not blank.
    pub fn key(&self, path: &[&str]) -> Option<Setting> {
        let (node, source) = self.node(path)?;
        let value = node.texts().join(",").trim().to_owned();
        (!value.is_empty()).then(|| Setting { name: path.join("."), value, source })
    }

    pub fn browser(&self, key: &str) -> Option<Setting> {
        self.key(&["browser", key])
    }

    /// A variable that is not blank.
    pub fn variable(&self, name: &str) -> Option<Setting> {
        self.env.get(name).and_then(|_| self.variable_even_if_blank(name))
    }

    /// The value with its `${NAME}` references, which an edit must keep.
    pub fn as_written<'a>(&'a self, setting: &'a Setting) -> &'a str {
        let is_its = |line| setting.source == Source::Dotenv { overlay: None, line };
        let entry = self.own.dotenv.entries.iter().find(|entry| is_its(entry.line));
        entry.and_then(|entry| entry.value.as_deref()).unwrap_or(&setting.value)
    }

    pub fn variable_even_if_blank(&self, name: &str) -> Option<Setting> {
        let value = self.env.raw(name)?;
        let in_file = [&self.managed, &self.own].into_iter().find_map(|layer| {
            Some(Source::Dotenv { overlay: layer.overlay.clone(), line: layer.dotenv.line_of(name)? })
        });
        let elsewhere =
            if self.inherited.raw(name) == Some(value) { Source::Environment } else { Source::OtherDotenv };
        Some(Setting {
            name: name.to_owned(),
            value: value.trim().to_owned(),
            source: in_file.unwrap_or(elsewhere),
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

    /// The variable that makes Hermes take its settings from somewhere other than `config.yaml`.
    pub fn other_store(&self) -> Option<Setting> {
        self.variable("HERMES_CONFIG_BACKEND").filter(|setting| !setting.value.eq_ignore_ascii_case("file"))
    }

    /// Whether some settings could not be read at all. A file that does not parse is complete: Hermes sees the same.
    pub fn is_incomplete(&self) -> bool {
        self.other_store().is_some()
            || self
                .own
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
    /// The folder of the administrator's overlay. `None` for the home's own files.
    pub overlay: Option<PathBuf>,
    pub config: YamlDocument,
    pub dotenv: Dotenv,
    pub config_edited: Option<Timestamp>,
    pub dotenv_edited: Option<Timestamp>,
    pub problems: Vec<FileProblem>,
}

impl SettingsLayer {
    pub fn config_line(&self, line: usize) -> Source {
        Source::Config { overlay: self.overlay.clone(), line }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileProblem {
    Unreadable {
        path: PathBuf,
        why: String,
    },
    Invalid {
        source: Source,
        why: &'static str,
    },
    /// It is too large or too complex for the doctor. Hermes may be able to read it.
    TooLarge {
        path: PathBuf,
        why: String,
    },
    /// The value of this variable is not UTF-8. Hermes can use such a value, and the doctor cannot.
    NotText {
        variable: String,
    },
}
