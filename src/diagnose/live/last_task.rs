//! What went wrong in the bot's latest task after a page had opened.

use super::claims::ProcessVerdict;
use crate::diagnose::calls::{self, RECENT};
use crate::diagnose::context::Context;
use crate::diagnose::{advice, changes, hermes_words};
use crate::facts::{Ability, History, ToolCall};
use crate::report::{Code, Evidence, Finding, Scope};

pub(super) fn judge(context: Context<'_>, processes: &[ProcessVerdict<'_>]) -> Vec<Finding> {
    let history = context.facts.history(&context.setup.home);
    let counts = |call: &&ToolCall| {
        let options = &context.facts.options;
        context.facts.now.duration_since(call.at) < RECENT
            && options.platform.as_ref().is_none_or(|platform| *platform == call.platform)
            && options.session.as_ref().is_none_or(|id| call.conversation.starts_with(id))
            && !has_taken_up_a_change(context, processes, call)
    };
    let lost = lost_page(history).filter(counts);
    let failures =
        calls::standing_failures(history).into_iter().filter(counts).filter(|&call| Some(call) != lost);
    let mut findings: Vec<_> = failures.map(|call| failed(context, call)).collect();
    match lost {
        Some(call) => findings.push(page_lost(context, call)),
        None => findings.extend(emptied_page(history).filter(counts).map(page_emptied)),
    }
    findings
}

/// A new program counts at once. New settings count only for a process that started after them.
fn has_taken_up_a_change(context: Context<'_>, processes: &[ProcessVerdict<'_>], call: &ToolCall) -> bool {
    let edited = changes::settings_edited_after(context.setup, call);
    let mut serving =
        processes.iter().map(|verdict| verdict.check.process).filter(|own| own.serves(&call.platform));
    let has_new_settings = edited.is_some_and(|edited| serving.all(|process| process.started() >= edited));
    // The model that looks at a picture has nothing to do with the programs.
    has_new_settings
        || call.ability != Ability::See && changes::programs_arrived(context.setup) > Some(call.at)
}

/// The first call of the latest message, if it looked for the page of the message before and found none.
fn lost_page(history: &History) -> Option<&ToolCall> {
    let latest = history.calls.last()?;
    let own: Vec<_> = history.calls.iter().filter(|call| call.conversation == latest.conversation).collect();
    let pair = own.windows(2).rfind(|pair| history.has_message_between(pair[0], pair[1]))?;
    let (before, first) = (pair[0], pair[1]);

    let had_page = before.error.is_none() && !before.found_nothing;
    let lacks_element = first
        .error
        .as_ref()
        .is_some_and(|error| regex!("(?i)unknown ref|no browser session").is_match(error));
    (had_page && first.ability != Ability::Open && (first.found_nothing || lacks_element)).then_some(first)
}

/// The latest call, if it read a page that had opened, and got nothing.
fn emptied_page(history: &History) -> Option<&ToolCall> {
    history
        .calls
        .last()
        .filter(|call| call.ability == Ability::Read && call.found_nothing && call.host.is_some())
}

fn page_lost(context: Context<'_>, call: &ToolCall) -> Finding {
    let setup = context.setup;
    let timeout = setup.settings.browser("inactivity_timeout");
    let is_headed = setup.settings.is_on(&["browser", "headed"]);
    let finding = |why: &str| {
        Code::ConversationPageLost
            .warn(format!("The bot lost its page{} between two messages. {why}", calls::place(call)))
            .brief("the page was lost between two messages")
            .inferred()
            .with_evidence([found_nothing(call)])
    };
    if is_headed || setup.route.backend.address().is_some() {
        let remedy = "Keep the browser and its tab open, and raise browser.inactivity_timeout if you answer the bot late.";
        return finding("Its tab was closed, or the browser was idle for too long.")
            .settings(&timeout)
            .remedy(Scope::Config, remedy);
    }
    finding("Hermes closes its browser after each message.")
        .with_evidence(
            timeout.map(|setting| {
                Evidence::new(setting.source, format!("{} does not prevent this", setting.name))
            }),
        )
        .remedy(Scope::Config, advice::how_to_keep_a_login(setup))
}

fn page_emptied(call: &ToolCall) -> Finding {
    Code::ConversationTaskFailed
        .warn(format!(
            "The bot's last look{} found an empty page. The page has no text, or the browser died and was started again.",
            calls::place(call)
        ))
        .brief("the last page was empty")
        .with_evidence([found_nothing(call)])
}

fn found_nothing(call: &ToolCall) -> Evidence {
    let evidence = calls::evidence(call);
    if call.found_nothing { Evidence { detail: calls::EMPTY_PAGE.into(), ..evidence } } else { evidence }
}

fn failed(context: Context<'_>, call: &ToolCall) -> Finding {
    let what = calls::activity(call.ability);
    let error = call.error.as_deref().unwrap_or_default();
    let cause = if call.ability == Ability::Script {
        String::new()
    } else {
        format!(" {}", hermes_words::quote(error))
    };
    let finding = Code::ConversationTaskFailed
        .warn(format!("The bot failed to {what}{}.{cause}", calls::place(call)))
        .brief(format!("the bot failed to {what}"))
        .with_evidence([calls::evidence(call)]);

    match call.ability {
        Ability::See => advice::with_vision_settings(finding, context.setup),
        Ability::Screenshot => finding.remedy(
            Scope::Diagnosis,
            "If the browser has a window, keep it visible, since a hidden window gives no screenshot. \
             `hermes-browser doctor --deep` tries one.",
        ),
        _ => finding,
    }
}
