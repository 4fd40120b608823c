//! Which instances a run is about. The flags do nothing but choose them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::collector::Collector;
use super::inventory::in_place_of;
use super::preflight;
use crate::facts::{
    Conversation, Env, HermesProcess, History, Home, Install, Instance, InstanceKind, NoInstall, NotExamined,
    NotInspected, Options, RecordedGateway, Relevance, Restrictions, Role, Running, Service, Setup, Target,
    configured_platform,
};
use crate::hermes::service::{self, restrictions};
use crate::hermes::{config, home, install, process};
use crate::sys::files;

pub struct Chosen {
    /// Their setups hold only what the files say so far.
    pub instances: Vec<Instance>,
    pub gateway_record: RecordedGateway,
}

/// Keeps the processes that the question is about.
///
/// When the bot runs the doctor, that is one process and one conversation, unless a flag asks about another.
pub fn narrow(
    options: &Options,
    mut running: Vec<HermesProcess>,
    target: &Target,
) -> (Options, Vec<HermesProcess>) {
    let is_target = |process: &HermesProcess| process.home.path == target.home.path;
    if let Some(parent) = asking_process(options, &running, target) {
        return (conversation_of(parent, options, &target.env), vec![parent.clone()]);
    }
    if options.selection.profile.is_some() || options.preflight {
        running.retain(is_target);
    }
    (options.clone(), running)
}

fn asking_process<'a>(
    options: &Options,
    running: &'a [HermesProcess],
    target: &Target,
) -> Option<&'a HermesProcess> {
    let Options { preflight, requires_gateway, session, selection, platform, .. } = options;
    let parents =
        running.iter().filter(|process| process.started_doctor && process.home.path == target.home.path);
    let nearest = parents.max_by_key(|process| process.started()).filter(|parent| parent.env.is_ok())?;
    let is_about_another = *preflight
        || *requires_gateway
        || session.is_some()
        || selection.hermes.is_some()
        || platform.as_ref().is_some_and(|platform| !nearest.serves(platform));
    (!is_about_another).then_some(nearest)
}

/// Hermes names the conversation and its platform to every command that it runs.
fn conversation_of(parent: &HermesProcess, options: &Options, env: &Env) -> Options {
    let platform = env.get("HERMES_SESSION_PLATFORM").or((parent.role == Role::Chat).then_some("cli"));
    let platform =
        platform.filter(|platform| parent.serves(platform)).map(configured_platform).map(str::to_owned);
    let options = Options { is_from_bot: true, ..options.clone() };
    if options.platform.is_some() && options.platform != platform {
        return options;
    }
    Options { platform, session: env.get("HERMES_SESSION_ID").map(str::to_owned), ..options }
}

/// The subject, then the running processes, and then the services that have none.
pub fn choose(
    collector: Collector<'_>,
    target: &Target,
    install: Result<Install, NoInstall>,
    running: &[HermesProcess],
) -> Chosen {
    let Collector { options, workspace, deadline, .. } = collector;
    let services = Services::find(collector, target, running);
    let shell = of_shell(target, install);
    let mut instances: Vec<_> =
        running.iter().map(|process| of_process(process, &shell, &services, target)).collect();
    let gateway = instances.iter().find(|instance| serves_as_gateway(instance, &target.home));
    let gateway_record = process::recorded_gateway(
        &target.home,
        gateway.and_then(Instance::process),
        workspace.earlier_processes(),
        deadline,
    );
    let stopped: Vec<_> =
        services.without_gateway(&instances).map(|found| of_stopped(found, &shell)).collect();

    if options.preflight {
        let service = services.of(&target.home).or_else(|| gateway?.service.clone());
        let next = preflight::next_gateway(collector, target, shell, service, gateway);
        for instance in &mut instances {
            instance.relevance = Relevance::ReplacedByRestart;
        }
        instances.insert(0, Instance { platforms: gateway_record.platforms.clone(), ..next });
    } else if !options.is_from_bot {
        // The terminal tool hides keys and may move `HOME`, so under the bot the shell would only mislead.
        let platforms = gateway.map(|gateway| gateway.platforms.clone()).unwrap_or_default();
        let relevance =
            if is_served(&instances, target, options) { Relevance::Idle } else { Relevance::Serving };
        instances.insert(0, Instance { relevance, platforms, ..shell });
        instances.extend(stopped);
    }
    if let Some(platform) = options.required_platform() {
        for instance in &mut instances {
            instance.platforms = vec![platform.clone()];
        }
    }
    Chosen { instances, gateway_record }
}

fn serves_as_gateway(instance: &Instance, home: &Home) -> bool {
    instance.gateway().is_some() && instance.home().path == home.path
}

/// Whether a gateway or a backend serves the profile, and the question is not about the terminal.
fn is_served(running: &[Instance], target: &Target, options: &Options) -> bool {
    let serves =
        |process: &HermesProcess| process.role != Role::Chat && process.home.path == target.home.path;
    options.platform.as_deref() != Some("cli") && running.iter().filter_map(Instance::process).any(serves)
}

fn of_shell(target: &Target, install: Result<Install, NoInstall>) -> Instance {
    let env =
        install.as_ref().map_or_else(|_| target.env.clone(), |install| install.environment(&target.env));
    let restrictions =
        Restrictions { working_folder: std::env::current_dir().ok(), ..Restrictions::default() };
    let command = install.as_ref().ok().map(|install| install.command.clone());
    let on_path = target.caller.hermes.as_ref();
    Instance {
        kind: InstanceKind::Shell,
        relevance: Relevance::Serving,
        account: target.account.clone(),
        service: None,
        platforms: Vec::new(),
        is_on_callers_path: on_path.zip(command.as_ref()).is_some_and(|(found, own)| files::same(found, own)),
        command,
        setup: Setup {
            restrictions,
            ..Setup::new(target.home.clone(), install, config::load(&target.home, &env))
        },
        not_examined: None,
        env,
    }
}

fn of_process(process: &HermesProcess, shell: &Instance, services: &Services, target: &Target) -> Instance {
    let env = process.env.as_ref().unwrap_or(&target.env);
    let service = if process.role == Role::Gateway { services.of(&process.launch_home) } else { None };
    let mut instance =
        in_place_of(shell, &process.home, env, install::of_process(&process.process.argv, env));
    instance.setup.launch_home = process.launch_home.clone();
    let supervisor = if process.is_supervised { service.as_ref() } else { None };
    instance.setup.restrictions = restrictions::of_process(process.pid(), supervisor);
    let running = Running {
        process: process.clone(),
        memory: Err(NotInspected::SwitchedOff),
        plugin_record: None,
        with_held_variables: None,
    };
    Instance {
        kind: InstanceKind::Running(Box::new(running)),
        service,
        platforms: process.platforms.clone(),
        not_examined: process.env.as_ref().err().cloned().map(NotExamined::Unreadable),
        ..instance
    }
}

fn of_stopped((home, service): &(Home, Service), shell: &Instance) -> Instance {
    Instance {
        kind: InstanceKind::Stopped,
        service: Some(service.clone()),
        not_examined: Some(NotExamined::NotRunning),
        ..in_place_of(shell, home, &service.env, None)
    }
}

/// The gateway services of the profiles that count, as their managers have them.
struct Services(Vec<(Home, Service)>);

impl Services {
    fn find(collector: Collector<'_>, target: &Target, running: &[HermesProcess]) -> Self {
        let Collector { options, workspace, deadline, .. } = collector;
        let mut homes = vec![target.home.clone()];
        homes.extend(running.iter().map(|process| process.launch_home.clone()));
        if options.selection.profile.is_none() && !options.preflight && !options.is_from_bot {
            homes.extend(home::profiles(&target.home));
        }
        let mut found: Vec<(Home, Service)> = Vec::new();
        for service in service::all(&target.account, &target.env) {
            let path = service::home_of(&service).path;
            if let Some(home) = homes.iter().find(|home| files::same(&home.path, &path))
                && !found.iter().any(|(known, _)| known.path == home.path)
            {
                found.push((home.clone(), service::ask_manager(service, &target.env, workspace, deadline)));
            }
        }
        Self(found)
    }

    fn of(&self, home: &Home) -> Option<Service> {
        self.0.iter().find(|(its, _)| its.path == home.path).map(|(_, service)| service.clone())
    }

    fn without_gateway<'a>(&'a self, running: &'a [Instance]) -> impl Iterator<Item = &'a (Home, Service)> {
        self.0.iter().filter(|(home, _)| {
            let mut gateways = running.iter().filter_map(Instance::gateway);
            !gateways.any(|gateway| gateway.home.path == home.path || gateway.launch_home.path == home.path)
        })
    }
}

/// Puts those that were used last before the others, and drops the profiles that a backend only could open.
///
/// Reading the histories takes time, so with one profile it is not waited for.
pub fn in_order_of_use<'a>(
    mut instances: Vec<Instance>,
    histories: impl Fn() -> &'a BTreeMap<String, History>,
) -> Vec<Instance> {
    let profile = instances[0].home().path.clone();
    let is_plain =
        |process: &HermesProcess| process.home.path == profile && process.launch_home.path == profile;
    if instances.iter().filter_map(Instance::process).all(is_plain) {
        return instances;
    }
    let last_use =
        |instance: &Instance| last_use(instance.process()?, histories().get(&instance.home().profile)?);
    let mut others = instances.split_off(1);
    others.retain(|instance| {
        let is_guest = |process: &HermesProcess| {
            process.role != Role::Gateway && process.home.path != process.launch_home.path
        };
        !instance.process().is_some_and(is_guest) || last_use(instance).is_some()
    });
    others.sort_by_cached_key(|instance| {
        let is_chosen = instance.home().path == profile;
        std::cmp::Reverse((is_chosen, last_use(instance), !instance.platforms.is_empty()))
    });
    instances.extend(others);
    instances
}

fn last_use(process: &HermesProcess, history: &History) -> Option<Timestamp> {
    let is_held =
        |conversation: &&Conversation| conversation.is_open && process.serves(&conversation.platform);
    let latest = history.conversations.iter().filter(is_held).map(Conversation::last_active).max();
    latest.filter(|&at| at > process.started())
}
