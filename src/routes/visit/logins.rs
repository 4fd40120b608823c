//! Which of the bot's logins a visit has.
//!
//! No login is ever copied: a site that renews its cookie at each visit would log the original out. A visit
//! has none, or with `--logins` it has the bot's own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use crate::facts::{BrowserSource, Logins, Process, Settings, Setup, switch_value};
use crate::net::cdp::Cdp;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{files, os};

/// How long a browser gets to write its cookies to disk and exit.
const CLOSE_LIMIT: Duration = Duration::from_secs(8);
const ONLY_AS_COPY: &str = "a browser gets only a copy of these, and a visit with a copy can end the login";

/// The logins of a browser that Hermes starts on this machine. `are_wanted` is `--logins`.
pub fn of_local_browser(setup: &Setup, are_wanted: bool) -> Logins {
    match setup.route.kind().browser {
        BrowserSource::Desktop => return Logins::out_of_reach("your own browser's profile", ONLY_AS_COPY),
        BrowserSource::OtherEngine => return of_helper(setup),
        BrowserSource::Checked | BrowserSource::Remote => {}
    }
    match profile_folder(setup).map(|folder| folder.map(|folder| in_profile(folder, are_wanted))) {
        Ok(None | Some(Logins::Absent)) => of_helper(setup),
        Ok(Some(logins)) => logins,
        Err(_) => Logins::out_of_reach("a profile of your own Chrome", ONLY_AS_COPY),
    }
}

/// The folder that the settings name as the browser's profile. The error completes "because".
pub fn profile_folder(setup: &Setup) -> Result<Option<PathBuf>, String> {
    let Some(profile) = setup.browser_profile() else { return Ok(None) };
    // The helper takes a bare word for a profile of the user's Chrome, which it copies.
    if setup.helper_options.profile.as_ref() == Some(&profile) && !profile.value.contains(['/', '\\', '~']) {
        return Err(format!(
            "the bot gets a copy of your own Chrome's profile {}. Log in there",
            profile.value
        ));
    }
    let base = if setup.generation.configures_browser_in_yaml {
        setup.home.path.as_path()
    } else {
        setup.restrictions.working_folder.as_deref().unwrap_or(Path::new("/"))
    };
    Ok(Some(base.join(setup.settings.env.expand_home(&profile.value))))
}

/// The cookies that agent-browser loads from a file into any browser.
pub fn of_helper(setup: &Setup) -> Logins {
    match &setup.helper_options.saved_state {
        Some(setting) if setup.route.needs_helper() => in_saved_state(&setting.name),
        _ => Logins::Absent,
    }
}

pub fn in_saved_state(option: &str) -> Logins {
    Logins::out_of_reach(format!("the state that {option} names"), ONLY_AS_COPY)
}

/// Camofox keeps cookies for each user id, and Hermes makes up a new id unless it is told to keep one.
pub fn of_camofox(settings: &Settings) -> Logins {
    let keeps_user = settings.is_on(&["browser", "camofox", "managed_persistence"])
        || settings.key(&["browser", "camofox", "user_id"]).is_some()
        || settings.variable("CAMOFOX_USER_ID").is_some();
    if !keeps_user {
        return Logins::Absent;
    }
    Logins::out_of_reach("the bot's session in Camofox", "the doctor uses only a session of its own there")
}

/// The logins in a profile folder of the bot's.
pub fn in_profile(folder: PathBuf, are_wanted: bool) -> Logins {
    if files::entries(&folder).is_empty() {
        return Logins::Absent;
    }
    let place = folder.display().to_string();
    if !are_wanted {
        return Logins::Unused(place);
    }
    match sign_of_use(&folder, &os::processes()) {
        Some(sign) => Logins::out_of_reach(place, format!("{sign}; try again when it has closed")),
        None => Logins::InProfile(folder),
    }
}

/// Why another browser has the profile open, or may have.
pub fn sign_of_use(profile: &Path, table: &[Process]) -> Option<String> {
    if let Some(browser) = table.iter().find(|process| runs_on(process, profile)) {
        return Some(format!("a browser (pid {}) is using that profile", browser.pid));
    }
    let lock = fs::read_link(profile.join("SingletonLock")).ok()?;
    let lock = lock.to_string_lossy();
    let has_ended = lock.rsplit_once('-').is_some_and(|(host, pid)| {
        host == os::host_name() && table.iter().all(|process| pid.parse() != Ok(process.pid))
    });
    (!has_ended).then(|| format!("a browser ({lock}) has locked that profile"))
}

fn runs_on(process: &Process, profile: &Path) -> bool {
    switch_value(&process.switches(), "--user-data-dir=")
        .is_some_and(|used| files::same(used.as_ref(), profile))
}

/// The bot's own profile, for as long as a browser of the doctor's may be using it.
///
/// Chromium keeps a renewed cookie in memory for half a minute. So dropping this closes the browser
/// properly, after a time-out and after Ctrl-C too.
pub struct BorrowedProfile<'a> {
    folder: PathBuf,
    workspace: &'a Workspace,
    /// A browser with a fixed port does not write its address into its profile.
    devtools_url: Option<String>,
}

impl<'a> BorrowedProfile<'a> {
    /// `None` unless the visit is made in a profile of the bot's.
    pub fn of(logins: &Logins, workspace: &'a Workspace) -> Option<Self> {
        let folder = logins.profile()?.to_owned();
        // The last browser may have left its address behind, where the new one will be looked for.
        let _ = fs::remove_file(folder.join("DevToolsActivePort"));
        Some(Self { folder, workspace, devtools_url: None })
    }

    pub fn at(folder: &Path, workspace: &'a Workspace, devtools_url: &str) -> Self {
        Self { folder: folder.to_owned(), workspace, devtools_url: Some(devtools_url.to_owned()) }
    }

    fn browsers(&self) -> Vec<Process> {
        self.workspace.processes().into_iter().filter(|process| runs_on(process, &self.folder)).collect()
    }

    /// Whether the browser could be told to close.
    fn close_through_devtools(&self, deadline: Deadline) -> bool {
        let address = self.devtools_url.clone().or_else(|| devtools_url(&self.folder));
        let Some(Ok(mut cdp)) = address.map(|url| Cdp::connect(&url, deadline)) else {
            return false;
        };
        // It may exit before it replies.
        let _ = cdp.call(None, "Browser.close", json!({}));
        true
    }
}

impl Drop for BorrowedProfile<'_> {
    fn drop(&mut self) {
        let (browsers, deadline) = (self.browsers(), Deadline::for_cleanup(CLOSE_LIMIT));
        if !browsers.is_empty() && !self.close_through_devtools(deadline) {
            let is_main = |process: &&Process| switch_value(&process.switches(), "--type=").is_none();
            for browser in browsers.iter().filter(is_main) {
                let _ = os::end_process(browser.pid, os::Ending::Asked);
            }
        }
        deadline.retry(|| self.browsers().is_empty().then_some(()));
    }
}

/// The address that a running Chromium has written into its profile.
pub fn devtools_url(profile: &Path) -> Option<String> {
    let text = files::text(profile.join("DevToolsActivePort"))?;
    let (port, path) = text.trim().split_once(char::is_whitespace)?;
    Some(format!("ws://127.0.0.1:{port}{}", path.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_in_use_unless_its_last_browser_is_known_to_have_ended() {
        let profile = tempfile::tempdir().unwrap();
        let is_in_use = |lock: &str, argv: &str| {
            let file = profile.path().join("SingletonLock");
            let _ = fs::remove_file(&file);
            os::link_folder(lock.as_ref(), &file).unwrap();
            let table = [Process { pid: 7, argv: vec![argv.into()], ..Process::default() }];
            sign_of_use(profile.path(), &table).is_some()
        };
        let (ended, running) = (format!("{}-8", os::host_name()), format!("{}-7", os::host_name()));
        assert!(!is_in_use(&ended, "chrome --user-data-dir=/other"));
        assert!(is_in_use(&ended, &format!("chrome --user-data-dir={}/", profile.path().display())));
        assert!(is_in_use(&running, "chrome") && is_in_use("a-container-8", "sh"));
    }
}
