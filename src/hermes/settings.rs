//! A home's `config.yaml` and `.env`, with the place where each setting is made.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::dotenv::Dotenv;
use super::home::Home;
use super::yaml::{self, Document, Node, Value};
use crate::host::env::Env;
use crate::host::files;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub own: Layer,
    /// The administrator's overlay, which wins.
    pub managed: Layer,
    /// The environment before Hermes loads any file.
    pub inherited: Env,
    /// The environment after it has.
    pub env: Env,
    pub auth: serde_json::Value,
}

#[derive(Debug, Clone, Default)]
pub struct Layer {
    /// What evidence puts before the files' names.
    prefix: String,
    pub config: Document,
    pub dotenv: Dotenv,
    pub config_edited: Option<Timestamp>,
    pub dotenv_edited: Option<Timestamp>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Problem {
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

impl Settings {
    pub fn load(home: &Home, inherited: &Env) -> Self {
        let overlay = PathBuf::from(inherited.get("HERMES_MANAGED_DIR").unwrap_or("/etc/hermes"));
        let own = Layer::load(&home.path, String::new());
        let mut managed = Layer::load(&overlay, format!("{}/", overlay.display()));
        // An overlay that this user may not read does not apply to this user.
        managed.problems.retain(|problem| !matches!(problem, Problem::Unreadable { .. }));
        let auth =
            files::json(home.path.join("auth.json")).or_else(|| files::json(home.root.join("auth.json")));
        Self { auth: auth.unwrap_or_default(), ..Self::from_layers(own, managed, inherited) }
    }

    pub fn from_layers(own: Layer, managed: Layer, inherited: &Env) -> Self {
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
    pub fn node(&self, path: &[&str]) -> Option<(&Node, String)> {
        [&self.managed, &self.own].into_iter().find_map(|layer| {
            let node = layer.config.root.at(path)?;
            Some((node, layer.config_line(node.line)))
        })
    }

    /// The keys of a config section, in both layers.
    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        let sections = [&self.own, &self.managed].into_iter().filter_map(|layer| layer.config.root.at(path));
        let mut keys: Vec<_> = sections.flat_map(Node::entries).map(|(key, _)| key.clone()).collect();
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
            .any(|problem| !matches!(problem, Problem::Invalid { .. }))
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

impl Layer {
    fn load(folder: &Path, prefix: String) -> Self {
        let (config, dotenv) = (folder.join("config.yaml"), folder.join(".env"));
        let mut problems = Vec::new();
        let mut read = |path: &Path| {
            files::read(path).unwrap_or_else(|error| {
                let (path, why) = (path.to_owned(), error.to_string());
                match error.kind() {
                    io::ErrorKind::NotFound if !files::present(&path) => {}
                    io::ErrorKind::FileTooLarge => problems.push(Problem::Unsupported { path, why }),
                    _ => problems.push(Problem::Unreadable { path, why }),
                }
                Vec::new()
            })
        };
        let mut layer = Self::parse(&read(&config), &read(&dotenv), prefix);
        layer.problems.extend(problems);
        Self { config_edited: files::modified(&config), dotenv_edited: files::modified(&dotenv), ..layer }
    }

    pub fn parse(config: &[u8], dotenv: &[u8], prefix: String) -> Self {
        let mut layer = Self { prefix, dotenv: Dotenv::parse(dotenv), ..Self::default() };
        let not_utf8 = |error: std::str::Utf8Error| yaml::Error::Invalid {
            line: 1 + memchr::memchr_iter(b'\n', &config[..error.valid_up_to()]).count(),
            problem: "the file is not saved as UTF-8",
        };
        let parsed = std::str::from_utf8(config).map_err(not_utf8).and_then(yaml::parse);
        let checked = parsed.and_then(|document| match document.root.value {
            Value::Null | Value::Map(_) => Ok(document),
            _ => Err(yaml::Error::Invalid {
                line: document.root.line,
                problem: "the file is not a mapping of keys",
            }),
        });
        match checked {
            Ok(document) => layer.config = document,
            Err(yaml::Error::Invalid { line, problem }) => {
                layer.problems.push(Problem::Invalid { source: layer.config_line(line), why: problem });
            }
            Err(yaml::Error::Unsupported(why)) => {
                let path = format!("{}config.yaml", layer.prefix).into();
                layer.problems.push(Problem::Unsupported { path, why: why.into() });
            }
        }
        layer
    }

    pub fn config_line(&self, line: usize) -> String {
        format!("{}config.yaml:{line}", self.prefix)
    }
}
