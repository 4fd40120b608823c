//! The local routes: Hermes's Chromium, the user's own in real-profile mode, and Lightpanda.

mod bare;
mod browser_proxy;

use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

pub use self::bare::Bare;
use super::drills::dialogs;
use super::driver::{Driver, OWNER_SWITCH, ToolTarget};
use super::visit::logins::{self, BorrowedProfile};
use super::{Attempt, BrowserAccess};
use crate::facts::{
    BrowserSource, Hang, NO_DEV_SHM, NO_SANDBOX, NotTried, PageLoad, Process, ProxyCheck, StepError, Visit,
    ensure, switch_value,
};
use crate::hermes::bridge::Bridge;
use crate::hermes::helper;
use crate::net::cdp::Cdp;
use crate::net::{certificate, proxy, socket};
use crate::sys::child::Child;
use crate::sys::files;
use crate::sys::workspace::Workspace;

/// Chromium's background traffic all goes to `.com` hosts. A broader rule would need a comma,
/// where the helper splits its arguments.
const NO_BACKGROUND_TRAFFIC: &str = "--host-resolver-rules=MAP *.com ~NOTFOUND";
/// How long the helper may take to start the browser's process.
const HELPER_START: Duration = Duration::from_secs(3);

pub(super) fn load(attempt: Attempt<'_>, hermes: Result<Bridge, NotTried>) -> Result<PageLoad, NotTried> {
    let is_chromium = attempt.setup.route.kind().browser != BrowserSource::OtherEngine;
    let is_quiet = is_chromium && attempt.visit().is_none();
    let plan = ToolTarget {
        extra_switches: is_quiet.then(|| NO_BACKGROUND_TRAFFIC.into()).into_iter().collect(),
        logins: logins::of_local_browser(attempt.setup, attempt.wants_logins()),
        ..ToolTarget::default()
    };
    let _profile = BorrowedProfile::of(&plan.logins, attempt.workspace);
    let mut driver = attempt.driver(hermes, plan)?;
    let folder = driver.bridge.folder.clone();
    let mut page_load = if is_chromium {
        load_with_limits(attempt, &mut driver)
    } else {
        attempt.load_marker(&mut driver, true)
    };
    if page_load.loaded.is_err() {
        return Ok(page_load);
    }
    page_load.command_line = command_line(attempt.workspace, &folder);
    let devtools = devtools_url(&page_load.command_line);
    if is_chromium && has_own_switches(attempt) {
        page_load.loaded = load_again(attempt, &mut driver, devtools.as_deref());
    }
    page_load.product =
        devtools.as_ref().and_then(|url| Cdp::connect(url, attempt.deadline).ok()?.product().ok());
    try_own_pages(attempt, &mut page_load, devtools.as_deref());

    let access =
        BrowserAccess { can_reach_loopback: true, devtools_url: devtools.as_deref(), shared_page: None };
    attempt.run_tasks(&mut driver, &mut page_load, access);
    for visit in &mut page_load.visits {
        visit.certificate_issuer = untrusted_issuer(attempt, visit, page_load.proxy.as_ref());
    }
    if page_load.drills.turns.is_some() {
        page_load.drills.devtools_url = devtools_url(&command_line(attempt.workspace, &folder));
    }
    Ok(page_load)
}

/// The checks that open a page of the doctor's own: that of the proxy, and the dialog and frame drill.
///
/// The helper takes over each new page of its browser. It answers the dialogs there, holds the frames
/// back, and stalls for 30 s if the page is closed under it. So these checks get a second browser,
/// unless the helper has nothing more to do.
fn try_own_pages(attempt: Attempt<'_>, page_load: &mut PageLoad, devtools: Option<&str>) {
    let (tasks, command_line) = (&attempt.setup.tasks, &page_load.command_line);
    let has_proxy = browser_proxy::address(attempt.setup, command_line).is_some();
    let helper_has_work = tasks.visit.is_some() || tasks.drills.is_some();
    let needs_twin = tasks.is_deep() || (has_proxy && helper_has_work);
    let twin = if needs_twin && devtools.is_some() { start_twin(attempt, command_line) } else { None };
    let twin_url = twin.as_ref().map(|(_, url)| url.as_str());

    page_load.proxy = browser_proxy::check(attempt, command_line, twin_url.or(devtools));
    if let Some(url) = twin_url
        && tasks.is_deep()
    {
        page_load.drills.browser =
            dialogs::browser_drill(url, attempt.fixture, dialogs::WAIT, attempt.deadline);
    }
}

fn start_twin(attempt: Attempt<'_>, command_line: &[String]) -> Option<(Child, String)> {
    let (env, browser) = (helper::environment(attempt.setup), attempt.setup.browser.launched.as_ref()?);
    Bare { attempt, env: &env, browser: &browser.path, drops_sandbox: false }.start_twin(command_line)
}

fn has_own_switches(attempt: Attempt<'_>) -> bool {
    let switches = attempt.setup.switches().map(|setting| setting.value).unwrap_or_default();
    switches.split([',', '\n']).any(|switch| !["", NO_SANDBOX, NO_DEV_SHM].contains(&switch.trim()))
}

/// Some switches make the browser end or crash a moment after its start, and a first page may be quicker than that.
fn load_again(attempt: Attempt<'_>, driver: &mut Driver, devtools: Option<&str>) -> Result<(), StepError> {
    attempt.load_marker(driver, true).loaded?;
    let now = devtools_url(&command_line(attempt.workspace, &driver.bridge.folder));
    // A browser that had ended before each look has no address, and so seems to be the same.
    let is_browser = |process: &Process| process.argv.iter().any(|word| word.contains("--remote-debugging"));
    let is_running = attempt.workspace.processes().iter().any(is_browser);
    ensure(is_running && now.as_deref() == devtools, "the browser ended by itself after the page had loaded")
}

/// Hermes would go on waiting for minutes after its helper has given the browser up. The doctor stops there.
///
/// A browser that did start gets half of the time that is left, so that the other half can show why it hangs.
fn load_with_limits(attempt: Attempt<'_>, driver: &mut Driver) -> PageLoad {
    let start_limit = attempt.setup.generation.browser_start_limit + HELPER_START;
    let further = (attempt.deadline.remaining() / 2).saturating_sub(start_limit);
    let (finished, waiting) = mpsc::channel::<()>();
    let (folder, give_up) = (driver.bridge.folder.clone(), Arc::clone(&driver.give_up));
    let watch = move || {
        let still_waits_after = |time| waiting.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
        if !still_waits_after(start_limit) {
            return None;
        }
        let has_started = devtools_url(&command_line(attempt.workspace, &folder)).is_some();
        if has_started && !still_waits_after(further) {
            return None;
        }
        give_up.store(true, Ordering::Relaxed);
        Some(if has_started { Hang::AfterStart } else { Hang::AtStart })
    };
    thread::scope(|scope| {
        let watcher = scope.spawn(watch);
        let page_load = attempt.load_marker(driver, true);
        drop(finished);
        let hang = watcher.join().unwrap_or_default();
        // The answer may have come in the last moment.
        driver.give_up.store(false, Ordering::Relaxed);
        if page_load.loaded.is_ok() { page_load } else { PageLoad { hang, ..page_load } }
    })
}

fn untrusted_issuer(attempt: Attempt<'_>, visit: &Visit, proxy: Option<&ProxyCheck>) -> Option<String> {
    if !visit.has_error("ERR_CERT_AUTHORITY_INVALID") {
        return None;
    }
    let site = visit.url.parse().ok()?;
    let used_proxy = if socket::is_loopback(&site) { None } else { proxy };
    let proxy = used_proxy.map(|used| proxy::parse(&used.address)).transpose().ok()?;
    certificate::issuer(&site, proxy.as_ref(), attempt.deadline)
}

/// The arguments of the browser whose profile is in `folder`.
fn command_line(workspace: &Workspace, folder: &Path) -> Vec<String> {
    let is_main = |switches: &Vec<String>| {
        let profile = switch_value(switches, OWNER_SWITCH).or(switch_value(switches, "--user-data-dir="));
        profile.is_some_and(|profile| files::real(profile.as_ref()).starts_with(files::real(folder)))
            && switch_value(switches, "--type=").is_none()
    };
    // A wrapper script that does not `exec` comes before the browser that it started.
    workspace.processes().iter().map(Process::switches).rfind(is_main).unwrap_or_default()
}

fn devtools_url(command_line: &[String]) -> Option<String> {
    logins::devtools_url(switch_value(command_line, "--user-data-dir=")?.as_ref())
}
