//! The program that drives the browser: every copy of it, and the one that Hermes would run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::store;
use crate::facts::{
    Env, Executable, HELPER_NAME, Helper, Home, NPX_HELPER, Os, Program, Purpose, Setup, is_same_path,
    program_name,
};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{env, executable, files};

const FETCHER_LIMIT: Duration = Duration::from_secs(15);

/// The environment that Hermes gives the helper, as far as finding programs goes.
pub fn environment(setup: &Setup) -> Env {
    let mut env = setup.settings.env.clone();
    match setup.helper_answer().and_then(|answer| answer.path.as_ref()) {
        Some(path) => env.set("PATH", path),
        None => env = with_usual_folders(&env, &setup.home),
    }
    if let Some(home) = setup.answers.as_ref().ok().and_then(|answers| answers.helper_home.as_ref()) {
        env.set("HOME", home);
    }
    env
}

/// `env` with the folders that Hermes usually adds to the helper's `PATH`.
pub fn with_usual_folders(env: &Env, home: &Home) -> Env {
    let own =
        ["node/bin", "node", "node_modules/.bin"].map(|folder| home.path.join(folder).components().collect());
    let inherited = env.path();
    let added = own.into_iter().chain(env.places(Os::current().places.standard_folders));
    let mut env = env.clone();
    env.set_path(added.filter(|folder| !inherited.contains(folder)).chain(inherited.clone()));
    env
}

/// `env` is the helper's own.
pub fn inspect(setup: &Setup, env: &Env, workspace: &Workspace, deadline: Deadline) -> Helper {
    let run = |path: &Path| executable::run_for_version(path, "--version", env, workspace, deadline);
    let answer = setup.helper_answer();
    let through_npx = || {
        let package = answer.and_then(|answer| answer.npx_package.as_deref()).unwrap_or(HELPER_NAME);
        let command =
            [env::which(env, "npx")?.to_str()?, "--offline", "--yes=false", package].map(str::to_owned);
        Some(fetched(command.into(), env, workspace, deadline))
    };
    let mut others: Vec<_> = copies(setup, env).iter().map(|path| run(path)).collect();
    let mut take =
        |is_wanted: &dyn Fn(&Executable) -> bool| Some(others.remove(others.iter().position(is_wanted)?));
    let chosen = match answer.map(|answer| answer.command.as_deref()) {
        Some(None) => None,
        Some(Some(NPX_HELPER)) => through_npx(),
        Some(Some(path)) => Some(Program::Installed(
            take(&|copy| is_same_path(&copy.path, path.as_ref())).unwrap_or_else(|| run(path.as_ref())),
        )),
        None => take(&|copy| copy.fault.is_none()).map(Program::Installed).or_else(through_npx),
    };
    let exec_answer = if setup.route.exec_mode { answer } else { None };
    let harness = exec_answer.and_then(|answer| match &answer.exec_command[..] {
        [] => None,
        [uvx, ..] if program_name(uvx) == "uvx" => {
            Some(fetched(answer.exec_command.clone(), env, workspace, deadline))
        }
        [program, ..] => Some(Program::Installed(executable::inspect(program.as_ref(), env))),
    });
    let unseen = off_path(env);
    Helper {
        chosen,
        others,
        unseen_node: unseen.as_ref().and_then(|copy| files::program_in(copy.parent()?, "node")),
        unseen,
        harness,
        node: env::which(env, "node"),
        install_script: install_script(setup),
        has_npm: env::which(&setup.settings.env, "npm").is_some(),
        has_npx: env::which(env, "npx").is_some(),
    }
}

/// A wheel and a checkout keep it in different places.
fn install_script(setup: &Setup) -> Option<PathBuf> {
    if Os::current().uses_powershell {
        return None;
    }
    let source = &setup.answers.as_ref().ok()?.source;
    let places = ["hermes_cli/scripts/install.sh", "scripts/install.sh"].map(|place| source.join(place));
    let can_ensure = |script: &PathBuf| files::text(script).is_some_and(|text| text.contains("--ensure"));
    places.into_iter().find(can_ensure)
}

/// The helper and the harness of an unknown release: those that its launch started.
pub fn as_launched(setup: &Setup, env: &Env, workspace: &Workspace, deadline: Deadline) -> Helper {
    let started = |purpose| {
        let program = setup.launch.started(purpose)?;
        Some(env::which(env, program).unwrap_or_else(|| program.clone()))
    };
    let helper = started(Purpose::Helper)
        .map(|path| executable::run_for_version(&path, "--version", env, workspace, deadline));
    let harness = started(Purpose::Harness).map(|path| executable::inspect(&path, env));
    Helper {
        chosen: helper.map(Program::Installed),
        harness: harness.map(Program::Installed),
        ..setup.helper.clone()
    }
}

/// Every copy in the folders that Hermes searches, in its order.
fn copies(setup: &Setup, env: &Env) -> Vec<PathBuf> {
    let bundled = setup.answers.iter().map(|answers| answers.source.join("node_modules/.bin"));
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in setup.settings.env.path().into_iter().chain(env.path()).chain(bundled) {
        if !folders.iter().any(|seen| files::same(seen, &folder)) {
            folders.push(folder);
        }
    }
    let in_stores = store::unasked(setup).into_iter().flat_map(|store| store::helpers(&store));
    in_stores.chain(folders.iter().filter_map(|folder| files::program_in(folder, HELPER_NAME))).collect()
}

fn fetched(command: Vec<String>, env: &Env, workspace: &Workspace, deadline: Deadline) -> Program {
    let mut version = workspace.command(&command[0], env);
    let output = workspace.run(version.args(&command[1..]).arg("--version"), deadline.within(FETCHER_LIMIT));
    Program::Fetched { command, output }
}

/// Version managers reach `PATH` through shell start-up files, which services never read.
fn off_path(env: &Env) -> Option<PathBuf> {
    let managers =
        env.places(&["~/.nvm/versions/node", "~/.local/share/mise/installs/node", "~/.asdf/installs/nodejs"]);
    let versioned = managers.iter().flat_map(files::entries).map(|prefix| prefix.join("bin"));
    let folders = env.places(Os::current().places.helper_folders).into_iter().chain(versioned);
    folders
        .filter_map(|folder| files::program_in(&folder, HELPER_NAME))
        .find(|path| files::is_executable(path))
}
