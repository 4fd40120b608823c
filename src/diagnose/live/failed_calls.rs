//! What the bot's own calls say. Only a success, or a change since the failure, clears a failed one.

use super::check::ProcessCheck;
use super::{observed, plugin};
use crate::diagnose::calls::{self, RECENT};
use crate::diagnose::context::Context;
use crate::diagnose::timeline::{PROGRAMS, Part, SETTINGS, Timeline};
use crate::diagnose::{hermes_words, page};
use crate::facts::{Instance, Setup, ToolCall};
use crate::report::{Code, Finding, recognise};

/// What the calls of one process say about its next call.
#[derive(Clone, Copy)]
pub(super) enum Calls<'a> {
    /// The latest opened a page, lately, and nothing has changed since.
    Work,
    /// This one failed by the machine's fault, and nothing has changed since.
    Fail(&'a ToolCall),
    /// This one failed, but the site or the model was at fault, or the cause may have been fixed.
    Doubtful(&'a ToolCall),
    SayNothing,
}

pub(super) fn of_process<'a>(check: &ProcessCheck<'a>) -> Calls<'a> {
    let history = &check.history;
    let Some(latest) = history.last_failure() else {
        return if history.has_just_browsed() { Calls::Work } else { Calls::SayNothing };
    };
    // A process that keeps an old provider takes up no change.
    if check.memory.is_ok_and(|memory| observed::other_provider(memory, check).is_some()) {
        let is_sites = latest.error().and_then(calls::site_code).is_some();
        return if is_sites { Calls::Doubtful(latest) } else { Calls::Fail(latest) };
    }
    if is_cleared(check.context, &history.timeline, latest) || plugin::clears_last_failure(check) {
        return Calls::SayNothing;
    }
    let mut failures = history.failures();
    failures.retain(|call| {
        history.timeline.is_unchanged_since(call) && !is_cleared(check.context, &history.timeline, call)
    });
    calls::of_the_machine(&failures, history.has_browsed_as_it_is())
        .map_or(Calls::Doubtful(latest), Calls::Fail)
}

/// Whether the error names something outside the process, which a probe of `setup` has met too.
///
/// A server that was down, and answers the doctor now, will answer the bot as well.
pub(super) fn probe_met_the_cause(setup: &Setup, call: &ToolCall) -> bool {
    let Some(page) = call.error().and_then(recognise).map(Code::page) else { return false };
    let uses_a_server = !setup.route.kind().is_local() || setup.helper_options.proxy.is_some();
    page.can_heal && setup.loaded_a_page() && (uses_a_server || !page.is_about_server)
}

pub(super) fn failure(check: &ProcessCheck<'_>, call: &ToolCall) -> Finding {
    let (error, setup) = (call.error().unwrap_or_default(), check.context.setup);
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
    let finding = match page {
        Some(page) if !page.needs_restart => Finding { remedy: page.remedy(), ..finding },
        Some(page) if !page.defers_to_hermes => check.fixed_by_restart(finding),
        _ => check.fixed_by_restart(finding).with_advice_from_error(error, setup),
    };
    finding.map_remedy(|remedy| format!("{remedy} A page that the bot opens clears this failure."))
}

/// A warning about the latest call of the profile, if its process has ended. A new one takes up every change.
pub(super) fn of_ended_process(context: Context<'_>) -> Option<Finding> {
    let call = context.facts.history(&context.setup.home).page_calls().next_back()?;
    call.error()?;
    let mut processes = context.facts.instances.iter().filter_map(Instance::process);
    let has_process = processes.any(|process| process.serves(&call.platform));
    let is_recent = context.facts.now.duration_since(call.at) < RECENT;
    let timeline = Timeline::of(context);
    let stands = timeline.is_unchanged_since(call) && !is_cleared(context, &timeline, call);
    (is_recent && !has_process && stands).then(|| warning(context, call))
}

/// Whether a change has come that any process takes up: each call starts the programs and reads the blocklist anew.
fn is_cleared(context: Context<'_>, timeline: &Timeline, call: &ToolCall) -> bool {
    let error = call.error().unwrap_or_default();
    let has_changed = |parts| timeline.change_after(call, parts).is_some();
    has_changed(PROGRAMS)
        || has_changed(&[Part::Libraries]) && recognise(error) == Some(Code::BrowserMissingLibrary)
        || has_changed(SETTINGS) && page::has_left_blocklist(context.setup, error)
}

/// For a failed call that does not show that the next one will fail too.
pub(super) fn warning(context: Context<'_>, call: &ToolCall) -> Finding {
    let (error, place) = (call.error().unwrap_or_default(), calls::place(call));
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
        None => finding,
    }
}
