//! A doctor for Hermes Agent's browser tools.
//!
//! Data flows one way: `collect` gathers facts, `diagnose` judges them, [`redact`] cleans the
//! report, and [`render`] prints it. The command line is the stable interface; this API is not.

/// A pattern that is compiled on its first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

pub mod cli;
mod collect;
mod container;
mod diagnose;
pub mod facts;
pub mod fix;
pub mod hermes;
pub mod net;
pub mod proof;
pub mod redact;
pub mod remedy;
pub mod render;
pub mod report;
mod routes;
pub mod sys;
mod trials;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}
