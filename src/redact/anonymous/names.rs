//! The names whose role is known from the facts. They are private even if they are made of public words.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::draft::Draft;
use super::placeholders::Role;
use super::public::{self, Vocabulary};
use super::{hosts, paths};
use crate::redact::setting_name::{is_host_name, is_id_name};

/// Accounts that say nothing about anyone, and that the report's own words would collide with.
const IMPERSONAL: [&str; 9] =
    ["root", "hermes", "localhost", "user", "default", "linuxbrew", "node", "Shared", "redacted"];

#[derive(Debug, Clone)]
enum Meaning {
    Private(Role),
    /// A home folder, and the name whose placeholder it shares.
    Home(String),
    /// The reader may see it.
    Shown,
}

#[derive(Debug, Clone, Default)]
pub struct Names {
    /// The keys are in lower case. The first meaning of a name stands.
    meanings: HashMap<String, Meaning>,
    /// With these a text is searched in a time that does not depend on the number of names.
    lengths: BTreeSet<usize>,
    home_owners: Vec<String>,
}

impl Names {
    pub fn learn(&mut self, role: Role, name: &str) {
        let is_private = match role {
            Role::User => name.parse::<u32>().is_err() && !IMPERSONAL.contains(&name),
            Role::Id => name.len() > 2 && !["true", "false", "hermes"].contains(&name),
            // A list may have very many hosts, so each is judged only when a text has it.
            Role::Host => true,
            _ => !Vocabulary::Names.has_all(name),
        };
        if is_private {
            self.add(name, Meaning::Private(role));
        }
    }

    pub fn show(&mut self, name: &str) {
        self.add(name, Meaning::Shown);
    }

    pub fn learn_home(&mut self, home: &Path, owner: &str) {
        let path = home.to_string_lossy();
        // A home like `/root`, or that in Hermes's image, names nobody.
        if home.components().count() <= 2 || path == "/opt/data" || self.meaning(&path).is_some() {
            return;
        }
        // Two homes of one account must not look the same.
        let owner = if self.home_owners.iter().any(|known| known == owner) { &path } else { owner };
        self.home_owners.push(owner.to_owned());
        self.add(&path, Meaning::Home(owner.to_owned()));
    }

    /// In the order in which their homes were learnt.
    pub fn home_owners(&self) -> &[String] {
        &self.home_owners
    }

    /// Learns a bare host name or IP address, the host of a URL, or a list of these.
    pub fn learn_hosts(&mut self, list: &str) {
        hosts::in_list(list).for_each(|host| self.learn(Role::Host, host));
    }

    /// Learns from the values of a variable, key or flag.
    pub fn learn_setting<'a>(&mut self, name: &str, values: impl IntoIterator<Item = &'a str>) {
        let (has_ids, has_hosts) = (is_id_name(name), is_host_name(name));
        for value in values {
            if has_ids {
                value.split(',').for_each(|id| self.learn(Role::Id, id.trim()));
            } else if has_hosts {
                self.learn_hosts(value);
            }
        }
    }

    /// Learns the names whose role shows in `text`.
    pub fn learn_from(&mut self, text: &str) {
        for (role, name) in paths::named_by_folder(text) {
            self.learn(role, name);
        }
        let host_lists = regex!(
            r"(?xi) (?:proxy|proxy-server|allowlist|whitelist|bypass|bypass-list|domains|origins|hosts) = ([^\s=]+)
            | --[\w-]*(?:proxy-server|bypass|domains|origins|hosts) \x20 ([\w*.-]+\.\S+)
            | \w:// (?:[^/\s@]+@)? ([\w.-]*\w)
            | (?-i: \b (?:MAP|EXCLUDE) ) \x20 ([\w*.-]+)"
        );
        for list in host_lists.captures_iter(text).filter_map(|parts| parts.iter().skip(1).flatten().next()) {
            self.learn_hosts(list.as_str());
        }
    }

    /// Whether `host` lies in a domain that the settings name.
    pub fn has_domain_of(&self, host: &str) -> bool {
        let is_known = |domain| matches!(self.meaning(domain), Some(Meaning::Private(Role::Host)));
        hosts::domains_of(host).filter(|domain| domain.contains('.')).any(is_known)
    }

    /// Claims each name that stands in the draft as a whole word, the longest first.
    pub fn hide<'a>(&'a self, draft: &mut Draft<'a>) {
        let text = draft.text;
        for (start, _) in text.char_indices().filter(|&(start, _)| is_word_boundary(text, start)) {
            let ends = self.lengths.iter().rev().map(|length| start + length);
            for end in ends.filter(|&end| text.is_char_boundary(end) && is_word_boundary(text, end)) {
                let name = &text[start..end];
                match self.meaning(name) {
                    Some(Meaning::Shown) => _ = draft.keep(start..end),
                    Some(Meaning::Home(owner)) => draft.hide_home(start..end, owner),
                    Some(Meaning::Private(Role::Host)) => {
                        if let Some(role) = hosts::role(name) {
                            draft.hide(start..end, role);
                        }
                    }
                    Some(&Meaning::Private(role)) if !is_used_as_word(text, start, name, role) => {
                        draft.hide(start..end, role);
                    }
                    _ => {}
                }
            }
        }
    }

    fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.meanings.get(&name.to_ascii_lowercase())
    }

    fn add(&mut self, name: &str, meaning: Meaning) {
        if !name.is_empty() {
            self.lengths.insert(name.len());
            self.meanings.entry(name.to_ascii_lowercase()).or_insert(meaning);
        }
    }
}

fn is_word_boundary(text: &str, at: usize) -> bool {
    !text[..at].ends_with(char::is_alphanumeric) || !text[at..].starts_with(char::is_alphanumeric)
}

/// A profile may be called `work`. Then "profile work" names it, and "does not work" does not.
fn is_used_as_word(text: &str, start: usize, name: &str, role: Role) -> bool {
    if role == Role::User || name == text || !public::is_own_word(name) {
        return false;
    }
    let Some(before) = text[..start].strip_suffix(' ') else { return start == 0 };
    let previous = before.rsplit([' ', '-']).next().unwrap_or_default().trim_end_matches(['s', ':']);
    previous != "p" && !previous.eq_ignore_ascii_case(role.label())
}
