//! A private copy of the Hermes home, so that whatever Hermes writes lands in the workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use crate::facts::Home;
use crate::sys::{files, os};

const COPIED: [&str; 6] = [
    "config.yaml",
    ".env",
    "shell-hooks-allowlist.json",
    "bot-desktop/lease.json",
    "cache/tool_discovery_cache.json",
    "cache/plugin_toolset_keys.json",
];
/// Linked, not copied. The bridge's guards refuse writes through the links.
pub const CODE_IN_HOME: [&str; 7] =
    ["node", "node_modules", "bin", "tools", "plugins", "environments", "installs"];

/// In a container, Hermes gives its tools this folder as their `HOME`, if it exists.
const TOOLS_HOME: &str = "home";

/// The links that could not be made, each with the folder that it should lead to. The bridge imitates them.
pub type MissingLinks = BTreeMap<String, String>;

/// Mirrors `home` at `root`, and returns the path that stands for its profile.
pub fn create(home: &Home, root: &Path, missing: &mut MissingLinks) -> io::Result<PathBuf> {
    mirror(home, &home.root, root, missing)?;
    let profile = root
        .join(home.path.strip_prefix(&home.root).unwrap_or(Path::new("")))
        .components()
        .collect::<PathBuf>();
    if profile != root {
        mirror(home, &home.path, &profile, missing)?;
    }
    Ok(profile)
}

fn mirror(home: &Home, real: &Path, private: &Path, missing: &mut MissingLinks) -> io::Result<()> {
    fs::create_dir_all(private.join("cache"))?;
    for name in COPIED {
        if let Ok(bytes) = crate::hermes::home::read(home, &real.join(name)) {
            let copy = private.join(name);
            fs::create_dir_all(copy.parent().unwrap_or(private))?;
            fs::write(copy, bytes)?;
        }
    }
    if let Some(mut auth) = files::json(real.join("auth.json")) {
        drop_refresh_tokens(&mut auth);
        fs::write(private.join("auth.json"), auth.to_string())?;
    }
    for (target, link) in
        CODE_IN_HOME.iter().chain(&[TOOLS_HOME]).map(|name| (real.join(name), private.join(name)))
    {
        if target.exists() && !files::present(&link) && os::link_folder(&target, &link).is_err() {
            missing.insert(link.display().to_string(), target.display().to_string());
        }
    }
    Ok(())
}

/// Refresh tokens are single-use: a refresh from the copy would log the real home out.
fn drop_refresh_tokens(value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.retain(|name, _| !name.to_lowercase().contains("refresh"));
            entries.values_mut().for_each(drop_refresh_tokens);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_refresh_tokens),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Env;
    use crate::hermes::home;

    #[test]
    fn the_copy_shows_the_profile_and_holds_no_refresh_token() {
        let folder = tempfile::tempdir().unwrap();
        let home = home::resolve(&Env::from_iter([("HOME", folder.path())]), Some("work"));
        fs::create_dir_all(home.path.join("node")).unwrap();
        fs::write(home.config(), "a: 1").unwrap();
        let auth = r#"{"pool":[{"access_token":"a","refresh_token":"r"}]}"#;
        fs::write(home.root.join("auth.json"), auth).unwrap();

        let root = folder.path().join("copy");
        let profile = create(&home, &root, &mut MissingLinks::new()).unwrap();
        assert_eq!(profile, root.join("profiles/work"));
        assert_eq!(files::text(profile.join("config.yaml")).unwrap(), "a: 1");
        assert!(files::same(&profile.join("node"), &home.path.join("node")));
        assert_eq!(files::text(root.join("auth.json")).unwrap(), r#"{"pool":[{"access_token":"a"}]}"#);
    }
}
