//! Whose Hermes is examined, and in which environment.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::facts::{
    Account, Env, EnvOrigin, HELPER_NAME, HermesProcess, Home, NoInstall, Role, Selection, ServiceManager,
    Target, file_name,
};
use crate::hermes::{browser, home, install, process, service};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{account, env, files, os};

/// Docker's `exec` misses the variables that the image's start-up hook leaves here for its services.
const S6_ENVIRONMENT: &str = "/run/s6/container_environment";

/// The home, and the accounts that have to do with it.
#[derive(Clone)]
pub struct Owner {
    account: Account,
    caller: Account,
    pub started_as_root: bool,
    pub env: Env,
    callers_env: Env,
    pub home: Home,
}

/// Finds the home. Root then becomes its owner, so that it runs no code of theirs and leaves no files of its own.
pub fn become_owner(selection: &Selection, preflight: bool) -> Result<Owner> {
    let (mut env, account) = (env::current(), account::current());
    add_container_variables(&mut env);
    let sudoer = env.get("SUDO_USER").and_then(account::named).filter(|_| account.is_root());
    let mut callers_env = env.clone();
    if let Some(sudoer) = &sudoer {
        log_in_as(sudoer, &mut callers_env);
    }
    if let Some(home) = &selection.home {
        anyhow::ensure!(home.is_dir(), "--home {} is not a folder", home.display());
        env.set("HERMES_HOME", std::path::absolute(home)?);
    } else if account.is_root()
        && env.get("HERMES_HOME").is_none()
        && !home::resolve(&env, None).config().exists()
    {
        env.extend(someone_elses_home(sudoer.as_ref(), &account, &env).map(|home| ("HERMES_HOME", home)));
    }
    let home = home::resolve(&env, selection.profile.as_deref());
    let caller = sudoer.unwrap_or_else(|| account.clone());
    let mut owner = Owner { started_as_root: account.is_root(), account, caller, env, callers_env, home };
    if let Some(user) = owner.unprivileged_user(preflight) {
        account::assume(&user)
            .with_context(|| format!("cannot become {}, whose Hermes this is", user.name))?;
        log_in_as(&user, &mut owner.env);
        owner.env.set("HERMES_HOME", &owner.home.root);
        owner.account = user;
    }
    Ok(owner)
}

impl Owner {
    /// The user that root must become.
    fn unprivileged_user(&self, preflight: bool) -> Option<Account> {
        if !self.started_as_root {
            return None;
        }
        let service = service::of_home(&self.home, &self.account, &self.env).filter(|_| preflight);
        // A volume under root's own home often has a host's uid, which could not even reach it.
        let owner = files::owner(&self.home.root).filter(|_| !self.home.root.starts_with(&self.account.home));
        let candidates =
            service.map(|service| service.account).into_iter().chain(owner.map(account::with_uid));
        candidates.into_iter().find(|account| !account.is_root())
    }

    /// Finds the install and the service. Without a `hermes` command, a running process shows the install.
    pub fn into_target(
        self,
        selection: &Selection,
        running: &[HermesProcess],
        workspace: &Workspace,
        deadline: Deadline,
    ) -> Result<Target> {
        let Self { account, caller, started_as_root, env, callers_env, home } = self;
        let mut commands = install::commands(&env, &home);
        let command = match &selection.hermes {
            Some(path) if files::present(path) => Some(std::path::absolute(path)?),
            Some(name) => Some(env::which(&env, name).context("--hermes names no file and no command")?),
            None => commands.first().cloned(),
        };
        let follow = |command: &PathBuf| install::behind(command, &env, workspace, deadline);
        let of_running = || {
            running
                .iter()
                .find_map(|process| install::of_process(&process.process.argv, process.env.as_ref().ok()?))
        };
        let install = match command.as_ref().map_or(Err(NoInstall::NotFound), follow) {
            Err(hidden @ (NoInstall::NotFound | NoInstall::Packaged(_))) => of_running().ok_or(hidden),
            followed => followed,
        };
        commands.retain(|other| {
            let is_chosen = command.as_ref().is_some_and(|command| files::same(command, other));
            !is_chosen
                && follow(other)
                    .is_ok_and(|other| !install.as_ref().is_ok_and(|install| install.is_same(&other)))
        });
        let service = service::of_home(&home, &account, &env).or_else(|| {
            let shared = running
                .iter()
                .find(|process| process.role == Role::Gateway && process.home.path == home.path)?;
            service::of_home(&shared.launch_home, &account, &env)
        });
        let own_path = std::env::current_exe().unwrap_or_else(|_| "hermes-browser".into());
        let on_path = env::which(&callers_env, "hermes");
        Ok(Target {
            service: service.map(|service| service::ask_manager(service, &env, workspace, deadline)),
            env: install.as_ref().map_or_else(|_| env.clone(), |install| install.environment(&env)),
            origin: EnvOrigin::Shell,
            home_owner: home
                .path
                .ancestors()
                .find(|folder| folder.try_exists().is_ok())
                .and_then(files::owner),
            is_on_callers_path: on_path
                .zip(command)
                .is_some_and(|(found, command)| files::same(&found, &command)),
            callers_home: home::resolve(&callers_env, None),
            is_doctor_on_path: env::which(&callers_env, "hermes-browser")
                .is_some_and(|found| files::same(&found, &own_path)),
            own_path,
            callers_helper: env::which(&callers_env, HELPER_NAME),
            callers_browser: browser::on_path(&callers_env),
            other_commands: commands,
            account,
            caller,
            started_as_root,
            home,
            install,
        })
    }
}

fn add_container_variables(env: &mut Env) {
    for file in files::entries(S6_ENVIRONMENT) {
        if let Some(value) = files::text(&file).filter(|_| env.raw(file_name(&file)).is_none()) {
            env.set(file_name(&file), value.trim_end_matches('\n'));
        }
    }
}

/// Where to look when root has no Hermes of its own: sudo's user, a system service, a running process.
fn someone_elses_home(sudoer: Option<&Account>, root: &Account, env: &Env) -> Option<PathBuf> {
    let sudoers = sudoer.map(|account| home::default_root(&Env::from_iter([("HOME", &account.home)])));
    let services = service::all(root, env)
        .into_iter()
        .filter(|service| service.manager == ServiceManager::SystemdSystem);
    let running = os::processes().into_iter().filter(process::looks_like_hermes).map(|process| {
        // Docker's root may not read another user's variables.
        let its_env = env::with_home(os::environment(process.pid).unwrap_or_default(), process.uid);
        process::home_of(&process, &its_env).root
    });
    sudoers
        .into_iter()
        .chain(services.map(|service| service::home_of(&service).root))
        .chain(running)
        .find(|home| home.is_dir())
}

/// Makes root's environment resemble a login of `account`.
fn log_in_as(account: &Account, env: &mut Env) {
    account.log_in(env);
    env.set_path([account.home.join(".local/bin")].into_iter().chain(env.path()));
    for name in ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DBUS_SESSION_BUS_ADDRESS"] {
        env.remove(name);
    }
}
