//! Browsers on disk. Hermes and its helper search different places, so there are two answers.

use std::path::{Path, PathBuf};

use crate::facts::{
    BROWSER_VARIABLE, Browser, BrowserSource, Env, Executable, ProfileLock, Setup, file_name,
};
use crate::sys::deadline::Deadline;
use crate::sys::script::Script;
use crate::sys::workspace::Workspace;
use crate::sys::{access, env, executable, files, os, system};

const HERMES_NAMES: [&str; 4] = ["google-chrome", "chromium", "chromium-browser", "chrome"];
const HELPER_NAMES: [&str; 6] = [
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "chromium",
    "brave-browser",
    "brave-browser-stable",
];
const MAC_APPS: [&str; 3] = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser",
];
const USUAL_PLACES: [&str; 4] = [
    "/opt/google/chrome/chrome",
    "/snap/bin/chromium",
    "/var/lib/flatpak/exports/bin/org.chromium.Chromium",
    "/var/lib/flatpak/exports/bin/com.google.Chrome",
];
/// Hermes looks for Playwright's downloads in both, and the helper only in the first.
const ALL_CACHES: [&str; 2] = [".cache", "Library/Caches"];
/// Where the executable sits in a downloaded build. An older helper knows fewer of them.
const BUILD_LAYOUTS: [&str; 7] = [
    "chrome",
    "chrome-linux64/chrome",
    "chrome-linux-arm64/chrome",
    "chrome-mac-arm64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
    "chrome-mac-x64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
    "chrome-mac/Chromium.app/Contents/MacOS/Chromium",
    "chrome-linux/chrome",
];

/// Looks for the route's browser without running anything. `env` is the helper's.
pub fn find(setup: &Setup, env: &Env) -> Browser {
    if setup.route.kind().browser == BrowserSource::OtherEngine {
        lightpanda(setup, env)
    } else {
        chromium(setup, env)
    }
}

/// Runs the browser that was found, for its version.
pub fn with_version(setup: &Setup, env: &Env, workspace: &Workspace, deadline: Deadline) -> Browser {
    let flag = if setup.route.kind().browser == BrowserSource::OtherEngine { "version" } else { "--version" };
    let run = |found: &Executable| executable::run_for_version(&found.path, flag, env, workspace, deadline);
    Browser { launched: setup.browser.launched.as_ref().map(run), ..setup.browser.clone() }
}

fn chromium(setup: &Setup, env: &Env) -> Browser {
    let (settings, generation) = (&setup.settings, setup.generation);
    let named_by = match (generation.configures_browser_in_yaml, generation.has_package_manager) {
        (true, _) => settings.browser("executable_path"),
        (false, true) => settings.variable(BROWSER_VARIABLE),
        (false, false) => setup.helper_options.executable.clone(),
    };
    let locate = |name: &Path| env::which(env, name).unwrap_or_else(|| name.to_owned());
    let lacks_which = !os::BROWSERS_ARE_APPS && env::which(env, "which").is_none();
    let found_by_helper = helper_search(env, lacks_which);
    let chosen = setup.browser_answer().and_then(|answer| answer.chosen.as_deref()).map(locate);
    let (seen_by_hermes, path) = if generation.has_package_manager || chosen.is_some() {
        (chosen.clone().filter(|path| path.is_file()), chosen)
    } else {
        let named = named_by.as_ref().map(|setting| locate(setting.value.as_ref()));
        (hermes_search(&settings.env), named.or_else(|| found_by_helper.first().cloned()))
    };
    let launched = path.map(|path| executable::inspect(&path, env));
    let binary = launched.as_ref().map(|launched| launched.binary.as_path());
    let configured = settings.browser("executable_path").map(|setting| env.expand_home(setting.value));
    Browser {
        hermes_finds: setup.browser_answer().map_or(seen_by_hermes.is_some(), |answer| answer.is_found),
        arrived: seen_by_hermes
            .as_deref()
            .and_then(files::arrived)
            .max(launched.as_ref().and_then(|found| found.arrived)),
        spares: spares(configured.into_iter().chain(found_by_helper).chain(elsewhere(env)), binary, env),
        // Chromium's other way to a sandbox is a setuid program beside it.
        setuid_helper: binary
            .map(|binary| binary.with_file_name("chrome-sandbox"))
            .filter(|path| access::is_setuid_root(path)),
        replaceable_through: binary.and_then(access::replaceable_through),
        needs_display_variable: !os::BROWSERS_ARE_APPS && env::which(env, "Xvfb").is_none(),
        ends_in_script: binary.and_then(Script::read).is_some(),
        seen_by_hermes,
        launched,
        named_by,
        lacks_which,
    }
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
    let usual = [".lightpanda/lightpanda", ".local/bin/lightpanda"].map(|path| env.home().join(path));
    let named = named_by.as_ref().map(|setting| PathBuf::from(&setting.value));
    let path = named
        .or_else(|| env::which(env, "lightpanda"))
        .or_else(|| usual.into_iter().find(|path| path.exists()));
    let launched = path.map(|path| executable::inspect(&path, env));
    Browser { hermes_finds: launched.is_some(), launched, named_by, ..Browser::default() }
}

pub fn on_path(env: &Env) -> Option<PathBuf> {
    HELPER_NAMES.iter().find_map(|name| env::which(env, name))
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
        .or_else(|| playwright_caches(env, &ALL_CACHES).iter().flat_map(files::entries).find(is_build))
}

/// Every browser that agent-browser would accept, its favourite first.
fn helper_search(env: &Env, lacks_which: bool) -> Vec<PathBuf> {
    let home = env.home();
    let mut found = builds(&home.join(".agent-browser/browsers"), "chrome-");
    if os::BROWSERS_ARE_APPS {
        found.extend(MAC_APPS.map(PathBuf::from).into_iter().filter(|path| path.exists()));
    } else if !lacks_which {
        found.extend(HELPER_NAMES.iter().filter_map(|name| env::which(env, name)));
    }
    let puppeteer =
        env.get("PUPPETEER_CACHE_DIR").map(PathBuf::from).into_iter().chain([home.join(".cache/puppeteer")]);
    found.extend(puppeteer.flat_map(|cache| builds(&cache.join("chrome"), "")));
    found.extend(playwright_caches(env, &[".cache"]).iter().flat_map(|cache| builds(cache, "chromium-")));
    found
}

fn elsewhere(env: &Env) -> Vec<PathBuf> {
    let folders = env
        .path()
        .into_iter()
        .chain([".local/bin", "bin", ".nix-profile/bin"].map(|path| env.home().join(path)));
    let named =
        folders.flat_map(|folder| HELPER_NAMES.iter().chain(&["chrome"]).map(move |name| folder.join(name)));
    let usual = USUAL_PLACES.iter().chain(&MAC_APPS).map(PathBuf::from);
    let downloaded =
        playwright_caches(env, &ALL_CACHES).into_iter().flat_map(|cache| builds(&cache, "chromium-"));
    named.chain(usual).chain(downloaded).filter(|path| path.exists()).collect()
}

fn playwright_caches(env: &Env, caches: &[&str]) -> Vec<PathBuf> {
    let chosen = env.get("PLAYWRIGHT_BROWSERS_PATH").filter(|path| *path != "0").map(PathBuf::from);
    chosen
        .into_iter()
        .chain(caches.iter().map(|cache| env.home().join(cache).join("ms-playwright")))
        .collect()
}

/// The helper sorts versions as text, and takes the last.
fn builds(cache: &Path, prefix: &str) -> Vec<PathBuf> {
    let executable =
        |build: PathBuf| BUILD_LAYOUTS.iter().map(|layout| build.join(layout)).find(|path| path.is_file());
    files::entries(cache)
        .into_iter()
        .rev()
        .filter(|build| file_name(build).starts_with(prefix))
        .filter_map(executable)
        .collect()
}

/// The lock on the configured profile, if a Chromium on another machine holds it.
pub fn profile_lock(setup: &Setup) -> Option<ProfileLock> {
    let profile = setup.browser_profile()?;
    let file = setup.settings.env.expand_home(&profile.value).join("SingletonLock");
    let holder = std::fs::read_link(&file).ok()?;
    let (host, _pid) = holder.to_str()?.rsplit_once('-')?;
    (system::host_name() != host).then(|| ProfileLock { profile, file, host: host.to_owned() })
}
