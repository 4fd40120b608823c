//! Which Hermes home, and which profile in it, a command would use.

use std::path::{Path, PathBuf};

use crate::facts::{DEFAULT_PROFILE, EditedFiles, Env, Home, Os, file_name, is_profile_name};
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
    if home.profile != DEFAULT_PROFILE {
        return home;
    }
    match active_profile(&home.root) {
        Some(profile) => home.with_profile(&profile, "active_profile"),
        None => home,
    }
}

pub fn of_gateway(env: &Env, profile: Option<&str>) -> Home {
    if profile.is_none() && is_supervised(env) { named_by(env) } else { resolve(env, profile) }
}

/// Reads one of the home's files, or what stands for it in a trial.
pub fn read(home: &Home, file: &Path) -> std::io::Result<Vec<u8>> {
    home.edited.get(file).cloned().map_or_else(|| files::read(file), Ok)
}

pub fn is_supervised(env: &Env) -> bool {
    SUPERVISED.iter().any(|name| env.get(name).is_some())
}

/// The variables of a supervised gateway, as another process would have them.
pub fn without_supervisor(mut env: Env) -> Env {
    for name in SUPERVISED {
        env.remove(name);
    }
    env
}

/// The default profile of `home`'s root, and then the others.
pub fn profiles(home: &Home) -> Vec<Home> {
    let folders = files::entries(home.root.join("profiles"));
    let names = folders.iter().filter(|folder| folder.is_dir()).map(|folder| file_name(folder));
    let others = names.filter(|name| is_profile_name(name) && *name != DEFAULT_PROFILE);
    [DEFAULT_PROFILE]
        .into_iter()
        .chain(others)
        .map(|name| home.clone().with_profile(name, "a running process"))
        .collect()
}

/// The home that the variables name, whichever profile is the active one.
pub fn named_by(env: &Env) -> Home {
    let (path, chosen_by) = match env.path_in("HERMES_HOME") {
        Some(path) => (env.expand_home(path), "HERMES_HOME"),
        None => (default_root(env), "default"),
    };
    let path: PathBuf = std::path::absolute(&path).unwrap_or(path).components().collect();
    let profiles = path.parent().filter(|parent| parent.ends_with("profiles"));
    let (root, profile) = match profiles.and_then(Path::parent) {
        Some(root) => (root.to_owned(), file_name(&path).to_owned()),
        None => (path.clone(), DEFAULT_PROFILE.to_owned()),
    };
    Home {
        has_active_profile: active_profile(&root).is_some(),
        path,
        root,
        profile,
        chosen_by,
        edited: EditedFiles::new(),
    }
}

fn active_profile(root: &Path) -> Option<String> {
    let name = files::text(root.join("active_profile"))?.trim().to_owned();
    (is_profile_name(&name) && name != DEFAULT_PROFILE).then_some(name)
}

pub fn default_root(env: &Env) -> PathBuf {
    let suffix = env.get("HERMES_DATA_DIR_SUFFIX").unwrap_or_default();
    env.place(&format!("{}{suffix}", Os::current().places.hermes_home))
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
