//! Runs the launches of one search, each within a time limit, and ends their browsers.

use std::cell::Cell;
use std::num::NonZero;
use std::thread;
use std::time::Duration;

use crate::collect::collector::Collector;
use crate::collect::probe::Probe;
use crate::collect::threads::{catch_panic, parallel_map, timed};
use crate::facts::{Goal, Instance, Outcome, Override};

/// No launch of a search gets less than this, until one has been seen to work.
const FIRST_LIMIT: Duration = Duration::from_secs(15);
/// A failure that took longer was a wait for something that never came.
const HANG: Duration = Duration::from_secs(10);
/// Each launch has two Pythons and a browser, and a small server has little memory.
const MOST_AT_ONCE: usize = 4;

pub struct Runner<'a> {
    collector: Collector<'a>,
    instance: &'a Instance,
    goal: &'a Goal,
    launches: Cell<usize>,
    /// How long the latest launch that worked took.
    time_to_work: Cell<Option<Duration>>,
}

impl<'a> Runner<'a> {
    pub fn new(collector: Collector<'a>, instance: &'a Instance, goal: &'a Goal) -> Self {
        Self { collector, instance, goal, launches: Cell::new(0), time_to_work: Cell::new(None) }
    }

    pub fn launches(&self) -> usize {
        self.launches.get()
    }

    pub fn is_out_of_time(&self) -> bool {
        self.collector.deadline.passed()
    }

    /// Whether the failure that is searched for is a long wait.
    pub fn hangs(&self) -> bool {
        self.goal.elapsed(&self.instance.setup) > HANG
    }

    pub fn test(&self, changes: &[Override]) -> Outcome {
        self.side_by_side(&[changes], self.limit())[0]
    }

    /// The launch as it is, and the launch with `changes`.
    pub fn compare(&self, changes: &[Override]) -> [Outcome; 2] {
        if self.hangs() {
            // The short limit of a hang would fail a launch that is merely slow, above all beside one that spins.
            return [self.test(&[]), self.side_by_side(&[changes], self.patient_limit())[0]];
        }
        let outcomes = self.side_by_side(&[&[], changes], self.limit());
        [outcomes[0], outcomes[1]]
    }

    /// Tries the launches in their order until one works, as many at once as there are cores.
    pub fn test_until_one_works(&self, launches: &[Vec<Override>]) -> Vec<Outcome> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        // A launch that hangs leaves its core free.
        let at_once = if self.hangs() { MOST_AT_ONCE } else { cores.min(MOST_AT_ONCE) };
        let mut outcomes = Vec::new();
        for batch in launches.chunks(at_once) {
            let batch: Vec<_> = batch.iter().map(Vec::as_slice).collect();
            outcomes.extend(self.side_by_side(&batch, self.limit()));
            if outcomes.contains(&Outcome::Works) {
                break;
            }
        }
        outcomes
    }

    fn side_by_side(&self, launches: &[&[Override]], limit: Duration) -> Vec<Outcome> {
        if self.is_out_of_time() {
            return vec![Outcome::Unknown; launches.len()];
        }
        self.launches.set(self.launches.get() + launches.len());
        (self.collector.progress)(&format!("Finding the cause: launch {}", self.launches()));
        let (instance, goal) = (self.instance, self.goal);
        let collector =
            Collector { deadline: self.collector.deadline.within(limit), ..self.collector.quiet() };
        let launch = |changes: &&[Override]| {
            let setup = catch_panic(|| Probe::for_goal(instance, changes, goal).try_goal(collector, goal));
            setup.map_or(Outcome::Unknown, |setup| goal.outcome(&setup))
        };
        let results = parallel_map(launches, |changes| timed(|| launch(changes)));
        collector.workspace.reset();
        log::debug!(
            "tried {:?} changes: {results:?}",
            launches.iter().map(|set| set.len()).collect::<Vec<_>>()
        );
        results.into_iter().map(|(outcome, elapsed)| self.judge(outcome, elapsed, limit)).collect()
    }

    /// There is no time to wait for each hang to end. It shows once a launch that works would be long over.
    fn limit(&self) -> Duration {
        match self.time_to_work.get() {
            Some(usual) if self.hangs() => usual * 3 / 2 + Duration::from_secs(2),
            None if self.hangs() => FIRST_LIMIT,
            _ => self.patient_limit(),
        }
    }

    fn patient_limit(&self) -> Duration {
        let expected = self.time_to_work.get().map(|usual| usual * 3);
        FIRST_LIMIT.max(expected.unwrap_or(self.collector.options.timeout / 4))
    }

    fn judge(&self, outcome: Outcome, elapsed: Duration, limit: Duration) -> Outcome {
        let has_hung_again =
            self.hangs() && self.time_to_work.get().is_some() && elapsed >= limit && !self.is_out_of_time();
        match outcome {
            Outcome::Works => self.time_to_work.set(Some(elapsed)),
            Outcome::Unknown if has_hung_again => return Outcome::Fails,
            Outcome::Unknown | Outcome::Fails => {}
        }
        outcome
    }
}
