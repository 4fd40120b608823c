//! Writes an action for a container as a command for its host. None of them acts on the host itself.

use super::{as_user, fix_command, is_garbled, own_arguments, own_command};
use crate::facts::{Container, ContainerManager, FromHost, HostShell, Options};
use crate::report::{Action, Change, ContainerShell, Shell};

/// The host's own shell, for what is to be done to a container from outside.
pub fn of_host_itself(host: &HostShell) -> Shell {
    Shell {
        is_powershell: host.is_powershell,
        is_root: host.is_root,
        own_command: host.own_command.clone(),
        own_path: host.own_path.clone(),
        ..Shell::default()
    }
}

pub fn of_host(FromHost { container, shell, .. }: &FromHost, options: &Options) -> Shell {
    let named = &options.selection;
    // Without --container, --home is the host's name for the volume.
    let home = named.container.as_ref().and(named.home.as_deref());
    let mut selection = vec!["--container".to_owned(), container.name.clone()];
    selection.extend(super::selection(options, home));
    let (restart, restart_needs_root) = restart_command(container, shell);
    let container = ContainerShell {
        engine: container.engine.clone(),
        name: container.name.clone(),
        user: container.user.clone(),
        needs_root: shell.used_sudo,
        restart,
        restart_needs_root,
    };
    Shell { selection, container: Some(container), ..of_host_itself(shell) }
}

/// A container that a unit has started must be restarted through that unit, which may remove it when it stops.
pub fn restart_command(container: &Container, shell: &HostShell) -> (Vec<String>, bool) {
    if let ContainerManager::Systemd { unit, is_user_unit } = &container.manager {
        let words =
            ["systemctl"].into_iter().chain(is_user_unit.then_some("--user")).chain(["restart", unit]);
        return (words.map(str::to_owned).collect(), !is_user_unit);
    }
    ([container.engine.clone()].into_iter().chain(container.restart_arguments()).collect(), shell.used_sudo)
}

fn on_host(needs_root: bool, words: &[String], shell: &Shell) -> String {
    as_user(needs_root.then_some("root"), &words.iter().map(String::as_str).collect::<Vec<_>>(), shell)
}

fn exec(
    flag: Option<&str>,
    user: Option<&str>,
    command: &[String],
    shell: &Shell,
    container: &ContainerShell,
) -> String {
    let user = user.or(container.user.as_deref()).map(|user| format!("--user={user}"));
    let exec = [&container.engine, "exec"].into_iter().chain(flag).chain(user.as_deref());
    let words = exec.chain([container.name.as_str()]).map(str::to_owned);
    on_host(container.needs_root, &words.chain(command.iter().cloned()).collect::<Vec<_>>(), shell)
}

pub(super) fn in_background(
    user: Option<&str>,
    command: &[String],
    shell: &Shell,
    container: &ContainerShell,
) -> String {
    exec(Some("-d"), user, command, shell, container)
}

pub(super) fn commands(action: &Action, shell: &Shell, container: &ContainerShell) -> Vec<String> {
    let user = action.user.as_deref();
    if let Some(arguments) = own_arguments(&action.change).or_else(|| rerun_arguments(&action.change)) {
        // The flag comes first, where no word of the action can take it for its value.
        let mut words = vec![arguments[0].as_str(), "--container", &container.name];
        words.extend(arguments[1..].iter().map(String::as_str));
        let plain = Shell { selection: Vec::new(), ..shell.clone() };
        return vec![if is_garbled(&arguments, shell) {
            fix_command(shell)
        } else {
            own_command(&words, &plain)
        }];
    }
    match &action.change {
        Change::RestartContainer => vec![on_host(container.restart_needs_root, &container.restart, shell)],
        Change::UnsetInShell { .. } => Vec::new(),
        Change::WriteDropIn { .. } => vec![fix_command(shell)],
        Change::Restart { command, .. } if action.change.becomes_gateway() => {
            vec![in_background(user, command, shell, container)]
        }
        _ => {
            let lines = super::commands(&Action { user: None, ..action.clone() }, &Shell::default());
            lines
                .iter()
                .filter_map(|line| shlex::split(line))
                .map(|command| exec(None, user, &command, shell, container))
                .collect()
        }
    }
}

/// The arguments of another run of the doctor, less its container. It may write no file on the host.
fn rerun_arguments(change: &Change) -> Option<Vec<String>> {
    let Change::Inspect { command } = change else { return None };
    let (program, arguments) = command.split_first()?;
    let writes = |word: &String| word.starts_with("--report") || word.starts_with("--screenshot");
    if !program.contains("hermes-browser") || arguments.is_empty() || arguments.iter().any(writes) {
        return None;
    }
    let mut arguments = arguments.to_vec();
    if let Some(at) = arguments[1..].windows(2).position(|pair| pair[0] == "--container") {
        arguments.drain(at + 1..at + 3);
    }
    Some(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Class;

    fn printed(change: Change, user: Option<&str>, used_sudo: bool) -> Vec<String> {
        let from_host = FromHost {
            container: Container { engine: "docker".into(), name: "bot".into(), ..Container::default() },
            shell: HostShell {
                used_sudo,
                own_command: "hb".into(),
                own_path: "/bin/hb".into(),
                ..Default::default()
            },
            ..FromHost::default()
        };
        let action = Action { change, class: Class::Safe, user: user.map(str::to_owned) };
        super::super::commands(&action, &of_host(&from_host, &Options::default()))
    }

    #[test]
    fn an_edit_and_a_restart_are_for_the_host_s_shell() {
        let edit = || Change::RemoveVariable { file: "/opt/data/.env".into(), name: "A".into() };
        assert_eq!(
            printed(edit(), Some("hermes"), false),
            ["hb edit --container bot /opt/data/.env --unset A"]
        );
        assert_eq!(
            printed(edit(), None, true),
            ["sudo /bin/hb edit --container bot /opt/data/.env --unset A"]
        );
        assert_eq!(printed(Change::RestartContainer, None, true), ["sudo docker restart bot -t 60"]);
    }

    #[test]
    fn another_run_of_the_doctor_names_the_container_once() {
        let command = ["hermes-browser", "page", "--container", "other", "--logins"].map(String::from).into();
        assert_eq!(printed(Change::Inspect { command }, None, false), ["hb page --container bot --logins"]);
    }

    #[test]
    fn whatever_a_container_asks_for_stays_in_that_container() {
        let command = vec!["--privileged".into(), "x; rm -rf ~".into()];
        assert_eq!(
            printed(Change::Install { command }, Some("root $(id)"), false),
            ["docker exec '--user=root $(id)' bot --privileged 'x; rm -rf ~'"]
        );
    }
}
