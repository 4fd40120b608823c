//! The built doctor against the real Hermes, agent-browser and Chromium. `scripts/test` installs them.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod bad_input;
mod cdp;
mod chain;
mod commands;
mod differential;
mod drills;
mod gateway;
mod generations;
mod mcp;
mod promises;
mod services;
mod support;
