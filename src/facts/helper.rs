//! The program that drives the browser, and its options.

use std::path::PathBuf;

use super::{ChildOutput, Executable, Setting, Settings};

pub const HELPER_NAME: &str = "agent-browser";

pub const ARGS_VARIABLE: &str = "AGENT_BROWSER_ARGS";

#[derive(Debug, Clone, Default)]
pub struct Helper {
    /// What Hermes would run.
    pub winner: Option<Program>,
    /// The other copies where Hermes looks, in its order.
    pub others: Vec<Executable>,
    /// A copy in a version manager's folder, where Hermes does not look.
    pub unseen: Option<PathBuf>,
    /// What `browser_exec` runs, in exec mode.
    pub harness: Option<Program>,
    pub node: Option<PathBuf>,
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
pub fn own_arguments(settings: &Settings) -> Option<Setting> {
    [ARGS_VARIABLE, "AGENT_BROWSER_CHROME_FLAGS"]
        .iter()
        .find_map(|name| settings.variable_even_if_blank(name))
}

/// agent-browser's options: its variables first, then its config file.
#[derive(Debug, Clone, Default)]
pub struct HelperOptions {
    pub executable: Option<Setting>,
    pub profile: Option<Setting>,
    pub headed: Option<Setting>,
    pub proxy: Option<Setting>,
    /// From the file only; `AGENT_BROWSER_ARGS` replaces them.
    pub file_args: String,
    /// An option that sends the helper to a browser that is not the doctor's to use.
    pub elsewhere: Option<Setting>,
}
