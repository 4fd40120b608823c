//! What has changed since a call of the bot. The times of files tell, so nothing is stored.

use jiff::Timestamp;

use crate::diagnose::calls::{self, SAME_TURN};
use crate::facts::{Ability, Facts, Program, Setup, ToolCall};

/// When the settings were last edited, if that was after the call.
pub fn settings_edited_after(setup: &Setup, call: &ToolCall) -> Option<Timestamp> {
    let edited = setup.settings.config_edited().max(setup.settings.dotenv_edited());
    edited.filter(|&edited| edited > call.at + SAME_TURN)
}

/// When the helper or the browser was last installed.
pub fn programs_arrived(setup: &Setup) -> Option<Timestamp> {
    setup.helper.chosen.as_ref().and_then(Program::arrived).max(setup.browser.arrived)
}

/// The latest success of what fails now, and then each change since, oldest first. Empty if it never worked.
pub fn since_it_worked(facts: &Facts, can_open_pages: bool) -> Vec<(Timestamp, String)> {
    let setup = &facts.subject().setup;
    let history = facts.history(&setup.home);
    let abilities = match calls::standing_failures(history).into_iter().max_by_key(|call| call.at) {
        _ if !can_open_pages => [Ability::Open; 2],
        Some(call) if call.ability == Ability::Screenshot => [Ability::Screenshot, Ability::See],
        Some(call) => [call.ability; 2],
        None => return Vec::new(),
    };
    let has_worked = |call: &&ToolCall| call.error.is_none() && abilities.contains(&call.ability);
    let Some(success) = history.calls.iter().rfind(has_worked) else { return Vec::new() };

    let changes = [
        (setup.settings.config_edited(), "config.yaml was edited"),
        (setup.settings.dotenv_edited(), ".env was edited"),
        (setup.helper.chosen.as_ref().and_then(Program::arrived), "the helper was installed or replaced"),
        (setup.browser.arrived, "the browser was installed or replaced"),
        (setup.code_changed, "Hermes was updated"),
        (facts.system.packages_changed, "system packages were changed"),
    ];
    let mut events = vec![(success.at, format!("the bot could still {}", calls::activity(abilities[0])))];
    for (at, change) in changes {
        events.extend(at.filter(|&at| at > success.at + SAME_TURN).map(|at| (at, change.to_owned())));
    }
    events.sort();
    events
}
