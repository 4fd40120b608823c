//! Makes a report safe to show: no secret, no terminal escape, and for a ticket, no name.
//!
//! A secret is found in two ways: by its value, which is learnt from the settings (`secrets`), and
//! by its shape or context (`shapes`). Renderers take only a [`Redacted`] report.

mod action;
mod encodings;
mod fields;
mod hosts;
mod names;
mod random;
mod saved;
mod secrets;
mod setting_name;
mod settings;
mod shapes;
mod sources;
mod text;
mod vocabulary;

use std::ops::Deref;

pub use self::action::holds_secret;
use self::names::Names;
pub use self::saved::reopen;
use self::secrets::Secrets;
use self::shapes::Sensitivity;
pub use self::text::printable;
use crate::facts::Facts;
use crate::report::Report;

pub const MASK: &str = "[redacted]";

/// A report that has been through a [`Redactor`].
#[derive(Debug)]
pub struct Redacted(Report);

impl Deref for Redacted {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

/// The default has learnt nothing, and masks by shape alone.
#[derive(Default)]
pub struct Redactor {
    secrets: Secrets,
    /// Present for a ticket.
    names: Option<Names>,
}

impl Redactor {
    pub fn learn(facts: &Facts) -> Self {
        Self { secrets: sources::secrets(facts), names: None }
    }

    /// Also replaces user names, host names, e-mail addresses, home paths and chat ids.
    pub fn anonymising(self, facts: &Facts) -> Self {
        Self { names: Some(sources::names(facts)), ..self }
    }

    pub fn redact(&self, mut report: Report) -> Redacted {
        for text in fields::texts(&mut report) {
            *text = self.mask(text);
        }
        for action in fields::actions(&mut report) {
            action::mask(action, &self.secrets);
        }
        if let Some(names) = &self.names {
            anonymise(&mut report, names.clone());
        }
        // Shortening comes last, because half a secret or half a name would not be recognised.
        for text in fields::texts(&mut report) {
            *text = text::shorten(text);
        }
        Redacted(report)
    }

    /// Masks a text for any output: a report, a plan or an error. It shortens nothing, and keeps names.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(&printable(text), Sensitivity::Private)
    }
}

/// Learns from the whole report first, so that a name has the same placeholder everywhere.
fn anonymise(report: &mut Report, mut names: Names) {
    let host_name = report.host.name.clone();
    for_each_text(report, |text| names.learn_from(text));
    for_each_text(report, |text| *text = names.replace(text));
    // A name that is an ordinary word stays in the texts, but need not stay here.
    if report.host.name == host_name {
        report.host.name = host_name.map(|_| "HOST".into());
    }
}

fn for_each_text(report: &mut Report, mut visit: impl FnMut(&mut String)) {
    fields::texts(report).into_iter().for_each(&mut visit);
    fields::actions(report).into_iter().flat_map(action::texts).for_each(visit);
}

#[cfg(test)]
mod tests;
