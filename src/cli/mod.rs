//! The command line: its arguments, its commands and its progress line.

pub mod args;
mod check_args;
pub mod commands;
mod doctor;
mod edit;
mod examination;
mod fix;
mod output;
mod progress;
