//! Deadlines. Every wait takes one, and a signal makes them all expire at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// The longest that any wait goes without looking at its deadline.
pub const TICK: Duration = Duration::from_millis(25);

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Turns Ctrl-C and its relatives into expired deadlines, so that clean-up runs.
pub fn catch_signals() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal.unsigned_abs() as usize)?;
    }
    Ok(())
}

/// The signal that interrupted this run, if one did.
pub fn interruption() -> Option<i32> {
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
