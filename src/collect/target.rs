//! Whose Hermes is examined, and in which environment.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::facts::{Account, Env, EnvOrigin, HermesProcess, NoInstall, Selection, ServiceManager, Target};
use crate::hermes::{home, install, service};
use crate::sys::{account, env, files, os};

/// Finds the home and the install. Root becomes the home's owner first, so that it runs no
/// code of theirs and leaves no files of its own.
pub fn find(selection: &Selection, preflight: bool) -> Result<Target> {
    let mut env = env::current();
    let mut account = account::current();
    let started_as_root = account.is_root();
    let sudoer = env.get("SUDO_USER").and_then(account::named).filter(|_| started_as_root);
    let caller = sudoer.clone().unwrap_or_else(|| account.clone());
    let mut shell_env = env.clone();
    if let Some(sudoer) = &sudoer {
        adopt(sudoer, &mut shell_env);
    }

    if let Some(home) = &selection.home {
        ensure!(home.is_dir(), "--home {} is not a folder", home.display());
        env.set("HERMES_HOME", std::path::absolute(home)?);
    } else if started_as_root
        && env.get("HERMES_HOME").is_none()
        && !home::resolve(&env, None).config().exists()
    {
        env.extend(likely_home(sudoer.as_ref(), &account, &env).map(|home| ("HERMES_HOME", home)));
    }
    let home = home::resolve(&env, selection.profile.as_deref());
    let service_of = |account: &Account, env: &Env| {
        service::all(account, env)
            .into_iter()
            .find(|service| files::same(&service::home_of(&service).path, &home.path))
    };
    if started_as_root {
        let service_user = service_of(&account, &env).filter(|_| preflight).map(|service| service.account);
        // A volume under root's own home often has a host's uid, which could not even reach it.
        let owner =
            files::owner(&home.root).filter(|_| !home.root.starts_with(&account.home)).map(account::with_uid);
        if let Some(owner) = service_user.into_iter().chain(owner).find(|owner| !owner.is_root()) {
            account::assume(&owner)
                .with_context(|| format!("cannot become {}, whose Hermes this is", owner.name))?;
            adopt(&owner, &mut env);
            env.set("HERMES_HOME", &home.root);
            account = owner;
        }
    }

    let mut launchers = install::launchers(&env, &home);
    let launcher = match &selection.hermes {
        Some(path) => {
            let path =
                if files::present(path) { Some(std::path::absolute(path)?) } else { env::which(&env, path) };
            Some(path.context("--hermes names no file and no command")?)
        }
        None => launchers.first().cloned(),
    };
    launchers.retain(|other| launcher.as_ref().is_none_or(|launcher| !files::same(launcher, other)));
    let install = launcher.map_or(Err(NoInstall::NotFound), |launcher| install::behind(&launcher, &env));
    let is_another = |other: &PathBuf| {
        install::behind(other, &env)
            .is_ok_and(|other| install.as_ref().map_or(true, |install| !install.is_same(&other)))
    };
    launchers.retain(is_another);
    let service = service_of(&account, &env);
    let shell = (env::which(&shell_env, "hermes"), home::resolve(&shell_env, None));
    let env = install.as_ref().map_or_else(|_| env.clone(), |install| install.environment(&env));
    Ok(Target {
        account,
        caller,
        started_as_root,
        env,
        origin: EnvOrigin::Shell,
        home_owner: home.path.ancestors().find(|folder| folder.try_exists().is_ok()).and_then(files::owner),
        home,
        install,
        other_launchers: launchers,
        service,
        shell,
    })
}

/// Switches to what the gateway would have after a restart.
pub fn prepare_for_restart(target: &mut Target, gateway: Option<&HermesProcess>) {
    let (command, env) = match (&target.service, gateway) {
        (Some(service), _) => {
            if service.directive("NoNewPrivileges").is_some() {
                os::forbid_new_privileges();
            }
            target.origin = EnvOrigin::Service;
            (&service.command, &service.env)
        }
        (None, Some(HermesProcess { env: Ok(env), process, .. })) => {
            target.origin = EnvOrigin::Gateway(process.pid);
            (&process.argv, env)
        }
        (None, Some(live)) => return target.origin = EnvOrigin::UnreadableGateway(live.process.pid),
        (None, None) => return,
    };
    let launched = || {
        command
            .first()
            .filter(|_| target.origin == EnvOrigin::Service)
            .map(|program| install::behind(program.as_ref(), env))
    };
    // A wrapper of the user's own may hide the install; the shell's is then the best guess.
    match install::of_process(command, env).map(Ok).or_else(launched) {
        None | Some(Err(NoInstall::Opaque(_))) => {}
        Some(Ok(found)) if target.install.as_ref().is_ok_and(|own| own.is_same(&found)) => {}
        Some(found) => target.install = found,
    }
    target.env = env.clone();
}

/// Where root's Hermes is, when root has none of its own.
fn likely_home(sudoer: Option<&Account>, root: &Account, env: &Env) -> Option<PathBuf> {
    let sudoers = sudoer.map(|account| home::default_root(&Env::from_iter([("HOME", &account.home)])));
    let services = service::all(root, env)
        .into_iter()
        .filter(|service| service.manager == ServiceManager::SystemdSystem);
    sudoers
        .into_iter()
        .chain(services.map(|service| service::home_of(&service).root))
        .find(|home| home.is_dir())
}

/// Makes root's environment resemble a login of `account`.
fn adopt(account: &Account, env: &mut Env) {
    account.log_in(env);
    env.set_path([account.home.join(".local/bin")].into_iter().chain(env.path()));
    for name in ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DBUS_SESSION_BUS_ADDRESS"] {
        env.remove(name);
    }
}
