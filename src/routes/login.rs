//! A browser in which a person logs the bot in. The doctor never attaches to its pages.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::driver::OWNER_SWITCH;
use super::visit::logins::BorrowedProfile;
use crate::facts::{Env, LoginPlace, LoginWindow, StepError};
use crate::net::cdp::Cdp;
use crate::net::http::Request;
use crate::sys::child::{Child, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{files, replace};

pub use super::visit::logins::{profile_folder, sign_of_use};

const START_LIMIT: Duration = Duration::from_secs(30);

/// Shows `url` until `wait` returns. The result is its own, and whether the site has set a session cookie.
pub fn show<T>(
    place: &LoginPlace,
    url: &str,
    (workspace, env, deadline): (&Workspace, &Env, Deadline),
    wait: impl FnOnce(&LoginWindow) -> T,
) -> Result<(T, bool), StepError> {
    match place {
        LoginPlace::Attached { socket_url } => in_tab(socket_url, url, deadline, wait),
        LoginPlace::Profile { folder, command, has_screen } => {
            let failed = |error: io::Error| StepError::Failed(error.to_string());
            prepare(folder).map_err(failed)?;
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .and_then(|free| free.local_addr())
                .map_err(failed)?
                .port();
            let mut browser = workspace.command(&command[0], env);
            browser.args(&command[1..]).args((!has_screen).then_some("--headless=new"));
            browser.args(switches(folder, port)).arg(format!("{OWNER_SWITCH}{}", workspace.root().display()));
            let mut browser = Child::spawn(browser.arg("about:blank"), Guard::None).map_err(failed)?;
            let socket_url = address_of(&mut browser, port, deadline.within(START_LIMIT))?;
            let _closed_properly = BorrowedProfile::at(folder, workspace, &socket_url);
            in_tab(&socket_url, url, deadline, wait)
        }
    }
}

/// The port is on loopback. The page that shows the tab in the user's own browser comes from that same port.
fn switches(folder: &Path, port: u16) -> [String; 5] {
    [
        format!("--user-data-dir={}", folder.display()),
        format!("--remote-debugging-port={port}"),
        format!("--remote-allow-origins=http://localhost:{port}"),
        "--no-first-run".into(),
        "--no-default-browser-check".into(),
    ]
}

/// A new profile is private, and does not offer to save a password.
fn prepare(folder: &Path) -> io::Result<()> {
    if !files::entries(folder).is_empty() {
        return Ok(());
    }
    let preferences = folder.join("Default/Preferences");
    replace::create_folders(&preferences, 0o700)?;
    replace::write_private(&preferences, json!({"credentials_enable_service": false}).to_string().as_bytes())
}

fn address_of(browser: &mut Child, port: u16, deadline: Deadline) -> Result<String, StepError> {
    let ask = || {
        let answer = Request::get(format!("http://127.0.0.1:{port}/json/version")).send(deadline).ok()?;
        answer.json()["webSocketDebuggerUrl"].as_str().map(str::to_owned)
    };
    let address = deadline.retry(|| {
        // A full pipe would stop the browser.
        browser.errors();
        ask()
    });
    address
        .ok_or_else(|| StepError::Failed(format!("the browser did not start: {}", browser.errors().trim())))
}

fn in_tab<T>(
    socket_url: &str,
    url: &str,
    deadline: Deadline,
    wait: impl FnOnce(&LoginWindow) -> T,
) -> Result<(T, bool), StepError> {
    let mut cdp = Cdp::connect(socket_url, deadline)?;
    let version = cdp.call(None, "Browser.getVersion", json!({}))?;
    let tab = cdp.call(None, "Target.createTarget", json!({"url": url}))?["targetId"].take();
    let outcome = wait(&LoginWindow {
        is_headless: version["userAgent"].as_str().is_some_and(|agent| agent.contains("Headless")),
        port: Url::parse(socket_url).ok().and_then(|address| address.port()).unwrap_or_default(),
        tab: tab.as_str().unwrap_or_default().to_owned(),
    });
    cdp.set_deadline(Deadline::for_cleanup(START_LIMIT));
    let cookies = cdp.call(None, "Storage.getCookies", json!({})).unwrap_or_default();
    let _ = cdp.call(None, "Target.closeTarget", json!({"targetId": tab}));
    Ok((outcome, has_session_cookie(&cookies, url)))
}

fn has_session_cookie(cookies: &Value, url: &str) -> bool {
    let host = format!(".{}", Url::parse(url).ok().as_ref().and_then(Url::host_str).unwrap_or_default());
    let is_sites = |cookie: &&Value| {
        cookie["domain"]
            .as_str()
            .is_some_and(|domain| host.ends_with(&format!(".{}", domain.trim_start_matches('.'))))
    };
    cookies["cookies"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(is_sites)
        .any(|cookie| cookie["session"] == true)
}
