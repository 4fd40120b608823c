//! The bridge to a fresh Hermes process, which answers questions and calls tools: the Rust half of `python/`.

mod private_home;
pub mod request;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::private_home::CODE_IN_HOME;
use self::request::{CloseSession, LoadTools, Request};
use super::{config, install};
use crate::facts::{
    BridgeError, CallNotes, ChildOutput, ChildRun, Env, Home, Install, NAME_TABLE, Restrictions, Settings,
    Started,
};
use crate::sys::child::{Child, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::guard_variables::guard_variables;
use crate::sys::workspace::Workspace;
use crate::sys::{account, files, os};

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/hermes/bridge/python");

const PRIVATE_HOME: &str = "home";
const CLOSE_LIMIT: Duration = Duration::from_secs(10);

/// The Hermes process to imitate.
#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub install: &'a Install,
    pub home: &'a Home,
    /// The profile that the process was started for.
    pub launch_home: &'a Home,
    pub env: &'a Env,
    /// The settings of `home`, as the doctor reads them.
    pub settings: &'a Settings,
    pub restrictions: &'a Restrictions,
    pub as_gateway: bool,
}

pub struct Bridge {
    child: Child,
    /// Its working folder, which is private to it.
    pub folder: PathBuf,
    /// The Hermes home that its private copy stands for.
    real_root: PathBuf,
    requests: u64,
    /// What Hermes ran while it answered the latest request.
    pub child_runs: Vec<ChildRun>,
    pub notes: CallNotes,
    /// Present while a provider's session is open. It is told whether that was closed.
    session_closed: Option<mpsc::Sender<Result<bool, BridgeError>>>,
}

/// A line from the bridge.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    Answer {
        id: u64,
        result: Result<Value, BridgeError>,
    },
    ChildRun(ChildRun),
    HelperArgs(Option<String>),
    Started(Started),
    /// The bridge could not be set up, and has ended.
    Fatal(BridgeError),
}

impl Bridge {
    /// Starts a Hermes that only answers questions. It loads while the caller does other things.
    pub fn for_questions(spec: Spec<'_>, workspace: &Workspace) -> Result<Self, BridgeError> {
        Self::start(spec, workspace.guard(), workspace)
    }

    /// Starts a Hermes that may launch a browser. It confines itself, and all its other children.
    pub fn for_browsing(spec: Spec<'_>, workspace: &Workspace) -> Result<Self, BridgeError> {
        let mut bridge = Self::start(spec, Guard::None, workspace)?;
        // Nothing waits for the reply. If this fails, `prepare` fails in the same way.
        bridge.send(&LoadTools {});
        Ok(bridge)
    }

    /// A file that this Hermes has written in its private home. Its replies name it by its place in the real one.
    pub fn saved_text(&self, named: &Path) -> Option<String> {
        let root = files::real(&self.folder.join(PRIVATE_HOME));
        let path = files::real(&root.join(named.strip_prefix(&self.real_root).ok()?));
        if path.starts_with(&root) { files::text(path) } else { None }
    }

    fn start(spec: Spec<'_>, guard: Guard<'_>, workspace: &Workspace) -> Result<Self, BridgeError> {
        if account::is_root()
            && let Some(uid) = install::unprivileged_owner(spec.install)
        {
            return Err(BridgeError::ForeignCode(uid));
        }
        Self::spawn(spec, guard, workspace).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied if spec.install.is_packaged() => BridgeError::PythonRefused,
            _ => BridgeError::Ended(ChildOutput::not_started(&error)),
        })
    }

    fn spawn(spec: Spec<'_>, guard: Guard<'_>, workspace: &Workspace) -> io::Result<Self> {
        let folder = workspace.folder()?;
        let (code, root) = (folder.join("code"), folder.join(PRIVATE_HOME));
        files::unpack(&PYTHON, &code)?;
        let mut missing_links = private_home::MissingLinks::new();
        let launch_home = private_home::create(spec.launch_home, &root, &mut missing_links)?;
        let serves_other = spec.home.path != spec.launch_home.path;
        let served_home =
            serves_other.then(|| private_home::create(spec.home, &root, &mut missing_links)).transpose()?;

        let mut command = workspace.command(&spec.install.python, spec.env);
        command.args(spec.install.isolated.then_some("-I")).arg("-B").arg(&code);
        command.env("HERMES_HOME", launch_home).current_dir(&folder);
        let mut child = Child::spawn(&mut os::restricted(command, spec.restrictions), guard)?;
        let guard_variables = guard_variables(workspace.root(), spec.env);
        let exported = config::load(spec.launch_home, spec.env).env;
        let loaded = exported.texts().filter(|(name, value)| spec.env.raw(name) != Some(value));
        child.send(&json!({
            "names": *NAME_TABLE,
            "debug": log::log_enabled!(log::Level::Debug),
            "workspace": workspace.root().to_string_lossy(),
            "folder": folder.to_string_lossy(),
            "source": spec.install.source.as_deref().map(Path::to_string_lossy),
            "as_gateway": spec.as_gateway,
            "served_home": served_home.as_deref().map(Path::to_string_lossy),
            "private_root": root.to_string_lossy(),
            "real_root": spec.home.root.to_string_lossy(),
            "missing_links": missing_links,
            "dotenv_variables": loaded.collect::<Value>(),
            "moved_variables": real_values(spec.launch_home, &exported),
            "guard_variables": Value::from_iter(guard_variables),
            "config": spec.settings.own.config.root.to_json(),
            "managed_config": spec.settings.managed.config.root.to_json(),
        }));
        Ok(Self {
            child,
            folder,
            real_root: spec.home.root.clone(),
            requests: 0,
            child_runs: Vec::new(),
            notes: CallNotes::default(),
            session_closed: None,
        })
    }

    pub fn ask<R: Request>(&mut self, request: &R, deadline: Deadline) -> Result<R::Answer, BridgeError> {
        self.send(request);
        self.receive::<R>(deadline)
    }

    /// Sends a request without waiting for the answer.
    pub fn send<R: Request>(&mut self, request: &R) {
        log::debug!("{}: asked for {}", self.folder.display(), R::NAME);
        self.requests += 1;
        self.child_runs.clear();
        self.child.send(&json!({"id": self.requests, "op": R::NAME, "args": request}));
    }

    /// The answer to the latest request. After a time-out it can be called again.
    pub fn receive<R: Request>(&mut self, deadline: Deadline) -> Result<R::Answer, BridgeError> {
        loop {
            match parse(self.child.receive(deadline).map_err(BridgeError::Ended)?)? {
                Message::Answer { id, result } if id == self.requests => return parse(result?),
                // Nothing waits for this one any more.
                Message::Answer { .. } => {}
                Message::ChildRun(run) => self.child_runs.push(run),
                Message::HelperArgs(args) => self.notes.helper_args = args,
                Message::Started(started) => self.notes.started.push(started),
                Message::Fatal(error) => return Err(error),
            }
        }
    }

    /// Closes the provider's session when the bridge is dropped, however that comes about.
    pub fn close_session_on_drop(&mut self) -> mpsc::Receiver<Result<bool, BridgeError>> {
        let (sender, receiver) = mpsc::channel();
        self.session_closed = Some(sender);
        receiver
    }
}

/// serde's error names the key. It may also quote a value, which could be a secret.
fn parse<T: DeserializeOwned>(message: Value) -> Result<T, BridgeError> {
    serde_json::from_value(message).map_err(|error| {
        BridgeError::UnexpectedAnswer(
            regex!(r#"string ".*""#).replace(&error.to_string(), "string").into_owned(),
        )
    })
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if let Some(closed) = self.session_closed.take() {
            let _ = closed.send(self.ask(&CloseSession {}, Deadline::for_cleanup(CLOSE_LIMIT)));
        }
        for line in self.child.errors().lines() {
            log::debug!("{}: Hermes printed: {line}", self.folder.display());
        }
    }
}

/// What the variables that the doctor moves would hold in a real Hermes.
fn real_values(home: &Home, env: &Env) -> Value {
    let mut env = env.clone();
    if home.path != home.root {
        env.set("HERMES_HOME", &home.path);
    }
    ["HERMES_HOME", "XDG_CACHE_HOME", "CHROME_CONFIG_HOME"]
        .into_iter()
        .map(|name| (name, env.raw(name)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Vision;

    #[test]
    fn an_answer_with_a_renamed_key_is_an_error_that_names_it() {
        let error = |answer| parse::<Vision>(answer).unwrap_err().to_string();
        assert!(error(json!({"provider": "a"})).contains("missing field `is_main_model`"));
        assert!(
            error(json!({"provider": "a", "is_main_model": true, "name": "b"}))
                .contains("unknown field `name`")
        );
        assert!(!error(json!({"provider": "a", "is_main_model": "plum"})).contains("plum"));
    }
}
