//! What kind of machine this is, as far as Chromium's sandbox cares.

use std::path::Path;

use super::deadline::Deadline;
use super::env::Env;
use super::files;
use super::os::{self, UserNamespaces};
use super::packages::PackageManager;
use super::workspace::Workspace;

pub const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

#[derive(Debug, Clone, Default)]
pub struct System {
    pub name: String,
    pub is_root: bool,
    pub containers: Vec<Container>,
    pub apparmor_restricts_userns: bool,
    pub user_namespaces: UserNamespaces,
    pub packages: PackageManager,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Container {
    pub kind: &'static str,
    /// The file or variable that gave it away.
    pub marker: &'static str,
    /// Whether Hermes takes the marker as a reason for `--no-sandbox`.
    pub hermes_bypasses: bool,
    /// Whether agent-browser does.
    pub helper_bypasses: bool,
}

impl System {
    pub fn inspect(workspace: &Workspace, env: &Env, deadline: Deadline) -> Self {
        let is_root = nix::unistd::geteuid().is_root();
        Self {
            user_namespaces: if is_root {
                UserNamespaces::Untested
            } else {
                os::test_user_namespaces(workspace, deadline)
            },
            ..Self::at_a_glance(env)
        }
    }

    /// Everything but the test of user namespaces.
    pub fn at_a_glance(env: &Env) -> Self {
        Self {
            name: os::name(),
            is_root: nix::unistd::geteuid().is_root(),
            containers: containers(Path::new("/"), env),
            apparmor_restricts_userns: files::text(APPARMOR_SWITCH)
                .is_some_and(|switch| switch.trim() == "1"),
            user_namespaces: UserNamespaces::Untested,
            packages: PackageManager::detect(env),
        }
    }

    /// Whether Hermes's rule calls for `--no-sandbox` here.
    pub fn hermes_bypasses(&self) -> bool {
        self.is_root || self.apparmor_restricts_userns || self.containers.iter().any(|c| c.hermes_bypasses)
    }

    /// Why agent-browser adds `--no-sandbox` by itself in `env`, if it does.
    pub fn helper_bypass(&self, env: &Env) -> Option<&'static str> {
        let container = self.containers.iter().find(|container| container.helper_bypasses);
        let root = self.is_root.then_some("root");
        root.or(container.map(|container| container.kind)).or(env.raw("CI").map(|_| "the CI variable"))
    }
}

fn containers(root: &Path, env: &Env) -> Vec<Container> {
    const CGROUP: &str = "/proc/1/cgroup";
    const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io";
    const SYSTEMD: &str = "/run/systemd/container";
    const KERNEL: &str = "/proc/sys/kernel/osrelease";
    let exists = |path: &str| root.join(&path[1..]).exists();
    let says = |path: &str, word| {
        files::text(root.join(&path[1..])).is_some_and(|t| t.to_lowercase().contains(word))
    };
    let signs = [
        ("Docker", "/.dockerenv", exists("/.dockerenv"), true, true),
        ("Docker", CGROUP, says(CGROUP, "docker"), true, true),
        ("Podman", "/run/.containerenv", exists("/run/.containerenv"), false, true),
        ("Kubernetes", CGROUP, says(CGROUP, "kubepods"), false, true),
        ("Kubernetes", "KUBERNETES_SERVICE_HOST", env.get("KUBERNETES_SERVICE_HOST").is_some(), false, false),
        ("Kubernetes", SERVICE_ACCOUNT, exists(SERVICE_ACCOUNT), false, false),
        ("LXC", CGROUP, says(CGROUP, "lxc"), false, true),
        ("LXC", SYSTEMD, says(SYSTEMD, "lxc"), false, false),
        ("WSL", KERNEL, says(KERNEL, "microsoft"), false, false),
    ];
    let mut found: Vec<_> = (signs.into_iter().filter(|sign| sign.2))
        .map(|(kind, marker, _, hermes_bypasses, helper_bypasses)| Container {
            kind,
            marker,
            hermes_bypasses,
            helper_bypasses,
        })
        .collect();
    found.dedup_by_key(|container| container.kind);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_marker_names_its_container_and_who_reacts() {
        let cases = [
            (".dockerenv", "", ("Docker", true, true)),
            ("run/.containerenv", "", ("Podman", false, true)),
            ("proc/1/cgroup", "0::/kubepods/burstable", ("Kubernetes", false, true)),
            ("run/systemd/container", "lxc\n", ("LXC", false, false)),
            ("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2", ("WSL", false, false)),
        ];
        for (path, text, expected) in cases {
            let root = tempfile::tempdir().unwrap();
            assert_eq!(containers(root.path(), &Env::default()), []);
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
            let found = containers(root.path(), &Env::default());
            assert_eq!(
                found.iter().map(|c| (c.kind, c.hermes_bypasses, c.helper_bypasses)).collect::<Vec<_>>(),
                [expected]
            );
        }
    }
}
