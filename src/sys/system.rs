//! What kind of machine this is, as far as Chromium's sandbox cares.

use std::path::Path;

use super::deadline::Deadline;
use super::workspace::Workspace;
use super::{account, env, files, os};
use crate::facts::{APPARMOR_SWITCH, ContainerMarker, Env, Os, PackageManager, System, UserNamespaces};

pub fn inspect(workspace: &Workspace, env: &Env, deadline: Deadline) -> System {
    let is_root = account::is_root();
    System {
        user_namespaces: if is_root {
            UserNamespaces::Untested
        } else {
            os::test_user_namespaces(workspace, deadline)
        },
        ..read(env)
    }
}

/// Everything but the test of user namespaces.
pub fn read(env: &Env) -> System {
    let os = Os::current();
    System {
        os,
        name: os::name(),
        is_root: account::is_root(),
        containers: if os.has_user_namespaces { containers(Path::new("/"), env) } else { Vec::new() },
        apparmor_restricts_userns: os.has_user_namespaces
            && files::text(APPARMOR_SWITCH).is_some_and(|switch| switch.trim() == "1"),
        user_namespaces: UserNamespaces::Untested,
        packages: package_manager(env),
        has_t64_packages: files::present("/usr/share/doc/libssl3t64".as_ref()),
        host_name: os::host_name(),
        callers_limits: os::tight_limits(),
        libraries_changed: last_change(&[
            "/etc/ld.so.cache",
            "/usr/lib64",
            &format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH),
        ]),
        packages_changed: last_change(&PACKAGE_RECORDS),
    }
}

/// Where dpkg, rpm, pacman, apk and Homebrew note what is installed.
const PACKAGE_RECORDS: [&str; 6] = [
    "/var/lib/dpkg/status",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/pacman/local",
    "/lib/apk/db/installed",
    "/opt/homebrew/opt",
    "/usr/local/opt",
];

fn last_change(paths: &[&str]) -> Option<jiff::Timestamp> {
    paths.iter().filter_map(|path| files::modified(path.as_ref())).max()
}

fn containers(root: &Path, env: &Env) -> Vec<ContainerMarker> {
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
        .map(|(kind, marker, _, hermes_bypasses, helper_bypasses)| ContainerMarker {
            kind,
            marker,
            hermes_bypasses,
            helper_bypasses,
        })
        .collect();
    found.dedup_by_key(|container| container.kind);
    found
}

fn package_manager(env: &Env) -> PackageManager {
    if !cfg!(target_os = "linux") {
        let managers = [("brew", PackageManager::Homebrew), ("winget", PackageManager::Winget)];
        let installed = managers.into_iter().find(|(name, _)| env::which(env, name).is_some());
        return installed.map(|(_, manager)| manager).unwrap_or_default();
    }
    from_os_release(&files::text("/etc/os-release").unwrap_or_default())
}

fn from_os_release(release: &str) -> PackageManager {
    let ids = release.lines().filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
    let known = |id| match id {
        "ubuntu" => Some(PackageManager::Ubuntu),
        "debian" => Some(PackageManager::Debian),
        "fedora" | "rhel" => Some(PackageManager::Fedora),
        "arch" => Some(PackageManager::Arch),
        _ => None,
    };
    ids.flat_map(|ids| ids.trim_matches(['"', '\'']).split(' ')).find_map(known).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_use_their_parents_packages() {
        let of = from_os_release;
        assert_eq!(of("ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n"), PackageManager::Ubuntu);
        assert_eq!(
            of("VERSION_ID=9\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n"),
            PackageManager::Fedora
        );
        assert_eq!(of("ID=nixos\n"), PackageManager::Unknown);
    }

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
