//! The doctor launches on a scratch profile, so it has to look at who holds the real one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::process::daemons::{devtools_port, is_helper_daemon};
use super::process::leftovers;
use crate::facts::{Address, LockHolder, Process, ProfileHolder, ProfileLock, Setup, switch_value};
use crate::proof::{NoProof, OwnProcess, ProfileUser, SeenLock, UnusedLock};
use crate::sys::{account, files, os};

const LOCK: &str = "SingletonLock";
/// Chromium's databases lie at most this far below the profile, as `Default/Local Storage/leveldb` does.
const DATABASE_DEPTH: usize = 3;

/// The folder of the configured profile.
pub fn folder(setup: &Setup) -> Option<PathBuf> {
    Some(setup.home.path.join(setup.settings.env.expand_home(&setup.browser_profile()?.value)))
}

/// The lock on the configured profile, if Hermes would refuse the profile because of it.
///
/// A release that starts Chromium itself attaches to a holder that `answers` on its DevTools port.
pub fn find(setup: &Setup, table: &[Process], answers: impl Fn(&Address) -> bool) -> Option<ProfileLock> {
    let (profile, folder) = (setup.browser_profile()?, folder(setup)?);
    let (host, holder) = holder(&folder, table)?;
    let is_shared = matches!(holder, LockHolder::Here(_))
        && !setup.generation.uses_agent_browser
        && devtools_port(&folder).is_some_and(|port| answers(&Address { host: None, port }));
    if is_shared {
        return None;
    }
    Some(ProfileLock { profile, file: folder.join(LOCK), host, holder })
}

/// The host that the profile's lock names, and who holds it. `None` if Chromium would take the profile.
pub fn holder(profile: &Path, table: &[Process]) -> Option<(String, LockHolder)> {
    let profile = files::real(profile);
    let target = fs::read_link(profile.join(LOCK)).ok()?;
    let text = target.to_str()?;
    let (host, pid) = text.rsplit_once('-')?;
    let holder = if os::host_name() == host {
        LockHolder::Here(local_holder(&profile, pid.parse().ok()?, table)?)
    } else {
        LockHolder::Elsewhere(unused_lock(&profile, text, table))
    };
    Some((host.to_owned(), holder))
}

/// A lock outlives its browser, and the number in it may have gone to another process since.
fn local_holder(profile: &Path, pid: i32, table: &[Process]) -> Option<ProfileHolder> {
    let browser = table.iter().find(|process| process.pid == pid)?;
    let user = profile_user(browser, profile);
    if !user.is_browser() {
        return None;
    }
    let daemon = browser.ancestors(table).find_map(|process| {
        let env = os::environment(process.pid).ok()?;
        is_helper_daemon(process, &env).then_some((process, env))
    });
    let is_working = daemon.as_ref().is_some_and(|(_, env)| leftovers::owner(env, table).is_some());
    let daemon = daemon.map(|(process, _)| process.id());
    let proof = OwnProcess::holding(profile, &user, daemon, is_working, account::current_uid());
    Some(ProfileHolder { pid, daemon: daemon.map(|daemon| daemon.pid), proof })
}

fn unused_lock(profile: &Path, text: &str, table: &[Process]) -> Result<UnusedLock, NoProof> {
    let own_pid = std::process::id().cast_signed();
    // Other threads of the doctor may be looking at the same databases.
    let mut others = table.iter().filter(|process| process.pid != own_pid);
    let is_touched = others.any(|process| profile_user(process, profile).touches_profile());
    let can_see_open_files = os::open_files(own_pid).is_ok();
    let mounts = os::mounts().map_err(|_| NoProof::CannotTell)?;
    let mounts_above = mounts.iter().filter(|mount| profile.starts_with(&mount.point));
    let disk = mounts_above.max_by_key(|mount| mount.point.as_os_str().len());
    let lock = SeenLock {
        file: profile.join(LOCK),
        text: text.to_owned(),
        profile_owner: files::owner(profile).ok_or(NoProof::CannotTell)?,
        has_users: (is_touched || can_see_open_files).then_some(is_touched),
        has_locked_databases: has_locked_database(profile, DATABASE_DEPTH).ok(),
        has_socket: profile.join("SingletonSocket").try_exists().unwrap_or(true),
        is_on_shared_disk: disk.is_some_and(|disk| disk.is_shared),
    };
    UnusedLock::prove(&lock, account::current_uid())
}

fn profile_user(process: &Process, profile: &Path) -> ProfileUser {
    let switches = process.switches();
    let named = switch_value(&switches, "--user-data-dir=").map(Path::new);
    let in_profile = |open: Vec<PathBuf>| open.into_iter().filter(|file| file.starts_with(profile)).collect();
    ProfileUser {
        id: process.id(),
        was_started_on_profile: named.is_some_and(|named| named.is_absolute() && files::same(named, profile)),
        open_files: os::open_files(process.pid).ok().map(in_profile),
    }
}

fn has_locked_database(folder: &Path, depth: usize) -> io::Result<bool> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let is_locked = if entry.file_type()?.is_dir() {
            depth > 0 && has_locked_database(&entry.path(), depth - 1)?
        } else {
            entry.file_name() == "LOCK" && os::has_record_lock(&files::open(&entry.path())?)?
        };
        if is_locked {
            return Ok(true);
        }
    }
    Ok(false)
}
