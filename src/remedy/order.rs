//! Puts the remedies of several findings in the order in which to apply them.

use super::planner::by_hand;
use crate::report::{Action, Change, Remedy, Scope};

/// Changes come first, then one restart for each process, and then what is to be sent in a chat.
pub fn next_steps<'a>(remedies: impl IntoIterator<Item = &'a Remedy>) -> Vec<Remedy> {
    let mut steps: Vec<Remedy> = Vec::new();
    for mut step in remedies.into_iter().flat_map(split_off_restart) {
        let is_planned = |action: &Action| steps.iter().any(|earlier| earlier.actions.contains(action));
        step.actions.retain(|action| !is_planned(action));
        if !step.actions.is_empty() {
            steps.push(step);
        }
    }
    steps.sort_by_key(|step| (step.scope == Scope::Conversation, step.scope == Scope::Process));
    steps
}

pub fn restart_step(restart: Action) -> Remedy {
    let summary = match restart.change {
        Change::Restart { is_service: false, .. } => {
            "Restart the gateway. It was started by hand, so this command keeps running as the new gateway."
        }
        _ => "Restart the gateway.",
    };
    Remedy { actions: vec![restart], ..Remedy::new(Scope::Process, summary) }
}

fn split_off_restart(remedy: &Remedy) -> Vec<Remedy> {
    if remedy.scope == Scope::Process {
        return vec![remedy.clone()];
    }
    let (restarts, mut actions): (Vec<_>, Vec<_>) =
        remedy.actions.iter().cloned().partition(Action::is_restart);
    if actions.is_empty() {
        actions.push(by_hand(&remedy.summary));
    }
    [Remedy { actions, ..remedy.clone() }].into_iter().chain(restarts.into_iter().map(restart_step)).collect()
}
