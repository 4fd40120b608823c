//! The machine: its files, processes and sandbox, and the one way to run a child.

pub mod account;
pub mod child;
pub mod deadline;
pub mod env;
pub mod executable;
pub mod files;
pub mod os;
pub mod script;
pub mod system;
pub mod workspace;
