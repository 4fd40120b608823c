//! What stands for a private name. It says what the name is for, and is the same throughout a report.

use std::collections::HashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    User,
    Email,
    Id,
    Host,
    PublicIp,
    PrivateIp,
    /// A part of an address after its host.
    Path,
    Issuer,
    Folder,
    File,
    Profile,
    Plugin,
    Server,
    Toolset,
    Skill,
    Job,
    Hook,
    Container,
    /// A word of which nothing else is known.
    Other,
}

impl Role {
    /// These are plain words, so that they mean nothing to Markdown or to a shell.
    pub fn label(self) -> &'static str {
        match self {
            Self::User => "USER",
            Self::Email => "EMAIL",
            Self::Id => "ID",
            Self::Host => "HOST",
            Self::PublicIp => "IP",
            Self::PrivateIp => "PRIVATE_IP",
            Self::Path => "PATH",
            Self::Issuer => "ISSUER",
            Self::Folder => "FOLDER",
            Self::File => "FILE",
            Self::Profile => "PROFILE",
            Self::Plugin => "PLUGIN",
            Self::Server => "SERVER",
            Self::Toolset => "TOOLSET",
            Self::Skill => "SKILL",
            Self::Job => "JOB",
            Self::Hook => "HOOK",
            Self::Container => "CONTAINER",
            Self::Other => "NAME",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Placeholders {
    by_name: HashMap<String, String>,
    counts: HashMap<Role, usize>,
}

impl Placeholders {
    /// A name keeps the role in which it was first seen. A letter outside ASCII can be the cause of a
    /// fault, so the placeholder of such a name has one too.
    pub fn of(&mut self, role: Role, name: &str) -> &str {
        let name = if role == Role::Host { name.to_lowercase() } else { name.to_owned() };
        self.by_name.entry(name).or_insert_with_key(|name| {
            let number = self.counts.entry(role).or_default();
            *number += 1;
            format!("{}_{number}{}", role.label(), if name.is_ascii() { "" } else { "é" })
        })
    }
}

pub fn has_placeholder(text: &str) -> bool {
    let pattern = regex!(
        "(?:USER|EMAIL|ID|HOST|IP|PATH|ISSUER|FOLDER|FILE|PROFILE|PLUGIN|SERVER|TOOLSET|SKILL|JOB|HOOK|NAME)_[1-9]"
    );
    pattern.is_match(text)
}
