//! Puts the remedies of several findings in the order in which to apply them.

use super::planner::by_hand;
use crate::report::{Action, Change, Class, Remedy, Scope};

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

/// The installs that come before `action` in any of `remedies`. It is of no use without them.
pub fn installs_before<'a>(
    action: &'a Action,
    remedies: impl Iterator<Item = &'a Remedy>,
) -> impl Iterator<Item = &'a Change> {
    let earlier = remedies.flat_map(move |remedy| {
        &remedy.actions[..remedy.actions.iter().position(|other| other == action).unwrap_or(0)]
    });
    earlier.map(|earlier| &earlier.change).filter(|change| matches!(change, Change::Install { .. }))
}

pub fn restart_step(restart: Action) -> Remedy {
    restart_after("Restart the gateway.", restart)
}

/// For a pre-flight, which has no reason of its own to ask for a restart.
pub fn restart_offer(restart: Action) -> Remedy {
    restart_after("When you are ready, this command restarts the gateway.", restart)
}

fn restart_after(lead: &str, restart: Action) -> Remedy {
    let caveat = match (&restart.change, restart.class) {
        (Change::Restart { is_service: false, command, .. }, _)
            if !command.ends_with(&["--detach".into()]) =>
        {
            " It was started by hand, so this starts it in the background. `hermes gateway install` makes it a service."
        }
        (Change::RestartContainer, Class::Unsafe) => {
            " It starts with its container, so restart the container from its host. That may interrupt work in progress."
        }
        (Change::RestartContainer, _) => {
            " It starts with its container, so restart the container from its host. That keeps the container's files."
        }
        (_, Class::Manual) => " The doctor runs inside it, so do this from a terminal of your own.",
        (_, Class::Unsafe) if !restart.needs_root() => {
            " It may have work in progress, which this would interrupt."
        }
        _ => "",
    };
    Remedy { actions: vec![restart], ..Remedy::new(Scope::Process, format!("{lead}{caveat}")) }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_needs_the_install_before_it_even_when_an_earlier_step_has_taken_that() {
        let action = |change| Action { change, class: Class::Unsafe, user: None };
        let install = action(Change::Install { command: vec!["get".into()] });
        let edit = action(Change::RemoveVariable { file: ".env".into(), name: "A".into() });
        let remedies = [vec![install.clone()], vec![install.clone(), edit.clone()]]
            .map(|actions| Remedy { actions, ..Remedy::new(Scope::Package, "Do it.") });

        assert_eq!(next_steps(&remedies)[1].actions, std::slice::from_ref(&edit));
        assert_eq!(installs_before(&edit, remedies.iter()).collect::<Vec<_>>(), [&install.change]);
        assert_eq!(installs_before(&install, remedies.iter()).count(), 0);
    }
}
