//! Collects the facts about each running Hermes process.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::experiments::setup_with_cause;
use super::setup::{Collector, SetupRequest};
use super::side_by_side;
use crate::facts::{
    Conversation, Env, HermesProcess, History, Memory, NotInspected, Options, Os, ProcessFacts, ProcessSetup,
    Role, Service, Target, differing_variables,
};
use crate::hermes::process::memory::{self, OpenedMemory};
use crate::hermes::service::{self, restrictions};
use crate::hermes::{config, install};

/// Each process with an environment of its own costs two Python interpreters and a browser.
const PROCESS_LIMIT: usize = 8;

/// The processes that count: those that serve the chosen profile, or all if none was chosen.
pub fn select(all: Vec<HermesProcess>, target: &Target, options: &Options) -> Vec<HermesProcess> {
    let is_named = options.selection.profile.is_some() || options.preflight;
    let is_target = |process: &HermesProcess| process.home.path == target.home.path;
    let mut selected: Vec<_> = all.into_iter().filter(|process| is_target(process) || !is_named).collect();
    selected.sort_by_key(|process| !is_target(process));
    selected
}

/// A backend can open any profile, and serves another than its own once it has a chat there.
pub fn is_in_use(process: &HermesProcess, history: &History) -> bool {
    let is_held = |conversation: &Conversation| {
        conversation.is_open
            && process.serves(&conversation.platform)
            && conversation.last_active() > process.started()
    };
    process.role == Role::Gateway
        || process.home.path == process.launch_home.path
        || history.conversations.iter().any(is_held)
}

pub fn inspect_all(
    collector: Collector<'_>,
    target: &Target,
    processes: &[HermesProcess],
    opened: &OpenedMemory,
) -> Vec<ProcessFacts> {
    // The drills and a paid session are for the target alone.
    let options = Options { deep: false, allow_paid: false, ..collector.options.clone() };
    let collector = Collector { options: &options, progress: &|_| (), ..collector };
    let numbered: Vec<_> = processes.iter().enumerate().collect();
    side_by_side(&numbered, |&(number, process)| {
        if number < PROCESS_LIMIT {
            return inspect(collector, target, process, opened);
        }
        let why = format!("only {PROCESS_LIMIT} processes or profiles are examined in one run");
        let memory = Err(NotInspected::Failed(why.clone()));
        ProcessFacts {
            process: process.clone(),
            setup: ProcessSetup::Unknown(why),
            with_old_variables: None,
            memory,
        }
    })
}

fn inspect(
    collector: Collector<'_>,
    target: &Target,
    process: &HermesProcess,
    opened: &OpenedMemory,
) -> ProcessFacts {
    let Collector { options, workspace, deadline, .. } = collector;
    let memory = if options.no_inspect {
        Err(NotInspected::SwitchedOff)
    } else {
        memory::read(process, opened, workspace, deadline)
    };
    let mut facts = ProcessFacts {
        process: process.clone(),
        setup: ProcessSetup::Same,
        with_old_variables: None,
        memory,
    };
    let env = match &process.env {
        // The target's setup is that of the next process, and this one is about to end.
        _ if options.preflight => return facts,
        Ok(env) => env,
        Err(why) => {
            return ProcessFacts {
                setup: ProcessSetup::Unknown(format!("its environment cannot be read: {why}")),
                ..facts
            };
        }
    };
    let service = service_of(process, target, collector);
    let request = SetupRequest {
        install: install::of_process(&process.process.argv, env).map_or_else(|| target.install.clone(), Ok),
        home: &process.home,
        launch_home: &process.launch_home,
        env,
        overrides: BTreeMap::new(),
        restrictions: restrictions::of_process(process.pid(), service.as_ref()),
        service: service.as_ref(),
        platforms: process.platforms.clone(),
        as_gateway: process.role == Role::Gateway,
    };
    if differs_from_target(&request, target) {
        facts.setup = ProcessSetup::Own(Box::new(setup_with_cause(collector, &request, options.depth())));
    }
    let mut overrides =
        facts.memory.as_ref().map(|memory| old_variables(process, env, memory)).unwrap_or_default();
    let kept = facts.memory.as_ref().ok().and_then(|memory| memory.kept_for(&process.home));
    if let Some(address) = kept.and_then(|kept| kept.connected.clone()) {
        overrides.insert("BROWSER_CDP_URL".into(), Some(address));
    }
    if !overrides.is_empty() {
        facts.with_old_variables =
            Some(Box::new(collector.setup(&SetupRequest { overrides, ..request }, options.depth())));
    }
    facts
}

/// The service that started the process. Another profile's gateway has its own.
fn service_of(process: &HermesProcess, target: &Target, collector: Collector<'_>) -> Option<Service> {
    if !(process.is_supervised && process.role == Role::Gateway) {
        return None;
    }
    if process.launch_home.path == target.home.path {
        return target.service.clone();
    }
    let service = service::of_home(&process.launch_home, &target.account, &target.env)?;
    Some(service::ask_manager(service, &target.env, collector.workspace, collector.deadline))
}

fn differs_from_target(request: &SetupRequest<'_>, target: &Target) -> bool {
    let has_same_install = matches!((&request.install, &target.install), (Ok(a), Ok(b)) if a.is_same(b));
    let has_same_home = [request.home, request.launch_home].iter().all(|home| home.path == target.home.path);
    let loaded = |env: &Env| config::load(&target.home, env).env;
    let gains_path = request.as_gateway
        && !Os::current().places.standard_folders.is_empty()
        && !request.env.path().contains(&"/usr/bin".into());
    let helper_config = |folder: Option<PathBuf>| {
        folder.map(|folder| folder.join("agent-browser.json")).filter(|file| file.exists())
    };
    !(has_same_install && has_same_home)
        || gains_path
        || request.restrictions.matter()
        || helper_config(request.restrictions.working_folder.clone())
            != helper_config(std::env::current_dir().ok())
        || !differing_variables(&loaded(&target.env), &loaded(request.env)).is_empty()
}

/// The variables that the process holds from an older `.env`, and will still hold on its next turn.
fn old_variables(process: &HermesProcess, env: &Env, memory: &Memory) -> BTreeMap<String, Option<String>> {
    let settings = config::load(&process.launch_home, env);
    // A file that was deleted has no time.
    if settings.dotenv_edited().is_some_and(|edited| edited < process.started()) {
        return BTreeMap::new();
    }
    let is_old = |(name, value): &(&String, &Option<String>)| {
        let is_in_file = settings.own.dotenv.line_of(name).is_some();
        // Hermes itself changes these as it starts.
        let is_own_change = !is_in_file && ["PATH", "TMPDIR"].contains(&name.as_str());
        settings.env.raw(name) != value.as_deref()
            && !is_own_change
            && !(is_in_file && process.reloads_dotenv())
    };
    memory.variables.iter().filter(is_old).map(|(name, value)| (name.clone(), value.clone())).collect()
}
