//! The private folder and the processes of one run. Both are gone when the run ends.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::deadline::Deadline;
use super::{files, os};
use crate::facts::{Env, Process};

/// Set, to the workspace's path, in everything that a doctor starts.
pub const MARKER: &str = "HERMES_BROWSER_WORKSPACE";

/// Socket paths grow from the workspace's, and the kernel allows them 103 bytes.
const LONGEST_PARENT: usize = 28;

pub struct Workspace {
    root: PathBuf,
    folders: AtomicUsize,
    /// What ran before the doctor started anything.
    earlier: Vec<Process>,
}

impl Workspace {
    pub fn create() -> io::Result<Self> {
        let parents = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        let fits = |parent: &&PathBuf| {
            parent.is_absolute()
                && parent.as_os_str().len() <= LONGEST_PARENT
                && files::is_writable_folder(parent)
        };
        let parent = parents.iter().find(fits).unwrap_or(&parents[0]);
        let private = fs::Permissions::from_mode(0o700);
        let root = tempfile::Builder::new().prefix("hb-").permissions(private).tempdir_in(parent)?.keep();
        os::adopt_orphans();
        Ok(Self { root, folders: AtomicUsize::new(0), earlier: os::processes() })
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

    /// A command with the environment `env`, made to keep its litter in the workspace.
    ///
    /// The working folder matters: agent-browser obeys a config file that it finds there.
    pub fn command(&self, program: impl AsRef<OsStr>, env: &Env) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(env.iter()).envs(self.guard_variables(env));
        command
    }

    /// Variables that stop children from downloading, reporting home or writing caches.
    pub fn guard_variables(&self, env: &Env) -> Vec<(&'static str, String)> {
        let private = |name: &str| self.root.join(name).display().to_string();
        let cache = env.get("XDG_CACHE_HOME").map_or_else(|| env.home().join(".cache"), PathBuf::from);
        let uv_cache =
            env.get("UV_CACHE_DIR").map_or_else(|| cache.join("uv").display().to_string(), str::to_owned);
        let switches = [
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("HERMES_DISABLE_LAZY_INSTALLS", "1"),
            ("npm_config_offline", "true"),
            ("npm_config_yes", "false"),
            ("npm_config_logs_max", "0"),
            ("npm_config_update_notifier", "false"),
            ("NODE_DISABLE_COMPILE_CACHE", "1"),
            ("UV_OFFLINE", "1"),
            ("AGENT_BROWSER_NO_VERSION_CHECK", "1"),
            ("ANONYMIZED_TELEMETRY", "false"),
            ("BH_UPDATE_CHECK", "0"),
            ("LIGHTPANDA_DISABLE_TELEMETRY", "true"),
            ("CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS", "1"),
            ("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1"),
            ("GSETTINGS_BACKEND", "memory"),
        ];
        let folders = [
            (MARKER, self.root.display().to_string()),
            ("CHROME_CONFIG_HOME", private("config")),
            ("XDG_CACHE_HOME", private("cache")),
            ("npm_config_logs_dir", private("npm")),
            ("UV_CACHE_DIR", uv_cache),
        ];
        switches.into_iter().map(|(name, value)| (name, value.to_owned())).chain(folders).collect()
    }

    /// The processes that this run started and that have not been reaped.
    pub fn processes(&self) -> Vec<Process> {
        let earlier: HashSet<_> =
            self.earlier.iter().map(|process| (process.pid, process.start_stamp)).collect();
        let mut rest = os::processes();
        rest.retain(|process| !earlier.contains(&(process.pid, process.start_stamp)));
        let mut family = HashSet::from([Pid::this().as_raw()]);
        let mut ours = Vec::new();
        loop {
            let next: Vec<_> =
                rest.extract_if(.., |p| family.contains(&p.parent) || self.is_escaped(p)).collect();
            if next.is_empty() {
                return ours;
            }
            family.extend(next.iter().map(|process| process.pid));
            ours.extend(next);
        }
    }

    /// Where orphans cannot be adopted, a daemon is known by its marker or by a path into the workspace.
    fn is_escaped(&self, process: &Process) -> bool {
        let root = self.root.to_string_lossy();
        !os::ADOPTS_ORPHANS
            && (process.argv.iter().any(|word| word.contains(&format!("={root}/")))
                || os::environment(process.pid).is_ok_and(|env| env.get(MARKER) == Some(&root)))
    }

    /// Asks this run's processes to leave, for those that keep a profile worth closing properly.
    pub fn dismiss(&self) {
        self.signal_until_gone(Signal::SIGTERM, Duration::from_secs(1));
    }

    /// Ends every process of this run and removes its folder.
    pub fn clear(&self) {
        self.signal_until_gone(Signal::SIGKILL, Duration::from_secs(3));
        if fs::remove_dir_all(&self.root).is_err() {
            unlock(&self.root);
            let _ = fs::remove_dir_all(&self.root);
        }
    }

    fn signal_until_gone(&self, signal: Signal, limit: Duration) {
        let deadline = Deadline::for_cleanup(limit);
        while !deadline.passed() {
            let ours = self.processes();
            if ours.is_empty() {
                return;
            }
            for pid in ours.iter().map(|process| Pid::from_raw(process.pid)) {
                let _ = kill(pid, signal);
                let _ = waitpid(pid, Some(WaitPidFlag::WNOHANG));
            }
            thread::sleep(Duration::from_millis(3));
        }
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Makes folders that a child left read-only removable, without following links.
fn unlock(folder: &Path) {
    if fs::symlink_metadata(folder).is_ok_and(|metadata| metadata.is_dir()) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        for entry in files::entries(folder) {
            unlock(&entry);
        }
    }
}
