//! Whether Hermes can write and run what it needs. The doctor's launch uses private folders, so it cannot show this.

use std::path::{Path, PathBuf};

use crate::facts::{Os, PathProblem, PathPurpose, Program, Service, Setup, UnusablePath};
use crate::proof::{LeftByRoot, NoProof};
use crate::sys::{access, account, files, ownership};

/// What Hermes writes in its home during a turn.
const HOME_ENTRIES: [&str; 5] = ["logs", "logs/agent.log", "sessions", "state.db", "cache"];

/// The paths that the process of `setup` cannot use.
///
/// Its own mounts are looked at where it runs. For a `planned` service, the directives tell.
pub fn unusable(setup: &Setup, service: Option<&Service>, is_planned: bool) -> Vec<UnusablePath> {
    let root = setup.restrictions.root.as_deref();
    let service = if is_planned || root.is_some() { service } else { None };
    let judge = |(path, purpose): (PathBuf, PathPurpose)| {
        let declared = service.and_then(|service| {
            service
                .path_problem(&path, purpose)
                .or_else(|| service.path_problem(&files::real(&path), purpose))
        });
        let problem = match &declared {
            Some((problem, _)) if is_planned => problem.clone(),
            _ => observe(root, &path, purpose)?,
        };
        Some(UnusablePath {
            directive: declared.map(|(_, directive)| directive.clone()),
            left_by_root: left_by_root(setup, &path),
            path,
            purpose,
            problem,
        })
    };
    needed(setup).into_iter().filter_map(judge).collect()
}

/// Whether this user may take `path` back. `--home` may name any folder, so only one with settings counts.
pub fn left_by_root(setup: &Setup, path: &Path) -> Result<LeftByRoot, NoProof> {
    let has_settings =
        |home: &&PathBuf| ["config.yaml", ".env"].iter().any(|file| files::present(&home.join(file)));
    let hermes_homes = [&setup.home.root, &setup.home.path].into_iter().filter(has_settings).cloned();
    ownership::left_by_root(path, &hermes_homes.chain([account::current().home]).collect::<Vec<_>>())
}

fn observe(root: Option<&Path>, path: &Path, purpose: PathPurpose) -> Option<PathProblem> {
    let seen = access::under(root, path);
    match purpose {
        // In the doctor's own view, running the program has told more.
        PathPurpose::Program => root.and_then(|_| access::run_problem(&seen)),
        PathPurpose::Home if path.exists() && !seen.exists() => Some(PathProblem::Hidden),
        _ => access::write_problem(&seen),
    }
}

fn needed(setup: &Setup) -> Vec<(PathBuf, PathPurpose)> {
    let (env, home) = (&setup.settings.env, &setup.home.path);
    let entries = HOME_ENTRIES.iter().map(|entry| home.join(entry)).filter(|entry| entry.exists());
    let mut needed = vec![(home.clone(), PathPurpose::Home)];
    needed.extend(entries.map(|entry| (entry, PathPurpose::HomeEntry)));
    let named_temp = env.temp_variable().and_then(|name| env.get(name)).map(PathBuf::from);
    needed
        .push((named_temp.unwrap_or_else(|| env.place(Os::current().places.temp_folder)), PathPurpose::Temp));
    let profile = setup.browser_profile().map(|profile| env.expand_home(profile.value));
    needed.extend(profile.filter(|path| path.is_absolute()).map(|path| (path, PathPurpose::BrowserProfile)));
    needed.extend(tool_folders(setup).into_iter().map(|folder| (folder, PathPurpose::ToolFolder)));
    let python = setup.install.iter().map(|install| install.python.clone());
    needed.extend(python.chain(programs(setup)).map(|program| (program, PathPurpose::Program)));
    needed
}

/// What the launch showed that it needs in the home, and where browser-harness keeps its daemon's files.
fn tool_folders(setup: &Setup) -> Vec<PathBuf> {
    let failed_load = setup.launch.page_load().filter(|page_load| page_load.loaded.is_err());
    let mut folders = failed_load.map(|page_load| page_load.notes.unwritable.clone()).unwrap_or_default();
    // Hermes does without some files, and then its error is about something else.
    let error = setup.launch.error().map(ToString::to_string).unwrap_or_default();
    folders.retain(|folder| error.contains(&*folder.to_string_lossy()));
    if setup.route.exec_mode {
        let named = |name| setup.settings.env.get(name).map(|path| setup.settings.env.expand_home(path));
        let config = named("XDG_CONFIG_HOME").unwrap_or_else(|| setup.settings.env.place("~/.config"));
        let root = named("BH_HOME").or_else(|| named("BROWSER_HARNESS_HOME"));
        let root = root.unwrap_or_else(|| config.join("browser-harness"));
        let temp = named("BH_TMP_DIR");
        let runtime = named("BH_RUNTIME_DIR").or(temp.clone()).unwrap_or_else(|| root.join("runtime"));
        for folder in [runtime, temp.unwrap_or_else(|| root.join("tmp"))] {
            folders.extend(folder.ancestors().find(|folder| files::present(folder)).map(Path::to_owned));
        }
    }
    folders.dedup();
    folders
}

/// The helper and the browser that the route uses, and the binaries behind them.
fn programs(setup: &Setup) -> Vec<PathBuf> {
    let helper = match &setup.helper.chosen {
        Some(Program::Installed(helper)) if setup.route.needs_helper() => Some(helper),
        _ => None,
    };
    let browser = setup.local_browser();
    let sound = helper.into_iter().chain(browser).filter(|program| !program.is_broken());
    let mut paths: Vec<_> =
        sound.flat_map(|program| [program.path.clone(), program.binary.clone()]).collect();
    paths.dedup();
    paths
}
