//! Reads the caches of a running Hermes from its memory: the Rust half of `python/`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::json;

use crate::facts::{Env, HermesProcess, Memory, NAME_TABLE, NotInspected, PLUGIN_NAME, file_name};
use crate::hermes::config;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{account, child, files, os};

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/hermes/process/python");

const LIMIT: Duration = Duration::from_secs(10);

/// The only variables whose values are read. None of them is a key.
pub const VARIABLES: [&str; 22] = [
    "AGENT_BROWSER_ARGS",
    "AGENT_BROWSER_CDP",
    "AGENT_BROWSER_CHROME_FLAGS",
    "AGENT_BROWSER_CONFIG",
    "AGENT_BROWSER_ENGINE",
    "AGENT_BROWSER_EXECUTABLE_PATH",
    "AGENT_BROWSER_HEADED",
    "AGENT_BROWSER_PROFILE",
    "AGENT_BROWSER_PROXY",
    "ALL_PROXY",
    "BROWSER_CDP_URL",
    "CAMOFOX_URL",
    "DISPLAY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LD_LIBRARY_PATH",
    "PATH",
    "PLAYWRIGHT_BROWSERS_PATH",
    "TMPDIR",
    "all_proxy",
    "http_proxy",
    "https_proxy",
];

/// Memory that was opened while the doctor was still root. It stays readable afterwards.
#[derive(Default)]
pub struct OpenedMemory(BTreeMap<i32, File>);

impl OpenedMemory {
    pub fn of_all_hermes_processes() -> Self {
        let table = os::processes();
        let pids =
            table.iter().filter(|process| super::looks_like_hermes(process)).map(|process| process.pid);
        Self(pids.filter_map(|pid| Some((pid, os::open_memory(pid).ok()?))).collect())
    }

    fn get(&self, pid: i32) -> Result<File, NotInspected> {
        self.0.get(&pid).and_then(|file| file.try_clone().ok()).map_or_else(|| os::open_memory(pid), Ok)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Memory(Box<Memory>),
    Error(String),
}

/// The reader runs under the process's own Python, so that both lay their objects out alike.
pub fn read(
    process: &HermesProcess,
    opened: &OpenedMemory,
    workspace: &Workspace,
    deadline: Deadline,
) -> Result<Memory, NotInspected> {
    let failed = |error: io::Error| NotInspected::Failed(error.to_string());
    let (pid, env) = (process.pid(), process.env.as_ref().map_err(|why| NotInspected::Failed(why.clone()))?);
    let memory = opened.get(pid)?;
    let python = os::executable_of(pid).map_err(failed)?;
    if account::is_root() && files::owner(&python) != Some(0) {
        return Err(NotInspected::Failed(
            "its Python belongs to another user, and is not run as root".into(),
        ));
    }
    let code = workspace.folder().map_err(failed)?;
    files::unpack(&PYTHON, &code).map_err(failed)?;

    let needed: Env = ["LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT"]
        .iter()
        .filter_map(|name| Some((name, env.raw(name)?)))
        .collect();
    let names = json!({"memory": NAME_TABLE["memory"], "attributes": NAME_TABLE["attributes"]});
    let request = json!({"pid": pid, "maps": os::mapped_files(pid), "variables": VARIABLES, "names": names, "plugins": disabled_plugins(process, env)});
    let mut command = workspace.command(python, &needed);
    command.args(["-I", "-S", "-B"]).arg(code).arg(request.to_string());
    let output =
        child::run_with_input(&mut command, memory.into(), workspace.guard(), deadline.within(LIMIT));
    match serde_json::from_str(&output.stdout) {
        Ok(Reply::Memory(memory)) => Ok(with_helper_checked(*memory)),
        Ok(Reply::Error(why)) => Err(NotInspected::Failed(why)),
        Err(_) => Err(NotInspected::Failed(format!("the reader {}", output.end))),
    }
}

/// The plugins in the home that a fresh process would not load. The doctor's own refuses no call.
pub fn disabled_plugins(process: &HermesProcess, env: &Env) -> Vec<String> {
    let settings = config::load(&process.home, env);
    let is_disabled = |name: &&str| name != &PLUGIN_NAME && !settings.enables_plugin(name);
    if settings.config_edited() <= Some(process.started()) {
        return Vec::new();
    }
    let folders = files::entries(process.home.path.join("plugins"));
    let names = folders.iter().map(|folder| file_name(folder));
    names.filter(is_disabled).map(str::to_owned).collect()
}

pub fn with_helper_checked(mut memory: Memory) -> Memory {
    if let Some(helper) = &mut memory.helper {
        let path = helper.command.as_deref().map(Path::new).filter(|path| path.is_absolute());
        helper.is_gone = path.is_some_and(|path| !files::is_executable(path));
    }
    memory
}
