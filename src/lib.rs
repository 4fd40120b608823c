//! A doctor for Hermes Agent's browser tools.
//!
//! Data flows one way: [`doctor`] gathers facts, [`links`] judges them, [`redact`] cleans the
//! report, and [`render`] prints it. The command line is the stable interface; this API is not.

pub mod apparmor;
pub mod catalog;
pub mod cli;
pub mod commands;
pub mod doctor;
pub mod hermes;
pub mod host;
pub mod links;
pub mod options;
pub mod probe;
pub mod redact;
pub mod render;
pub mod report;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}
