//! Finding Hermes installs, and the interpreter behind each one's launcher.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::home::Home;
use crate::host::env::Env;
use crate::host::files;
use crate::host::script::Script;

const LAUNCHER_LIMIT: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Install {
    /// The `hermes` command.
    pub launcher: PathBuf,
    pub python: PathBuf,
    /// Whether the launcher passes `-I`, which shuts out `PYTHONPATH`.
    pub isolated: bool,
    /// The checkout that the launcher puts on Python's path, if it does.
    pub source: Option<PathBuf>,
    /// What the launcher exports or unsets.
    pub changes: Vec<(String, Option<String>)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum NoInstall {
    #[default]
    NotFound,
    Broken {
        launcher: PathBuf,
        why: String,
    },
    /// The launcher may work, but the doctor cannot tell what it runs.
    Opaque(PathBuf),
}

/// Every `hermes` command that can be found, the one that a shell would run first.
pub fn launchers(env: &Env, home: &Home) -> Vec<PathBuf> {
    let user = env.home();
    let folders = [
        user.join(".local/bin"),
        home.root.join("hermes-agent/.hermes/bin"),
        home.root.join("hermes-agent/venv/bin"),
        user.join(".local/share/uv/tools/hermes-agent/bin"),
        user.join(".local/share/pipx/venvs/hermes-agent/bin"),
        user.join(".local/pipx/venvs/hermes-agent/bin"),
        user.join(".nix-profile/bin"),
        "/usr/local/bin".into(),
        "/opt/hermes/.venv/bin".into(),
    ];
    let others = env.path().into_iter().chain(folders).map(|folder| folder.join("hermes"));
    let mut found: Vec<PathBuf> = Vec::new();
    for launcher in env.which("hermes").into_iter().chain(others).filter(|launcher| files::present(launcher))
    {
        if !found.iter().any(|earlier| files::same(earlier, &launcher)) {
            found.push(launcher);
        }
    }
    found
}

impl Install {
    pub fn behind(launcher: &Path, env: &Env) -> Result<Self, NoInstall> {
        let broken = |why: String| NoInstall::Broken { launcher: launcher.to_owned(), why };
        let opaque = || NoInstall::Opaque(launcher.to_owned());
        let (mut program, mut args, mut changes) = (launcher.to_owned(), Vec::new(), Vec::new());
        for _ in 0..LAUNCHER_LIMIT {
            if !files::is_executable(&program) {
                return Err(broken(format!("{} is missing or not executable", program.display())));
            }
            if is_python(&program) {
                return Ok(Self {
                    launcher: launcher.to_owned(),
                    changes,
                    ..Self::of_command(program, &args)
                });
            }
            // pyenv, asdf and mise choose the environment, and choose the same one for Python.
            if program.parent().is_some_and(|folder| folder.ends_with("shims"))
                && program.with_file_name("python3").exists()
            {
                program.set_file_name("python3");
                continue;
            }
            let Some(script) = Script::read(&program) else {
                program = wrapped_by_nix(&program).ok_or_else(opaque)?;
                continue;
            };
            if script.is_shell() {
                let handover = script.handover(&program, env).ok_or_else(opaque)?;
                changes.extend(handover.changes);
                (program, args) = (handover.program, handover.args);
            } else {
                args = vec![program.display().to_string()];
                program = env.which(&script.interpreter).unwrap_or_else(|| script.interpreter.into());
            }
        }
        Err(opaque())
    }

    /// The install that a running process was started from.
    pub fn of_process(argv: &[String], env: &Env) -> Option<Self> {
        let (program, args) = argv.split_first()?;
        let python = env.which(program).filter(|python| is_python(python))?;
        // A framework build of Python on macOS re-executes itself; the script still names the venv.
        let script = args
            .first()
            .map(Path::new)
            .filter(|script| script.is_absolute() && script.parent().is_some_and(|p| p.ends_with("bin")));
        script
            .and_then(|script| Self::behind(script, env).ok())
            .or_else(|| Some(Self::of_command(python, args)))
    }

    fn of_command(python: PathBuf, args: &[String]) -> Self {
        static INSERTED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"sys\.path\.insert\(0, (?:'([^']+)'|"([^"]+)")\)"#).expect("valid")
        });
        let inserted = |word: &String| {
            let parts = INSERTED.captures(word)?;
            Some(PathBuf::from(parts.get(1).or(parts.get(2))?.as_str()))
        };
        let beside = |word: &String| {
            Some(files::real(word.as_ref()).parent()?.to_owned()).filter(|_| word.starts_with('/'))
        };
        let mut sources = args.iter().filter_map(inserted).chain(args.iter().filter_map(beside));
        Self {
            launcher: python.with_file_name("hermes"),
            isolated: args.iter().any(|word| word == "-I"),
            source: sources.find(|folder| folder.join("hermes_cli").is_dir()),
            python,
            changes: Vec::new(),
        }
    }

    /// `env` as the launcher hands it on.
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

    /// Whether both run the same code. A venv's interpreter is a link, so its folder identifies it.
    pub fn is_same(&self, other: &Self) -> bool {
        let folder = |install: &Self| install.python.parent().map(files::real);
        folder(self) == folder(other) && (self.source == other.source || !(self.isolated && other.isolated))
    }

    pub fn kind(&self) -> &'static str {
        let within = |part: &str| self.python.to_string_lossy().contains(part);
        match &self.source {
            _ if self.python.starts_with("/opt/hermes") => "Docker image",
            _ if self.python.starts_with("/nix/store") => "Nix",
            _ if within("/pipx/") => "pipx",
            _ if within("/uv/tools/") => "uv tool",
            Some(_) if self.isolated => "PM launcher",
            Some(_) => "git checkout",
            None => "venv",
        }
    }

    /// A user other than root who could change the code that this install runs.
    pub fn unprivileged_owner(&self) -> Option<u32> {
        let venv = self.python.parent().and_then(Path::parent).map(Path::to_owned);
        let parts =
            [self.launcher.clone(), self.python.clone()].into_iter().chain(venv).chain(self.source.clone());
        parts.filter_map(|path| files::owner(&path)).find(|&uid| uid != 0)
    }
}

fn is_python(program: &Path) -> bool {
    files::name(program).to_lowercase().starts_with("python")
}

/// Nix's compiled wrappers keep the original beside them.
fn wrapped_by_nix(wrapper: &Path) -> Option<PathBuf> {
    let real = files::real(wrapper);
    Some(real.with_file_name(format!(".{}-wrapped", files::name(&real)))).filter(|wrapped| wrapped.exists())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// Lays out executable files, with `@` for the folder, and follows the first.
    fn follow(layout: &[(&str, &str)]) -> (PathBuf, Result<Install, NoInstall>) {
        let folder = tempfile::tempdir().unwrap();
        let root = files::real(folder.path());
        let common = [("src/venv/bin/python", "binary"), ("src/hermes", ""), ("src/hermes_cli/main.py", "")];
        for (path, text) in layout.iter().chain(&common) {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text.replace('@', root.to_str().unwrap())).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let found = Install::behind(&root.join(layout[0].0), &Env::default());
        (root, found)
    }

    #[test]
    fn a_console_script_names_its_interpreter() {
        let (root, found) = follow(&[("bin/hermes", "#!@/src/venv/bin/python\nimport sys\n")]);
        assert_eq!(found.as_ref().unwrap().python, root.join("src/venv/bin/python"));
        assert_eq!(found.unwrap().kind(), "venv");
    }

    #[test]
    fn the_installers_shim_gives_the_checkout_and_unsets_variables() {
        let shim =
            "#!/usr/bin/env bash\nunset PYTHONPATH\nexec \"@/src/venv/bin/python\" \"@/src/hermes\" $*\n";
        let (root, found) = follow(&[("bin/hermes", shim)]);
        let install = found.unwrap();
        assert_eq!(install.source, Some(root.join("src")));
        assert_eq!(install.environment(&Env::from_iter([("PYTHONPATH", "x")])), Env::default());
    }

    #[test]
    fn a_pm_launcher_is_followed_through_both_scripts() {
        let inner = "#!/bin/sh\nexec @/src/venv/bin/python -I -c 'import sys\nsys.path.insert(0, '\"'\"'@/src'\"'\"')\n' $*\n";
        let (root, found) = follow(&[
            ("bin/hermes", "#!/bin/sh\nexec @/src/.hermes/bin/hermes $*\n"),
            ("src/.hermes/bin/hermes", inner),
        ]);
        let install = found.unwrap();
        assert_eq!((install.kind(), install.source), ("PM launcher", Some(root.join("src"))));
    }

    #[test]
    fn nix_wrappers_pass_on_what_they_export() {
        let wrapper = "#!/bin/bash -e\nexport HERMES_BIN='x'\nexec -a \"$0\" \"@/bin/.hermes-wrapped\" $*\n";
        let wrapped = ("bin/.hermes-wrapped", "#!@/src/venv/bin/python\n");
        assert_eq!(
            follow(&[("bin/hermes", wrapper), wrapped]).1.unwrap().changes,
            [("HERMES_BIN".into(), Some("x".into()))]
        );
        assert!(follow(&[("bin/hermes", "compiled"), wrapped]).1.is_ok());
    }

    #[test]
    fn a_version_manager_s_shim_uses_its_python() {
        let (root, found) = follow(&[
            ("shims/hermes", "#!/bin/sh\nexec pyenv exec hermes\n"),
            ("shims/python3", "#!/bin/sh\n"),
        ]);
        assert_eq!(found.unwrap().python, root.join("shims/python3"));
    }

    #[test]
    fn a_lost_interpreter_is_broken_and_an_unknown_launcher_is_opaque() {
        assert!(matches!(follow(&[("bin/hermes", "#!@/gone/python\n")]).1, Err(NoInstall::Broken { .. })));
        assert!(matches!(
            follow(&[("bin/hermes", "#!/bin/sh\ndocker exec h hermes\n")]).1,
            Err(NoInstall::Opaque(_))
        ));
    }
}
