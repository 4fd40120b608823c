//! The systemd unit, launchd job or Windows logon script that starts a home's gateway, and the environment that it gives.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub use self::errors::last_errors;
use self::systemctl::{LoadedUnit, Systemctl};
use super::home;
use crate::facts::{Account, Env, Home, Service, ServiceManager, Setting, Source, file_name};
use crate::hermes::process::invocation::Invocation;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{account, files};

mod errors;
mod launchd;
mod logon;
pub mod restrictions;
mod systemctl;
mod unit_file;

const SYSTEMD_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What a user's service manager learns from the session, and no file shows.
const SESSION: [&str; 5] =
    ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"];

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
        found.extend(units.iter().map(|unit| systemd(manager, unit_files(unit, &folders), &account, env)));
    }
    let agents = [env.home().join("Library/LaunchAgents")];
    let jobs =
        first_of_each_name(&agents, |name| name.starts_with("ai.hermes.gateway") && name.ends_with("plist"));
    found.extend(jobs.iter().filter_map(|job| launchd::read(job, &account)));
    found.extend(logon::all(&account, env));
    found.retain(|service| {
        service.name().contains("gateway") || service.command.iter().any(|word| word.contains("gateway"))
    });
    found
}

pub fn home_of(service: &Service) -> Home {
    home::of_gateway(
        &service.env,
        Invocation::parse(&service.command).and_then(|found| found.profile).as_deref(),
    )
}

/// The service as its manager has it: with its state, and with what only systemd knows of its settings.
pub fn ask_manager(service: Service, session: &Env, workspace: &Workspace, deadline: Deadline) -> Service {
    match service.manager {
        ServiceManager::Launchd => {
            Service { state: launchd::ask(&service, session, workspace, deadline), ..service }
        }
        ServiceManager::WindowsLogon => service,
        ServiceManager::SystemdUser | ServiceManager::SystemdSystem => {
            ask_systemd(service, session, workspace, deadline)
        }
    }
}

fn ask_systemd(service: Service, session: &Env, workspace: &Workspace, deadline: Deadline) -> Service {
    let systemctl = Systemctl { manager: service.manager, env: session, workspace, deadline };
    let loaded = systemctl.show(service.name());
    // The manager may know another unit of this name, when the home is not the session's own.
    let is_this_unit =
        |unit: &LoadedUnit| unit.files.first().is_none_or(|file| files::same(file, &service.files[0]));
    let Some(unit) = loaded.filter(is_this_unit) else { return service };
    let files = if unit.files.is_empty() { service.files } else { unit.files };
    let mut service =
        Service { state: Some(unit.state), ..systemd(service.manager, files, &service.account, session) };
    let assignments =
        |words: &[String]| words.iter().filter_map(|word| word.split_once('=')).collect::<Env>();
    set_environment(&mut service, &assignments(&unit.inherited), &assignments(&unit.variables));
    service
}

/// The service with `text` in place of its unit file. Its drop-ins stay.
pub fn with_unit_text(service: &Service, text: &str, session: &Env) -> Service {
    let is_drop_in =
        |line: &&Setting| !matches!(&line.source, Source::Unit { file, .. } if *file == service.files[0]);
    let mut directives = unit_file::directives(&service.files[0], text);
    directives.extend(service.directives.iter().filter(is_drop_in).cloned());
    let own: Vec<_> = words(service, "Environment")
        .iter()
        .filter_map(|word| Some(word.split_once('=')?.0.to_owned()))
        .collect();
    let inherited = service.env.texts().filter(|(name, _)| !own.iter().any(|own| own == name));
    let inherited: Env = if service.lines("EnvironmentFile").is_empty() {
        inherited.collect()
    } else {
        session_variables(session)
    };
    let mut rewritten = Service { directives, ..service.clone() };
    set_environment(&mut rewritten, &inherited, &Env::default());
    set_command(&mut rewritten);
    rewritten
}

/// The unit, and then its drop-ins.
fn unit_files(unit: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let drop_in_folders: Vec<_> =
        folders.iter().map(|folder| folder.join(format!("{}.d", file_name(unit)))).collect();
    let is_conf = |name: &str| Path::new(name).extension().is_some_and(|extension| extension == "conf");
    [unit.to_owned()].into_iter().chain(first_of_each_name(&drop_in_folders, is_conf)).collect()
}

fn systemd(manager: ServiceManager, files: Vec<PathBuf>, account: &Account, session: &Env) -> Service {
    let read = |file: &PathBuf| unit_file::directives(file, &files::text(file).unwrap_or_default());
    let directives = files.iter().flat_map(read).collect();
    let mut service = Service { manager, files, directives, account: account.clone(), ..Service::default() };
    let mut inherited = session_variables(session);
    if manager == ServiceManager::SystemdSystem {
        let user = service.directive("User").and_then(|user| account::named(&user.value));
        service.account = user.unwrap_or_else(|| account::with_uid(0));
        inherited = Env::default();
    }
    set_environment(&mut service, &inherited, &Env::default());
    set_command(&mut service);
    service
}

fn session_variables(session: &Env) -> Env {
    SESSION.iter().filter_map(|name| Some((name, session.raw(name)?))).collect()
}

/// `expanded` is systemd's own reading of the `Environment=` lines, where that is known.
fn set_environment(service: &mut Service, inherited: &Env, expanded: &Env) {
    let mut env = Env::from_iter([("PATH", SYSTEMD_PATH), ("INVOCATION_ID", "0")]);
    env.extend(inherited.iter());
    service.account.log_in(&mut env);
    env.extend(words(service, "Environment").iter().filter_map(|word| word.split_once('=')));
    env.extend(expanded.iter());
    let failure = |file: &PathBuf| Some((file.clone(), files::read(file).err()?.kind()));
    // A drop-in that is a link to /dev/null or to nothing is switched off.
    let mut unreadable: Vec<_> =
        service.files.iter().filter(|file| file.is_file()).filter_map(failure).collect();
    for file in service.lines("EnvironmentFile").into_iter().map(|line| expand(service, &line.value)) {
        let path = PathBuf::from(file.trim_start_matches('-'));
        match files::read(&path).map_err(|error| error.kind()) {
            Ok(bytes) => env.extend(unit_file::environment_file(&String::from_utf8_lossy(&bytes))),
            Err(io::ErrorKind::NotFound) if file.starts_with('-') => {}
            Err(kind) => unreadable.push((path, kind)),
        }
    }
    for name in words(service, "UnsetEnvironment") {
        env.remove(&name);
    }
    (service.env, service.unreadable) = (env, unreadable);
}

fn set_command(service: &mut Service) {
    service.command = words(service, "ExecStart");
    if let Some(program) = service.command.first_mut() {
        *program = program.trim_start_matches(['-', '+', '!', ':']).to_owned();
    }
    service.start_problems = start_problems(service);
}

/// The directives that name a program, a folder or a user that does not exist. A leading `-` excuses that.
fn start_problems(service: &Service) -> Vec<(Setting, String)> {
    const NAMING_PATHS: [&str; 6] = [
        "ExecStartPre",
        "ExecStart",
        "WorkingDirectory",
        "ReadWritePaths",
        "ReadOnlyPaths",
        "InaccessiblePaths",
    ];
    let missing_path = |line: &Setting| {
        let words = shlex::split(&expand(service, &line.value))?;
        let paths = words.iter().take(if line.name.starts_with("Exec") { 1 } else { usize::MAX });
        let is_missing = |path: &&String| {
            path.starts_with('/')
                && !path.contains('%')
                && Path::new(path).try_exists().is_ok_and(|exists| !exists)
        };
        Some((line.clone(), format!("{} does not exist", paths.into_iter().find(is_missing)?)))
    };
    let mut problems: Vec<_> =
        NAMING_PATHS.iter().flat_map(|name| service.lines(name)).filter_map(missing_path).collect();
    let unknown_user = service
        .directive("User")
        .filter(|user| !user.value.contains('%') && account::named(&user.value).is_none());
    problems.extend(unknown_user.map(|user| (user.clone(), format!("there is no user {}", user.value))));
    if let [_, second, ..] = service.lines("ExecStart")[..] {
        problems.push((second.clone(), "it has a second ExecStart=, without an empty one before it".into()));
    }
    problems
}

/// The problem with a setting whose value is the program to start, if that is gone.
fn missing_program(setting: Setting) -> Option<(Setting, String)> {
    let program = Path::new(&setting.value);
    let why = format!("{} does not exist", program.display());
    (program.is_absolute() && !program.exists()).then_some((setting, why))
}

fn words(service: &Service, name: &str) -> Vec<String> {
    service
        .lines(name)
        .into_iter()
        .filter_map(|line| shlex::split(&expand(service, &line.value)))
        .flatten()
        .collect()
}

/// Replaces the specifiers that Hermes's users write.
fn expand(service: &Service, value: &str) -> String {
    let account = &service.account;
    let home = if service.manager == ServiceManager::SystemdUser {
        account.home.to_string_lossy()
    } else {
        "/root".into()
    };
    let parts = value.split("%%").map(|part| part.replace("%h", &home).replace("%u", &account.name));
    parts.collect::<Vec<_>>().join("%")
}

/// Sorted by name. A file hides those of the same name in later folders.
fn first_of_each_name(folders: &[PathBuf], wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let paths = folders.iter().rev().flat_map(files::entries).filter(|path| wanted(file_name(path)));
    paths.map(|path| (file_name(&path).to_owned(), path)).collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The service whose gateway is started for `home`.
pub fn of_home(home: &Home, account: &Account, env: &Env) -> Option<Service> {
    all(account, env).into_iter().find(|service| files::same(&home_of(service).path, &home.path))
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
        assert!(service.directive("RestrictNamespaces").unwrap().source.to_string().ends_with(".service:11"));
    }

    #[test]
    fn a_launchd_job_gives_its_variables_and_command() {
        let job = r#"<?xml version="1.0"?><plist version="1.0"><dict>
            <key>ProgramArguments</key><array><string>/v/python</string><string>-m</string><string>hermes_cli.main</string><string>gateway</string></array>
            <key>EnvironmentVariables</key><dict><key>HERMES_HOME</key><string>/srv/a &amp; b</string></dict></dict></plist>"#;
        let (_, service) = service(&[("Library/LaunchAgents/ai.hermes.gateway.plist", job)]);
        assert_eq!(
            (service.manager, service.env.get("PATH")),
            (ServiceManager::Launchd, Some(launchd::DEFAULT_PATH))
        );
        assert_eq!(home_of(&service).path, Path::new("/srv/a & b"));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_unit_is_read_without_a_panic(text in r#"(\[Service\]|\n|\\|[a-c="' #;%]|é){0,40}"#) {
            unit_file::directives(Path::new("unit"), &text);
            unit_file::environment_file(&text);
        }
    }
}
