//! One step of a check, and why it failed.

use super::BridgeError;

/// Why a step did not pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepError {
    Failed(String),
    /// An HTTP answer that is not the expected one, with the reason that its body gives.
    Http {
        status: u16,
        reason: Option<String>,
    },
    /// A plugin or a shell hook refused the tool call, with this message.
    RefusedByPolicy(String),
    /// The doctor's time ran out.
    TimedOut,
    /// The doctor's time ran out before a drill's step was over, so its failure proves nothing.
    NotFinished,
    /// The step cannot be tried here, which is no fault.
    Unsupported(String),
}

impl std::fmt::Display for StepError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(why) | Self::RefusedByPolicy(why) | Self::Unsupported(why) => f.write_str(why),
            Self::Http { status, reason: None } => write!(f, "HTTP {status}"),
            Self::Http { status, reason: Some(reason) } => write!(f, "HTTP {status}: {reason}"),
            Self::NotFinished => f.write_str("not finished"),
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

impl DrillStep {
    pub const CLICK_BY_REF: &str = "click by ref";
    pub const CLICK_BY_POSITION: &str = "click by position";

    pub fn is_click(&self) -> bool {
        [Self::CLICK_BY_REF, Self::CLICK_BY_POSITION].contains(&self.name)
    }
}

pub fn step(name: &'static str, result: Result<(), StepError>) -> DrillStep {
    DrillStep { name, result }
}

impl From<BridgeError> for StepError {
    fn from(error: BridgeError) -> Self {
        if error.timed_out() {
            return Self::TimedOut;
        }
        match error {
            BridgeError::MissingNames(_) | BridgeError::Unanswered(_) | BridgeError::UnexpectedAnswer(_) => {
                Self::Unsupported(error.to_string())
            }
            _ => Self::Failed(error.to_string()),
        }
    }
}
