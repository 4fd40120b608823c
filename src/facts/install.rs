//! One install of Hermes.

use std::path::PathBuf;

use super::{Env, is_same_path, sealed_bundle};

const PLAIN_VENV: &str = "venv";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Install {
    /// The `hermes` command.
    pub command: PathBuf,
    pub python: PathBuf,
    /// The interpreter's folder, without links. A venv's interpreter is a link, so this identifies the venv.
    pub python_folder: PathBuf,
    /// Whether the command passes `-I`, which shuts out `PYTHONPATH`.
    pub isolated: bool,
    /// The checkout that the command puts on Python's path, if it does.
    pub source: Option<PathBuf>,
    /// What the command exports or unsets.
    pub changes: Vec<(String, Option<String>)>,
    /// The command is a script that does more than the doctor could follow, so a fault may be the doctor's.
    pub is_partly_read: bool,
}

impl Install {
    /// Whether `python -m pip` is the way to add a package to it.
    pub fn is_plain_venv(&self) -> bool {
        self.kind() == PLAIN_VENV
    }

    /// Whether its Python is in a Windows package, and not in a macOS app or a plain folder.
    pub fn is_packaged(&self) -> bool {
        sealed_bundle(&self.python)
            .is_some_and(|bundle| bundle.extension().is_none_or(|ending| ending != "app"))
    }

    /// Whether both run the same code.
    pub fn is_same(&self, other: &Self) -> bool {
        let has_same_source = self
            .source
            .as_ref()
            .zip(other.source.as_ref())
            .map_or(self.source == other.source, |(a, b)| is_same_path(a, b))
            || !(self.isolated && other.isolated);
        is_same_path(&self.python_folder, &other.python_folder) && has_same_source
    }

    /// `env` as the command hands it on.
    pub fn environment(&self, env: &Env) -> Env {
        let mut env = env.clone();
        for (name, value) in &self.changes {
            match value {
                Some(value) => env.set(name, value),
                None => env.remove(name),
            }
        }
        env
    }

    pub fn kind(&self) -> &'static str {
        let within = |part: &str| self.python.to_string_lossy().replace('\\', "/").contains(part);
        if self.python.starts_with("/opt/hermes") {
            return "Docker image";
        }
        if self.python.starts_with("/nix/store") {
            return "Nix";
        }
        if sealed_bundle(&self.python).is_some() {
            return "desktop app";
        }
        if within("/pipx/") {
            return "pipx";
        }
        if within("/uv/tools/") {
            return "uv tool";
        }
        match &self.source {
            Some(_) if self.isolated => "source install",
            Some(_) => "git checkout",
            None => PLAIN_VENV,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum NoInstall {
    #[default]
    NotFound,
    Broken {
        command: PathBuf,
        why: String,
    },
    /// The command may work, but the doctor cannot tell what it runs.
    Opaque(PathBuf),
    /// The command belongs to a Windows package, whose programs only the package may start.
    Packaged(PathBuf),
}
