//! What has changed on the machine, and when. The times of files tell, so nothing is stored.

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::calls;
use crate::diagnose::context::Context;
use crate::facts::{Ability, BrowserSource, Program, ToolCall};

/// Hermes itself rewrites its settings during a first turn, so an edit this soon after a call is no news.
const SAME_TURN: SignedDuration = SignedDuration::from_secs(3);

/// A part of the machine that can change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Config,
    Dotenv,
    Helper,
    /// The program behind `browser_exec`.
    Harness,
    Browser,
    Hermes,
    Packages,
    Libraries,
}

pub const SETTINGS: &[Part] = &[Part::Config, Part::Dotenv];
pub const PROGRAMS: &[Part] = &[Part::Helper, Part::Harness, Part::Browser];

impl Part {
    /// `None` where another part tells of the same change.
    fn event(self) -> Option<&'static str> {
        match self {
            Self::Config => Some("config.yaml was edited"),
            Self::Dotenv => Some(".env was edited"),
            Self::Helper | Self::Harness => Some("the helper was installed or replaced"),
            Self::Browser => Some("the browser was installed or replaced"),
            Self::Hermes => Some("Hermes was updated"),
            Self::Packages => Some("system packages were changed"),
            Self::Libraries => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct TimelineEvent {
    pub at: Timestamp,
    pub event: String,
    pub source: Option<String>,
}

impl TimelineEvent {
    pub fn new(at: Timestamp, event: impl Into<String>) -> Self {
        Self { at, event: event.into(), source: None }
    }
}

/// The latest change of each part that one instance uses, oldest first.
pub struct Timeline(Vec<(Timestamp, Part)>);

impl Timeline {
    pub fn of(Context { facts, setup, .. }: Context<'_>) -> Self {
        let installed = |program: &Option<Program>| program.as_ref().and_then(Program::installed_at);
        let mut times = vec![
            (setup.settings.config_edited(), Part::Config),
            (setup.settings.dotenv_edited(), Part::Dotenv),
            (installed(&setup.helper.chosen), Part::Helper),
            (setup.code_changed, Part::Hermes),
            (facts.system.packages_changed, Part::Packages),
            (facts.system.libraries_changed, Part::Libraries),
        ];
        if setup.route.exec_mode {
            times.push((installed(&setup.helper.harness), Part::Harness));
        }
        if setup.route.kind().browser != BrowserSource::Remote {
            times.push((setup.browser.installed_at, Part::Browser));
        }
        let mut changes: Vec<_> = times.into_iter().filter_map(|(at, part)| Some((at?, part))).collect();
        changes.sort_by_key(|(at, _)| *at);
        Self(changes)
    }

    /// When any of `parts` last changed.
    pub fn latest(&self, parts: &[Part]) -> Option<Timestamp> {
        self.0.iter().rfind(|(_, part)| parts.contains(part)).map(|(at, _)| *at)
    }

    /// When any of `parts` last changed, if that was after the call.
    pub fn change_after(&self, call: &ToolCall, parts: &[Part]) -> Option<Timestamp> {
        self.changes_after(call).rfind(|(_, part)| parts.contains(part)).map(|(at, _)| at)
    }

    /// Whether the call was made with the settings and the programs as they are now.
    pub fn is_unchanged_since(&self, call: &ToolCall) -> bool {
        self.change_after(call, SETTINGS).or(self.change_after(call, PROGRAMS)).is_none()
    }

    pub fn events_since(&self, start: Timestamp) -> Vec<TimelineEvent> {
        events(self.0.iter().copied().filter(|(at, _)| *at > start))
    }

    fn changes_after(&self, call: &ToolCall) -> impl DoubleEndedIterator<Item = (Timestamp, Part)> {
        self.0.iter().copied().filter(move |(at, part)| {
            let slack = if SETTINGS.contains(part) { SAME_TURN } else { SignedDuration::ZERO };
            *at > call.at + slack
        })
    }
}

fn events(changes: impl Iterator<Item = (Timestamp, Part)>) -> Vec<TimelineEvent> {
    changes.filter_map(|(at, part)| Some(TimelineEvent::new(at, part.event()?))).collect()
}

/// The latest success of what fails now, and then each change since. Empty if it never worked.
pub fn since_it_worked(context: Context<'_>, can_open_pages: bool) -> Vec<TimelineEvent> {
    let history = context.facts.history(&context.setup.home);
    let latest_failure = calls::standing_failures(history).into_iter().max_by_key(|call| call.at);
    let failing = if can_open_pages { latest_failure.map(|call| call.ability) } else { Some(Ability::Open) };
    let Some(ability) = failing else { return Vec::new() };
    let Some(success) = history.calls.iter().rfind(|call| calls::proves(call, ability)) else {
        return Vec::new();
    };
    let worked = TimelineEvent::new(success.at, format!("the bot could still {}", calls::activity(ability)));
    [vec![worked], events(Timeline::of(context).changes_after(success))].concat()
}
