//! What a run is asked to check.

use std::path::PathBuf;
use std::time::Duration;

use super::{Depth, DrillSet, FromHost, Job, Settings, Tasks, VisitRequest};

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
    pub visit: Option<VisitRequest>,
    pub allow_paid: bool,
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
    /// Whether `--all` was given.
    pub is_for_all_profiles: bool,
    /// The containers of other Hermeses on this machine, to be mentioned.
    pub other_containers: Vec<String>,
}

/// Which Hermes to examine.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub profile: Option<String>,
    pub home: Option<PathBuf>,
    pub hermes: Option<PathBuf>,
    /// The user for whom root found the home. Root becomes this user, whoever owns the folder.
    pub user: Option<u32>,
    pub container: Option<String>,
    /// Present in a doctor that a host has started in a container.
    pub from_host: Option<FromHost>,
}

impl Selection {
    /// Whether nothing has narrowed it to one home or one container.
    pub fn is_open_to_all(&self) -> bool {
        self.home.is_none() && self.container.is_none() && self.from_host.is_none()
    }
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
            None => job.asks_for_browser || job.names_page,
        };
        settings.jobs.iter().filter(is_judged).collect()
    }

    pub fn tasks(&self) -> Tasks {
        Tasks {
            drills: self.deep.then_some(DrillSet::All),
            visit: self.visit.clone(),
            may_pay: self.allow_paid,
        }
    }

    /// The address of the user's first page.
    pub fn url(&self) -> Option<&String> {
        self.visit.as_ref()?.urls.first()
    }

    /// Whether the command is `page`.
    pub fn shows_page(&self) -> bool {
        self.visit.as_ref().is_some_and(|visit| visit.keeps_text)
    }

    pub fn depth(&self) -> Depth {
        if self.quick { Depth::Connections } else { Depth::Pages }
    }
}
