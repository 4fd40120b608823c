//! Link 6: do the open conversations hold the browser tools?

use jiff::{SignedDuration, Timestamp};

use super::Case;
use super::finding::list;
use super::gateway::{Standing, Verdict};
use super::staleness::{Memory, WINDOW};
use crate::catalog::Code;
use crate::hermes::answers::{Generation, opens_pages};
use crate::hermes::live::Role;
use crate::hermes::state_db::Conversation;
use crate::report::{Evidence, Finding, Scope, Status};

/// A gateway drops an agent that has been idle this long, and builds a new one for the next message.
const AGENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
const LISTED: usize = 10;

/// What a conversation has, and what it would take to change that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holding {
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
    holding: Holding,
    observed: bool,
    why: &'static str,
}

pub(super) fn judge(case: &Case<'_>, standings: &[Standing<'_>], is_blocked: bool) -> Vec<Finding> {
    let options = &case.facts.options;
    let all = match &case.facts.conversations {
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
        let is_held = conversation.is_open && holder(conversation, standings).is_some();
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
        .filter_map(|conversation| examine(case, conversation, standings, is_blocked))
        .collect();
    verdicts.sort_by_key(|verdict| verdict.holding);
    let findings = verdicts.chunk_by(|a, b| a.holding == b.holding).map(|group| finding(case, group));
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

fn holder<'a, 'b>(conversation: &Conversation, standings: &'a [Standing<'b>]) -> Option<&'a Standing<'b>> {
    standings.iter().find(|standing| {
        let live = standing.live;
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
fn built(conversation: &Conversation, standing: &Standing<'_>, now: Timestamp) -> Option<Timestamp> {
    let expires = standing.live.role == Role::Gateway;
    let turns = conversation.turns.iter().rev().take_while(|&&turn| turn > standing.live.process.started);
    let unbroken = turns.scan(now, |later, &turn| {
        let gap = std::mem::replace(later, turn).duration_since(turn);
        (!expires || gap < AGENT_LIFETIME).then_some(turn)
    });
    unbroken.last()
}

/// `None` where an earlier link must be mended first.
fn examine<'a>(
    case: &Case<'_>,
    conversation: &'a Conversation,
    standings: &[Standing<'_>],
    is_blocked: bool,
) -> Option<Assessment<'a>> {
    let verdict = |holding, observed, why| Some(Assessment { conversation, holding, observed, why });
    let standing = holder(conversation, standings).filter(|_| conversation.is_open);
    let chain = standing.map_or(case.chain, |standing| standing.chain);
    let memory = match standing.map(|standing| &standing.verdict) {
        None if is_blocked => return None,
        Some(Verdict::Blocked | Verdict::Different(_) | Verdict::Remembers(Memory::OldHelper)) => {
            return None;
        }
        Some(Verdict::Unknown(_)) => &Memory::Doubtful,
        Some(Verdict::Remembers(memory)) => memory,
        None => &Memory::Current,
    };
    let platform = chain
        .platforms()
        .find(|(name, _)| **name == conversation.platform)
        .or_else(|| chain.platforms().find(|(name, _)| *name == "cli"));
    let by_server = platform.is_some_and(|(_, platform)| !chain.servers_on(platform).is_empty());
    let by_builtin = platform.is_none_or(|(_, platform)| platform.can_browse());
    if !by_builtin {
        return if by_server {
            verdict(Holding::Tools, false, "MCP tools are refreshed between turns")
        } else {
            verdict(Holding::Off, true, "its platform has no browser route")
        };
    }
    if conversation.frozen_toolsets.as_ref().is_some_and(|toolsets| {
        !toolsets.iter().any(|name| name == "browser" || name.starts_with("hermes-") || name == "all")
    }) {
        return verdict(Holding::Frozen, true, "its stored policy leaves the browser toolset out");
    }

    let pinned = conversation.pinned_tools.as_ref().map(|tools| tools.iter().any(|tool| opens_pages(tool)));
    let agent = standing.and_then(|standing| built(conversation, standing, case.facts.now));
    let has_browsed = agent.is_some() && conversation.browsed >= agent;
    // A change of toolsets rebuilds the agent, and a newer config.yaml may be one.
    let is_reconfigured = chain.settings.config_edited() > Some(conversation.last_active());
    match (pinned, memory) {
        _ if has_browsed => verdict(Holding::Tools, true, "it has opened a page"),
        (Some(true), _) => verdict(Holding::Tools, true, "its stored tool list has the browser"),
        (Some(false), Memory::Stale { .. }) => {
            verdict(Holding::NoneUntilRestart, true, "its stored tool list lacks the browser")
        }
        (None, Memory::Stale { since, .. }) if agent.is_none_or(|built| built + WINDOW > *since) => {
            verdict(Holding::NoneUntilRestart, false, "its process is stale")
        }
        (_, Memory::Doubtful) => verdict(Holding::Uncertain, false, "its process may be stale"),
        _ if agent.is_none() => verdict(Holding::NextMessage, false, "its next message builds a new agent"),
        (_, Memory::Recovered { since, until })
            if agent.is_some_and(|built| built + WINDOW > *since && built < *until) =>
        {
            verdict(
                Holding::NoneUntilRebuilt,
                pinned.is_some(),
                "its agent was built while the browser check failed",
            )
        }
        (Some(false), _) if is_reconfigured => {
            verdict(Holding::NextMessage, false, "its stored list lacks the browser, and the config is newer")
        }
        (Some(false), _) => {
            verdict(Holding::NoneUntilRebuilt, true, "its stored tool list lacks the browser")
        }
        (None, _) => verdict(Holding::Tools, false, "its agent was built while the browser check passed"),
    }
}

fn finding(case: &Case<'_>, group: &[Assessment<'_>]) -> Finding {
    let mut platforms: Vec<_> = group.iter().map(|verdict| &verdict.conversation.platform).collect();
    platforms.sort();
    platforms.dedup();
    let (number, platforms) = (group.len(), list(platforms));
    let subject = if number == 1 {
        format!("A conversation on {platforms} has")
    } else {
        format!("{number} conversations on {platforms} have")
    };
    let is_classic = case.advice.generation == Generation::Classic;
    let lacking = || Code::ConversationLacksTools.fail(format!("{subject} no browser tools."));
    let (finding, state) = match group[0].holding {
        Holding::Frozen => (
            Code::ConversationFrozen.fail(format!("{subject} toolsets that were fixed without the browser.")),
            "frozen without browser tools",
        ),
        Holding::NoneUntilRestart => (
            lacking()
                .remedy(Scope::Conversation, "Send a message. If the tools are still missing, send /new."),
            "without browser tools",
        ),
        Holding::NoneUntilRebuilt if is_classic => (lacking(), "without browser tools"),
        Holding::NoneUntilRebuilt => (
            lacking().remedy(
                Scope::Conversation,
                "Send /reload-mcp, which keeps the history. Failing that, send /new.",
            ),
            "without browser tools",
        ),
        Holding::Uncertain => (
            Code::ConversationUncertain.unknown(format!("{subject} tools that the doctor cannot tell.")),
            "tools unknown",
        ),
        Holding::NextMessage => (
            Code::ConversationHasTools.pass(format!("{subject} the browser tools from the next message on.")),
            "with tools from the next message",
        ),
        Holding::Tools => {
            (Code::ConversationHasTools.pass(format!("{subject} the browser tools.")), "with browser tools")
        }
        Holding::Off => {
            let status = if case.facts.options.session.is_some() { Status::Fail } else { Status::Info };
            let finding =
                Code::ConversationToolsetOff.with(status, format!("{subject} the browser switched off."));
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
    (finding.brief(format!("{number} open on {platforms}, {state}")).inferred_if(!is_observed).all(evidence))
        .all(
            unpinned.then(|| Evidence::new("state.db", "stores no tool list for these, so this is inferred")),
        )
}
