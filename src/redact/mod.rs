//! Makes a report safe to show: no secret, no terminal escape, and for a ticket, no private name.
//!
//! A secret is found in two ways: by its value, which is learnt from the settings (`secrets`), and
//! by its shape or context (`shapes`). Renderers take only a [`Redacted`] report.

mod action;
mod anonymous;
mod encodings;
mod fields;
mod joined;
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
use self::anonymous::Anonymiser;
pub use self::anonymous::Audience;
pub use self::saved::{read_untrusted, reopen};
use self::secrets::Secrets;
use self::shapes::Sensitivity;
pub use self::text::printable;
use crate::facts::{Facts, HostFacts};
use crate::report::Report;

pub const MASK: &str = "[redacted]";

/// A report that has been through a [`Redactor`].
#[derive(Debug)]
pub struct Redacted {
    report: Report,
    is_anonymous: bool,
}

impl Redacted {
    /// Whether a text of this report has lost a secret or a name.
    pub fn has_mask(&self, text: &str) -> bool {
        text.contains(MASK) || self.is_anonymous && anonymous::has_placeholder(text)
    }
}

impl Deref for Redacted {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.report
    }
}

/// The default has learnt nothing, and masks by shape alone.
#[derive(Default)]
pub struct Redactor {
    secrets: Secrets,
    /// Present for a ticket or a chat.
    anonymiser: Option<Anonymiser>,
}

impl Redactor {
    pub fn learn(facts: &Facts) -> Self {
        Self { secrets: sources::secrets(facts), anonymiser: None }
    }

    /// For a container's host, which knows no more of its settings than these.
    pub fn of_variables(variables: &[(String, String)]) -> Self {
        let mut secrets = Secrets::default();
        for (name, value) in variables {
            secrets.learn_setting(name, [value.as_str()]);
        }
        Self { secrets, anonymiser: None }
    }

    pub fn anonymising_host(self, facts: &HostFacts) -> Self {
        Self { anonymiser: Some(Anonymiser::of_host(facts)), ..self }
    }

    /// Also puts a placeholder for each name that is not known to be public.
    pub fn anonymising(self, facts: &Facts, audience: Audience) -> Self {
        Self { anonymiser: Some(Anonymiser::learn(facts, audience)), ..self }
    }

    pub fn redact(&self, mut report: Report) -> Redacted {
        for text in fields::texts(&mut report) {
            *text = self.mask(text);
        }
        if let Some(text) = fields::whole_page(&mut report) {
            *text = self.mask(text);
        }
        for action in fields::actions(&mut report) {
            action::mask(action, &self.secrets);
        }
        if let Some(anonymiser) = &self.anonymiser {
            anonymiser.clone().anonymise(&mut report);
        }
        // Shortening comes last, because half a secret or half a name would not be recognised.
        for text in fields::texts(&mut report) {
            *text = text::shorten(text);
        }
        Redacted { report, is_anonymous: self.anonymiser.is_some() }
    }

    /// Masks a text for any output: a report, a plan or an error. It shortens nothing, and keeps names.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(&printable(text), Sensitivity::Private)
    }
}

#[cfg(test)]
mod tests;
