//! Installs and removes the doctor's plugin, with the same editor and backup as any other change.

mod listing;
mod loading;

use std::fs;
use std::path::{Path, PathBuf};

use self::listing::{DISABLED, ENABLED, IN_MENU};
pub use self::loading::{Host, Loading, hosts};
use super::edit::Format;
use super::files::{self, Plan};
use super::state::{Contents, FileChange, State};
use super::{Error, Reason, Refusal, Transaction, program};
use crate::facts::{Env, Home, PLUGIN_NAME, Settings, file_name};
use crate::hermes::config;
use crate::hermes::plugin::{self, Installed, record};
use crate::report::ConfigEdit;
use crate::sys::files::{entries, real};
use crate::sys::replace::Owner;

const CODE_MODE: u32 = 0o644;
const BYTECODE_FOLDER: &str = "__pycache__";

/// Nothing is written. config.yaml comes last, so that Hermes never loads half a plugin.
pub fn plan_install(home: &Home, env: &Env) -> Plan {
    let uses_telegram = uses_telegram(&config::load(home, env));
    let home = &home.path;
    let (folder, installed) = (plugin::folder(home), Installed::read(home));
    if let Some(refusal) = refusal(&folder, installed.as_ref()) {
        return Plan { refusals: vec![refusal], ..Plan::default() };
    }
    let wanted = plugin::files(&program::path(&folder));
    let mut unwanted = plugin::own_files(&folder, installed.as_ref());
    unwanted.retain(|path| wanted.iter().all(|file| file.name != file_name(path)));

    let mut plan = files::plan_removal(&unwanted);
    for file in wanted {
        plan.add(&folder.join(file.name), None, |state, path| Ok(with_contents(&state, file.contents, path)));
    }
    plan.add(&home.join("config.yaml"), Some(Format::Yaml), |state, path| {
        let state = files::changed(state, &ENABLED.change(ConfigEdit::AddItem), path)?;
        let state = files::changed(state, &DISABLED.change(ConfigEdit::RemoveItem), path)?;
        if !uses_telegram {
            return Ok(state);
        }
        // The plugin works without its place in the menu.
        Ok(files::changed(state.clone(), &IN_MENU.change(ConfigEdit::AddItem), path).unwrap_or(state))
    });
    plan
}

fn uses_telegram(settings: &Settings) -> bool {
    settings.variable("TELEGRAM_BOT_TOKEN").is_some() || settings.node(&["platforms", "telegram"]).is_some()
}

/// Applies `plan`, and loads the plugin into the processes that can take it. If that fails, nothing stays.
pub fn install(
    home: &Home,
    env: &Env,
    plan: &Plan,
    transaction: &mut Transaction,
) -> Result<Vec<Loading>, Error> {
    let refused = |reason| Error::Refused(Refusal { path: plugin::folder(&home.path), reason });
    let outcome = transaction.all_or_nothing(|transaction| {
        transaction.apply(&plan.edits)?;
        if !config::load(home, env).enables_plugin(PLUGIN_NAME) {
            return Err(refused(Reason::PluginNotAllowed));
        }
        if program::needs_copy() {
            program::write_copy(&plugin::folder(&home.path))
                .map_err(|error| refused(Reason::WriteFailed(error)))?;
        }
        let loadings: Vec<_> = hosts(home).iter().map(Host::load).collect();
        if loadings.iter().any(Loading::has_failed) {
            return Err(refused(Reason::PluginNotLoaded));
        }
        Ok(loadings)
    });
    if outcome.is_err() {
        remove_leftovers(&home.path);
        plan.edits.iter().for_each(|edit| edit.step.remove_new_folders());
    }
    outcome
}

/// Nothing is written. config.yaml comes first, for the same reason.
pub fn plan_removal(home: &Path, transaction: &Transaction) -> Plan {
    let (folder, installed) = (plugin::folder(home), Installed::read(home));
    if let Some(refusal) = refusal(&folder, installed.as_ref()) {
        return Plan { refusals: vec![refusal], ..Plan::default() };
    }
    let mut plan = Plan::default();
    plan.add(&home.join("config.yaml"), Some(Format::Yaml), |state, path| {
        let history = transaction.history();
        ENABLED.take_back(IN_MENU.take_back(state, path, &history)?, path, &history)
    });
    let removals = files::plan_removal(&plugin::own_files(&folder, installed.as_ref()));
    plan.edits.extend(removals.edits);
    plan.refusals.extend(removals.refusals);
    plan
}

/// Ends a removal. The backups of the installs go too, since they have nothing left to undo.
///
/// Returns what is still in the plugin's folder.
pub fn clean_up(home: &Path, transaction: Transaction) -> Vec<PathBuf> {
    let folder = plugin::folder(home);
    let real_folder = plugin::folder(&real(home));
    remove_leftovers(home);
    let history = transaction.history();
    history
        .iter()
        .filter(|step| step.path.starts_with(&real_folder))
        .for_each(FileChange::remove_new_folders);
    transaction.forget_plugin();
    entries(folder)
}

/// Once the plugin's own files are gone, removes what Python and the plugin wrote as it ran.
pub fn remove_leftovers(home: &Path) {
    let folder = plugin::folder(home);
    if plugin::own_files(&folder, None).is_empty() {
        let _ = fs::remove_dir_all(record::folder(home));
        let _ = fs::remove_dir_all(folder.join(BYTECODE_FOLDER));
        program::remove_copy(&folder);
        let _ = fs::remove_dir(folder);
    }
}

/// What a plan of this module would do, in a few lines.
pub fn describe(plan: &Plan) -> Vec<String> {
    let (settings, code): (Vec<_>, Vec<_>) = plan.edits.iter().partition(|edit| edit.step.format.is_some());
    let mut lines = Vec::new();
    for (verb, is_removal) in [("Write these files in", false), ("Remove these files from", true)] {
        let edits = code.iter().filter(|edit| (edit.step.after == State::Missing) == is_removal);
        let paths: Vec<_> = edits.map(|edit| edit.path()).collect();
        if let Some(folder) = paths.first().and_then(|path| path.parent()) {
            lines.push(format!("{verb} {}:", folder.display()));
            let names: Vec<_> = paths.iter().map(|path| file_name(path)).collect();
            lines.extend(names.chunks(5).map(|row| format!("  {}", row.join(" "))));
        }
    }
    if program::needs_copy() && code.iter().any(|edit| edit.step.after != State::Missing) {
        lines.push("Put a copy of the doctor in its folder bin, for the chat command.".into());
    }
    lines.extend(settings.into_iter().flat_map(files::FileEdit::diff));
    lines
}

fn refusal(folder: &Path, installed: Option<&Installed>) -> Option<Refusal> {
    let reason = if plugin::is_foreign(folder) {
        Reason::OtherPlugin
    } else if installed.is_some_and(Installed::has_newer_format) {
        Reason::NewerPlugin
    } else {
        return None;
    };
    Some(Refusal { path: folder.to_owned(), reason })
}

fn with_contents(state: &State, bytes: Vec<u8>, path: &Path) -> State {
    match *state {
        State::File { mode, owner, .. } => State::File { contents: Contents(bytes), mode, owner },
        _ => State::File { contents: Contents(bytes), mode: CODE_MODE, owner: Owner::for_new(path) },
    }
}
