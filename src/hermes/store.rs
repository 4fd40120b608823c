//! The desktop app's bundle and the store of Hermes's package manager, as far as their files tell.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::facts::{HELPER_NAME, Setup, file_name};
use crate::sys::files;

/// The command of the bundle in `folder`. A preview of the app has another name for it.
pub fn bundle_command(folder: &Path) -> Option<PathBuf> {
    in_manifest(folder, "/runtime/commands/hermes")
}

/// The stores that the doctor looks in itself. It does so only where Hermes cannot be asked.
pub fn unasked(setup: &Setup) -> Vec<PathBuf> {
    if setup.answers.is_ok() {
        return Vec::new();
    }
    let around_python = setup.install.iter().flat_map(|install| install.python.ancestors());
    let bundled = around_python.filter_map(|folder| in_manifest(folder, "/store"));
    bundled.chain([own(setup)]).collect()
}

/// The store that Hermes uses, unless it is part of a bundle.
pub fn own(setup: &Setup) -> PathBuf {
    let named = setup.settings.env.get("HERMES_RUNTIME_DIR");
    named.map_or_else(|| setup.home.root.join("tools"), PathBuf::from)
}

/// The helper's own programs in a store. Each is named after the system that it is for.
pub fn helpers(store: &Path) -> Vec<PathBuf> {
    let is_helper = |path: &PathBuf| file_name(path).starts_with(HELPER_NAME);
    let packages = files::entries(store).into_iter().rev().filter(is_helper);
    packages.flat_map(|package| files::entries(package.join("bin"))).filter(is_helper).collect()
}

fn in_manifest(folder: &Path, key: &str) -> Option<PathBuf> {
    let manifest: Value = files::json(folder.join("manifest.json"))?;
    Some(folder.join(manifest.pointer(key)?.as_str()?).components().collect())
}
