//! The actions that install something. Each can run on this machine, without root where the caller has none.

use std::path::Path;

use super::packages;
use super::planner::{Planner, by_hand, words};
use crate::facts::{HELPER_NAME, Package, PackageManager};
use crate::report::{Action, Change, Class};

impl Planner<'_> {
    /// Has Hermes install something.
    pub fn hermes_install(self, arguments: &[&str]) -> Action {
        self.install(self.hermes_in(&self.setup.home, arguments))
    }

    pub fn install(self, command: Vec<String>) -> Action {
        self.as_owner(Change::Install { command }, Class::Unsafe)
    }

    /// Nothing for an unknown release, whose own error says how.
    pub fn install_helper(self) -> Vec<Action> {
        if !self.setup.generation.is_known {
            return Vec::new();
        }
        if self.setup.generation.has_package_manager {
            return vec![self.hermes_install(&["pm", "install", HELPER_NAME])];
        }
        // Hermes searches this prefix whatever a service's PATH is, and it needs no root.
        let prefix = self.setup.home.path.join("node").display().to_string();
        self.with_node(&["npm", "install", "--global", "--prefix", &prefix, "agent-browser@0.26"])
    }

    /// Not `agent-browser install`: that fills a folder where Hermes does not look.
    pub fn install_browser(self) -> Vec<Action> {
        if !self.setup.generation.is_known {
            return Vec::new();
        }
        if self.setup.can_install_browser() {
            return vec![self.hermes_install(&["pm", "install", "chromium"])];
        }
        // Neither Hermes's package manager nor Playwright has a build for this system.
        if self.setup.generation.has_package_manager {
            let by_hand =
                || by_hand("Install your system's chromium package, and then run the doctor again.");
            return vec![self.install_packages(&["chromium"], false).unwrap_or_else(by_hand)];
        }
        let Some(chrome) = self.system.os.places.installed_chrome else {
            return self.install_chromium();
        };
        match packages::chrome_for_user(self.system.packages) {
            Some(command) => {
                vec![self.install(words(command)), self.name_browser(&self.instance.env.place(chrome))]
            }
            None => vec![by_hand("Install Google Chrome, and then run the doctor again.")],
        }
    }

    pub fn install_node(self) -> Action {
        let by_script = || self.with_install_script("node");
        self.node_package().or_else(by_script).unwrap_or_else(node_by_hand)
    }

    pub fn install_libraries(self, libraries: &[String]) -> Option<Action> {
        self.install_packages(&packages::supplying(libraries, self.system), true)
    }

    /// Restores damaged packages, each in the version that it has now where the installer allows that.
    pub fn reinstall(self, packages: &[&Package]) -> Vec<Action> {
        let restore = |package: &&Package| match package {
            Package::System(name) => {
                let command = packages::reinstall_command(self.system.packages)?;
                Some(self.as_root(Change::Install { command: words(&[command, &[name]].concat()) }))
            }
            Package::Python { .. } if self.setup.generation.has_package_manager => {
                Some(self.hermes_install(&["pm", "repair"]))
            }
            Package::Python { name, version, python } => {
                let (python, pinned) = (python.as_ref()?.to_str()?, format!("{name}=={version}"));
                Some(self.install(words(&[
                    python,
                    "-m",
                    "pip",
                    "install",
                    "--force-reinstall",
                    "--no-deps",
                    &pinned,
                ])))
            }
        };
        let mut actions: Vec<_> = packages.iter().filter_map(restore).collect();
        actions.dedup();
        actions
    }

    pub fn install_font(self) -> Option<Action> {
        self.install_packages(&[packages::font(self.system.packages)], true)
    }

    fn install_chromium(self) -> Vec<Action> {
        // Installers skip what they think is there already.
        let is_damaged = self.setup.browser.hermes_finds || self.setup.browser.launched.is_some();
        // Ubuntu's Chromium is a snap.
        let suits = self.caller.can_install_packages() && self.system.packages != PackageManager::Ubuntu;
        if suits && let Some(package) = self.install_packages(&["chromium"], is_damaged) {
            return vec![package];
        }
        let mut command = vec!["npx", "--yes", "playwright", "install", "--no-shell", "chromium"];
        command.extend(is_damaged.then_some("--force"));
        self.with_node(&command)
    }

    /// Runs npm or npx, after whatever brings Node. Hermes's own script brings the helper and a browser too.
    fn with_node(self, command: &[&str]) -> Vec<Action> {
        let install = self.install(words(command));
        if self.setup.helper.has_npm {
            return vec![install];
        }
        match self.node_package() {
            Some(node) => vec![node, install],
            None => vec![self.with_install_script("browser").unwrap_or_else(node_by_hand)],
        }
    }

    fn node_package(self) -> Option<Action> {
        match packages::node_for_user(self.system.packages) {
            Some(command) => Some(self.install(words(command))),
            None if self.caller.can_install_packages() => self.install_packages(&["nodejs", "npm"], false),
            None => None,
        }
    }

    /// The script downloads into the Hermes home, and needs no root.
    fn with_install_script(self, what: &str) -> Option<Action> {
        let script = self.setup.helper.install_script.as_deref().map(Path::to_string_lossy)?;
        let home = format!("HERMES_HOME={}", self.setup.home.path.display());
        Some(self.install(words(&["env", &home, "bash", &script, "--ensure", what])))
    }

    fn install_packages(self, names: &[&str], again: bool) -> Option<Action> {
        if names.is_empty() {
            return None;
        }
        let command = packages::install_command(self.system.packages, again)?;
        Some(self.as_root(Change::Install { command: words(&[command, names].concat()) }))
    }
}

fn node_by_hand() -> Action {
    by_hand("Install Node.js, and then run the doctor again. The archive from nodejs.org needs no root.")
}
