//! The program that drives the browser, and its options.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::{ChildOutput, Executable, Setting, Settings};

pub const HELPER_NAME: &str = "agent-browser";

/// What Hermes calls the helper when npx supplies it.
pub const NPX_HELPER: &str = "npx agent-browser";
pub const ARGS_VARIABLE: &str = "AGENT_BROWSER_ARGS";

#[derive(Debug, Clone, Default)]
pub struct Helper {
    /// What Hermes would run.
    pub chosen: Option<Program>,
    /// The other copies where Hermes looks, in its order.
    pub others: Vec<Executable>,
    /// A copy in a version manager's folder, where Hermes does not look.
    pub unseen: Option<PathBuf>,
    /// The Node beside that copy.
    pub unseen_node: Option<PathBuf>,
    /// What `browser_exec` runs, in exec mode.
    pub harness: Option<Program>,
    pub node: Option<PathBuf>,
    /// The script with which Hermes installs Node and the helper, where the release has one.
    pub install_script: Option<PathBuf>,
    pub has_npm: bool,
    pub has_npx: bool,
}

#[derive(Debug, Clone)]
pub enum Program {
    Installed(Executable),
    /// Supplied by npx or uvx, and tried without letting them download.
    Fetched {
        command: Vec<String>,
        output: ChildOutput,
    },
}

impl Program {
    pub fn installed_at(&self) -> Option<Timestamp> {
        if let Self::Installed(executable) = self { executable.installed_at } else { None }
    }

    pub fn works(&self) -> bool {
        match self {
            Self::Installed(executable) => executable.fault.is_none(),
            Self::Fetched { output, .. } => output.succeeded(),
        }
    }

    pub fn command(&self) -> Vec<String> {
        match self {
            Self::Installed(executable) => vec![executable.path.display().to_string()],
            Self::Fetched { command, .. } => command.clone(),
        }
    }
}

/// Whether npx or uvx failed only because it was not allowed to download.
pub fn wants_download(said: &str) -> bool {
    [
        "ENOTCACHED",
        "canceled due to missing packages",
        "network was disabled",
        "Network connectivity is disabled",
    ]
    .iter()
    .any(|sign| said.contains(sign))
}

/// The variable whose presence, even empty, stops Hermes from adding `--no-sandbox`.
pub fn sandbox_bypass_blocker(settings: &Settings) -> Option<Setting> {
    [ARGS_VARIABLE, "AGENT_BROWSER_CHROME_FLAGS"]
        .iter()
        .find_map(|name| settings.variable_even_if_blank(name))
}

/// agent-browser's options: its variables first, and then its config files.
#[derive(Debug, Clone, Default)]
pub struct HelperOptions {
    pub executable: Option<Setting>,
    pub profile: Option<Setting>,
    pub headed: Option<Setting>,
    pub proxy: Option<Setting>,
    /// The only sites that it opens.
    pub allowed_domains: Option<Setting>,
    /// The browser's extra switches, separated by commas.
    pub args: Option<Setting>,
    /// An option that sends the helper to a browser that is not the doctor's to use.
    pub attaches: Option<Setting>,
    /// An option that makes the helper load cookies from a file.
    pub saved_state: Option<Setting>,
    /// A config file that the helper may read and the doctor cannot, and why not.
    pub unread: Option<(PathBuf, String)>,
    /// The user's file, and then the one in the working folder, which wins.
    pub files: Vec<HelperConfig>,
}

#[derive(Debug, Clone, Default)]
pub struct HelperConfig {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Empty if the helper cannot parse the file.
    pub options: serde_json::Map<String, Value>,
    /// Whether it is the file in the working folder.
    pub is_local: bool,
}

impl HelperOptions {
    /// The `args` of the config files, which `AGENT_BROWSER_ARGS` replaces.
    pub fn file_args(&self) -> &str {
        self.files.iter().rev().find_map(|file| file.options.get("args")?.as_str()).unwrap_or_default()
    }
}
