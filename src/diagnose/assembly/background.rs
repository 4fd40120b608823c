//! The parts of a report that say what was examined: versions, settings, log lines and calls.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::diagnose::calls::{EMPTY_PAGE, LOGIN_PAGE};
use crate::diagnose::context::Context;
use crate::diagnose::hermes_words::denoise;
use crate::diagnose::timeline;
use crate::facts::{Ability, Facts, LogEvent, LogEventKind, Program, Setup, Source, ToolCall};
use crate::report::{self, Call, Code, Evidence, Finding, Moment, Status};

/// The settings that a report may show. Whatever is not named here stays on the machine.
const SHOWN_KEYS: [&str; 16] = [
    "backend",
    "cloud_provider",
    "use_gateway",
    "cdp_url",
    "engine",
    "headed",
    "executable_path",
    "chromium_args",
    "user_data_dir",
    "command_timeout",
    "inactivity_timeout",
    "allow_private_urls",
    "auto_local_for_private_urls",
    "use_real_profile",
    "dialog_policy",
    "dialog_timeout_s",
];
const SHOWN_VARIABLES: [&str; 21] = [
    "BROWSER_CDP_URL",
    "CAMOFOX_URL",
    "AGENT_BROWSER_EXECUTABLE_PATH",
    "AGENT_BROWSER_ARGS",
    "AGENT_BROWSER_CHROME_FLAGS",
    "AGENT_BROWSER_ENGINE",
    "AGENT_BROWSER_HEADED",
    "AGENT_BROWSER_CONFIG",
    "AGENT_BROWSER_PROFILE",
    "AGENT_BROWSER_PROXY",
    "AGENT_BROWSER_PROXY_BYPASS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "PLAYWRIGHT_BROWSERS_PATH",
    "TMPDIR",
];
const SHOWN_LOG_EVENTS: usize = 10;
const SHOWN_CALLS: usize = 20;

pub fn time(facts: &Facts, at: Timestamp) -> String {
    time_in(&facts.time_zone, at)
}

pub fn time_in(zone: &TimeZone, at: Timestamp) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

pub fn hermes(facts: &Facts) -> report::Hermes {
    let (setup, target) = (&facts.subject().setup, &facts.target);
    let answers = setup.answers.as_ref().ok();
    report::Hermes {
        version: answers.and_then(|answers| answers.version.clone()),
        generation: answers.map(|_| setup.generation.name.into()),
        command: setup.install.as_ref().ok().map(|install| install.command.display().to_string()),
        home: target.home.path.display().to_string(),
        profile: target.home.profile.clone(),
        user: target.account.name.clone(),
        helper_version: setup.helper.chosen.as_ref().and_then(|helper| match helper {
            Program::Installed(executable) => executable.version.clone(),
            Program::Fetched { output, .. } => output.succeeded().then(|| output.first_line().to_owned()),
        }),
        browser_version: setup.browser.launched.as_ref().and_then(|browser| browser.version.clone()),
        user_home: Some(target.env.home().display().to_string()),
        route: Some(setup.route.name()),
        helper_path: setup.helper.chosen.as_ref().map(|helper| helper.command().join(" ")),
        browser_path: setup.browser.launched.as_ref().map(|browser| browser.path.display().to_string()),
        container: target.caller.from_host.as_ref().map(|host| host.container.name.clone()),
    }
}

pub fn settings(facts: &Facts) -> Vec<Evidence> {
    let Setup { settings, helper_options, .. } = &facts.subject().setup;
    let keys = SHOWN_KEYS.iter().filter_map(|key| settings.browser(key));
    // Where case is ignored, a variable must not show under both of its spellings.
    let is_set = |name: &&&str| settings.env.texts().any(|(set, _)| set == **name);
    let variables =
        SHOWN_VARIABLES.iter().filter(is_set).filter_map(|name| settings.variable_even_if_blank(name));
    let of_helper = [&helper_options.profile, &helper_options.proxy].into_iter().flatten();
    let in_files = of_helper.filter(|setting| matches!(setting.source, Source::HelperConfig(_))).cloned();
    keys.chain(variables).chain(in_files).map(|setting| Evidence::from(&setting)).collect()
}

pub fn log_events(facts: &Facts) -> Vec<Evidence> {
    let describe = |event: &LogEvent| {
        let what = match &event.kind {
            LogEventKind::FailedCheck { check: None, .. } => "could not import a browser tool module".into(),
            LogEventKind::FailedCheck { check: Some(check), .. } => {
                format!("check_fn {check} returned False")
            }
            LogEventKind::Session { provider, .. } => format!("created a {provider} browser session"),
            LogEventKind::Call { .. } => return None,
        };
        Some(Evidence::new(&event.source, format!("{} {what}", event.at.strftime("%F %T"))))
    };
    let events = facts.history(&facts.target.home).logs.events.iter().filter_map(describe);
    last(events.collect(), SHOWN_LOG_EVENTS)
}

pub fn calls(facts: &Facts) -> Vec<Call> {
    let mut calls: Vec<_> = facts.histories.values().flat_map(|history| &history.calls).collect();
    // A call without an error is shown as one that worked.
    calls.retain(|call| call.used_the_browser() || call.error().is_some());
    calls.sort_by_key(|call| call.at);
    let describe = |call: &ToolCall| Call {
        at: time(facts, call.at),
        platform: call.platform.clone(),
        tool: call.tool.clone(),
        host: call.host.clone(),
        error: match call.error() {
            Some(error) => Some(denoise(error)),
            None if call.met_login => Some(LOGIN_PAGE.into()),
            None => (call.found_nothing && call.ability == Ability::Read).then(|| EMPTY_PAGE.into()),
        },
    };
    last(calls, SHOWN_CALLS).into_iter().map(describe).collect()
}

pub fn since_it_worked(facts: &Facts, findings: &[Finding]) -> Vec<Moment> {
    let warns =
        |code| findings.iter().any(|finding| finding.code == code && finding.weight() == Status::Warn);
    // What a page or a drill shows, the bot may never have tried.
    let is_about_bot = facts.options.visit.is_none() && !facts.options.deep;
    let can_open_pages = !findings.iter().any(Finding::fails) && !warns(Code::ConversationLastCallFailed);
    if !is_about_bot || can_open_pages && !warns(Code::ConversationTaskFailed) {
        return Vec::new();
    }
    let events = timeline::since_it_worked(Context::new(facts, facts.subject()), can_open_pages).into_iter();
    events.map(|event| Moment { at: time(facts, event.at), event: event.event, source: None }).collect()
}

fn last<T>(mut items: Vec<T>, count: usize) -> Vec<T> {
    items.split_off(items.len().saturating_sub(count))
}
