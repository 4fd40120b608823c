//! Makes a report fit for strangers: a word stays only if it is known to be public.
//!
//! That last rule alone keeps an unknown name out. The rules before it find the names that are made of
//! public words, such as a host or a person, and tell the reader what each placeholder stands for.

mod addresses;
mod draft;
mod hosts;
mod names;
mod paths;
mod placeholders;
mod public;
mod sources;

use serde_json::Value;

use self::draft::Draft;
use self::names::Names;
pub use self::placeholders::has_placeholder;
use self::placeholders::{Placeholders, Role};
use self::public::Vocabulary;
use super::{action, fields};
use crate::facts::{Facts, HostFacts};
use crate::report::{Change, ConfigEdit, Report};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Anyone may read it.
    Ticket,
    /// Those who talk to the bot. They may see the names of its profile and its jobs.
    Chat,
}

#[derive(Debug, Clone, Default)]
pub struct Anonymiser {
    names: Names,
    placeholders: Placeholders,
}

impl Anonymiser {
    pub fn learn(facts: &Facts, audience: Audience) -> Self {
        let names = sources::names(facts, audience);
        let mut placeholders = Placeholders::default();
        names.home_owners().iter().for_each(|owner| _ = placeholders.of(Role::User, owner));
        Self { names, placeholders }
    }

    pub fn of_host(facts: &HostFacts) -> Self {
        Self { names: sources::names_on_host(facts), placeholders: Placeholders::default() }
    }

    /// Learns from the whole report first, so that a name has the same role everywhere.
    pub fn anonymise(mut self, report: &mut Report) {
        for_each_text(report, |text| self.names.learn_from(text));
        // A name that is an ordinary word stays in the texts, but need not stay here.
        let host = report.host.name.take().map(|name| self.placeholders.of(Role::Host, &name).to_owned());
        for_each_text(report, |text| *text = self.replace(text));
        for action in fields::actions(report) {
            if let Change::EditConfig { edit: ConfigEdit::Set(value), .. } = &mut action.change {
                self.replace_keys(value);
            }
        }
        report.host.name = host;
    }

    fn replace(&mut self, text: &str) -> String {
        let mut draft = Draft::new(text);
        addresses::hide_urls(&mut draft);
        addresses::hide_issuers(&mut draft);
        addresses::hide_emails(&mut draft);
        addresses::hide_hosts(&mut draft, &self.names);
        self.names.hide(&mut draft);
        paths::hide(&mut draft);
        // The id of a conversation is only the time of its start, and a few random digits.
        regex!("[0-9]{8}_[0-9]{6}_[0-9a-f]{6,8}").find_iter(text).for_each(|id| _ = draft.keep(id.range()));
        draft.hide_words(0..text.len(), Vocabulary::Prose, Role::Other);
        draft.finish(&mut self.placeholders)
    }

    fn replace_keys(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace_keys(item)),
            Value::Object(entries) => {
                for (key, mut child) in std::mem::take(entries) {
                    self.replace_keys(&mut child);
                    entries.insert(self.replace(&key), child);
                }
            }
            _ => {}
        }
    }
}

fn for_each_text(report: &mut Report, mut visit: impl FnMut(&mut String)) {
    fields::texts(report).into_iter().for_each(&mut visit);
    fields::actions(report).into_iter().flat_map(action::texts).for_each(visit);
}

#[cfg(test)]
mod tests;
