//! Finding Hermes installs, and the interpreter behind each one's command.

use std::path::{Path, PathBuf};

use super::{launcher, store};
use crate::facts::{Env, Home, Install, NoInstall, Os, ProgramFormat, file_name};
use crate::sys::deadline::Deadline;
use crate::sys::script::{Exec, Script};
use crate::sys::workspace::Workspace;
use crate::sys::{batch, binary, env, files, script_trace};

const WRAPPER_LIMIT: usize = 8;

/// Every `hermes` command that can be found, the one that a shell would run first.
pub fn commands(env: &Env, home: &Home) -> Vec<PathBuf> {
    let places = &Os::current().places;
    let usual = env.places(places.launchers).into_iter().map(|folder| home.root.join(folder));
    let in_folders =
        env.path().into_iter().chain(usual).filter_map(|folder| files::program_in(&folder, "hermes"));
    let bundled = env.places(places.bundles).into_iter().filter_map(|folder| store::bundle_command(&folder));
    let others = in_folders.chain(bundled);
    let mut found: Vec<PathBuf> = Vec::new();
    for command in
        env::which(env, "hermes").into_iter().chain(others).filter(|command| files::present(command))
    {
        if !found.iter().any(|earlier| files::same(earlier, &command)) {
            found.push(command);
        }
    }
    found
}

/// Follows the `hermes` command to its Python.
pub fn behind(
    command: &Path,
    env: &Env,
    workspace: &Workspace,
    deadline: Deadline,
) -> Result<Install, NoInstall> {
    follow(command, env, |script, path, env| script_trace::trace(script, path, env, workspace, deadline))
}

/// `trace` runs a wrapper that has logic in it. Where it cannot, the wrapper is only read.
fn follow(
    command: &Path,
    env: &Env,
    trace: impl Fn(&Script, &Path, &Env) -> Option<Exec>,
) -> Result<Install, NoInstall> {
    let opaque = || NoInstall::Opaque(command.to_owned());
    let mut install = Install { command: command.to_owned(), ..Install::default() };
    let (mut program, mut args) = (command.to_owned(), Vec::new());
    // A package's command is an alias, which is no file that could be read.
    if command.parent().is_some_and(|folder| folder.ends_with("WindowsApps")) {
        return Err(NoInstall::Packaged(install.command));
    }
    for _ in 0..WRAPPER_LIMIT {
        if !files::is_executable(&program) {
            let why = format!("{} is missing or not executable", program.display());
            return Err(if install.is_partly_read {
                opaque()
            } else {
                NoInstall::Broken { command: install.command, why }
            });
        }
        if is_python(&program) {
            let Install { command, changes, is_partly_read, .. } = install;
            return Ok(Install { command, changes, is_partly_read, ..of_command(program, &args) });
        }
        if let Some(python) = python_of_version_manager(&program) {
            program = python;
            continue;
        }
        let env = install.environment(env);
        (program, args) = match Script::read(&program) {
            None if batch::is_batch(&program) => {
                let exec = batch::exec(&program, &env).ok_or_else(opaque)?;
                install.changes.extend(exec.changes);
                (exec.program, exec.args)
            }
            None if binary::format_of(&program) == Some(ProgramFormat::Pe) => {
                launcher::python_in(&program).ok_or_else(opaque)?
            }
            None => (wrapped_by_nix(&program).ok_or_else(opaque)?, args),
            Some(script) if script.is_shell() => {
                let traced = (!script.is_plain()).then(|| trace(&script, &program, &env));
                install.is_partly_read |= matches!(traced, Some(None));
                let exec = traced.flatten().or_else(|| script.exec(&program, &env)).ok_or_else(opaque)?;
                install.changes.extend(exec.changes);
                (exec.program, exec.args)
            }
            Some(script) => {
                let interpreter =
                    env::which(&env, &script.interpreter).unwrap_or_else(|| script.interpreter.into());
                (interpreter, vec![program.display().to_string()])
            }
        };
    }
    Err(opaque())
}

/// pyenv, asdf and mise choose the environment, and choose the same one for Python.
fn python_of_version_manager(shim: &Path) -> Option<PathBuf> {
    Some(shim.with_file_name("python3"))
        .filter(|python| shim.parent().is_some_and(|folder| folder.ends_with("shims")) && python.exists())
}

/// The install that a running process was started from.
pub fn of_process(argv: &[String], env: &Env) -> Option<Install> {
    let (program, args) = argv.split_first()?;
    let python = env::which(env, program).filter(|python| is_python(python))?;
    // A framework build of Python on macOS re-executes itself, and the script still names the venv.
    let script = args.first().map(Path::new).filter(|script| {
        script.is_absolute() && script.parent().is_some_and(|p| p.ends_with("bin") || p.ends_with("Scripts"))
    });
    script
        .and_then(|script| follow(script, env, |_, _, _| None).ok())
        .or_else(|| Some(of_command(python, args)))
}

fn of_command(python: PathBuf, args: &[String]) -> Install {
    let inserted_pattern = regex!(r#"sys\.path\.insert\(0, (?:'([^']+)'|"([^"]+)")\)"#);
    let inserted = |word: &String| {
        let script = launcher::decoded(word);
        let parts = inserted_pattern.captures(&script)?;
        Some(PathBuf::from(parts.get(1).or(parts.get(2))?.as_str().replace(r"\\", r"\")))
    };
    let beside = |word: &String| {
        if Path::new(word).is_absolute() {
            files::real(word.as_ref()).parent().map(Path::to_owned)
        } else {
            None
        }
    };
    let mut sources = args.iter().filter_map(inserted).chain(args.iter().filter_map(beside));
    Install {
        command: python.with_file_name("hermes").with_extension(std::env::consts::EXE_EXTENSION),
        isolated: args.iter().any(|word| word == "-I"),
        source: sources.find(|folder| folder.join("hermes_cli").is_dir()),
        python_folder: python.parent().map(files::real).unwrap_or_default(),
        python,
        ..Install::default()
    }
}

/// A user other than root who could change the code that this install runs.
pub fn unprivileged_owner(install: &Install) -> Option<u32> {
    let venv = install.python.parent().and_then(Path::parent).map(Path::to_owned);
    let parts = [install.command.clone(), install.python.clone()]
        .into_iter()
        .chain(venv)
        .chain(install.source.clone());
    parts.filter_map(|path| files::owner(&path)).find(|&uid| uid != 0)
}

fn is_python(program: &Path) -> bool {
    file_name(program).to_lowercase().starts_with("python")
}

/// Nix's compiled wrappers keep the original beside them.
fn wrapped_by_nix(wrapper: &Path) -> Option<PathBuf> {
    let real = files::real(wrapper);
    Some(real.with_file_name(format!(".{}-wrapped", file_name(&real)))).filter(|wrapped| wrapped.exists())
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
        let found = super::follow(&root.join(layout[0].0), &Env::default(), |_, _, _| None);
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
    fn a_source_install_is_followed_through_both_scripts() {
        let inner = "#!/bin/sh\nexec @/src/venv/bin/python -I -c 'import sys\nsys.path.insert(0, '\"'\"'@/src'\"'\"')\n' $*\n";
        let (root, found) = follow(&[
            ("bin/hermes", "#!/bin/sh\nexec @/src/.hermes/bin/hermes $*\n"),
            ("src/.hermes/bin/hermes", inner),
        ]);
        let install = found.unwrap();
        assert_eq!((install.kind(), install.source), ("source install", Some(root.join("src"))));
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
    fn a_lost_interpreter_is_broken_and_an_unknown_wrapper_is_opaque() {
        assert!(matches!(follow(&[("bin/hermes", "#!@/gone/python\n")]).1, Err(NoInstall::Broken { .. })));
        assert!(matches!(
            follow(&[("bin/hermes", "#!/bin/sh\ndocker exec h hermes\n")]).1,
            Err(NoInstall::Opaque(_))
        ));
    }
}
