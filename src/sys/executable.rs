//! Whether a program can run here, and if not, why: through links, wrappers and headers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::binary::{self, loader};
use super::child::{self, Guard};
use super::deadline::Deadline;
use super::script::Script;
use super::workspace::Workspace;
use super::{app_bundle, batch, env, files, os, ownership};
use crate::facts::{
    ChildOutput, Confinement, Env, Executable, Os, ProgramFault, ProgramFormat, unloadable_library,
};

const VERSION_LIMIT: Duration = Duration::from_secs(10);
const WRAPPER_LIMIT: usize = 8;

/// Looks at the program without running it.
pub fn inspect(path: &Path, env: &Env) -> Executable {
    let mut found = Executable {
        path: path.to_owned(),
        installed_at: files::installed_at(path),
        ..Executable::default()
    };
    found.fault = follow(&mut found, env).err();
    found.quarantine = app_bundle::quarantine(&found.binary, os::quarantine_mark);
    found
}

/// Finds a browser's version. On Windows and in an app that is only read, because a start would open a window.
pub fn browser_with_version(
    path: &Path,
    flag: &str,
    env: &Env,
    workspace: &Workspace,
    deadline: Deadline,
) -> Executable {
    let found = inspect(path, env);
    let is_for_windows = [binary::format_of(&found.binary), Some(Os::current().program_format)]
        .contains(&Some(ProgramFormat::Pe));
    match app_bundle::declared_version(&found.binary) {
        None if !is_for_windows => run_for_version(path, flag, env, workspace, deadline),
        declared => Executable {
            version: declared.or_else(|| binary::declared_version(&found.binary)),
            is_only_read: true,
            ..found
        },
    }
}

/// Runs the program for its version. What runs is sound, whatever it looks like.
pub fn run_for_version(
    path: &Path,
    flag: &str,
    env: &Env,
    workspace: &Workspace,
    deadline: Deadline,
) -> Executable {
    let mut found = inspect(path, env);
    // A shell would read a file without a valid header as a script, and an empty one succeeds.
    if matches!(found.fault, Some(ProgramFault::Incomplete(_))) {
        return found;
    }
    // Snaps and Flatpaks need privileges that the guard takes away.
    let guard = if found.confinement.is_some() { Guard::None } else { workspace.guard() };
    let output = child::run(workspace.command(path, env).arg(flag), guard, deadline.within(VERSION_LIMIT));
    if output.succeeded() {
        found.version = Some(output.first_line().to_owned());
        found.fault = None;
    } else if workspace.hides(&output.stderr).is_some() {
        found.fault = Some(ProgramFault::Unchecked(output));
    } else if found.fault.is_none() {
        found.fault = Some(explain(&found, output, env, workspace, deadline));
    }
    found
}

fn follow(program: &mut Executable, env: &Env) -> Result<(), ProgramFault> {
    let mut next = program.path.clone();
    for _ in 0..WRAPPER_LIMIT {
        let links = files::link_chain(&next);
        program.confinement = program.confinement.or(links.iter().find_map(|step| confinement_of(step)));
        program.binary = files::real(&next);
        if !next.exists() {
            let end = links.last().filter(|end| **end != program.path || links.len() > 1);
            return Err(end.map_or(ProgramFault::Absent, |end| ProgramFault::Dangling(end.clone())));
        }
        if os::is_on_noexec_mount(&next) {
            return Err(ProgramFault::Noexec(program.binary.clone()));
        }
        if !files::is_executable(&next) {
            return Err(not_executable(&program.binary));
        }
        if batch::is_batch(&next) {
            let Some(behind) = behind_batch(&next, env)? else { break };
            next = behind;
            continue;
        }
        let Some(script) = Script::read(&next) else {
            return binary::check(&next, Os::current().program_format, &os::runnable_cpus());
        };
        if env::which(env, &script.interpreter).is_none() {
            return Err(ProgramFault::NoInterpreter(script.interpreter));
        }
        if !script.is_shell() {
            break;
        }
        let side_effect = script.side_effect().map(|words| (next.clone(), words));
        program.side_effect = program.side_effect.take().or(side_effect);
        let Some(exec) = script.exec(&next, env) else { break };
        next = exec.program;
    }
    Ok(())
}

/// npm installs a script for Git's shell, and beside it the batch file that Windows needs.
fn not_executable(file: &Path) -> ProgramFault {
    if Os::current().program_endings.is_empty() || file.is_dir() || file.extension().is_some() {
        return ProgramFault::NotExecutable(file.to_owned(), ownership::own_program(file));
    }
    ProgramFault::NoShim(file.with_extension("cmd"))
}

/// The program that a batch file starts, unless that is only the interpreter of a script.
fn behind_batch(path: &Path, env: &Env) -> Result<Option<PathBuf>, ProgramFault> {
    let Some(exec) = batch::exec(path, env) else { return Ok(None) };
    if exec.program.is_relative() {
        return Err(ProgramFault::NoInterpreter(exec.program.display().to_string()));
    }
    match exec.args.first().map(Path::new).filter(|script| script.is_absolute()) {
        Some(script) if !script.exists() => Err(ProgramFault::Dangling(script.components().collect())),
        Some(_) if exec.program.exists() => Ok(None),
        _ => Ok(Some(exec.program)),
    }
}

fn explain(
    program: &Executable,
    output: ChildOutput,
    env: &Env,
    workspace: &Workspace,
    deadline: Deadline,
) -> ProgramFault {
    if output.is_inconclusive() && unloadable_library(&output.stderr).is_none() {
        return ProgramFault::Unchecked(output);
    }
    if output.stderr.contains("NixOS cannot run dynamically linked") {
        return ProgramFault::NoLoader(loader(&program.binary).unwrap_or_default());
    }
    if let Some(parts) = regex!(r"version `([\w.]+)' not found \(required by").captures(&output.stderr) {
        return ProgramFault::NeedsNewerLibrary(parts[1].to_owned());
    }
    let Some(first) = unloadable_library(&output.stderr) else { return ProgramFault::Failed(output) };
    // The loader stops at the first library that it misses, unless it is asked for a list.
    let listing = loader(&program.binary).map(|loader| {
        let mut command = workspace.command(loader, env);
        workspace.run(
            command.arg(&program.binary).env("LD_TRACE_LOADED_OBJECTS", "1"),
            deadline.within(VERSION_LIMIT),
        )
    });
    let lines = listing.iter().flat_map(|listing| listing.stdout.lines());
    let mut names: Vec<_> =
        lines.filter_map(|line| line.trim().strip_suffix(" => not found")).chain([first]).collect();
    names.sort_unstable();
    names.dedup();
    ProgramFault::MissingLibraries(names.into_iter().map(str::to_owned).collect())
}

fn confinement_of(path: &Path) -> Option<Confinement> {
    if path.starts_with("/snap") || path.ends_with("bin/snap") {
        return Some(Confinement::Snap);
    }
    path.components().any(|part| part.as_os_str() == "flatpak").then_some(Confinement::Flatpak)
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn fault_of(bytes: &[u8], mode: u32) -> Option<ProgramFault> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        fs::write(&path, bytes).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        inspect(&path, &Env::from_iter([("PATH", "/usr/bin:/bin")])).fault
    }

    #[test]
    fn a_real_binary_is_sound_until_it_is_damaged() {
        let sound = fs::read("/bin/sh").unwrap();
        assert_eq!(fault_of(&sound, 0o755), None);
        assert!(matches!(fault_of(&sound, 0o644), Some(ProgramFault::NotExecutable(_, Ok(_)))));
        assert!(matches!(fault_of(&sound[..5000], 0o755), Some(ProgramFault::Incomplete(_))));
        assert!(matches!(fault_of(b"", 0o755), Some(ProgramFault::Incomplete(_))));

        let mut foreign = sound.clone();
        foreign[18..20].copy_from_slice(&object::elf::EM_ARM.0.to_le_bytes());
        assert_eq!(fault_of(&foreign, 0o755), Some(ProgramFault::WrongCpu("arm".into())));

        let mut homeless = sound;
        let at = memchr::memmem::find(&homeless, b"/lib").unwrap();
        homeless[at + 1] = b'?';
        assert!(matches!(fault_of(&homeless, 0o755), Some(ProgramFault::NoLoader(_))));
    }

    #[test]
    fn scripts_are_followed() {
        assert_eq!(
            fault_of(b"#!/usr/bin/env no-such\n", 0o755),
            Some(ProgramFault::NoInterpreter("no-such".into()))
        );
        assert_eq!(
            fault_of(b"#!/bin/sh\nexec /gone/x \"$@\"\n", 0o755),
            Some(ProgramFault::Dangling("/gone/x".into()))
        );
    }

    #[test]
    fn a_link_loop_is_dangling_and_a_snap_is_recognised() {
        let folder = tempfile::tempdir().unwrap();
        let (circle, snap) = (folder.path().join("circle"), folder.path().join("snap"));
        symlink(&circle, &circle).unwrap();
        symlink("/snap/bin/chromium", &snap).unwrap();
        assert!(matches!(inspect(&circle, &Env::default()).fault, Some(ProgramFault::Dangling(_))));
        assert_eq!(inspect(&snap, &Env::default()).confinement, Some(Confinement::Snap));
    }
}
