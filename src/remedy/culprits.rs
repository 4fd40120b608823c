//! The actions that make for real the changes with which a copy has worked.

use super::planner::Planner;
use crate::facts::{List, Override, Setting, Source, plain_option};
use crate::report::{Action, Change, Class, ConfigEdit};

/// Parts of the names of settings that limit what the bot may do or reach.
const GUARDS: [&str; 8] = [
    "plugins",
    "hooks",
    "security",
    "approvals",
    "proxy",
    "alloweddomains",
    "actionpolicy",
    "confirmactions",
];

/// Whether the change takes away a protection.
pub fn is_guard(change: &Override) -> bool {
    let name = match change {
        Override::RemoveItem(setting, item) => format!("{} {item}", setting.name),
        _ => change.setting().map(|setting| setting.name.clone()).unwrap_or_default(),
    };
    GUARDS.iter().any(|guard| plain_option(&name).contains(guard))
}

impl Planner<'_> {
    /// It is empty unless each of the changes has an action.
    pub fn make(self, changes: &[Override]) -> Vec<Action> {
        let mut actions: Vec<Action> = Vec::new();
        for change in changes {
            let needed = self.actions_for(change, changes);
            if needed.is_empty() {
                return needed;
            }
            for action in needed {
                let action =
                    if is_guard(change) { Action { class: Class::Manual, ..action } } else { action };
                if !actions.contains(&action) {
                    actions.push(action);
                }
            }
        }
        actions
    }

    fn actions_for(self, change: &Override, all: &[Override]) -> Vec<Action> {
        match change {
            Override::Remove(setting) if !setting.source.has_keys() && !setting.source.is_restriction() => {
                self.unset(setting)
            }
            Override::Remove(setting) => self.remove(setting).into_iter().collect(),
            Override::Blank(setting) => vec![self.set_variable(&setting.name, "", Class::Unsafe)],
            Override::RemoveItem(setting, _) => self.remove_items(setting, all),
            Override::SetVariable { name, value: Some(value) } if is_copied_to_dotenv(name, value) => {
                vec![self.set_variable(name, value, Class::Unsafe)]
            }
            Override::Exempt(exemption) => self.exempt_from_proxy(&exemption.hosts),
            Override::AddSwitch(switch) => vec![self.set_switches(self.switches_with(switch), Class::Unsafe)],
            Override::Browser(path) => vec![Action { class: Class::Unsafe, ..self.name_browser(path) }],
            _ => Vec::new(),
        }
    }

    /// A variable that was not seen to be harmless when empty must go from each place that sets it.
    fn unset(self, setting: &Setting) -> Vec<Action> {
        let name = setting.name.clone();
        let mut actions = Vec::new();
        if matches!(setting.source, Source::Dotenv { .. }) {
            actions.extend(self.remove(setting));
        }
        if self.instance.env.raw(&name).is_none() {
            return actions;
        }
        if self.instance.is_from_shell() {
            actions.push(Action { change: Change::UnsetInShell { name }, class: Class::Manual, user: None });
        } else if self.instance.supervisor().is_some() {
            actions.extend(self.drop_in(format!("UnsetEnvironment={name}")));
        }
        actions
    }

    /// One action for all the items that `changes` take out of this list.
    fn remove_items(self, setting: &Setting, changes: &[Override]) -> Vec<Action> {
        let items = changes.iter().filter_map(|change| match change {
            Override::RemoveItem(list, item) if list == setting => Some(item),
            _ => None,
        });
        let settings = &self.setup.settings;
        if let Some(list) = self.setup.list_in_file(setting) {
            let kept = items.fold(list.clone(), |kept, item| kept.without(item));
            let gone = list.pieces.iter().filter(|piece| !kept.pieces.contains(piece));
            let remove =
                |piece: &String| self.edit_key(setting, ConfigEdit::RemoveItem(piece.clone()), Class::Unsafe);
            return gone.filter_map(remove).collect();
        }
        // What a `${NAME}` brings in cannot be taken out, and a `PATH` in `.env` would replace that of every process.
        let written = List::in_text(&setting.name, settings.as_written(setting));
        let kept = items.fold(written.clone(), |kept, item| kept.without(item));
        if kept == written || setting.name == "PATH" && setting.source == Source::Environment {
            Vec::new()
        } else if kept.pieces.is_empty() {
            self.actions_for(&Override::Remove(setting.clone()), &[])
        } else {
            self.change(setting, &kept.text(), Class::Unsafe).into_iter().collect()
        }
    }
}

/// `.env` is for every process, so it gets no `PATH` and no `HOME`. Nor does a command show an unknown value.
fn is_copied_to_dotenv(name: &str, value: &str) -> bool {
    let setting = Setting { name: name.to_owned(), value: value.to_owned(), source: Source::Environment };
    setting.can_be_shown() && !["PATH", "HOME"].contains(&name)
}
