//! What the doctor's plugin will do for a running process, and what it cannot.

use jiff::Timestamp;

use super::cache::{Cache, CacheState};
use super::check::ProcessCheck;
use super::observed;
use crate::diagnose::context::Context;
use crate::diagnose::timeline::{PROGRAMS, SETTINGS};
use crate::facts::{
    CachedToolList, Conversation, FreshRefusal, Memory, PLUGIN_NAME, PluginLimit, PluginRecord,
    RecordedOutcome,
};
use crate::remedy;
use crate::report::{Action, Change, Code, Evidence, Finding, LinkId, Scope, Status, recognise};

const HARM: &str = "It can give a chat a browser that the settings withhold.";

/// The record of a plugin that can be relied on to heal the process at its next turn.
fn healer<'a>(check: &ProcessCheck<'a>) -> Option<&'a PluginRecord> {
    check.plugin_record.filter(|record| limit(check, record).is_none())
}

fn limit(check: &ProcessCheck<'_>, record: &PluginRecord) -> Option<PluginLimit> {
    let setup = check.context.setup;
    let is_unknown =
        setup.answers.as_ref().is_ok_and(|answers| !answers.has_known_caches || !setup.generation.is_known);
    match record.limit(setup.generation.caches_browser_check) {
        None if is_unknown => Some(PluginLimit::UnknownRelease),
        None if !setup.settings.enables_plugin(PLUGIN_NAME) => Some(PluginLimit::SwitchedOff),
        recorded => recorded,
    }
}

/// `read` is what the process's memory says by itself. A fresh process is known to work.
pub(super) fn cache_state(
    check: &ProcessCheck<'_>,
    memory: &Memory,
    read: Option<CacheState>,
) -> Option<CacheState> {
    let Some(record) = check.plugin_record else { return read };
    if read.as_ref().is_some_and(CacheState::is_current) {
        return read;
    }
    let refusals = || record.conversations.iter().filter_map(|conversation| conversation.refusal.as_ref());
    if refusals().any(|refusal| still_holds(check, refusal)) {
        return read.or(Some(CacheState::Stale { cache: Cache::Check, since: check.process.started() }));
    }
    if healer(check).is_none() {
        // It promises nothing, but what it has done is known.
        let healed = if refusals().next().is_none() { record.healings.last() } else { None };
        return read
            .or(healed
                .map(|healing| CacheState::Recovered { since: check.process.started(), until: healing.at }));
    }
    let state = read.unwrap_or_else(|| observed::with_tool_lists(memory, &[], check));
    let is_behind = !state.is_current() || refusals().any(|refusal| is_without_cause(check, refusal));
    Some(if is_behind { CacheState::Heals } else { state })
}

/// Whether a fresh process would have offered the browser to the same toolsets.
fn is_without_cause(check: &ProcessCheck<'_>, refusal: &FreshRefusal) -> bool {
    let FreshRefusal { enabled, disabled, .. } = refusal.clone();
    observed::lacks_browser(
        &CachedToolList { enabled, disabled, ..CachedToolList::default() },
        check.context.setup,
    )
}

/// Whether the plugin has tried with the machine as it is now, and in vain.
fn still_holds(check: &ProcessCheck<'_>, refusal: &FreshRefusal) -> bool {
    let timeline = &check.history.timeline;
    let news = [
        timeline.latest(SETTINGS),
        timeline.latest(PROGRAMS),
        check.history.last_success(),
        check.plugin_record.and_then(|record| record.watched_changed),
    ];
    is_without_cause(check, refusal) && news.iter().flatten().all(|&at| at < refusal.at)
}

/// Whether a conversation that lacks the browser tools gets them with its next message.
pub(super) fn adds_tools(check: &ProcessCheck<'_>, conversation: &Conversation) -> bool {
    healer(check).is_some_and(|record| {
        record.conversation(&conversation.id).is_none_or(|seen| {
            seen.is_granted && !seen.refusal.as_ref().is_some_and(|refusal| still_holds(check, refusal))
        })
    })
}

/// Hermes 0.23 keeps some settings, and has a function that drops them. The plugin calls it.
pub(super) fn drops_kept_settings(check: &ProcessCheck<'_>) -> bool {
    let keeps_settings = check.memory.is_ok_and(|memory| memory.kept_for(&check.process.home).is_some());
    keeps_settings && healer(check).is_some_and(|record| !record.is_outdated())
}

/// Whether the last call failed on a cached "no", before the plugin came.
pub(super) fn clears_last_failure(check: &ProcessCheck<'_>) -> bool {
    healer(check).zip(check.history.last_failure()).is_some_and(|(record, call)| {
        let cause = call.error().and_then(recognise);
        call.at < record.loaded_at && matches!(cause, Some(Code::BrowserMissing | Code::HelperMissing))
    })
}

/// Whether the process takes up the fix of `fault` with no restart.
pub(super) fn takes_up_fix(check: &ProcessCheck<'_>, fault: &Finding) -> bool {
    let reaches_process = |action: &Action| match action.change {
        Change::SetVariable { .. } => check.process.reloads_dotenv(),
        Change::RemoveVariable { .. } | Change::UnsetInShell { .. } | Change::WriteDropIn { .. } => false,
        _ => true,
    };
    healer(check).is_some()
        && matches!(fault.code.link(), Some(LinkId::Helper | LinkId::Browser))
        && fault.remedy.iter().flat_map(|remedy| &remedy.actions).all(reaches_process)
}

/// Adds what the plugin means for the other findings about the process.
pub(super) fn with_plugin(check: &ProcessCheck<'_>, findings: Vec<Finding>) -> Vec<Finding> {
    let Some(record) = check.plugin_record else {
        let is_enabled = check.context.setup.settings.enables_plugin(PLUGIN_NAME);
        return findings.into_iter().chain(is_enabled.then(|| not_loaded(check))).collect();
    };
    let mut findings = with_limits(check, record, findings);
    // While the files are outdated too, a restart would load the same copy again.
    if record.is_outdated() && !check.context.setup.settings.loads_outdated_plugin() {
        let still_runs = Code::GatewayPluginOutdated
            .warn(format!("{} still runs an old copy of the plugin. {HARM}", check.title()))
            .brief(format!("pid {} runs an old plugin", check.process.pid()))
            .evidence(format!("the plugin in pid {}", record.pid), format!("is from {}", record.version));
        findings.push(check.fixed_by_restart(still_runs));
    }
    findings
}

/// A copy in the home that must be replaced, whether or not a process runs it.
pub(super) fn outdated_copy(context: Context<'_>) -> Option<Finding> {
    if !context.setup.settings.loads_outdated_plugin() {
        return None;
    }
    let finding = Code::GatewayPluginOutdated
        .warn(format!("An old copy of the doctor's plugin is installed. {HARM}"))
        .brief("the plugin needs an update")
        .evidence(context.setup.home.path.join("plugins").join(PLUGIN_NAME).display(), "holds the old copy");
    Some(Finding { remedy: Some(remedy::plugin::update(context.planner)), ..finding })
}

fn with_limits(check: &ProcessCheck<'_>, record: &PluginRecord, findings: Vec<Finding>) -> Vec<Finding> {
    let evidence = latest_events(check, record);
    let Some(limit) = limit(check, record) else {
        let running = Code::GatewayPlugin.info(format!(
            "{} has the plugin, from hermes-browser {}.",
            check.title(),
            record.version
        ));
        return findings.into_iter().map(beyond_healing).chain([running.with_evidence(evidence)]).collect();
    };
    // It matters once there is something to heal.
    let status = if findings.iter().any(Finding::blocks) { Status::Warn } else { Status::Info };
    let limited = Code::GatewayPlugin
        .with(status, format!("{} has the plugin. The plugin {}.", check.title(), limit.words()))
        .with_evidence(evidence);
    findings.into_iter().map(|finding| with_limit_in_brief(finding, limit)).chain([limited]).collect()
}

/// A tick for the process should not be taken for a promise that it would heal.
fn with_limit_in_brief(finding: Finding, limit: PluginLimit) -> Finding {
    let words = match limit {
        PluginLimit::Isolated => "with plugins.isolation: host, the plugin cannot heal it",
        PluginLimit::UnknownRelease => "the plugin may not heal this release",
        PluginLimit::SwitchedOff => "the plugin is no longer enabled",
    };
    match finding.brief.clone() {
        Some(brief) if finding.code == Code::GatewayCurrent => finding.brief(format!("{brief}; {words}")),
        _ => finding,
    }
}

fn not_loaded(check: &ProcessCheck<'_>) -> Finding {
    Code::GatewayPlugin.info(format!(
        "{} has not loaded the plugin. `hermes-browser plugin status` says what to do.",
        check.title()
    ))
}

/// Whoever has the plugin expects no restart, so a finding that asks for one says why.
fn beyond_healing(finding: Finding) -> Finding {
    let asks_for_restart = finding.remedy.as_ref().is_some_and(|remedy| {
        remedy.scope == Scope::Process || remedy.actions.iter().any(Action::is_restart)
    });
    if !asks_for_restart {
        return finding;
    }
    Finding { summary: format!("{} The plugin cannot heal this.", finding.summary), ..finding }
}

/// Its latest healing, and the latest call that it saw.
fn latest_events(check: &ProcessCheck<'_>, record: &PluginRecord) -> Vec<Evidence> {
    let event = |at: Timestamp, what: String| {
        let time = at.to_zoned_datetime(check.process.time_zone.clone()).strftime("%F %T").to_string();
        Evidence::new(format!("the plugin in pid {}", check.process.pid()), format!("{time} {what}"))
    };
    let healing = record.healings.last().map(|healing| match healing.added.len() {
        0 => event(healing.at, "it dropped a cached \"no\", and the next call worked".into()),
        _ => event(healing.at, "it gave a conversation the browser tools".into()),
    });
    let call = record.calls.last().map(|call| {
        let outcome = match call.outcome {
            // The old copy took any result without a known error for a success.
            RecordedOutcome::Worked if record.is_outdated() => "ended",
            RecordedOutcome::Worked => "worked",
            RecordedOutcome::NoBrowser => "found no browser",
            RecordedOutcome::Failed => "failed",
        };
        event(call.at, format!("{} {outcome}", call.tool))
    });
    healing.into_iter().chain(call).collect()
}
