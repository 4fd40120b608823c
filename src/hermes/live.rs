//! The long-running Hermes processes that use a home. Each has caches of its own.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Value, json};

use super::home::Home;
use crate::host::deadline::Deadline;
use crate::host::env::Env;
use crate::host::files;
use crate::host::os::{self, Process};

/// Sources of conversations that are held on this machine, outside any gateway.
pub const LOCAL_PLATFORMS: [&str; 3] = ["cli", "tui", "desktop"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Gateway,
    Dashboard,
    Serve,
    Tui,
    Chat,
}

#[derive(Debug, Clone)]
pub struct Live {
    pub process: Process,
    pub role: Role,
    /// The environment that it started with, or why that cannot be read.
    pub env: Result<Env, String>,
    /// The profile that it was started for. A multiplexing gateway serves others too.
    pub profile: String,
    /// The chat platforms that a gateway serves.
    pub platforms: Vec<String>,
    pub record: Record,
    /// The command lines of what it has started.
    pub descendants: Vec<String>,
    /// The zone of the times that it writes in logs.
    pub time_zone: TimeZone,
}

/// What a gateway says of itself in its pid file, its state file and on its socket.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Record {
    pub pid: Option<i32>,
    pub start_time: Option<u64>,
    pub active_agents: Option<u32>,
    pub code_sha: Option<String>,
    pub supervisor: Option<String>,
    platforms: BTreeMap<String, Value>,
    served_profiles: Value,
}

#[derive(Debug, Clone, Default)]
pub struct Census {
    pub processes: Vec<Live>,
    /// Why the pid file names no running gateway.
    pub dead_record: Option<String>,
    /// A gateway holds the lock, but is not in this process table.
    pub hidden_gateway: bool,
    /// The platforms that the running gateway serves, or else those that the last one did.
    pub platforms: Vec<String>,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Dashboard => "dashboard",
            Self::Serve => "serve backend",
            Self::Tui => "TUI",
            Self::Chat => "terminal chat",
        }
    }
}

impl Live {
    /// Whether conversations from `platform` run in a process of this kind.
    pub fn serves(&self, platform: &str) -> bool {
        match self.role {
            Role::Gateway if self.platforms.is_empty() => !LOCAL_PLATFORMS.contains(&platform),
            Role::Gateway => platform == "cron" || self.platforms.iter().any(|served| served == platform),
            Role::Chat => platform == "cli",
            Role::Dashboard | Role::Serve | Role::Tui => {
                platform != "cli" && LOCAL_PLATFORMS.contains(&platform)
            }
        }
    }
}

fn time_zone(env: Option<&Env>) -> TimeZone {
    let named = |name: &str| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
    let from_file = |path: &str| TimeZone::tzif("local", &files::read(path.as_ref()).ok()?).ok();
    match env.map(|env| env.get("TZ").map(|name| name.trim_start_matches(':'))) {
        Some(Some(name)) => named(name).or_else(|| from_file(name)).unwrap_or(TimeZone::UTC),
        Some(None) => from_file("/etc/localtime").unwrap_or(TimeZone::UTC),
        None => TimeZone::system(),
    }
}

impl Census {
    pub fn take(home: &Home, table: &[Process], deadline: Deadline) -> Self {
        let own = Record::read(&home.path, deadline);
        let mut census = Self { platforms: own.platforms(home, None), ..Self::default() };
        let shared = (home.path != home.root).then(|| Record::read(&home.root, deadline));
        let shared = shared.filter(|record| record.serves(&home.profile));

        for process in table.iter().filter(|process| !process.argv.is_empty()) {
            let record =
                [Some(&own), shared.as_ref()].into_iter().flatten().find(|record| record.describes(process));
            let invocation = Invocation::parse(&process.argv);
            let Some(role) = record.map(|_| Role::Gateway).or(invocation.as_ref().map(|found| found.role))
            else {
                continue;
            };
            let env = starting_environment(process);
            let profile = invocation.and_then(|found| found.profile);
            let its_home = env.as_ref().ok().map(|env| match role {
                Role::Gateway => Home::of_gateway(env, profile.as_deref()),
                _ => Home::resolve(env, profile.as_deref()),
            });
            if record.is_none() && !its_home.as_ref().is_some_and(|its| files::same(&its.path, &home.path)) {
                continue;
            }
            let record = record.cloned().unwrap_or_default();
            let is_shared = shared.as_ref().is_some_and(|shared| shared.describes(process));
            let profile =
                if is_shared { super::home::DEFAULT_PROFILE.to_owned() } else { home.profile.clone() };
            let platforms = record.platforms(home, Some(process.started));
            let time_zone = time_zone(env.as_ref().ok());
            census.processes.push(Live {
                process: process.clone(),
                role,
                env,
                profile,
                platforms,
                record,
                descendants: process.descendants(table).iter().map(|child| child.argv.join(" ")).collect(),
                time_zone,
            });
        }
        // Wrappers and short-lived relatives share a gateway's arguments; its record names the real one.
        if census.processes.iter().any(|live| live.record.pid.is_some()) {
            census.processes.retain(|live| live.role != Role::Gateway || live.record.pid.is_some());
        }
        census.processes.sort_by_key(|live| (live.role != Role::Gateway, live.process.pid));

        if let Some(platforms) = census.gateway().map(|gateway| gateway.platforms.clone()) {
            census.platforms = platforms;
        } else if let Some(pid) = own.pid.filter(|_| home.path.join("gateway.pid").exists()) {
            census.hidden_gateway = os::is_locked(&home.path.join("gateway.lock"));
            let reused = table.iter().any(|process| process.pid == pid && !process.argv.is_empty());
            let fate = if reused { "now belongs to another process" } else { "is gone" };
            census.dead_record = Some(format!("names pid {pid}, which {fate}"));
        }
        census
    }

    pub fn gateway(&self) -> Option<&Live> {
        self.processes.iter().find(|live| live.role == Role::Gateway)
    }
}

fn starting_environment(process: &Process) -> Result<Env, String> {
    // Variables such as LD_PRELOAD are code, and another user's is not run with our rights.
    if process.uid != nix::unistd::geteuid().as_raw() {
        return Err(format!("the process belongs to uid {}", process.uid));
    }
    let env = os::environment(process.pid).map_err(|error| error.to_string())?;
    // setproctitle writes the new title over the memory that the kernel shows.
    let overwritten = env.raw("PATH").is_none() && env.raw("HOME").is_none();
    if overwritten { Err("the process has overwritten it".into()) } else { Ok(env) }
}

impl Record {
    fn read(home: &Path, deadline: Deadline) -> Self {
        let pid_file = match files::json(home.join("gateway.pid")).unwrap_or_default() {
            pid @ Value::Number(_) => json!({"pid": pid}),
            record => record,
        };
        let state: Value = files::json(home.join("gateway_state.json")).unwrap_or_default();
        // Only these two verbs are known to change nothing.
        let answers = ["identify", "status"].map(|verb| ask_socket(home, verb, deadline).unwrap_or_default());
        let mut merged = serde_json::Map::new();
        for part in [state, pid_file].into_iter().chain(answers) {
            if let Value::Object(fields) = part {
                if fields.get("pid") != merged.get("pid") {
                    merged.retain(|name, _| name == "platforms");
                }
                merged.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
            }
        }
        serde_json::from_value(merged.into()).unwrap_or_default()
    }

    fn describes(&self, process: &Process) -> bool {
        let looks_right = || Invocation::parse(&process.argv).is_some() || process.argv == ["hermes"];
        self.pid == Some(process.pid)
            && self.start_time.map_or_else(looks_right, |stamp| process.started_at(stamp))
    }

    fn serves(&self, profile: &str) -> bool {
        let names =
            |entry: &Value| entry == profile || entry["name"] == profile || entry["profile"] == profile;
        self.served_profiles.get(profile).is_some()
            || self.served_profiles.as_array().is_some_and(|all| all.iter().any(names))
    }

    /// The state file keeps entries from earlier runs; `since` leaves those out.
    fn platforms(&self, home: &Home, since: Option<Timestamp>) -> Vec<String> {
        let is_current = |state: &Value| {
            let updated = state["updated_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            since.zip(updated).is_none_or(|(since, updated)| updated >= since)
        };
        let for_secondary = home.path != home.root && self.serves(&home.profile);
        let name = |key: &String| match key.split_once(':') {
            Some((profile, platform)) => (profile == home.profile).then(|| platform.to_owned()),
            None => (!for_secondary).then(|| key.clone()),
        };
        self.platforms
            .iter()
            .filter(|(_, state)| is_current(state))
            .filter_map(|(key, _)| name(key))
            .collect()
    }
}

fn ask_socket(home: &Path, verb: &'static str, deadline: Deadline) -> Option<Value> {
    let relocated = files::text(home.join("gateway.sock.path")).map(|path| path.trim().into());
    let path = relocated
        .into_iter()
        .chain([home.join("gateway.sock")])
        .find(|path: &std::path::PathBuf| path.exists())?;
    deadline.within(Duration::from_secs(1)).wait_for(move || {
        let mut socket = UnixStream::connect(path).ok()?;
        socket.write_all(format!("{}\n", json!({"verb": verb, "id": 1, "protocol": 1})).as_bytes()).ok()?;
        let mut line = String::new();
        BufReader::new(socket.take(files::SIZE_LIMIT)).read_line(&mut line).ok()?;
        serde_json::from_str::<Value>(&line).ok()?.get_mut("result").map(Value::take)
    })?
}

/// A command line that starts a long-running Hermes process.
#[derive(Debug, PartialEq, Eq)]
pub struct Invocation {
    pub role: Role,
    pub profile: Option<String>,
}

impl Invocation {
    pub fn parse(argv: &[String]) -> Option<Self> {
        let name = |word: &String| files::name(word.as_ref()).to_lowercase();
        let is_entry = |word: &String| {
            ["hermes", ".hermes-wrapped", "hermes_cli.main", "gateway.run", "tui_gateway.entry"]
                .contains(&name(word).as_str())
                || word.ends_with("hermes_cli/main.py")
                || (word.contains("hermes_bootstrap") && word.contains("hermes_cli.main"))
        };
        // Python and its flags, then the entry point; a shell or an editor that mentions Hermes is not it.
        let first = argv.first()?;
        let after_python = || argv.iter().skip(1).position(|word| !word.starts_with('-')).map(|at| at + 1);
        let at = if name(first).starts_with("python") {
            after_python()?
        } else {
            (argv.len() > 1).then_some(0)?
        };
        let entry = argv.get(at).filter(|word| is_entry(word))?;

        let (mut profile, mut verbs) = (None, Vec::new());
        let mut words = argv[at + 1..].iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "-p" | "--profile" => profile = words.next().map(str::to_owned),
                "-q" | "--query" | "-z" | "--oneshot" | "-V" | "--version" | "-h" | "--help" => return None,
                "-m" | "--model" | "-s" | "--skills" | "-t" | "--toolsets" | "--provider" | "-r"
                | "--resume" => _ = words.next(),
                _ if word.starts_with("--profile=") => {
                    profile = word.split_once('=').map(|(_, name)| name.to_owned());
                }
                _ if word.starts_with('-') => {}
                _ => verbs.push(word),
            }
        }
        let role = match (entry.as_str(), &verbs[..]) {
            ("gateway.run", _) | (_, ["gateway"] | ["gateway", "run", ..]) => Role::Gateway,
            ("tui_gateway.entry", _) => Role::Tui,
            (_, ["dashboard", ..]) => Role::Dashboard,
            (_, ["serve", ..]) => Role::Serve,
            (_, [] | ["chat", ..]) if !argv.iter().any(|word| word == "--tui") => Role::Chat,
            _ => return None,
        };
        Some(Self { role, profile })
    }
}

/// The variables that differ between two environments, less those that any two shells differ in.
pub fn differences(a: &Env, b: &Env) -> Vec<String> {
    let is_noise = |name: &str| {
        ["_", "PWD", "OLDPWD", "SHLVL", "HERMES_HOME"].contains(&name)
            || ["TERM", "SSH_", "TMUX", "LS_", "XDG_SESSION"].iter().any(|prefix| name.starts_with(prefix))
    };
    let names = a
        .texts()
        .chain(b.texts())
        .map(|(name, _)| name)
        .filter(|name| !is_noise(name) && a.raw(name) != b.raw(name));
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

/// Whether a variable is known to change which browser is used or whether it starts.
pub fn bears_on_browsing(name: &str) -> bool {
    let parts = [
        "BROWSER_",
        "BROWSERBASE",
        "CAMOFOX",
        "FIRECRAWL",
        "PLAYWRIGHT",
        "PUPPETEER",
        "CHROME",
        "_PROXY",
        "DISPLAY",
        "BU_CDP",
    ];
    let whole = [
        "PATH",
        "HOME",
        "TMPDIR",
        "CI",
        "LD_LIBRARY_PATH",
        "LD_PRELOAD",
        "PYTHONPATH",
        "PYTHONHOME",
        "NODE_OPTIONS",
        "HERMES_RUNTIME_DIR",
    ];
    whole.contains(&name) || parts.iter().any(|part| name.to_uppercase().contains(part))
}

/// When the code in `source` last changed, by the files that decide about browsers.
pub fn code_changed(source: &Path) -> Option<Timestamp> {
    let deciding = [
        "hermes_cli/__init__.py",
        "model_tools.py",
        "tools/registry.py",
        "tools/browser_tool.py",
        "tools/browser_use_cli.py",
    ];
    deciding.iter().filter_map(|file| files::modified(&source.join(file))).max()
}

/// The commit that a checkout is at.
pub fn checked_out(source: &Path) -> Option<String> {
    let head = files::text(source.join(".git/HEAD"))?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return Some(head.trim().to_owned()) };
    let packed = || {
        let references = files::text(source.join(".git/packed-refs"))?;
        references.lines().find_map(|line| line.strip_suffix(branch)).map(str::to_owned)
    };
    files::text(source.join(".git").join(branch)).or_else(packed).map(|commit| commit.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(line: &str) -> Option<(Role, Option<String>)> {
        Invocation::parse(&shlex::split(line).unwrap()).map(|found| (found.role, found.profile))
    }

    #[test]
    fn long_running_commands_are_recognised() {
        assert_eq!(role("/v/bin/python3 /u/bin/hermes gateway run"), Some((Role::Gateway, None)));
        assert_eq!(
            role("python -m hermes_cli.main --profile w gateway run --replace"),
            Some((Role::Gateway, Some("w".into())))
        );
        assert_eq!(
            role("python3 -I -c 'import hermes_bootstrap; from hermes_cli.main import main' serve"),
            Some((Role::Serve, None))
        );
        assert_eq!(role("python /s/hermes dashboard --port 9119"), Some((Role::Dashboard, None)));
        assert_eq!(role("python -m tui_gateway.entry"), Some((Role::Tui, None)));
        assert_eq!(role("python /u/bin/hermes -m some-model"), Some((Role::Chat, None)));
    }

    #[test]
    fn bystanders_are_not() {
        for line in [
            "sh -c 'hermes gateway run'",
            "vim hermes",
            "python /u/hermes gateway restart",
            "python /u/hermes chat -q hi",
            "python x.py hermes",
        ] {
            assert_eq!(role(line), None, "{line}");
        }
    }

    #[test]
    fn a_reused_pid_is_not_a_gateway() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), None);
        std::fs::write(folder.path().join("gateway.pid"), r#"{"pid": 7, "start_time": 1000}"#).unwrap();
        let census = |start_stamp| {
            let table = [Process { pid: 7, argv: vec!["hermes".into()], start_stamp, ..Process::default() }];
            Census::take(&home, &table, Deadline::after(Duration::from_secs(30)))
        };
        assert!(census(1000).gateway().is_some());
        assert_eq!(census(9000).dead_record.unwrap(), "names pid 7, which now belongs to another process");
    }

    #[test]
    fn a_gateway_that_serves_several_profiles_is_found_from_each() {
        let folder = tempfile::tempdir().unwrap();
        let state = r#"{"pid": 7, "start_time": 1, "served_profiles": ["default", "w"], "platforms": {"irc": {}, "w:slack": {}}}"#;
        std::fs::write(folder.path().join("gateway_state.json"), state).unwrap();
        let table = [Process { pid: 7, argv: vec!["hermes".into()], start_stamp: 1, ..Process::default() }];
        let platforms = |profile| {
            let home = Home::resolve(&Env::from_iter([("HERMES_HOME", folder.path())]), Some(profile));
            Census::take(&home, &table, Deadline::after(Duration::from_secs(30)))
                .gateway()
                .map(|live| live.platforms.join(","))
        };
        assert_eq!(
            [platforms("default"), platforms("w"), platforms("other")],
            [Some("irc".into()), Some("slack".into()), None]
        );
    }
}
