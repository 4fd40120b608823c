//! The doctor launches on a scratch profile, so it has to look at who holds the real one.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use crate::facts::{ProfileLock, Setup};
use crate::sys::{files, os};

/// The lock on the configured profile, if Hermes would refuse the profile because of it.
///
/// A release that starts Chromium itself attaches to a holder that `answers` on its DevTools port.
pub fn find(setup: &Setup, answers: impl Fn(SocketAddr) -> bool) -> Option<ProfileLock> {
    let profile = setup.browser_profile()?;
    let folder = setup.home.path.join(setup.settings.env.expand_home(&profile.value));
    let file = folder.join("SingletonLock");
    let holder = std::fs::read_link(&file).ok()?;
    let (host, pid) = holder.to_str()?.rsplit_once('-')?;
    let lock = ProfileLock { profile, file, host: host.to_owned(), silent_pid: None };
    if os::host_name() != host {
        return Some(lock);
    }
    let pid = pid.parse().ok().filter(|_| !setup.generation.uses_agent_browser)?;
    let is_silent = is_browser_on(pid, &folder) && !devtools_address(&folder).is_some_and(answers);
    is_silent.then_some(ProfileLock { silent_pid: Some(pid), ..lock })
}

/// A lock outlives its browser, and the number in it may have gone to another process since.
fn is_browser_on(pid: i32, profile: &Path) -> bool {
    let Some(process) = os::processes().into_iter().find(|process| process.pid == pid) else { return false };
    let line = process.argv.join(" ");
    line.contains(&*profile.to_string_lossy()) || line.to_lowercase().contains("chrom")
}

fn devtools_address(profile: &Path) -> Option<SocketAddr> {
    let port = files::text(profile.join("DevToolsActivePort"))?.lines().next()?.parse().ok()?;
    Some((Ipv4Addr::LOCALHOST, port).into())
}
