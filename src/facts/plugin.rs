//! The doctor's plugin, and what it has recorded inside a running Hermes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, de};

use super::{Memory, Settings};

/// Its name in Hermes.
pub const PLUGIN_NAME: &str = "hermes-browser";

/// It goes up when the copies in users' homes must be replaced. That of 0.3.0, which could give a chat
/// a browser that the settings withhold, has no number and counts as 0.
pub const PLUGIN_REVISION: u32 = 1;

/// Keys in the table of names.
const BROWSER_CHECK: &str = "memory.finds_chromium";
const HELPER_CHECK: &str = "memory.helper_is_cached";

/// The plugin's record of one process, for one profile. Its Python half is `record.py`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct PluginRecord {
    pub format: u32,
    /// That of the doctor which installed it.
    pub version: String,
    pub revision: u32,
    pub pid: i32,
    #[serde(deserialize_with = "time")]
    pub loaded_at: Timestamp,
    /// Whether Hermes runs it in another process, which `pid` then is.
    pub is_isolated: bool,
    /// Whether it could do its work at the latest turn. `None` before the first.
    pub reaches_agents: Option<bool>,
    pub missing_names: Vec<String>,
    /// As it was at the latest turn or call.
    pub memory: Memory,
    /// A checksum of each variable whose value may hold a secret.
    pub hidden_variables: BTreeMap<String, u32>,
    /// Those of them that a fresh process would not have, or would have with another value.
    #[serde(skip)]
    pub old_hidden_variables: Vec<String>,
    /// After a failed call, the modules of the plugins that the process has loaded.
    pub plugins: Vec<String>,
    pub conversations: Vec<RecordedConversation>,
    /// While the browser is missing, the files and folders whose change makes it look again.
    pub watched: Vec<PathBuf>,
    /// When the last of them changed.
    #[serde(skip)]
    pub watched_changed: Option<Timestamp>,
    /// Oldest first.
    pub calls: Vec<RecordedCall>,
    /// Oldest first.
    pub healings: Vec<Healing>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct RecordedConversation {
    pub session_id: String,
    /// What it was offered at its latest turn.
    pub browser_tools: Vec<String>,
    /// Whether its toolsets let it have the browser.
    pub is_granted: bool,
    pub refusal: Option<FreshRefusal>,
}

/// The plugin made Hermes look again, and Hermes still had no browser for these toolsets.
#[derive(Debug, Clone, Deserialize)]
pub struct FreshRefusal {
    #[serde(deserialize_with = "time")]
    pub at: Timestamp,
    pub enabled: Option<Vec<String>>,
    pub disabled: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct RecordedCall {
    #[serde(deserialize_with = "time")]
    pub at: Timestamp,
    pub tool: String,
    pub outcome: RecordedOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordedOutcome {
    Worked,
    /// Hermes found no browser, or no helper.
    NoBrowser,
    #[serde(other)]
    Failed,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Healing {
    #[serde(deserialize_with = "time")]
    pub at: Timestamp,
    /// The tools that a conversation got. It is empty if the tools were there, and their calls failed.
    pub added: Vec<String>,
}

/// Why the plugin cannot heal a process, or may not be able to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PluginLimit {
    Isolated,
    UnknownRelease,
    /// The process still runs it, and may drop it at any time.
    SwitchedOff,
}

impl PluginLimit {
    /// What it cannot do, and why. It completes "The plugin ...".
    pub fn words(self) -> &'static str {
        match self {
            Self::Isolated => {
                "cannot heal it or see its tools, because `plugins.isolation: host` runs plugins in another process"
            }
            Self::UnknownRelease => {
                "may not be able to heal it, because it does not know this release of Hermes"
            }
            Self::SwitchedOff => "may stop healing it, because config.yaml no longer enables the plugin",
        }
    }
}

impl PluginRecord {
    /// Why the plugin cannot heal, going by its record. If only one of the two cache names is missing, Hermes has renamed it.
    pub fn limit(&self, keeps_browser_check: bool) -> Option<PluginLimit> {
        let lacks = |key: &str| self.missing_names.iter().any(|name| name == key);
        if self.is_isolated {
            Some(PluginLimit::Isolated)
        } else if self.reaches_agents == Some(false)
            || self.missing_names.iter().any(|name| name != BROWSER_CHECK && name != HELPER_CHECK)
            || lacks(BROWSER_CHECK) != lacks(HELPER_CHECK)
            || keeps_browser_check && lacks(BROWSER_CHECK)
        {
            Some(PluginLimit::UnknownRelease)
        } else {
            None
        }
    }

    pub fn is_outdated(&self) -> bool {
        self.revision < PLUGIN_REVISION
    }

    pub fn conversation(&self, id: &str) -> Option<&RecordedConversation> {
        self.conversations.iter().find(|conversation| conversation.session_id == id)
    }
}

impl Settings {
    pub fn enables_plugin(&self, name: &str) -> bool {
        self.lists_plugin("enabled", name) && !self.lists_plugin("disabled", name)
    }

    /// `list` is `enabled` or `disabled`.
    pub fn lists_plugin(&self, list: &str, name: &str) -> bool {
        self.node(&["plugins", list]).is_some_and(|(node, _)| node.texts().contains(&name))
    }

    /// Whether a new process would load a copy of the doctor's plugin that must be replaced.
    pub fn loads_outdated_plugin(&self) -> bool {
        self.enables_plugin(PLUGIN_NAME)
            && self.plugin_revision.is_some_and(|revision| revision < PLUGIN_REVISION)
    }

    pub fn isolates_plugins(&self) -> bool {
        self.key(&["plugins", "isolation"])
            .is_some_and(|setting| setting.value.trim().eq_ignore_ascii_case("host"))
    }
}

/// The same as `checksum` in the plugin's `variables.py`.
pub fn variable_checksum(value: &str) -> u32 {
    value.bytes().fold(0, |total, byte| (total * 257 + u32::from(byte)) % 65521)
}

/// From seconds since the epoch.
fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    let seconds = SignedDuration::try_from_secs_f64(f64::deserialize(deserializer)?);
    seconds.and_then(Timestamp::from_duration).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_the_one_that_the_plugin_writes() {
        assert_eq!(variable_checksum("http://me:plum@proxy:1"), 54461);
    }
}
