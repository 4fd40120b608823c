//! Where a person can log the bot in.

use std::path::PathBuf;

/// The bot's switches that decide whether the browser starts, what a site sees, and how cookies are stored.
const KEPT_SWITCHES: [&str; 10] = [
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--password-store=",
    "--use-mock-keychain",
    "--profile-directory=",
    "--proxy-",
    "--no-proxy-server",
    "--user-agent=",
    "--lang=",
    "--ignore-certificate-errors",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LoginPlace {
    /// A browser is started on this profile folder, with this program and these switches.
    Profile { folder: PathBuf, command: Vec<String>, has_screen: bool },
    /// A tab is opened in the browser that the bot is attached to.
    Attached { socket_url: String },
}

/// The tab in which the person logs in.
pub struct LoginWindow {
    pub is_headless: bool,
    /// The browser's DevTools port on loopback, and the tab's id there.
    pub port: u16,
    pub tab: String,
}

/// Those switches of the bot's own launch that a browser for its logins must have too.
pub fn switches_for_login(command_line: &[String]) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for switch in command_line {
        if KEPT_SWITCHES.iter().any(|start| switch.starts_with(start)) && !kept.contains(switch) {
            // Chromium shows its arguments as one text, which ends with the first page.
            kept.push(switch.trim_end_matches(" about:blank").to_owned());
        }
    }
    kept
}
