//! The shared libraries that an ELF program loads. `ldd` is of no use, because it crashes on a damaged one.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, ReadCache, elf};

use super::damage_of;
use crate::facts::{Damage, Env};
use crate::sys::files;

/// The loader searches these after all that its settings name.
const LAST_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

#[derive(Default)]
struct Needs {
    libraries: Vec<String>,
    /// The folders that the file itself names for them.
    folders: Vec<PathBuf>,
}

/// The file of each library that `program` needs, at first hand or through another. One that has no file
/// is left out: the loader names that one itself, and a wrapper script may know a folder that the doctor does not.
pub fn of(program: &Path, env: &Env) -> Vec<PathBuf> {
    let Some(own) = needs(program) else { return Vec::new() };
    let mut usual: Vec<_> = env.get("LD_LIBRARY_PATH").into_iter().flat_map(std::env::split_paths).collect();
    usual.extend(own.folders.iter().cloned().chain(system_folders()));

    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), VecDeque::from([own]));
    while let Some(Needs { libraries, folders }) = pending.pop_front() {
        for name in libraries.into_iter().filter(|name| seen.insert(name.clone())) {
            let candidates = folders.iter().chain(&usual).map(|folder| folder.join(&name));
            if let Some(library) = first_usable(candidates) {
                pending.extend(needs(&library));
                found.push(library);
            }
        }
    }
    found
}

/// The loader passes over a file that it cannot open or that is for another CPU, and stops at a damaged one.
fn first_usable(candidates: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let mut passed_over = None;
    for path in candidates.filter(|path| files::present(path)) {
        match damage_of(&path) {
            Some(Damage::Missing | Damage::Unreadable) => passed_over = passed_over.or(Some(path)),
            None if needs(&path).is_none() => {}
            _ => return Some(path),
        }
    }
    passed_over
}

/// `None` for anything but a 64-bit ELF file that loads libraries.
fn needs(path: &Path) -> Option<Needs> {
    let data = &ReadCache::new(files::open(path).ok()?);
    let table = ElfFile64::<Endianness, _>::parse(data).ok()?.elf_dynamic_table().ok()?;
    let origin = files::real(path).parent()?.to_string_lossy().into_owned();
    let mut needs = Needs::default();
    for entry in &table {
        let text = || String::from_utf8_lossy(table.string(entry).unwrap_or_default());
        if entry.tag == elf::DT_NEEDED {
            needs.libraries.push(text().into_owned());
        } else if [elf::DT_RUNPATH, elf::DT_RPATH].contains(&entry.tag) {
            let folders = text().replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
            needs.folders.extend(folders.split(':').map(PathBuf::from));
        }
    }
    Some(needs)
}

fn system_folders() -> Vec<PathBuf> {
    let settings = files::entries("/etc/ld.so.conf.d").into_iter().chain(["/etc/ld.so.conf".into()]);
    let text = settings.filter_map(files::text).collect::<Vec<_>>().join("\n");
    let named = text.lines().map(str::trim).filter(|line| line.starts_with('/'));
    named.chain(LAST_FOLDERS).map(PathBuf::from).collect()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;
    use crate::facts::file_name;

    #[test]
    fn a_damaged_library_earlier_on_the_path_is_the_one_that_is_loaded() {
        let c_library = |env: &Env| {
            of(Path::new("/bin/sh"), env)
                .into_iter()
                .find(|path| file_name(path).starts_with("libc."))
                .unwrap()
        };
        let (sound, folder) = (c_library(&Env::default()), tempfile::tempdir().unwrap());
        assert_eq!(damage_of(&sound), None);

        let copy = folder.path().join(file_name(&sound));
        std::fs::write(&copy, files::head(&sound, 9000).unwrap()).unwrap();
        assert_eq!(c_library(&Env::from_iter([("LD_LIBRARY_PATH", folder.path())])), copy);
    }
}
