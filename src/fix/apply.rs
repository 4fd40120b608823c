//! Applies actions in order: a change to a file through the transaction, and all else as its printed command.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::files::{self, FileEdit, Plan};
use super::plugin::{self, Loading};
use super::{Error, Refusal, Transaction, recheck};
use crate::facts::{ChildOutput, Env, Exit, Home, Os};
use crate::hermes::home;
use crate::proof::OwnProcess;
use crate::remedy::planner::words;
use crate::remedy::shell;
use crate::report::{Action, Change, Class, Shell};
use crate::sys::deadline::Deadline;
use crate::sys::os::Ending;
use crate::sys::{account, child, os};

/// A restart that takes longer waits for something, or has become the gateway itself.
const RESTART_LIMIT: Duration = Duration::from_mins(2);
const INSTALL_LIMIT: Duration = Duration::from_hours(1);
/// Enough for a person to type a password for sudo.
const COMMAND_LIMIT: Duration = Duration::from_mins(5);
/// How much of a failed command's output is shown.
const LAST_LINES: usize = 15;

pub struct Applier {
    home: PathBuf,
    env: Env,
    /// Root has become the home's owner, and cannot go back.
    has_given_up_root: bool,
    /// It begins with the first edit, so that a run that edits nothing leaves no trace.
    transaction: Option<Transaction>,
}

/// What can be applied of one remedy.
pub struct FixStep {
    pub actions: Vec<Action>,
    plan: Plan,
    /// What an install of the plugin would write.
    plugin: Plan,
}

pub enum Applied {
    Edited(PathBuf),
    Ran(String),
    /// So many processes were asked to end.
    Ended(usize),
    InstalledPlugin,
    Loaded(Loading),
    Refused(Refusal),
    Failed {
        command: String,
        why: String,
    },
    /// A restart was tried, and no new gateway was seen.
    NotBack,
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

    /// Leaves out what only a person can do, and what must wait for that. Nothing is written.
    pub fn plan(&self, actions: &[Action], diagnosed_at: Timestamp) -> FixStep {
        let can_run = |action: &&Action| !(action.needs_root() && self.has_given_up_root);
        let mut actions: Vec<_> = actions
            .iter()
            .filter(|action| action.class != Class::Manual)
            .take_while(can_run)
            .cloned()
            .collect();
        let plan = plan_files(&actions, diagnosed_at);
        let plugin = actions
            .iter()
            .find_map(plugin_home)
            .map(|home| plugin::plan_install(&home, &self.env))
            .unwrap_or_default();
        let is_refused = |action: &Action| match action.change {
            Change::InstallPlugin { .. } => !plugin.refusals.is_empty(),
            _ => plan.refusals.iter().any(|refusal| files::file_of(&action.change) == Some(&refusal.path)),
        };
        actions.retain(|action| !is_refused(action));
        FixStep { actions, plan, plugin }
    }

    /// The files among `actions` that cannot be changed now, such as one that was edited since the diagnosis.
    pub fn refusals(actions: &[Action], diagnosed_at: Timestamp) -> Vec<Refusal> {
        plan_files(actions, diagnosed_at).refusals
    }

    /// `actions` in their order, in the parts that [`Self::apply`] takes: one command, or edits that follow each other.
    pub fn batches(actions: &[Action]) -> impl Iterator<Item = &[Action]> {
        actions.chunk_by(|first, second| is_own_file(first) && is_own_file(second))
    }

    /// Applies one batch. The edits of all batches share one backup.
    pub fn apply(&mut self, batch: &[Action]) -> Result<Vec<Applied>, Error> {
        if let Some(home) = batch.first().and_then(plugin_home) {
            return self.install_plugin(&home);
        }
        match batch {
            [Action { change: Change::EndProcesses { proof, .. }, .. }] => {
                Ok(vec![end_processes(proof.get().map_or(&[], Vec::as_slice))])
            }
            [action] if !is_own_file(action) => Ok(vec![self.run(action)]),
            _ => self.edit(batch),
        }
    }

    fn edit(&mut self, actions: &[Action]) -> Result<Vec<Applied>, Error> {
        if let Some(refusal) = actions.iter().find_map(|action| recheck::file(&action.change).err()) {
            return Ok(vec![Applied::Refused(refusal)]);
        }
        let Plan { edits, refusals } = plan_files(actions, Timestamp::MAX);
        if !refusals.is_empty() || edits.is_empty() {
            return Ok(refusals.into_iter().map(Applied::Refused).collect());
        }
        self.transaction()?.apply(&edits)?;
        let mut outcomes: Vec<_> = edits.iter().map(|edit| Applied::Edited(edit.path().to_owned())).collect();
        for action in actions {
            if let Change::WriteDropIn { is_user_unit, .. } = action.change {
                let reload = words(shell::reload_systemd(is_user_unit));
                outcomes.push(self.run_program(reload.join(" "), &reload, COMMAND_LIMIT));
            }
        }
        Ok(outcomes)
    }

    fn install_plugin(&mut self, home: &Home) -> Result<Vec<Applied>, Error> {
        let plan = match plugin::plan_install(home, &self.env).unless_refused() {
            Ok(plan) => plan,
            Err(refusal) => return Ok(vec![Applied::Refused(refusal)]),
        };
        let env = self.env.clone();
        let loadings = plugin::install(home, &env, &plan, self.transaction()?)?;
        Ok([Applied::InstalledPlugin].into_iter().chain(loadings.into_iter().map(Applied::Loaded)).collect())
    }

    fn transaction(&mut self) -> Result<&mut Transaction, Error> {
        Ok(match &mut self.transaction {
            Some(begun) => begun,
            none => none.insert(Transaction::begin(&self.home)?),
        })
    }

    /// Runs the commands of an action as this process's user would type them.
    pub fn run(&self, action: &Action) -> Applied {
        if let Err(refusal) = recheck::file(&action.change) {
            return Applied::Refused(refusal);
        }
        let user = if action.needs_root() { action.user.clone() } else { None };
        let own = Action { user, ..action.clone() };
        let shell = Shell {
            is_powershell: Os::current().uses_powershell,
            is_root: account::is_root(),
            ..Shell::default()
        };
        let line = shell::commands(&own, &shell).join(" && ");
        let limit = match action.change {
            Change::Restart { .. } => RESTART_LIMIT,
            Change::Install { .. } => INSTALL_LIMIT,
            _ => COMMAND_LIMIT,
        };
        // Only Unix has steps that need a shell: those that run as root, and `xattr`.
        let command = match action.change.command() {
            Some(command) if own.user.is_none() => command.to_vec(),
            _ => words(&["/bin/sh", "-c", &line]),
        };
        self.run_program(line, &command, limit)
    }

    pub fn has_changed_files(&self) -> bool {
        self.transaction.as_ref().is_some_and(Transaction::has_changed_files)
    }

    /// `shown` is the command as a person would type it.
    fn run_program(&self, shown: String, command: &[String], limit: Duration) -> Applied {
        let (variables, words) = shell::split_variables(command);
        let mut env = self.env.clone();
        env.extend(variables);
        let output = child::run_in_foreground(words, &env, Deadline::after(limit));
        if output.succeeded() {
            return Applied::Ran(shown);
        }
        Applied::Failed { command: shown, why: failure(&output, limit) }
    }
}

fn failure(output: &ChildOutput, limit: Duration) -> String {
    if output.end == Exit::TimedOut {
        return format!("has not ended after {} minutes, and was left running.", limit.as_secs() / 60);
    }
    let lines: Vec<_> = output.stdout.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(|line| format!("  {line}"));
    [format!("{}.", output.end)].into_iter().chain(last).collect::<Vec<_>>().join("\n")
}

fn end_processes(proofs: &[OwnProcess]) -> Applied {
    let mut ended = 0;
    for process in proofs.iter().filter(|proof| recheck::process(proof, &os::processes())).map(OwnProcess::id)
    {
        match os::end_process(process.pid, Ending::Asked) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Applied::Failed {
                    command: format!("kill {}", process.pid),
                    why: format!("failed: {error}."),
                };
            }
            outcome => ended += usize::from(outcome.is_ok()),
        }
    }
    Applied::Ended(ended)
}

/// The profile that an action installs the plugin in.
fn plugin_home(action: &Action) -> Option<Home> {
    let Change::InstallPlugin { home, profile } = &action.change else { return None };
    Some(home::resolve(&Env::from_iter([("HERMES_HOME", home)]), Some(profile)))
}

fn is_own_file(action: &Action) -> bool {
    files::file_of(&action.change).is_some() && (!action.needs_root() || account::is_root())
}

fn plan_files(actions: &[Action], diagnosed_at: Timestamp) -> Plan {
    let changes: Vec<_> =
        actions.iter().filter(|action| is_own_file(action)).map(|action| &action.change).collect();
    files::plan(&changes, diagnosed_at)
}

impl FixStep {
    pub fn class(&self) -> Class {
        Class::of(&self.actions)
    }

    /// What would happen to each file. It is **not masked**.
    pub fn details(&self) -> Vec<String> {
        let refusal =
            |Refusal { path, reason }: &Refusal| format!("{} will not be changed. {reason}", path.display());
        self.plan
            .edits
            .iter()
            .flat_map(FileEdit::diff)
            .chain(plugin::describe(&self.plugin))
            .chain(self.plan.refusals.iter().chain(self.plugin.refusals.first()).map(refusal))
            .collect()
    }
}

impl Applied {
    pub fn is_done(&self) -> bool {
        matches!(
            self,
            Self::Edited(_) | Self::Ran(_) | Self::Ended(_) | Self::InstalledPlugin | Self::Loaded(_)
        )
    }

    /// A restart that failed may have stopped the gateway.
    pub fn has_changed_something(&self) -> bool {
        matches!(
            self,
            Self::Edited(_) | Self::Ran(_) | Self::Ended(1..) | Self::InstalledPlugin | Self::NotBack
        )
    }
}

impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited(path) => write!(f, "Changed {}.", path.display()),
            Self::Ran(command) => write!(f, "Ran `{command}`."),
            Self::Ended(0) => {
                f.write_str("No process was ended. Each had ended already, or is in use again.")
            }
            Self::Ended(count) => write!(f, "Asked {count} of the processes to end."),
            Self::InstalledPlugin => f.write_str("Installed the plugin."),
            Self::Loaded(loading) => loading.fmt(f),
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Failed { command, why } => write!(f, "`{command}` {why}"),
            Self::NotBack => f.write_str("The gateway did not come back as a new process."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_does_not_end_is_given_up_at_its_limit() {
        let applier = Applier::new(Path::new("/"), &crate::sys::env::current(), false);
        let outcome = applier.run_program("sleep".into(), &words(&["sleep", "3"]), Duration::from_millis(50));
        assert!(outcome.to_string().contains("has not ended"), "{outcome}");
    }
}
