//! The machine, as far as Chromium's sandbox and package installs care.

use jiff::Timestamp;

use super::{Env, Os, Setting};

pub const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

#[derive(Debug, Clone, Default)]
pub struct System {
    pub os: &'static Os,
    pub name: String,
    pub is_root: bool,
    pub containers: Vec<ContainerMarker>,
    pub apparmor_restricts_userns: bool,
    pub user_namespaces: UserNamespaces,
    pub packages: PackageManager,
    /// Whether Debian's packages have the `t64` names.
    pub has_t64_packages: bool,
    pub host_name: String,
    /// The limits of the caller's shell that are tight enough to stop a browser.
    pub callers_limits: Vec<Setting>,
    /// When a shared library was last installed.
    pub libraries_changed: Option<Timestamp>,
    /// When the system's package manager last installed or removed anything.
    pub packages_changed: Option<Timestamp>,
}

impl System {
    /// Whether Hermes's rule calls for `--no-sandbox` here.
    pub fn hermes_bypasses(&self) -> bool {
        self.is_root || self.apparmor_restricts_userns || self.containers.iter().any(|c| c.hermes_bypasses)
    }

    /// Whether this is a container that has one job, and not a whole system as under LXC or WSL.
    pub fn is_app_container(&self) -> bool {
        self.containers.iter().any(|container| ["Docker", "Podman", "Kubernetes"].contains(&container.kind))
    }

    /// Why agent-browser adds `--no-sandbox` by itself in `env`, if it does.
    pub fn helper_bypass(&self, env: &Env) -> Option<&'static str> {
        let container = self.containers.iter().find(|container| container.helper_bypasses);
        let root = self.is_root.then_some("root");
        root.or(container.map(|container| container.kind)).or(env.raw("CI").map(|_| "the CI variable"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContainerMarker {
    pub kind: &'static str,
    /// The file or variable that gave it away.
    pub marker: &'static str,
    /// Whether Hermes takes the marker as a reason for `--no-sandbox`.
    pub hermes_bypasses: bool,
    /// Whether agent-browser does.
    pub helper_bypasses: bool,
}

/// Whether a program like Chromium can build its sandbox from user namespaces.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum UserNamespaces {
    Allowed,
    /// The step that was refused, and the error.
    Denied(String),
    /// This system builds the sandbox in another way.
    NotUsed,
    #[default]
    Untested,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PackageManager {
    Debian,
    /// Debian's packages, except that Chromium comes as a snap.
    Ubuntu,
    Fedora,
    Arch,
    Homebrew,
    Winget,
    #[default]
    Unknown,
}
