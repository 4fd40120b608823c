//! One step of a check, and why it failed.

/// Why a step did not pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepError {
    Failed(String),
    TimedOut,
    Unsupported(String),
}

impl std::fmt::Display for StepError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(why) | Self::Unsupported(why) => f.write_str(why),
            Self::TimedOut => f.write_str("no answer in time"),
        }
    }
}

/// `Ok` if `holds`, and otherwise a failure that says `complaint`.
pub fn ensure(holds: bool, complaint: impl Into<String>) -> Result<(), StepError> {
    if holds { Ok(()) } else { Err(StepError::Failed(complaint.into())) }
}

/// A step of a drill, and how it went.
#[derive(Debug, Clone)]
pub struct DrillStep {
    pub name: &'static str,
    pub result: Result<(), StepError>,
}

pub fn step(name: &'static str, result: Result<(), StepError>) -> DrillStep {
    DrillStep { name, result }
}
