//! Asks Docker or Podman, through its own client.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::inspection::Inspection;
use crate::facts::{ChildOutput, Container, Env, Exit, NoEntry, Os};
use crate::hermes::service::last_errors;
use crate::sys::child::{self, Child, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::{account, env, files};

const DOCKER: &str = "docker";
const PODMAN: &str = "podman";
pub const ENGINES: [&str; 2] = [DOCKER, PODMAN];

/// What an engine that hangs costs.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);
/// What a restart may take beyond the container's time to stop.
const START_LIMIT: Duration = Duration::from_mins(1);
/// So many ids fit one command line on every system.
const IDS_AT_ONCE: usize = 200;

pub fn installed(env: &Env) -> Vec<&'static str> {
    ENGINES.into_iter().filter(|engine| env::which(env, engine).is_some()).collect()
}

pub(super) fn command(engine: &str) -> Command {
    Command::new(env::which(&env::current(), engine).unwrap_or_else(|| engine.into()))
}

/// Podman sets up its storage when it is first asked anything, so one that was never used is left alone.
pub(super) fn has_been_used(engine: &str, env: &Env) -> bool {
    if engine != PODMAN || !Os::current().has_user_namespaces {
        return true;
    }
    let in_user_folder = |variable, default, name| {
        env.path_in(variable).map_or_else(|| env.home().join(default), Path::to_owned).join(name)
    };
    let places = if account::is_root() {
        ["/var/lib/containers/storage".into(), "/etc/containers/storage.conf".into()]
    } else {
        [
            in_user_folder("XDG_DATA_HOME", ".local/share", "containers/storage"),
            in_user_folder("XDG_CONFIG_HOME", ".config", "containers/storage.conf"),
        ]
    };
    places.iter().any(|place| files::present(place))
        || ["CONTAINERS_STORAGE_CONF", "CONTAINER_HOST"].iter().any(|name| env.get(name).is_some())
}

/// Where the engine is, if that may be another machine. Nothing is contacted.
pub(super) fn remote_endpoint(engine: &str, env: &Env) -> Option<String> {
    let endpoint = if engine == PODMAN {
        env.get("CONTAINER_HOST").or(env.get("CONTAINER_CONNECTION"))?.to_owned()
    } else if let Some(host) = env.get("DOCKER_HOST") {
        host.to_owned()
    } else {
        let output = run(engine, &["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]);
        Some(output.first_line()).filter(|line| line.contains("://"))?.to_owned()
    };
    let is_local = ["unix://", "npipe://", "/"].iter().any(|start| endpoint.starts_with(start));
    if is_local { None } else { Some(endpoint) }
}

/// Every container, running or not. An engine that is not running has none.
pub(super) fn containers(engine: &str) -> Result<Vec<Inspection>, NoEntry> {
    let listed = ask(engine, &["ps", "--all", "--format", r#"{"id":"{{.ID}}"}"#])?;
    let ids: Vec<_> = listed.iter().filter_map(|container| container["id"].as_str()).collect();
    let mut found = Vec::new();
    for ids in ids.chunks(IDS_AT_ONCE) {
        found.extend(inspect(engine, ids)?);
    }
    Ok(found)
}

/// Those of the containers with these names or ids that exist.
fn inspect(engine: &str, names: &[&str]) -> Result<Vec<Inspection>, NoEntry> {
    // Podman would spread a bare `{{json .}}` over many lines.
    let format = r#"{"container": {{json .}} }"#;
    let answers = ask(engine, &[&["container", "inspect", "--format", format], names].concat())?;
    let read = |mut answer: serde_json::Value| {
        let inspection: Inspection = serde_json::from_value(answer["container"].take())
            .inspect_err(|error| log::debug!("{engine} describes a container in an unknown way: {error}"))
            .ok()?;
        Some(inspection.of_engine(engine))
    };
    Ok(answers.into_iter().filter_map(read).collect())
}

pub(super) fn logged_errors(container: &Container) -> Vec<String> {
    let output = run(&container.engine, &["logs", "--tail", "60", &container.id]);
    last_errors(&format!("{}\n{}", output.stdout, output.stderr))
}

pub fn restart(container: &Container) -> ChildOutput {
    let limit = Duration::from_secs(container.stop_time()) + START_LIMIT;
    let mut command = command(&container.engine);
    child::run(command.args(container.restart_arguments()), Guard::None, Deadline::for_cleanup(limit))
}

fn run(engine: &str, arguments: &[&str]) -> ChildOutput {
    child::run(command(engine).args(arguments), Guard::None, Deadline::after(ANSWER_LIMIT))
}

/// The JSON lines that the client prints.
fn ask(engine: &str, arguments: &[&str]) -> Result<Vec<serde_json::Value>, NoEntry> {
    let (deadline, engine) = (Deadline::after(ANSWER_LIMIT), engine.to_owned());
    let Ok(mut client) = Child::spawn(command(&engine).args(arguments), Guard::None) else {
        return Ok(Vec::new());
    };
    let mut answers = Vec::new();
    loop {
        match client.receive(deadline) {
            Ok(answer) => answers.push(answer),
            Err(output) if output.end == Exit::TimedOut => return Err(NoEntry::Silent { engine }),
            Err(output) if is_refusal(&output) => {
                return Err(NoEntry::Refused { engine, error: output.stderr.trim().to_owned() });
            }
            Err(_) => return Ok(answers),
        }
    }
}

fn is_refusal(output: &ChildOutput) -> bool {
    !output.succeeded() && regex!("(?i)permission denied|access is denied").is_match(&output.stderr)
}
