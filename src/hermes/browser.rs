//! Browsers on disk. Hermes and its helper search different places, so there are two answers.

use std::path::{Path, PathBuf};

use super::{paths, store};
use crate::facts::{
    BROWSER_VARIABLE, Browser, BrowserSource, CertificateStores, Env, Executable, LINUX, Os, ProgramFault,
    Purpose, Setting, Setup, UnreadableFolder, file_name,
};
use crate::sys::deadline::Deadline;
use crate::sys::inspection::fonts;
use crate::sys::script::Script;
use crate::sys::workspace::Workspace;
use crate::sys::{access, account, env, executable, files};

const HERMES_NAMES: [&str; 4] = ["google-chrome", "chromium", "chromium-browser", "chrome"];

/// The names that browsers have on `PATH`.
const COMMAND_NAMES: &[&str] = LINUX.places.helper_browsers;
/// The only cache of Playwright's that the helper knows, on every system.
const DEFAULT_CACHE: &str = "~/.cache/ms-playwright";
const HELPER_DOWNLOADS: &str = "~/.agent-browser/browsers";

/// Looks for the route's browser without running anything. `env` is the helper's.
pub fn find(setup: &Setup, env: &Env) -> Browser {
    if setup.route.kind().browser == BrowserSource::OtherEngine {
        lightpanda(setup, env)
    } else {
        let chosen = setup.browser_answer().and_then(|answer| answer.chosen.as_deref());
        chromium(setup, env, chosen, setup.generation.has_package_manager || chosen.is_some())
    }
}

/// The browser of an unknown release: the one that its launch started, or else a named one that is broken.
pub fn as_launched(setup: &Setup, env: &Env) -> Browser {
    let by_helper = setup.launch.page_load().and_then(|page_load| page_load.command_line.first());
    let named = setup.browser.named_by.as_ref().map(|setting| env.expand_home(&setting.value));
    let is_cause = |path: &PathBuf| {
        let path = env::which(env, path).unwrap_or_else(|| path.clone());
        setup.launch.error().is_some() && executable::inspect(&path, env).is_broken()
    };
    let started = setup.launch.started(Purpose::Browser).cloned().or(by_helper.map(PathBuf::from));
    let path = started.or_else(|| named.filter(is_cause));
    Browser { hermes_finds: path.is_some(), ..chromium(setup, env, path.as_deref(), true) }
}

/// The browser that was found, with its version.
pub fn with_version(setup: &Setup, env: &Env, workspace: &Workspace, deadline: Deadline) -> Browser {
    let flag = if setup.route.kind().browser == BrowserSource::OtherEngine { "version" } else { "--version" };
    let run =
        |found: &Executable| executable::browser_with_version(&found.path, flag, env, workspace, deadline);
    Browser { launched: setup.browser.launched.as_ref().map(run), ..setup.browser.clone() }
}

/// Where Hermes `chooses` the browser, `chosen` is its choice. Otherwise the helper searches.
fn chromium(setup: &Setup, env: &Env, chosen: Option<&Path>, chooses: bool) -> Browser {
    let (settings, generation) = (&setup.settings, setup.generation);
    let named_by = match (generation.configures_browser_in_yaml, generation.has_package_manager) {
        (true, _) => settings.browser("executable_path"),
        (false, true) => settings.variable(BROWSER_VARIABLE),
        (false, false) => setup.helper_options.executable.clone(),
    };
    let locate = |name: &Path| env::which(env, name).unwrap_or_else(|| name.to_owned());
    let os = Os::current();
    let uses_which = os.places.helper_browsers.iter().any(|name| !name.contains('/'));
    let lacks_which = uses_which && env::which(env, "which").is_none();
    let in_stores: Vec<_> = store::unasked(setup)
        .into_iter()
        .flat_map(|store| builds(&store, "chromium-", &every_layout()))
        .collect();
    let found_by_helper: Vec<_> = in_stores.iter().cloned().chain(helper_search(env, lacks_which)).collect();
    let (seen_by_hermes, path) = if chooses {
        let chosen = chosen.map(locate);
        (chosen.clone().filter(|path| path.is_file()), chosen)
    } else {
        let named = named_by.as_ref().map(|setting| locate(setting.value.as_ref()));
        (
            hermes_search(&settings.env).or_else(|| in_stores.first().cloned()),
            named.or_else(|| found_by_helper.first().cloned()),
        )
    };
    let launched = path.map(|path| executable::inspect(&path, env));
    let binary = launched.as_ref().map(|launched| launched.binary.as_path());
    // A key that Hermes never reads may name the browser that the user wants.
    let unread = setup.answers.iter().flat_map(|answers| &answers.ignored_keys);
    let unread =
        unread.filter(|key| regex!("executable|binary|chrom(?:e|ium)_path|browser_path").is_match(key));
    let configured =
        unread.filter_map(|key| settings.browser(key)).map(|setting| env.expand_home(setting.value));
    Browser {
        hermes_finds: setup.browser_answer().map_or(seen_by_hermes.is_some(), |answer| answer.is_found),
        installed_at: seen_by_hermes
            .as_deref()
            .and_then(files::installed_at)
            .max(launched.as_ref().and_then(|found| found.installed_at)),
        spares: spares(configured.chain(found_by_helper).chain(elsewhere(env)), binary, env),
        // Chromium's other way to a sandbox is a setuid program beside it.
        setuid_helper: binary
            .map(|binary| binary.with_file_name("chrome-sandbox"))
            .filter(|path| access::is_setuid_root(path)),
        replaceable_through: binary.and_then(access::replaceable_through),
        needs_display_variable: os.needs_display_variable && env::which(env, "Xvfb").is_none(),
        lacks_usual_fonts: fonts::usual_folders_are_empty(env),
        ends_in_script: binary.and_then(Script::read).is_some(),
        has_own_folder: binary.and_then(Path::parent).is_some_and(|folder| is_own_folder(folder, setup)),
        certificate_stores: os.has_nss_store.then(|| certificate_stores(env)),
        unreadable: unreadable(setup, env, launched.as_ref(), named_by.as_ref()),
        seen_by_hermes,
        launched,
        named_by,
        lacks_which,
    }
}

fn is_own_folder(folder: &Path, setup: &Setup) -> bool {
    let homes = [setup.settings.env.home(), setup.home.root.clone()];
    folder.join("icudtl.dat").is_file() && !homes.iter().any(|home| files::real(home).starts_with(folder))
}

fn certificate_stores(env: &Env) -> CertificateStores {
    let old = env.place("~/.pki/nssdb");
    let data = env.get("XDG_DATA_HOME").map_or_else(|| env.place("~/.local/share"), PathBuf::from);
    CertificateStores { new: (!old.exists()).then(|| data.join("pki/nssdb")), old }
}

/// A folder that hides the chosen browser from this user, or else one that might hide a download.
fn unreadable(
    setup: &Setup,
    env: &Env,
    launched: Option<&Executable>,
    named_by: Option<&Setting>,
) -> Option<UnreadableFolder> {
    let describe = |closed: PathBuf, named_by| UnreadableFolder {
        left_by_root: paths::left_by_root(setup, &closed),
        owner: account::with_uid(files::owner(&closed).unwrap_or_default()).name,
        closed,
        named_by,
    };
    if let Some(launched) = launched {
        let path = match launched.fault.as_ref()? {
            ProgramFault::Dangling(target) => target,
            _ => &launched.path,
        };
        return Some(describe(access::closed_folder(path.parent()?)?, named_by.cloned()));
    }
    let stores = if setup.generation.uses_agent_browser && !setup.generation.has_package_manager {
        [all_caches(env), vec![env.place(HELPER_DOWNLOADS)]].concat()
    } else {
        vec![store::own(setup)]
    };
    stores.iter().find_map(|store| {
        let builds = files::entries(store).into_iter().filter(|build| file_name(build).starts_with("chrom"));
        let inside = builds.flat_map(|build| [vec![build.clone()], files::entries(build)].concat());
        let closed =
            [store.clone()].into_iter().chain(inside).find_map(|path| access::closed_folder(&path))?;
        let variable = setup.settings.variable("PLAYWRIGHT_BROWSERS_PATH");
        Some(describe(closed, variable.filter(|variable| store == Path::new(&variable.value))))
    })
}

/// Those of `candidates` that look sound and lead to a binary of their own.
fn spares(candidates: impl Iterator<Item = PathBuf>, in_use: Option<&Path>, env: &Env) -> Vec<PathBuf> {
    let mut seen: Vec<_> = in_use.into_iter().map(Path::to_owned).collect();
    let is_new = |path: &PathBuf| {
        let spare = executable::inspect(path, env);
        let is_new = spare.fault.is_none() && !seen.contains(&spare.binary);
        seen.push(spare.binary);
        is_new
    };
    candidates.filter(is_new).collect()
}

/// Hermes does not check for Lightpanda. The helper looks for it.
fn lightpanda(setup: &Setup, env: &Env) -> Browser {
    let named_by = setup.helper_options.executable.clone();
    let mut usual = env.places(&["~/.lightpanda/lightpanda", "~/.local/bin/lightpanda"]);
    usual.push(setup.home.path.join("bin/lightpanda"));
    let named = named_by.as_ref().map(|setting| PathBuf::from(&setting.value));
    let path = named
        .or_else(|| env::which(env, "lightpanda"))
        .or_else(|| usual.into_iter().find(|path| path.exists()));
    let launched = path.map(|path| executable::inspect(&path, env));
    Browser { hermes_finds: launched.is_some(), launched, named_by, ..Browser::default() }
}

pub fn on_path(env: &Env) -> Option<PathBuf> {
    COMMAND_NAMES.iter().find_map(|name| env::which(env, name))
}

fn hermes_search(env: &Env) -> Option<PathBuf> {
    let named = env.get(BROWSER_VARIABLE).and_then(|name| {
        Some(PathBuf::from(name)).filter(|path| path.is_file()).or_else(|| env::which(env, name))
    });
    let is_build = |entry: &PathBuf| {
        ["chromium-", "chromium_headless_shell-"].iter().any(|p| file_name(entry).starts_with(p))
    };
    named
        .or_else(|| HERMES_NAMES.iter().find_map(|name| env::which(env, name)))
        .or_else(|| all_caches(env).iter().flat_map(files::entries).find(is_build))
}

/// Every browser that agent-browser would accept, its favourite first.
fn helper_search(env: &Env, lacks_which: bool) -> Vec<PathBuf> {
    let places = &Os::current().places;
    let installed = |name: &&str| {
        if name.contains('/') {
            Some(env.place(name)).filter(|path| path.exists())
        } else if lacks_which {
            None
        } else {
            env::which(env, name)
        }
    };
    let mut found = builds(&env.place(HELPER_DOWNLOADS), "chrome-", places.chrome_builds);
    found.extend(places.helper_browsers.iter().filter_map(installed));
    let puppeteer = env
        .get("PUPPETEER_CACHE_DIR")
        .map(PathBuf::from)
        .into_iter()
        .chain([env.place("~/.cache/puppeteer")]);
    found.extend(puppeteer.flat_map(|cache| builds(&cache.join("chrome"), "", places.chrome_builds)));
    let playwright = playwright_caches(env, &[DEFAULT_CACHE]);
    found.extend(playwright.iter().flat_map(|cache| builds(cache, "chromium-", places.playwright_builds)));
    found
}

fn elsewhere(env: &Env) -> Vec<PathBuf> {
    let folders = env.path().into_iter().chain(env.places(&["~/.local/bin", "~/bin", "~/.nix-profile/bin"]));
    let names = || COMMAND_NAMES.iter().chain(&["chrome", "msedge"]);
    let named = folders.flat_map(|folder| names().filter_map(move |name| files::program_in(&folder, name)));
    let downloaded =
        all_caches(env).into_iter().flat_map(|cache| builds(&cache, "chromium-", &every_layout()));
    named
        .chain(downloaded)
        .chain(env.places(Os::current().places.other_browsers))
        .filter(|path| path.exists())
        .collect()
}

fn every_layout() -> Vec<&'static str> {
    let places = &Os::current().places;
    [places.chrome_builds, places.playwright_builds, places.other_builds].concat()
}

/// The caches that Hermes looks in.
fn all_caches(env: &Env) -> Vec<PathBuf> {
    playwright_caches(env, &[DEFAULT_CACHE, Os::current().places.playwright_cache])
}

fn playwright_caches(env: &Env, caches: &[&str]) -> Vec<PathBuf> {
    let chosen = env.get("PLAYWRIGHT_BROWSERS_PATH").filter(|path| *path != "0").map(PathBuf::from);
    chosen.into_iter().chain(env.places(caches)).collect()
}

/// The helper sorts versions as text, and takes the last.
fn builds(cache: &Path, prefix: &str, layouts: &[&str]) -> Vec<PathBuf> {
    let executable = |build: PathBuf| {
        layouts
            .iter()
            .map(|layout| build.join(layout).components().collect::<PathBuf>())
            .find(|path| path.is_file())
    };
    files::entries(cache)
        .into_iter()
        .rev()
        .filter(|build| file_name(build).starts_with(prefix))
        .filter_map(executable)
        .collect()
}
