//! Where the Hermes is that the caller means: on the host itself, or in a container.

use std::thread;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::inspection::Inspection;
use super::nixos::ContainerMode;
use super::recognition::{self, Group};
use super::{engine, host};
use crate::facts::{Container, ContainerActivity, Env, NoEntry, Os, Process, Selection};
use crate::hermes::home;
use crate::sys::{env, files, os};

pub enum Place {
    Host,
    /// `chosen` is the one of the group that the caller named, or else its first.
    Container {
        chosen: Box<Container>,
        group: Group,
    },
    Unreached(NoEntry),
}

pub struct Choice {
    pub place: Place,
    /// The Hermeses in other containers.
    pub others: Vec<Group>,
}

/// How much the caller wants to know of containers where the host has a Hermes of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Nothing,
    /// Those that are running, to mention them.
    Running,
    All,
}

impl Choice {
    pub fn is_host(&self) -> bool {
        matches!(self.place, Place::Host)
    }

    /// Every Hermes that was found in a container.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        let chosen = if let Place::Container { group, .. } = &self.place { Some(group) } else { None };
        chosen.into_iter().chain(&self.others)
    }
}

impl From<Place> for Choice {
    fn from(place: Place) -> Self {
        Self { place, others: Vec::new() }
    }
}

impl From<Group> for Place {
    fn from(group: Group) -> Self {
        Self::Container { chosen: Box::new(group.main().clone()), group }
    }
}

pub fn choose(selection: &Selection, wanted: Wanted) -> Result<Choice> {
    if selection.from_host.is_some() {
        return Ok(Place::Host.into());
    }
    let mut env = env::current();
    let engines = engine::installed(&env);
    if let (Some(home), None) = (&selection.home, &selection.container) {
        env.set("HERMES_HOME", home);
    }
    if selection.container.is_none() && (engines.is_empty() || selection.hermes.is_some()) {
        return Ok(Place::Host.into());
    }
    let mode = ContainerMode::read(&home::named_by(&env), &env);
    let table = os::processes();
    let survey = Survey { env: &env, hermes_processes: host::hermes_in_containers(&table) };
    match (selection.container.as_deref(), mode) {
        (name, Some(mode)) if name.is_none_or(|name| name == mode.name()) => {
            survey.named(&[mode.engine()], mode.name(), Some(&mode)).map(Choice::from)
        }
        (Some(name), _) => survey.named(&engines, name, None).map(Choice::from),
        _ if host::has_own_hermes(&env, &table) => Ok(survey.beside_host(&engines, wanted)),
        _ => Ok(survey.only_hermes(&engines, selection, wanted)),
    }
}

struct Survey<'a> {
    env: &'a Env,
    hermes_processes: Vec<(Process, Vec<i32>)>,
}

impl Survey<'_> {
    fn named(&self, engines: &[&str], name: &str, mode: Option<&ContainerMode>) -> Result<Place> {
        ensure!(!engines.is_empty(), "there is no docker and no podman command here, to ask for {name}");
        let mut obstacle = None;
        for engine in engines.iter().filter(|engine| engine::has_been_used(engine, self.env)) {
            match engine::containers(engine) {
                Ok(all) => {
                    if let Some(named) = find_named(&all, name) {
                        return self.with_siblings(named, &all, mode);
                    }
                }
                Err(why) => obstacle = obstacle.or(Some(why)),
            }
        }
        if mode.is_some() {
            // NixOS's container is root's, and its name is no mistake of the caller's.
            obstacle = obstacle.or_else(|| self.unlisted());
        }
        match obstacle {
            Some(why) => Ok(Place::Unreached(why)),
            None => bail!("{} has no container named {name}", engines.join(" or ")),
        }
    }

    fn with_siblings(
        &self,
        named: &Inspection,
        all: &[Inspection],
        mode: Option<&ContainerMode>,
    ) -> Result<Place> {
        let container = named.describe(Timestamp::now());
        ensure!(
            !recognition::is_sandbox(named),
            "{} is a sandbox for the bot's terminal, and Hermes itself does not run there",
            container.name
        );
        if let Some(mode) = mode {
            return Ok(Group(vec![mode.applied_to(container)]).into());
        }
        let mut groups = recognition::groups(all, &self.hermes_processes).into_iter();
        let group = groups.find(|group| group.0.iter().any(|member| member.id == container.id));
        let group = group.unwrap_or_else(|| Group(vec![container.clone()]));
        Ok(Place::Container { chosen: Box::new(container), group })
    }

    fn beside_host(&self, engines: &[&str], wanted: Wanted) -> Choice {
        // Linux shows a container's processes to the host, which spares the question to the engine.
        let may_run = !self.hermes_processes.is_empty() || !Os::current().has_user_namespaces;
        let mut others = Vec::new();
        if wanted == Wanted::All || wanted == Wanted::Running && may_run {
            others = self.groups(engines).0;
            others.retain(|group| wanted == Wanted::All || group.main().is_running());
        }
        Choice { place: Place::Host, others }
    }

    fn only_hermes(&self, engines: &[&str], selection: &Selection, wanted: Wanted) -> Choice {
        let (mut groups, obstacle) = self.groups(engines);
        if let Some(home) = &selection.home {
            groups.retain(|group| group.home_on_host().is_some_and(|its| files::same(&its, home)));
        }
        if groups.is_empty() {
            return obstacle.or_else(|| self.unlisted()).map_or(Place::Host, Place::Unreached).into();
        }
        // A stopped Hermes beside a running one is an old one, and is only mentioned.
        groups.sort_by_key(is_stopped);
        let rivals = groups.iter().filter(|group| is_stopped(group) == is_stopped(&groups[0]));
        let names: Vec<_> = rivals.map(|group| group.main().name.clone()).collect();
        if names.len() > 1 && wanted != Wanted::All {
            return Place::Unreached(NoEntry::Several(names)).into();
        }
        Choice { place: groups.remove(0).into(), others: groups }
    }

    /// The Hermeses of all engines on this machine, and why one of the engines could not be asked.
    fn groups(&self, engines: &[&str]) -> (Vec<Group>, Option<NoEntry>) {
        let ask = |engine: &str| match engine::remote_endpoint(engine, self.env) {
            Some(endpoint) => Err(NoEntry::Remote { engine: engine.to_owned(), endpoint }),
            None => engine::containers(engine),
        };
        let answers: Vec<_> = thread::scope(|scope| {
            let used = engines.iter().filter(|engine| engine::has_been_used(engine, self.env));
            let asking: Vec<_> = used.map(|engine| scope.spawn(move || ask(engine))).collect();
            asking.into_iter().flat_map(thread::ScopedJoinHandle::join).collect()
        });
        let obstacle = answers.iter().find_map(|answer| answer.as_ref().err()).cloned();
        let mut all: Vec<Inspection> = Vec::new();
        for inspection in answers.into_iter().flatten().flatten() {
            // Docker's client may be talking to Podman.
            if all.iter().all(|known| known.id != inspection.id) {
                all.push(inspection);
            }
        }
        (recognition::groups(&all, &self.hermes_processes), obstacle)
    }

    fn unlisted(&self) -> Option<NoEntry> {
        self.hermes_processes.first().map(|(process, _)| NoEntry::Unlisted { pid: process.pid })
    }
}

fn is_stopped(group: &Group) -> bool {
    group.main().state.activity == ContainerActivity::Stopped
}

/// By its name, or else by the start of its id, as the engines do.
fn find_named<'a>(all: &'a [Inspection], name: &str) -> Option<&'a Inspection> {
    const SHORT_ID: usize = 12;
    let by_id = || all.iter().find(|one| name.len() >= SHORT_ID && one.id.starts_with(name));
    all.iter().find(|one| one.name() == name).or_else(by_id)
}
