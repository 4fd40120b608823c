//! The bot's own calls, which outrank all other evidence.

use jiff::SignedDuration;

use super::check::ProcessCheck;
use super::observed;
use crate::diagnose::Context;
use crate::diagnose::hermes_words::{self, denoise};
use crate::diagnose::launch::users_page::{site_code, with_blocklist_entry};
use crate::facts::{Program, Setup, ToolCall};
use crate::report::{Code, Evidence, Finding, recognise};

/// Hermes itself rewrites its settings during a first turn.
pub(in crate::diagnose) const SAME_TURN: SignedDuration = SignedDuration::from_secs(3);
/// A call of a process that has ended says little about the present after this.
const RECENT: SignedDuration = SignedDuration::from_hours(24);

/// The finding for a process whose latest call failed, although a fresh one in its environment works.
pub(super) fn last_call(check: &ProcessCheck<'_>, is_explained: bool) -> Option<Finding> {
    let call = check.history.last_failure().filter(|_| !is_explained)?;
    let has_old_provider = check.memory.is_ok_and(|memory| observed::other_provider(memory, check).is_some());
    if is_cleared(check.context, call) && !has_old_provider {
        return None;
    }
    let (error, context) = (call.error.as_deref()?, check.context);
    let was_tried_again =
        recognise(error).is_some_and(|code| code.page().can_heal) && context.setup.loaded_a_page();
    if site_code(error).is_some() || was_tried_again && !has_old_provider {
        return Some(warning(context, call));
    }
    let page = recognise(error).map(Code::page);
    let cause = page.map_or_else(|| hermes_words::quote(error), |page| format!("{}.", page.title));
    let finding = Code::GatewayCallsFail
        .fail(format!(
            "{} failed its last browser call, and nothing has changed since. {cause}",
            check.title()
        ))
        .brief(format!("the last call of pid {} failed", check.process.pid()))
        .with_evidence([evidence(call)])
        .settings(context.setup.restrictions.rules.iter().map(|(_, setting)| setting));
    Some(match page {
        Some(page) if !page.needs_restart => Finding { remedy: page.remedy(), ..finding },
        Some(page) if !page.defers_to_hermes => check.fixed_by_restart(finding),
        _ => check.fixed_by_restart(finding).led_by(error, context.setup),
    })
}

/// The same for the latest call of the profile, if the process that made it has ended.
pub(in crate::diagnose) fn last_call_of_ended_process(
    context: Context<'_>,
    checks: &[ProcessCheck<'_>],
) -> Option<Finding> {
    let call = context.facts.history(&context.setup.home).calls.last().filter(|call| call.error.is_some())?;
    let has_process = checks.iter().any(|check| check.process.serves(&call.platform));
    let is_recent = context.facts.now.duration_since(call.at) < RECENT;
    (is_recent && !has_process && !is_cleared(context, call)).then(|| warning(context, call))
}

/// Whether something that could matter has changed since the call.
fn is_cleared(context: Context<'_>, call: &ToolCall) -> bool {
    let Setup { settings, helper, browser, .. } = context.setup;
    let edited = settings.config_edited().max(settings.dotenv_edited());
    let installed = helper.chosen.as_ref().and_then(Program::arrived).max(browser.arrived);
    let lacked_library = call.error.as_deref().and_then(recognise) == Some(Code::BrowserMissingLibrary);
    let library_installed = context.facts.system.libraries_changed.filter(|_| lacked_library);
    edited > Some(call.at + SAME_TURN) || installed.max(library_installed) > Some(call.at)
}

fn warning(context: Context<'_>, call: &ToolCall) -> Finding {
    let site = call.host.as_deref().unwrap_or("a site");
    let Some(code) = call.error.as_deref().and_then(site_code) else {
        return Code::ConversationLastCallFailed
            .warn(
                "The bot's last browser call failed. The same call works now, so the cause seems to be gone.",
            )
            .brief("the last call failed")
            .with_evidence([evidence(call)]);
    };
    let finding = Code::ConversationLastCallFailed
        .warn(format!("The bot's last browser call failed on {site}. {}.", code.page().title))
        .brief(format!("the last call failed on {site}"))
        .with_evidence([evidence(call)]);
    with_blocklist_entry(
        context,
        Finding { remedy: code.page().remedy(), ..finding },
        call.error.as_deref().unwrap_or_default(),
    )
}

pub(in crate::diagnose) fn evidence(call: &ToolCall) -> Evidence {
    Evidence::new(
        format!("{}: {} on {}", call.source, call.tool, call.platform),
        denoise(call.error.as_deref().unwrap_or_default()),
    )
}
