//! What a run is asked to check.

use std::path::PathBuf;
use std::time::Duration;

use super::{Depth, Job, Settings};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub selection: Selection,
    /// Judge links 1 to 4 for a restarted gateway.
    pub preflight: bool,
    /// The bot itself runs the doctor, and asks about its own process.
    pub is_from_bot: bool,
    /// Launch no browser.
    pub quick: bool,
    /// Also run the drills.
    pub deep: bool,
    /// A page of the user's to load as well.
    pub url: Option<String>,
    /// Visit that page as the bot, with its logins.
    pub uses_logins: bool,
    /// Keep what the model would read of that page, and a picture of it.
    pub shows_page: bool,
    pub takes_picture: bool,
    pub allow_paid: bool,
    /// Set for a launch that only tries what survives the end of a turn.
    pub turn_trial: Option<TurnTrial>,
    /// Read no process's memory.
    pub no_inspect: bool,
    pub platform: Option<String>,
    /// The start of a conversation's id.
    pub session: Option<String>,
    /// No running gateway is a failure.
    pub requires_gateway: bool,
    /// The profiles in which the browser is switched off on purpose.
    pub without_browser: Vec<String>,
    /// The codes of the warnings and unknowns that are accepted.
    pub ignored: Vec<&'static str>,
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnTrial {
    AsConfigured,
    /// The browser gets a profile folder.
    WithProfile,
}

/// Which Hermes to examine.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub profile: Option<String>,
    pub home: Option<PathBuf>,
    pub hermes: Option<PathBuf>,
    /// The user for whom root found the home. Root becomes this user, whoever owns the folder.
    pub user: Option<u32>,
}

impl Options {
    /// The platform that must have the browser. A subagent has the tools of its parent, which may be on any.
    pub fn required_platform(&self) -> Option<&String> {
        self.platform.as_ref().filter(|platform| *platform != "subagent")
    }

    /// The jobs that are judged: all of them if the question is about `cron`.
    pub fn judged_jobs<'a>(&self, settings: &'a Settings) -> Vec<&'a Job> {
        let is_judged = |job: &&Job| match self.platform.as_deref() {
            Some(platform) => platform == "cron",
            None => job.asks_for_browser,
        };
        settings.jobs.iter().filter(is_judged).collect()
    }

    pub fn depth(&self) -> Depth {
        if self.quick { Depth::Connections } else { Depth::Pages }
    }
}
