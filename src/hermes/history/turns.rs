//! The turns that the log shows as begun, and not as ended.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

use crate::facts::{HermesProcess, LOCAL_PLATFORMS, Work};
use crate::sys::files;

const TAIL: u64 = 256 << 10;
/// Hermes gives a turn up when it has done nothing for this long.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_mins(30);

struct Turn {
    kind: Work,
    last_heard: Timestamp,
}

/// The kind of each turn that `gateway` is still working on, going by the log in `home`.
pub fn open_turns(home: &Path, gateway: &HermesProcess) -> Vec<Work> {
    let log = files::open(&home.join("logs/agent.log")).and_then(|mut file| files::tail(&mut file, TAIL));
    let log = log.unwrap_or_default();
    // Anchored at the start of the line and of the message, so that a chat cannot forge an event.
    let line = regex!(r"(?m)^(?<time>.{23}) [A-Z]+(?: \[(?<session>[^\]\s]+)\])? [\w.-]+: (?<message>.*)");
    let mut turns = BTreeMap::new();
    for parts in line.captures_iter(&log) {
        let time = parts["time"].parse::<DateTime>().and_then(|time| gateway.time_zone.to_timestamp(time));
        let Some(last_heard) = time.ok().filter(|&time| time >= gateway.started()) else { continue };
        if let Some((session, kind)) = begun(&parts["message"]) {
            turns.insert(session, Turn { kind, last_heard });
        } else if let Some(session) = ended(&parts["message"]) {
            turns.remove(&session);
        } else if let Some(turn) = parts.name("session").and_then(|session| turns.get_mut(session.as_str())) {
            turn.last_heard = last_heard;
        }
    }
    let is_alive = |turn: &Turn| Timestamp::now().duration_since(turn.last_heard) < LONGEST_SILENCE;
    turns.into_values().filter(is_alive).map(|turn| turn.kind).collect()
}

fn begun(message: &str) -> Option<(String, Work)> {
    let parts = regex!(r"^conversation turn: session=(\S+) .*?platform=([\w-]+)").captures(message)?;
    let kind = match &parts[2] {
        platform if LOCAL_PLATFORMS.contains(&platform) => return None,
        "cron" => Work::Job,
        _ if parts[1].starts_with("bg_") => Work::Background,
        _ => Work::Turn,
    };
    Some((parts[1].to_owned(), kind))
}

fn ended(message: &str) -> Option<String> {
    Some(regex!(r"^Turn ended.* session=(\S+)").captures(message)?[1].to_owned())
}
