//! Lets profiles with the same browser settings share one launch.
//!
//! Only differences that are known to be harmless are passed over. Any other gets a launch of its own.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use super::setup::SetupRequest;
use crate::facts::{
    BrowserSource, Depth, Env, Home, Restrictions, Settings, Setup, YamlNode, affects_browsing,
};
use crate::hermes::config::{self, helper_options};
use crate::hermes::{bridge, paths, route};
use crate::sys::files;

/// Sections of `config.yaml` that no browser code reads.
const UNRELATED_SECTIONS: &str = "_config_version auxiliary bedrock checkpoints compression context \
    credential_pool_strategies cron curator custom_providers dashboard delegation discord display \
    fallback_model fallback_providers goals honcho human_delay kanban logging matrix mattermost memory moa model \
    model_catalog onboarding openrouter personalities platform_hints platforms privacy prompt_caching providers \
    quick_commands session_reset sessions skills slack streaming stt telegram timezone tts updates vertex voice whatsapp";

/// The starts and the ends of the names of a chat's and a model's variables.
const UNRELATED_STARTS: [&str; 12] = [
    "API_SERVER_",
    "DISCORD_",
    "EMAIL_",
    "IRC_",
    "MATRIX_",
    "MATTERMOST_",
    "OPENAI_",
    "SIGNAL_",
    "SLACK_",
    "TELEGRAM_",
    "WEBHOOK_",
    "WHATSAPP_",
];
const UNRELATED_ENDS: [&str; 4] = ["_ALLOWED_USERS", "_API_KEY", "_BOT_TOKEN", "_HOME_CHANNEL"];

/// The setups of one run that worked.
#[derive(Default)]
pub struct Proofs(Mutex<Vec<(Likeness, Setup)>>);

/// All that Hermes's answers and its launch depend on, besides the install.
#[derive(PartialEq)]
struct Likeness {
    config: Vec<(String, YamlNode)>,
    denied_toolsets: Option<YamlNode>,
    env: Env,
    has_nous_login: bool,
    /// The home's own programs, plugins and hooks.
    own_files: Vec<PathBuf>,
    restrictions: Restrictions,
    platforms: BTreeSet<String>,
    as_gateway: bool,
    depth: Depth,
}

impl Proofs {
    /// An earlier setup that is like the requested one, or else what `collect` gives.
    pub(super) fn reuse_or(
        &self,
        request: &SetupRequest<'_>,
        depth: Depth,
        is_preflight: bool,
        collect: impl FnOnce() -> Setup,
    ) -> Setup {
        let settings = config::load(request.home, request.env);
        let Some(likeness) = Likeness::of(request, &settings, depth) else { return collect() };
        if let Some(proof) = self.find(&likeness, request) {
            let setup = for_other_profile(proof, request.home, settings);
            return Setup { unusable_paths: paths::unusable(&setup, request.service, is_preflight), ..setup };
        }
        let setup = collect();
        if let Ok(mut proofs) = self.0.lock()
            && is_proof(&setup)
        {
            proofs.push((likeness, setup.clone()));
        }
        setup
    }

    fn find(&self, likeness: &Likeness, request: &SetupRequest<'_>) -> Option<Setup> {
        let install = request.install.as_ref().ok()?;
        let fits = |(known, setup): &&(Likeness, Setup)| {
            known == likeness && setup.install.as_ref().is_ok_and(|own| own.is_same(install))
        };
        self.0.lock().ok()?.iter().find(fits).map(|(_, setup)| setup.clone())
    }
}

impl Likeness {
    /// `None` for settings that only Hermes itself can judge.
    fn of(request: &SetupRequest<'_>, settings: &Settings, depth: Depth) -> Option<Self> {
        let own = &settings.own;
        let is_plain = own.problems.is_empty() && own.config.duplicates.is_empty() && !own.dotenv.has_bom;
        let is_one_profile = request.home.path == request.launch_home.path && request.overrides.is_empty();
        let is_related =
            |name: &str| name != "agent" && !UNRELATED_SECTIONS.split(' ').any(|section| section == name);
        let mut config: Vec<_> =
            own.config.root.entries().iter().filter(|(name, _)| is_related(name)).cloned().collect();
        config.sort_by(|(a, _), (b, _)| a.cmp(b));
        let uses_variables = config.iter().any(|(_, node)| names_variable(node));
        let agent = own.config.root.get("agent");
        let is_sound_agent = agent.is_none_or(|agent| agent.texts().is_empty());
        (is_plain && is_one_profile && is_sound_agent && !uses_variables).then(|| Self {
            config,
            denied_toolsets: agent.and_then(|agent| agent.get("disabled_toolsets")).cloned(),
            env: settings.env.texts().filter(|(name, _)| !is_unrelated_variable(name)).collect(),
            has_nous_login: settings.has_nous_login(),
            own_files: own_files(request.home),
            restrictions: request.restrictions.clone(),
            platforms: request.platforms.iter().cloned().collect(),
            as_gateway: request.as_gateway,
            depth,
        })
    }
}

fn is_unrelated_variable(name: &str) -> bool {
    let is_listed = UNRELATED_STARTS.iter().any(|start| name.starts_with(start))
        || UNRELATED_ENDS.iter().any(|end| name.ends_with(end));
    name == "HERMES_HOME" || is_listed && !affects_browsing(name)
}

fn names_variable(node: &YamlNode) -> bool {
    let mut children = node.entries().iter().map(|(_, child)| child).chain(node.items());
    node.text().is_some_and(|text| text.contains("${")) || children.any(names_variable)
}

fn own_files(home: &Home) -> Vec<PathBuf> {
    let paths =
        bridge::CODE_IN_HOME.iter().chain(&["shell-hooks-allowlist.json"]).map(|name| home.path.join(name));
    paths
        .filter(|path| path.is_file() || !files::entries(path).is_empty())
        .map(|path| files::real(&path))
        .collect()
}

/// Only the local browser needs no key, and so is the same for every profile.
fn is_proof(setup: &Setup) -> bool {
    let is_answered = setup.answers.as_ref().is_ok_and(|answers| answers.config_parses == Some(true))
        && setup.tools.is_ok();
    let has_worked = setup.depth < Depth::Pages || setup.launch.loaded();
    is_answered && has_worked && setup.mcp.is_empty() && setup.route.kind().browser == BrowserSource::Checked
}

/// Keeps Hermes's answers and the launch, and cites the other profile's own files.
fn for_other_profile(proof: Setup, home: &Home, mut settings: Settings) -> Setup {
    settings.env.extend(proof.settings.env.texts().filter(|(name, _)| !is_unrelated_variable(name)));
    let mut setup = Setup {
        proved_by: Some(proof.home.profile.clone()),
        home: home.clone(),
        launch_home: home.clone(),
        route: route::resolve(&settings, proof.answers.as_ref().ok(), proof.generation),
        helper_options: helper_options::read(&settings, proof.restrictions.working_folder.as_deref()),
        times: [Duration::ZERO; 4],
        settings,
        ..proof
    };
    let named_by = setup.browser.named_by.take();
    setup.browser.named_by =
        named_by.map(|setting| setup.settings.variable(&setting.name).unwrap_or(setting));
    setup
}
