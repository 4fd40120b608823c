//! The built doctor against the real Hermes, agent-browser and Chromium. `scripts/test` installs them.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod accounts;
mod bad_input;
mod causes;
mod cdp;
mod fix;
mod guards;
mod local;
mod systemd;
mod vendors;

mod commands;
mod cures;
mod differential;
mod drills;
mod gateway;
mod generations;
mod mcp;
mod promises;

mod support;
