//! The systemd unit or launchd job that starts a gateway.

use std::path::PathBuf;

use super::{Account, Env, Setting};
use crate::sys::files;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ServiceManager {
    #[default]
    SystemdUser,
    SystemdSystem,
    Launchd,
}

#[derive(Debug, Clone, Default)]
pub struct Service {
    pub manager: ServiceManager,
    /// The unit or plist, then its drop-ins.
    pub files: Vec<PathBuf>,
    pub account: Account,
    pub command: Vec<String>,
    pub env: Env,
    /// Directives that can get in Chromium's way, in the order that they apply.
    pub hardening: Vec<Setting>,
    /// Required environment files that cannot be read.
    pub unreadable: Vec<(PathBuf, std::io::ErrorKind)>,
}

impl Service {
    pub fn name(&self) -> &str {
        self.files.first().map_or("", |file| files::name(file))
    }

    /// The directive's last value, unless that switches it off.
    pub fn directive(&self, name: &str) -> Option<&Setting> {
        let last = self.hardening.iter().rfind(|setting| setting.name == name);
        last.filter(|setting| !["", "no", "false", "off", "0"].contains(&setting.value.as_str()))
    }

    /// The directive that forbids the namespaces that both of Chromium's sandboxes need.
    pub fn namespace_restriction(&self) -> Option<&Setting> {
        self.directive("RestrictNamespaces").filter(|setting| {
            let listed = |kind: &str| {
                setting.value.trim_start_matches('~').split_whitespace().any(|word| word == kind)
            };
            let needed = ["user", "pid", "net"];
            if setting.value.starts_with('~') {
                needed.into_iter().any(listed)
            } else {
                !needed.into_iter().all(listed)
            }
        })
    }
}
