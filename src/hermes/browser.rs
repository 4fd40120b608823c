//! Browsers on disk. Hermes and its helper search different places, so there are two answers.

use std::path::{Path, PathBuf};

use crate::facts::{Answers, BROWSER_VARIABLE, Browser, Env, Generation, HelperOptions, Settings};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{env, executable, files};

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
/// Where the executable sits in a downloaded build. Helper 0.26 does not know the last.
const BUILD_LAYOUTS: [&str; 6] = [
    "chrome",
    "chrome-linux64/chrome",
    "chrome-mac-arm64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
    "chrome-mac-x64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
    "chrome-mac/Chromium.app/Contents/MacOS/Chromium",
    "chrome-linux/chrome",
];

/// What a search needs to know.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub settings: &'a Settings,
    pub options: &'a HelperOptions,
    /// The helper's environment.
    pub env: &'a Env,
    pub answers: Option<&'a Answers>,
}

pub fn chromium(search: Search<'_>, workspace: &Workspace, deadline: Deadline) -> Browser {
    let Search { settings, options, env, answers } = search;
    let generation = answers.map(|answers| answers.generation).unwrap_or_default();
    let named_by = match generation {
        Generation::Launcher => settings.browser("executable_path"),
        Generation::Pm => settings.variable(BROWSER_VARIABLE),
        _ => options.executable.clone(),
    };
    let locate = |name: &Path| env::which(env, name).unwrap_or_else(|| name.to_owned());
    let lacks_which = cfg!(target_os = "linux") && env::which(env, "which").is_none();
    let found_by_helper = helper_search(env, lacks_which);
    let (seen_by_hermes, path) = if generation.has_package_manager() {
        let chosen = answers.and_then(|answers| answers.chromium.as_deref()).map(locate);
        (chosen.clone().filter(|path| path.is_file()), chosen)
    } else {
        let named = named_by.as_ref().map(|setting| locate(setting.value.as_ref()));
        (hermes_search(&settings.env), named.or_else(|| found_by_helper.first().cloned()))
    };
    let launched = path.map(|path| executable::run_for_version(&path, "--version", env, workspace, deadline));

    let configured = settings.browser("executable_path").map(|setting| env.expand_home(setting.value));
    let mut spares: Vec<_> = configured.into_iter().chain(found_by_helper).chain(elsewhere(env)).collect();
    let mut seen: Vec<_> = launched.iter().map(|launched| launched.binary.clone()).collect();
    spares.retain(|path| {
        let spare = executable::inspect(path, env);
        let is_new = spare.fault.is_none() && !seen.contains(&spare.binary);
        seen.push(spare.binary);
        is_new
    });
    Browser {
        hermes_finds: answers.and_then(|answers| answers.finds_chromium).unwrap_or(seen_by_hermes.is_some()),
        arrived: seen_by_hermes
            .as_deref()
            .and_then(files::arrived)
            .max(launched.as_ref().and_then(|launched| launched.arrived)),
        setuid_helper: launched.as_ref().and_then(|launched| setuid_helper(&launched.binary)),
        seen_by_hermes,
        launched,
        named_by,
        spares,
        lacks_which,
    }
}

/// Hermes does not check for Lightpanda; the helper looks for it.
pub fn lightpanda(search: Search<'_>, workspace: &Workspace, deadline: Deadline) -> Browser {
    let Search { options, env, .. } = search;
    let usual = [".lightpanda/lightpanda", ".local/bin/lightpanda"].map(|path| env.home().join(path));
    let path = (options.executable.as_ref().map(|setting| PathBuf::from(&setting.value)))
        .or_else(|| env::which(env, "lightpanda"))
        .or_else(|| usual.into_iter().find(|path| path.exists()));
    let launched = path.map(|path| executable::run_for_version(&path, "version", env, workspace, deadline));
    Browser {
        hermes_finds: launched.is_some(),
        launched,
        named_by: options.executable.clone(),
        ..Browser::default()
    }
}

fn hermes_search(env: &Env) -> Option<PathBuf> {
    let named = env.get(BROWSER_VARIABLE).and_then(|name| {
        Some(PathBuf::from(name)).filter(|path| path.is_file()).or_else(|| env::which(env, name))
    });
    let is_build = |entry: &PathBuf| {
        ["chromium-", "chromium_headless_shell-"].iter().any(|p| files::name(entry).starts_with(p))
    };
    named
        .or_else(|| HERMES_NAMES.iter().find_map(|name| env::which(env, name)))
        .or_else(|| playwright_caches(env).iter().flat_map(files::entries).find(is_build))
}

/// Every browser that agent-browser would accept, its favourite first.
fn helper_search(env: &Env, lacks_which: bool) -> Vec<PathBuf> {
    let home = env.home();
    let mut found = builds(&home.join(".agent-browser/browsers"), "chrome-");
    if cfg!(target_os = "macos") {
        found.extend(MAC_APPS.map(PathBuf::from).into_iter().filter(|path| path.exists()));
    } else if !lacks_which {
        found.extend(HELPER_NAMES.iter().filter_map(|name| env::which(env, name)));
    }
    let puppeteer =
        env.get("PUPPETEER_CACHE_DIR").map(PathBuf::from).into_iter().chain([home.join(".cache/puppeteer")]);
    found.extend(puppeteer.flat_map(|cache| builds(&cache.join("chrome"), "")));
    found.extend(playwright_caches(env).iter().flat_map(|cache| builds(cache, "chromium-")));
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
    named.chain(usual).filter(|path| path.exists()).collect()
}

fn playwright_caches(env: &Env) -> Vec<PathBuf> {
    let chosen = env.get("PLAYWRIGHT_BROWSERS_PATH").filter(|path| *path != "0").map(PathBuf::from);
    chosen
        .into_iter()
        .chain([".cache", "Library/Caches"].map(|cache| env.home().join(cache).join("ms-playwright")))
        .collect()
}

/// The helper sorts versions as text, and takes the last.
fn builds(cache: &Path, prefix: &str) -> Vec<PathBuf> {
    let executable =
        |build: PathBuf| BUILD_LAYOUTS.iter().map(|layout| build.join(layout)).find(|path| path.is_file());
    files::entries(cache)
        .into_iter()
        .rev()
        .filter(|build| files::name(build).starts_with(prefix))
        .filter_map(executable)
        .collect()
}

/// Chromium's other way to a sandbox: a setuid root program beside it.
fn setuid_helper(binary: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    let helper = binary.with_file_name("chrome-sandbox");
    let metadata = helper.metadata().ok()?;
    (metadata.uid() == 0 && metadata.mode() & 0o4000 != 0).then_some(helper)
}

/// The other machine whose Chromium holds a profile, if its lock says that one does.
pub fn profile_holder(profile: &Path) -> Option<String> {
    let lock = std::fs::read_link(profile.join("SingletonLock")).ok()?;
    let (host, _pid) = lock.to_str()?.rsplit_once('-')?;
    (nix::unistd::gethostname().ok()? != host).then(|| host.to_owned())
}
