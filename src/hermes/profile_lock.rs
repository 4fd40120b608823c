//! The doctor launches on a scratch profile, so it has to look at who holds the real one.

use std::path::{Path, PathBuf};

use super::process::daemons::{devtools_port, is_helper};
use super::process::leftovers;
use crate::facts::{Address, Process, ProfileHolder, ProfileLock, Setup};
use crate::sys::os;

/// The folder of the configured profile.
pub fn folder(setup: &Setup) -> Option<PathBuf> {
    Some(setup.home.path.join(setup.settings.env.expand_home(&setup.browser_profile()?.value)))
}

/// The lock on the configured profile, if Hermes would refuse the profile because of it.
///
/// A release that starts Chromium itself attaches to a holder that `answers` on its DevTools port.
pub fn find(setup: &Setup, table: &[Process], answers: impl Fn(&Address) -> bool) -> Option<ProfileLock> {
    let (profile, folder) = (setup.browser_profile()?, folder(setup)?);
    let file = folder.join("SingletonLock");
    let target = std::fs::read_link(&file).ok()?;
    let (host, pid) = target.to_str()?.rsplit_once('-')?;
    let lock = ProfileLock { profile, file, host: host.to_owned(), holder: None };
    if os::host_name() != host {
        return Some(lock);
    }

    let browser =
        table.iter().find(|process| pid.parse() == Ok(process.pid) && is_browser_on(process, &folder))?;
    let address = devtools_port(&folder).map(|port| Address { host: None, port });
    if !setup.generation.uses_agent_browser && address.as_ref().is_some_and(answers) {
        return None;
    }
    let daemon = browser.ancestors(table).find(|process| is_helper(process)).map(|daemon| daemon.pid);
    let owner = daemon.and_then(|pid| leftovers::owner(&os::environment(pid).ok()?, table));
    let holder = ProfileHolder { pid: browser.pid, daemon, is_in_use_by_hermes: owner.is_some() };
    Some(ProfileLock { holder: Some(holder), ..lock })
}

/// A lock outlives its browser, and the number in it may have gone to another process since.
fn is_browser_on(process: &Process, profile: &Path) -> bool {
    let line = process.argv.join(" ");
    line.contains(&*profile.to_string_lossy()) || line.to_lowercase().contains("chrom")
}
