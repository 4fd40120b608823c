//! Hermes's records of the past: its logs and `state.db`.

pub mod logs;
pub mod state_db;
