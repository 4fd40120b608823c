//! Why an editor refuses a change.

use std::fmt;

/// Its message never quotes the file or the new value, because both may be secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EditError {
    /// The change is not about the contents of a file.
    NotAnEdit,
    NotUtf8,
    DamagedText,
    InvalidYaml {
        line: usize,
        problem: &'static str,
    },
    UnsupportedYaml(&'static str),
    InvalidName,
    /// The value would not read back as it was given, for this reason.
    UnwritableValue(&'static str),
    NotAMapping {
        line: usize,
    },
    NotAList {
        line: usize,
    },
    /// The result would differ from the old file in more than the intended setting.
    SideEffect,
}

impl fmt::Display for EditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnEdit => write!(f, "This step does not edit the text of a file."),
            Self::NotUtf8 => write!(f, "The file is not saved as UTF-8. Save it as UTF-8 and try again."),
            Self::DamagedText => {
                write!(f, "The file holds bytes that are not text. Save it as UTF-8 and try again.")
            }
            Self::InvalidYaml { line, problem } => {
                write!(f, "The file is not valid YAML at line {line}: {problem}. Correct that first.")
            }
            Self::UnsupportedYaml(why) => write!(f, "The file must be edited by hand, because {why}."),
            Self::InvalidName => write!(f, "The name of the setting is not valid."),
            Self::UnwritableValue(why) => write!(f, "The new value cannot be written, because {why}."),
            Self::NotAMapping { line } => {
                write!(f, "The value at line {line} must hold keys, but it does not. Correct that first.")
            }
            Self::NotAList { line } => {
                write!(f, "The value at line {line} must be a list, but it is not. Correct that first.")
            }
            Self::SideEffect => write!(
                f,
                "This setting cannot be changed alone. It may be shared with another setting, \
                 or a quote may not be closed. Make the change by hand."
            ),
        }
    }
}

impl std::error::Error for EditError {}
