//! All that the doctor knows of Hermes: where it lives, what it stores, and how to ask it.

pub mod answers;
pub mod browser;
pub mod dotenv;
pub mod helper;
pub mod home;
pub mod install;
pub mod leftovers;
pub mod live;
pub mod logs;
pub mod mcp;
mod private_home;
pub mod probe;
pub mod route;
pub mod service;
pub mod settings;
pub mod skills;
pub mod state_db;
pub mod yaml;
