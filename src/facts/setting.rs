//! One setting, and the place where it is made.

use std::fmt;
use std::path::PathBuf;

use super::{affects_browsing, is_credential};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Setting {
    /// `browser.cdp_url`, `BROWSER_CDP_URL` or `ProtectHome`.
    pub name: String,
    pub value: String,
    pub source: Source,
}

impl Setting {
    /// Whether its value is known to be about the browser, and no key. Any other could be a secret.
    pub fn can_be_shown(&self) -> bool {
        const SECTIONS: [&str; 3] = ["browser.", "agent-browser.", "plugins.enabled"];
        let is_about_browser = if self.source.has_keys() {
            SECTIONS.iter().any(|section| self.name.starts_with(section))
        } else {
            self.source.is_restriction() || affects_browsing(&self.name)
        };
        is_about_browser && !is_credential(&self.name)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Source {
    /// A line of `config.yaml`, in the home or else in the administrator's overlay folder.
    Config { overlay: Option<PathBuf>, line: usize },
    /// A line of `.env`, in the same two places.
    Dotenv { overlay: Option<PathBuf>, line: usize },
    /// Hermes loaded the variable from a file other than those.
    OtherDotenv,
    /// The process inherited it.
    #[default]
    Environment,
    /// A config file of agent-browser's.
    HelperConfig(PathBuf),
    /// A line of a systemd unit or drop-in.
    Unit { file: PathBuf, line: usize },
    /// A launchd job or a logon script.
    ServiceFile(PathBuf),
    /// A resource limit or a flag of the running process.
    Process,
}

impl Source {
    /// Whether its settings are written `name: value`, and not `NAME=value`.
    pub fn has_keys(&self) -> bool {
        matches!(self, Self::Config { .. } | Self::HelperConfig(_))
    }

    /// Whether its settings are what a service manager or a container forbids.
    pub fn is_restriction(&self) -> bool {
        matches!(self, Self::Unit { .. } | Self::Process)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line_of = |overlay: &Option<PathBuf>, name: &str, line: &usize| {
            write!(f, "{}:{line}", overlay.clone().unwrap_or_default().join(name).display())
        };
        match self {
            Self::Config { overlay, line } => line_of(overlay, "config.yaml", line),
            Self::Dotenv { overlay, line } => line_of(overlay, ".env", line),
            Self::OtherDotenv => f.write_str("a .env file"),
            Self::Environment => f.write_str("environment"),
            Self::HelperConfig(file) | Self::ServiceFile(file) => write!(f, "{}", file.display()),
            Self::Unit { file, line } => write!(f, "{}:{line}", file.display()),
            Self::Process => f.write_str("the process"),
        }
    }
}
