//! Findings about a browser that belongs inside the terminal's sandbox.

use crate::diagnose::calls::{self, RECENT, site_code};
use crate::diagnose::context::Context;
use crate::diagnose::hermes_words;
use crate::diagnose::timeline::{SETTINGS, Timeline};
use crate::facts::{Placement, ToolCall};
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
    let timeline = Timeline::of(context);
    // A call that failed on its site or its address shows neither that pages open nor that they do not.
    let mut page_calls = context.facts.history(&setup.home).page_calls();
    let latest =
        page_calls.rfind(|call| context.needs(&call.platform) && call.error().and_then(site_code).is_none());
    let counts = |call: &&ToolCall| {
        let is_recent = context.facts.now.duration_since(call.at) < RECENT;
        timeline.change_after(call, SETTINGS).is_none() && (is_recent || !call.worked())
    };
    let Some(call) = latest.filter(counts) else {
        return Code::LaunchInSandbox
            .unknown(format!(
                "The browser lives in {place}, where the doctor starts nothing. The bot has made no recent call that shows whether it works."
            ))
            .brief(format!("not tried in {place}"));
    };
    match call.error() {
        None => Code::LaunchInSandbox
            .pass(format!("The bot has opened a page in {place}."))
            .brief(format!("the bot has browsed in {place}"))
            .evidence(&call.source, format!("{} at {}", call.tool, call.at.strftime("%F %T UTC"))),
        Some(error) => Code::LaunchInSandbox
            .fail(format!("The bot's latest call failed in {place}. {}", hermes_words::quote(error)))
            .brief(format!("the bot's call failed in {place}"))
            .with_evidence([calls::evidence(call)])
            .remedy(Scope::Diagnosis, format!("Fix this in {place}, and ask the bot to open a page again."))
            .with_advice_from_error(error, setup),
    }
}
