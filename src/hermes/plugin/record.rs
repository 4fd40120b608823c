//! Reads what the plugin has recorded about a running process.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;

use crate::facts::{Agent, HermesProcess, Memory, PluginRecord, Process};
use crate::hermes::process::memory;
use crate::sys::files;

const FORMAT: u32 = 1;
/// The plugin keeps a record below this size.
const SIZE_LIMIT: u64 = 64 << 10;
/// The start of a process is known only roughly.
const START_SLACK: SignedDuration = SignedDuration::from_secs(2);

pub fn folder(home: &Path) -> PathBuf {
    home.join("cache").join("hermes-browser")
}

/// The record of `process` for the profile that it serves. That of a dead process is passed over.
pub fn of_process(process: &HermesProcess, table: &[Process]) -> Option<PluginRecord> {
    // A plugin whose files are gone has stopped working, and its record is no longer true.
    super::Installed::read(&process.home.path)?;
    let own = &process.process;
    // An isolated plugin runs in a child.
    [own].into_iter().chain(own.descendants(table)).find_map(|writer| {
        let record = read(&process.home.path, writer)?;
        (writer.pid == own.pid || record.is_isolated).then_some(record)
    })
}

fn read(home: &Path, writer: &Process) -> Option<PluginRecord> {
    let bytes = files::head(&folder(home).join(format!("{}.json", writer.pid)), SIZE_LIMIT).ok()?;
    let record: PluginRecord = serde_json::from_slice(&bytes).ok()?;
    // An earlier process may have had the same pid.
    let is_writers = record.pid == writer.pid && record.loaded_at >= writer.started - START_SLACK;
    let watched_changed = record.watched.iter().filter_map(|path| files::installed_at(path)).max();
    (record.format == FORMAT && is_writers).then_some(PluginRecord { watched_changed, ..record })
}

/// The record as the memory reader would give it. An isolated plugin has seen nothing of the process.
pub fn as_memory(record: &PluginRecord, process: &HermesProcess) -> Option<Memory> {
    if record.is_isolated {
        return None;
    }
    let env = process.env.as_ref().ok()?;
    let agents = record.conversations.iter().map(|conversation| Agent {
        session_id: Some(conversation.session_id.clone()),
        browser_tools: conversation.browser_tools.clone(),
    });
    let mut disabled_plugins = memory::disabled_plugins(process, env);
    disabled_plugins.retain(|name| record.plugins.contains(&name.replace('-', "_")));
    Some(memory::with_helper_checked(Memory {
        is_recorded: true,
        agents: (record.reaches_agents != Some(false)).then(|| agents.collect()),
        disabled_plugins,
        ..record.memory.clone()
    }))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn only_a_whole_record_of_this_very_process_is_read() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder(home.path())).unwrap();
        let process =
            Process { pid: 7, started: Timestamp::from_second(1000).unwrap(), ..Process::default() };
        for (text, is_read) in [
            (r#"{"format": 1, "pid": 7, "loaded_at": 1000.5, "a later field": []}"#, true),
            (r#"{"format": 1, "pid": 7, "loaded_at": 900}"#, false),
            (r#"{"format": 1, "pid": 8, "loaded_at": 1001}"#, false),
            (r#"{"format": 2, "pid": 7, "loaded_at": 1001}"#, false),
            (r#"{"format": 1, "pid": 7, "loaded_at": 1e300}"#, false),
            (r#"{"format": 1, "pid": 7, "loaded_at": 10"#, false),
        ] {
            std::fs::write(folder(home.path()).join("7.json"), text).unwrap();
            assert_eq!(read(home.path(), &process).is_some(), is_read, "{text}");
        }
    }
}
