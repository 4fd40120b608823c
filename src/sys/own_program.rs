//! The doctor's own program: where it is, how to start it again, and its builds for Linux containers.

use std::path::{Path, PathBuf};

use super::{env, files};
use crate::facts::Env;

pub const NAME: &str = "hermes-browser";

/// Its file. It has none if it was piped into a container, or has been replaced since it started.
pub fn file() -> Option<PathBuf> {
    std::env::current_exe().ok().filter(|path| path.exists())
}

/// What a person would type to run it.
pub fn path() -> PathBuf {
    file().unwrap_or_else(|| NAME.into())
}

/// A path that starts it again and holds its bytes, even if it has no file.
pub fn running() -> PathBuf {
    #[cfg(target_os = "linux")]
    if Path::new(super::linux::OWN_PROGRAM).exists() {
        return super::linux::OWN_PROGRAM.into();
    }
    path()
}

/// Whether its bare name will find it in a shell with `env`.
pub fn is_on_path(env: &Env) -> bool {
    env::which(env, NAME)
        .is_some_and(|found| files::same(&found, &path()) && !is_in_passing_venv(&found, env))
}

/// uvx and `pipx run` put a venv on `PATH` for one command, without activating it.
fn is_in_passing_venv(program: &Path, env: &Env) -> bool {
    let venv = program.ancestors().nth(2).filter(|folder| folder.join("pyvenv.cfg").exists());
    venv.is_some_and(|venv| env.get("VIRTUAL_ENV").is_none_or(|active| !files::same(active.as_ref(), venv)))
}

/// The name of the release's static program for Linux on this CPU.
pub fn linux_file_name(cpu: &str) -> String {
    format!("{NAME}-{cpu}-unknown-linux-musl")
}

/// A program for Linux on this CPU: one that came with the package, or else this one.
pub fn for_linux(cpu: &str) -> Option<PathBuf> {
    let (own, name) = (files::real(&path()), linux_file_name(cpu));
    let places = [own.with_file_name(&name), own.with_file_name("..").join("share").join(NAME).join(&name)];
    let fits = cfg!(target_os = "linux") && cpu == std::env::consts::ARCH;
    places.into_iter().find(|place| place.is_file()).or(fits.then(running))
}
