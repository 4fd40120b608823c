//! Finds the setting behind a failure, by launching again with one setting changed. No signature is needed.

use std::fs;

use serde_json::{Map, Value};

use super::setup::{Collector, SetupRequest};
use super::side_by_side;
use crate::facts::{
    ARGS_VARIABLE, BROWSER_VARIABLE, BrowserSource, Depth, Drills, Exemption, Launch, Options, Remote,
    Setting, Setup, Source, StepError, Survivors, TurnTrial,
};
use crate::hermes::config::helper_options;
use crate::net::socket;

const MOST_EXPERIMENTS: usize = 5;
const WHOLE_FILE: &str = "the config file of agent-browser";

const SUSPECT_VARIABLES: [&str; 4] = ["LD_PRELOAD", "LD_LIBRARY_PATH", "NODE_OPTIONS", "FONTCONFIG_FILE"];
const SUSPECT_PREFIXES: [&str; 2] = ["AGENT_BROWSER_", "CHROME_"];

/// Collects a setup, and looks for the cause if its launch fails.
pub fn setup_with_cause(collector: Collector<'_>, request: &SetupRequest<'_>, depth: Depth) -> Setup {
    let mut setup = collector.setup(request, depth);
    setup.launch.works_with_exemption =
        exemption(&setup).filter(|exemption| works_with(collector, request, &setup, exemption));
    if has_unexplained_failure(&setup) {
        let cause = suspects(&setup)
            .into_iter()
            .take(MOST_EXPERIMENTS)
            .find(|suspect| works_without(collector, request, &setup, suspect));
        let cause = cause.map(|cause| narrowed(collector, request, &setup, cause));
        if let Some(Ok(page_load)) = &mut setup.launch.page_load {
            page_load.works_without = cause;
        }
    }
    let is_local_chromium = setup.route.kind().browser == BrowserSource::Checked;
    if let Some(Ok(page_load)) = setup.launch.page_load.as_mut().filter(|_| is_local_chromium) {
        let profile_setting = setup.generation.profile_setting();
        page_load.drills.turns_with = turn_trials(collector, request, &page_load.drills, profile_setting);
    }
    setup
}

/// Tries the settings that could keep what the end of a turn lost. The doctor's own browser is the one to attach to.
fn turn_trials(
    collector: Collector<'_>,
    request: &SetupRequest<'_>,
    drills: &Drills,
    profile_setting: &'static str,
) -> Vec<(&'static str, Survivors)> {
    let Some(Ok(kept)) = drills.turns else { return Vec::new() };
    let mut trials = Vec::new();
    if let Some(url) = drills.devtools_url.clone().filter(|_| !kept.page) {
        let mut attached = request.clone();
        attached.overrides.insert("BROWSER_CDP_URL".into(), Some(url));
        trials.push(("browser.cdp_url", attached, TurnTrial::AsConfigured));
    }
    if !kept.login {
        trials.push((profile_setting, request.clone(), TurnTrial::WithProfile));
    }
    let run = |(setting, request, trial): &(&'static str, SetupRequest<'_>, TurnTrial)| {
        let launch =
            launch_again(collector, request, Options { turn_trial: Some(*trial), ..Options::default() })?;
        Some((*setting, launch.page_load()?.drills.turns.clone()?.ok()?))
    };
    side_by_side(&trials, run).into_iter().flatten().collect()
}

/// A config file of the helper's is tried as a whole, and then key by key.
fn narrowed(collector: Collector<'_>, request: &SetupRequest<'_>, setup: &Setup, cause: Setting) -> Setting {
    let files = setup
        .helper_options
        .files
        .iter()
        .filter(|file| cause.source == Source::HelperConfig(file.path.clone()));
    let mut keys: Vec<_> = files
        .flat_map(|file| file.options.keys().filter_map(|key| helper_options::setting(file, key)))
        .collect();
    if keys.len() == 1 {
        return keys.remove(0);
    }
    quoted_first(&mut keys, setup);
    keys.into_iter()
        .take(MOST_EXPERIMENTS)
        .find(|key| works_without(collector, request, setup, key))
        .unwrap_or(cause)
}

fn has_unexplained_failure(setup: &Setup) -> bool {
    let has_failed = setup.launch.page_load().is_some_and(|page_load| {
        page_load.missed_start_limit || matches!(page_load.loaded, Err(StepError::Failed(_)))
    });
    let has_sound_browser = setup.browser.launched.as_ref().is_some_and(|browser| !browser.is_broken());
    has_failed
        && setup.launch.works_with_exemption.is_none()
        && setup.route.kind().is_local()
        && has_sound_browser
}

/// The settings that a default machine lacks. Those that the error quotes come first.
fn suspects(setup: &Setup) -> Vec<Setting> {
    let is_suspect = |name: &&str| {
        let has_prefix = SUSPECT_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        has_prefix && *name != BROWSER_VARIABLE || SUSPECT_VARIABLES.contains(name)
    };
    let names = setup.settings.env.texts().map(|(name, _)| name).filter(is_suspect);
    let mut suspects: Vec<_> = names.filter_map(|name| setup.settings.variable(name)).collect();
    suspects.extend(
        setup
            .helper_options
            .proxy
            .clone()
            .filter(|proxy| !proxy.source.has_keys() && !suspects.contains(proxy)),
    );
    suspects.extend(setup.helper_options.files.iter().map(|file| Setting {
        name: WHOLE_FILE.into(),
        value: file.options.keys().cloned().collect::<Vec<_>>().join(", "),
        source: Source::HelperConfig(file.path.clone()),
    }));
    suspects.extend(setup.restrictions.rules.iter().rev().map(|(_, setting)| setting.clone()));
    quoted_first(&mut suspects, setup);
    suspects
}

fn quoted_first(suspects: &mut [Setting], setup: &Setup) {
    let error = setup.launch.error().map(ToString::to_string).unwrap_or_default();
    suspects.sort_by_key(|suspect| !error.contains(&suspect.value));
}

/// The options of the helper's config files without `suspect`, which is one key or one whole file.
fn other_options(setup: &Setup, suspect: &Setting) -> Value {
    let mut options = Map::new();
    for file in &setup.helper_options.files {
        let is_its_file = suspect.source == Source::HelperConfig(file.path.clone());
        let is_suspect = |key: &str| {
            suspect.name == WHOLE_FILE || helper_options::setting(file, key).as_ref() == Some(suspect)
        };
        options.extend(file.options.clone().into_iter().filter(|(key, _)| !(is_its_file && is_suspect(key))));
    }
    options.into()
}

fn works_without(
    collector: Collector<'_>,
    request: &SetupRequest<'_>,
    setup: &Setup,
    suspect: &Setting,
) -> bool {
    let mut request = request.clone();
    match &suspect.source {
        Source::Unit { .. } | Source::Process => request.restrictions = request.restrictions.without(suspect),
        Source::HelperConfig(_) => {
            let Ok(file) = collector.workspace.folder().map(|folder| folder.join("config.json")) else {
                return false;
            };
            if fs::write(&file, other_options(setup, suspect).to_string()).is_err() {
                return false;
            }
            request.overrides.insert("AGENT_BROWSER_CONFIG".into(), Some(file.display().to_string()));
        }
        _ => {
            // The machine may need this one switch, whatever is wrong with the others.
            let needed = (suspect.name == ARGS_VARIABLE && suspect.value.contains("--no-sandbox"))
                .then(|| "--no-sandbox".to_owned());
            request.overrides.insert(suspect.name.clone(), needed);
        }
    }
    launch_again(collector, &request, Options::default()).is_some_and(|launch| launch.loaded())
}

/// The way round a proxy for a launch that failed. It is never tried for a real site or a public service.
fn exemption(setup: &Setup) -> Option<Exemption> {
    let has_failed = matches!(setup.launch.error(), Some(StepError::Failed(_)))
        || matches!(setup.launch.remote, Some(Remote::Camofox(Err(_)))) && setup.depth == Depth::Pages;
    let service = setup.route.backend.address().and_then(|address| address.parse().ok());
    let service = service.or_else(|| "http://127.0.0.1/".parse().ok()).filter(|_| has_failed)?;
    let (variable, _) =
        socket::proxy_for(&service, &setup.settings.env).filter(|_| socket::is_private(&service))?;
    let hosts = if socket::is_loopback(&service) { "localhost,127.0.0.1" } else { service.host_str()? };
    Some(Exemption { proxy: setup.settings.variable(&variable)?, hosts: hosts.to_owned() })
}

fn works_with(
    collector: Collector<'_>,
    request: &SetupRequest<'_>,
    setup: &Setup,
    exemption: &Exemption,
) -> bool {
    let mut request = request.clone();
    for name in ["NO_PROXY", "no_proxy"] {
        let list = setup.settings.env.get(name).map(|list| format!("{list},")).unwrap_or_default();
        request.overrides.insert(name.into(), Some(list + &exemption.hosts));
    }
    launch_again(collector, &request, Options::default()).is_some_and(|launch| launch.loaded())
}

/// Another launch on the doctor's own page, with a part of the run's time.
fn launch_again(collector: Collector<'_>, request: &SetupRequest<'_>, options: Options) -> Option<Launch> {
    if collector.deadline.passed() {
        return None;
    }
    (collector.progress)("Trying other settings on a copy");
    let options = Options { timeout: collector.options.timeout, ..options };
    let collector = Collector {
        options: &options,
        has_extras: false,
        deadline: collector.deadline.within(options.timeout / 3),
        ..collector
    };
    Some(collector.setup(request, Depth::Pages).launch)
}
