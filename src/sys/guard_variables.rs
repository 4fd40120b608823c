//! Variables that stop the doctor's children from downloading, sending telemetry or writing caches.

use std::path::{Path, PathBuf};

use crate::facts::Env;

/// Set, to the workspace's path, in everything that a doctor starts.
pub const MARKER: &str = "HERMES_BROWSER_WORKSPACE";

/// The folder of the workspace that stands for the user's cache.
pub const CACHE: &str = "cache";

const SWITCHES: [(&str, &str); 15] = [
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("HERMES_DISABLE_LAZY_INSTALLS", "1"),
    ("npm_config_offline", "true"),
    ("npm_config_yes", "false"),
    ("npm_config_logs_max", "0"),
    ("npm_config_update_notifier", "false"),
    ("NODE_DISABLE_COMPILE_CACHE", "1"),
    ("UV_OFFLINE", "1"),
    ("AGENT_BROWSER_NO_VERSION_CHECK", "1"),
    ("ANONYMIZED_TELEMETRY", "false"),
    ("BH_UPDATE_CHECK", "0"),
    ("LIGHTPANDA_DISABLE_TELEMETRY", "true"),
    ("CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS", "1"),
    ("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1"),
    ("GSETTINGS_BACKEND", "memory"),
];

pub fn guard_variables(workspace: &Path, env: &Env) -> Vec<(&'static str, String)> {
    let folders = [
        (MARKER, workspace.to_owned()),
        ("CHROME_CONFIG_HOME", workspace.join("config")),
        ("XDG_CACHE_HOME", workspace.join(CACHE)),
        ("npm_config_logs_dir", workspace.join("npm")),
    ];
    // On Windows, uv does not follow `XDG_CACHE_HOME`.
    let uv = cfg!(unix).then(|| ("UV_CACHE_DIR", in_cache(env, "UV_CACHE_DIR", "uv")));
    let folders = folders.into_iter().chain(uv).map(|(name, folder)| (name, folder.display().to_string()));
    SWITCHES.into_iter().map(|(name, value)| (name, value.to_owned())).chain(folders).collect()
}

/// Where a program keeps its downloads, which it must still find after `XDG_CACHE_HOME` has moved.
pub fn in_cache(env: &Env, variable: &str, name: &str) -> PathBuf {
    env.get(variable).map_or_else(|| real_cache(env).join(name), PathBuf::from)
}

pub fn real_cache(env: &Env) -> PathBuf {
    env.get("XDG_CACHE_HOME").map_or_else(|| env.home().join(".cache"), PathBuf::from)
}
