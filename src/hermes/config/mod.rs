//! A home's `config.yaml` and `.env`, with the place where each setting is made.

pub mod dotenv;
pub mod helper_options;
pub mod jobs;
pub mod yaml;

use std::io;
use std::path::{Path, PathBuf};

use self::yaml::YamlError;
use crate::facts::{Env, FileProblem, Home, Settings, SettingsLayer, YamlValue, affects_browsing};
use crate::sys::files;

pub fn load(home: &Home, inherited: &Env) -> Settings {
    let overlay = PathBuf::from(inherited.get("HERMES_MANAGED_DIR").unwrap_or("/etc/hermes"));
    let mut own = load_layer(home, None);
    own.problems.extend(variables_that_are_not_text(home, inherited));
    let mut managed = load_layer(home, Some(overlay));
    // An overlay that this user may not read does not apply to this user.
    managed.problems.retain(|problem| !matches!(problem, FileProblem::Unreadable { .. }));
    let auth = files::json(home.path.join("auth.json")).or_else(|| files::json(home.root.join("auth.json")));
    let jobs = jobs::read(home);
    Settings {
        plugin_revision: super::plugin::Installed::read(&home.path).map(|installed| installed.revision),
        auth: auth.unwrap_or_default(),
        jobs_error: jobs.as_ref().err().cloned(),
        jobs: jobs.unwrap_or_default(),
        ..Settings::from_layers(own, managed, inherited)
    }
}

/// To the rest of the doctor such a variable looks unset. `PATH` is read in its own way.
fn variables_that_are_not_text(home: &Home, env: &Env) -> Vec<FileProblem> {
    let odd = env.iter().filter(|(_, value)| value.to_str().is_none()).filter_map(|(name, _)| name.to_str());
    let mut names: Vec<_> = odd.filter(|name| affects_browsing(name) && *name != "PATH").collect();
    if names.is_empty() && home.path.to_str().is_none() {
        names.push("HERMES_HOME");
    }
    names.into_iter().map(|name| FileProblem::NotText { variable: name.to_owned() }).collect()
}

fn load_layer(home: &Home, overlay: Option<PathBuf>) -> SettingsLayer {
    let folder = overlay.as_ref().unwrap_or(&home.path);
    let (config, dotenv) = (folder.join("config.yaml"), folder.join(".env"));
    let mut problems = Vec::new();
    let mut read = |path: &Path| {
        super::home::read(home, path).unwrap_or_else(|error| {
            let (path, why) = (path.to_owned(), error.to_string());
            match error.kind() {
                io::ErrorKind::NotFound if !files::present(&path) => {}
                io::ErrorKind::FileTooLarge => problems.push(FileProblem::TooLarge { path, why }),
                _ => problems.push(FileProblem::Unreadable { path, why }),
            }
            Vec::new()
        })
    };
    let mut layer = parse_layer(&read(&config), &read(&dotenv), overlay);
    layer.problems.extend(problems);
    SettingsLayer {
        config_edited: files::modified(&config),
        dotenv_edited: files::modified(&dotenv),
        ..layer
    }
}

pub fn parse_layer(config: &[u8], dotenv: &[u8], overlay: Option<PathBuf>) -> SettingsLayer {
    let mut layer = SettingsLayer { overlay, dotenv: dotenv::parse(dotenv), ..SettingsLayer::default() };
    let not_utf8 = |error: std::str::Utf8Error| YamlError::Invalid {
        line: 1 + memchr::memchr_iter(b'\n', &config[..error.valid_up_to()]).count(),
        problem: "the file is not saved as UTF-8",
    };
    let parsed = std::str::from_utf8(config).map_err(not_utf8).and_then(yaml::parse);
    let checked = parsed.and_then(|document| match document.root.value {
        YamlValue::Null | YamlValue::Map(_) => Ok(document),
        _ => {
            Err(YamlError::Invalid { line: document.root.line, problem: "the file is not a mapping of keys" })
        }
    });
    match checked {
        Ok(document) => layer.config = document,
        Err(YamlError::Invalid { line, problem }) => {
            layer.problems.push(FileProblem::Invalid { source: layer.config_line(line), why: problem });
        }
        Err(YamlError::Unsupported(why)) => {
            let path = layer.overlay.clone().unwrap_or_default().join("config.yaml");
            layer.problems.push(FileProblem::TooLarge { path, why: why.into() });
        }
    }
    layer
}
