//! All that the doctor knows about Hermes: where it is, what it stores, and how to ask it.

pub mod bridge;
pub mod browser;
pub mod config;
mod database;
pub mod helper;
pub mod history;
pub mod home;
pub mod install;
pub mod launcher;
pub mod paths;
pub mod plugin;
pub mod process;
pub mod profile_lock;
pub mod route;
pub mod service;
pub mod skills;
pub mod source;
pub mod store;
