//! The families of Hermes releases, with one row of properties for each.

use serde::Deserialize;

/// The families of Hermes releases that share their browser rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Generation {
    /// 0.13 to 0.19.
    #[default]
    Classic,
    /// 0.20 and 0.21: `browser_exec` appears, and npx supplies the helper.
    Npx,
    /// Hermes's package manager owns the helper and Chromium.
    Pm,
    /// 0.23: Hermes starts Chromium itself.
    Launcher,
    Unknown,
}

impl Generation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Npx => "npx",
            Self::Pm => "pm",
            Self::Launcher => "launcher",
            Self::Unknown => "unknown",
        }
    }

    pub fn has_package_manager(self) -> bool {
        matches!(self, Self::Pm | Self::Launcher)
    }

    pub fn uses_agent_browser(self) -> bool {
        matches!(self, Self::Classic | Self::Npx | Self::Pm)
    }
}
