//! The settings and commands that make a login last.

use std::path::Path;

use super::planner::Planner;
use super::shell;
use crate::facts::{BrowserSource, Setup};
use crate::report::{Action, Class, Shell};

/// The port of a browser that keeps running.
const LASTING_PORT: u16 = 9222;

impl Planner<'_> {
    pub fn keep_profile(self, folder: &Path) -> Action {
        if self.setup.generation.configures_browser_in_yaml {
            return self.set_browser_key("user_data_dir", folder.display().to_string(), Class::Unsafe);
        }
        self.set_variable(self.setup.generation.profile_setting(), folder, Class::Unsafe)
    }

    /// The commands that start a browser which outlives each message, and point Hermes at it.
    pub fn lasting_browser(self, browser: &[String], has_screen: bool, shell: &Shell) -> Vec<String> {
        let mut command = browser.to_vec();
        command.extend((!has_screen).then(|| "--headless=new".to_owned()));
        command.extend([
            format!("--user-data-dir={}", self.setup.home.path.join("lasting-browser").display()),
            format!("--remote-debugging-port={LASTING_PORT}"),
            format!("--remote-allow-origins=http://localhost:{LASTING_PORT}"),
        ]);
        let setting =
            self.set_browser_key("cdp_url", format!("http://127.0.0.1:{LASTING_PORT}"), Class::Unsafe);
        let start = shell::in_background(self.other_user().as_deref(), &command, shell);
        [start].into_iter().chain(shell::commands(&setting, shell)).collect()
    }
}

/// What to do on a route where `login` cannot help. `None` where it can.
pub fn other_way_to_log_in(setup: &Setup) -> Option<&'static str> {
    if !setup.wants_builtin() {
        return Some(
            "An MCP server does the browsing. Give it a profile folder with --user-data-dir, start a browser on that folder, and log in there.",
        );
    }
    let kind = setup.route.kind();
    let is_on_loopback =
        |address: &str| regex!(r"^\w+://(?:localhost|127\.0\.0\.1|\[::1\]):").is_match(address);
    Some(match kind.browser {
        BrowserSource::Checked => return None,
        BrowserSource::Desktop => {
            "The bot uses a copy of your own browser's profile. Log in to the site in your own browser."
        }
        BrowserSource::OtherEngine => {
            "Lightpanda keeps no profile. Set browser.engine to chrome, and run `hermes-browser login` again."
        }
        BrowserSource::Remote if !kind.has_cdp => {
            "Set browser.camofox.managed_persistence to true, and log in through Camofox's own VNC screen."
        }
        BrowserSource::Remote => match setup.route.backend.address() {
            Some(address) if is_on_loopback(address) => return None,
            Some(_) => {
                "The bot's browser is on another machine. Log in to the site in that browser, and keep it running."
            }
            None => {
                "The bot's browser is not on this machine. Use its provider's own way to keep a profile, or name a browser of your own in browser.cdp_url."
            }
        },
    })
}
