//! What went wrong in the bot's latest task after a page had opened.

use jiff::SignedDuration;

use crate::diagnose::calls::{self, RECENT};
use crate::diagnose::context::Context;
use crate::diagnose::timeline::{PROGRAMS, SETTINGS, Timeline};
use crate::diagnose::{advice, hermes_words};
use crate::facts::{Ability, History, Instance, Setting, Setup, ToolCall};
use crate::report::{Class, Code, ConfigEdit, Evidence, Finding, Scope};

/// How long Hermes lets a browser sit unused, unless a setting says otherwise, and the least that it accepts.
const DEFAULT_IDLE_SECONDS: i64 = 120;
const LEAST_IDLE_SECONDS: i64 = 30;
const IDLE_KEY: [&str; 2] = ["browser", "inactivity_timeout"];

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let history = context.facts.history(&context.setup.home);
    let counts = |call: &&ToolCall| {
        let options = &context.facts.options;
        context.facts.now.duration_since(call.at) < RECENT
            && options.platform.as_ref().is_none_or(|platform| *platform == call.platform)
            && options.session.as_ref().is_none_or(|id| call.conversation.starts_with(id))
            && !has_taken_up_a_change(context, call)
    };
    let lost = lost_page(history, idle_limit(context.setup)).filter(|lost| counts(&lost.call));
    let mut failures = calls::standing_failures(history);
    failures.retain(|call| counts(call) && lost.as_ref().is_none_or(|lost| lost.call != *call));
    let mut findings: Vec<_> = failures.into_iter().map(|call| failed(context, call)).collect();
    let latest_page = history.page_calls().next_back().filter(|call| call.met_login);
    findings.extend(latest_page.filter(counts).map(|call| met_login(context, call)));
    match lost {
        Some(LostPage { call, pause: Some(pause) }) => findings.push(closed_while_idle(context, call, pause)),
        Some(LostPage { call, pause: None }) => findings.push(page_lost(context, call)),
        None => findings.extend(emptied_page(history).filter(counts).map(page_emptied)),
    }
    findings
}

fn met_login(context: Context<'_>, call: &ToolCall) -> Finding {
    let finding = Code::ConversationTaskFailed
        .warn(format!("The bot's last call{} landed on a login page.", calls::place(call)))
        .brief("the last page asked for a login")
        .inferred()
        .with_evidence([Evidence { detail: calls::LOGIN_PAGE.into(), ..calls::evidence(call) }]);
    match &call.host {
        Some(host) => advice::with_login_remedy(finding, context, &format!("https://{host}/")),
        None => finding.remedy(Scope::Account, "Log the bot in with `hermes-browser login`."),
    }
}

/// A new program counts at once. New settings count only for a process that started after them.
fn has_taken_up_a_change(context: Context<'_>, call: &ToolCall) -> bool {
    let timeline = Timeline::of(context);
    let processes = context.facts.instances.iter().filter_map(Instance::process);
    let mut serving = processes.filter(|process| process.serves(&call.platform));
    let has_new_settings = timeline
        .change_after(call, SETTINGS)
        .is_some_and(|edited| serving.all(|process| process.started() >= edited));
    // The model that looks at a picture has nothing to do with the programs.
    has_new_settings || call.ability != Ability::See && timeline.change_after(call, PROGRAMS).is_some()
}

/// A call that looked for the page of the call before it, and found none.
struct LostPage<'a> {
    call: &'a ToolCall,
    /// The time between the two calls, if they were in one message.
    pause: Option<SignedDuration>,
}

/// The latest such call of the latest message, where a new message or a long pause explains it.
fn lost_page(history: &History, idle_limit: SignedDuration) -> Option<LostPage<'_>> {
    let latest = history.calls.last()?;
    let mut own: Vec<_> =
        history.calls.iter().filter(|call| call.conversation == latest.conversation).collect();
    own.retain(|call| call.is_evidence() && call.ability != Ability::Script);
    for pair in own.windows(2).rev() {
        let (before, call) = (pair[0], pair[1]);
        if history.has_message_between(before, call) {
            return has_lost_page(before, call).then_some(LostPage { call, pause: None });
        }
        let pause = call.at.duration_since(before.at);
        if pause > idle_limit && has_lost_page(before, call) {
            return Some(LostPage { call, pause: Some(pause) });
        }
    }
    None
}

fn has_lost_page(before: &ToolCall, call: &ToolCall) -> bool {
    let had_page = before.worked() && !before.found_nothing;
    let lacks_element =
        call.error().is_some_and(|error| regex!("(?i)unknown ref|no browser session").is_match(error));
    had_page && call.ability != Ability::Open && (call.found_nothing || lacks_element)
}

fn idle_setting(setup: &Setup) -> Option<Setting> {
    setup.settings.key(&IDLE_KEY).or_else(|| setup.settings.variable("BROWSER_INACTIVITY_TIMEOUT"))
}

fn idle_limit(setup: &Setup) -> SignedDuration {
    let seconds = idle_setting(setup).and_then(|setting| setting.value.parse().ok());
    SignedDuration::from_secs(seconds.unwrap_or(DEFAULT_IDLE_SECONDS).max(LEAST_IDLE_SECONDS))
}

fn closed_while_idle(context: Context<'_>, call: &ToolCall, pause: SignedDuration) -> Finding {
    const AMPLE_SECONDS: i64 = 600;
    let (key, limit) = (IDLE_KEY.join("."), idle_limit(context.setup).as_secs());
    let wanted = AMPLE_SECONDS.max(2 * pause.as_secs());
    let finding = Code::ConversationPageLost
        .warn(format!(
            "The bot lost its page{} in the middle of a task. It made no browser call for {} seconds, and Hermes \
             closes the browser after {limit} ({key}).",
            calls::place(call),
            pause.as_secs()
        ))
        .brief("the browser was closed while the model was busy")
        .inferred()
        .with_evidence([found_nothing(call)])
        .settings(&idle_setting(context.setup))
        .remedy(Scope::Config, format!("Raise {key} to {wanted}, or use a faster model. A running Hermes then needs a restart."));
    finding.with_actions([context.planner.edit_config(
        &IDLE_KEY,
        ConfigEdit::Set(wanted.into()),
        Class::Unsafe,
    )])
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
        .remedy(Scope::Config, advice::HOW_TO_KEEP_A_LOGIN)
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
    let error = call.error().unwrap_or_default();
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
