//! Folds the changes to files into one planned edit for each file. Planning writes nothing.

use std::fs;
use std::path::{self, Path, PathBuf};

use jiff::Timestamp;

use super::edit::Format;
use super::state::{self, Contents, FileChange, State};
use super::{Reason, Refusal, edited};
use crate::report::Change;
use crate::sys::files;
use crate::sys::replace::{self, Owner};

const SETTINGS_MODE: u32 = 0o600;
/// systemd warns about a unit file that not everyone can read.
const DROP_IN_MODE: u32 = 0o644;
const OWNER_MAY_RUN: u32 = 0o100;

/// A file that already is as the changes want it is in neither list.
#[derive(Debug, Default)]
pub struct Plan {
    pub edits: Vec<FileEdit>,
    /// If one change to a file is refused, none of that file's changes is planned.
    pub refusals: Vec<Refusal>,
}

#[derive(Debug, Clone)]
pub struct FileEdit {
    /// As the first change to this file names it.
    named: PathBuf,
    pub(super) step: FileChange,
}

/// Changes that are not about a file are passed over.
pub fn plan(changes: &[&Change], diagnosed_at: Timestamp) -> Plan {
    let mut plan = Plan::default();
    for group in group_by_file(changes) {
        match group.step(diagnosed_at) {
            Ok(Some(step)) => plan.edits.push(FileEdit { named: group.named, step }),
            Ok(None) => {}
            Err(reason) => plan.refusals.push(Refusal { path: group.named, reason }),
        }
    }
    plan
}

/// Plans the removal of files that the doctor itself has written. A link goes, and not what it leads to.
pub(super) fn plan_removal(paths: &[PathBuf]) -> Plan {
    let mut plan = Plan::default();
    for named in paths {
        plan.record(named, whole_step(in_real_folder(named), None, |_, _| Ok(State::Missing)));
    }
    plan
}

impl Plan {
    /// For changes that make sense only together.
    pub fn unless_refused(mut self) -> Result<Self, Refusal> {
        self.refusals.pop().map_or(Ok(self), Err)
    }

    /// Plans a change that no [`Change`] describes. `change` gets what is at the file's real path, and that path.
    pub(super) fn add(
        &mut self,
        named: &Path,
        format: Option<Format>,
        change: impl FnOnce(State, &Path) -> Result<State, Reason>,
    ) {
        self.record(named, whole_step(link_target(named), format, change));
    }

    fn record(&mut self, named: &Path, step: Result<FileChange, Reason>) {
        match step {
            Ok(step) if step.after == step.before => {}
            Ok(step) => self.edits.push(FileEdit { named: named.to_owned(), step }),
            Err(reason) => self.refusals.push(Refusal { path: named.to_owned(), reason }),
        }
    }
}

fn whole_step(
    path: PathBuf,
    format: Option<Format>,
    change: impl FnOnce(State, &Path) -> Result<State, Reason>,
) -> Result<FileChange, Reason> {
    let before = State::read(&path)?;
    let after = change(before.clone(), &path)?;
    if after != before {
        after.check_writable(&path)?;
    }
    Ok(FileChange { new_folders: replace::missing_folders(&path).len(), path, before, after, format })
}

/// The file that a change is about, if it is one that [`plan`] handles.
pub fn file_of(change: &Change) -> Option<&Path> {
    change.file().map(Path::new)
}

impl FileEdit {
    /// The path that the change gave.
    pub fn path(&self) -> &Path {
        &self.named
    }

    /// The settings that go and those that come, **not masked**. It is empty unless text is written.
    ///
    /// No line of the file is shown as it is, because a comment or a neighbour on it may be a secret.
    pub fn diff(&self) -> Vec<String> {
        let Some(format) = self.step.format else { return Vec::new() };
        let (old, new) =
            (format.settings(self.step.before.bytes()), format.settings(self.step.after.bytes()));
        let name = self.named.to_string_lossy();
        let old_name = if self.step.before == State::Missing { "/dev/null" } else { &name };
        let gone = old.iter().filter(|line| !new.contains(line)).map(|line| format!("-{line}"));
        let added = new.iter().filter(|line| !old.contains(line)).map(|line| format!("+{line}"));
        [format!("--- {old_name}"), format!("+++ {name}")].into_iter().chain(gone).chain(added).collect()
    }

    /// Refuses if the file is no longer the one that was planned for.
    pub(super) fn check(&self) -> Result<(), Reason> {
        let leads_there = matches!(self.step.after, State::Missing | State::Link { .. })
            || link_target(&self.named) == self.step.path;
        if !leads_there || self.step.current()? != self.step.before {
            return Err(Reason::ChangedSincePlan);
        }
        self.step.after.check_writable(&self.step.path)
    }
}

/// The changes to one file, by whatever names they reach it.
struct Group<'a> {
    named: PathBuf,
    target: PathBuf,
    changes: Vec<&'a Change>,
}

fn group_by_file<'a>(changes: &[&'a Change]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    for &change in changes {
        let Some(named) = file_of(change) else { continue };
        let is_about_the_name = matches!(change, Change::RemoveLock { .. } | Change::MakeLink { .. });
        let target = if is_about_the_name { in_real_folder(named) } else { link_target(named) };
        match groups.iter_mut().find(|group| group.target == target) {
            Some(group) => group.changes.push(change),
            None => groups.push(Group { named: named.to_owned(), target, changes: vec![change] }),
        }
    }
    groups
}

impl Group<'_> {
    fn step(&self, diagnosed_at: Timestamp) -> Result<Option<FileChange>, Reason> {
        let path = self.target.clone();
        let is_mode_only = self.changes.iter().all(|change| matches!(change, Change::MakeExecutable { .. }));
        let before = if is_mode_only { State::read_mode(&path)? } else { State::read(&path)? };
        let after =
            self.changes.iter().try_fold(before.clone(), |state, change| changed(state, change, &path))?;
        if after == before {
            return Ok(None);
        }
        let format = self.changes.iter().find_map(|change| Format::edited_by(change));
        let step =
            FileChange { new_folders: replace::missing_folders(&path).len(), path, before, after, format };
        self.check(&step, diagnosed_at)?;
        Ok(Some(step))
    }

    fn check(&self, step: &FileChange, diagnosed_at: Timestamp) -> Result<(), Reason> {
        if state::is_managed(&self.named) {
            return Err(Reason::Managed);
        }
        step.after.check_writable(&step.path)?;
        let makes_folders =
            |change: &&Change| matches!(change, Change::WriteDropIn { .. } | Change::MakeLink { .. });
        if step.new_folders > 0 && !self.changes.iter().any(makes_folders) {
            return Err(Reason::FolderMissing);
        }
        let written = fs::symlink_metadata(&step.path).ok().and_then(|found| replace::last_written(&found));
        if written.is_some_and(|written| written > diagnosed_at) {
            return Err(Reason::ChangedSinceDiagnosis);
        }
        Ok(())
    }
}

pub(super) fn changed(state: State, change: &Change, path: &Path) -> Result<State, Reason> {
    match (change, state) {
        (Change::RemoveLock { .. }, _) => Ok(State::Missing),
        (Change::MakeLink { target, .. }, State::Missing | State::Link { .. }) => {
            Ok(State::Link { target: target.into() })
        }
        (Change::MakeLink { .. }, _) => Err(Reason::InTheWay),
        (Change::MakeExecutable { .. }, State::Missing) => Err(Reason::Missing),
        (Change::MakeExecutable { .. }, State::Mode { mode }) => {
            Ok(State::Mode { mode: mode | OWNER_MAY_RUN })
        }
        (Change::MakeExecutable { .. }, State::File { contents, mode, owner }) => {
            Ok(State::File { contents, mode: mode | OWNER_MAY_RUN, owner })
        }
        (_, State::File { contents, mode, owner }) => {
            Ok(State::File { contents: Contents(edited(&contents.0, change)?), mode, owner })
        }
        (_, State::Missing) => created(change, path),
        (_, State::Link { .. } | State::Mode { .. }) => Err(Reason::NotRegular),
    }
}

fn created(change: &Change, path: &Path) -> Result<State, Reason> {
    let bytes = edited(&[], change)?;
    if bytes.is_empty() {
        return Ok(State::Missing);
    }
    let mode = if matches!(change, Change::WriteDropIn { .. }) { DROP_IN_MODE } else { SETTINGS_MODE };
    Ok(State::File { contents: Contents(bytes), mode, owner: Owner::for_new(path) })
}

/// Where `path` leads, whether or not a file is there.
fn link_target(path: &Path) -> PathBuf {
    in_real_folder(files::link_chain(path).last().map_or(path, PathBuf::as_path))
}

/// `path` made absolute, with the links among its folders resolved.
fn in_real_folder(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve =
        |folder: &Path| Some(dunce::canonicalize(folder).ok()?.join(path.strip_prefix(folder).ok()?));
    path.ancestors().skip(1).find_map(resolve).unwrap_or_else(|| path.clone())
}
