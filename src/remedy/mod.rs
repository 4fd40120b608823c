//! Remedies: which actions fit an install, their order, and how a shell spells them.

pub mod apparmor;
mod certificates;
pub mod culprits;
mod installs;
pub mod login;
pub mod order;
pub mod packages;
pub mod planner;
pub mod plugin;
mod proven;
pub mod shell;
