//! The private folder and the processes of one run. Both are gone when the run ends.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::child::{self, Guard};
use super::deadline::Deadline;
use super::guard_variables::{MARKER, guard_variables};
use super::{access, account, files, os};
use crate::facts::{ChildOutput, Env, Process, file_name};

const PREFIX: &str = "hb-";
/// A run holds a lock on this file in its folder for as long as it lives.
const LOCK: &str = "run.lock";
/// Socket paths grow from the workspace's, and the kernel allows them 103 bytes.
const LONGEST_PARENT: usize = 28;
/// Enough for several browser profiles.
const SPACE_WANTED: u64 = 128 << 20;

pub struct Workspace {
    root: PathBuf,
    folders: AtomicUsize,
    /// What ran before the doctor started anything.
    earlier: Vec<Process>,
    _lock: File,
}

impl Workspace {
    /// Also removes what killed runs left.
    pub fn create() -> io::Result<Self> {
        let parents = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        parents.iter().flat_map(files::entries).filter(|folder| is_abandoned(folder)).for_each(|folder| {
            end_processes(Signal::SIGKILL, || users_of(&folder));
            remove(&folder);
        });
        let private = fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(best_of(&parents))?;
        // The file is locked before it gets its name, so no other run sees it unlocked.
        let lock = tempfile::NamedTempFile::new_in(folder.path())?;
        lock.as_file().lock()?;
        let lock = lock.persist(folder.path().join(LOCK))?;
        os::adopt_orphans();
        Ok(Self { root: folder.keep(), folders: AtomicUsize::new(0), earlier: os::processes(), _lock: lock })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The process table as it was before this run added to it.
    pub fn earlier_processes(&self) -> &[Process] {
        &self.earlier
    }

    /// A new empty folder with a short name.
    pub fn folder(&self) -> io::Result<PathBuf> {
        let folder = self.root.join(self.folders.fetch_add(1, Ordering::Relaxed).to_string());
        fs::DirBuilder::new().mode(0o700).create(&folder)?;
        Ok(folder)
    }

    /// A command with the environment `env`, made to keep its files in the workspace.
    ///
    /// The working folder matters: agent-browser obeys a config file that it finds there.
    pub fn command(&self, program: impl AsRef<OsStr>, env: &Env) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(env.iter()).envs(guard_variables(&self.root, env));
        command
    }

    /// The guard for every child but the browser under test.
    pub fn guard(&self) -> Guard<'_> {
        Guard::WritesOnlyIn(&self.root)
    }

    /// Runs a command under [`Self::guard`].
    pub fn run(&self, command: &mut Command, deadline: Deadline) -> ChildOutput {
        child::run(command, self.guard(), deadline)
    }

    /// The processes that this run started and that have not been reaped.
    pub fn processes(&self) -> Vec<Process> {
        let identity = |process: &Process| (process.pid, process.start_stamp);
        let earlier: HashSet<_> = self.earlier.iter().map(identity).collect();
        let mut rest = os::processes();
        rest.retain(|process| !earlier.contains(&identity(process)));
        // Where orphans cannot be adopted, a daemon is no longer a descendant.
        let has_escaped = |process: &Process| !os::ADOPTS_ORPHANS && uses_workspace(process, &self.root);
        let mut family = HashSet::from([Pid::this().as_raw()]);
        let mut ours = Vec::new();
        loop {
            let next: Vec<_> =
                rest.extract_if(.., |p| family.contains(&p.parent) || has_escaped(p)).collect();
            if next.is_empty() {
                return ours;
            }
            family.extend(next.iter().map(|process| process.pid));
            ours.extend(next);
        }
    }

    /// Asks this run's processes to exit, for those that have a profile to close properly.
    pub fn terminate_processes(&self) {
        end_processes(Signal::SIGTERM, || self.processes());
    }

    /// Ends every process of this run and removes its folder.
    pub fn clear(&self) {
        end_processes(Signal::SIGKILL, || self.processes());
        remove(&self.root);
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.clear();
    }
}

/// The first folder with room, so that a full temporary folder is a finding and not the run's end.
fn best_of(parents: &[PathBuf; 4]) -> &Path {
    let fits = |parent: &&PathBuf| {
        parent.is_absolute()
            && parent.as_os_str().len() <= LONGEST_PARENT
            && files::is_writable_folder(parent)
    };
    let has_room = |parent: &&PathBuf| access::free_space(parent).is_none_or(|free| free >= SPACE_WANTED);
    let roomiest = || parents.iter().filter(fits).max_by_key(|parent| access::free_space(parent));
    parents.iter().filter(fits).find(has_room).or_else(roomiest).unwrap_or(&parents[0])
}

/// Whether `folder` is the workspace of one of this user's runs that no longer lives.
fn is_abandoned(folder: &Path) -> bool {
    /// No run lasts longer, whatever its `--timeout`.
    const LONGEST_RUN: Duration = Duration::from_hours(2);
    let is_ours = || !folder.is_symlink() && files::owner(folder) == Some(account::current_uid());
    if !(file_name(folder).starts_with(PREFIX) && is_ours()) {
        return false;
    }
    if let Ok(lock) = files::open(&folder.join(LOCK)) {
        return lock.try_lock().is_ok();
    }
    // Release 0.1.0 took no lock.
    let code = files::entries(folder).into_iter().map(|inner| inner.join("code/doctor_probe"));
    code.filter_map(|code| code.metadata().ok()?.modified().ok()?.elapsed().ok()).any(|age| age > LONGEST_RUN)
}

fn users_of(workspace: &Path) -> Vec<Process> {
    let is_own =
        |process: &Process| process.uid == account::current_uid() && process.pid != Pid::this().as_raw();
    os::processes()
        .into_iter()
        .filter(|process| is_own(process) && uses_workspace(process, workspace))
        .collect()
}

/// A run's process has its marker. Chromium overwrites its variables, but names its profile.
fn uses_workspace(process: &Process, workspace: &Path) -> bool {
    let root = workspace.to_string_lossy();
    process.argv.iter().any(|word| word.contains(&format!("={root}/")))
        || os::environment(process.pid).is_ok_and(|env| env.get(MARKER) == Some(&root))
}

/// Signals what `find` lists, until it lists nothing.
fn end_processes(signal: Signal, find: impl Fn() -> Vec<Process>) {
    let deadline = Deadline::for_cleanup(Duration::from_secs(if signal == Signal::SIGKILL { 3 } else { 1 }));
    while !deadline.passed() {
        let processes = find();
        if processes.is_empty() {
            return;
        }
        for pid in processes.iter().map(|process| Pid::from_raw(process.pid)) {
            let _ = kill(pid, signal);
            let _ = waitpid(pid, Some(WaitPidFlag::WNOHANG));
        }
        thread::sleep(Duration::from_millis(3));
    }
}

fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        make_removable(folder);
        let _ = fs::remove_dir_all(folder);
    }
}

/// Opens folders that a child left read-only, without following links.
fn make_removable(folder: &Path) {
    if fs::symlink_metadata(folder).is_ok_and(|metadata| metadata.is_dir()) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        for entry in files::entries(folder) {
            make_removable(&entry);
        }
    }
}
