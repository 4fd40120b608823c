//! Whose fault a failed call of the bot is: the site's, the model's or the machine's.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use crate::diagnose::hermes_words::denoise;
use crate::facts::{Ability, History, ToolCall};
use crate::report::{Code, Evidence, recognise};

/// Hermes itself rewrites its settings during a first turn.
pub const SAME_TURN: SignedDuration = SignedDuration::from_secs(3);
/// A call says little about the present after this.
pub const RECENT: SignedDuration = SignedDuration::from_hours(24);
pub const SITE_CODES: [Code; 4] =
    [Code::LaunchUrlBlocked, Code::LaunchUrlDns, Code::LaunchUrlTls, Code::LaunchUrlFailed];
pub const EMPTY_PAGE: &str = "the page was empty";

/// So many sites do not fail one after another by chance.
const SEVERAL_SITES: usize = 3;

/// The code of an error that concerns one site or address, or `None` if it might stop any page.
pub fn site_code(error: &str) -> Option<Code> {
    match recognise(error) {
        Some(code) => SITE_CODES.contains(&code).then_some(code),
        None => {
            regex!("net::ERR_|^Blocked|(?i:invalid URL)").is_match(error).then_some(Code::LaunchUrlFailed)
        }
    }
}

/// Whether there is evidence against the machine. `failures` had no success between them, and the latest is first.
pub fn blame_the_machine(failures: &[&ToolCall]) -> bool {
    let Some(error) = failures.first().and_then(|call| call.error.as_deref()) else { return false };
    let sites = |counts: &dyn Fn(&str) -> bool| {
        let counted = failures.iter().filter(|call| call.error.as_deref().is_some_and(counts));
        counted.filter_map(|call| call.host.as_ref()).collect::<BTreeSet<_>>().len()
    };
    let is_unrefused = |error: &str| site_code(error) != Some(Code::LaunchUrlBlocked);
    let is_strange = recognise(error).is_none() && site_code(error).is_none();
    has_known_cause(error)
        || is_unrefused(error) && sites(&is_unrefused) >= SEVERAL_SITES
        || is_strange && sites(&|other| other == error) > 1
}

/// A time-out is no cause: one slow site gives the same error as a frozen browser.
pub fn has_known_cause(error: &str) -> bool {
    match recognise(error) {
        Some(code) => code != Code::LaunchTimedOut && !SITE_CODES.contains(&code),
        None => regex!("(?i)Chrom(?:e|ium) exited|failed to (?:launch|start)|launch failed").is_match(error),
    }
}

pub fn evidence(call: &ToolCall) -> Evidence {
    Evidence::new(
        format!("{}: {} on {}", call.source, call.tool, call.platform),
        denoise(call.error.as_deref().unwrap_or_default()),
    )
}

/// For each ability but opening a page, the failed call that no later success has cleared.
pub fn standing_failures(history: &History) -> Vec<&ToolCall> {
    let mut standing = BTreeMap::new();
    for call in &history.calls {
        standing.retain(|_, failure: &mut &ToolCall| !clears(history, call, failure));
        if call.error.is_some() && call.ability != Ability::Open {
            standing.insert(call.ability, call);
        }
    }
    standing.into_values().collect()
}

fn clears(history: &History, later: &ToolCall, failure: &ToolCall) -> bool {
    match failure.ability {
        _ if later.error.is_some() => false,
        Ability::See => later.ability == Ability::See,
        Ability::Screenshot => matches!(later.ability, Ability::Screenshot | Ability::See),
        Ability::Script => true,
        // These belong to one page, and say nothing once another task goes well.
        ability => later.ability == ability || history.has_message_between(failure, later),
    }
}

/// Completes "The bot failed to ...".
pub fn activity(ability: Ability) -> &'static str {
    match ability {
        Ability::Open => "open a page",
        Ability::Read => "read a page",
        Ability::Click => "click",
        Ability::Type => "type",
        Ability::Screenshot => "take a screenshot",
        Ability::See => "have its vision model see a screenshot",
        Ability::Script => "run its own browser code",
        Ability::Other => "use a browser tool",
    }
}

/// ` on shop.example`, where the site is known.
pub fn place(call: &ToolCall) -> String {
    call.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default()
}
