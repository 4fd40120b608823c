//! Planning, applying and undoing changes to real files.

#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod actions;
mod interruptions;
mod planning;
mod support;
mod undoing;
