//! Processes, ports, locks and mounts, from `/proc`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use nix::sys::prctl;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::time::{ClockId, clock_gettime};
use procfs::net::TcpState;
use procfs::process::{FDTarget, all_processes};

use crate::facts::{Env, Process};
use crate::sys::files;

pub const START_STAMP_RESOLUTION: u64 = 1;

pub fn name() -> String {
    let release = files::text("/etc/os-release").unwrap_or_default();
    let pretty = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    pretty.map_or("Linux", |name| name.trim_matches('"')).replace(" GNU/Linux", "")
}

pub fn processes() -> Vec<Process> {
    // Finer than the boot time in /proc/stat, which is in whole seconds.
    let uptime = clock_gettime(ClockId::CLOCK_BOOTTIME).map(Duration::from).unwrap_or_default();
    let booted = Timestamp::now() - uptime;
    let describe = |process: procfs::process::Process| {
        let stat = process.stat().ok()?;
        let argv = fs::read(format!("/proc/{}/cmdline", stat.pid)).unwrap_or_default();
        Some(Process {
            pid: stat.pid,
            parent: stat.ppid,
            uid: process.uid().ok()?,
            argv: String::from_utf8_lossy(&argv)
                .trim_end_matches('\0')
                .split_terminator('\0')
                .map(str::to_owned)
                .collect(),
            // Rounded up, so that a file made just before the start never looks newer than the process.
            started: booted + Duration::from_millis((stat.starttime + 1) * 1000 / procfs::ticks_per_second()),
            start_stamp: stat.starttime,
            memory: stat.rss * procfs::page_size(),
        })
    };
    all_processes().into_iter().flatten().flatten().filter_map(describe).collect()
}

/// The environment that a process was started with.
pub fn environment(pid: i32) -> io::Result<Env> {
    let bytes = files::read(Path::new(&format!("/proc/{pid}/environ")))?;
    let split = |entry: &[u8]| {
        let at = memchr::memchr(b'=', entry)?;
        Some((OsStr::from_bytes(&entry[..at]).to_owned(), OsStr::from_bytes(&entry[at + 1..]).to_owned()))
    };
    Ok(bytes.split(|&byte| byte == 0).filter_map(split).collect())
}

/// Whether a process is in a container of this machine, which numbers its processes anew.
pub fn is_in_container(pid: i32) -> bool {
    let status = procfs::process::Process::new(pid).and_then(|process| process.status());
    status.is_ok_and(|status| status.nspid.is_some_and(|pids| pids.len() > 1))
}

/// When memory runs out, the kernel ends this process and its children before any other.
pub fn yield_memory_first() {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

/// The files that a process has open, as far as it lets this user see.
pub fn open_files(pid: i32) -> io::Result<Vec<PathBuf>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten();
    Ok(descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect())
}

/// Makes daemons that leave their parent children of this process, so that none escapes clean-up.
pub fn adopt_orphans() {
    let _ = prctl::set_child_subreaper(true);
}

/// Orphans are adopted, so every process of the doctor's is its descendant.
pub fn is_escaped_child(_process: &Process, _workspace: &Path) -> bool {
    false
}

/// The process that listens on a TCP port, if it can be seen.
pub fn port_owner(port: u16) -> Option<String> {
    let sockets = procfs::net::tcp().into_iter().chain(procfs::net::tcp6()).flatten();
    let listening =
        sockets.filter(|socket| socket.state == TcpState::Listen && socket.local_address.port() == port);
    let inodes: Vec<u64> = listening.map(|socket| socket.inode).collect();
    let listens = |process: &procfs::process::Process| {
        let mut open = process.fd().into_iter().flatten().flatten();
        open.any(|file| matches!(file.target, FDTarget::Socket(inode) if inodes.contains(&inode)))
    };
    let stat = all_processes().ok()?.flatten().find(listens)?.stat().ok()?;
    Some(format!("{} (pid {})", stat.comm, stat.pid))
}

/// Whether some process holds a lock on the file. Looking takes no lock.
pub fn is_locked(path: &Path) -> bool {
    let Ok(file) = fs::metadata(path) else { return false };
    let device = |lock: &procfs::Lock| nix::sys::stat::makedev(lock.devmaj.into(), lock.devmin.into());
    procfs::locks()
        .unwrap_or_default()
        .iter()
        .any(|lock| lock.inode == file.ino() && device(lock) == file.dev())
}

/// Whether this process was started with `signal` ignored, as `nohup` does.
pub fn ignores_signal(signal: i32) -> bool {
    let status = procfs::process::Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.sigign & (1 << (signal - 1)) != 0)
}

pub fn is_on_read_only_mount(path: &Path) -> bool {
    statvfs(path).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_RDONLY))
}

pub fn is_on_noexec_mount(path: &Path) -> bool {
    statvfs(path).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_NOEXEC))
}
