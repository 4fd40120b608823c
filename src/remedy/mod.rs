//! Remedies: which actions fit an install, and how a shell spells them.

pub mod advice;
pub mod apparmor;
pub mod packages;
