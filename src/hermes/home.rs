//! Which Hermes home, and which profile in it, a command would use.

use std::path::{Path, PathBuf};

use crate::host::env::Env;
use crate::host::files;

pub const DEFAULT_PROFILE: &str = "default";

/// A supervised gateway ignores `active_profile`.
const SUPERVISED: [&str; 4] = [
    "HERMES_SUPERVISED_CHILD",
    "HERMES_S6_SUPERVISED_CHILD",
    "INVOCATION_ID",
    "HERMES_GATEWAY_EXTERNAL_SUPERVISOR",
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Home {
    pub path: PathBuf,
    /// The folder that holds the profiles and what they share.
    pub root: PathBuf,
    pub profile: String,
    /// The flag, variable or file that chose it.
    pub chosen_by: &'static str,
}

impl Home {
    pub fn resolve(env: &Env, profile: Option<&str>) -> Self {
        let home = Self::named_by(env);
        if let Some(profile) = profile {
            return home.with_profile(&profile.to_lowercase(), "--profile");
        }
        match home.active_profile().filter(|_| home.profile == DEFAULT_PROFILE) {
            Some(profile) => home.with_profile(&profile, "active_profile"),
            None => home,
        }
    }

    pub fn of_gateway(env: &Env, profile: Option<&str>) -> Self {
        let supervised = profile.is_none() && SUPERVISED.iter().any(|name| env.get(name).is_some());
        if supervised { Self::named_by(env) } else { Self::resolve(env, profile) }
    }

    fn named_by(env: &Env) -> Self {
        let (path, chosen_by) = match env.get("HERMES_HOME") {
            Some(path) => (env.expand_home(path), "HERMES_HOME"),
            None => (default_root(env), "default"),
        };
        let path: PathBuf = std::path::absolute(&path).unwrap_or(path).components().collect();
        let profiles = path.parent().filter(|parent| parent.ends_with("profiles"));
        match profiles.and_then(Path::parent) {
            Some(root) => {
                Self { root: root.to_owned(), profile: files::name(&path).to_owned(), path, chosen_by }
            }
            None => Self { root: path.clone(), profile: DEFAULT_PROFILE.into(), path, chosen_by },
        }
    }

    fn with_profile(self, profile: &str, chosen_by: &'static str) -> Self {
        let path = if profile == DEFAULT_PROFILE {
            self.root.clone()
        } else {
            self.root.join("profiles").join(profile)
        };
        Self { path, root: self.root, profile: profile.to_owned(), chosen_by }
    }

    pub fn active_profile(&self) -> Option<String> {
        let name = files::text(self.root.join("active_profile"))?.trim().to_owned();
        (is_profile_name(&name) && name != DEFAULT_PROFILE).then_some(name)
    }

    pub fn config(&self) -> PathBuf {
        self.path.join("config.yaml")
    }

    pub fn dotenv(&self) -> PathBuf {
        self.path.join(".env")
    }
}

pub fn default_root(env: &Env) -> PathBuf {
    env.home().join(format!(".hermes{}", env.get("HERMES_DATA_DIR_SUFFIX").unwrap_or_default()))
}

pub fn is_profile_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_beats_a_profile_home_which_beats_the_active_profile() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join(".hermes");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(root.join("active_profile"), "sticky\n").unwrap();
        let mut env = Env::from_iter([("HOME", folder.path())]);
        assert_eq!(Home::resolve(&env, None).path, root.join("profiles/sticky"));
        assert_eq!(Home::resolve(&env, Some("default")).path, root);

        env.set("INVOCATION_ID", "1");
        assert_eq!(Home::of_gateway(&env, None).path, root);

        env.set("HERMES_HOME", "~/.hermes/profiles/work/");
        assert_eq!(Home::resolve(&env, None).profile, "work");
        assert_eq!(Home::resolve(&env, Some("Play")).path, root.join("profiles/play"));
    }
}
