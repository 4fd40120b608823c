//! The systemd unit or launchd job that starts a home's gateway, and the environment that it gives.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::home;
use crate::facts::{Account, Env, Home, Service, ServiceManager, Setting};
use crate::hermes::process::invocation::Invocation;
use crate::sys::{account, files};

const SYSTEMD_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const LAUNCHD_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";
/// What a user's service manager learns from the session, and no file shows.
const SESSION: [&str; 5] =
    ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"];
const HARDENING: [&str; 4] =
    ["NoNewPrivileges", "RestrictNamespaces", "MemoryDenyWriteExecute", "SystemCallFilter"];

/// Every gateway service that `account` could have.
pub fn all(account: &Account, env: &Env) -> Vec<Service> {
    let config = env.get("XDG_CONFIG_HOME").map_or_else(|| env.home().join(".config"), PathBuf::from);
    let user = [config.join("systemd/user"), "/etc/systemd/user".into(), "/usr/lib/systemd/user".into()];
    let system = ["/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system"].map(PathBuf::from);
    let account = Account { home: env.home(), ..account.clone() };

    let mut found = Vec::new();
    for (manager, folders) in [(ServiceManager::SystemdUser, user), (ServiceManager::SystemdSystem, system)] {
        let units =
            first_of_each_name(&folders, |name| name.starts_with("hermes") && name.ends_with(".service"));
        found.extend(units.iter().map(|unit| systemd(manager, unit, &folders, &account, env)));
    }
    let agents = [env.home().join("Library/LaunchAgents")];
    let jobs =
        first_of_each_name(&agents, |name| name.starts_with("ai.hermes.gateway") && name.ends_with("plist"));
    found.extend(jobs.iter().filter_map(|job| launchd(job, &account)));
    found.retain(|service| service.command.iter().any(|word| word.contains("gateway")));
    found
}

pub fn home_of(service: &Service) -> Home {
    home::of_gateway(
        &service.env,
        Invocation::parse(&service.command).and_then(|found| found.profile).as_deref(),
    )
}

fn systemd(
    manager: ServiceManager,
    unit: &Path,
    folders: &[PathBuf],
    account: &Account,
    session: &Env,
) -> Service {
    let drop_in_folders: Vec<_> =
        folders.iter().map(|folder| folder.join(format!("{}.d", files::name(unit)))).collect();
    let drop_ins =
        first_of_each_name(&drop_in_folders, |name| Path::new(name).extension().is_some_and(|e| e == "conf"));
    let sources: Vec<_> = [unit.to_owned()].into_iter().chain(drop_ins).collect();
    let directives: Vec<_> =
        sources.iter().flat_map(|file| directives(file, &files::text(file).unwrap_or_default())).collect();
    // An empty value clears the earlier ones.
    let values = |name: &str| -> Vec<&str> {
        let newest_first = directives.iter().rev().filter(|d| d.name == name).map(|d| d.value.as_str());
        let mut values: Vec<_> = newest_first.take_while(|value| !value.is_empty()).collect();
        values.reverse();
        values
    };
    let account = match manager {
        ServiceManager::SystemdSystem => values("User")
            .last()
            .and_then(|name| account::named(name))
            .unwrap_or_else(|| account::with_uid(0)),
        _ => account.clone(),
    };
    let expand = |value: &str| {
        let home = if manager == ServiceManager::SystemdUser {
            account.home.to_string_lossy()
        } else {
            "/root".into()
        };
        value
            .split("%%")
            .map(|part| part.replace("%h", &home).replace("%u", &account.name))
            .collect::<Vec<_>>()
            .join("%")
    };
    let words = |name: &str| {
        values(name)
            .into_iter()
            .filter_map(|value| shlex::split(&expand(value)))
            .flatten()
            .collect::<Vec<_>>()
    };

    let mut env = Env::from_iter([("PATH", SYSTEMD_PATH), ("INVOCATION_ID", "0")]);
    account.log_in(&mut env);
    if manager == ServiceManager::SystemdUser {
        env.extend(SESSION.iter().filter_map(|name| Some((name, session.raw(name)?))));
    }
    env.extend(words("Environment").iter().filter_map(|word| word.split_once('=')));
    let mut unreadable = Vec::new();
    for file in values("EnvironmentFile").into_iter().map(expand) {
        let path = PathBuf::from(file.trim_start_matches('-'));
        match files::read(&path).map_err(|error| error.kind()) {
            Ok(bytes) => env.extend(environment_file(&String::from_utf8_lossy(&bytes))),
            Err(std::io::ErrorKind::NotFound) if file.starts_with('-') => {}
            Err(kind) => unreadable.push((path, kind)),
        }
    }
    for name in words("UnsetEnvironment") {
        env.remove(&name);
    }

    let mut command = words("ExecStart");
    if let Some(program) = command.first_mut() {
        *program = program.trim_start_matches(['-', '+', '!', ':']).to_owned();
    }
    let hardening =
        directives.iter().filter(|directive| HARDENING.contains(&directive.name.as_str())).cloned().collect();
    Service { manager, files: sources, account, command, env, hardening, unreadable }
}

fn launchd(path: &Path, account: &Account) -> Option<Service> {
    let job =
        plist::Value::from_reader(std::io::Cursor::new(files::read(path).ok()?)).ok()?.into_dictionary()?;
    let mut env = Env::from_iter([("PATH", LAUNCHD_PATH), ("HERMES_SUPERVISED_CHILD", "1")]);
    account.log_in(&mut env);
    let variables = job.get("EnvironmentVariables").and_then(plist::Value::as_dictionary);
    env.extend(variables.into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_string()?))));
    let words = job.get("ProgramArguments")?.as_array()?.iter().filter_map(plist::Value::as_string);
    let (files, command) = (vec![path.to_owned()], words.map(str::to_owned).collect());
    Some(Service {
        manager: ServiceManager::Launchd,
        files,
        account: account.clone(),
        command,
        env,
        ..Service::default()
    })
}

/// Sorted by name. A file hides those of the same name in later folders.
fn first_of_each_name(folders: &[PathBuf], wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let paths = folders.iter().rev().flat_map(files::entries).filter(|path| wanted(files::name(path)));
    paths
        .map(|path| (files::name(&path).to_owned(), path))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}

/// The `[Service]` section's directives.
fn directives(path: &Path, text: &str) -> Vec<Setting> {
    let (mut found, mut in_service) = (Vec::new(), false);
    for (number, line) in logical_lines(text) {
        if line.starts_with('[') {
            in_service = line == "[Service]";
        } else if let Some((name, value)) = line.split_once('=').filter(|_| in_service) {
            found.push(Setting {
                name: name.trim().into(),
                value: value.trim().into(),
                source: format!("{}:{number}", path.display()),
            });
        }
    }
    found
}

/// Unlike a `.env` file, systemd's has no `export`, no trailing comments and no references.
fn environment_file(text: &str) -> Vec<(String, String)> {
    let entry = |(_, line): (usize, String)| {
        let (name, value) = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()))?;
        let quoted = value.starts_with(['"', '\'']).then(|| shlex::split(value)).flatten();
        (!name.contains(' '))
            .then(|| (name.to_owned(), quoted.map_or_else(|| value.to_owned(), |words| words.concat())))
    };
    logical_lines(text).into_iter().filter_map(entry).collect()
}

/// Lines without comments, joined where they end in a backslash, each with its number.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut joined: Vec<(usize, String)> = Vec::new();
    for (line, number) in
        text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.starts_with(['#', ';']))
    {
        match joined.last_mut().filter(|(_, last)| last.ends_with('\\')) {
            Some((_, last)) => {
                last.pop();
                last.extend([" ", line]);
            }
            None => joined.push((number, line.to_owned())),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn service(layout: &[(&str, &str)]) -> (PathBuf, Service) {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in layout {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let all = all(
            &Account::default(),
            &Env::from_iter([("HOME", folder.path().to_str().unwrap()), ("SHELL_ONLY", "1")]),
        );
        let own = all.into_iter().find(|service| service.files[0].starts_with(folder.path())).unwrap();
        (folder.path().to_owned(), own)
    }

    #[test]
    fn drop_ins_and_environment_files_apply_in_systemds_order() {
        let unit = "[Unit]\nEnvironment=NOT=here\n[Service]\nExecStart=/v/python -m hermes_cli.main \\\n  --profile w gateway run\n\
                    Environment=\"A=one two\" B=unit GONE=1\nEnvironmentFile=%h/extra\nEnvironmentFile=-/absent\nEnvironmentFile=/required\n\
                    NoNewPrivileges=yes\nRestrictNamespaces=~user\n";
        let (home, service) = service(&[
            (".config/systemd/user/hermes-gateway-w.service", unit),
            (
                ".config/systemd/user/hermes-gateway-w.service.d/a.conf",
                "[Service]\nEnvironment=B=drop-in C=c\nUnsetEnvironment=GONE\nNoNewPrivileges=no\n",
            ),
            ("extra", "# comment\nB='from file'\nexport D=no\n"),
        ]);
        let values = ["A", "B", "C", "D", "GONE", "NOT", "SHELL_ONLY"].map(|name| service.env.raw(name));
        assert_eq!(values, [Some("one two"), Some("from file"), Some("c"), None, None, None, None]);
        assert_eq!(home_of(&service).path, home.join(".hermes/profiles/w"));
        assert_eq!(service.unreadable, [("/required".into(), std::io::ErrorKind::NotFound)]);
        assert!(service.directive("NoNewPrivileges").is_none());
        assert!(service.namespace_restriction().unwrap().source.ends_with(".service:11"));
    }

    #[test]
    fn a_launchd_job_gives_its_variables_and_command() {
        let job = r#"<?xml version="1.0"?><plist version="1.0"><dict>
            <key>ProgramArguments</key><array><string>/v/python</string><string>-m</string><string>hermes_cli.main</string><string>gateway</string></array>
            <key>EnvironmentVariables</key><dict><key>HERMES_HOME</key><string>/srv/a &amp; b</string></dict></dict></plist>"#;
        let (_, service) = service(&[("Library/LaunchAgents/ai.hermes.gateway.plist", job)]);
        assert_eq!((service.manager, service.env.get("PATH")), (ServiceManager::Launchd, Some(LAUNCHD_PATH)));
        assert_eq!(home_of(&service).path, Path::new("/srv/a & b"));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_unit_is_read_without_a_panic(text in r#"(\[Service\]|\n|\\|[a-c="' #;%]|é){0,40}"#) {
            directives(Path::new("unit"), &text);
            environment_file(&text);
        }
    }
}
