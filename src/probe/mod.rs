//! Proving a route by using it: the doctor's own pages, and a client for each kind of far end.

pub mod camofox;
pub mod cdp;
pub mod cloud;
pub mod dialogs;
pub mod driver;
pub mod endpoint;
mod fence;
pub mod fixture;
mod http;
pub mod launch;
pub mod launcher;
pub mod mcp;
mod mcp_client;
pub mod net;
pub mod workflow;

use crate::report::{Outcome, Step};

/// Why a step did not pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Miss {
    Failed(String),
    TimedOut,
    Unsupported(String),
}

impl std::fmt::Display for Miss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(why) | Self::Unsupported(why) => f.write_str(why),
            Self::TimedOut => f.write_str("no answer in time"),
        }
    }
}

/// `Ok` if `holds`, and otherwise a failure that says `complaint`.
fn ensure(holds: bool, complaint: impl Into<String>) -> Result<(), Miss> {
    if holds { Ok(()) } else { Err(Miss::Failed(complaint.into())) }
}

fn step(name: &str, result: Result<(), Miss>) -> Step {
    let outcome = match &result {
        Ok(()) => Outcome::Passed,
        Err(Miss::Failed(_) | Miss::TimedOut) => Outcome::Failed,
        Err(Miss::Unsupported(_)) => Outcome::Unsupported,
    };
    Step { name: name.to_owned(), outcome, detail: result.err().map(|miss| miss.to_string()) }
}

/// A word that nobody can guess and no cache can hold.
fn random_word() -> String {
    use std::hash::BuildHasher;
    format!("{:016x}", std::hash::RandomState::new().hash_one(0))
}
