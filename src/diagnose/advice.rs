//! Advice that the bot's history and the drills both lead to.

use crate::facts::Setup;
use crate::report::{Evidence, Finding, Scope};

const VISION: [&str; 2] = ["auxiliary", "vision"];

/// Cites the settings that choose the vision model, and says what to correct there. The key itself is never shown.
pub fn with_vision_settings(finding: Finding, setup: &Setup) -> Finding {
    let setting = |key| setup.settings.key(&[VISION[0], VISION[1], key]);
    let chosen: Vec<_> = ["provider", "model", "base_url"].into_iter().filter_map(setting).collect();
    let lacks_key = setting("base_url").is_some() && setting("api_key").is_none();
    let remedy = if chosen.is_empty() {
        "Hermes asks your main provider to see. If that has no model that can, name one under auxiliary.vision in config.yaml."
    } else {
        "Check the provider, the model and the key under auxiliary.vision in config.yaml. The model must be able to see pictures."
    };
    finding
        .with_evidence(lacks_key.then(|| Evidence::new("config.yaml", "auxiliary.vision.api_key is not set")))
        .settings(&chosen)
        .remedy(Scope::Config, remedy)
}

pub fn how_to_keep_a_login(setup: &Setup) -> String {
    format!(
        "To keep the page and the login, start a browser yourself and name it in browser.cdp_url. \
         To keep only the login, set {} to a folder.",
        setup.generation.profile_setting()
    )
}
