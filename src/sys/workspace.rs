//! The private folder and the processes of one run. Both are gone when the run ends.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use super::child::{self, Guard};
use super::deadline::Deadline;
use super::guard_variables::{CACHE, MARKER, guard_variables, real_cache};
use super::os::Ending;
use super::replace::Owner;
use super::sweeper::Sweeper;
use super::{account, cache_view, files, os};
use crate::facts::{ChildOutput, Env, Process, file_name};

const PREFIX: &str = "hb-";
/// A run holds a lock on this file in its folder for as long as it lives.
const LOCK: &str = "run.lock";
const PRIVATE: u32 = 0o700;
/// Enough for several browser profiles.
const SPACE_WANTED: u64 = 128 << 20;

pub struct Workspace {
    root: PathBuf,
    folders: AtomicUsize,
    /// What ran before the doctor started anything.
    earlier: Vec<Process>,
    /// It is dropped before the lock, which would wake it.
    sweeper: Option<Sweeper>,
    lock: Mutex<Option<File>>,
    /// The user's cache folders that the private one stands for.
    real_caches: Mutex<Vec<PathBuf>>,
}

impl Workspace {
    /// Also removes what killed runs left.
    pub fn create() -> io::Result<Self> {
        let parents = os::temp_folders();
        for folder in parents.iter().flat_map(files::entries) {
            if open_lock(&folder).is_some_and(|lock| lock.try_lock().is_ok()) {
                sweep(&folder);
            }
        }
        let create = |path: &Path| os::create_folder(path, PRIVATE, Owner::current());
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .disable_cleanup(true)
            .make_in(best_of(&parents), create)?;
        // A short name such as `RUNNER~1` would not match the paths that children report.
        let root = if cfg!(windows) { files::real(folder.path()) } else { folder.path().to_owned() };
        let lock = take_lock(&root).inspect_err(|_| remove(&root))?;
        os::adopt_orphans();
        Ok(Self {
            folders: AtomicUsize::new(0),
            earlier: os::processes(),
            sweeper: Sweeper::start(&root),
            root,
            lock: Mutex::new(Some(lock)),
            real_caches: Mutex::default(),
        })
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
        os::create_folder(&folder, PRIVATE, Owner::current())?;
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

    /// Keeps the programs in the cache folder of `env` in reach of this run's children.
    pub fn link_downloads(&self, env: &Env) {
        let real = real_cache(env);
        if let Ok(mut linked) = self.real_caches.lock()
            && !linked.contains(&real)
        {
            cache_view::link_downloads(&real, &self.root.join(CACHE));
            linked.push(real);
        }
    }

    /// The part of the user's cache that a child missed, going by its error. That failure is the doctor's.
    pub fn hides(&self, error: &str) -> Option<PathBuf> {
        let caches = self.real_caches.lock().ok()?;
        caches.iter().find_map(|real| cache_view::hidden_entry(real, &self.root.join(CACHE), error))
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
        let sweeper = self.sweeper.as_ref().map(Sweeper::pid);
        rest.retain(|process| !earlier.contains(&identity(process)) && Some(process.pid) != sweeper);
        let has_escaped = |process: &Process| os::is_escaped_child(process, &self.root);
        let mut family = HashSet::from([own_pid()]);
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
        end_processes(Ending::Asked, || self.processes());
    }

    /// Ends every process of this run and removes the numbered folders, so that the next launch starts alone.
    pub fn reset(&self) {
        end_processes(Ending::Forced, || self.processes());
        let is_given = |entry: &PathBuf| file_name(entry).parse::<usize>().is_ok();
        files::entries(&self.root).into_iter().filter(is_given).for_each(|folder| remove_tree(&folder));
    }

    /// Ends every process of this run and removes its folder.
    pub fn clear(&self) {
        end_processes(Ending::Forced, || self.processes());
        // Windows removes no file that is open. Elsewhere the lock keeps the sweeper waiting.
        if self.sweeper.is_none() {
            drop(self.lock.lock().map(|mut lock| lock.take()));
        }
        remove(&self.root);
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.clear();
    }
}

/// The file is locked before it gets its name, so no other run sees it unlocked.
fn take_lock(folder: &Path) -> io::Result<File> {
    let lock = tempfile::NamedTempFile::new_in(folder)?;
    lock.as_file().lock()?;
    Ok(lock.persist(folder.join(LOCK))?)
}

fn own_pid() -> i32 {
    std::process::id().cast_signed()
}

/// The first folder with room, so that a full temporary folder is a finding and not the run's end.
fn best_of(parents: &[PathBuf]) -> &Path {
    let fits = |parent: &&PathBuf| {
        parent.is_absolute()
            && parent.as_os_str().len() <= os::LONGEST_TEMP_FOLDER
            && files::is_writable_folder(parent)
    };
    let has_room = |parent: &&PathBuf| os::free_space(parent).is_none_or(|free| free >= SPACE_WANTED);
    let roomiest = || parents.iter().filter(fits).max_by_key(|parent| os::free_space(parent));
    parents.iter().filter(fits).find(has_room).or_else(roomiest).unwrap_or(&parents[0])
}

/// The lock file of `folder`, if that is the workspace of one of this user's runs.
fn open_lock(folder: &Path) -> Option<File> {
    let is_ours = || !folder.is_symlink() && files::owner(folder) == Some(account::current_uid());
    if file_name(folder).starts_with(PREFIX) && is_ours() {
        files::open(&folder.join(LOCK)).ok()
    } else {
        None
    }
}

/// Waits until the run that has this workspace is over, and clears what it has left.
pub(super) fn sweep_when_ended(folder: &Path) {
    if let Some(lock) = open_lock(folder)
        && lock.lock().is_ok()
    {
        sweep(folder);
    }
}

/// A browser is asked first, since it may have to write a cookie to the bot's profile.
fn sweep(folder: &Path) {
    end_processes(Ending::Asked, || users_of(folder));
    end_processes(Ending::Forced, || users_of(folder));
    try_remove(folder);
}

fn users_of(workspace: &Path) -> Vec<Process> {
    let is_own = |process: &Process| process.uid == account::current_uid() && process.pid != own_pid();
    os::processes().into_iter().filter(|process| is_own(process) && is_used_by(process, workspace)).collect()
}

/// A run's process has its marker. Chromium overwrites its variables, but names its profile.
pub(super) fn is_used_by(process: &Process, workspace: &Path) -> bool {
    let root = workspace.to_string_lossy();
    process.argv.iter().any(|word| word.contains(&format!("={root}{MAIN_SEPARATOR}")))
        || os::environment(process.pid).is_ok_and(|env| env.get(MARKER) == Some(&root))
}

/// Ends what `find` lists, until it lists nothing.
fn end_processes(ending: Ending, find: impl Fn() -> Vec<Process>) {
    let deadline = Deadline::for_cleanup(Duration::from_secs(if ending == Ending::Forced { 3 } else { 1 }));
    let mut asked = HashSet::new();
    while !deadline.passed() {
        let processes = find();
        if processes.is_empty() {
            return;
        }
        for process in processes {
            // A second request makes Chromium exit without cleaning up. One that has ended is only reaped.
            if ending == Ending::Forced || process.argv.is_empty() || asked.insert(process.pid) {
                let _ = os::end_process(process.pid, ending);
            }
        }
        thread::sleep(Duration::from_millis(3));
    }
}

/// Windows releases the files of a process a moment after its end.
fn remove(folder: &Path) {
    Deadline::for_cleanup(Duration::from_secs(2)).retry(|| try_remove(folder).then_some(()));
}

/// Removes all that it can. The lock goes last, so that the next run knows a folder that is left.
fn try_remove(folder: &Path) -> bool {
    let others = || files::entries(folder).into_iter().filter(|entry| file_name(entry) != LOCK);
    others().for_each(|entry| remove_tree(&entry));
    if others().next().is_none() {
        remove_tree(folder);
    }
    !files::present(folder)
}

/// Goes on past a file that is in use, opens folders that a child left read-only, and follows no link.
fn remove_tree(path: &Path) {
    if fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_err()
        && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
    {
        let _ = os::set_mode(path, PRIVATE);
        for entry in files::entries(path) {
            remove_tree(&entry);
        }
        let _ = fs::remove_dir(path);
    }
}
