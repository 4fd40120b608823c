//! A process environment as a value: the caller's, a gateway's, or a service's.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// Reads `NAME=value` entries, as the kernel keeps them.
    pub fn from_entries<'a>(entries: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let split = |entry: &'a [u8]| {
            let at = memchr::memchr(b'=', entry)?;
            Some((OsStr::from_bytes(&entry[..at]), OsStr::from_bytes(&entry[at + 1..])))
        };
        entries.into_iter().filter_map(split).collect()
    }

    /// The value, which may be empty.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str()
    }

    /// The trimmed value, unless it is blank. Hermes treats most blank variables as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// The entries that are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    pub fn home(&self) -> PathBuf {
        let home = self.0.get(OsStr::new("HOME")).filter(|home| !home.is_empty());
        home.map(|home| Path::new(home).components().collect())
            .or_else(std::env::home_dir)
            .unwrap_or_else(|| "/".into())
    }

    /// Expands a leading `~`.
    pub fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home().join(rest))
    }

    pub fn path(&self) -> Vec<PathBuf> {
        let path = self.0.get(OsStr::new("PATH")).map_or(OsStr::new("/usr/bin:/bin"), OsString::as_os_str);
        std::env::split_paths(path).filter(|folder| !folder.as_os_str().is_empty()).collect()
    }

    pub fn set_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        if let Ok(path) = std::env::join_paths(folders) {
            self.set("PATH", path);
        }
    }

    /// The program that this environment's `PATH` would run for `name`.
    pub fn which(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
        which::which_in(name, std::env::join_paths(self.path()).ok(), cwd).ok()
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut env = Self::default();
        env.extend(entries);
        env
    }
}

impl<K: Into<OsString>, V: Into<OsString>> Extend<(K, V)> for Env {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.0.extend(entries.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
}
