//! agent-browser's options, from its variables and its config files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::facts::{
    ARGS_VARIABLE, Env, HELPER_NAME, HelperConfig, HelperOptions, Home, Setting, Setup, Source,
};
use crate::hermes::{helper, home};
use crate::sys::{account, files};

const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

pub fn read(setup: &Setup) -> HelperOptions {
    let (settings, working_folder) = (&setup.settings, setup.restrictions.working_folder.as_deref());
    let (mut files, mut unread) = (Vec::new(), None);
    for (path, is_local) in config_paths(&helper::environment(setup), working_folder) {
        match read_config(&setup.home, &path, is_local) {
            Ok(file) => files.extend(file),
            Err(why) => unread = Some((path, why)),
        }
    }
    let in_file = |key: &str| files.iter().rev().find_map(|file| setting(file, key));
    let option = |variable: &str, key: &str| {
        let set = settings.variable(&format!("AGENT_BROWSER_{variable}")).or_else(|| in_file(key));
        set.filter(|setting| !["", "0", "false", "no"].contains(&setting.value.to_lowercase().as_str()))
    };
    let attaching = [("CDP", "cdp"), ("PROVIDER", "provider"), ("AUTO_CONNECT", "autoConnect")];
    let saving = [("STATE", "state"), ("SESSION_NAME", "sessionName"), ("RESTORE", "restore")];
    HelperOptions {
        executable: option("EXECUTABLE_PATH", "executablePath"),
        profile: option("PROFILE", "profile"),
        allowed_domains: option("ALLOWED_DOMAINS", "allowedDomains").filter(|list| list.value != "[]"),
        headed: option("HEADED", "headed"),
        proxy: option("PROXY", "proxy")
            .or_else(|| PROXY_VARIABLES.iter().find_map(|name| settings.variable(name))),
        args: settings.variable_even_if_blank(ARGS_VARIABLE).or_else(|| in_file("args")),
        attaches: attaching.into_iter().find_map(|(variable, key)| option(variable, key)),
        saved_state: saving.into_iter().find_map(|(variable, key)| option(variable, key)),
        unread,
        files,
    }
}

/// Where the helper looks, and for each place whether it is the working folder's file.
fn config_paths(env: &Env, working_folder: Option<&Path>) -> Vec<(PathBuf, bool)> {
    if let Some(path) = env.get("AGENT_BROWSER_CONFIG") {
        return vec![(working_folder.unwrap_or(Path::new("")).join(path), false)];
    }
    let local = working_folder.map(|folder| (folder.join("agent-browser.json"), true));
    [(env.home().join(".agent-browser/config.json"), false)].into_iter().chain(local).collect()
}

/// `None` if the helper cannot open it either. An error says why only the doctor cannot use it.
fn read_config(home: &Home, path: &Path, is_local: bool) -> Result<Option<HelperConfig>, String> {
    let is_closed =
        |kind| [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::PermissionDenied].contains(&kind);
    let bytes = match home::read(home, path) {
        Ok(bytes) => bytes,
        Err(error) if is_closed(error.kind()) || !path.exists() || path.is_dir() => return Ok(None),
        Err(error) => return Err(error.to_string()),
    };
    if is_local && files::owner(path).is_some_and(|owner| owner != 0 && owner != account::current_uid()) {
        return Err("it is another user's, and can name a program to run".into());
    }
    // The helper has the same parser, but does not look into the values of keys that it does not know.
    let options = match serde_json::from_slice(&bytes) {
        Ok(options) => options,
        Err(error) if !error.is_data() && serde_json::from_slice::<IgnoredAny>(&bytes).is_ok() => {
            return Err(error.to_string());
        }
        Err(_) => serde_json::Map::new(),
    };
    Ok(Some(HelperConfig { path: path.to_owned(), bytes, options, is_local }))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_as_the_helper_reads_it_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.json");
        let keys = |text: String| {
            std::fs::write(&path, text).unwrap();
            read_config(&Home::default(), &path, false).map(|file| file.unwrap().options.len()).ok()
        };
        let config = r#"{"profile": "/p"}"#;
        assert_eq!(keys(config.into()), Some(1));
        assert_eq!(keys(format!("\u{feff}{config}")), Some(0));
        assert_eq!(keys(format!("{config}{}", " ".repeat(4 << 20))), None);
        assert_eq!(keys(r#"{"profile": "/p", "note": 1e999}"#.into()), None);
    }
}
