//! The command line: its arguments, its commands and its progress line.

pub mod args;
pub mod commands;
pub mod progress;
