//! The lists in config.yaml that name the plugin or its command.

use std::path::Path;

use crate::facts::PLUGIN_NAME;
use crate::fix::state::{FileChange, State};
use crate::fix::{Reason, files, undo};
use crate::hermes::config;
use crate::report::{Change, ConfigEdit};

/// One item in one list.
pub struct Listing {
    key: &'static [&'static str],
    item: &'static str,
}

pub const ENABLED: Listing = Listing { key: &["plugins", "enabled"], item: PLUGIN_NAME };
pub const DISABLED: Listing = Listing { key: &["plugins", "disabled"], item: PLUGIN_NAME };
/// Hermes's own commands fill Telegram's menu, unless this list moves another one up.
pub const IN_MENU: Listing =
    Listing { key: &["platforms", "telegram", "extra", "command_menu", "priority"], item: "browser_doctor" };

impl Listing {
    /// The editors go by a change's key, and not by its file.
    pub fn change(&self, edit: fn(String) -> ConfigEdit) -> Change {
        let key = self.key.iter().map(|&part| part.into()).collect();
        Change::EditConfig { file: String::new(), key, edit: edit(self.item.into()) }
    }

    /// Takes back the edit that added the item, which also takes away a key that it added. `history` is newest first.
    pub fn take_back(&self, state: State, path: &Path, history: &[FileChange]) -> Result<State, Reason> {
        if !self.is_in(&state) {
            return Ok(state);
        }
        let adding = history
            .iter()
            .find(|step| step.path == path && self.is_in(&step.after) && !self.is_in(&step.before));
        match adding.and_then(|step| undo::rewind(state.clone(), step)) {
            Some(earlier) if !self.is_in(&earlier) => Ok(earlier),
            _ => files::changed(state, &self.change(ConfigEdit::RemoveItem), path),
        }
    }

    /// A file that cannot be parsed counts by its text, so that the editor gets to say what is wrong with it.
    fn is_in(&self, state: &State) -> bool {
        let layer = config::parse_layer(state.bytes(), &[], None);
        match layer.config.root.at(self.key) {
            Some(list) => list.texts().contains(&self.item),
            None => !layer.problems.is_empty() && String::from_utf8_lossy(state.bytes()).contains(self.item),
        }
    }
}
