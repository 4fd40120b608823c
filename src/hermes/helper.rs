//! The program that drives the browser: every candidate, the winner, and its own configuration.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::facts::{
    Answers, Env, Executable, HELPER_NAME, Helper, HelperOptions, Home, Program, Setting, Settings,
};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{child, env, executable, files};

const NPX_SENTINEL: &str = "npx agent-browser";
const FETCHER_LIMIT: Duration = Duration::from_secs(15);
const STANDARD_FOLDERS: [&str; 7] =
    ["/opt/homebrew/bin", "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

fn fetched(command: Vec<String>, env: &Env, workspace: &Workspace, deadline: Deadline) -> Program {
    let mut version = workspace.command(&command[0], env);
    let output = child::run(version.args(&command[1..]).arg("--version"), deadline.within(FETCHER_LIMIT));
    Program::Fetched { command, output }
}

/// The environment that Hermes gives the helper, as far as finding programs goes.
pub fn environment(settings: &Settings, home: &Home, answers: Option<&Answers>) -> Env {
    let mut env = settings.env.clone();
    if let Some(path) = answers.and_then(|answers| answers.helper_path.as_ref()) {
        env.set("PATH", path);
    } else {
        let own = ["node/bin", "node", "node_modules/.bin"].map(|folder| home.path.join(folder));
        let inherited = env.path();
        let added = own
            .into_iter()
            .chain(STANDARD_FOLDERS.map(PathBuf::from))
            .filter(|folder| !inherited.contains(folder));
        env.set_path(added.chain(inherited.clone()));
    }
    env
}

pub fn inspect(
    settings: &Settings,
    env: &Env,
    answers: Option<&Answers>,
    workspace: &Workspace,
    deadline: Deadline,
) -> Helper {
    let bundled = answers.map(|answers| answers.source.join("node_modules/.bin"));
    let folders = settings.env.path().into_iter().chain(env.path()).chain(bundled);
    let mut paths: Vec<PathBuf> = Vec::new();
    for folder in folders.filter(|folder| files::present(&folder.join(HELPER_NAME))) {
        if !paths.iter().filter_map(|path| path.parent()).any(|seen| files::same(seen, &folder)) {
            paths.push(folder.join(HELPER_NAME));
        }
    }
    let run = |path: &Path| executable::run_for_version(path, "--version", env, workspace, deadline);
    let mut others: Vec<_> = paths.iter().map(|path| run(path)).collect();

    let npx = || {
        let package = answers.and_then(|answers| answers.npx_package.as_deref()).unwrap_or(HELPER_NAME);
        let command =
            [env::which(env, "npx")?.to_str()?, "--offline", "--yes=false", package].map(str::to_owned);
        Some(fetched(command.into(), env, workspace, deadline))
    };
    let mut take =
        |wanted: &dyn Fn(&Executable) -> bool| Some(others.remove(others.iter().position(wanted)?));
    let winner = match answers
        .filter(|answers| !answers.errors.contains_key("helper"))
        .map(|answers| answers.helper.as_deref())
    {
        Some(None) => None,
        Some(Some(NPX_SENTINEL)) => npx(),
        Some(Some(path)) => Some(Program::Installed(
            take(&|e| e.path == Path::new(path)).unwrap_or_else(|| run(path.as_ref())),
        )),
        None => take(&|candidate| candidate.fault.is_none()).map(Program::Installed).or_else(npx),
    };
    let harness =
        answers.filter(|answers| answers.exec_mode).and_then(|answers| match &answers.exec_command[..] {
            [] => None,
            [uvx, ..] if uvx.ends_with("uvx") => {
                Some(fetched(answers.exec_command.clone(), env, workspace, deadline))
            }
            [program, ..] => Some(Program::Installed(executable::inspect(program.as_ref(), env))),
        });
    Helper {
        winner,
        others,
        unseen: unseen(&env.home()),
        harness,
        node: env::which(env, "node"),
        has_npm: env::which(&settings.env, "npm").is_some(),
        has_npx: env::which(env, "npx").is_some(),
    }
}

/// Version managers reach `PATH` through shell start-up files, which services never read.
fn unseen(user_home: &Path) -> Option<PathBuf> {
    let versioned = [".nvm/versions/node", ".local/share/mise/installs/node", ".asdf/installs/nodejs"];
    let fixed = [".local", ".npm-global", ".volta", ".bun", ".cargo"].map(|prefix| user_home.join(prefix));
    let prefixes =
        fixed.into_iter().chain(versioned.iter().flat_map(|folder| files::entries(user_home.join(folder))));
    prefixes.map(|prefix| prefix.join("bin").join(HELPER_NAME)).find(|path| files::is_executable(path))
}

pub fn options(settings: &Settings) -> HelperOptions {
    let default = || settings.env.home().join(".agent-browser/config.json");
    let path = settings.env.get("AGENT_BROWSER_CONFIG").map_or_else(default, PathBuf::from);
    let file: Value = files::json(&path).unwrap_or_default();
    let in_file = |key: &str| {
        let value = file.get(key).filter(|value| !value.is_null())?;
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Some(Setting { name: format!("{HELPER_NAME}.{key}"), value, source: path.display().to_string() })
    };
    let option = |variable: &str, key: &str| {
        let set = settings.variable(&format!("AGENT_BROWSER_{variable}")).or_else(|| in_file(key));
        set.filter(|setting| !["", "0", "false", "no"].contains(&setting.value.to_lowercase().as_str()))
    };
    let proxies = ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
    HelperOptions {
        executable: option("EXECUTABLE_PATH", "executablePath"),
        profile: option("PROFILE", "profile"),
        headed: option("HEADED", "headed"),
        proxy: option("PROXY", "proxy").or_else(|| proxies.iter().find_map(|name| settings.variable(name))),
        file_args: in_file("args").map(|args| args.value).unwrap_or_default(),
        elsewhere: (option("CDP", "cdp").or_else(|| option("AUTO_CONNECT", "autoConnect")))
            .or_else(|| option("PROVIDER", "provider"))
            .or_else(|| in_file("sessionName")),
    }
}
