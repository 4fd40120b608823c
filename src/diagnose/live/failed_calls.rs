//! The bot's failed calls, which only a success or a change that the process has taken up can clear.

use super::check::ProcessCheck;
use super::claims::ProcessVerdict;
use super::observed;
use crate::diagnose::calls::{self, RECENT};
use crate::diagnose::context::Context;
use crate::diagnose::{changes, hermes_words, page};
use crate::facts::{Setup, ToolCall};
use crate::report::{Code, Finding, Scope, recognise};

/// Whether there is evidence that its next call will fail too, although a fresh process works.
pub(super) fn still_fail(check: &ProcessCheck<'_>) -> bool {
    let Some((call, error)) = uncleared(check) else { return false };
    if has_old_provider(check) {
        return calls::site_code(error).is_none();
    }
    // A server that was down and answers the doctor now will answer the bot too.
    let can_heal = calls::has_known_cause(error) && recognise(error).is_some_and(|code| code.page().can_heal);
    let has_healed = can_heal && check.context.setup.loaded_a_page();
    calls::blame_the_machine(&check.history.failures())
        && !has_healed
        && !is_edited_since(check.context.setup, call)
}

pub(super) fn failure(check: &ProcessCheck<'_>) -> Option<Finding> {
    let ((call, error), setup) = (uncleared(check)?, check.context.setup);
    let page = recognise(error).map(Code::page);
    let cause = page.map_or_else(|| hermes_words::quote(error), |page| format!("{}.", page.title));
    let finding = Code::GatewayCallsFail
        .fail(format!(
            "{} failed its last browser call, and has taken up no change since. {cause}",
            check.title()
        ))
        .brief(format!("the last call of pid {} failed", check.process.pid()))
        .with_evidence([calls::evidence(call)])
        .settings(setup.restrictions.rules.iter().map(|(_, setting)| setting));
    Some(match page {
        Some(page) if !page.needs_restart => Finding { remedy: page.remedy(), ..finding },
        Some(page) if !page.defers_to_hermes => check.fixed_by_restart(finding),
        _ => check.fixed_by_restart(finding).led_by(error, setup),
    })
}

/// For a failed call that nothing shows to be the machine's fault.
pub(super) fn warning(check: &ProcessCheck<'_>) -> Option<Finding> {
    uncleared(check).map(|(call, error)| quote(check.context, call, error))
}

/// The same for the latest call of the profile, if its process has ended. A new one takes up every change.
pub(super) fn of_ended_process(context: Context<'_>, processes: &[ProcessVerdict<'_>]) -> Option<Finding> {
    let call = context.facts.history(&context.setup.home).page_calls().next_back()?;
    let error = call.error.as_deref()?;
    let has_process = processes.iter().any(|verdict| verdict.check.process.serves(&call.platform));
    let is_recent = context.facts.now.duration_since(call.at) < RECENT;
    let is_cleared = is_edited_since(context.setup, call) || is_installed_since(context, call, error);
    (is_recent && !has_process && !is_cleared).then(|| quote(context, call, error))
}

/// Its latest call and the error, if that call failed and nothing has cleared it.
fn uncleared<'a>(check: &ProcessCheck<'a>) -> Option<(&'a ToolCall, &'a str)> {
    let call = check.history.last_failure()?;
    let error = call.error.as_deref()?;
    let is_cleared =
        is_installed_since(check.context, call, error) || is_unblocked(check.context.setup, call, error);
    (!is_cleared || has_old_provider(check)).then_some((call, error))
}

fn has_old_provider(check: &ProcessCheck<'_>) -> bool {
    check.memory.is_ok_and(|memory| observed::other_provider(memory, check).is_some())
}

fn is_edited_since(setup: &Setup, call: &ToolCall) -> bool {
    changes::settings_edited_after(setup, call).is_some()
}

/// Each call starts the programs anew.
fn is_installed_since(context: Context<'_>, call: &ToolCall, error: &str) -> bool {
    let programs = changes::programs_arrived(context.setup);
    let lacked_library = recognise(error) == Some(Code::BrowserMissingLibrary);
    let libraries = context.facts.system.libraries_changed.filter(|_| lacked_library);
    programs.max(libraries) > Some(call.at)
}

/// Hermes reads its blocklist again as it runs.
fn is_unblocked(setup: &Setup, call: &ToolCall, error: &str) -> bool {
    is_edited_since(setup, call) && page::has_left_blocklist(setup, error)
}

fn quote(context: Context<'_>, call: &ToolCall, error: &str) -> Finding {
    let place = calls::place(call);
    let page = calls::site_code(error).map(Code::page);
    let cause = page.map_or_else(|| hermes_words::quote(error), |page| format!("{}.", page.title));
    let finding = Code::ConversationLastCallFailed
        .warn(format!("The bot's last browser call failed{place}. {cause}"))
        .brief(format!("the last call failed{place}"))
        .with_evidence([calls::evidence(call)]);
    match page {
        Some(page) => {
            page::with_blocklist_entry(context, Finding { remedy: page.remedy(), ..finding }, error)
        }
        None => finding.remedy(
            Scope::Conversation,
            "Ask the bot to open another site, and run the doctor again if that fails too.",
        ),
    }
}
