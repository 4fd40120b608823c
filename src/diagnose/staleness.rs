//! What a live process remembers, worked out from its start, the logs, `state.db` and file times.
//!
//! No one signal is proof. A "no" in the log counts against a process only if the tool list that
//! it was for was that process's, and a page opened since then clears it.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

use crate::facts::{
    Backend, Conversation, FAILED_IMPORT, Facts, Generation, HermesProcess, LogEvent, LogEventKind, Program,
    Role, Setup, Trigger, opens_pages,
};

/// How far apart a check and the turn or start that caused it can be.
pub const WINDOW: SignedDuration = SignedDuration::from_secs(20);

/// How long Hermes reuses a check's answer, without logging it again.
const CHECK_LIFETIME: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CacheState {
    Current,
    /// It said no, and still does.
    Stale {
        cache: Cache,
        since: Timestamp,
    },
    /// It said no for a while. Conversations that began then may still go without.
    Recovered {
        since: Timestamp,
        until: Timestamp,
    },
    /// It settled on npx before there was a helper, and its calls fail.
    OldHelper,
    /// Something changed after it may have looked, and no record says what it kept.
    Doubtful,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// The browser check, the provider and a failed import, which are kept for the life of the process.
    Check,
    /// The memoised tool list, which a newer config.yaml also drops.
    ToolList,
}

#[derive(Debug, Clone)]
pub struct TimelineEvent {
    pub at: Timestamp,
    pub event: String,
    pub source: Option<String>,
}

pub struct History<'a> {
    facts: &'a Facts,
    live: &'a HermesProcess,
    setup: &'a Setup,
    /// The times that this process said no, oldest first, and where that is recorded.
    refusals: Vec<(Timestamp, String)>,
    pub helper_arrived: Option<Timestamp>,
    pub browser_arrived: Option<Timestamp>,
}

impl<'a> History<'a> {
    pub fn of(facts: &'a Facts, live: &'a HermesProcess, setup: &'a Setup) -> Self {
        let installed = |program: &Option<Program>| match program {
            Some(Program::Installed(executable)) => executable.arrived,
            _ => None,
        };
        let checks_browser = setup.route.backend == Backend::Chromium && !setup.route.exec_mode;
        let mut history = Self {
            facts,
            live,
            setup,
            refusals: Vec::new(),
            helper_arrived: installed(if setup.route.exec_mode {
                &setup.helper.harness
            } else {
                &setup.helper.winner
            }),
            browser_arrived: setup.browser.arrived.filter(|_| checks_browser),
        };
        history.refusals = facts.logs.events.iter().filter_map(|event| history.own_refusal(event)).collect();
        if history.refusals.is_empty() {
            history.refusals.extend(history.pinned_refusal());
        }
        history
    }

    pub fn memory(&self) -> CacheState {
        let (Some((since, _)), Some((latest, _))) = (self.refusals.first(), self.refusals.last()) else {
            return self.memory_without_refusal();
        };
        let (since, after) = (*since, |time: Option<Timestamp>| time.filter(|time| time > latest));
        // An edit drops the list, but one that is rebuilt at once is built from the cached no.
        let is_cached = |at: Timestamp| at > *latest && at.duration_since(*latest) < CHECK_LIFETIME;
        let is_undone = |edit: Timestamp| {
            is_cached(edit) && self.had_turn(|turn| is_cached(turn) && edit < turn + WINDOW)
        };
        let edited = after(self.setup.settings.config_edited()).filter(|&edit| !is_undone(edit));
        if let Some(browsed) = after(self.browsed()) {
            return CacheState::Recovered {
                since,
                until: edited.or(after(self.arrived())).unwrap_or(browsed).min(browsed),
            };
        }
        // Without a helper the check ends before it gets to what it would keep.
        let lacked_helper = after(self.helper_arrived).is_some()
            && !(self.setup.helper.has_npx && after(self.browser_arrived).is_some());
        let keeps_answer = self.keeps_answers()
            && !self.setup.route.exec_mode
            && !matches!(self.setup.route.backend, Backend::Cdp(_) | Backend::Camofox(_));
        match edited {
            _ if self.lost_import() || keeps_answer && !lacked_helper => {
                CacheState::Stale { cache: Cache::Check, since }
            }
            Some(until) if self.live.role == Role::Gateway => CacheState::Recovered { since, until },
            _ => CacheState::Stale { cache: Cache::ToolList, since },
        }
    }

    /// A process that offered the tools can still hold on to what made them fail: the helper that
    /// it chose, or a variable that has since left `.env`.
    fn memory_without_refusal(&self) -> CacheState {
        let failed = self.failed().filter(|_| self.browsed().is_none());
        let since_failure = |change: Option<Timestamp>| failed.is_some() && change > failed;
        let settings = &self.setup.settings;
        if since_failure(self.helper_arrived) && self.setup.helper.has_npx && self.keeps_answers() {
            CacheState::OldHelper
        } else if since_failure(settings.dotenv_edited().max(settings.config_edited())) || self.is_doubtful()
        {
            CacheState::Doubtful
        } else {
            CacheState::Current
        }
    }

    /// A tool module that failed to load is not tried again.
    fn lost_import(&self) -> bool {
        let is_import = |event: &&LogEvent| matches!(&event.kind, LogEventKind::FailedCheck { check, .. } if check == FAILED_IMPORT);
        self.facts.logs.events.iter().filter(is_import).any(|event| self.own_refusal(event).is_some())
    }

    fn keeps_answers(&self) -> bool {
        matches!(self.setup.generation(), Generation::Classic | Generation::Npx)
    }

    fn failed(&self) -> Option<Timestamp> {
        self.conversations()
            .filter_map(|conversation| conversation.failed_to_browse)
            .max()
            .filter(|&at| at > self.live.process.started)
    }

    /// What came after the latest no, and so probably mended it.
    pub fn fixed_by(&self) -> Option<&'static str> {
        let latest = self.refusals.last().map_or(self.live.process.started, |(at, _)| *at);
        let changes = [(self.browser_arrived, "the browser"), (self.helper_arrived, "the helper")];
        changes.into_iter().find(|(at, _)| at.is_some_and(|at| at > latest)).map(|(_, what)| what)
    }

    pub fn timeline(&self) -> Vec<TimelineEvent> {
        let entry = |at, event: &str, source: Option<&str>| TimelineEvent {
            at,
            event: event.to_owned(),
            source: source.map(str::to_owned),
        };
        let started = self.live.process.started;
        let changes = [
            (self.helper_arrived, "helper installed or replaced"),
            (self.browser_arrived, "browser installed or replaced"),
            (self.setup.settings.config_edited(), "config.yaml edited"),
            (self.setup.settings.dotenv_edited(), ".env edited"),
            (self.browsed(), "it opened a page"),
            (self.failed(), "it failed to open a page"),
        ];
        let mut entries = vec![entry(started, &format!("{} started", self.live.role.name()), None)];
        entries.extend(
            self.refusals.last().map(|(at, source)| entry(*at, "its browser check failed", Some(source))),
        );
        entries.extend(
            changes
                .into_iter()
                .filter_map(|(at, event)| Some(entry(at.filter(|&at| at > started)?, event, None))),
        );
        entries.sort_by_key(|entry| entry.at);
        entries
    }

    /// The conversations of the kind that this process runs.
    pub fn conversations(&self) -> impl Iterator<Item = &'a Conversation> + use<'a> {
        let live = self.live;
        self.facts
            .conversations
            .iter()
            .flatten()
            .filter(move |conversation| live.serves(&conversation.platform))
    }

    /// When this process last opened a page.
    pub fn browsed(&self) -> Option<Timestamp> {
        self.conversations()
            .filter_map(|conversation| conversation.browsed)
            .max()
            .filter(|&at| at > self.live.process.started)
    }

    /// The provider of its latest browser session, if the config has changed since.
    pub fn earlier_provider(&self) -> Option<(&'a str, &'a str)> {
        let own = |event: &'a LogEvent| match &event.kind {
            LogEventKind::Session { provider, conversation }
                if self.conversations().any(|own| own.id == *conversation) =>
            {
                Some((self.time(event.at)?, provider.as_str(), event.source.as_str()))
            }
            _ => None,
        };
        let (at, provider, source) = self.facts.logs.events.iter().rev().find_map(own)?;
        (self.setup.settings.config_edited() > Some(at)).then_some((provider, source))
    }

    fn arrived(&self) -> Option<Timestamp> {
        self.helper_arrived.max(self.browser_arrived)
    }

    /// A log time, if it falls within the life of the process.
    fn time(&self, written: DateTime) -> Option<Timestamp> {
        let at = self.live.time_zone.to_timestamp(written).ok()?;
        (self.live.process.started..self.facts.now + WINDOW).contains(&at).then_some(at)
    }

    fn had_turn(&self, within: impl Fn(Timestamp) -> bool) -> bool {
        self.conversations()
            .flat_map(|conversation| &conversation.turns)
            .any(|&turn| turn > self.live.process.started && within(turn))
    }

    fn own_refusal(&self, event: &LogEvent) -> Option<(Timestamp, String)> {
        let LogEventKind::FailedCheck { check, then } = &event.kind else { return None };
        let at = self.time(event.at).filter(|_| self.means_no_browser(check, event.at))?;
        let is_start_up = at.duration_since(self.live.process.started) <= WINDOW;
        let is_own = match (self.live.role, then) {
            (Role::Chat, _) | (Role::Dashboard | Role::Serve | Role::Tui, None) => is_start_up,
            (role, Some((_, Trigger::GatewayWarmUp))) => role == Role::Gateway,
            // A turn after the cure had its own look; the no before it was another process's.
            (_, Some((turn, Trigger::Turn { platform }))) => {
                self.live.serves(platform)
                    && !self.arrived().is_some_and(|arrived| at < arrived && Some(arrived) < self.time(*turn))
            }
            (Role::Gateway, None) => {
                !self.facts.logs.shows_turns
                    && self.had_turn(|turn| turn <= at && at.duration_since(turn) <= WINDOW)
            }
        };
        is_own.then(|| (at, event.source.clone()))
    }

    /// Where there are two drivers, the one that is not in use always logs a no.
    fn means_no_browser(&self, check: &str, at: DateTime) -> bool {
        let is_exec = |check: &str| matches!(check, "is_browser_use_cli_mode" | "browser_exec_available");
        let other_too = || {
            let near =
                self.facts.logs.events.iter().filter(|event| event.at.duration_since(at).abs() <= WINDOW);
            near.into_iter().any(|event| match &event.kind {
                LogEventKind::FailedCheck { check: other, .. } => is_exec(other) != is_exec(check),
                LogEventKind::Session { .. } => false,
            })
        };
        match self.setup.generation() {
            _ if check == FAILED_IMPORT => true,
            Generation::Classic => !is_exec(check),
            Generation::Launcher | Generation::Unknown => is_exec(check),
            Generation::Npx | Generation::Pm => !is_exec(check) && other_too(),
        }
    }

    /// A tool list that it stored without the browser, before the browser or the helper came.
    fn pinned_refusal(&self) -> Option<(Timestamp, String)> {
        let arrived = self.arrived()?;
        let lacks = |conversation: &&Conversation| {
            let is_on =
                self.setup.platforms().any(|(name, platform)| *name == conversation.platform && platform.on);
            is_on
                && conversation
                    .pinned_tools
                    .as_ref()
                    .is_some_and(|tools| !tools.iter().any(|tool| opens_pages(tool)))
        };
        let began = self.conversations().filter(lacks).map(|conversation| conversation.started);
        let is_unedited = |at: &Timestamp| self.setup.settings.config_edited() < Some(*at);
        Some((
            began.filter(|at| (self.live.process.started..arrived).contains(at)).filter(is_unedited).max()?,
            "state.db".to_owned(),
        ))
    }

    fn is_doubtful(&self) -> bool {
        let (logs, started) = (&self.facts.logs, self.live.process.started);
        let Some(arrived) = self.arrived().filter(|&arrived| arrived > started && self.browsed().is_none())
        else {
            return false;
        };
        let is_classic = self.setup.generation() == Generation::Classic;
        let reaches_back = logs
            .begins
            .and_then(|begins| self.live.time_zone.to_timestamp(begins).ok())
            .is_some_and(|begins| begins < started + WINDOW);
        // Later releases log the no at INFO, as they do turns.
        let would_show = self.setup.answers.as_ref().is_ok_and(|answers| answers.logs_refusals)
            && (is_classic || logs.shows_turns);
        let looks_only_on_a_turn =
            is_classic && self.live.role == Role::Gateway && self.facts.conversations.is_ok();
        let may_have_looked = !looks_only_on_a_turn || self.had_turn(|turn| turn < arrived);
        may_have_looked && !(would_show && reaches_back && logs.unreadable.is_empty())
    }
}
