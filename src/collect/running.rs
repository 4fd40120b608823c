//! What each running process holds: as read from its memory, or else as the plugin recorded it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use super::collector::Collector;
use super::probe::Probe;
use super::threads::{CRASHED, catch_panic, join, parallel_map, timed};
use crate::facts::{
    HermesProcess, Instance, InstanceKind, Memory, NotInspected, Override, PathProblem, PluginRecord,
    Relevance, Running, Settings, variable_checksum,
};
use crate::hermes::config;
use crate::hermes::plugin::record;
use crate::hermes::process::memory::{self, OpenedMemory};
use crate::sys::access;

/// Reads the processes while `launch` runs, and returns the time that the reading took.
pub fn while_reading(
    collector: Collector<'_>,
    instances: Vec<Instance>,
    opened: &OpenedMemory,
    launch: impl FnOnce(Vec<Instance>) -> Vec<Instance>,
) -> (Vec<Instance>, Duration) {
    let to_read = instances.clone();
    thread::scope(|scope| {
        let reading = scope.spawn(|| timed(|| read_all(collector, &to_read, opened)));
        let mut instances = launch(instances);
        let (found, time) = join(reading);
        for (instance, running) in instances.iter_mut().zip(found) {
            if let Some(running) = running {
                instance.kind = InstanceKind::Running(Box::new(running));
            }
        }
        (instances, time)
    })
}

/// A process that serves several profiles is read once.
fn read_all(collector: Collector<'_>, instances: &[Instance], opened: &OpenedMemory) -> Vec<Option<Running>> {
    let Collector { options, workspace, deadline, .. } = collector;
    let by_pid: BTreeMap<_, _> = instances
        .iter()
        .rev()
        .filter_map(Instance::process)
        .map(|process| (process.pid(), process))
        .collect();
    let processes: Vec<_> = by_pid.into_values().collect();
    let read = |process: &&HermesProcess| {
        let memory = if options.no_inspect {
            Some(Err(NotInspected::SwitchedOff))
        } else {
            catch_panic(|| memory::read(process, opened, workspace, deadline))
        };
        (process.pid(), memory.unwrap_or_else(|| Err(NotInspected::Failed(CRASHED.into()))))
    };
    let memories: BTreeMap<_, _> = parallel_map(&processes, read).into_iter().collect();
    parallel_map(instances, |instance| {
        let process = instance.process()?;
        Some(with_memory(collector, instance, process, memories.get(&process.pid())?.clone()))
    })
}

fn with_memory(
    collector: Collector<'_>,
    instance: &Instance,
    process: &HermesProcess,
    memory: Result<Memory, NotInspected>,
) -> Running {
    let settings = config::load(&instance.setup.launch_home, &instance.env);
    let mut plugin_record = record::of_process(process, collector.workspace.earlier_processes());
    let memory = memory.or_else(|why| {
        plugin_record.as_ref().and_then(|plugin_record| record::as_memory(plugin_record, process)).ok_or(why)
    });
    let memory =
        memory.map(|memory| Memory { lost_temp_folder: lost_temp_folder(process, &memory), ..memory });
    if memory.as_ref().is_ok_and(|memory| memory.is_recorded)
        && let Some(plugin_record) = &mut plugin_record
    {
        plugin_record.old_hidden_variables = old_hidden_variables(&settings, process, plugin_record);
    }
    let overrides = match &memory {
        Ok(memory) if instance.relevance != Relevance::ReplacedByRestart => {
            held_variables(&settings, process, memory)
        }
        _ => Vec::new(),
    };
    let with_held_variables = (!overrides.is_empty()).then(|| {
        Probe::with_changes(instance, &overrides, None).examine(collector.quiet(), collector.options.depth())
    });
    Running { process: process.clone(), memory, plugin_record, with_held_variables }
}

/// Later releases choose a temporary folder in their home as they start. A fresh process would choose another.
fn lost_temp_folder(process: &HermesProcess, memory: &Memory) -> Option<(PathBuf, PathProblem)> {
    let folder = PathBuf::from(memory.variables.get("TMPDIR")?.as_ref()?);
    if !folder.starts_with(&process.launch_home.root) {
        return None;
    }
    let problem = access::write_problem(&folder.join("file"))?;
    Some((folder, problem))
}

/// The variables that the process will still hold on its next turn, and that a fresh one would not have.
fn held_variables(settings: &Settings, process: &HermesProcess, memory: &Memory) -> Vec<Override> {
    let mut held = memory.variables.clone();
    held.retain(|name, value| {
        settings.env.raw(name) != value.as_deref() && is_stale_in_process(name, settings, process)
    });
    if let Some(address) = memory.kept_for(&process.home).and_then(|kept| kept.connected.clone()) {
        held.insert("BROWSER_CDP_URL".into(), Some(address));
    }
    held.into_iter().map(|(name, value)| Override::SetVariable { name, value }).collect()
}

/// The same for those whose values the plugin does not record. They cannot be tried in a launch.
fn old_hidden_variables(
    settings: &Settings,
    process: &HermesProcess,
    plugin_record: &PluginRecord,
) -> Vec<String> {
    let is_old = |(name, checksum): &(&String, &u32)| {
        settings.env.raw(name).map(variable_checksum) != Some(**checksum)
            && is_stale_in_process(name, settings, process)
    };
    plugin_record.hidden_variables.iter().filter(is_old).map(|(name, _)| name.clone()).collect()
}

/// Whether `.env` may have changed this variable since the process started, without reaching it.
fn is_stale_in_process(name: &str, settings: &Settings, process: &HermesProcess) -> bool {
    // A file that was deleted has no time.
    let is_edited = settings.dotenv_edited().is_none_or(|edited| edited >= process.started());
    if settings.own.dotenv.line_of(name).is_some() {
        return is_edited && !process.reloads_dotenv();
    }
    // Hermes itself changes these as it starts.
    is_edited && !["PATH", "TMPDIR"].contains(&name)
}
