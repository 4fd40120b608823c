//! The Hermes homes that root can find on a machine.

use std::path::{Path, PathBuf};

use crate::facts::{Account, Env, Os, Process, ServiceManager};
use crate::hermes::{home, process, service};
use crate::sys::{account, env, files, os};

pub struct FoundHome {
    pub path: PathBuf,
    /// The user who named it. They could name any folder, so it is examined with their rights.
    pub user: Option<u32>,
}

/// Root's own, those in the users' home folders, and those of system services and running processes.
pub fn all_homes() -> Vec<FoundHome> {
    let env = env::current();
    let own = FoundHome { path: home::resolve(&env, None).root, user: None };
    let of_users = account::all_homes().into_iter().map(|folder| {
        let path = default_in(&folder);
        let owners = [files::owner(&folder), files::owner_of_name(&path)];
        FoundHome { user: owners.into_iter().flatten().find(|&uid| uid != 0), path }
    });
    let is_set_up = |home: &FoundHome| {
        ["config.yaml", ".env", "profiles"].iter().any(|name| home.path.join(name).exists())
    };
    let mut homes: Vec<FoundHome> = Vec::new();
    for found in [own].into_iter().chain(of_users).chain(in_use(&account::current(), &env)).filter(is_set_up)
    {
        // Another user's link to a home must not take the place of its owner's own entry.
        let is_foreign =
            |home: &FoundHome| home.user.is_some_and(|uid| Some(uid) != files::owner(&home.path));
        match homes.iter_mut().find(|known| files::same(&known.path, &found.path)) {
            Some(known) if is_foreign(known) && !is_foreign(&found) => *known = found,
            Some(_) => {}
            None => homes.push(found),
        }
    }
    homes
}

/// Where to look when root has no Hermes of its own: sudo's user, a system service, a running process.
pub(super) fn someone_elses(sudoer: Option<&Account>, root: &Account, env: &Env) -> Option<FoundHome> {
    let sudoers = sudoer.map(|account| FoundHome { path: default_in(&account.home), user: None });
    sudoers.into_iter().chain(in_use(root, env)).find(|home| home.path.is_dir())
}

fn default_in(user_home: &Path) -> PathBuf {
    home::default_root(&Env::from_iter([(Os::current().home_variable, user_home)]))
}

fn in_use(root: &Account, env: &Env) -> impl Iterator<Item = FoundHome> + use<> {
    let found = |path, uid| FoundHome { path, user: Some(uid).filter(|&uid| uid != 0) };
    let services = service::all(root, env)
        .into_iter()
        .filter(|service| service.manager == ServiceManager::SystemdSystem);
    let is_own = |process: &Process| process::looks_like_hermes(process) && !os::is_in_container(process.pid);
    let running = os::processes().into_iter().filter(is_own).map(move |process| {
        // Docker's root may not read another user's variables.
        let its_env = env::with_home(os::environment(process.pid).unwrap_or_default(), process.uid);
        found(process::home_of(&process, &its_env).root, process.uid)
    });
    services.map(move |service| found(service::home_of(&service).root, service.account.uid)).chain(running)
}
