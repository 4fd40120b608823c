//! Link 6: do the open conversations have the browser tools?

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::cache::CacheState;
use super::inferred::WINDOW;
use super::verdict::{ProcessState, ProcessVerdict};
use super::{failed_calls, last_task, plugin};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{
    Agent, Conversation, Facts, HermesProcess, History, Options, Role, ToolCall, is_on_platform, opens_pages,
};
use crate::remedy::planner::chat_command;
use crate::report::{Basis, Code, Evidence, Finding, Scope, Status};

/// A gateway drops an agent that has been idle this long, and builds a new one for the next message.
const AGENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
const LISTED: usize = 10;

/// Whether a conversation has the tools, and if not, what it would take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ToolAvailability {
    /// Its toolsets were fixed when it was created.
    Frozen,
    /// Its process is stale.
    AfterRestart,
    /// Its process has recovered, and its own agent has not.
    AfterRebuild,
    Uncertain,
    /// Its next message builds an agent with the tools.
    NextMessage,
    Available,
    /// The browser is switched off for its platform.
    Off,
}

struct Assessment {
    availability: ToolAvailability,
    basis: Basis,
    why: &'static str,
}

fn observed(availability: ToolAvailability, why: &'static str) -> Assessment {
    Assessment { availability, basis: Basis::Observed, why }
}

fn inferred(availability: ToolAvailability, why: &'static str) -> Assessment {
    Assessment { availability, basis: Basis::Inferred, why }
}

pub(super) fn judge(
    context: Context<'_>,
    processes: &[ProcessVerdict<'_>],
    is_blocked: bool,
) -> Vec<Finding> {
    let Facts { options, histories, target, .. } = context.facts;
    if let Some(error) = &context.facts.history(&target.home).database_error {
        return vec![
            Code::ConversationUnreadable
                .unknown("The conversations could not be read.")
                .evidence("state.db", error),
        ];
    }
    let all = histories.iter().flat_map(|(profile, history)| {
        history
            .conversations
            .iter()
            .map(move |conversation| (conversation, history, process_of(conversation, profile, processes)))
    });
    let chosen: Vec<_> = all
        .filter(|(conversation, _, check)| {
            let is_chosen =
                options.session.as_ref().map_or(check.is_some(), |id| conversation.id.starts_with(id));
            is_chosen
                && options
                    .platform
                    .as_ref()
                    .is_none_or(|platform| is_on_platform(platform, &conversation.platform))
        })
        .collect();

    let mut findings: Vec<_> = chosen.is_empty().then(|| none_chosen(options)).into_iter().collect();
    let mut assessed: Vec<_> = chosen
        .into_iter()
        .filter_map(|(conversation, history, check)| {
            Some((conversation, assess(context, conversation, history, check, is_blocked)?))
        })
        .collect();
    assessed.sort_by_key(|(_, assessment)| assessment.availability);
    findings.extend(
        assessed
            .chunk_by(|(_, a), (_, b)| a.availability == b.availability)
            .map(|group| finding(context, group)),
    );
    if !is_blocked {
        findings.extend(failed_calls::of_ended_process(context));
        findings.extend(last_task::judge(context));
    }
    findings
}

fn none_chosen(options: &Options) -> Finding {
    match &options.session {
        Some(id) => Code::ConversationNotFound
            .unknown("There is no such conversation in this profile.")
            .evidence("state.db", format!("no id starts with {id}")),
        None => Code::ConversationNone
            .info("No running Hermes process has an open conversation.")
            .brief("none open"),
    }
}

/// The running process that holds an open conversation.
fn process_of<'a, 'b>(
    conversation: &Conversation,
    profile: &str,
    processes: &'a [ProcessVerdict<'b>],
) -> Option<&'a ProcessVerdict<'b>> {
    let holds = |process: &HermesProcess| match process.role {
        // Scheduled jobs end by themselves.
        Role::Gateway => {
            conversation.frozen_toolsets.is_some()
                || conversation.platform != "cron" && process.serves(&conversation.platform)
        }
        _ => process.serves(&conversation.platform) && conversation.last_active() > process.started(),
    };
    processes.iter().find(|ProcessVerdict { check, .. }| {
        conversation.is_open && check.process.home.profile == profile && holds(check.process)
    })
}

/// `None` where an earlier link must be fixed first.
fn assess(
    subject: Context<'_>,
    conversation: &Conversation,
    history: &History,
    verdict: Option<&ProcessVerdict<'_>>,
    is_blocked: bool,
) -> Option<Assessment> {
    let state = match verdict.map(|verdict| &verdict.state) {
        None if !is_blocked => &CacheState::UpToDate,
        Some(ProcessState::Unknown(_)) => &CacheState::Uncertain,
        Some(ProcessState::WorksUntilRestart(_) | ProcessState::HasBrowsed) => &CacheState::UpToDate,
        Some(ProcessState::Cached { state, .. } | ProcessState::CallsFail { caches: state, .. })
            if !matches!(
                state,
                CacheState::OldHelper | CacheState::OldSettings | CacheState::LostTempFolder(..)
            ) =>
        {
            state
        }
        _ => return None,
    };
    let check = verdict.map(|verdict| &verdict.check);
    let setup = check.map_or(subject.setup, |check| check.context.setup);
    if let Some(platform) = setup.platform(&conversation.platform).filter(|platform| !platform.can_browse()) {
        return Some(if setup.servers_on(platform).is_empty() {
            observed(ToolAvailability::Off, "its platform has no browser route")
        } else {
            inferred(ToolAvailability::Available, "MCP tools are refreshed between turns")
        });
    }
    let has_browser = |name: &String| {
        ["browser", "browser-use", "coding", "all"].contains(&name.as_str()) || name.starts_with("hermes-")
    };
    if conversation.frozen_toolsets.as_ref().is_some_and(|toolsets| !toolsets.iter().any(has_browser)) {
        return Some(observed(ToolAvailability::Frozen, "its stored policy leaves the browser toolset out"));
    }
    let agent = ConversationAgent {
        built: check.and_then(|check| built(conversation, check.process, subject.facts.now)),
        // A change of toolsets rebuilds the agent, and a newer config.yaml may be one.
        is_reconfigured: setup.settings.config_edited() > Some(conversation.last_active()),
        state,
    };
    let in_memory = check
        .filter(|check| {
            check.process.role != Role::Chat && setup.answers.iter().all(|answers| answers.has_known_caches)
        })
        .and_then(|check| check.memory.ok()?.agents.as_ref());
    let assessment = match in_memory {
        Some(agents) => {
            agent.by_memory(agents.iter().find(|agent| agent.session_id.as_ref() == Some(&conversation.id)))
        }
        None => agent.by_records(conversation, history),
    };
    let is_lacking = matches!(assessment.availability, ToolAvailability::AfterRebuild);
    if is_lacking && check.is_some_and(|check| plugin::adds_tools(check, conversation)) {
        return Some(observed(
            ToolAvailability::NextMessage,
            "the plugin adds the browser tools at its next message",
        ));
    }
    Some(assessment)
}

/// When the conversation's agent was built, if the process still has it.
fn built(conversation: &Conversation, process: &HermesProcess, now: Timestamp) -> Option<Timestamp> {
    let (mut later, mut built) = (now, None);
    for &turn in conversation.turns.iter().rev().take_while(|&&turn| turn > process.started()) {
        if process.role == Role::Gateway && later.duration_since(turn) >= AGENT_LIFETIME {
            break;
        }
        (later, built) = (turn, Some(turn));
    }
    built
}

struct ConversationAgent<'a> {
    built: Option<Timestamp>,
    is_reconfigured: bool,
    /// That of its process.
    state: &'a CacheState,
}

impl ConversationAgent<'_> {
    fn by_memory(&self, agent: Option<&Agent>) -> Assessment {
        let has_tools = agent.map(|agent| agent.browser_tools.iter().any(|tool| opens_pages(tool)));
        match (has_tools, self.state) {
            (Some(true), _) => observed(ToolAvailability::Available, "its agent has the browser tools"),
            (Some(false), CacheState::Stale { .. }) => {
                observed(ToolAvailability::AfterRestart, "its agent lacks the browser tools")
            }
            (None, CacheState::Stale { .. }) => {
                observed(ToolAvailability::AfterRestart, "its process is stale")
            }
            (_, CacheState::Uncertain) => inferred(ToolAvailability::Uncertain, "its process may be stale"),
            (None, _) => observed(ToolAvailability::NextMessage, "its next message builds a new agent"),
            (Some(false), CacheState::UpToDate) if self.is_reconfigured => inferred(
                ToolAvailability::NextMessage,
                "its agent lacks the browser tools, and the config is newer",
            ),
            (Some(false), _) => observed(ToolAvailability::AfterRebuild, "its agent lacks the browser tools"),
        }
    }

    fn by_records(&self, conversation: &Conversation, history: &History) -> Assessment {
        let has_browsed = |call: &ToolCall| {
            call.conversation == conversation.id && call.worked() && Some(call.at) >= self.built
        };
        let was_built_after = |since: &Timestamp| self.built.is_none_or(|built| built + WINDOW > *since);
        if self.built.is_some() && history.page_calls().any(has_browsed) {
            return observed(ToolAvailability::Available, "it has opened a page");
        }
        match (conversation.has_stored_browser(), self.state) {
            (Some(true), _) => observed(ToolAvailability::Available, "its stored tool list has the browser"),
            (Some(false), CacheState::Stale { .. }) => {
                observed(ToolAvailability::AfterRestart, "its stored tool list lacks the browser")
            }
            (None, CacheState::Stale { since, .. }) if was_built_after(since) => {
                inferred(ToolAvailability::AfterRestart, "its process is stale")
            }
            (_, CacheState::Uncertain) => inferred(ToolAvailability::Uncertain, "its process may be stale"),
            _ if self.built.is_none() => {
                inferred(ToolAvailability::NextMessage, "its next message builds a new agent")
            }
            (None, CacheState::Recovered { since, until })
                if was_built_after(since) && self.built < Some(*until) =>
            {
                inferred(ToolAvailability::AfterRebuild, "its agent was built while the browser check failed")
            }
            (Some(false), CacheState::UpToDate) if self.is_reconfigured => inferred(
                ToolAvailability::NextMessage,
                "its stored tool list lacks the browser, and the config is newer",
            ),
            (Some(false), _) => {
                observed(ToolAvailability::AfterRebuild, "its stored tool list lacks the browser")
            }
            (None, _) => {
                inferred(ToolAvailability::Available, "no failed browser check is on record for its agent")
            }
        }
    }
}

fn finding(context: Context<'_>, group: &[(&Conversation, Assessment)]) -> Finding {
    let platforms =
        list(group.iter().map(|(conversation, _)| &conversation.platform).collect::<BTreeSet<_>>());
    let number = group.len();
    let who = if number == 1 {
        format!("A conversation on {platforms} has")
    } else {
        format!("{number} conversations on {platforms} have")
    };
    let lacking = |remedy: &str, command: &str| {
        let finding = Code::ConversationLacksTools
            .fail(format!("{who} no browser tools."))
            .remedy(Scope::Conversation, remedy);
        (finding.with_actions([chat_command(command)]), "without browser tools")
    };
    let (finding, state) = match group[0].1.availability {
        ToolAvailability::Frozen => (
            Code::ConversationFrozen.fail(format!("{who} a fixed list of toolsets without the browser.")),
            "created without browser tools",
        ),
        ToolAvailability::AfterRestart => {
            lacking("Send a message. If the tools are still missing, send /new.", "/new")
        }
        ToolAvailability::AfterRebuild if context.setup.generation.can_reload_tools => lacking(
            "Send /reload-mcp, which keeps the history. If that does not help, send /new.",
            "/reload-mcp",
        ),
        ToolAvailability::AfterRebuild => {
            lacking("Send /new in the chat, which starts a new conversation.", "/new")
        }
        ToolAvailability::Uncertain => (
            Code::ConversationUncertain.unknown(format!(
                "Could not tell whether {} the browser tools.",
                who.replacen("A ", "a ", 1)
            )),
            "tools unknown",
        ),
        ToolAvailability::NextMessage => (
            Code::ConversationHasTools.pass(format!("{who} the browser tools from the next message on.")),
            "with tools from the next message",
        ),
        ToolAvailability::Available => {
            (Code::ConversationHasTools.pass(format!("{who} the browser tools.")), "with browser tools")
        }
        ToolAvailability::Off => {
            let status = if context.facts.options.session.is_some() { Status::Fail } else { Status::Info };
            (
                Code::ConversationToolsetOff.with(status, format!("{who} the browser switched off.")),
                "where browsing is off",
            )
        }
    };
    let evidence = group.iter().take(LISTED).map(|(conversation, assessment)| {
        Evidence::new(format!("conversation {}", conversation.id), assessment.why)
    });
    finding
        .brief(format!("{number} open on {platforms}, {state}"))
        .on_platforms([&platforms])
        .inferred_if(group.iter().any(|(_, assessment)| assessment.basis == Basis::Inferred))
        .with_evidence(evidence)
}
