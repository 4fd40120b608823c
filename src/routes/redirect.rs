//! Sends what the user's options make a browser write (a profile, a log, a cache) to a private folder.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use regex::Captures;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::facts::{
    Env, HelperConfig, NotTried, Process, Setup, is_output_path, is_profile_option, is_saved_state,
    plain_option,
};
use crate::net::socket;
use crate::sys::deadline::Deadline;
use crate::sys::{executable, files};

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
/// Where the helper looks for a running browser, besides the profiles of the user's Chrome.
const AUTO_CONNECT_PORTS: [u16; 2] = [9222, 9229];
const OWN_HOST: &str = "127.0.0.1";
const CONFIG_VARIABLE: &str = "AGENT_BROWSER_CONFIG";
/// The rewritten copy of the config files that the helper looks for by itself.
pub const MERGED_CONFIG: &str = "merged-helper-config.json";
/// That of the file which the variable names.
const NAMED_CONFIG: &str = "named-helper-config.json";

pub struct Redirect<'a> {
    pub folder: &'a Path,
    /// Set for a visit to a real site. The browser then has this profile, and no other source of cookies.
    pub visit_profile: Option<&'a Path>,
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

impl<'a> Redirect<'a> {
    pub fn to(folder: &'a Path) -> Self {
        Self { folder, visit_profile: None }
    }

    /// The path that takes the place of the option's value, if one must.
    pub fn moved(&self, name: &str, value: &str) -> Option<String> {
        if is_output_path(name, value) && is_unusable(name, value.as_ref()) {
            return None;
        }
        let path = match self.visit_profile {
            Some(profile) if is_profile_option(name) && !value.is_empty() => profile.to_owned(),
            _ if is_output_path(name, value) => self.folder.join(plain_option(name)),
            _ => return None,
        };
        Some(path.display().to_string())
    }

    /// Whether the option must be left out.
    pub fn drops(&self, name: &str) -> bool {
        self.visit_profile.is_some() && is_saved_state(name)
    }

    fn value(&self, name: &str, value: &str) -> String {
        self.moved(name, value).unwrap_or_else(|| self.switches(value))
    }

    /// Redirects each `--name=path` in a list of switches.
    pub fn switches(&self, text: &str) -> String {
        let redirect = |parts: &Captures<'_>| match self.moved(&parts[1], &parts[2]) {
            Some(path) => format!("{}={path}", &parts[1]),
            None => parts[0].to_owned(),
        };
        regex!(r"(--[\w-]+)=((?:[^,\n ]| [^-,\n])+)").replace_all(text, redirect).into_owned()
    }

    pub fn json(&self, name: &str, value: &Value) -> Value {
        match value {
            Value::String(text) => self.value(name, text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(name, item)).collect(),
            Value::Object(entries) => self.entries(entries).into(),
            other => other.clone(),
        }
    }

    fn entries(&self, entries: &Map<String, Value>) -> Map<String, Value> {
        let kept = entries.iter().filter(|(key, _)| !self.drops(key));
        kept.map(|(key, item)| (key.clone(), self.json(key, item))).collect()
    }

    /// The variables of `env` that must change. `None` removes one.
    pub fn variables(&self, env: &Env) -> BTreeMap<String, Option<String>> {
        let is_for_browser = |name: &str| VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let mut changed = BTreeMap::new();
        for (name, value) in env.texts().filter(|(name, _)| is_for_browser(name)) {
            let private = (!self.drops(name)).then(|| self.value(name, value));
            if private.as_deref() != Some(value) {
                changed.insert(name.to_owned(), private);
            }
        }
        changed
    }

    /// Also writes the helper's config files into the folder, where the helper will run.
    pub fn helper_options(&self, setup: &Setup) -> io::Result<Redirected> {
        let env = &setup.settings.env;
        let mut variables = self.variables(env);
        for (variable, _) in DROPPED {
            if !env.get(variable).is_some_and(|value| is_refused_name(variable, value)) {
                variables.insert(variable.to_owned(), None);
            }
        }
        if let Some(domains) = env.get("AGENT_BROWSER_ALLOWED_DOMAINS") {
            variables.insert("AGENT_BROWSER_ALLOWED_DOMAINS".into(), Some(format!("{domains},{OWN_HOST}")));
        }
        if let Some(file) = self.write_config(setup)? {
            variables.insert(CONFIG_VARIABLE.into(), Some(file.display().to_string()));
        }
        let switches = setup.settings.node(&["browser", "chromium_args"]);
        Ok(Redirected {
            variables,
            helper_file_args: self.switches(setup.helper_options.file_args()),
            browser_switches: switches.map(|(node, _)| self.json("", &node.to_json())),
            profile: None,
        })
    }

    /// Returns the file that the helper must be told to read.
    ///
    /// Files in which nothing has to change reach the helper as they are, with all their faults.
    fn write_config(&self, setup: &Setup) -> io::Result<Option<PathBuf>> {
        let (files, env) = (&setup.helper_options.files, &setup.settings.env);
        let as_saved =
            |file: &HelperConfig| serde_json::from_slice::<Map<_, _>>(&file.bytes).unwrap_or_default();
        if files
            .iter()
            .any(|file| self.config(file) != as_saved(file) || setup.home.edited.contains_key(&file.path))
        {
            let merged = files.iter().map(|file| self.config(file)).fold(Map::new(), merge);
            let copy = self.folder.join(if env.get(CONFIG_VARIABLE).is_some() {
                NAMED_CONFIG
            } else {
                MERGED_CONFIG
            });
            fs::write(&copy, Value::from(merged).to_string())?;
            return Ok(Some(copy));
        }
        if let Some(local) = files.iter().find(|file| file.is_local) {
            fs::write(self.folder.join("agent-browser.json"), &local.bytes)?;
        }
        // The variable may hold a relative path, and the helper runs in another folder.
        Ok(env.get(CONFIG_VARIABLE).and(files.first()).map(|named| named.path.clone()))
    }

    fn config(&self, file: &HelperConfig) -> Map<String, Value> {
        let mut options = self.entries(&file.options);
        options.retain(|key, value| {
            DROPPED.iter().all(|(_, dropped)| dropped != key)
                || value.as_str().is_some_and(|value| is_refused_name(key, value))
        });
        if let Some(Value::Array(domains)) = options.get_mut("allowedDomains") {
            domains.push(OWN_HOST.into());
        }
        options
    }
}

/// A later file's option replaces an earlier one's, except for two lists, which the helper joins.
fn merge(mut merged: Map<String, Value>, later: Map<String, Value>) -> Map<String, Value> {
    for (key, value) in later {
        match (merged.get_mut(&key), value) {
            (Some(Value::Array(list)), Value::Array(more)) if key == "extensions" || key == "plugins" => {
                list.extend(more);
            }
            (_, value) => drop(merged.insert(key, value)),
        }
    }
    merged
}

/// The helper does nothing at all with such a name for its saved state, so the name keeps its fault.
fn is_refused_name(option: &str, value: &str) -> bool {
    plain_option(option).ends_with("sessionname") && value.trim().contains([' ', '/'])
}

/// Whether no program could write there. Such a path needs no guard, and moving it would mend a fault.
fn is_unusable(option: &str, path: &Path) -> bool {
    let Some(nearest) = path.ancestors().find(|part| part.is_absolute() && files::present(part)) else {
        return false;
    };
    if nearest.is_dir() {
        return !files::is_writable_folder(nearest);
    }
    let option = plain_option(option);
    let wants_folder = is_profile_option(&option) || option.ends_with("dir") || option.contains("download");
    nearest != path || wants_folder
}

/// What would reach the user's files or browser, and cannot be redirected.
pub fn unredirectable(setup: &Setup, uses_local_browser: bool) -> Option<NotTried> {
    attachment(setup).or_else(|| foreign_files(setup, uses_local_browser))
}

fn attachment(setup: &Setup) -> Option<NotTried> {
    if !setup.route.needs_helper() {
        return None;
    }
    let setting = setup.helper_options.attaches.as_ref()?;
    Some(NotTried::new(&setting.source, format!("{} sends the helper to a browser of yours", setting.name)))
}

/// Whether the helper is told to look for a running Chrome, and there is none. It may then fail as the bot's does.
pub fn auto_connect_finds_nothing(setup: &Setup, table: &[Process], deadline: Deadline) -> bool {
    let is_browser = |process: &Process| {
        process.argv.iter().any(|word| word.contains("--type=") || word.contains("--remote-debugging"))
    };
    let is_open = |port| socket::connect(&[(Ipv4Addr::LOCALHOST, port).into()], deadline).is_ok();
    let attaches = setup.helper_options.attaches.as_ref();
    attaches.is_some_and(|setting| plain_option(&setting.name).ends_with("autoconnect"))
        && !table.iter().any(is_browser)
        && !AUTO_CONNECT_PORTS.into_iter().any(is_open)
}

/// A config file or a script that may name files of the user's.
pub fn foreign_files(setup: &Setup, uses_local_browser: bool) -> Option<NotTried> {
    if let Some((file, why)) = &setup.helper_options.unread
        && setup.route.needs_helper()
    {
        let why = format!("the doctor cannot use this file, which may name a profile of yours ({why})");
        return Some(NotTried::new(file.display(), why));
    }
    let helper = setup.helper_answer().and_then(|answer| answer.command.as_ref());
    let helper = helper.map(|path| executable::inspect(path.as_ref(), &setup.settings.env));
    let browser = if uses_local_browser { setup.browser.launched.as_ref() } else { None };
    let (script, words) =
        browser.into_iter().chain(&helper).find_map(|program| program.side_effect.clone())?;
    Some(NotTried::new(
        script.display(),
        format!("this script would use a file or a browser of yours (`{words}`)"),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_that_are_written_move_and_all_else_stays() {
        let redirect = Redirect::to(Path::new("/p"));
        assert_eq!(
            redirect.switches("--lang=de,--log-file=~/my logs/a --disk-cache-dir=~/c,--load-extension=/e"),
            "--lang=de,--log-file=/p/logfile --disk-cache-dir=/p/diskcachedir,--load-extension=/e"
        );
        let config = json!({"browser": {"userDataDir": "~/me", "launchOptions": {"executablePath": "/c", "args": ["--log-net-log=~/n"]}}});
        let private = json!({"browser": {"userDataDir": "/p/userdatadir", "launchOptions": {"executablePath": "/c", "args": ["--log-net-log=/p/lognetlog"]}}});
        assert_eq!(redirect.json("", &config), private);
        let env = Env::from_iter([
            ("SSLKEYLOGFILE", "~/keys"),
            ("AGENT_BROWSER_EXECUTABLE_PATH", "/c"),
            ("APP_LOG", "/l"),
        ]);
        assert_eq!(
            redirect.variables(&env),
            [("SSLKEYLOGFILE".into(), Some("/p/sslkeylogfile".into()))].into()
        );
    }

    #[test]
    fn a_path_that_cannot_be_written_stays_and_so_keeps_its_fault() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let is_moved =
            |name, path: &Path| Redirect::to(Path::new("/p")).moved(name, path.to_str().unwrap()).is_some();
        assert!(
            is_moved("--log-file", file.path()) && is_moved("profile", &file.path().with_extension("new"))
        );
        assert!(!is_moved("profile", file.path()) && !is_moved("--log-file", &file.path().join("log")));
    }

    #[test]
    fn a_visit_has_one_profile_and_no_saved_cookies() {
        let redirect = Redirect { folder: Path::new("/p"), visit_profile: Some(Path::new("/v")) };
        let config =
            json!({"profile": "Default", "state": "/s.json", "args": "--user-data-dir=mine,--lang=de"});
        assert_eq!(
            redirect.json("", &config),
            json!({"profile": "/v", "args": "--user-data-dir=/v,--lang=de"})
        );
        let env = Env::from_iter([("AGENT_BROWSER_STATE", "/s.json")]);
        assert_eq!(redirect.variables(&env), [("AGENT_BROWSER_STATE".into(), None)].into());
    }
}
