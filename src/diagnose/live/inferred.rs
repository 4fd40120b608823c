//! What a process has cached, worked out from its start, the logs, `state.db` and file times.
//!
//! No one sign is proof. A failed check in the log counts against a process only if the tool list that
//! it was for was that process's, and a page that was opened since then clears it.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

use super::cache::{Cache, CacheState};
use crate::diagnose::calls::{RECENT, site_code};
use crate::diagnose::context::Context;
use crate::diagnose::timeline::{Part, SETTINGS, Timeline, TimelineEvent};
use crate::facts::{
    BrowserSource, Conversation, HermesProcess, History, LOCAL_IN_GATEWAY, LogEvent, LogEventKind, NAMES,
    Role, Setup, ToolCall, ToolKinds, Trigger, affects_browsing,
};
use crate::report::{Code, recognise};

/// How far apart a check and the turn or start that caused it can be.
pub const WINDOW: SignedDuration = SignedDuration::from_secs(20);
/// How long Hermes reuses a check's answer, without logging it again.
const CHECK_LIFETIME: SignedDuration = SignedDuration::from_secs(30);

/// The part of a profile's history that belongs to one process.
pub struct ProcessHistory<'a> {
    process: &'a HermesProcess,
    setup: &'a Setup,
    history: &'a History,
    now: Timestamp,
    /// Oldest first.
    failed_checks: Vec<FailedCheck>,
    pub timeline: Timeline,
}

struct FailedCheck {
    at: Timestamp,
    source: String,
    /// A tool module that failed to load is not tried again.
    is_import: bool,
}

impl<'a> ProcessHistory<'a> {
    pub fn new(context: Context<'a>, process: &'a HermesProcess) -> Self {
        let mut history = Self {
            process,
            setup: context.setup,
            history: context.facts.history(&process.home),
            now: context.facts.now,
            failed_checks: Vec::new(),
            timeline: Timeline::of(context),
        };
        history.failed_checks =
            history.history.logs.events.iter().filter_map(|event| history.own_failed_check(event)).collect();
        if history.failed_checks.is_empty() {
            history.failed_checks.extend(history.stored_list_without_browser());
        }
        history
    }

    pub fn cache_state(&self) -> CacheState {
        let (Some(first), Some(latest)) = (self.failed_checks.first(), self.failed_checks.last()) else {
            return self.state_without_failed_check();
        };
        let (since, after) = (first.at, |time: Option<Timestamp>| time.filter(|&time| time > latest.at));
        let edited = after(self.timeline.latest(&[Part::Config]))
            .filter(|&edit| !self.was_rebuilt_from_cache(edit, latest.at));
        if let Some(browsed) = after(self.last_success()) {
            return CacheState::Recovered {
                since,
                until: edited.or(after(self.installed_at())).unwrap_or(browsed).min(browsed),
            };
        }
        // Without a helper the check ends before it gets to what it would cache.
        let npx_stood_in = self.setup.helper.has_npx && after(self.browser_installed_at()).is_some();
        let lacked_helper = after(self.helper_installed_at()).is_some() && !npx_stood_in;
        let caches_answer = self.setup.generation.caches_browser_check
            && !self.setup.route.exec_mode
            && self.setup.route.kind().follows_provider;
        if self.failed_checks.iter().any(|check| check.is_import) || (caches_answer && !lacked_helper) {
            return CacheState::Stale { cache: Cache::Check, since };
        }
        match edited {
            Some(until) if self.process.role == Role::Gateway => CacheState::Recovered { since, until },
            _ => CacheState::Stale { cache: Cache::ToolList, since },
        }
    }

    /// From its first failed check until what probably fixed it.
    pub fn failed_period(&self) -> Option<(Timestamp, Timestamp)> {
        let since = self.failed_checks.first()?.at;
        Some((
            since,
            self.installed_at().filter(|&installed| installed > since).unwrap_or(since + CHECK_LIFETIME),
        ))
    }

    /// An edit drops the tool list, but one that is rebuilt at once is built from the cached failure.
    fn was_rebuilt_from_cache(&self, edit: Timestamp, check: Timestamp) -> bool {
        let is_cached = |at: Timestamp| at > check && at.duration_since(check) < CHECK_LIFETIME;
        is_cached(edit) && self.had_turn(|turn| is_cached(turn) && edit < turn + WINDOW)
    }

    /// A process that offered the tools can still keep what made their calls fail.
    fn state_without_failed_check(&self) -> CacheState {
        let Some(call) = self.last_failure().filter(|call| call.error().and_then(site_code).is_none()) else {
            return if self.may_have_checked_unseen() { CacheState::Uncertain } else { CacheState::UpToDate };
        };
        let has_changed = |parts| self.timeline.change_after(call, parts).is_some();
        let caches = self.setup.generation.caches_browser_check;
        let lacked_browser = call.error().and_then(recognise) == Some(Code::BrowserMissing);
        let reloads_dotenv = self.process.reloads_dotenv() && call.platform != LOCAL_IN_GATEWAY;
        if caches && lacked_browser && self.setup.route.exec_mode {
            CacheState::Stale { cache: Cache::Check, since: call.at }
        } else if caches && self.helper_installed_at() > Some(call.at) && self.setup.helper.has_npx {
            CacheState::OldHelper
        } else if has_changed(&[Part::Dotenv]) && !reloads_dotenv
            || self.timeline.latest(&[Part::Dotenv]) > Some(call.at) && self.failed_on_removed_route(call)
        {
            CacheState::OldSettings
        } else if has_changed(SETTINGS) {
            CacheState::Uncertain
        } else {
            CacheState::UpToDate
        }
    }

    /// Whether the error is about a server or a proxy, and a fresh process uses none.
    fn failed_on_removed_route(&self, call: &ToolCall) -> bool {
        let is_about_server =
            call.error().and_then(recognise).is_some_and(|code| code.page().is_about_server);
        is_about_server && self.setup.route.kind().is_local() && self.setup.helper_options.proxy.is_none()
    }

    /// What came after the latest failed check, and so probably fixed it.
    pub fn fixed_by(&self) -> Option<&'static str> {
        let latest = self.failed_checks.last().map_or(self.process.started(), |check| check.at);
        let changes =
            [(self.browser_installed_at(), "the browser"), (self.helper_installed_at(), "the helper")];
        changes.into_iter().find(|(at, _)| *at > Some(latest)).map(|(_, what)| what)
    }

    /// What has happened to it since it started, oldest first.
    pub fn events(&self) -> Vec<TimelineEvent> {
        let started = self.process.started();
        let mut events = vec![TimelineEvent::new(started, format!("{} started", self.process.role.name()))];
        events.extend(self.failed_checks.last().map(|check| TimelineEvent {
            source: Some(check.source.clone()),
            ..TimelineEvent::new(check.at, "its browser check failed")
        }));
        events.extend(self.timeline.events_since(started));
        events.extend(self.last_success().map(|at| TimelineEvent::new(at, "it opened a page")));
        events
            .extend(self.last_failure().map(|call| TimelineEvent::new(call.at, "it failed to open a page")));
        events.sort_by_key(|event| event.at);
        events
    }

    /// The conversations of the kind that this process runs.
    fn conversations(&self) -> impl Iterator<Item = &'a Conversation> + use<'a> {
        let process = self.process;
        self.history.conversations.iter().filter(move |conversation| process.serves(&conversation.platform))
    }

    /// The calls that this process has made, the latest first.
    fn calls(&self) -> impl Iterator<Item = &'a ToolCall> + use<'a> {
        let process = self.process;
        self.history
            .page_calls()
            .rev()
            .filter(move |call| process.serves(&call.platform) && call.at > process.started())
    }

    pub fn last_success(&self) -> Option<Timestamp> {
        self.calls().find(|call| call.worked()).map(|call| call.at)
    }

    /// Its latest call, if that failed.
    pub fn last_failure(&self) -> Option<&'a ToolCall> {
        self.calls().next().filter(|call| !call.worked())
    }

    /// Its calls since its last success, the latest first.
    pub fn failures(&self) -> Vec<&'a ToolCall> {
        self.calls().take_while(|call| !call.worked()).collect()
    }

    /// Whether its latest call opened a page, lately, and no setting or program has changed since.
    pub fn has_just_browsed(&self) -> bool {
        self.calls().next().is_some_and(|call| {
            call.worked()
                && self.now.duration_since(call.at) < RECENT
                && self.timeline.is_unchanged_since(call)
        })
    }

    /// Whether it has ever opened a page with the settings and the programs as they are now.
    pub fn has_browsed_as_it_is(&self) -> bool {
        self.calls().any(|call| call.worked() && self.timeline.is_unchanged_since(call))
    }

    pub fn was_used(&self) -> bool {
        self.had_turn(|_| true)
    }

    /// The provider of its latest browser session and the log line that says so, if the config has changed since.
    pub fn earlier_provider(&self) -> Option<(&'a str, &'a str)> {
        let own = |event: &'a LogEvent| match &event.kind {
            LogEventKind::Session { provider, conversation }
                if self.conversations().any(|own| own.id == *conversation) =>
            {
                Some((self.time(event.at)?, provider.as_str(), event.source.as_str()))
            }
            _ => None,
        };
        let (at, provider, source) = self.history.logs.events.iter().rev().find_map(own)?;
        (self.timeline.latest(&[Part::Config]) > Some(at)).then_some((provider, source))
    }

    /// When the helper or the browser that Hermes's check looks for was last installed.
    fn installed_at(&self) -> Option<Timestamp> {
        self.helper_installed_at().max(self.browser_installed_at())
    }

    fn helper_installed_at(&self) -> Option<Timestamp> {
        self.timeline.latest(&[if self.setup.route.exec_mode { Part::Harness } else { Part::Helper }])
    }

    fn browser_installed_at(&self) -> Option<Timestamp> {
        let is_checked = self.setup.route.kind().browser == BrowserSource::Checked;
        if is_checked { self.timeline.latest(&[Part::Browser]) } else { None }
    }

    /// The latest change that may have turned a failed check into one that passes.
    fn last_possible_fix(&self) -> Option<Timestamp> {
        let is_about_browser =
            self.setup.settings.own.dotenv.entries.iter().any(|entry| affects_browsing(&entry.name));
        let edited = if is_about_browser { self.timeline.latest(&[Part::Dotenv]) } else { None };
        edited.max(self.installed_at())
    }

    /// A log time, if it falls within the life of the process.
    fn time(&self, written: DateTime) -> Option<Timestamp> {
        let at = self.process.time_zone.to_timestamp(written).ok()?;
        (self.process.started()..self.now + WINDOW).contains(&at).then_some(at)
    }

    fn had_turn(&self, is_wanted: impl Fn(Timestamp) -> bool) -> bool {
        self.conversations()
            .flat_map(|conversation| &conversation.turns)
            .any(|&turn| turn > self.process.started() && is_wanted(turn))
    }

    fn own_failed_check(&self, event: &LogEvent) -> Option<FailedCheck> {
        let LogEventKind::FailedCheck { check, then } = &event.kind else { return None };
        if check.as_ref().is_some_and(|check| !self.means_no_browser(check, event.at)) {
            return None;
        }
        let at = self.time(event.at)?;
        let is_start_up = at.duration_since(self.process.started()) <= WINDOW;
        let is_own = match (self.process.role, then) {
            (Role::Chat, _) => is_start_up,
            (role, Some((_, Trigger::GatewayWarmUp))) => role == Role::Gateway,
            // A backend builds a chat's tools when the chat opens, which can be long before its first turn.
            (Role::Dashboard | Role::Serve | Role::Tui, None) => {
                is_start_up || self.lists_without_browser().next().is_some()
            }
            // A turn after the install made its own check, so the failure before it was another process's.
            (role, Some((turn, Trigger::Turn { platform }))) => {
                let is_after_install = self
                    .installed_at()
                    .is_some_and(|installed| at < installed && Some(installed) < self.time(*turn));
                self.process.serves(platform) && !(is_after_install && role == Role::Gateway)
            }
            (Role::Gateway, None) => {
                !self.history.logs.shows_turns
                    && self.had_turn(|turn| turn <= at && at.duration_since(turn) <= WINDOW)
            }
        };
        is_own.then(|| FailedCheck { at, source: event.source.clone(), is_import: check.is_none() })
    }

    fn means_no_browser(&self, check: &str, at: DateTime) -> bool {
        let is_exec = |check: &str| NAMES.checks.exec.iter().any(|name| name == check);
        let is_failed_exec_check = |event: &LogEvent| {
            let can_reach_loopback = event.at.duration_since(at).abs() <= WINDOW;
            can_reach_loopback
                && matches!(&event.kind, LogEventKind::FailedCheck { check: Some(other), .. } if is_exec(other))
        };
        match self.setup.generation.tools {
            ToolKinds::Navigate => !is_exec(check),
            ToolKinds::Exec => is_exec(check),
            ToolKinds::Both => !is_exec(check) && self.history.logs.events.iter().any(is_failed_exec_check),
        }
    }

    /// The conversations begun in this process whose stored tool list lacks the browser, although it is switched on.
    fn lists_without_browser(&self) -> impl Iterator<Item = &'a Conversation> {
        self.conversations().filter(|conversation| {
            let is_off = self.setup.platform(&conversation.platform).is_some_and(|platform| !platform.on);
            !is_off
                && conversation.started > self.process.started()
                && conversation.has_stored_browser() == Some(false)
        })
    }

    /// Such a list stands in for a lost log line, if it is older than the install.
    fn stored_list_without_browser(&self) -> Option<FailedCheck> {
        let installed = self.installed_at()?;
        let is_unedited = |at: &Timestamp| self.timeline.latest(&[Part::Config]) < Some(*at);
        let starts = self.lists_without_browser().map(|conversation| conversation.started);
        let at = starts.filter(|&at| at < installed).filter(is_unedited).max()?;
        Some(FailedCheck { at, source: "state.db".into(), is_import: false })
    }

    /// Whether it may have failed a check before a fix, without a line in the log to show it.
    fn may_have_checked_unseen(&self) -> bool {
        let (logs, generation, started) = (&self.history.logs, self.setup.generation, self.process.started());
        let Some(fixed) =
            self.last_possible_fix().filter(|&fixed| fixed > started && self.last_success().is_none())
        else {
            return false;
        };
        let log_begins = logs.begins.and_then(|begins| self.process.time_zone.to_timestamp(begins).ok());
        let is_log_whole =
            log_begins.is_some_and(|begins| begins < started + WINDOW) && logs.unreadable.is_empty();
        let is_logged = self.setup.answers.as_ref().is_ok_and(|answers| answers.logs_failed_checks)
            && (generation.warns_of_failed_checks || logs.shows_turns);
        let checks_only_in_turns = !generation.builds_tools_at_start
            && self.process.role == Role::Gateway
            && self.history.database_error.is_none();
        let may_have_checked = !checks_only_in_turns || self.had_turn(|turn| turn < fixed);
        may_have_checked && !(is_logged && is_log_whole)
    }
}
