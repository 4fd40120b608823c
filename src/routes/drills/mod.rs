//! The drills of `--deep`.

pub mod abilities;
pub mod dialogs;
pub mod workflow;
