//! Whether a program can run here, and if not, why: through links, wrappers and ELF headers.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use elf::endian::AnyEndian;
use elf::{ElfStream, abi};

use super::child::{self, Guard};
use super::deadline::Deadline;
use super::script::Script;
use super::workspace::Workspace;
use super::{env, files, os};
use crate::facts::{ChildOutput, Confinement, Env, Executable, ProgramFault, unloadable_library};

const VERSION_LIMIT: Duration = Duration::from_secs(10);
const WRAPPER_LIMIT: usize = 8;

/// Looks at the program without running it.
pub fn inspect(path: &Path, env: &Env) -> Executable {
    let mut found =
        Executable { path: path.to_owned(), arrived: files::arrived(path), ..Executable::default() };
    found.fault = follow(&mut found, env).err();
    found.owner = files::owner(&found.binary);
    found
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
            return Err(ProgramFault::NotExecutable(program.binary.clone()));
        }
        let Some(script) = Script::read(&next) else { return check_binary(&next) };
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

fn check_binary(path: &Path) -> Result<(), ProgramFault> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    if size == 0 {
        return Err(ProgramFault::Incomplete("the file is empty".into()));
    }
    let is_elf = files::head(path, 4).is_ok_and(|magic| magic == abi::ELFMAGIC);
    let Some(file) = files::open(path).ok().filter(|_| is_elf) else { return Ok(()) };
    let cut_short = || ProgramFault::Incomplete(format!("its {size} bytes end before its headers say"));
    let elf = ElfStream::<AnyEndian, _>::open_stream(file).map_err(|_| cut_short())?;
    if elf.segments().iter().any(|segment| segment.p_offset.saturating_add(segment.p_filesz) > size) {
        return Err(cut_short());
    }
    let cpu = match elf.ehdr.e_machine {
        abi::EM_X86_64 => "x86_64".into(),
        abi::EM_AARCH64 => "aarch64".into(),
        abi::EM_386 => "x86".into(),
        abi::EM_ARM => "arm".into(),
        other => format!("ELF machine {other}"),
    };
    if cpu != std::env::consts::ARCH {
        return Err(ProgramFault::WrongCpu(cpu));
    }
    loader(path)
        .filter(|loader| !loader.exists())
        .map_or(Ok(()), |loader| Err(ProgramFault::NoLoader(loader)))
}

/// The dynamic loader that an ELF file asks for.
pub(super) fn loader(path: &Path) -> Option<PathBuf> {
    let mut file = files::open(path).ok()?;
    let elf = ElfStream::<AnyEndian, _>::open_stream(&mut file).ok()?;
    let segment = *elf.segments().iter().find(|segment| segment.p_type == abi::PT_INTERP)?;
    let mut name = String::new();
    file.seek(SeekFrom::Start(segment.p_offset)).ok()?;
    file.take(segment.p_filesz.min(4096)).read_to_string(&mut name).ok()?;
    Some(name.trim_end_matches('\0').into())
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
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
        assert!(matches!(fault_of(&sound, 0o644), Some(ProgramFault::NotExecutable(_))));
        assert!(matches!(fault_of(&sound[..5000], 0o755), Some(ProgramFault::Incomplete(_))));
        assert!(matches!(fault_of(b"", 0o755), Some(ProgramFault::Incomplete(_))));

        let mut foreign = sound.clone();
        foreign[18..20].copy_from_slice(&abi::EM_ARM.to_le_bytes());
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
