//! Plain data: all that the doctor learnt about a machine. Nothing here reads a file or runs a program.

mod account;
mod answers;
mod browser;
mod container;
mod daemon;
mod dotenv;
mod env;
mod executable;
mod generation;
mod helper;
mod history;
mod home;
mod inspection;
mod install;
mod instance;
mod job;
mod launch;
mod list;
mod login;
mod mcp;
mod measure;
mod memory;
mod names;
mod options;
mod os;
mod paths;
mod plugin;
mod probe;
mod process;
mod profile_lock;
mod remote;
mod restrictions;
mod route;
mod running;
mod search;
mod service;
mod setting;
mod settings;
mod setup;
mod step;
mod switches;
mod system;
mod target;
mod visit;
mod yaml;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

pub use self::account::*;
pub use self::answers::*;
pub use self::browser::*;
pub use self::container::*;
pub use self::daemon::*;
pub use self::dotenv::*;
pub use self::env::*;
pub use self::executable::*;
pub use self::generation::*;
pub use self::helper::*;
pub use self::history::*;
pub use self::home::*;
pub use self::inspection::*;
pub use self::install::*;
pub use self::instance::*;
pub use self::job::*;
pub use self::launch::*;
pub use self::list::*;
pub use self::login::*;
pub use self::mcp::*;
pub use self::measure::*;
pub use self::memory::*;
pub use self::names::*;
pub use self::options::*;
pub use self::os::*;
pub use self::paths::*;
pub use self::plugin::*;
pub use self::probe::*;
pub use self::process::*;
pub use self::profile_lock::*;
pub use self::remote::*;
pub use self::restrictions::*;
pub use self::route::*;
pub use self::running::*;
pub use self::search::*;
pub use self::service::*;
pub use self::setting::*;
pub use self::settings::*;
pub use self::setup::*;
pub use self::step::*;
pub use self::switches::*;
pub use self::system::*;
pub use self::target::*;
pub use self::visit::*;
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
    /// Never empty. The first is the subject, and a process that serves several profiles is here once for each.
    pub instances: Vec<Instance>,
    pub gateway_record: RecordedGateway,
    /// By profile. The target's is always there.
    pub histories: BTreeMap<String, History>,
    pub leftovers: Vec<Leftover>,
    pub daemons: Vec<Daemon>,
    /// Browser tools that skills name, and where. They are read for `--deep` only.
    pub skill_tools: Vec<(String, String)>,
    pub gateway_time: Duration,
    pub conversation_time: Duration,
}

impl Facts {
    /// The instance whose links 1 to 4 the report shows.
    pub fn subject(&self) -> &Instance {
        &self.instances[0]
    }

    /// The instance that would browse for the user, and so gets the tasks.
    pub fn serving(&self) -> &Instance {
        &self.instances[serving_place(&self.instances)]
    }

    /// The gateway that serves `home`.
    pub fn gateway_of(&self, home: &Home) -> Option<&Instance> {
        self.instances
            .iter()
            .find(|instance| instance.gateway().is_some() && instance.home().path == home.path)
    }

    pub fn history(&self, home: &Home) -> &History {
        static EMPTY: LazyLock<History> = LazyLock::new(History::default);
        self.histories.get(&home.profile).unwrap_or(&EMPTY)
    }

    /// The facts as they would be if only the page at `place` had been asked for.
    pub fn for_page(&self, place: usize) -> Self {
        fn keep_only<T>(items: &mut Vec<T>, place: usize) {
            *items = Vec::from_iter(std::mem::take(items).into_iter().nth(place));
        }
        let mut facts = self.clone();
        facts.options.visit.iter_mut().for_each(|request| keep_only(&mut request.urls, place));
        for Setup { launch, mcp, .. } in facts.instances.iter_mut().map(|instance| &mut instance.setup) {
            let builtin = launch.page_load.iter_mut().flatten().map(|page_load| &mut page_load.visits);
            let of_servers = mcp.iter_mut().flat_map(|route| &mut route.check).map(|check| &mut check.visits);
            builtin.chain(of_servers).for_each(|visits| keep_only(visits, place));
        }
        facts
    }

    pub fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.instances.iter().flat_map(|instance| {
            let held = instance.running().and_then(|running| running.with_held_variables.as_ref());
            [&instance.setup].into_iter().chain(held)
        })
    }
}
