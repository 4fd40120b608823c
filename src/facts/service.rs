//! The systemd unit, launchd job or Windows logon script that starts a gateway.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Account, Env, PathProblem, PathPurpose, Setting, file_name};

const HOMES: [&str; 3] = ["/home", "/root", "/run/user"];
const TEMP_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ServiceManager {
    #[default]
    SystemdUser,
    SystemdSystem,
    Launchd,
    /// A scheduled task or a Startup entry runs a script at logon. Nothing watches the gateway afterwards.
    WindowsLogon,
}

impl ServiceManager {
    pub fn is_systemd(self) -> bool {
        matches!(self, Self::SystemdUser | Self::SystemdSystem)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SystemdUser | Self::SystemdSystem => "systemd",
            Self::Launchd => "launchd",
            Self::WindowsLogon => "Windows",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Service {
    pub manager: ServiceManager,
    /// The unit, plist or script, and then its drop-ins or what starts it.
    pub files: Vec<PathBuf>,
    pub account: Account,
    pub command: Vec<String>,
    pub env: Env,
    /// The lines of the `[Service]` sections, in the order in which they apply.
    pub directives: Vec<Setting>,
    /// Its own files, and required environment files, that cannot be read.
    pub unreadable: Vec<(PathBuf, ErrorKind)>,
    /// Why it could not start, going by its files.
    pub start_problems: Vec<(Setting, String)>,
    /// Absent where the service manager cannot be asked.
    pub state: Option<ServiceState>,
}

/// What the service manager says about a service.
#[derive(Debug, Clone, Default)]
pub struct ServiceState {
    pub activity: Activity,
    pub is_enabled: bool,
    pub restarts: u32,
    /// How its last run ended, such as `exit-code, status 203`.
    pub last_exit: Option<String>,
    /// systemd's own last messages about it, and the error that ended Hermes.
    pub journal: Vec<String>,
    /// The system calls of `SystemCallFilter=`, with its groups expanded.
    pub system_calls: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Running,
    Starting,
    /// It ends soon after each start, and is started again.
    CrashLoop,
    Failed,
    Stopped,
}

impl Service {
    pub fn name(&self) -> &str {
        self.files.first().map_or("", |file| file_name(file))
    }

    /// The lines of a directive that are in force. An empty one clears those before it.
    pub fn lines(&self, name: &str) -> Vec<&Setting> {
        let newest_first = self.directives.iter().rev().filter(|directive| directive.name == name);
        let mut lines: Vec<_> = newest_first.take_while(|directive| !directive.value.is_empty()).collect();
        lines.reverse();
        lines
    }

    /// The directive's last line, unless that switches it off.
    pub fn directive(&self, name: &str) -> Option<&Setting> {
        self.lines(name)
            .pop()
            .filter(|setting| !["no", "false", "off", "0"].contains(&setting.value.as_str()))
    }

    /// What the unit's directives do to `path`, and which directive does it.
    pub fn path_problem(&self, path: &Path, purpose: PathPurpose) -> Option<(PathProblem, &Setting)> {
        if let Some(directive) = self.hider(path, purpose) {
            return Some((PathProblem::Hidden, directive));
        }
        if purpose == PathPurpose::Program {
            if self.listing("ExecPaths", path).is_some() {
                return None;
            }
            return self.listing("NoExecPaths", path).map(|directive| (PathProblem::Noexec, directive));
        }
        self.write_protector(path).map(|directive| (PathProblem::ReadOnly, directive))
    }

    fn hider(&self, path: &Path, purpose: PathPurpose) -> Option<&Setting> {
        let is_bound =
            ["BindPaths", "BindReadOnlyPaths"].iter().any(|name| self.listing(name, path).is_some());
        let protect_home = self.directive("ProtectHome").filter(|directive| {
            is_in(path, &HOMES) && directive.value != "read-only" && !(directive.value == "tmpfs" && is_bound)
        });
        let forbidden = self.listing("InaccessiblePaths", path).or(protect_home);
        if purpose == PathPurpose::Temp || is_bound {
            return forbidden;
        }
        let private_temp = if is_in(path, &TEMP_FOLDERS) { self.directive("PrivateTmp") } else { None };
        forbidden.or(private_temp).or(self.listing("TemporaryFileSystem", path))
    }

    fn write_protector(&self, path: &Path) -> Option<&Setting> {
        let is_private_temp = self.directive("PrivateTmp").is_some() && is_in(path, &TEMP_FOLDERS);
        let opened_by = ["ReadWritePaths", "BindPaths", "TemporaryFileSystem"];
        let has_own_folders = ["StateDirectory", "RuntimeDirectory", "CacheDirectory"]
            .iter()
            .any(|name| self.directive(name).is_some() && is_in(path, &["/var/lib", "/run", "/var/cache"]));
        if is_private_temp
            || has_own_folders
            || opened_by.iter().any(|name| self.listing(name, path).is_some())
        {
            return None;
        }
        let protect_system =
            self.directive("ProtectSystem").filter(|directive| match directive.value.as_str() {
                "strict" => !is_in(path, &["/dev", "/proc", "/sys"]) && !is_in(path, &HOMES),
                _ => is_in(path, &["/usr", "/boot"]),
            });
        let protect_home = if is_in(path, &HOMES) { self.directive("ProtectHome") } else { None };
        self.listing("ReadOnlyPaths", path).or(protect_system).or(protect_home)
    }

    /// The line of a list of paths that names `path`, or a folder above it.
    fn listing(&self, name: &str, path: &Path) -> Option<&Setting> {
        let covers = |word: &str| {
            let listed = word.trim_start_matches(['-', '+']).split(':').next().unwrap_or_default();
            path.starts_with(listed.replace("%h", &self.account.home.to_string_lossy()))
        };
        self.lines(name).into_iter().find(|line| line.value.split_whitespace().any(covers))
    }
}

fn is_in(path: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(lines: &str, path: &str, purpose: PathPurpose) -> Option<(PathProblem, String)> {
        let directive = |line: &str| {
            let (name, value) = line.split_once('=').unwrap();
            Setting { name: name.into(), value: value.into(), ..Setting::default() }
        };
        let service = Service { directives: lines.split(';').map(directive).collect(), ..Service::default() };
        service.path_problem(path.as_ref(), purpose).map(|(problem, setting)| (problem, setting.name.clone()))
    }

    #[test]
    fn each_problem_names_its_directive() {
        use PathProblem::{Hidden, Noexec, ReadOnly};
        use PathPurpose::{Home, Program, Temp};
        let cases = [
            ("ProtectHome=yes", "/home/a/.hermes", Home, Some((Hidden, "ProtectHome"))),
            ("ProtectHome=read-only", "/home/a/.hermes", Home, Some((ReadOnly, "ProtectHome"))),
            ("ProtectHome=read-only;ReadWritePaths=-/home/a", "/home/a/.hermes", Home, None),
            ("ProtectHome=tmpfs;BindPaths=/home/a", "/home/a/.hermes", Home, None),
            ("ProtectHome=yes;ProtectHome=no", "/home/a/.hermes", Home, None),
            ("ProtectSystem=strict", "/tmp", Temp, Some((ReadOnly, "ProtectSystem"))),
            ("ProtectSystem=strict;PrivateTmp=yes", "/tmp", Temp, None),
            ("ProtectSystem=full", "/tmp", Temp, None),
            ("InaccessiblePaths=/x /opt", "/opt/chrome", Program, Some((Hidden, "InaccessiblePaths"))),
            ("NoExecPaths=/;ExecPaths=/usr", "/opt/chrome", Program, Some((Noexec, "NoExecPaths"))),
            ("NoExecPaths=/;ExecPaths=/usr", "/usr/bin/chromium", Program, None),
        ];
        for (lines, path, purpose, expected) in cases {
            let expected = expected.map(|(problem, name)| (problem, name.to_owned()));
            assert_eq!(problem(lines, path, purpose), expected, "{lines}");
        }
    }
}
