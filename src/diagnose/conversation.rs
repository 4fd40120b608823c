//! Link 6: do the open conversations hold the browser tools?

use jiff::{SignedDuration, Timestamp};

use super::Context;
use super::finding::list;
use super::gateway::{ProcessCheck, ProcessState};
use super::staleness::{CacheState, WINDOW};
use crate::facts::{Conversation, Generation, Role, opens_pages};
use crate::report::{Code, Evidence, Finding, Scope, Status};

/// A gateway drops an agent that has been idle this long, and builds a new one for the next message.
const AGENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
const LISTED: usize = 10;

/// What a conversation has, and what it would take to change that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ToolAvailability {
    /// Its toolsets were fixed when it was created.
    Frozen,
    /// Its process is stale.
    NoneUntilRestart,
    /// Its process has recovered, and its own agent has not.
    NoneUntilRebuilt,
    Uncertain,
    /// It has no agent now, and the next message builds one with tools.
    NextMessage,
    Tools,
    /// The browser is switched off for its platform.
    Off,
}

struct Assessment<'a> {
    conversation: &'a Conversation,
    availability: ToolAvailability,
    observed: bool,
    why: &'static str,
}

pub(super) fn judge(context: &Context<'_>, checks: &[ProcessCheck<'_>], is_blocked: bool) -> Vec<Finding> {
    let options = &context.facts.options;
    let all = match &context.facts.conversations {
        Ok(all) => all,
        Err(error) => {
            return vec![
                Code::ConversationUnreadable
                    .unknown("The conversations could not be read.")
                    .evidence("state.db", error),
            ];
        }
    };
    let is_chosen = |conversation: &&Conversation| {
        let by_session = options.session.as_ref().map(|id| conversation.id.starts_with(id));
        let is_held = conversation.is_open && holder(conversation, checks).is_some();
        by_session.unwrap_or(is_held)
            && options.platform.as_ref().is_none_or(|platform| *platform == conversation.platform)
    };
    let chosen: Vec<_> = all.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        return vec![match &options.session {
            Some(id) => Code::ConversationNotFound
                .unknown("There is no such conversation in this profile.")
                .evidence("state.db", format!("no id starts with {id}")),
            None => Code::ConversationNone
                .info("No running Hermes process has an open conversation.")
                .brief("none open"),
        }];
    }
    let mut verdicts: Vec<_> = chosen
        .into_iter()
        .filter_map(|conversation| examine(context, conversation, checks, is_blocked))
        .collect();
    verdicts.sort_by_key(|verdict| verdict.availability);
    let findings =
        verdicts.chunk_by(|a, b| a.availability == b.availability).map(|group| finding(context, group));
    // A restart rebuilds every agent, which is what a pre-flight is about to allow.
    let excuse = |finding: Finding| {
        if options.preflight && finding.status > Status::Pass {
            Finding { status: Status::Info, ..finding }
        } else {
            finding
        }
    };
    findings.map(excuse).collect()
}

fn holder<'a, 'b>(
    conversation: &Conversation,
    checks: &'a [ProcessCheck<'b>],
) -> Option<&'a ProcessCheck<'b>> {
    checks.iter().find(|check| {
        let live = check.live;
        // Scheduled jobs end by themselves, and a terminal holds only what it has been used for.
        let is_own = if live.role == Role::Gateway {
            conversation.platform != "cron"
        } else {
            conversation.last_active() > live.process.started
        };
        is_own && live.serves(&conversation.platform)
            || live.role == Role::Gateway && conversation.frozen_toolsets.is_some()
    })
}

/// When the conversation's agent was built, if the process still has it.
fn built(conversation: &Conversation, check: &ProcessCheck<'_>, now: Timestamp) -> Option<Timestamp> {
    let expires = check.live.role == Role::Gateway;
    let turns = conversation.turns.iter().rev().take_while(|&&turn| turn > check.live.process.started);
    let unbroken = turns.scan(now, |later, &turn| {
        let gap = std::mem::replace(later, turn).duration_since(turn);
        (!expires || gap < AGENT_LIFETIME).then_some(turn)
    });
    unbroken.last()
}

/// `None` where an earlier link must be mended first.
fn examine<'a>(
    context: &Context<'_>,
    conversation: &'a Conversation,
    checks: &[ProcessCheck<'_>],
    is_blocked: bool,
) -> Option<Assessment<'a>> {
    let verdict =
        |availability, observed, why| Some(Assessment { conversation, availability, observed, why });
    let check = holder(conversation, checks).filter(|_| conversation.is_open);
    let setup = check.map_or(context.setup, |check| check.setup);
    let memory = match check.map(|check| &check.verdict) {
        None if is_blocked => return None,
        Some(
            ProcessState::Blocked
            | ProcessState::Different(_)
            | ProcessState::Remembers(CacheState::OldHelper),
        ) => {
            return None;
        }
        Some(ProcessState::Unknown(_)) => &CacheState::Doubtful,
        Some(ProcessState::Remembers(memory)) => memory,
        None => &CacheState::Current,
    };
    let platform = setup
        .platforms()
        .find(|(name, _)| **name == conversation.platform)
        .or_else(|| setup.platforms().find(|(name, _)| *name == "cli"));
    let by_server = platform.is_some_and(|(_, platform)| !setup.servers_on(platform).is_empty());
    let by_builtin = platform.is_none_or(|(_, platform)| platform.can_browse());
    if !by_builtin {
        return if by_server {
            verdict(ToolAvailability::Tools, false, "MCP tools are refreshed between turns")
        } else {
            verdict(ToolAvailability::Off, true, "its platform has no browser route")
        };
    }
    if conversation.frozen_toolsets.as_ref().is_some_and(|toolsets| {
        !toolsets.iter().any(|name| name == "browser" || name.starts_with("hermes-") || name == "all")
    }) {
        return verdict(ToolAvailability::Frozen, true, "its stored policy leaves the browser toolset out");
    }

    let pinned = conversation.pinned_tools.as_ref().map(|tools| tools.iter().any(|tool| opens_pages(tool)));
    let agent = check.and_then(|check| built(conversation, check, context.facts.now));
    let has_browsed = agent.is_some() && conversation.browsed >= agent;
    // A change of toolsets rebuilds the agent, and a newer config.yaml may be one.
    let is_reconfigured = setup.settings.config_edited() > Some(conversation.last_active());
    match (pinned, memory) {
        _ if has_browsed => verdict(ToolAvailability::Tools, true, "it has opened a page"),
        (Some(true), _) => verdict(ToolAvailability::Tools, true, "its stored tool list has the browser"),
        (Some(false), CacheState::Stale { .. }) => {
            verdict(ToolAvailability::NoneUntilRestart, true, "its stored tool list lacks the browser")
        }
        (None, CacheState::Stale { since, .. }) if agent.is_none_or(|built| built + WINDOW > *since) => {
            verdict(ToolAvailability::NoneUntilRestart, false, "its process is stale")
        }
        (_, CacheState::Doubtful) => verdict(ToolAvailability::Uncertain, false, "its process may be stale"),
        _ if agent.is_none() => {
            verdict(ToolAvailability::NextMessage, false, "its next message builds a new agent")
        }
        (_, CacheState::Recovered { since, until })
            if agent.is_some_and(|built| built + WINDOW > *since && built < *until) =>
        {
            verdict(
                ToolAvailability::NoneUntilRebuilt,
                pinned.is_some(),
                "its agent was built while the browser check failed",
            )
        }
        (Some(false), _) if is_reconfigured => verdict(
            ToolAvailability::NextMessage,
            false,
            "its stored list lacks the browser, and the config is newer",
        ),
        (Some(false), _) => {
            verdict(ToolAvailability::NoneUntilRebuilt, true, "its stored tool list lacks the browser")
        }
        (None, _) => {
            verdict(ToolAvailability::Tools, false, "its agent was built while the browser check passed")
        }
    }
}

fn finding(context: &Context<'_>, group: &[Assessment<'_>]) -> Finding {
    let mut platforms: Vec<_> = group.iter().map(|verdict| &verdict.conversation.platform).collect();
    platforms.sort();
    platforms.dedup();
    let (number, platforms) = (group.len(), list(platforms));
    let who = if number == 1 {
        format!("A conversation on {platforms} has")
    } else {
        format!("{number} conversations on {platforms} have")
    };
    let is_classic = context.advice.generation == Generation::Classic;
    let lacking = || Code::ConversationLacksTools.fail(format!("{who} no browser tools."));
    let (finding, state) = match group[0].availability {
        ToolAvailability::Frozen => (
            Code::ConversationFrozen.fail(format!("{who} toolsets that were fixed without the browser.")),
            "frozen without browser tools",
        ),
        ToolAvailability::NoneUntilRestart => (
            lacking()
                .remedy(Scope::Conversation, "Send a message. If the tools are still missing, send /new."),
            "without browser tools",
        ),
        ToolAvailability::NoneUntilRebuilt if is_classic => (lacking(), "without browser tools"),
        ToolAvailability::NoneUntilRebuilt => (
            lacking().remedy(
                Scope::Conversation,
                "Send /reload-mcp, which keeps the history. Failing that, send /new.",
            ),
            "without browser tools",
        ),
        ToolAvailability::Uncertain => (
            Code::ConversationUncertain.unknown(format!("{who} tools that the doctor cannot tell.")),
            "tools unknown",
        ),
        ToolAvailability::NextMessage => (
            Code::ConversationHasTools.pass(format!("{who} the browser tools from the next message on.")),
            "with tools from the next message",
        ),
        ToolAvailability::Tools => {
            (Code::ConversationHasTools.pass(format!("{who} the browser tools.")), "with browser tools")
        }
        ToolAvailability::Off => {
            let status = if context.facts.options.session.is_some() { Status::Fail } else { Status::Info };
            let finding =
                Code::ConversationToolsetOff.with(status, format!("{who} the browser switched off."));
            (finding, "where browsing is off")
        }
    };
    let is_observed = group.iter().all(|verdict| verdict.observed);
    let unpinned =
        group.iter().all(|verdict| verdict.conversation.pinned_tools.is_none() && !verdict.observed);
    let evidence = group
        .iter()
        .take(LISTED)
        .map(|verdict| Evidence::new(format!("state.db: {}", verdict.conversation.id), verdict.why));
    (finding
        .brief(format!("{number} open on {platforms}, {state}"))
        .inferred_if(!is_observed)
        .with_evidence(evidence))
    .with_evidence(
        unpinned.then(|| Evidence::new("state.db", "stores no tool list for these, so this is inferred")),
    )
}
