//! The processes that outlive a browser call. The doctor's own launch never meets them, and the bot's next call does.

use std::fmt;
use std::path::PathBuf;

use url::{Host, Url};

use super::Setup;
use crate::proof::{ProcessId, StartedFor};

#[derive(Debug, Clone, Default)]
pub struct Daemon {
    pub id: ProcessId,
    pub kind: DaemonKind,
    /// A later call that names the same session gets this daemon.
    pub session: String,
    /// Its `HOME`.
    pub user_home: PathBuf,
    /// The Hermes home, if no other would use it.
    pub home: Option<PathBuf>,
    pub browser: Option<BoundBrowser>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DaemonKind {
    /// agent-browser's.
    #[default]
    Helper,
    /// That of `browser_exec`.
    Harness,
}

/// The browser that a daemon drives. It keeps the one that it had at its start.
#[derive(Debug, Clone, Default)]
pub struct BoundBrowser {
    /// `None` for a browser that the daemon started itself.
    pub address: Option<Address>,
    /// `None` on another machine, where a connection may cost money.
    pub answers: Option<bool>,
    /// Present if its process was found.
    pub local: Option<LocalBrowser>,
}

#[derive(Debug, Clone, Default)]
pub struct LocalBrowser {
    pub pid: i32,
    pub profile: PathBuf,
    pub has_helper_as_parent: bool,
}

/// Where a browser listens. The rest of a DevTools address can be a credential.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// `None` is this machine, under any of its loopback names.
    pub host: Option<String>,
    pub port: u16,
}

impl Daemon {
    pub fn started_for(&self) -> StartedFor {
        match &self.home {
            Some(home) => StartedFor::HermesHome(home.clone()),
            None => StartedFor::Session { user_home: self.user_home.clone(), name: self.session.clone() },
        }
    }

    /// Whether a call of this Hermes could meet it.
    pub fn belongs_to(&self, setup: &Setup) -> bool {
        match &self.home {
            Some(home) => *home == setup.home.path || *home == setup.launch_home.path,
            None => self.user_home == setup.settings.env.home(),
        }
    }
}

impl Address {
    /// The helper takes a bare port to mean this machine.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(port) = text.parse() {
            return Some(Self { host: None, port });
        }
        let url = Url::parse(text).ok()?;
        let host = match url.host()? {
            Host::Domain("localhost") => None,
            Host::Ipv4(address) if address.is_loopback() || address.is_unspecified() => None,
            Host::Ipv6(address) if address.is_loopback() => None,
            other => Some(other.to_string()),
        };
        Some(Self { host, port: url.port_or_known_default()? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host.as_deref().unwrap_or("localhost"), self.port)
    }
}
