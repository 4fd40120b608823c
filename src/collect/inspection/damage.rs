//! Looks for damaged files in the browser, the helper, Hermes and the system.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::collect::collector::Collector;
use crate::facts::{
    Component, Damage, DamagedFile, Executable, FileReport, HELPER_NAME, Os, Package, Program, ProgramFormat,
    Setup, file_name,
};
use crate::hermes::helper;
use crate::sys::files;
use crate::sys::inspection::system_packages::{PackageDatabase, real_target};
use crate::sys::inspection::{damage_of, libraries, python_packages};

/// A folder with one of these is a browser's own. Every build has the first.
const BROWSER_DATA: [&str; 2] = ["icudtl.dat", "resources.pak"];
/// What a browser reads of a Linux system, and what it reads where the system has it.
const SYSTEM_FILES: [&str; 2] = ["/etc/hosts", "/etc/fonts"];
const OPTIONAL_SYSTEM_FILES: [&str; 5] =
    ["/etc/machine-id", "/etc/nsswitch.conf", "/etc/resolv.conf", "/etc/ssl/certs", "/usr/share/fonts"];

/// The programs of this machine that the built-in route runs.
pub fn programs(setup: &Setup) -> Vec<(Component, &Executable)> {
    let browser = setup.local_browser().map(|browser| (Component::Browser, browser));
    browser.into_iter().chain(setup.installed_helper().map(|helper| (Component::Helper, helper))).collect()
}

pub fn report(collector: Collector<'_>, setup: &Setup) -> FileReport {
    let (env, database) =
        (helper::environment(setup), PackageDatabase::open(collector.workspace, collector.deadline));
    let mut report = FileReport::default();
    for (component, program) in programs(setup) {
        let (folder, own) = own_files(&program.binary);
        let loaded = own.iter().filter(|file| **file == program.binary || component == Component::Helper);
        let libraries: Vec<_> = loaded.flat_map(|file| libraries::of(file, &env)).collect();
        let mut found: Vec<_> = own
            .iter()
            .chain(&libraries)
            .filter_map(|path| Some((real_target(path), damage_of(path)?)))
            .collect();
        if found.is_empty()
            && component == Component::Browser
            && let Some(database) = &database
        {
            let changed = by_checksum(database, folder, &program.binary, &libraries);
            report.has_checksums = changed.is_some();
            found.extend(changed.into_iter().flatten());
        }
        report.damaged.extend(with_packages(component, found, database.as_ref()));
    }
    for prefix in python_environments(setup) {
        report.damaged.extend(python_packages::damaged(&prefix));
    }
    report.damaged.extend(with_packages(Component::System, system_damage(), None));
    report
}

/// The folder that the program has to itself, if it has one, and the files there that it cannot do without.
fn own_files(program: &Path) -> (Option<&Path>, Vec<PathBuf>) {
    let folder = program.parent().unwrap_or(program);
    let data = BROWSER_DATA.map(|name| folder.join(name));
    let mut own = BTreeSet::from([program.to_owned()]);
    if data.iter().any(|file| files::present(file)) {
        let is_needed = regex!(r"\.(?:bin|dat|dll|json|pak|so|so\.[0-9]+)$|^locales$|crashpad_handler$");
        let entries = files::entries(folder).into_iter().filter(|entry| is_needed.is_match(file_name(entry)));
        own.extend(entries.chain([data[0].clone()]));
        return (Some(folder), Vec::from_iter(own));
    }
    // npm's command is a script, which starts the build for this system from the same folder.
    if file_name(program) == format!("{HELPER_NAME}.js") {
        let system = std::env::consts::OS.replace("macos", "darwin").replace("windows", "win32");
        let cpu = std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
        own.insert(folder.join(format!("{HELPER_NAME}-{system}-{cpu}{}", std::env::consts::EXE_SUFFIX)));
    }
    (None, Vec::from_iter(own))
}

/// What differs from its package, in `folder` or among the libraries. `None` if no package could tell.
fn by_checksum(
    database: &PackageDatabase<'_>,
    folder: Option<&Path>,
    program: &Path,
    libraries: &[PathBuf],
) -> Option<Vec<(PathBuf, Damage)>> {
    let own = folder.unwrap_or(program).to_owned();
    let paths: Vec<_> = libraries.iter().map(|library| real_target(library)).chain([own.clone()]).collect();
    let owners = database.owners(&paths);
    let differences = database.verify(&owners.values().flatten().collect())?;
    let real = differences.into_iter().map(|(path, damage)| (real_target(&path), damage));
    let needed: Vec<_> = real.filter(|(path, _)| paths.contains(path) || path.starts_with(&own)).collect();
    let is_packaged = owners.get(&own).is_some_and(|packages| !packages.is_empty());
    (is_packaged || !needed.is_empty()).then_some(needed)
}

fn with_packages(
    component: Component,
    found: Vec<(PathBuf, Damage)>,
    database: Option<&PackageDatabase<'_>>,
) -> Vec<DamagedFile> {
    if found.is_empty() {
        return Vec::new();
    }
    let paths: Vec<_> = found.iter().map(|(path, _)| path.clone()).collect();
    let owners = database.map(|database| database.owners(&paths)).unwrap_or_default();
    let describe = |(path, damage): (PathBuf, Damage)| {
        let package = owners.get(&path).and_then(|packages| packages.first()).cloned().map(Package::System);
        DamagedFile { component, path, damage, package }
    };
    found.into_iter().map(describe).collect()
}

/// The virtual environments of Hermes and of `browser_exec`.
fn python_environments(setup: &Setup) -> BTreeSet<PathBuf> {
    let mut folders: Vec<_> = setup.install.iter().map(|install| install.python_folder.clone()).collect();
    if let Some(Program::Installed(harness)) = &setup.helper.harness {
        folders.push(files::real(harness.path.parent().unwrap_or(&harness.path)));
        folders.extend(harness.binary.parent().map(Path::to_owned));
    }
    let beside_programs = folders.iter().filter_map(|folder| folder.parent()).map(Path::to_owned);
    // Hermes's package manager keeps the packages apart from its Python.
    let chosen = |install: PathBuf| {
        let index: serde_json::Value = files::json(install.join("facts.json"))?;
        index["packages"]["venv"]["environment"].as_str().map(PathBuf::from)
    };
    let managed = files::entries(setup.home.root.join("installs")).into_iter().filter_map(chosen);
    beside_programs.chain(managed).filter(|prefix| prefix.join("pyvenv.cfg").is_file()).collect()
}

fn system_damage() -> Vec<(PathBuf, Damage)> {
    if Os::current().program_format != ProgramFormat::Elf {
        return Vec::new();
    }
    let judge = |path: &str| Some((PathBuf::from(path), damage_of(Path::new(path))?));
    let closed = OPTIONAL_SYSTEM_FILES
        .into_iter()
        .filter_map(judge)
        .filter(|(_, damage)| *damage == Damage::Unreadable);
    SYSTEM_FILES.into_iter().filter_map(judge).chain(closed).collect()
}
