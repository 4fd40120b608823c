//! Advice that several sources lead to: the bot's history, the drills and a page.

use crate::diagnose::context::Context;
use crate::facts::Setup;
use crate::remedy::login::other_way_to_log_in;
use crate::remedy::planner::words;
use crate::remedy::shell;
use crate::report::{Action, Change, Class, Evidence, Finding, Scope};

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

pub const HOW_TO_KEEP_A_LOGIN: &str = "To keep the page and the login, start a browser yourself and name it in \
    browser.cdp_url. To keep only the login, use `hermes-browser login`.";

pub fn with_login_remedy(finding: Finding, context: Context<'_>, url: &str) -> Finding {
    match other_way_to_log_in(context.setup) {
        Some(advice) => finding.remedy(Scope::Account, advice),
        None => finding
            .remedy(
                Scope::Account,
                "Log the bot in with this command. It also works on a server with no screen.",
            )
            .with_actions([run_again(context, &["login", url])]),
    }
}

/// Another command of the doctor's, for the Hermes of this run.
pub fn run_again(context: Context<'_>, arguments: &[&str]) -> Action {
    let shell = shell::of_run(context.facts);
    let mut command = words(&[&[shell.own_command.as_str()], arguments].concat());
    command.extend(shell::hermes_flags(&shell.selection, arguments[0]));
    Action { change: Change::Inspect { command }, class: Class::Manual, user: None }
}

/// Hermes's policy reaches only a browser that its supervisor watches: an attached one, or that of `browser_exec`.
pub fn with_dialog_remedy(finding: Finding, context: Context<'_>) -> Finding {
    let route = &context.setup.route;
    let policy = "browser.dialog_policy to auto_dismiss, which says no to every dialog at once";
    if route.kind().is_local() && !route.exec_mode {
        let remedy = format!(
            "This browser gives the bot no way to answer. Name a browser of your own in browser.cdp_url, and set {policy}."
        );
        return finding.remedy(Scope::Config, remedy);
    }
    finding
        .settings(&context.setup.settings.browser("dialog_policy"))
        .remedy(Scope::Config, format!("Set {policy}."))
        .with_actions([context.planner.set_browser_key("dialog_policy", "auto_dismiss", Class::Unsafe)])
}
