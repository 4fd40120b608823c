//! The daemons of the helper and of the harness, and the browser that each is bound to.

use std::path::{Path, PathBuf};

use crate::facts::{
    Address, BoundBrowser, Daemon, DaemonKind, Env, HELPER_NAME, LocalBrowser, Process, file_name,
    switch_value,
};
use crate::sys::files;
use crate::sys::guard_variables::MARKER;

/// `answers` asks a browser on this machine for its version.
pub fn find(
    table: &[Process],
    uid: u32,
    environment: impl Fn(i32) -> Option<Env>,
    answers: impl Fn(&Address) -> bool,
) -> Vec<Daemon> {
    let describe = |process: &Process| {
        let kind = kind_of(process)?;
        let env = environment(process.pid).filter(|env| env.get(MARKER).is_none())?;
        let (session, home, address) = match kind {
            DaemonKind::Helper => of_helper(&env)?,
            DaemonKind::Harness => of_harness(&env),
        };
        // A helper that has started a browser of its own no longer depends on the address that it was given.
        let browser =
            started_by(table, process).or_else(|| Some(attached(table, Address::parse(address?)?, &answers)));
        Some(Daemon {
            id: process.id(),
            kind,
            session: session.to_owned(),
            user_home: env.home(),
            home,
            browser,
        })
    };
    table.iter().filter(|process| process.uid == uid).filter_map(describe).collect()
}

/// Chromium's switches may name the helper's folders, and it rewrites them as one string.
pub fn is_helper(process: &Process) -> bool {
    process
        .argv
        .iter()
        .take(2)
        .any(|word| word.contains(HELPER_NAME) && !word.starts_with("--") && !word.contains(" --"))
}

/// A name alone may be that of any script, so the helper's own mark on its daemon must be there too.
pub fn is_helper_daemon(process: &Process, env: &Env) -> bool {
    is_helper(process) && of_helper(env).is_some()
}

fn kind_of(process: &Process) -> Option<DaemonKind> {
    if process.argv.windows(2).any(|words| words == ["-m", "browser_harness.daemon"]) {
        return Some(DaemonKind::Harness);
    }
    is_helper(process).then_some(DaemonKind::Helper)
}

/// A daemon's session, its Hermes home, and the address of its browser.
type Binding<'a> = (&'a str, Option<PathBuf>, Option<&'a str>);

fn of_helper(env: &Env) -> Option<Binding<'_>> {
    env.get("AGENT_BROWSER_DAEMON")?;
    let home = env.get("AGENT_BROWSER_SOCKET_DIR").and_then(home_around);
    Some((env.get("AGENT_BROWSER_SESSION").unwrap_or("default"), home, env.get("AGENT_BROWSER_CDP")))
}

/// Without a runtime folder of its own, one daemon serves every Hermes home of the user.
fn of_harness(env: &Env) -> Binding<'_> {
    let home = env.get("BH_RUNTIME_DIR").and(env.get("BH_AGENT_WORKSPACE")).and_then(home_around);
    (env.get("BU_NAME").unwrap_or("default"), home, env.get("BU_CDP_WS").or(env.get("BU_CDP_URL")))
}

fn home_around(folder: &str) -> Option<PathBuf> {
    let cache = Path::new(folder).ancestors().find(|ancestor| file_name(ancestor) == "cache")?;
    cache.parent().map(Path::to_owned)
}

fn attached(table: &[Process], address: Address, answers: impl Fn(&Address) -> bool) -> BoundBrowser {
    if address.host.is_some() {
        return BoundBrowser { address: Some(address), answers: None, local: None };
    }
    let listens = |process: &&Process| debugging_port(process) == Some(address.port);
    let local = table.iter().filter(listens).find_map(|process| local_browser(table, process));
    BoundBrowser { answers: Some(answers(&address)), address: Some(address), local }
}

fn started_by(table: &[Process], daemon: &Process) -> Option<BoundBrowser> {
    let local = daemon.descendants(table).into_iter().find_map(|process| local_browser(table, process))?;
    Some(BoundBrowser { address: None, answers: None, local: Some(local) })
}

/// `None` unless it is the main process of a Chromium.
fn local_browser(table: &[Process], process: &Process) -> Option<LocalBrowser> {
    let switches = process.switches();
    let is_child = switch_value(&switches, "--type=").is_some();
    if is_child || switch_value(&switches, "--remote-debugging-port=").is_none() {
        return None;
    }
    Some(LocalBrowser {
        pid: process.pid,
        profile: switch_value(&switches, "--user-data-dir=").unwrap_or_default().into(),
        has_helper_as_parent: process.ancestors(table).any(is_helper),
    })
}

fn debugging_port(process: &Process) -> Option<u16> {
    let switches = process.switches();
    match switch_value(&switches, "--remote-debugging-port=")?.split(' ').next()?.parse().ok()? {
        0 => devtools_port(switch_value(&switches, "--user-data-dir=")?.as_ref()),
        port => Some(port),
    }
}

/// The port that the browser on this profile has chosen.
pub fn devtools_port(profile: &Path) -> Option<u16> {
    files::text(profile.join("DevToolsActivePort"))?.lines().next()?.parse().ok()
}
