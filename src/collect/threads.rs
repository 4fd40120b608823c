//! Runs work side by side, and keeps one part's panic from ending the run.

use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

pub const CRASHED: &str = "the doctor had an internal error";

/// `None` if `work` panics, so that the rest of the report survives.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

/// Runs `work` on every item at once, and returns the results in order.
pub fn parallel_map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(join).collect()
    })
}

pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}
