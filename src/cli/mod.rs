//! The command line: its arguments, its commands and its progress line.

mod alert;
mod all;
pub mod args;
mod change_args;
mod channel;
mod check_args;
pub mod commands;
mod container;
mod debug;
mod doctor;
mod edit;
mod examination;
mod fix;
mod login;
pub mod output;
mod output_args;
mod page;
mod plugin;
mod progress;
mod saved;
mod ticket;
mod usage;
