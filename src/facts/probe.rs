//! What one launch is asked to do, and what may be changed for it.

use std::path::PathBuf;
use std::time::Duration;

use super::{EditedFiles, Setting};

/// What follows the doctor's own page, which every launch loads first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tasks {
    pub drills: Option<DrillSet>,
    pub visit: Option<VisitRequest>,
    /// Whether a cloud session and the vision model may be paid for.
    pub may_pay: bool,
}

impl Tasks {
    pub fn is_deep(&self) -> bool {
        self.drills == Some(DrillSet::All)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DrillSet {
    All,
    /// Click, type, scroll and the like, on a plain page.
    Workflow,
    /// What survives the end of a turn.
    Turns,
}

/// Pages of the user's choice, which one browser visits in turn.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct VisitRequest {
    pub urls: Vec<String>,
    pub time_for_each: Duration,
    /// The text of `--find`.
    pub wanted: Option<String>,
    /// Keep what the model would read of it, to show its start or all of it.
    pub keeps_text: bool,
    pub keeps_whole_text: bool,
    pub takes_picture: bool,
    /// Visit as the bot does, with its logins.
    pub uses_logins: bool,
}

impl VisitRequest {
    pub fn of(url: &str, time_limit: Duration) -> Self {
        Self { urls: vec![url.to_owned()], time_for_each: time_limit, ..Self::default() }
    }
}

/// One difference between an instance and the copy of it that is launched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Override {
    /// Takes away a variable, a key of a config file, or a restriction of the service.
    Remove(Setting),
    /// Takes one item out of a setting that is a list.
    RemoveItem(Setting, String),
    /// Makes `.env` set an inherited variable to nothing, which is all that `.env` can do about it.
    Blank(Setting),
    /// `None` unsets it.
    SetVariable {
        name: String,
        value: Option<String>,
    },
    Exempt(Exemption),
    /// Gives the browser one more switch.
    AddSwitch(&'static str),
    /// Hides the account's home folder, or one entry in it.
    Hide(PathBuf),
    Browser(PathBuf),
    Helper(PathBuf),
    /// Gives the browser a profile folder that outlasts a turn.
    ScratchProfile,
    /// The files as a remedy would leave them.
    Files(EditedFiles),
}

impl Override {
    /// The user's own setting that it takes away, in whole or in part.
    pub fn setting(&self) -> Option<&Setting> {
        match self {
            Self::Remove(setting) | Self::RemoveItem(setting, _) | Self::Blank(setting) => Some(setting),
            _ => None,
        }
    }

    pub fn swaps_program(&self) -> bool {
        matches!(self, Self::Browser(_) | Self::Helper(_))
    }
}

/// Hosts of this machine or its own network, for which a proxy is not used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exemption {
    pub proxy: Setting,
    /// Separated by commas.
    pub hosts: String,
}

pub const NO_SANDBOX: &str = "--no-sandbox";
/// With this switch the browser keeps its shared memory in the temporary folder.
pub const NO_DEV_SHM: &str = "--disable-dev-shm-usage";
