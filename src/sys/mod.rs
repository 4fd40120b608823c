//! The machine: its files, processes and users, and the one way to run a child.
//!
//! All calls that differ between systems are in `linux`, `macos`, `unix` and `windows`, behind [`os`].

pub mod access;
pub mod account;
pub mod app_bundle;
pub mod batch;
pub mod binary;
mod cache_view;
pub mod certificate_store;
pub mod child;
pub mod deadline;
pub mod env;
pub mod executable;
pub mod files;
pub mod guard_variables;
pub mod inspection;
pub mod local_socket;
pub mod os;
pub mod own_program;
pub mod ownership;
pub mod replace;
pub mod script;
pub mod script_trace;
pub mod sweeper;
pub mod system;
pub mod workspace;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod linux_only;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(test, not(target_os = "linux")))]
mod process_table;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
