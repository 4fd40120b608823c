//! What a running process has cached, against what a fresh one finds.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::facts::PathProblem;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CacheState {
    UpToDate,
    /// It cached that it cannot browse, and still uses that answer.
    Stale {
        cache: Cache,
        since: Timestamp,
    },
    /// It could not browse for a while. Conversations that began then may still lack the tools.
    Recovered {
        since: Timestamp,
        until: Timestamp,
    },
    /// It holds an old answer, which the plugin drops before the next turn.
    Heals,
    /// It cached a helper that does not work.
    OldHelper,
    /// It keeps a temporary folder that cannot be used any more.
    LostTempFolder(PathBuf, PathProblem),
    /// Its calls fail because of a setting that has since changed.
    OldSettings,
    /// Something changed after it may have checked, and no record says what it cached.
    Uncertain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// The browser check, the provider and a failed import, which last as long as the process.
    Check,
    /// The tool list, which a newer config.yaml also drops.
    ToolList,
}

impl CacheState {
    pub fn is_current(&self) -> bool {
        matches!(self, Self::UpToDate | Self::Recovered { .. } | Self::Heals)
    }
}
