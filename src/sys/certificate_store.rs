//! Chromium on Linux makes a certificate store in the account when it first meets https.
//!
//! Where the account has none yet, the browser is shown a folder of links to all else that is there. It makes
//! its store beside those links, in the doctor's own folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;

use super::{files, os};
use crate::facts::Env;

/// A private folder that stands for one of the account's.
#[derive(Debug, Clone, Serialize)]
pub struct FolderView {
    pub path: PathBuf,
    /// The variable's value in the environment that the view was made for.
    pub instead_of: Option<String>,
}

/// The variables that must name a view, so that no store is made outside `private`.
pub fn views(env: &Env, private: &Path) -> io::Result<BTreeMap<&'static str, FolderView>> {
    let mut views = BTreeMap::new();
    // Every version uses this store if it exists. If not, older ones make it, and newer ones use the second.
    if !cfg!(target_os = "linux") || env.home().join(".pki/nssdb").exists() {
        return Ok(views);
    }
    let data = env.get("XDG_DATA_HOME").map_or_else(|| env.home().join(".local/share"), PathBuf::from);
    for (variable, real, name) in [("HOME", env.home(), ".pki"), ("XDG_DATA_HOME", data, "pki")] {
        // No store is made in a folder that cannot be written, and a view of it would hide that fault.
        let is_closed = real.exists() && !files::is_writable_folder(&real);
        if !is_closed && !real.join(name).join("nssdb").exists() {
            let path = private.join(variable);
            link_entries(&real, &path, name)?;
            views.insert(variable, FolderView { path, instead_of: env.raw(variable).map(str::to_owned) });
        }
    }
    Ok(views)
}

fn link_entries(real: &Path, view: &Path, except: &str) -> io::Result<()> {
    fs::create_dir_all(view)?;
    for entry in files::entries(real) {
        if let Some(name) = entry.file_name().filter(|name| *name != except) {
            os::link_folder(&entry, &view.join(name))?;
        }
    }
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_store_that_is_missing_is_moved() {
        let (home, private) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let moved = |made: &str, name: &str| {
            fs::create_dir_all(home.path().join(made)).unwrap();
            let env = Env::from_iter([("HOME", home.path())]);
            views(&env, &private.path().join(name)).unwrap().into_keys().collect::<Vec<_>>()
        };
        assert_eq!(moved(".local/share/fonts", "a"), ["HOME", "XDG_DATA_HOME"]);
        assert!(private.path().join("a/XDG_DATA_HOME/fonts").is_dir());
        assert_eq!(moved(".local/share/pki/nssdb", "b"), ["HOME"]);
        assert!(moved(".pki/nssdb", "c").is_empty());
    }
}
