//! Plain data: all that the doctor learnt about a machine. Nothing here reads a file or runs a program.

mod account;
mod answers;
mod browser;
mod dotenv;
mod env;
mod executable;
mod generation;
mod helper;
mod history;
mod home;
mod install;
mod launch;
mod mcp;
mod options;
mod process;
mod remote;
mod route;
mod running;
mod service;
mod settings;
mod setup;
mod step;
mod system;
mod target;
mod yaml;

use std::time::Duration;

pub use self::account::*;
pub use self::answers::*;
pub use self::browser::*;
pub use self::dotenv::*;
pub use self::env::*;
pub use self::executable::*;
pub use self::generation::*;
pub use self::helper::*;
pub use self::history::*;
pub use self::home::*;
pub use self::install::*;
pub use self::launch::*;
pub use self::mcp::*;
pub use self::options::*;
pub use self::process::*;
pub use self::remote::*;
pub use self::route::*;
pub use self::running::*;
pub use self::service::*;
pub use self::settings::*;
pub use self::setup::*;
pub use self::step::*;
pub use self::system::*;
pub use self::target::*;
pub use self::yaml::*;
use jiff::Timestamp;

#[derive(Debug, Clone)]
pub struct Facts {
    pub options: Options,
    pub now: Timestamp,
    pub target: Target,
    pub system: System,
    /// Links 1 to 4 in the subject's environment.
    pub setup: Setup,
    pub running: Running,
    /// One for each of the census's processes.
    pub process_setups: Vec<ProcessSetup>,
    pub logs: Logs,
    pub conversations: Result<Vec<Conversation>, String>,
    pub leftovers: Vec<Leftover>,
    /// Browser tools that skills name, and where; read for `--deep` only.
    pub skill_tools: Vec<(String, String)>,
    pub gateway_time: Duration,
    pub conversation_time: Duration,
}

/// Links 1 to 4 as a live process's environment has them.
#[derive(Debug, Clone)]
pub enum ProcessSetup {
    /// Its install and environment are the subject's, and so are its answers.
    Same,
    Own(Box<Setup>),
    Unknown(String),
}
