//! Network clients (CDP, HTTP, MCP), and the pages that the doctor serves to itself.

pub mod cdp;
pub mod certificate;
pub mod fixture;
pub mod http;
pub mod mcp;
pub mod proxy;
pub mod relay;
pub mod socket;
pub mod tab_filter;

/// A word that nobody can guess and no cache can hold.
///
/// # Panics
///
/// If the system has no source of random numbers.
pub fn random_word() -> String {
    format!("{:016x}", getrandom::u64().expect("the system has random numbers"))
}
