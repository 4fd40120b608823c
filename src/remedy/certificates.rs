//! How to make the browser trust a company's certificate authority.

use super::planner::{Planner, text};
use super::shell;

/// The first Chromium that looks for its store in the data folder.
const FIRST_WITH_NEW_STORE: u32 = 146;

impl Planner<'_> {
    pub fn how_to_trust(self, authority: &str) -> String {
        let lead = format!("If you trust the authority {authority}");
        match self.certutil_command() {
            Some(command) => format!(
                "{lead}, save its certificate here as AUTHORITY.crt, and add it to Chromium's own store: \
                 `{command}`. On Debian and Ubuntu, that program is in the package libnss3-tools."
            ),
            None => format!("{lead}, add its certificate to the store that this browser uses."),
        }
    }

    /// `None` where the store is the system's, a snap's or another machine's.
    fn certutil_command(self) -> Option<String> {
        let stores = self.setup.browser.certificate_stores.as_ref()?;
        let browser = self.setup.browser.launched.as_ref()?;
        if !self.setup.route.kind().is_local() || browser.confinement.is_some() {
            return None;
        }
        let major = browser.version_number().and_then(|number| number.split('.').next()?.parse::<u32>().ok());
        let knows_new_store = major.is_some_and(|major| major >= FIRST_WITH_NEW_STORE);
        let store = match &stores.new {
            Some(new) if knows_new_store => text(new),
            _ => text(&stores.old),
        };
        let database = format!("sql:{store}");
        let add = ["certutil", "-d", &database, "-A", "-t", "C,,", "-n", "company", "-i", "AUTHORITY.crt"];
        let (user, shell) = (self.other_user(), shell::of_caller(self.caller, self.instance, self.system.os));
        let run = |command: &[&str]| shell::as_user(user.as_deref(), command, &shell);
        Some(format!("{} && {}", run(&["mkdir", "-p", "-m", "700", &store]), run(&add)))
    }
}
