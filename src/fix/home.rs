//! Which Hermes home keeps the backup of a file that is edited on its own.

use std::path::{Path, PathBuf};

use crate::facts::{Env, Home};
use crate::hermes::home;
use crate::sys::files;

/// Hermes makes these in a home, and nobody keeps them among dotfiles.
const SIGNS_OF_USE: [&str; 2] = ["state.db", "logs/agent.log"];

/// A backup holds the file's secrets. So it goes beside the file only if that is in a Hermes home, and
/// never into a folder of dotfiles. `None` if there is no Hermes home.
pub fn home_for_backup(file: &Path, env: &Env) -> Option<PathBuf> {
    let callers = home::resolve(env, None);
    let folder = file.parent().unwrap_or(file);
    let profiles = home::profiles(&callers);
    let holds_file = |home: &&Home| files::same(&home.path, folder);
    let links_to_file =
        |home: &&Home| [home.dotenv(), home.config()].iter().any(|own| files::same(own, file));
    if let Some(home) = profiles.iter().find(holds_file).or_else(|| profiles.iter().find(links_to_file)) {
        return Some(home.path.clone());
    }
    if SIGNS_OF_USE.iter().any(|sign| files::present(&folder.join(sign))) {
        return Some(folder.to_owned());
    }
    callers.path.is_dir().then_some(callers.path)
}
