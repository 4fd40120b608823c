//! Why an editor refuses a change.

/// Its message never quotes the file or the new value, because both may be secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("This step does not edit the text of a file.")]
    NotAnEdit,
    #[error("The file is not saved as UTF-8. Save it as UTF-8 and try again.")]
    NotUtf8,
    #[error("The file holds bytes that are not text. Save it as UTF-8 and try again.")]
    DamagedText,
    #[error("The file is not valid YAML at line {line}: {problem}. Correct that first.")]
    InvalidYaml { line: usize, problem: &'static str },
    #[error("The file must be edited by hand, because {0}.")]
    UnsupportedYaml(&'static str),
    #[error("The name of the setting is not valid.")]
    InvalidName,
    /// The value would not read back as it was given, for this reason.
    #[error("The new value cannot be written, because {0}.")]
    UnwritableValue(&'static str),
    #[error("The value at line {line} must hold keys, but it does not. Correct that first.")]
    NotAMapping { line: usize },
    #[error("The value at line {line} must be a list, but it is not. Correct that first.")]
    NotAList { line: usize },
    /// The result would differ from the old file in more than the intended setting.
    #[error(
        "This setting cannot be changed alone. It may be shared with another setting, \
         or a quote may not be closed. Make the change by hand."
    )]
    SideEffect,
}
