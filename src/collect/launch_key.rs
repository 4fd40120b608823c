//! When two instances are alike, so that one launch speaks for both.

use std::path::PathBuf;

use serde_json::Value;

use crate::facts::{
    Env, HELPER_NAME, Instance, Job, LINUX, McpServer, Os, Restrictions, Settings, Setup,
    is_harmless_variable,
};
use crate::hermes::{bridge, config, helper};
use crate::sys::script::Script;
use crate::sys::{env, files};

/// The sections of `config.yaml` that are known to have no bearing on a launch or on the tools that are offered.
const HARMLESS_SECTIONS: [&str; 26] = [
    "_config_version",
    "approvals",
    "auxiliary",
    "checkpoints",
    "compression",
    "curator",
    "custom_providers",
    "discord",
    "display",
    "fallback_model",
    "fallback_providers",
    "logging",
    "memory",
    "model",
    "onboarding",
    "personalities",
    "providers",
    "quick_commands",
    "session_reset",
    "skills",
    "slack",
    "streaming",
    "stt",
    "telegram",
    "timezone",
    "tts",
];
/// These bring code or variables of their own, on which anything may depend.
const OPEN_ENDED_KEYS: [&str; 4] = ["mcp_servers", "plugins", "hooks", "secrets"];

/// All that Hermes's answers and its launch depend on, besides the install and the restrictions.
#[derive(Debug, PartialEq)]
pub struct LaunchKey {
    /// Present if it can be like only another instance of the same profile.
    home: Option<PathBuf>,
    config: Vec<(String, Value)>,
    has_nous_login: bool,
    jobs: Vec<Job>,
    /// Those of its own profile, and then those that the process exports.
    variables: [Env; 2],
    /// Every service has a `PATH` of its own, so what counts is what it leads to.
    programs: Vec<Option<PathBuf>>,
    helper_config: Option<PathBuf>,
}

impl LaunchKey {
    pub fn of(instance: &Instance) -> Self {
        let Setup { home, launch_home, settings, restrictions, .. } = &instance.setup;
        let exported = config::load(launch_home, &instance.env).env;
        let text = settings.own.config.root.to_json().to_string();
        let in_folder = restrictions.working_folder.as_ref().map(|folder| folder.join("agent-browser.json"));
        Self {
            home: is_open_ended(&instance.setup).then(|| home.path.clone()),
            has_nous_login: settings.has_nous_login(),
            jobs: settings.jobs.clone(),
            variables: [&settings.env, &exported]
                .map(|env| variables_that_matter(env, &instance.setup, &text)),
            programs: programs(instance, exported),
            helper_config: in_folder.filter(|file| file.exists()),
            config: config_that_matters(settings),
        }
    }
}

/// Whether a launch that worked under `proved` would work under `other` too.
pub fn covers(proved: &Restrictions, other: &Restrictions) -> bool {
    let in_same_folder = Restrictions { working_folder: proved.working_folder.clone(), ..other.clone() };
    !other.affect_launch() || *proved == in_same_folder
}

/// Whether both find the same program for `browser_exec`. That matters only in some releases, which a launch shows.
pub fn has_same_harness(proof: &Setup, other: &Setup) -> bool {
    let programs = |setup: &Setup| {
        let env = helper::with_usual_folders(&setup.settings.env, &setup.home);
        ["browser-use", "uvx"].map(|name| env::which(&env, name).map(|path| files::real(&path)))
    };
    !proof.generation.seeks_harness_on_path || programs(proof) == programs(other)
}

fn is_open_ended(Setup { home, settings, .. }: &Setup) -> bool {
    let own = &settings.own;
    let is_odd = !own.problems.is_empty() || !own.config.duplicates.is_empty() || own.dotenv.has_bom;
    let has_code =
        OPEN_ENDED_KEYS.iter().any(|key| settings.node(&[key]).is_some_and(|(node, _)| node.depth() > 2));
    let mut own_files = bridge::CODE_IN_HOME.iter().chain(&["bot-desktop"]).map(|name| home.path.join(name));
    is_odd || has_code || own_files.any(|folder| !files::entries(folder).is_empty())
}

/// Of `agent`, only the deny list is about tools.
fn config_that_matters(settings: &Settings) -> Vec<(String, Value)> {
    let mut config = Vec::new();
    for section in settings.keys(&[]).into_iter().filter(|key| !HARMLESS_SECTIONS.contains(&key.as_str())) {
        let path: &[&str] = if section == "agent" { &["agent", "disabled_toolsets"] } else { &[&section] };
        for layer in [&settings.own, &settings.managed] {
            config.extend(layer.config.root.at(path).map(|node| (section.clone(), node.to_json())));
        }
    }
    config
}

/// All but those that are known to be harmless. The config may refer to any variable.
fn variables_that_matter(env: &Env, setup: &Setup, config: &str) -> Env {
    let settings = &setup.settings;
    let has_window = env.get("AGENT_BROWSER_HEADED").is_some()
        || ["headed", "use_real_profile"].iter().any(|key| settings.is_on(&["browser", key]))
        || env.place("~/.agent-browser/config.json").exists();
    let matters = |name: &str| match name {
        "PATH" => false,
        "DISPLAY" | "WAYLAND_DISPLAY" | "XAUTHORITY" => has_window,
        _ => !is_harmless_variable(name) || config.contains(&format!("{name}}}")) && !name.ends_with("_KEY"),
    };
    env.texts().filter(|(name, _)| matters(name)).collect()
}

/// Hermes looks for the browser on its own `PATH`, and for the rest on the longer one of its helper.
fn programs(instance: &Instance, mut own: Env) -> Vec<Option<PathBuf>> {
    let setup = &instance.setup;
    if instance.gateway().is_some() || instance.is_next() {
        let standard = own.places(Os::current().places.standard_folders);
        own.set_path(own.path().into_iter().chain(standard));
    }
    let of_helper = helper::with_usual_folders(&own, &setup.home);
    let find = |env: &Env, name: &str| env::which(env, name).map(|path| files::real(&path));
    let servers = McpServer::all(&setup.settings);
    let mut names = vec![HELPER_NAME, "which"];
    names.extend(servers.iter().filter_map(|server| server.entry.get("command")?.text()));
    if !servers.is_empty()
        || find(&of_helper, HELPER_NAME).is_none_or(|helper| Script::read(&helper).is_some())
    {
        names.extend(["node", "npx"]);
    }
    if setup.settings.browser("engine").is_some() || own.get("AGENT_BROWSER_ENGINE").is_some() {
        names.push("lightpanda");
    }
    let browsers = LINUX.places.helper_browsers.iter().chain(&["chrome"]).map(|name| find(&own, name));
    names.iter().map(|name| find(&of_helper, name)).chain(browsers).collect()
}
