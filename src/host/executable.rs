//! Whether a program can run here, and if not, why: through links, wrappers and ELF headers.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use elf::{ElfStream, abi, endian::AnyEndian};
use jiff::Timestamp;

use super::child::{self, End, Output};
use super::deadline::Deadline;
use super::env::Env;
use super::files;
use super::script::Script;
use super::workspace::Workspace;

const VERSION_LIMIT: Duration = Duration::from_secs(10);
const WRAPPER_LIMIT: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Executable {
    pub path: PathBuf,
    /// What finally runs, behind links and shell wrappers.
    pub binary: PathBuf,
    pub confinement: Option<Confinement>,
    pub arrived: Option<Timestamp>,
    /// What it printed for `--version`.
    pub version: Option<String>,
    pub fault: Option<Fault>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    Snap,
    Flatpak,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    Absent,
    /// A link or wrapper leads to this path, where there is nothing.
    Dangling(PathBuf),
    NotExecutable(PathBuf),
    /// Empty or cut short.
    Incomplete(String),
    WrongCpu(String),
    NoInterpreter(String),
    NoLoader(PathBuf),
    MissingLibraries(Vec<String>),
    /// Nothing is visibly wrong, but `--version` failed.
    Failed(Output),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("does not exist"),
            Self::Dangling(target) => {
                write!(f, "is a dangling symlink or wrapper: {} is gone", target.display())
            }
            Self::NotExecutable(file) => write!(f, "is not executable ({})", file.display()),
            Self::Incomplete(how) => write!(f, "is incomplete: {how}"),
            Self::WrongCpu(cpu) => {
                write!(f, "is built for {cpu}, and this machine is {}", std::env::consts::ARCH)
            }
            Self::NoInterpreter(name) => write!(f, "is a script for {name}, which is not found"),
            Self::NoLoader(loader) => {
                write!(f, "needs the ELF loader {}, which this system lacks", loader.display())
            }
            Self::MissingLibraries(names) => write!(f, "needs {}, which cannot be found", names.join(", ")),
            Self::Failed(output) => write!(f, "{}", output.end),
        }
    }
}

impl Executable {
    /// Looks at the program without running it.
    pub fn inspect(path: &Path, env: &Env) -> Self {
        let mut found = Self { path: path.to_owned(), arrived: files::arrived(path), ..Self::default() };
        found.fault = found.follow(env).err();
        found
    }

    /// Runs the program for its version. What runs is sound, whatever it looks like.
    pub fn exercise(path: &Path, flag: &str, env: &Env, workspace: &Workspace, deadline: Deadline) -> Self {
        let mut found = Self::inspect(path, env);
        // A shell would read a file without a valid header as a script, and an empty one succeeds.
        if found.fault.is_some() && !matches!(found.fault, Some(Fault::WrongCpu(_) | Fault::Dangling(_))) {
            return found;
        }
        let output = child::run(workspace.command(path, env).arg(flag), deadline.within(VERSION_LIMIT));
        if output.succeeded() {
            found.version = Some(output.first_line().to_owned());
            found.fault = None;
        } else if found.fault.is_none() {
            found.fault = Some(found.explain(output, env, workspace, deadline));
        }
        found
    }

    /// The first dotted number in the version line.
    pub fn version_number(&self) -> Option<&str> {
        let mut words = self.version.as_deref()?.split_whitespace().map(|word| word.trim_start_matches('v'));
        words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
    }

    pub fn timed_out(&self) -> bool {
        matches!(&self.fault, Some(Fault::Failed(output)) if output.end == End::TimedOut)
    }

    fn follow(&mut self, env: &Env) -> Result<(), Fault> {
        let mut next = self.path.clone();
        for _ in 0..WRAPPER_LIMIT {
            let chain = files::link_chain(&next);
            self.confinement = self.confinement.or(chain.iter().find_map(|step| Confinement::of(step)));
            self.binary = files::real(&next);
            if !next.exists() {
                let end = chain.last().filter(|end| **end != self.path || chain.len() > 1);
                return Err(end.map_or(Fault::Absent, |end| Fault::Dangling(end.clone())));
            }
            if !files::is_executable(&next) {
                return Err(Fault::NotExecutable(self.binary.clone()));
            }
            let Some(script) = Script::read(&next) else { return check_binary(&next) };
            if env.which(&script.interpreter).is_none() {
                return Err(Fault::NoInterpreter(script.interpreter));
            }
            match script.is_shell().then(|| script.handover(&next, env)).flatten() {
                Some(handover) => next = handover.program,
                None => break,
            }
        }
        Ok(())
    }

    fn explain(&self, output: Output, env: &Env, workspace: &Workspace, deadline: Deadline) -> Fault {
        if output.stderr.contains("NixOS cannot run dynamically linked") {
            return Fault::NoLoader(loader(&self.binary).unwrap_or_default());
        }
        let Some(first) = unloadable_library(&output.stderr) else { return Fault::Failed(output) };
        // The loader stops at the first library that it misses, unless it is asked for a list.
        let listing = loader(&self.binary).map(|loader| {
            let mut command = workspace.command(loader, env);
            child::run(
                command.arg(&self.binary).env("LD_TRACE_LOADED_OBJECTS", "1"),
                deadline.within(VERSION_LIMIT),
            )
        });
        let lines = listing.iter().flat_map(|listing| listing.stdout.lines());
        let mut names: Vec<_> =
            lines.filter_map(|line| line.trim().strip_suffix(" => not found")).chain([first]).collect();
        names.sort_unstable();
        names.dedup();
        Fault::MissingLibraries(names.into_iter().map(str::to_owned).collect())
    }
}

impl Confinement {
    fn of(path: &Path) -> Option<Self> {
        if path.starts_with("/snap") || path.ends_with("bin/snap") {
            return Some(Self::Snap);
        }
        path.components().any(|part| part.as_os_str() == "flatpak").then_some(Self::Flatpak)
    }
}

/// The library named in the dynamic loader's complaint, if `text` holds one.
pub fn unloadable_library(text: &str) -> Option<&str> {
    text.split_once("error while loading shared libraries: ")?.1.split(':').next()
}

fn check_binary(path: &Path) -> Result<(), Fault> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    if size == 0 {
        return Err(Fault::Incomplete("the file is empty".into()));
    }
    let is_elf = files::head(path, 4).is_ok_and(|magic| magic == abi::ELFMAGIC);
    let Some(file) = files::open(path).ok().filter(|_| is_elf) else { return Ok(()) };
    let cut_short = || Fault::Incomplete(format!("its {size} bytes end before its headers say"));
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
        return Err(Fault::WrongCpu(cpu));
    }
    loader(path).filter(|loader| !loader.exists()).map_or(Ok(()), |loader| Err(Fault::NoLoader(loader)))
}

/// The dynamic loader that an ELF file asks for.
fn loader(path: &Path) -> Option<PathBuf> {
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

    fn fault_of(bytes: &[u8], mode: u32) -> Option<Fault> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        fs::write(&path, bytes).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        Executable::inspect(&path, &Env::from_iter([("PATH", "/usr/bin:/bin")])).fault
    }

    #[test]
    fn a_real_binary_is_sound_until_it_is_damaged() {
        let sound = fs::read("/bin/sh").unwrap();
        assert_eq!(fault_of(&sound, 0o755), None);
        assert!(matches!(fault_of(&sound, 0o644), Some(Fault::NotExecutable(_))));
        assert!(matches!(fault_of(&sound[..5000], 0o755), Some(Fault::Incomplete(_))));
        assert!(matches!(fault_of(b"", 0o755), Some(Fault::Incomplete(_))));

        let mut foreign = sound.clone();
        foreign[18..20].copy_from_slice(&abi::EM_ARM.to_le_bytes());
        assert_eq!(fault_of(&foreign, 0o755), Some(Fault::WrongCpu("arm".into())));

        let mut homeless = sound;
        let at = memchr::memmem::find(&homeless, b"/lib").unwrap();
        homeless[at + 1] = b'?';
        assert!(matches!(fault_of(&homeless, 0o755), Some(Fault::NoLoader(_))));
    }

    #[test]
    fn scripts_are_followed() {
        assert_eq!(
            fault_of(b"#!/usr/bin/env no-such\n", 0o755),
            Some(Fault::NoInterpreter("no-such".into()))
        );
        assert_eq!(
            fault_of(b"#!/bin/sh\nexec /gone/x \"$@\"\n", 0o755),
            Some(Fault::Dangling("/gone/x".into()))
        );
    }

    #[test]
    fn a_link_loop_is_dangling_and_a_snap_is_recognised() {
        let folder = tempfile::tempdir().unwrap();
        let (circle, snap) = (folder.path().join("circle"), folder.path().join("snap"));
        symlink(&circle, &circle).unwrap();
        symlink("/snap/bin/chromium", &snap).unwrap();
        assert!(matches!(Executable::inspect(&circle, &Env::default()).fault, Some(Fault::Dangling(_))));
        assert_eq!(Executable::inspect(&snap, &Env::default()).confinement, Some(Confinement::Snap));
    }
}
