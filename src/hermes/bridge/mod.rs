//! A fresh Hermes process that answers questions: the Rust half of `python/`.

mod private_home;

use std::path::{Path, PathBuf};
use std::{fs, io};

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::install;
use crate::facts::{BridgeError, ChildOutput, ChildRun, Env, Home, Install};
use crate::sys::child::Child;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/hermes/bridge/python");

/// The Hermes process to imitate.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub install: &'a Install,
    pub home: &'a Home,
    pub env: &'a Env,
    pub as_gateway: bool,
}

pub struct Bridge {
    child: Child,
    /// Writable by the probe, and private to it.
    pub folder: PathBuf,
    requests: u64,
    /// What Hermes ran while answering the latest request.
    pub spawns: Vec<ChildRun>,
    /// `AGENT_BROWSER_ARGS` as Hermes last gave it to the helper.
    pub helper_args: Option<String>,
}

impl Bridge {
    /// Starts Hermes's interpreter. It loads Hermes while the caller gets on with other things.
    pub fn start(start: Start<'_>, workspace: &Workspace) -> Result<Self, BridgeError> {
        match install::unprivileged_owner(start.install).filter(|_| nix::unistd::geteuid().is_root()) {
            Some(uid) => Err(BridgeError::ForeignCode(uid)),
            None => Self::spawn(start, workspace)
                .map_err(|error| BridgeError::Ended(ChildOutput::not_started(&error))),
        }
    }

    fn spawn(Start { install, home, env, as_gateway }: Start<'_>, workspace: &Workspace) -> io::Result<Self> {
        let folder = workspace.folder()?;
        let (code, root) = (folder.join("code"), folder.join("home"));
        unpack(&PYTHON, &code)?;
        let private_home = private_home::create(home, &root)?;

        let mut command = workspace.command(&install.python, env);
        command.args(install.isolated.then_some("-I")).arg("-B").arg(&code).env("HERMES_HOME", private_home);
        let mut child = Child::spawn(&mut command)?;
        child.send(&json!({
            "workspace": folder.parent().map(Path::to_string_lossy),
            "folder": folder.to_string_lossy(),
            "source": install.source.as_deref().map(Path::to_string_lossy),
            "as_gateway": as_gateway,
            "aliases": [[root.to_string_lossy(), home.root.to_string_lossy()]],
            "restraints": Value::from_iter(workspace.guard_variables(env)),
        }));
        Ok(Self { child, folder, requests: 0, spawns: Vec::new(), helper_args: None })
    }

    /// Sends a request without waiting for the reply.
    pub fn request(&mut self, op: &str, args: &Value) {
        self.requests += 1;
        self.spawns.clear();
        self.child.send(&json!({"id": self.requests, "op": op, "args": args}));
    }

    /// The reply to the latest request.
    pub fn reply<T: DeserializeOwned>(&mut self, deadline: Deadline) -> Result<T, BridgeError> {
        loop {
            let mut message = self.child.receive(deadline).map_err(BridgeError::Ended)?;
            if let Some(spawn) = message.get("spawn") {
                self.spawns.extend(serde::Deserialize::deserialize(spawn));
            } else if let Some(args) = message.get("helper_args") {
                self.helper_args = args.as_str().map(str::to_owned);
            } else if message["id"] == self.requests {
                return match message["error"].as_str() {
                    Some(error) => Err(BridgeError::Raised(error.to_owned())),
                    None => serde_json::from_value(message["reply"].take())
                        .map_err(|_| BridgeError::Raised("Hermes's answer has an unexpected shape".into())),
                };
            }
        }
    }

    pub fn ask<T: DeserializeOwned>(
        &mut self,
        op: &str,
        args: &Value,
        deadline: Deadline,
    ) -> Result<T, BridgeError> {
        self.request(op, args);
        self.reply(deadline)
    }
}

fn unpack(embedded: &Dir<'_>, into: &Path) -> io::Result<()> {
    fs::create_dir_all(into.join(embedded.path()))?;
    embedded.files().try_for_each(|file| fs::write(into.join(file.path()), file.contents()))?;
    embedded.dirs().try_for_each(|inner| unpack(inner, into))
}
