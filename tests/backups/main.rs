//! Planning, applying and undoing changes to real files.

#![allow(clippy::unwrap_used)]

mod interruptions;
mod planning;
mod support;
mod undoing;
