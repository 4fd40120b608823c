//! Hermes's records of the past: its logs and `state.db`.

mod calls;
mod logs;
mod private;
mod script;
mod state_db;
mod turns;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub use self::turns::open_turns;
use crate::facts::{HermesProcess, History, Home, LogEvent, LogEventKind, ToolCall};
use crate::sys::deadline::Deadline;

const CALL_LIMIT: usize = 200;

/// The history of the profile `home`, which `processes` serve.
pub fn read(home: &Home, processes: &[&HermesProcess], session: Option<&str>, deadline: Deadline) -> History {
    let mut history = match state_db::read(&home.path, session, deadline) {
        Ok((conversations, calls)) => History { conversations, calls, ..History::default() },
        Err(error) => History { database_error: Some(error), ..History::default() },
    };
    let Some(oldest) = processes.iter().min_by_key(|process| process.started()) else { return history };
    history.logs = logs::read(&home.path, oldest.started(), deadline);
    // A process that serves several profiles logs in the home that it was started for.
    if let Some(shared) = processes.iter().find(|process| process.launch_home.path != home.path) {
        history.logs.merge(logs::read(&shared.launch_home.path, shared.started(), deadline));
    }
    add_logged_calls(&mut history, &oldest.time_zone);
    history.calls.drain(..history.calls.len().saturating_sub(CALL_LIMIT));
    history
}

/// A call reaches the log at once, and the database only later in its turn, if at all.
fn add_logged_calls(history: &mut History, zone: &TimeZone) {
    const SAME_CALL: SignedDuration = SignedDuration::from_secs(2);
    let stored_until = history.calls.last().map_or(Timestamp::MIN, |call| call.at + SAME_CALL);
    let call = |event: &LogEvent| {
        let LogEventKind::Call { tool, conversation, ability, outcome } = &event.kind else { return None };
        let owner = history.conversations.iter().find(|known| known.id == *conversation)?;
        Some(ToolCall {
            at: zone.to_timestamp(event.at).ok().filter(|&at| at > stored_until)?,
            conversation: conversation.clone(),
            platform: owner.platform.clone(),
            tool: tool.clone(),
            ability: *ability,
            outcome: outcome.clone(),
            source: event.source.clone(),
            ..ToolCall::default()
        })
    };
    let logged: Vec<_> = history.logs.events.iter().filter_map(call).collect();
    history.calls.extend(logged);
    history.calls.sort_by_key(|call| call.at);
}
