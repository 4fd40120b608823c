//! Masks the strings of an action. A mask makes a command useless, so only a real secret gets one.

use serde_json::Value;

use super::MASK;
use super::secrets::Secrets;
use super::setting_name::is_secret_name;
use super::shapes::Sensitivity;
use super::text::{is_control, mask_ranges};
use super::vocabulary::is_harmless_value;
use crate::report::{Action, Change, ConfigEdit};

/// Whether a redacted action has a mask in it, and so cannot be printed as a command.
pub fn holds_secret(action: &Action) -> bool {
    texts(&mut action.clone()).iter().any(|text| text.contains(MASK))
}

pub fn mask(action: &mut Action, secrets: &Secrets) {
    mask_by_name(&mut action.change);
    for text in texts(action) {
        let controls = text.match_indices(is_control).map(|(at, control)| at..at + control.len());
        *text = mask_ranges(text, controls.chain(secrets.find(text, Sensitivity::Certain)));
    }
}

/// Masks the values whose secret name is in another string of the action.
fn mask_by_name(change: &mut Change) {
    match change {
        Change::SetVariable { name, value, .. } => mask_named(name, value),
        Change::EditConfig { key, edit, .. } => {
            let name = key.last().map_or("", String::as_str);
            match edit {
                ConfigEdit::Set(value) => mask_json(name, value),
                ConfigEdit::AddItem(item) | ConfigEdit::RemoveItem(item) => mask_named(name, item),
                ConfigEdit::Remove => {}
            }
        }
        Change::Install { command }
        | Change::Restart { command, .. }
        | Change::Inspect { command }
        | Change::OnHost { command } => {
            mask_arguments(command, is_flag);
        }
        _ => {}
    }
}

fn mask_named(name: &str, value: &mut String) {
    if is_secret_name(name) && !is_harmless_value(value) {
        MASK.clone_into(value);
    }
}

fn mask_json(name: &str, value: &mut Value) {
    match value {
        Value::String(text) => mask_named(name, text),
        Value::Number(number) if is_secret_name(name) && !is_harmless_value(&number.to_string()) => {
            *value = MASK.into();
        }
        Value::Array(items) => {
            for item in items.iter_mut() {
                mask_json(name, item);
            }
            mask_arguments(items.iter_mut().filter_map(json_text), is_flag);
        }
        Value::Object(entries) => entries.iter_mut().for_each(|(key, child)| mask_json(key, child)),
        _ => {}
    }
}

/// Masks each argument that follows a secret name.
fn mask_arguments<'a>(arguments: impl IntoIterator<Item = &'a mut String>, is_name: impl Fn(&str) -> bool) {
    let mut previous = "";
    for argument in arguments {
        if is_name(previous) && !is_flag(argument) {
            mask_named(previous, argument);
        }
        previous = argument;
    }
}

/// `--session` names a conversation or a session of the helper, and `--flag=value` has its value already.
fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=') && word != "--session"
}

/// Every string of the action. The patterns name each field, so that a new one must be listed here.
pub fn texts(action: &mut Action) -> Vec<&mut String> {
    let Action { change, class: _, user } = action;
    let mut texts = match change {
        Change::SetVariable { file, name, value } => vec![file, name, value],
        Change::RemoveVariable { file, name }
        | Change::ChangeOwner { file, owner: name, proof: _ }
        | Change::MakeLink { file, target: name } => vec![file, name],
        Change::EditConfig { file, key, edit } => {
            key.iter_mut().chain([file]).chain(edit_texts(edit)).collect()
        }
        Change::WriteDropIn { file, lines, is_user_unit: _ } => lines.iter_mut().chain([file]).collect(),
        Change::Install { command } | Change::Inspect { command } | Change::OnHost { command } => {
            command.iter_mut().collect()
        }
        Change::Restart { command, is_service: _, profile } => command.iter_mut().chain(profile).collect(),
        Change::UnsetInShell { name: text }
        | Change::MakeExecutable { file: text, proof: _ }
        | Change::RemoveLock { file: text, proof: _ }
        | Change::ClearQuarantine { file: text }
        | Change::ChatCommand { command: text }
        | Change::ByHand { step: text } => vec![text],
        Change::InstallPlugin { home, profile } => vec![home, profile],
        Change::EndProcesses { pids: _, proof: _ } | Change::RestartContainer => Vec::new(),
    };
    texts.extend(user);
    texts
}

fn edit_texts(edit: &mut ConfigEdit) -> Vec<&mut String> {
    match edit {
        ConfigEdit::Set(value) => json_texts(value),
        ConfigEdit::AddItem(item) | ConfigEdit::RemoveItem(item) => vec![item],
        ConfigEdit::Remove => Vec::new(),
    }
}

fn json_texts(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(json_texts).collect(),
        Value::Object(entries) => entries.values_mut().flat_map(json_texts).collect(),
        scalar => json_text(scalar).into_iter().collect(),
    }
}

fn json_text(value: &mut Value) -> Option<&mut String> {
    if let Value::String(text) = value { Some(text) } else { None }
}
