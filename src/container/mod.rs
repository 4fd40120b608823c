//! Hermes in a container, seen from the host: finding it, and starting the doctor in it.

mod choice;
pub mod engine;
mod exec;
mod host;
mod inspection;
mod nixos;
mod recognition;

pub use self::choice::{Choice, Place, Wanted, choose};
pub use self::exec::Exec;
pub use self::host::{describe_for, facts_about};
pub use self::recognition::Group;
