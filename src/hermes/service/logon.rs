//! The script that starts a gateway at a Windows logon, through a scheduled task or the Startup folder.

use std::path::{Path, PathBuf};

use crate::facts::{Account, Env, Service, ServiceManager, Setting, Source, file_name};
use crate::hermes::home;
use crate::sys::{batch, files};

const STARTERS: [&str; 2] =
    ["%SystemRoot%/System32/Tasks", "%APPDATA%/Microsoft/Windows/Start Menu/Programs/Startup"];
const SCRIPTS: &str = "gateway-service";

/// `hermes gateway restart` starts the gateway itself, so it gets the variables of `session` and then the script's.
pub(super) fn all(account: &Account, session: &Env) -> Vec<Service> {
    let named = |starter: PathBuf| Some((script_named_in(&files::text(&starter)?)?, Some(starter)));
    let starters =
        session.places(&STARTERS).into_iter().flat_map(files::entries).filter(|path| is_hermes(path));
    // Only an administrator may list the tasks, so the homes are searched too. Hermes prefers the `.vbs`.
    let homes = home::profiles(&home::resolve(session, None));
    let scripts = homes
        .iter()
        .flat_map(|home| files::entries(home.path.join(SCRIPTS)).into_iter().rev())
        .filter(|path| is_hermes(path));
    let service = |(script, starter): (PathBuf, Option<PathBuf>)| {
        let mut service = read(&script, session)?;
        service.files.extend(starter);
        Some(Service { account: account.clone(), ..service })
    };
    starters.filter_map(named).chain(scripts.map(|script| (script, None))).filter_map(service).collect()
}

fn is_hermes(path: &Path) -> bool {
    file_name(path).to_lowercase().starts_with("hermes")
}

fn script_named_in(starter: &str) -> Option<PathBuf> {
    let script = regex!(r#"(?:\b\w:|\\\\)[^"<>\r\n:]*gateway-service[^"<>\r\n]*?\.(?:vbs|cmd)"#);
    Some(script.find(starter)?.as_str().replace("&amp;", "&").into())
}

fn read(path: &Path, session: &Env) -> Option<Service> {
    let script = Script::parse(&files::text(path)?);
    let line = |name: &str, value: &str| Setting {
        name: name.into(),
        value: value.into(),
        source: Source::ServiceFile(path.to_owned()),
    };
    let mut env = session.clone();
    env.extend(script.variables);
    Some(Service {
        manager: ServiceManager::WindowsLogon,
        files: vec![path.to_owned()],
        directives: script.folder.iter().map(|folder| line("WorkingDirectory", folder)).collect(),
        start_problems: super::missing_program(line("the command", script.command.first()?))
            .into_iter()
            .collect(),
        command: script.command,
        env,
        ..Service::default()
    })
}

/// What the `.vbs` and the `.cmd` form of the script both say.
#[derive(Debug, Default, PartialEq)]
struct Script {
    variables: Vec<(String, String)>,
    folder: Option<String>,
    command: Vec<String>,
}

impl Script {
    fn parse(text: &str) -> Self {
        let variable = regex!(r#"(?i)^(?:env(?:\.Item)?\("(\w+)"\) = "(.*)"|set "(\w+)=(.*)")$"#);
        let unquoted = |text: &str| {
            text.split_once('"')
                .and_then(|(_, rest)| rest.rsplit_once('"'))
                .map_or(text, |(inner, _)| inner)
                .replace("\"\"", "\"")
        };
        let mut script = Self::default();
        for line in text.lines().map(str::trim) {
            if let Some((_, [name, value])) = variable.captures(line).map(|parts| parts.extract()) {
                script
                    .variables
                    .push((name.to_owned(), value.trim_end_matches(&format!(";%{name}%")).to_owned()));
            } else if let Some(folder) =
                line.strip_prefix("sh.CurrentDirectory = ").or(line.strip_prefix("cd /d "))
            {
                script.folder = Some(unquoted(folder));
            } else if line.contains(" gateway run") {
                script.command = batch::split_words(
                    &line.strip_prefix("sh.Run ").map_or_else(|| line.to_owned(), unquoted),
                );
            }
        }
        script
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_the_script_say_the_same() {
        let vbs = r#"env.Item("PYTHONPATH") = "C:\src;" & earlier
            env.Item("PYTHONPATH") = "C:\src"
            sh.CurrentDirectory = "C:\my h"
            sh.Run """C:\my h\pythonw.exe"" -m hermes_cli.main gateway run", 0, False"#;
        let cmd = r#"cd /d "C:\my h"
            set "PYTHONPATH=C:\src;%PYTHONPATH%"
            "C:\my h\pythonw.exe" -m hermes_cli.main gateway run"#;
        let expected = Script {
            variables: vec![("PYTHONPATH".into(), r"C:\src".into())],
            folder: Some(r"C:\my h".into()),
            command: [r"C:\my h\pythonw.exe", "-m", "hermes_cli.main", "gateway", "run"]
                .map(str::to_owned)
                .into(),
        };
        assert_eq!((&Script::parse(vbs), &Script::parse(cmd)), (&expected, &expected));
    }

    #[test]
    fn a_task_and_a_startup_entry_name_their_script() {
        let script = r"C:\Users\A & B\hermes\gateway-service\Hermes_Gateway.vbs";
        let task = format!("<Arguments>//B //Nologo \"{}\"</Arguments>", script.replace('&', "&amp;"));
        for starter in [task, format!("target = \"{script}\"")] {
            assert_eq!(script_named_in(&starter), Some(script.into()));
        }
    }
}
