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
mod memory;
mod names;
mod options;
mod os;
mod paths;
mod process;
mod remote;
mod restrictions;
mod route;
mod running;
mod service;
mod setting;
mod settings;
mod setup;
mod step;
mod switches;
mod system;
mod target;
mod yaml;

use std::collections::BTreeMap;
use std::sync::LazyLock;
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
pub use self::memory::*;
pub use self::names::*;
pub use self::options::*;
pub use self::os::*;
pub use self::paths::*;
pub use self::process::*;
pub use self::remote::*;
pub use self::restrictions::*;
pub use self::route::*;
pub use self::running::*;
pub use self::service::*;
pub use self::setting::*;
pub use self::settings::*;
pub use self::setup::*;
pub use self::step::*;
pub use self::switches::*;
pub use self::system::*;
pub use self::target::*;
pub use self::yaml::*;
use jiff::Timestamp;
use jiff::tz::TimeZone;

#[derive(Debug, Clone)]
pub struct Facts {
    pub options: Options,
    pub now: Timestamp,
    pub time_zone: TimeZone,
    pub target: Target,
    pub system: System,
    /// Links 1 to 4 in the target's environment.
    pub setup: Setup,
    /// A process that serves several profiles is here once for each.
    pub processes: Vec<ProcessFacts>,
    pub gateway_record: RecordedGateway,
    /// By profile. The target's is always there.
    pub histories: BTreeMap<String, History>,
    pub leftovers: Vec<Leftover>,
    /// Browser tools that skills name, and where. They are read for `--deep` only.
    pub skill_tools: Vec<(String, String)>,
    pub gateway_time: Duration,
    pub conversation_time: Duration,
}

#[derive(Debug, Clone)]
pub struct ProcessFacts {
    pub process: HermesProcess,
    /// Links 1 to 4 as the process would meet them after a restart.
    pub setup: ProcessSetup,
    /// The same with the variables that it holds now, where `.env` has changed them since it started.
    pub with_old_variables: Option<Box<Setup>>,
    pub memory: Result<Memory, NotInspected>,
}

#[derive(Debug, Clone)]
pub enum ProcessSetup {
    /// Its install, environment and restrictions are the target's, and so are its answers.
    Same,
    Own(Box<Setup>),
    Unknown(String),
}

impl Facts {
    pub fn gateway(&self) -> Option<&HermesProcess> {
        self.processes.iter().map(|facts| &facts.process).find(|process| process.role == Role::Gateway)
    }

    /// The gateway that serves the profile that is examined.
    pub fn targets_gateway(&self) -> Option<&HermesProcess> {
        self.gateway().filter(|gateway| gateway.home.path == self.target.home.path)
    }

    pub fn history(&self, home: &Home) -> &History {
        static EMPTY: LazyLock<History> = LazyLock::new(History::default);
        self.histories.get(&home.profile).unwrap_or(&EMPTY)
    }

    /// The target's setup, and every process's own.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> {
        let own = self.processes.iter().flat_map(|facts| {
            let restarted = if let ProcessSetup::Own(setup) = &facts.setup { Some(&**setup) } else { None };
            restarted.into_iter().chain(facts.with_old_variables.as_deref())
        });
        [&self.setup].into_iter().chain(own)
    }
}
