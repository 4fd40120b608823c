//! The machine: its files, processes and users, and the one way to run a child.
//!
//! All calls that differ between systems are here, and `os` has one module for each system.

pub mod access;
pub mod account;
pub mod child;
pub mod deadline;
pub mod env;
pub mod executable;
pub mod files;
pub mod guard_variables;
pub mod local_socket;
pub mod os;
pub mod replace;
pub mod script;
pub mod script_trace;
pub mod system;
pub mod workspace;
