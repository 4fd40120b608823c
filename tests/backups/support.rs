//! A scratch Hermes home, and short ways to name changes to it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hermes_browser::facts::LockHolder;
use hermes_browser::fix::files::{Plan, plan};
use hermes_browser::fix::{Error, Outcome, Transaction, Undo, undo};
use hermes_browser::hermes::profile_lock;
use hermes_browser::report::{Change, ConfigEdit};
use hermes_browser::sys::{files, os, ownership};
use jiff::Timestamp;
use serde_json::json;
use tempfile::TempDir;

pub const RECORD: &str = "backups/hermes-browser/last-fix.json";

pub struct Home {
    pub root: PathBuf,
    _scratch: Option<TempDir>,
}

impl Home {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { root: scratch.path().to_owned(), _scratch: Some(scratch) }
    }

    /// A home that another process owns and removes.
    pub fn at(root: PathBuf) -> Self {
        Self { root, _scratch: None }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn name(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>, mode: u32) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.set_mode(name, mode);
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o7777
    }

    pub fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Every file and link in the home, in order.
    pub fn listing(&self) -> Vec<String> {
        walk(&self.root)
            .iter()
            .map(|path| path.strip_prefix(&self.root).unwrap().display().to_string())
            .collect()
    }

    pub fn set_variable(&self, name: &str, value: &str) -> Change {
        Change::SetVariable { file: self.name(".env"), name: name.into(), value: value.into() }
    }

    pub fn set_key(&self, key: &str, value: &str) -> Change {
        let edit = ConfigEdit::Set(json!(value));
        Change::EditConfig { file: self.name("config.yaml"), key: vec![key.into()], edit }
    }

    pub fn make_executable(&self, name: &str) -> Change {
        let proof = ownership::own_program(&self.path(name)).unwrap();
        Change::MakeExecutable { file: self.name(name), proof: proof.into() }
    }

    /// For a home that is also a browser's profile.
    pub fn remove_lock(&self) -> Change {
        let Some((_, LockHolder::Elsewhere(proof))) = profile_lock::holder(&self.root, &os::processes())
        else {
            panic!("no lock of another host")
        };
        Change::RemoveLock { file: self.name("SingletonLock"), proof: proof.unwrap().into() }
    }

    /// One whole run of `fix`.
    pub fn fix(&self, changes: &[Change]) -> Result<(), Error> {
        let plan = plan_now(changes);
        assert!(plan.refusals.is_empty(), "{plan:?}");
        Transaction::begin(&self.root)?.apply(&plan.edits)
    }

    pub fn undo(&self) -> Vec<Outcome> {
        match undo(&self.root).unwrap() {
            Undo::NothingToUndo => Vec::new(),
            Undo::Files { files, .. } => files.into_iter().map(|file| file.outcome).collect(),
        }
    }
}

pub fn plan_now(changes: &[Change]) -> Plan {
    plan(&changes.iter().collect::<Vec<_>>(), Timestamp::now())
}

fn walk(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        files::entries(path).iter().flat_map(|entry| walk(entry)).collect()
    } else {
        vec![path.into()]
    }
}
