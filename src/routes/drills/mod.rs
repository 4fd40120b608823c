//! The drills of `--deep`.

pub mod abilities;
pub mod dialogs;
pub mod workflow;

use crate::facts::{DrillStep, StepError, step};
use crate::sys::deadline::Deadline;

/// The steps of a drill. Each is noted as it ends, so that an early failure is told from a lack of time.
struct Steps {
    deadline: Deadline,
    done: Vec<DrillStep>,
}

impl Steps {
    fn until(deadline: Deadline) -> Self {
        Self { deadline, done: Vec::new() }
    }

    fn note(&mut self, name: &'static str, result: Result<(), StepError>) {
        self.done.push(step(name, in_time(self.deadline, result)));
    }
}

/// Once the doctor's time has run out, a failure proves nothing.
fn in_time<T>(deadline: Deadline, result: Result<T, StepError>) -> Result<T, StepError> {
    result.map_err(|error| if deadline.passed() { StepError::NotFinished } else { error })
}
