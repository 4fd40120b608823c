//! Has dpkg or rpm compare files with their packages.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::facts::{Damage, Env};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{env, files, os};

/// While one of these is held, packages are being installed, and their files differ for a moment.
const LOCKS: [&str; 3] = ["/var/lib/dpkg/lock", "/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"];

pub struct PackageDatabase<'a> {
    program: PathBuf,
    is_dpkg: bool,
    workspace: &'a Workspace,
    deadline: Deadline,
}

impl<'a> PackageDatabase<'a> {
    pub fn open(workspace: &'a Workspace, deadline: Deadline) -> Option<Self> {
        let is_dpkg = Path::new("/var/lib/dpkg/status").is_file();
        let program = env::which(&Env::default(), if is_dpkg { "dpkg" } else { "rpm" })?;
        Some(Self { program, is_dpkg, workspace, deadline })
    }

    /// The packages that hold each of these files or folders, by its real path.
    pub fn owners(&self, paths: &[PathBuf]) -> BTreeMap<PathBuf, Vec<String>> {
        // A package may still list under /lib what now lies under /usr/lib.
        let spellings = |path: &PathBuf| {
            let real = real_target(path);
            [Path::new("/").join(real.strip_prefix("/usr").unwrap_or(&real)), real]
        };
        let asked: BTreeSet<_> = paths.iter().flat_map(spellings).collect();
        let mut owners: BTreeMap<_, Vec<_>> = BTreeMap::new();
        if self.is_dpkg {
            let listing = self.run(&["--search"], &asked).unwrap_or_default();
            for (packages, path) in listing.lines().filter_map(|line| line.split_once(": ")) {
                let names = packages.split(", ").filter(|name| !name.contains(' ')).map(str::to_owned);
                owners.entry(real_target(path.as_ref())).or_default().extend(names);
            }
            return owners;
        }
        for path in paths.iter().map(|path| real_target(path)) {
            let listing = self.run(&["--query", "--queryformat", "%{NAME}\n", "--file"], [&path]);
            let names = listing.iter().flat_map(|listing| listing.lines()).filter(|name| !name.contains(' '));
            owners.insert(path, names.map(str::to_owned).collect());
        }
        owners
    }

    /// The files of these packages that are not as they were installed. `None` if that cannot be told.
    pub fn verify(&self, packages: &BTreeSet<&String>) -> Option<Vec<(PathBuf, Damage)>> {
        let is_busy = || LOCKS.iter().any(|lock| os::is_locked(Path::new(lock)));
        if packages.is_empty() || is_busy() {
            return None;
        }
        // Without the second flag rpm would run the packages' own scripts.
        let flags: &[&str] = if self.is_dpkg { &["--verify"] } else { &["--verify", "--noscripts"] };
        let listing = self.run(flags, packages)?;
        (!is_busy()).then(|| listing.lines().filter_map(parse_difference).collect())
    }

    /// Both programs end with an error when they have something to report, so only a time-out is one.
    fn run(&self, flags: &[&str], names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Option<String> {
        let env = Env::from_iter([("LC_ALL", "C"), ("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")]);
        let mut command = self.workspace.command(&self.program, &env);
        let output = self.workspace.run(command.args(flags).args(names), self.deadline);
        let has_answered = output.succeeded() || !output.stdout.is_empty();
        (has_answered && !self.deadline.passed()).then_some(output.stdout)
    }
}

/// The real path of what `path` leads to, also where that is gone.
pub fn real_target(path: &Path) -> PathBuf {
    let end = files::link_chain(path).pop().unwrap_or_default();
    end.parent()
        .zip(end.file_name())
        .map_or_else(|| end.clone(), |(folder, name)| files::real(folder).join(name))
}

/// A line such as `??5??????   /path`. One with a letter before its path is a file of settings or of help.
fn parse_difference(line: &str) -> Option<(PathBuf, Damage)> {
    let parts =
        regex!(r"^(?<result>\S+) +(?<path>/.*?)(?<denied> \(Permission denied\))?$").captures(line)?;
    if parts.name("denied").is_some() {
        return Some((parts["path"].into(), Damage::Unreadable));
    }
    let damage = match &parts["result"] {
        "missing" => Damage::Missing,
        result if result.contains('5') => Damage::Changed,
        _ => return None,
    };
    Some((parts["path"].into(), damage))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_is_gone_closed_or_changed_is_a_difference() {
        let cases = [
            ("??5??????   /a/b c", Some(Damage::Changed)),
            ("S.5....T.    /a/b c", Some(Damage::Changed)),
            ("missing     /a/b c", Some(Damage::Missing)),
            ("?????????   /a/b c (Permission denied)", Some(Damage::Unreadable)),
            ("??5?????? c /a/b c", None),
            (".......T.    /a/b c", None),
        ];
        for (line, damage) in cases {
            assert_eq!(parse_difference(line), damage.map(|damage| ("/a/b c".into(), damage)), "{line}");
        }
    }
}
