//! What the host has, as far as it bears on a Hermes in a container.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::recognition::Group;
use crate::facts::{
    Container, Env, FromHost, HELPER_NAME, HostFacts, HostShell, NoEntry, Os, PackageManager, Process,
    Selection, ServiceManager,
};
use crate::hermes::{browser, config, home, install, process, service};
use crate::sys::deadline::Deadline;
use crate::sys::{account, env, files, os, own_program, system};

const LOOK_LIMIT: Duration = Duration::from_secs(3);
/// A wrapper script is no longer than this.
const WRAPPER_SIZE: u64 = 16 << 10;

/// The Hermes processes that are in a container, each with the pids of its ancestors.
pub(super) fn hermes_in_containers(table: &[Process]) -> Vec<(Process, Vec<i32>)> {
    let inside = table.iter().filter(|one| process::looks_like_hermes(one) && os::is_in_container(one.pid));
    inside.map(|one| (one.clone(), one.ancestors(table).map(|parent| parent.pid).collect())).collect()
}

/// A Hermes home is not enough, because it may be a container's volume.
pub(super) fn has_own_hermes(env: &Env, table: &[Process]) -> bool {
    let mut callers_env = env.clone();
    if let Some(sudoer) = account::sudoer() {
        sudoer.log_in(&mut callers_env);
    }
    let has_command = |env: &Env| {
        install::commands(env, &home::resolve(env, None)).iter().any(|command| !enters_container(command))
    };
    has_command(env) || has_command(&callers_env) || runs_on_host(env, table)
}

fn runs_on_host(env: &Env, table: &[Process]) -> bool {
    let on_host: Vec<_> = table.iter().filter(|one| !os::is_in_container(one.pid)).cloned().collect();
    let home = home::resolve(env, None);
    // Root without a Hermes of its own examines anybody's.
    if account::is_root() && !home.config().exists() {
        let services = service::all(&account::current(), env);
        return on_host.iter().any(process::looks_like_hermes)
            || services.iter().any(|service| {
                service.manager == ServiceManager::SystemdSystem
                    && !mentions_engine(&service.command.join(" "))
            });
    }
    !process::find(&home, &on_host, Deadline::after(LOOK_LIMIT)).is_empty()
}

/// Whether a `hermes` command is only a short cut for `docker exec`.
fn enters_container(command: &Path) -> bool {
    let start = files::head(command, WRAPPER_SIZE).unwrap_or_default();
    mentions_engine(&String::from_utf8_lossy(&start))
}

fn mentions_engine(script: &str) -> bool {
    regex!(r"(?m)^[^#\n]*\b(?:docker|podman)\b.* (?:exec|run|up|start)\b").is_match(script)
}

fn shell() -> HostShell {
    let (env, own_file) = (env::current(), own_program::path());
    let typed = |is_found| if is_found { own_program::NAME.into() } else { own_file.display().to_string() };
    // Red Hat's sudo does not search /usr/local/bin.
    let is_red_hat = system::read(&env).packages == PackageManager::Fedora;
    let is_on_sudos_path = own_file
        .parent()
        .is_some_and(|folder| folder == "/usr/bin" || folder == "/usr/local/bin" && !is_red_hat);
    let used_sudo = account::sudoer().is_some();
    HostShell {
        is_powershell: Os::current().uses_powershell,
        is_root: account::is_root() && !used_sudo,
        used_sudo,
        own_command: typed(own_program::is_on_path(&env)),
        own_path: typed(is_on_sudos_path && own_file.ends_with(own_program::NAME)),
        ssh_destination: env::ssh_destination(&account::sudoer().unwrap_or_else(account::current).name),
    }
}

/// What the doctor in `container` needs to know of the host.
pub fn describe_for(container: &Container, group: &Group, others: &[Group]) -> FromHost {
    let env = env::current();
    let text = |path: PathBuf| path.display().to_string();
    FromHost {
        container: container.clone(),
        shell: shell(),
        browser: browser::on_path(&env).map(text),
        helper: env::which(&env, HELPER_NAME).map(text),
        has_siblings: group.0.len() > 1,
        others: others.iter().map(|other| other.main().name.clone()).collect(),
    }
}

pub fn facts_about(why: NoEntry, selection: &Selection) -> HostFacts {
    HostFacts {
        now: Timestamp::now(),
        time_zone: TimeZone::system(),
        system_name: os::name(),
        host_name: os::host_name(),
        user: account::current().name,
        shell: shell(),
        own_file: own_program::path(),
        profile: selection.profile.clone(),
        named_container: selection.container.clone(),
        variables: why.container().map(variables_of).unwrap_or_default(),
        why,
    }
}

/// Those of its definition, and those of its `.env` where the host can read that.
fn variables_of(container: &Container) -> Vec<(String, String)> {
    let home = Group(vec![container.clone()]).home_on_host();
    let dotenv = home.and_then(|home| files::read(&home.join(".env")).ok()).unwrap_or_default();
    let entries = config::parse_layer(&[], &dotenv, None).dotenv.entries.into_iter();
    let in_file = entries.filter_map(|entry| Some((entry.name, entry.value?)));
    container.variables.iter().cloned().chain(in_file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_enters_a_container_and_a_comment_does_not() {
        assert!(mentions_engine("#!/bin/sh\nexec docker exec -it hermes hermes \"$@\"\n"));
        assert!(mentions_engine("#!/bin/sh\ndocker compose -f /srv/a.yml run --rm hermes\n"));
        assert!(!mentions_engine("#!/bin/sh\n# For `docker exec hermes`.\nexec /opt/hermes/bin/hermes\n"));
    }
}
