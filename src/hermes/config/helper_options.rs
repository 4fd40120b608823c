//! agent-browser's options, from its variables and its config files.

use std::path::{Path, PathBuf};

use crate::facts::{ARGS_VARIABLE, Env, HELPER_NAME, HelperConfig, HelperOptions, Setting, Settings, Source};
use crate::sys::{account, files};

const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

pub fn read(settings: &Settings, working_folder: Option<&Path>) -> HelperOptions {
    let files = config_files(&settings.env, working_folder);
    let in_file = |key: &str| files.iter().rev().find_map(|file| setting(file, key));
    let option = |variable: &str, key: &str| {
        let set = settings.variable(&format!("AGENT_BROWSER_{variable}")).or_else(|| in_file(key));
        set.filter(|setting| !["", "0", "false", "no"].contains(&setting.value.to_lowercase().as_str()))
    };
    let attaching = [("CDP", "cdp"), ("AUTO_CONNECT", "autoConnect"), ("PROVIDER", "provider")];
    HelperOptions {
        executable: option("EXECUTABLE_PATH", "executablePath"),
        profile: option("PROFILE", "profile"),
        headed: option("HEADED", "headed"),
        proxy: option("PROXY", "proxy")
            .or_else(|| PROXY_VARIABLES.iter().find_map(|name| settings.variable(name))),
        args: settings.variable_even_if_blank(ARGS_VARIABLE).or_else(|| in_file("args")),
        attaches: attaching.into_iter().find_map(|(variable, key)| option(variable, key)),
        files,
    }
}

fn config_files(env: &Env, working_folder: Option<&Path>) -> Vec<HelperConfig> {
    let read = |path: PathBuf| Some(HelperConfig { options: files::json(&path)?, path });
    if let Some(path) = env.get("AGENT_BROWSER_CONFIG") {
        return read(path.into()).into_iter().collect();
    }
    // Such a file can name a program to run, so another user's is not used.
    let local = working_folder.map(|folder| folder.join("agent-browser.json"));
    let local = local.filter(|path| files::owner(path) == Some(account::current_uid()));
    let own = read(env.home().join(".agent-browser/config.json"));
    own.into_iter().chain(local.and_then(read)).collect()
}

pub fn setting(file: &HelperConfig, key: &str) -> Option<Setting> {
    let value = file.options.get(key).filter(|value| !value.is_null())?;
    let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Some(Setting {
        name: format!("{HELPER_NAME}.{key}"),
        value,
        source: Source::HelperConfig(file.path.clone()),
    })
}
