//! Stable placeholders for what identifies a person or a machine.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::facts::Facts;
use crate::net::socket;

/// Names that say nothing about anyone, and that the report's own words would collide with.
const IMPERSONAL: [&str; 5] = ["root", "hermes", "localhost", "user", "default"];
const VENDORS: [&str; 5] =
    ["googlesource.com", "browserbase.com", "browser-use.com", "firecrawl.dev", "nousresearch.com"];

/// The placeholders are plain words, so that they mean nothing to Markdown or to a shell.
#[derive(Debug, Clone, Default)]
pub struct Names {
    /// The longest name first.
    replacements: Vec<(String, String)>,
}

impl Names {
    pub fn learn(facts: &Facts) -> Self {
        let (target, settings) = (&facts.target, &facts.setup.settings);
        let mut names = Self::default();

        let accounts = [&target.account, &target.caller]
            .into_iter()
            .chain(target.service.iter().map(|service| &service.account));
        let accounts: Vec<_> = accounts.filter(|account| !account.is_root()).collect();
        let homes =
            [target.env.home()].into_iter().chain(accounts.iter().map(|account| account.home.clone()));
        names.add(
            "/home/USER",
            homes.filter(|home| home.components().count() > 2).map(|home| home.display().to_string()),
        );
        let logins = ["USER", "LOGNAME", "SUDO_USER"].iter().filter_map(|name| target.env.get(name));
        let users = accounts
            .iter()
            .map(|account| account.name.as_str())
            .chain(logins)
            .filter(|name| name.parse::<u32>().is_err());
        names.add("USER", users.map(str::to_owned));

        let own = nix::unistd::gethostname().map(|name| name.to_string_lossy().into_owned());
        let own = own.iter().flat_map(|name| [name.as_str(), name.split('.').next().unwrap_or(name)]);
        names.add("HOST", own.map(str::to_owned).chain(facts.setup.profile_holder.clone()));

        let is_id = |name: &str| {
            [
                "_USERS",
                "_CHANNEL",
                "_CHANNELS",
                "_CHATS",
                "CHAT_ID",
                "USER_ID",
                "_NICKNAME",
                "_ACCOUNT",
                "_ADDRESS",
            ]
            .iter()
            .any(|end| name.ends_with(end))
        };
        let configured = settings
            .env
            .texts()
            .filter(|(name, value)| is_id(name) && !["true", "false"].contains(value))
            .flat_map(|(_, ids)| ids.split(','));
        let stored = facts
            .conversations
            .iter()
            .flatten()
            .flat_map(|conversation| &conversation.personal_ids)
            .map(String::as_str);
        names.add("ID", configured.chain(stored).map(|id| id.trim().to_owned()).filter(|id| id.len() > 2));
        names
    }

    /// Also learns the hosts of the URLs, and the owners of the home folders, that `text` mentions.
    pub fn learn_from(&mut self, text: &str) {
        static MENTION: LazyLock<Regex> = LazyLock::new(|| {
            let host = r"\b(?:https?|wss?|socks5?h?)://(?:[^/\s@]+@)?(?<host>\[[0-9a-fA-F:]+\]|[\w.-]*\w)";
            let user = r"/(?:home|Users)/(?<user>[\w.-]*\w)";
            Regex::new(&[host, user].join("|")).expect("valid")
        });
        let part = |parts: &Captures<'_>, name| parts.name(name).map(|found| found.as_str().to_owned());
        for parts in MENTION.captures_iter(text) {
            let is_public = |host: &String| {
                VENDORS.iter().any(|vendor| host.ends_with(vendor))
                    || format!("http://{host}").parse().is_ok_and(|url| socket::is_loopback(&url))
            };
            self.add("HOST", part(&parts, "host").filter(|host| !is_public(host)));
            self.add("USER", part(&parts, "user"));
        }
    }

    fn add(&mut self, kind: &str, names: impl IntoIterator<Item = String>) {
        for name in names.into_iter().filter(|name| !name.is_empty() && !IMPERSONAL.contains(&name.as_str()))
        {
            if !self.replacements.iter().any(|(known, _)| *known == name) {
                let number = 1 + self
                    .replacements
                    .iter()
                    .filter(|(_, placeholder)| placeholder.starts_with(kind))
                    .count();
                self.replacements.push((name, format!("{kind}_{number}")));
            }
        }
        self.replacements.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    }

    /// Replaces whole words only, and nothing inside a placeholder.
    pub fn replace(&self, text: &str) -> String {
        let (mut replaced, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(next) = rest.chars().next() {
            let joins = |a: Option<char>, b: Option<char>| {
                a.zip(b).is_some_and(|(a, b)| a.is_alphanumeric() && b.is_alphanumeric())
            };
            let whole = |(name, _): &&(String, String)| {
                rest.strip_prefix(name.as_str())
                    .is_some_and(|after| !joins(name.chars().last(), after.chars().next()))
            };
            let found =
                self.replacements.iter().find(whole).filter(|_| !joins(replaced.chars().last(), Some(next)));
            let length = found.map_or(next.len_utf8(), |(name, _)| name.len());
            replaced.push_str(found.map_or(&rest[..length], |(_, placeholder)| placeholder));
            rest = &rest[length..];
        }
        replaced
    }
}
