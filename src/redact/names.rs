//! Stable placeholders for what identifies a person or a machine.

use std::cmp::Reverse;
use std::path::Path;

use regex::Regex;

use super::hosts;
use super::setting_name::{is_host_name, is_id_name};

/// Names that say nothing about anyone, and that the report's own words would collide with.
const IMPERSONAL: [&str; 9] =
    ["root", "hermes", "localhost", "user", "default", "linuxbrew", "node", "Shared", "redacted"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Home,
    User,
    Host,
    Email,
    Id,
}

impl Kind {
    /// The placeholders are plain words, so that they mean nothing to Markdown or to a shell.
    fn prefix(self) -> &'static str {
        match self {
            Self::Home => "/home/USER",
            Self::User => "USER",
            Self::Host => "HOST",
            Self::Email => "EMAIL",
            Self::Id => "ID",
        }
    }
}

#[derive(Debug, Clone)]
struct Replacement {
    kind: Kind,
    name: String,
    placeholder: String,
}

impl Replacement {
    fn is_for(&self, name: &str) -> bool {
        // Windows spells one folder in several ways.
        if self.kind == Kind::Host || self.name.contains('\\') {
            self.name.eq_ignore_ascii_case(name)
        } else {
            self.name == name
        }
    }

    /// Whether `text` starts with the name as a whole word.
    fn starts(&self, text: &str) -> bool {
        text.split_at_checked(self.name.len())
            .is_some_and(|(start, rest)| self.is_for(start) && !splits_word(start, rest))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Names {
    /// The longest name first.
    replacements: Vec<Replacement>,
}

impl Names {
    pub fn learn_home(&mut self, home: &Path) {
        // A home like `/root` names nobody.
        if home.components().count() > 2 {
            self.add(Kind::Home, &home.to_string_lossy());
        }
    }

    pub fn learn_user(&mut self, name: &str) {
        if name.parse::<u32>().is_err() {
            self.add(Kind::User, name);
        }
    }

    /// Learns the id of a person or a chat.
    pub fn learn_id(&mut self, id: &str) {
        let id = id.trim();
        if id.len() > 2 && !["true", "false"].contains(&id) {
            self.add(Kind::Id, id);
        }
    }

    /// Learns a bare host name or IP address, the host of a URL, or a list of these.
    pub fn learn_hosts(&mut self, list: &str) {
        for host in hosts::in_list(list).filter(|host| hosts::is_identifying(host)) {
            self.add(Kind::Host, host);
        }
    }

    /// Learns from the value of a variable, key or flag.
    pub fn learn_setting(&mut self, name: &str, value: &str) {
        if is_id_name(name) {
            value.split(',').for_each(|id| self.learn_id(id));
        } else if is_host_name(name) {
            self.learn_hosts(value);
        }
        self.learn_host_flags(value);
    }

    /// Learns the hosts, e-mail addresses and owners of home folders that `text` mentions.
    pub fn learn_from(&mut self, text: &str) {
        self.learn_home_owners(text);
        self.learn_emails(text);
        for host in captured(regex!(r"\w://(?:[^/\s@]+@)?(\[[0-9a-fA-F:]+\]|[\w.-]*\w)"), text) {
            self.learn_hosts(host);
        }
        self.learn_host_flags(text);
        for name in captured(regex!(r"([\w-]+(?:\.[\w-]+)+)"), text) {
            if hosts::is_private_address(name) || self.is_in_known_domain(name) {
                self.learn_hosts(name);
            }
        }
    }

    fn learn_home_owners(&mut self, text: &str) {
        let pattern = regex!(
            r"(?x) [/\\]Users[/\\]+ (\w[\w.-]* (?:\x20\w[\w.-]*)?) [/\\]
            | (?:/home/ | [/\\]Users[/\\]+) ([\w.@-]*\w)
            | \B~ ([A-Za-z_][\w.-]*) /"
        );
        captured(pattern, text).for_each(|owner| self.learn_user(owner));
    }

    fn learn_emails(&mut self, text: &str) {
        // Instances of systemd units and versions of packages are written with an `@` too.
        let look_alike = regex!(r"\.(?:service|socket|scope|slice|timer|target)$|@[0-9]+\.[0-9]");
        for address in captured(regex!(r"(\w[\w.+%-]*@(?:[\w-]+\.)+[A-Za-z]{2,})"), text) {
            if !look_alike.is_match(address) {
                self.add(Kind::Email, address);
            }
        }
    }

    /// Learns from `NO_PROXY=hosts`, `--proxy-server=host` and `--allowed-origins hosts` inside a text.
    fn learn_host_flags(&mut self, text: &str) {
        let pattern = regex!(
            r"(?xi) (?:proxy|proxy-server|bypass|bypass-list|domains|origins|hosts) = ([^\s=]+)
            | --[\w-]*(?:proxy-server|bypass|domains|origins|hosts) \x20 ([\w*.-]+\.\S+)"
        );
        captured(pattern, text).for_each(|list| self.learn_hosts(list));
    }

    fn is_in_known_domain(&self, name: &str) -> bool {
        let is_domain = |known: &&Replacement| known.kind == Kind::Host && known.name.contains('.');
        self.replacements.iter().filter(is_domain).any(|domain| hosts::is_within(name, &domain.name))
    }

    fn add(&mut self, kind: Kind, name: &str) {
        let is_known = self.replacements.iter().any(|known| known.is_for(name) || known.placeholder == name);
        if is_known || name.is_empty() || IMPERSONAL.contains(&name) {
            return;
        }
        let number = 1 + self.replacements.iter().filter(|known| known.kind == kind).count();
        let prefix = if kind == Kind::Home && name.contains('\\') { r"C:\Users\USER" } else { kind.prefix() };
        let placeholder = format!("{prefix}_{number}");
        self.replacements.push(Replacement { kind, name: name.to_owned(), placeholder });
        self.replacements.sort_by_key(|known| Reverse(known.name.len()));
    }

    /// Replaces whole words only, and nothing inside a placeholder.
    pub fn replace(&self, text: &str) -> String {
        let mut replaced = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            if !splits_word(&replaced, rest)
                && let Some(found) = self.replacements.iter().find(|known| known.starts(rest))
            {
                replaced.push_str(&found.placeholder);
                rest = &rest[found.name.len()..];
            } else {
                replaced.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
        replaced
    }
}

fn splits_word(before: &str, after: &str) -> bool {
    before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
}

/// For each match of `pattern`, the first group that took part in it.
fn captured<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).filter_map(|parts| Some(parts.iter().skip(1).flatten().next()?.as_str()))
}
