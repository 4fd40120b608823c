//! The doctor's own Hermes plugin: the files that it consists of, and the copy that is installed.

pub mod record;

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::time::Duration;

use include_dir::{Dir, include_dir};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::process::memory::VARIABLES;
use crate::facts::{HermesProcess, NAME_TABLE, PLUGIN_NAME, PLUGIN_REVISION, file_name};
use crate::sys::deadline::Deadline;
use crate::sys::{files, local_socket};

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/hermes/plugin/python/hermes_plugin");

pub const SKILL: &str = include_str!("SKILL.md");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// That of `install.json`. Fields may be added, and any other change needs a new number.
const FORMAT: u32 = 1;
const DESCRIPTION_FILE: &str = "install.json";
/// Hermes loads every plugin again, and some of them take their time.
const RELOAD_LIMIT: Duration = Duration::from_secs(45);

pub struct PluginFile {
    pub name: &'static str,
    pub contents: Vec<u8>,
}

pub fn folder(home: &Path) -> PathBuf {
    home.join("plugins").join(PLUGIN_NAME)
}

/// The plugin that runs the program `doctor`, in the order in which to write it.
///
/// The description comes first, because it marks the folder as ours. Hermes sees a plugin only with the last.
pub fn files(doctor: &Path) -> Vec<PluginFile> {
    let mut all: Vec<_> = PYTHON
        .files()
        .map(|file| PluginFile { name: file_name(file.path()), contents: file.contents().to_vec() })
        .collect();
    all.push(PluginFile { name: "SKILL.md", contents: SKILL.into() });
    all.push(PluginFile { name: "plugin.yaml", contents: manifest().into() });
    let description = json!({
        "format": FORMAT,
        "version": VERSION,
        "revision": PLUGIN_REVISION,
        "doctor": doctor.to_string_lossy(),
        "files": all.iter().map(|file| file.name).collect::<Vec<_>>(),
        "variables": VARIABLES,
        "names": *NAME_TABLE,
    });
    all.insert(0, PluginFile { name: DESCRIPTION_FILE, contents: format!("{description:#}\n").into() });
    all
}

fn manifest() -> String {
    format!(
        "name: {PLUGIN_NAME}\n\
         version: \"{VERSION}\"\n\
         description: Gives a stale Hermes its browser tools back with no restart, and adds /browser-doctor.\n\
         provides_hooks: [pre_llm_call, post_tool_call]\n"
    )
}

/// The copy in a home, as its `install.json` describes it.
#[derive(Debug, Deserialize)]
pub struct Installed {
    format: u32,
    pub version: String,
    #[serde(default)]
    pub revision: u32,
    /// The program that `/browser-doctor` runs.
    #[serde(default)]
    pub doctor: PathBuf,
    #[serde(default)]
    files: Vec<String>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Installed {
    pub fn read(home: &Path) -> Option<Self> {
        let folder = folder(home);
        Some(Self { folder: folder.clone(), ..files::json(folder.join(DESCRIPTION_FILE))? })
    }

    pub fn has_newer_format(&self) -> bool {
        self.format > FORMAT
    }

    /// Its version and revision against this program's.
    pub fn age(&self) -> Ordering {
        let numbers =
            |version: &str| -> Vec<u32> { version.split('.').map_while(|part| part.parse().ok()).collect() };
        (numbers(&self.version), self.revision).cmp(&(numbers(VERSION), PLUGIN_REVISION))
    }

    /// Whether each file is as this program would write it.
    pub fn is_intact(&self) -> bool {
        let is_same = |file: &PluginFile| {
            files::read(&self.folder.join(file.name)).is_ok_and(|found| found == file.contents)
        };
        files(&self.doctor).iter().all(is_same)
    }

    /// When any of its files was last written.
    pub fn written(&self) -> Option<Timestamp> {
        own_files(&self.folder, Some(self)).iter().filter_map(|path| files::modified(path)).max()
    }
}

/// The files in `folder` that this program or the one that wrote `installed` put there. The description is last.
pub fn own_files(folder: &Path, installed: Option<&Installed>) -> Vec<PathBuf> {
    let present = files(Path::new(""));
    let is_own = |name: &str| {
        present.iter().any(|file| file.name == name)
            || installed.is_some_and(|copy| copy.files.iter().any(|own| own == name))
    };
    let mut found = files::entries(folder);
    found.retain(|path| is_own(file_name(path)));
    found.sort_by_key(|path| file_name(path) == DESCRIPTION_FILE);
    found
}

/// Whether the folder holds another plugin with the same name.
pub fn is_foreign(folder: &Path) -> bool {
    !files::present(&folder.join(DESCRIPTION_FILE))
        && files::entries(folder).iter().any(|entry| entry.is_file())
}

/// Whether a gateway has a control socket, as it has from Hermes 0.21.
pub fn can_reload(gateway: &HermesProcess) -> bool {
    ask(gateway, "identify", &json!({})).is_object()
}

/// Asks a gateway to load the plugins of the profile again, and says whether it did.
pub fn reload(gateway: &HermesProcess) -> bool {
    ask(gateway, "reload-plugins", &json!({"home": gateway.home.path.to_string_lossy()}))["reloaded"] == true
}

fn ask(gateway: &HermesProcess, verb: &str, params: &Value) -> Value {
    let request = json!({"verb": verb, "id": 1, "protocol": 1, "params": params}).to_string();
    let answer =
        local_socket::ask_gateway(gateway.launch_home.path.clone(), request, Deadline::after(RELOAD_LIMIT));
    let mut answer: Value = answer.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    answer.get_mut("result").map(Value::take).unwrap_or_default()
}
