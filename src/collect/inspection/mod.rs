//! The last step of the search for a cause: asks the system about the parts that a browser call needs.

mod damage;

use std::path::PathBuf;
use std::time::Duration;

use super::collector::Collector;
use crate::facts::{
    ClosedPath, Damage, DesktopProxy, Env, Facts, FileReport, Goal, Inspection, Program, ProxyAnswer, Setup,
    StepError,
};
use crate::hermes::{helper, paths, store};
use crate::net::proxy;
use crate::sys::inspection::desktop_proxy::{self, Address};
use crate::sys::inspection::{damage_of, fonts, policies};
use crate::sys::{access, account, executable, files};

/// For a program or a proxy that should answer at once.
const PATIENCE: Duration = Duration::from_secs(5);

/// Adds an inspection to each of the `wanted` instances, which are given by their places in `facts`.
pub fn add(collector: Collector<'_>, facts: &mut Facts, wanted: &[usize]) {
    for &at in wanted {
        let setup = &facts.instances[at].setup;
        let files = has_failed(setup).then(|| {
            (collector.progress)("Checking the programs' files");
            earlier_report(facts, setup).unwrap_or_else(|| damage::report(collector, setup))
        });
        facts.instances[at].setup.inspection = Inspection { files, ..surroundings(collector, setup) };
    }
}

fn has_failed(setup: &Setup) -> bool {
    Goal::missed_by(setup).is_some()
        || setup.hermes_failure().is_some()
        || damage::programs(setup).iter().any(|(_, program)| program.is_broken())
}

/// Checksums take time, and most instances have the same programs.
fn earlier_report(facts: &Facts, setup: &Setup) -> Option<FileReport> {
    let is_alike =
        |other: &&Setup| other.install == setup.install && damage::programs(other) == damage::programs(setup);
    facts.setups().filter(is_alike).find_map(|other| other.inspection.files.clone())
}

fn surroundings(collector: Collector<'_>, setup: &Setup) -> Inspection {
    let collector = Collector { deadline: collector.deadline.within(PATIENCE * 2), ..collector };
    let env = helper::environment(setup);
    let inspection = Inspection {
        closed: closed_paths(setup),
        harness_version: harness_version(collector, setup, &env),
        ..Inspection::default()
    };
    if !setup.route.has_browser_here() {
        return inspection;
    }
    let own_browser = setup.local_browser();
    let may_lack_fonts = setup.browser.lacks_usual_fonts || has_failed(setup);
    Inspection {
        policies: policies::of_browser(own_browser.and_then(|browser| browser.version.as_deref())),
        desktop_proxy: checked_desktop_proxy(collector, &env),
        lacks_fonts: own_browser.is_some()
            && may_lack_fonts
            && fonts::are_absent(&env, collector.workspace, collector.deadline),
        ..inspection
    }
}

/// Hermes takes a program that it may not read, or whose index it may not read, for one that is not installed.
fn closed_paths(setup: &Setup) -> Vec<ClosedPath> {
    let own = ["bin", "environments", "node", "node_modules"].map(|folder| setup.home.path.join(folder));
    let mut level: Vec<_> =
        own.into_iter().chain([store::own(setup), setup.home.root.join("installs")]).collect();
    let mut closed: Vec<PathBuf> = Vec::new();
    for _ in 0..3 {
        let is_closed = |path: &&PathBuf| {
            let is_needed = path.is_dir() || path.extension().is_none_or(|ending| ending == "json");
            is_needed && damage_of(path) == Some(Damage::Unreadable)
        };
        closed.extend(
            level.iter().filter(is_closed).map(|path| access::closed_folder(path).unwrap_or(path.clone())),
        );
        level = level.iter().flat_map(files::entries).collect();
    }
    closed.dedup();
    let describe = |path: PathBuf| ClosedPath {
        owner: account::with_uid(files::owner(&path).unwrap_or_default()).name,
        left_by_root: paths::left_by_root(setup, &path),
        path,
    };
    closed.into_iter().map(describe).collect()
}

/// It is slow to start, so it is asked only after it has failed. Python itself is no such program.
fn harness_version(collector: Collector<'_>, setup: &Setup, env: &Env) -> Option<String> {
    let Some(Program::Installed(harness)) = &setup.helper.harness else { return None };
    if setup.launch.error().is_none() || setup.helper_answer()?.exec_command.len() > 1 {
        return None;
    }
    let deadline = collector.deadline.within(PATIENCE);
    executable::run_for_version(&harness.path, "--version", env, collector.workspace, deadline).version
}

fn checked_desktop_proxy(collector: Collector<'_>, env: &Env) -> Option<DesktopProxy> {
    let deadline = collector.deadline.within(PATIENCE);
    let (source, address) = desktop_proxy::read(env, collector.workspace, deadline)?;
    Some(match address {
        Address::Script(address) => DesktopProxy { source, address, answer: None },
        Address::Proxy(address) => {
            let answer = match proxy::check(&address, None, collector.fixture, deadline) {
                Ok(ProxyAnswer::NotFinished) => Err(StepError::TimedOut),
                answer => answer.map(drop),
            };
            DesktopProxy { source, address, answer: Some(answer) }
        }
    })
}
