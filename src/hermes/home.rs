//! Which Hermes home, and which profile in it, a command would use.

use std::path::{Path, PathBuf};

use crate::facts::{DEFAULT_PROFILE, Env, Home, is_profile_name};
use crate::sys::files;

/// A supervised gateway ignores `active_profile`.
const SUPERVISED: [&str; 4] = [
    "HERMES_SUPERVISED_CHILD",
    "HERMES_S6_SUPERVISED_CHILD",
    "INVOCATION_ID",
    "HERMES_GATEWAY_EXTERNAL_SUPERVISOR",
];

pub fn resolve(env: &Env, profile: Option<&str>) -> Home {
    let home = named_by(env);
    if let Some(profile) = profile {
        return home.with_profile(&profile.to_lowercase(), "--profile");
    }
    match active_profile(&home).filter(|_| home.profile == DEFAULT_PROFILE) {
        Some(profile) => home.with_profile(&profile, "active_profile"),
        None => home,
    }
}

pub fn of_gateway(env: &Env, profile: Option<&str>) -> Home {
    let supervised = profile.is_none() && SUPERVISED.iter().any(|name| env.get(name).is_some());
    if supervised { named_by(env) } else { resolve(env, profile) }
}

fn named_by(env: &Env) -> Home {
    let (path, chosen_by) = match env.get("HERMES_HOME") {
        Some(path) => (env.expand_home(path), "HERMES_HOME"),
        None => (default_root(env), "default"),
    };
    let path: PathBuf = std::path::absolute(&path).unwrap_or(path).components().collect();
    let profiles = path.parent().filter(|parent| parent.ends_with("profiles"));
    match profiles.and_then(Path::parent) {
        Some(root) => Home { root: root.to_owned(), profile: files::name(&path).to_owned(), path, chosen_by },
        None => Home { root: path.clone(), profile: DEFAULT_PROFILE.into(), path, chosen_by },
    }
}

pub fn active_profile(home: &Home) -> Option<String> {
    let name = files::text(home.root.join("active_profile"))?.trim().to_owned();
    (is_profile_name(&name) && name != DEFAULT_PROFILE).then_some(name)
}

pub fn default_root(env: &Env) -> PathBuf {
    env.home().join(format!(".hermes{}", env.get("HERMES_DATA_DIR_SUFFIX").unwrap_or_default()))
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
        assert_eq!(resolve(&env, None).path, root.join("profiles/sticky"));
        assert_eq!(resolve(&env, Some("default")).path, root);

        env.set("INVOCATION_ID", "1");
        assert_eq!(of_gateway(&env, None).path, root);

        env.set("HERMES_HOME", "~/.hermes/profiles/work/");
        assert_eq!(resolve(&env, None).profile, "work");
        assert_eq!(resolve(&env, Some("Play")).path, root.join("profiles/play"));
    }
}
