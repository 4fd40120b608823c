//! Whose Hermes is examined, and in which environment.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::homes;
use crate::facts::{
    Account, Caller, Env, HELPER_NAME, HermesProcess, Home, Install, NoInstall, Process, Role, Selection,
    Target, file_name,
};
use crate::hermes::process::invocation::Invocation;
use crate::hermes::{browser, home, install, process, service};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{account, env, files, os, own_program, system};

/// Docker's `exec` misses the variables that the image's start-up hook leaves here for its services.
const S6_ENVIRONMENT: &str = "/run/s6/container_environment";
const LOOK_LIMIT: Duration = Duration::from_secs(3);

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
    if selection.from_host.is_some()
        && let Some(hermes) = main_hermes_process()
    {
        return take_place_of(&hermes, selection, env);
    }
    let sudoer = account::sudoer();
    let mut callers_env = env.clone();
    if let Some(sudoer) = &sudoer {
        log_in_as(sudoer, &mut callers_env);
    }
    let mut named_user = selection.user;
    if let Some(home) = &selection.home {
        anyhow::ensure!(home.is_dir(), "--home {} is not a folder", home.display());
        env.set("HERMES_HOME", std::path::absolute(home)?);
    } else if account.is_root()
        && env.path_in("HERMES_HOME").is_none()
        && !home::resolve(&env, None).config().exists()
        && let Some(found) = homes::someone_elses(sudoer.as_ref(), &account, &env)
    {
        env.set("HERMES_HOME", found.path);
        named_user = found.user;
    }
    let home = home::resolve(&env, selection.profile.as_deref());
    let caller = sudoer.unwrap_or_else(|| account.clone());
    let mut owner = Owner { started_as_root: account.is_root(), account, caller, env, callers_env, home };
    if let Some(user) = owner.unprivileged_user(named_user, preflight) {
        account::assume(&user)
            .with_context(|| format!("cannot become {}, whose Hermes this is", user.name))?;
        log_in_as(&user, &mut owner.env);
        owner.env.set("HERMES_HOME", &owner.home.root);
        owner.account = user;
    }
    Ok(owner)
}

/// The gateway of this container, or else its oldest Hermes process.
pub fn main_hermes_process() -> Option<Process> {
    let is_gateway =
        |one: &Process| Invocation::parse(&one.argv).is_some_and(|found| found.role == Role::Gateway);
    os::processes()
        .into_iter()
        .filter(process::looks_like_hermes)
        .min_by_key(|one| (!is_gateway(one), one.started))
}

/// Nobody has a shell in a container. The doctor takes the user and the variables that its entry point gave Hermes.
fn take_place_of(hermes: &Process, selection: &Selection, exec_env: Env) -> Result<Owner> {
    let (caller, account) = (account::current(), account::with_uid(hermes.uid));
    let mut env = exec_env.clone();
    if caller.is_root() && !account.is_root() {
        account::assume(&account)
            .with_context(|| format!("cannot become {}, who runs Hermes", account.name))?;
        log_in_as(&account, &mut env);
    }
    if let Ok(its_own) = process::starting_environment(hermes) {
        env = home::without_supervisor(its_own);
    }
    if let Some(home) = &selection.home {
        anyhow::ensure!(home.is_dir(), "--home {} is not a folder in the container", home.display());
        env.set("HERMES_HOME", home);
    }
    let home = home::resolve(&env, selection.profile.as_deref());
    let started_as_root = caller.is_root();
    Ok(Owner { account: account::current(), caller, started_as_root, env, callers_env: exec_env, home })
}

impl Owner {
    /// The user that root must become.
    fn unprivileged_user(&self, named: Option<u32>, preflight: bool) -> Option<Account> {
        if !self.started_as_root {
            return None;
        }
        // In a container, the owner of a volume need not be the user that Hermes runs as.
        if named.is_none() && system::read(&self.env).is_app_container() {
            let running = process::find(&self.home, &os::processes(), Deadline::after(LOOK_LIMIT));
            if let Some(gateway) = running.iter().find(|found| found.role == Role::Gateway) {
                return Some(account::with_uid(gateway.process.uid)).filter(|account| !account.is_root());
            }
        }
        let service = if preflight { service::of_home(&self.home, &self.account, &self.env) } else { None };
        // A volume under root's own home often has a host's uid, which could not even reach it.
        let owner =
            if self.home.root.starts_with(&self.account.home) { None } else { files::owner(&self.home.root) };
        let candidates = [
            named.map(account::with_uid),
            service.map(|service| service.account),
            owner.map(account::with_uid),
        ];
        candidates.into_iter().flatten().find(|account| !account.is_root())
    }

    /// Finds the install. Without a `hermes` command, a running process shows the install.
    pub fn into_target(
        self,
        selection: &Selection,
        running: &[HermesProcess],
        workspace: &Workspace,
        deadline: Deadline,
    ) -> Result<(Target, Result<Install, NoInstall>)> {
        let Self { account, caller, started_as_root, env, callers_env, home } = self;
        let mut commands = install::commands(&env, &home);
        let of_container = selection.from_host.as_ref().and_then(|host| host.container.hermes.as_ref());
        let command = match selection.hermes.as_ref().or(of_container) {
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
        let home_owner =
            home.path.ancestors().find(|folder| folder.try_exists().is_ok()).and_then(files::owner);
        let caller = describe_caller(caller, started_as_root, &callers_env, selection);
        Ok((Target { account, env, home, home_owner, other_commands: commands, caller }, install))
    }
}

fn describe_caller(account: Account, started_as_root: bool, env: &Env, selection: &Selection) -> Caller {
    Caller {
        account,
        started_as_root,
        has_sudo: selection.from_host.is_none() && env::which(env, "sudo").is_some(),
        home: home::resolve(env, None),
        hermes: env::which(env, "hermes"),
        helper: env::which(env, HELPER_NAME),
        node: env::which(env, "node"),
        browser: browser::on_path(env),
        is_doctor_on_path: own_program::is_on_path(env),
        own_path: own_program::path(),
        from_host: selection.from_host.clone(),
    }
}

fn add_container_variables(env: &mut Env) {
    for file in files::entries(S6_ENVIRONMENT) {
        if env.raw(file_name(&file)).is_none()
            && let Some(value) = files::text(&file)
        {
            env.set(file_name(&file), value.trim_end_matches('\n'));
        }
    }
}

/// Makes root's environment resemble a login of `account`.
fn log_in_as(account: &Account, env: &mut Env) {
    account.log_in(env);
    env.set_path([account.home.join(".local/bin")].into_iter().chain(env.path()));
    for name in ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DBUS_SESSION_BUS_ADDRESS"] {
        env.remove(name);
    }
}
