//! The drills of `--deep`.

pub mod dialogs;
pub mod workflow;
