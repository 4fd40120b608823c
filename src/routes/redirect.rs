//! Sends what the user's options make a browser write (a profile, a log, a cache) to a private folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use regex::Captures;
use serde::Serialize;
use serde_json::Value;

use crate::facts::{Env, HelperOptions, NotTried, Setup, is_output_path, plain_option};
use crate::sys::executable;

const VARIABLE_PREFIXES: [&str; 7] =
    ["AGENT_BROWSER_", "CHROM", "PLAYWRIGHT_MCP_", "EGO_", "BREAKPAD_", "SSLKEYLOG", "DEBUG_FILE"];
/// Options with which agent-browser saves or deletes cookies in the user's home, or takes a fixed port.
const DROPPED: [(&str, &str); 5] = [
    ("AGENT_BROWSER_SESSION_NAME", "sessionName"),
    ("AGENT_BROWSER_RESTORE", "restore"),
    ("AGENT_BROWSER_NAMESPACE", "namespace"),
    ("AGENT_BROWSER_STATE_EXPIRE_DAYS", "stateExpireDays"),
    ("AGENT_BROWSER_STREAM_PORT", "streamPort"),
];
const OWN_HOST: &str = "127.0.0.1";

pub struct Redirect<'a> {
    pub folder: &'a Path,
}

/// The built-in route's options, as the bridge must set them.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Redirected {
    /// `None` removes a variable.
    pub variables: BTreeMap<String, Option<String>>,
    pub helper_file_args: String,
    /// `browser.chromium_args`, in the form in which it is written.
    pub browser_switches: Option<Value>,
    /// `browser.user_data_dir`
    pub profile: Option<PathBuf>,
}

impl Redirected {
    pub fn use_profile(&mut self, setup: &Setup, scratch: &Path) {
        if setup.generation.configures_browser_in_yaml {
            self.profile = Some(scratch.to_owned());
        } else {
            self.variables
                .insert(setup.generation.profile_setting().into(), Some(scratch.display().to_string()));
        }
    }
}

/// The folder that stands for the configured profile.
pub fn scratch_profile(setup: &Setup, folder: &Path) -> Option<PathBuf> {
    let setting = setup.browser_profile()?;
    let is_switch = setup.switches().is_some_and(|switches| switches.name == setting.name);
    let option = if is_switch { "--user-data-dir" } else { setting.name.rsplit('.').next()? };
    Some(folder.join(plain_option(option)))
}

impl Redirect<'_> {
    /// The option's value, or a private path in its place.
    pub fn value(&self, name: &str, value: &str) -> String {
        if !is_output_path(name, value) {
            return self.switches(value);
        }
        self.folder.join(plain_option(name)).display().to_string()
    }

    /// Redirects each `--name=path` in a list of switches.
    pub fn switches(&self, text: &str) -> String {
        let switch_pattern = regex!(r#"(--[\w-]+)=(["']?(?:[/\\~$%.]|\w:[/\\])(?:[^,\n ]| [^-,\n])*)"#);
        let redirect = |parts: &Captures<'_>| {
            let is_output = is_output_path(&parts[1], &parts[2]);
            if is_output {
                format!("{}={}", &parts[1], self.value(&parts[1], &parts[2]))
            } else {
                parts[0].to_owned()
            }
        };
        switch_pattern.replace_all(text, redirect).into_owned()
    }

    pub fn json(&self, name: &str, value: &Value) -> Value {
        match value {
            Value::String(text) => self.value(name, text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(name, item)).collect(),
            Value::Object(entries) => {
                entries.iter().map(|(key, item)| (key.clone(), self.json(key, item))).collect()
            }
            other => other.clone(),
        }
    }

    /// The variables of `env` that must change.
    pub fn variables(&self, env: &Env) -> BTreeMap<String, String> {
        let is_for_browser = |name: &str| VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let changed = |(name, value): (&str, &str)| {
            Some((name.to_owned(), self.value(name, value))).filter(|(_, private)| private != value)
        };
        env.texts().filter(|(name, _)| is_for_browser(name)).filter_map(changed).collect()
    }
}

/// What would reach the user's files or browser, and cannot be redirected.
pub fn unredirectable(setup: &Setup, uses_local_browser: bool) -> Option<NotTried> {
    if let Some(setting) = setup.helper_options.attaches.as_ref().filter(|_| setup.route.needs_helper()) {
        let why = format!("{} sends the helper to a browser of yours", setting.name);
        return Some(NotTried::new(&setting.source, why));
    }
    let helper = setup.helper_answer().and_then(|answer| answer.command.as_ref());
    let helper = helper.map(|path| executable::inspect(path.as_ref(), &setup.settings.env));
    let browser = setup.browser.launched.iter().filter(|_| uses_local_browser);
    let (script, words) = browser.chain(&helper).find_map(|program| program.side_effect.clone())?;
    Some(NotTried::new(
        script.display(),
        format!("this script would use a file or a browser of yours (`{words}`)"),
    ))
}

/// Also writes private copies of the helper's config files. `folder` is where the helper will run.
pub fn helper_options(setup: &Setup, folder: &Path) -> io::Result<Redirected> {
    let (redirect, env) = (Redirect { folder }, &setup.settings.env);
    let mut variables: BTreeMap<_, _> =
        redirect.variables(env).into_iter().map(|(name, value)| (name, Some(value))).collect();
    variables.extend(DROPPED.map(|(variable, _)| (variable.to_owned(), None)));
    if let Some(domains) = env.get("AGENT_BROWSER_ALLOWED_DOMAINS") {
        variables.insert("AGENT_BROWSER_ALLOWED_DOMAINS".into(), Some(format!("{domains},{OWN_HOST}")));
    }
    if !setup.helper_options.files.is_empty() {
        let copy = folder.join("helper-config.json");
        fs::write(&copy, redirect.json("", &merged_config(&setup.helper_options)).to_string())?;
        variables.insert("AGENT_BROWSER_CONFIG".into(), Some(copy.display().to_string()));
    }
    let switches = setup.settings.node(&["browser", "chromium_args"]);
    Ok(Redirected {
        variables,
        helper_file_args: redirect.switches(setup.helper_options.file_args()),
        browser_switches: switches.map(|(node, _)| redirect.json("", &node.to_json())),
        profile: None,
    })
}

fn merged_config(options: &HelperOptions) -> Value {
    let mut merged: serde_json::Map<_, _> =
        options.files.iter().flat_map(|file| file.options.clone()).collect();
    merged.retain(|key, _| !DROPPED.iter().any(|(_, dropped)| dropped == key));
    if let Some(Value::Array(domains)) = merged.get_mut("allowedDomains") {
        domains.push(OWN_HOST.into());
    }
    merged.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_that_are_written_move_and_all_else_stays() {
        let redirect = Redirect { folder: Path::new("/p") };
        assert_eq!(
            redirect.switches("--lang=de,--log-file=/my logs/a --disk-cache-dir=~/c,--load-extension=/e"),
            "--lang=de,--log-file=/p/logfile --disk-cache-dir=/p/diskcachedir,--load-extension=/e"
        );
        let config = json!({"browser": {"userDataDir": "/me", "launchOptions": {"executablePath": "/c", "args": ["--log-net-log=/n"]}}});
        let private = json!({"browser": {"userDataDir": "/p/userdatadir", "launchOptions": {"executablePath": "/c", "args": ["--log-net-log=/p/lognetlog"]}}});
        assert_eq!(redirect.json("", &config), private);
        let env = Env::from_iter([
            ("SSLKEYLOGFILE", "/keys"),
            ("AGENT_BROWSER_EXECUTABLE_PATH", "/c"),
            ("APP_LOG", "/l"),
        ]);
        assert_eq!(redirect.variables(&env), [("SSLKEYLOGFILE".into(), "/p/sslkeylogfile".into())].into());
    }
}
