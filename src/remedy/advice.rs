//! Commands that run as printed on this install: its user, home, profile, service and generation.

use std::path::{Path, PathBuf};

use crate::facts::{
    ARGS_VARIABLE, BROWSER_VARIABLE, DEFAULT_PROFILE, EnvOrigin, Generation, Home, PackageManager,
    ServiceManager, Setting, Setup, System, Target, assignment,
};
use crate::sys::files;
use crate::sys::script::quote;

#[derive(Debug, Clone)]
pub struct Advice {
    /// `hermes`, with whatever makes it use this install and home.
    hermes: String,
    /// What runs a command as the home's owner.
    as_owner: String,
    as_root: &'static str,
    home: Home,
    /// What `~` means to the caller, where that is known.
    caller_home: Option<PathBuf>,
    system_unit: Option<String>,
    pub packages: PackageManager,
    pub generation: Generation,
    has_npm: bool,
    /// The extra switches that the browser is configured with.
    switches: String,
}

impl Advice {
    pub fn new(target: &Target, system: &System, setup: &Setup) -> Self {
        let (on_path, shell_home) = &target.shell;
        let is_other_user = target.caller.uid != target.account.uid;
        let as_root = if target.caller.is_root() { "" } else { "sudo " };
        let as_owner = if is_other_user {
            format!("{as_root}runuser -u {} -- ", quote(&target.account.name))
        } else {
            String::new()
        };

        let launcher = setup.install.as_ref().ok().map(|install| &install.launcher);
        let is_plain = |launcher: &&PathBuf| {
            !is_other_user && on_path.as_ref().is_some_and(|found| files::same(found, launcher))
        };
        let program = launcher.filter(|launcher| !is_plain(launcher)).map_or_else(|| "hermes".into(), quote);
        let moved = is_other_user || shell_home.root != target.home.root;
        let home =
            if moved { format!("env HERMES_HOME={} ", quote(&target.home.root)) } else { String::new() };
        let is_implied = target.home.profile == DEFAULT_PROFILE
            && crate::hermes::home::active_profile(&target.home).is_none()
            && shell_home.profile == DEFAULT_PROFILE;
        let profile = if is_implied { String::new() } else { format!(" -p {}", quote(&target.home.profile)) };

        let system_unit =
            target.service.as_ref().filter(|service| service.manager == ServiceManager::SystemdSystem);
        let shares_home = !is_other_user && target.origin == EnvOrigin::Shell;
        Self {
            hermes: format!("{as_owner}{home}{program}{profile}"),
            as_owner,
            as_root,
            home: target.home.clone(),
            caller_home: shares_home.then(|| target.env.home()).filter(|home| home.parent().is_some()),
            system_unit: system_unit.map(|service| service.name().to_owned()),
            packages: system.packages,
            generation: setup.generation(),
            has_npm: setup.helper.has_npm,
            switches: match setup.generation() {
                Generation::Launcher => {
                    setup.settings.browser("chromium_args").map(|setting| setting.value).unwrap_or_default()
                }
                _ => setup
                    .settings
                    .env
                    .raw(ARGS_VARIABLE)
                    .unwrap_or(&setup.helper_options.file_args)
                    .to_owned(),
            },
        }
    }

    pub fn hermes(&self, arguments: &str) -> String {
        format!("{} {arguments}", self.hermes)
    }

    pub fn as_root(&self, command: &str) -> String {
        format!("{}{command}", self.as_root)
    }

    /// The command as it must be typed to change `path`.
    pub fn to_change(&self, path: &Path, command: &str) -> String {
        if files::owner(path) == Some(0) { self.as_root(command) } else { command.to_owned() }
    }

    /// One shell word for `path`, shortened with `~` where the caller's shell would expand it back.
    pub fn path(&self, path: &Path) -> String {
        let relative = self.caller_home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        relative.map_or_else(|| quote(path), |relative| format!("~/{}", quote(relative)))
    }

    /// Appends to `.env`, where the last line wins and every Hermes process looks.
    pub fn set_variable(&self, name: &str, value: impl AsRef<Path>) -> String {
        let line = quote(assignment(name, &value.as_ref().to_string_lossy()));
        format!(r"printf '\n%s\n' {line} >> {}", self.path(&self.home.dotenv()))
    }

    pub fn set_config(&self, key: &str, value: impl AsRef<std::ffi::OsStr>) -> String {
        self.hermes(&format!("config set {} {}", quote(key), quote(value)))
    }

    /// Takes a setting out of force, where one command can.
    pub fn unset(&self, setting: &Setting) -> Option<String> {
        if setting.source.starts_with("config.yaml") {
            return Some(self.set_config(&setting.name, ""));
        }
        let comment_out = || {
            format!(
                r"sed -i.bak -E 's/^ *(export +)?{} *=/# &/' {}",
                setting.name,
                self.path(&self.home.dotenv())
            )
        };
        match setting.source.as_str() {
            "environment" => Some(format!("unset {}", setting.name)),
            source => source.starts_with(".env").then(|| format!("{}{}", self.as_owner, comment_out())),
        }
    }

    pub fn name_browser(&self, path: &Path) -> String {
        match self.generation {
            Generation::Launcher => self.set_config("browser.executable_path", path),
            _ => self.set_variable(BROWSER_VARIABLE, path),
        }
    }

    /// Keeps the browser's configured switches, and adds `--no-sandbox`.
    pub fn drop_sandbox(&self) -> String {
        self.add_switch("--no-sandbox")
    }

    /// Keeps them too, and sets the variable, which is what stops Hermes from adding that flag.
    pub fn keep_sandbox(&self) -> String {
        self.add_switch("--disable-dev-shm-usage")
    }

    fn add_switch(&self, switch: &str) -> String {
        // The helper splits at commas only, so switches that a space separates arrive as one.
        let configured = self.switches.replace(" --", ",--");
        let others = configured
            .split([',', '\n'])
            .map(str::trim)
            .filter(|other| !["", "--no-sandbox", switch].contains(other));
        let switches = others.chain([switch]).collect::<Vec<_>>().join(",");
        match self.generation {
            // Without `--`, Hermes would take the value for an option of its own.
            Generation::Launcher => {
                self.hermes(&format!("config set -- browser.chromium_args {}", quote(switches)))
            }
            _ => self.set_variable(ARGS_VARIABLE, switches),
        }
    }

    /// `profile` is the one that the gateway was started for, which may serve this one among others.
    pub fn restart_gateway(&self, profile: &str) -> String {
        match &self.system_unit {
            Some(unit) => self.as_root(&format!("systemctl restart {}", quote(unit))),
            None if profile == self.home.profile => self.hermes("gateway restart"),
            None => format!(
                "{} -p {} gateway restart",
                self.hermes.rsplit_once(" -p ").map_or(&*self.hermes, |(rest, _)| rest),
                quote(profile)
            ),
        }
    }

    pub fn install_helper(&self) -> Vec<String> {
        if self.generation.has_package_manager() {
            return vec![self.hermes("pm install agent-browser")];
        }
        // Hermes searches this prefix whatever a service's PATH is, and it needs no root.
        let install = format!(
            "{}npm install --global --prefix {} agent-browser@0.26",
            self.as_owner,
            self.path(&self.home.path.join("node"))
        );
        self.install_node().filter(|_| !self.has_npm).into_iter().chain([install]).collect()
    }

    pub fn install_node(&self) -> Option<String> {
        match self.packages {
            PackageManager::Debian | PackageManager::Ubuntu => {
                Some(self.as_root("apt-get install nodejs npm"))
            }
            PackageManager::Fedora => Some(self.as_root("dnf install nodejs npm")),
            PackageManager::Arch => Some(self.as_root("pacman -S nodejs npm")),
            PackageManager::Homebrew => Some("brew install node".into()),
            PackageManager::Unknown => None,
        }
    }

    /// Not `agent-browser install`: that fills a folder where Hermes does not look.
    pub fn install_browser(&self) -> String {
        match self.packages.install_chromium() {
            _ if self.generation.has_package_manager() => self.hermes("pm install chromium"),
            Some(command) => self.as_root(command),
            None => format!("{}npx --yes playwright install --no-shell chromium", self.as_owner),
        }
    }

    pub fn install_libraries(&self, libraries: &[String]) -> Option<String> {
        self.packages.install_libraries(libraries).map(|command| self.as_root(&command))
    }
}
