//! Writes actions as commands, for a POSIX shell or for PowerShell.

mod container;
mod powershell;

use std::path::Path;

use serde_json::Value;

pub use self::container::{of_host, of_host_itself, restart_command};
use crate::facts::{Caller, Facts, Instance, Options, Os};
use crate::remedy::planner::words;
use crate::report::{Action, Change, ConfigEdit, Shell};

/// `subject` is the instance that the report is about.
pub fn of_caller(caller: &Caller, subject: &Instance, os: &Os) -> Shell {
    let own_path = caller.own_path.display().to_string();
    let is_own_shell = subject.account.uid == caller.account.uid && subject.is_from_shell();
    let home = Some(subject.env.home()).filter(|home| is_own_shell && home.parent().is_some());
    Shell {
        is_powershell: os.uses_powershell,
        is_root: caller.account.is_root(),
        lacks_sudo: !caller.can_become_root(),
        has_setsid: os.has_setsid,
        lacks_hermes_home: false,
        home: home.map(|home| home.display().to_string()),
        own_command: if caller.is_doctor_on_path { "hermes-browser".into() } else { own_path.clone() },
        own_path,
        selection: Vec::new(),
        container: None,
    }
}

/// The same, with the flags that make `fix` examine what this run has examined.
pub fn of_run(facts: &Facts) -> Shell {
    let Facts { options, target, system, .. } = facts;
    if let Some(from_host) = &target.caller.from_host {
        return of_host(from_host, options);
    }
    let (named, home, callers_home) = (&options.selection, &target.home, &target.caller.home);
    // Without --profile, the processes of the other profiles are examined too. So it is never added.
    let (folder, usual) = if named.profile.is_some() {
        (&home.root, &callers_home.root)
    } else {
        (&home.path, &callers_home.path)
    };
    Shell {
        selection: selection(options, (named.home.is_some() || folder != usual).then_some(folder.as_path())),
        lacks_hermes_home: target.home_owner.is_none() && home.path == home.root,
        ..of_caller(&target.caller, facts.subject(), system.os)
    }
}

fn selection(options: &Options, home: Option<&Path>) -> Vec<String> {
    let named = &options.selection;
    let values = [
        ("--home", home.map(|folder| folder.display().to_string())),
        ("--profile", named.profile.clone()),
        ("--hermes", named.hermes.as_ref().map(|command| command.display().to_string())),
        ("--platform", options.platform.clone()),
    ];
    let switches = [("--preflight", options.preflight), ("--require-gateway", options.requires_gateway)];
    let accepted = options.without_browser.iter().map(|profile| ("--without-browser", Some(profile.clone())));
    let values = values
        .into_iter()
        .chain(accepted)
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten();
    let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned());
    values.chain(switches).collect()
}

/// Those flags of a selection that `command` takes. `login` takes only the ones that choose the Hermes.
pub fn hermes_flags(selection: &[String], command: &str) -> Vec<String> {
    if command != "login" {
        return selection.to_vec();
    }
    let chooses =
        |pair: &&[String]| ["--container", "--home", "--profile", "--hermes"].contains(&pair[0].as_str());
    selection.chunks(2).take_while(chooses).flatten().cloned().collect()
}

/// The commands that carry out `action`. A step for a person has none.
pub fn commands(action: &Action, shell: &Shell) -> Vec<String> {
    if let Some(container) = &shell.container {
        return container::commands(action, shell, container);
    }
    let run = |command: &[&str]| as_user(action.user.as_deref(), command, shell);
    match &action.change {
        Change::SetVariable { .. }
        | Change::RemoveVariable { .. }
        | Change::EditConfig { .. }
        | Change::InstallPlugin { .. } => with_own_program(action, shell),
        Change::UnsetInShell { name } if shell.is_powershell => {
            vec![run(&["Remove-Item", &format!("Env:{name}")])]
        }
        Change::UnsetInShell { name } => vec![run(&["unset", name])],
        Change::WriteDropIn { file, lines, is_user_unit } => {
            let lines: Vec<_> = lines.iter().map(quote).collect();

            let write = format!(
                "{{ echo '[Service]'; echo {}; }} | {}",
                lines.join("; echo "),
                run(&["tee", "-a", file])
            );
            let mut reload = reload_systemd(*is_user_unit).to_vec();
            // Only a login of that user would find their own systemd without this.
            let machine = match &action.user {
                Some(user) if *is_user_unit => Some(format!("--machine={user}@")),
                _ => None,
            };
            reload.extend(machine.as_deref());
            let as_whom = if machine.is_some() { Some("root") } else { action.user.as_deref() };
            vec![run(&["mkdir", "-p", folder_of(file)]), write, as_user(as_whom, &reload, shell)]
        }
        Change::Restart { command, .. } if action.change.becomes_gateway() => {
            vec![in_background(action.user.as_deref(), command, shell)]
        }
        Change::Install { command }
        | Change::Restart { command, .. }
        | Change::Inspect { command }
        | Change::OnHost { command } => {
            vec![run(&command.iter().map(String::as_str).collect::<Vec<_>>())]
        }
        Change::MakeLink { file, target } => {
            vec![run(&["mkdir", "-p", folder_of(file)]), run(&["ln", "-sfn", target, file])]
        }
        Change::MakeExecutable { file, .. } => vec![run(&["chmod", "u+x", file])],
        Change::ChangeOwner { file, owner, .. } => vec![run(&change_owner(file, owner))],
        Change::ClearQuarantine { file } => vec![run(&["xattr", "-dr", "com.apple.quarantine", file])],
        Change::RemoveLock { file, .. } if shell.is_powershell => {
            vec![run(&["Remove-Item", "-LiteralPath", file])]
        }
        Change::RemoveLock { file, .. } => vec![run(&["rm", file])],
        Change::EndProcesses { pids, .. } if shell.is_powershell => {
            pids.iter().map(|pid| run(&["Stop-Process", "-Id", &pid.to_string()])).collect()
        }
        Change::EndProcesses { pids, .. } => {
            pids.iter().map(|pid| run(&["kill", &pid.to_string()])).collect()
        }
        Change::RestartContainer | Change::ChatCommand { .. } | Change::ByHand { .. } => Vec::new(),
    }
}

/// The arguments with which the doctor's own program makes a change, if it does.
fn own_arguments(change: &Change) -> Option<Vec<String>> {
    let edit = |file: &str, flag: &str, what: &str| words(&["edit", file, flag, what]);
    Some(match change {
        Change::SetVariable { file, name, value } => edit(file, "--set", &format!("{name}={value}")),
        Change::RemoveVariable { file, name } => edit(file, "--unset", name),
        Change::EditConfig { file, key, edit: config_edit } => {
            let (flag, what) = config_option(key, config_edit);
            edit(file, flag, &what)
        }
        Change::InstallPlugin { home, profile } => {
            words(&["plugin", "install", "--yes", "--home", home, "--profile", profile])
        }
        _ => return None,
    })
}

fn with_own_program(action: &Action, shell: &Shell) -> Vec<String> {
    let run = |command: &[&str]| as_user(action.user.as_deref(), command, shell);
    let program = if action.user.is_some() { &shell.own_path } else { &shell.own_command };
    let arguments = own_arguments(&action.change).unwrap_or_default();
    let command: Vec<_> = [program].into_iter().chain(&arguments).map(String::as_str).collect();
    let command = if is_garbled(&arguments, shell) { fix_command(shell) } else { run(&command) };
    match action.change.file() {
        Some(file) if shell.lacks_hermes_home => {
            vec![run(&make_private_folder(folder_of(file), shell)), command]
        }
        _ => vec![command],
    }
}

/// Whether the shell would not pass the last argument on as it is.
fn is_garbled(arguments: &[String], shell: &Shell) -> bool {
    shell.is_powershell && arguments.last().is_some_and(|value| !powershell::can_pass(value))
}

/// The doctor may not be able to look into the folder, so the command itself passes over what root did
/// not leave there: other users' files, other disks, devices, and files with a second name elsewhere.
fn change_owner<'a>(file: &'a str, owner: &'a str) -> Vec<&'a str> {
    let left_by_root = ["-xdev", "-user", "root", "(", "-type", "d", "-o", "-type", "f", "-links", "1", ")"];
    [&["find", file][..], &left_by_root, &["-execdir", "chown", "-h", owner, "{}", "+"]].concat()
}

/// A command that returns at once, and whose program outlives the terminal.
pub fn in_background(user: Option<&str>, command: &[String], shell: &Shell) -> String {
    if let Some(container) = &shell.container {
        return container::in_background(user, command, shell, container);
    }
    // PowerShell does not wait for a program that has windows.
    if shell.is_powershell {
        return as_user(user, &command.iter().map(String::as_str).collect::<Vec<_>>(), shell);
    }
    let setsid = shell.has_setsid.then_some("setsid");
    let words: Vec<_> = setsid.into_iter().chain(command.iter().map(String::as_str)).collect();
    // Unlike `nohup`, the trap is in force before the program starts, however soon the terminal closes.
    let script = |shell: &Shell| {
        format!(r#"trap "" HUP; {} </dev/null >/dev/null 2>&1 &"#, as_user(None, &words, shell))
    };
    match user {
        // sudo stays in the foreground, where it can ask for a password.
        Some(_) => as_user(user, &["sh", "-c", &script(&Shell { home: None, ..shell.clone() })], shell),
        None => format!("({})", script(shell)),
    }
}

pub fn reload_systemd(is_user_unit: bool) -> &'static [&'static str] {
    if is_user_unit { &["systemctl", "--user", "daemon-reload"] } else { &["systemctl", "daemon-reload"] }
}

/// The command that applies every remedy. It stands in for one that would show a secret.
pub fn fix_command(shell: &Shell) -> String {
    own_command(&["fix"], shell)
}

pub fn undo_command(shell: &Shell) -> String {
    own_command(&["fix", "--undo"], shell)
}

fn own_command(arguments: &[&str], shell: &Shell) -> String {
    let flags: Vec<_> = shell.selection.iter().map(String::as_str).collect();
    let needs_root = shell.container.as_ref().is_some_and(|container| container.needs_root);
    let program = if needs_root { &shell.own_path } else { &shell.own_command };
    as_user(needs_root.then_some("root"), &[&[program.as_str()], arguments, &flags].concat(), shell)
}

/// `command` as the caller must type it for `user` to run it.
pub fn as_user(user: Option<&str>, command: &[&str], shell: &Shell) -> String {
    if shell.is_powershell {
        return powershell::command_line(command);
    }
    if user.is_some() && shell.lacks_sudo {
        let as_root = Shell { is_root: true, lacks_sudo: false, home: None, ..shell.clone() };
        return format!("su root -c {}", quote(as_user(user, command, &as_root)));
    }
    let mut words: Vec<_> = (user.is_some() && !shell.is_root).then_some("sudo").into_iter().collect();
    match user {
        None | Some("root") => {}
        // An account that is not in the user database has only its number, which runuser does not take.
        Some(uid) if uid.parse::<u32>().is_ok() => {
            words.extend(["setpriv", "--reuid", uid, "--regid", uid, "--clear-groups"]);
        }
        Some(name) => words.extend(["runuser", "-u", name, "--"]),
    }
    words.iter().chain(command).map(|word| with_tilde(word, shell)).collect::<Vec<_>>().join(" ")
}

fn make_private_folder<'a>(folder: &'a str, shell: &Shell) -> Vec<&'a str> {
    if shell.is_powershell {
        vec!["mkdir", "-Force", folder]
    } else {
        vec!["mkdir", "-p", "-m", "700", folder]
    }
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once(['/', '\\']).map_or(".", |(folder, _)| folder)
}

/// The variables after a leading `env`, and the rest of the command.
pub fn split_variables<S: AsRef<str>>(command: &[S]) -> (Vec<(&str, &str)>, &[S]) {
    let Some((_, rest)) = command.split_first().filter(|(first, _)| first.as_ref() == "env") else {
        return (Vec::new(), command);
    };
    let variables: Vec<_> = rest.iter().map_while(|word| word.as_ref().split_once('=')).collect();
    let words = &rest[variables.len()..];
    (variables, words)
}

/// The option of `hermes-browser edit`. A value that is not plain text is written as JSON.
fn config_option(key: &[String], edit: &ConfigEdit) -> (&'static str, String) {
    let key = key.iter().map(|part| part.replace('.', r"\.")).collect::<Vec<_>>().join(".");
    match edit {
        ConfigEdit::Set(Value::String(text)) if serde_json::from_str::<Value>(text).is_err() => {
            ("--set", format!("{key}={text}"))
        }
        ConfigEdit::Set(value) => ("--set", format!("{key}={value}")),
        ConfigEdit::Remove => ("--unset", key),
        ConfigEdit::AddItem(item) => ("--add", format!("{key}={item}")),
        ConfigEdit::RemoveItem(item) => ("--remove", format!("{key}={item}")),
    }
}

/// One shell word, shortened with `~` where the caller's shell would expand it back.
fn with_tilde(word: &str, shell: &Shell) -> String {
    let relative = shell.home.as_ref().and_then(|home| word.strip_prefix(home)?.strip_prefix('/'));
    relative.map_or_else(|| quote(word), |relative| format!("~/{}", quote(relative)))
}

/// One shell word that means exactly `text`.
pub fn quote(text: impl AsRef<std::ffi::OsStr>) -> String {
    let text = text.as_ref().to_string_lossy().replace('\0', "");
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@%+,=".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::Class;

    #[test]
    fn every_command_for_another_user_changes_to_that_user() {
        let shell =
            Shell { own_command: "hermes-browser".into(), own_path: "/opt/hb".into(), ..Shell::default() };
        let change = Change::SetVariable { file: "/h/.env".into(), name: "A".into(), value: "b c".into() };
        let action = Action { change, class: Class::Safe, user: Some("ada".into()) };
        assert_eq!(commands(&action, &shell), ["sudo runuser -u ada -- /opt/hb edit /h/.env --set 'A=b c'"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_quoted_word_is_one_word(text in "[^\0]{0,20}") {
            prop_assert_eq!(shlex::split(&quote(&text)), Some(vec![text]));
        }
    }
}
