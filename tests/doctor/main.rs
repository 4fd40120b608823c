//! The built doctor against the real Hermes, agent-browser and Chromium. `scripts/test` installs them.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod accounts;
mod alert;
mod bad_input;
mod causes;
mod cdp;
mod commands;
mod containers;
mod cures;
mod differential;
mod drills;
mod fix;
mod gateway;
mod generations;
mod guards;
mod inspection;
mod local;
mod login;
mod mcp;
mod monitoring;
mod other_systems;
mod pages;
mod plugin;
mod promises;
mod releases;
mod saved;
mod search;
mod skill;
mod support;
mod systemd;
mod tasks;
mod unseen;
mod vendors;
