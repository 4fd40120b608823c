//! Findings about a browser that belongs inside the terminal's sandbox.

use crate::diagnose::calls::{self, SAME_TURN, site_code};
use crate::diagnose::context::Context;
use crate::diagnose::hermes_words;
use crate::facts::Placement;
use crate::report::{Class, Code, ConfigEdit, Finding, Scope};

pub(super) fn refused(context: Context<'_>, placement: &Placement) -> Option<Finding> {
    const KEY: [&str; 2] = ["bot_desktop", "placement"];
    let reason = placement.refusal.as_ref()?;
    let allow = context.planner.edit_config(&KEY, ConfigEdit::Set("gateway".into()), Class::Unsafe);
    let finding = Code::BackendPlacementRefused
        .fail(format!("Hermes refuses every browser call. {}", hermes_words::quote(reason)))
        .brief(format!("the {} sandbox cannot hold a browser", placement.backend))
        .evidence("Hermes", reason)
        .settings(&context.setup.route.chosen_by)
        .settings(&context.setup.settings.key(&KEY));
    Some(finding.with_actions([allow]))
}

/// The doctor starts nothing in the sandbox, so the bot's latest call under the present settings decides.
pub(super) fn launch(context: Context<'_>, placement: &Placement) -> Finding {
    let (setup, place) = (context.setup, format!("the {} sandbox", placement.backend));
    let edited = setup.settings.config_edited().max(setup.settings.dotenv_edited());
    let latest = context.facts.history(&setup.home).page_calls().rfind(|call| context.needs(&call.platform));
    let Some(call) = latest.filter(|call| Some(call.at + SAME_TURN) >= edited) else {
        return Code::LaunchInSandbox
            .unknown(format!(
                "The browser lives in {place}, where the doctor starts nothing. The bot has made no call that shows whether it works."
            ))
            .brief(format!("not tried in {place}"));
    };
    match call.error.as_deref().filter(|error| site_code(error).is_none()) {
        None => Code::LaunchInSandbox
            .pass(format!("The bot's latest call reached the browser in {place}."))
            .brief(format!("the bot has browsed in {place}"))
            .evidence(&call.source, format!("{} at {}", call.tool, call.at.strftime("%F %T UTC"))),
        Some(error) => Code::LaunchInSandbox
            .fail(format!("The bot's latest call failed in {place}. {}", hermes_words::quote(error)))
            .brief(format!("the bot's call failed in {place}"))
            .with_evidence([calls::evidence(call)])
            .remedy(Scope::Diagnosis, format!("Fix this in {place}, and ask the bot to open a page again."))
            .led_by(error, setup),
    }
}
