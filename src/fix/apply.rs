//! Applies actions in order: a change to a file through the transaction, and all else as its printed command.

use std::fmt::{self, Write};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::files::{self, FileEdit, Plan};
use super::{Error, Refusal, Transaction};
use crate::facts::{Env, Exit, Os};
use crate::remedy::planner::words;
use crate::remedy::shell;
use crate::report::{Action, Change, Class, Shell};
use crate::sys::deadline::Deadline;
use crate::sys::os::Ending;
use crate::sys::{account, child, os};

/// A restart that takes longer has become the gateway itself.
const RESTART_LIMIT: Duration = Duration::from_mins(2);
const COMMAND_LIMIT: Duration = Duration::from_hours(1);

pub struct Applier {
    home: PathBuf,
    env: Env,
    /// Root has become the home's owner, and cannot go back.
    has_given_up_root: bool,
    /// It begins with the first edit, so that a run that edits nothing leaves no trace.
    transaction: Option<Transaction>,
}

/// What can be applied of one remedy.
pub struct Step {
    pub actions: Vec<Action>,
    plan: Plan,
}

pub enum Applied {
    Edited(PathBuf),
    Ran(String),
    Refused(Refusal),
    Failed { command: String, why: String },
}

impl Applier {
    pub fn new(home: &Path, env: &Env, started_as_root: bool) -> Self {
        let has_given_up_root = started_as_root && !account::is_root();
        // `systemctl --user` needs it.
        let mut env = env.clone();
        let runtime_folder = crate::sys::env::runtime_folder(&env);
        if runtime_folder.exists() {
            env.extend([("XDG_RUNTIME_DIR", runtime_folder)]);
        }
        Self { home: home.to_owned(), env, has_given_up_root, transaction: None }
    }

    /// Leaves out what only a person can do. Nothing is written.
    pub fn plan(&self, mut actions: Vec<Action>, diagnosed_at: Timestamp) -> Step {
        actions.retain(|action| {
            action.class != Class::Manual && !(action.needs_root() && self.has_given_up_root)
        });
        let plan = plan_files(&actions, diagnosed_at);
        let is_refused = |action: &Action| {
            plan.refusals.iter().any(|refusal| files::file_of(&action.change) == Some(&refusal.path))
        };
        actions.retain(|action| !is_refused(action));
        Step { actions, plan }
    }

    /// Edits the files, all under one backup, and then runs the commands.
    pub fn apply(&mut self, actions: &[Action], diagnosed_at: Timestamp) -> Result<Vec<Applied>, Error> {
        let Plan { edits, refusals } = plan_files(actions, diagnosed_at);
        if !edits.is_empty() {
            let transaction = match &mut self.transaction {
                Some(begun) => begun,
                none => none.insert(Transaction::begin(&self.home)?),
            };
            transaction.apply(&edits)?;
        }
        let mut outcomes: Vec<_> = edits.iter().map(|edit| Applied::Edited(edit.path().to_owned())).collect();
        outcomes.extend(refusals.into_iter().map(Applied::Refused));
        for action in actions {
            match &action.change {
                _ if !is_own_file(action) => outcomes.push(self.run(action)),
                Change::WriteDropIn { is_user_unit, .. } => {
                    let reload = words(shell::reload_systemd(*is_user_unit));
                    outcomes.push(Applied::of_command(
                        reload.join(" "),
                        &self.run_program(&reload, COMMAND_LIMIT),
                    ));
                }
                _ => {}
            }
        }
        Ok(outcomes)
    }

    /// Runs the commands of an action as this process's user would type them.
    pub fn run(&self, action: &Action) -> Applied {
        let user = if action.needs_root() { action.user.clone() } else { None };
        let own = Action { user, ..action.clone() };
        let shell = Shell {
            is_powershell: Os::current().uses_powershell,
            is_root: account::is_root(),
            ..Shell::default()
        };
        let line = shell::commands(&own, &shell).join(" && ");
        let limit = if action.is_restart() { RESTART_LIMIT } else { COMMAND_LIMIT };
        // Only Unix has steps that need a shell: those that run as root, and `xattr`.
        let end = match (&action.change, action.change.command()) {
            (Change::EndProcesses { pids }, _) => end_processes(pids),
            (_, Some(command)) if own.user.is_none() => self.run_program(command, limit),
            _ => self.run_program(&words(&["/bin/sh", "-c", &line]), limit),
        };
        Applied::of_command(line, &end)
    }

    pub fn has_changed_files(&self) -> bool {
        self.transaction.as_ref().is_some_and(Transaction::has_changed_files)
    }

    fn run_program(&self, command: &[String], limit: Duration) -> Exit {
        let (variables, words) = shell::split_variables(command);
        let mut env = self.env.clone();
        env.extend(variables);
        child::run_in_foreground(words, &env, Deadline::after(limit))
    }
}

/// A process that has ended by itself since is no failure.
fn end_processes(pids: &[i32]) -> Exit {
    let refusal = pids
        .iter()
        .filter_map(|&pid| os::end_process(pid, Ending::Asked).err())
        .find(|error| error.kind() == io::ErrorKind::PermissionDenied);
    refusal.map_or(Exit::Exited(0), |error| Exit::NotStarted(error.to_string()))
}

fn is_own_file(action: &Action) -> bool {
    files::file_of(&action.change).is_some() && (!action.needs_root() || account::is_root())
}

fn plan_files(actions: &[Action], diagnosed_at: Timestamp) -> Plan {
    let changes: Vec<_> =
        actions.iter().filter(|action| is_own_file(action)).map(|action| &action.change).collect();
    files::plan(&changes, diagnosed_at)
}

impl Step {
    /// That of its least safe action. With nothing to apply, it is a step for a person.
    pub fn class(&self) -> Class {
        self.actions.iter().map(|action| action.class).max().unwrap_or(Class::Manual)
    }

    /// What would happen to each file. It is **not masked**.
    pub fn details(&self) -> String {
        let mut details: String = self.plan.edits.iter().map(FileEdit::diff).collect();
        for Refusal { path, reason } in &self.plan.refusals {
            let _ = writeln!(details, "{} will not be changed. {reason}", path.display());
        }
        details
    }
}

impl Applied {
    fn of_command(command: String, end: &Exit) -> Self {
        match end {
            Exit::Exited(0) => Self::Ran(command),
            Exit::TimedOut => Self::Failed { command, why: "has not ended, and was left running".into() },
            _ => Self::Failed { command, why: end.to_string() },
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self, Self::Edited(_) | Self::Ran(_))
    }
}

impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited(path) => write!(f, "Changed {}.", path.display()),
            Self::Ran(command) => write!(f, "Ran `{command}`."),
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Failed { command, why } => write!(f, "`{command}` {why}."),
        }
    }
}
