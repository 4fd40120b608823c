//! Deadlines. Every wait takes one, and a signal makes them all expire at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Once};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::os;

/// The longest that any wait goes without looking at its deadline.
pub const TICK: Duration = Duration::from_millis(25);

/// The signal that interrupted this run, or zero.
pub(super) static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Whether a signal ends the process at once, as it does unless there is something to clean up.
pub(super) static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// While `work` runs, Ctrl-C and its relatives only make the deadlines expire, so that clean-up runs.
/// The process then dies of that signal, as the shell expects.
pub fn interruptible<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    static CATCH: Once = Once::new();
    let mut caught = Ok(());
    IS_IDLE.store(false, Ordering::SeqCst);
    CATCH.call_once(|| caught = os::catch_signals());
    caught?;
    let outcome = work();
    IS_IDLE.store(true, Ordering::SeqCst);
    if let Some(signal) = interruption() {
        os::die_of(signal)?;
    }
    Ok(outcome)
}

/// The signal that interrupted this run, if one did.
fn interruption() -> Option<i32> {
    i32::try_from(SIGNAL.load(Ordering::Relaxed)).ok().filter(|&signal| signal != 0)
}

#[derive(Debug, Clone, Copy)]
pub struct Deadline {
    at: Instant,
    interruptible: bool,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self { at: Instant::now() + limit, interruptible: true }
    }

    /// A deadline for giving something back, which a signal must not cut short.
    pub fn for_cleanup(limit: Duration) -> Self {
        Self { interruptible: false, ..Self::after(limit) }
    }

    /// This deadline, or `limit` from now if that comes first.
    pub fn within(self, limit: Duration) -> Self {
        Self { at: self.at.min(Instant::now() + limit), ..self }
    }

    /// This deadline, less the time that is kept for what comes after.
    pub fn leaving(self, kept: Duration) -> Self {
        self.within(self.remaining().saturating_sub(kept))
    }

    pub fn remaining(self) -> Duration {
        if self.interruptible && interruption().is_some() {
            return Duration::ZERO;
        }
        self.at.saturating_duration_since(Instant::now())
    }

    pub fn passed(self) -> bool {
        self.remaining().is_zero()
    }

    /// How long to block before looking again, or `None` once the deadline has passed.
    pub fn tick(self) -> Option<Duration> {
        Some(self.remaining().min(TICK)).filter(|tick| !tick.is_zero())
    }

    /// Runs a call that cannot be cancelled, such as a DNS look-up, and abandons it at the deadline.
    pub fn wait_for<T: Send + 'static>(self, call: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        self.tick()?;
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send(call())).ok()?;
        loop {
            match receiver.recv_timeout(self.tick()?) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => return outcome.ok(),
            }
        }
    }

    /// Repeats `attempt` until it yields a value or the deadline passes.
    pub fn retry<T>(self, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        loop {
            if let Some(value) = attempt() {
                return Some(value);
            }
            thread::sleep(self.tick()?);
        }
    }
}
