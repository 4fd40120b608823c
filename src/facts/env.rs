//! A process environment as a value: the caller's, a gateway's, or a service's.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Os;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    /// The value, which may be empty.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(&key(name))?.to_str()
    }

    /// The trimmed value, unless it is blank. Hermes treats most blank variables as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).map(str::trim).filter(|value| !value.is_empty())
    }

    /// The same for a path, which need not be UTF-8.
    pub fn path_in(&self, name: &str) -> Option<&Path> {
        let value = self.0.get(&key(name))?;
        if value.to_str().is_some() { self.get(name).map(Path::new) } else { Some(Path::new(value)) }
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(key(name), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&key(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// The entries that are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    pub fn home(&self) -> PathBuf {
        let home = self.0.get(OsStr::new(Os::current().home_variable)).filter(|home| !home.is_empty());
        home.map_or_else(|| "/".into(), |home| Path::new(home).components().collect())
    }

    /// Expands a leading `~`.
    pub fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home().join(rest))
    }

    /// Expands a leading `~` or `%VARIABLE%`, and uses the system's separators.
    pub fn place(&self, template: &str) -> PathBuf {
        let path = match template.strip_prefix('%').and_then(|rest| rest.split_once("%/")) {
            Some((name, rest)) => {
                self.get(name).map_or_else(|| self.usual_folder(name), PathBuf::from).join(rest)
            }
            None => self.expand_home(template),
        };
        path.components().collect()
    }

    pub fn places(&self, templates: &[&str]) -> Vec<PathBuf> {
        templates.iter().map(|template| self.place(template)).collect()
    }

    /// What Windows would have set the variable to.
    fn usual_folder(&self, variable: &str) -> PathBuf {
        match variable {
            "LOCALAPPDATA" => self.home().join("AppData/Local"),
            "APPDATA" => self.home().join("AppData/Roaming"),
            "SystemRoot" => "C:/Windows".into(),
            "ProgramFiles(x86)" => "C:/Program Files (x86)".into(),
            _ => "C:/Program Files".into(),
        }
    }

    /// The variable that names the temporary folder, if one does.
    pub fn temp_variable(&self) -> Option<&'static str> {
        Os::current().temp_variables.iter().copied().find(|name| self.get(name).is_some())
    }

    pub fn path(&self) -> Vec<PathBuf> {
        let path = self.0.get(OsStr::new("PATH")).map_or(OsStr::new("/usr/bin:/bin"), OsString::as_os_str);
        std::env::split_paths(path).filter(|folder| !folder.as_os_str().is_empty()).collect()
    }

    pub fn set_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        if let Ok(path) = std::env::join_paths(folders) {
            self.set("PATH", path);
        }
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut env = Self::default();
        env.extend(entries);
        env
    }
}

impl<K: Into<OsString>, V: Into<OsString>> Extend<(K, V)> for Env {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.0.extend(entries.into_iter().map(|(name, value)| (key(name), value.into())));
    }
}

/// Where case is ignored, Python turns every name into upper case.
fn key(name: impl Into<OsString>) -> OsString {
    let name = name.into();
    if Os::current().ignores_case { name.to_ascii_uppercase() } else { name }
}

/// The variables that differ between two environments, less those that are known to be harmless.
pub fn differing_variables(a: &Env, b: &Env) -> Vec<String> {
    let names = a
        .texts()
        .chain(b.texts())
        .map(|(name, _)| name)
        .filter(|name| !is_harmless_variable(name) && a.raw(name) != b.raw(name));
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

/// Whether a variable is known to have no bearing on browsing. Of any other, only a launch can tell.
pub fn is_harmless_variable(name: &str) -> bool {
    const SESSION: [&str; 30] = [
        "_",
        "COLORTERM",
        "COLUMNS",
        "EDITOR",
        "HERMES_HOME",
        "HOSTNAME",
        "INVOCATION_ID",
        "JOURNAL_STREAM",
        "LINES",
        "LOGNAME",
        "MAIL",
        "MANAGERPID",
        "MANPATH",
        "MOTD_SHOWN",
        "NOTIFY_SOCKET",
        "NO_COLOR",
        "OLDPWD",
        "PAGER",
        "PROMPT",
        "PS1",
        "PWD",
        "SHELL",
        "SHLVL",
        "STY",
        "SYSTEMD_EXEC_PID",
        "TZ",
        "USER",
        "VIRTUAL_ENV",
        "VISUAL",
        "XPC_SERVICE_NAME",
    ];
    const TERMINALS: [&str; 11] = [
        "HIST",
        "LESS",
        "LS_",
        "MEMORY_PRESSURE_",
        "SSH_",
        "SUDO_",
        "TERM_",
        "TMUX",
        "VSCODE_",
        "WT_",
        "XDG_SESSION_",
    ];
    const CHAT_APPS: [&str; 9] = [
        "DISCORD_",
        "EMAIL_",
        "GATEWAY_ALLOW",
        "IRC_",
        "MATRIX_",
        "SIGNAL_",
        "SLACK_",
        "TELEGRAM_",
        "WHATSAPP_",
    ];
    let is_listed = name == "TERM"
        || SESSION.contains(&name)
        || TERMINALS.iter().chain(&CHAT_APPS).any(|start| name.starts_with(start));
    (is_listed || is_credential(name) && !name.starts_with("TOOL_GATEWAY_")) && !affects_browsing(name)
}

pub fn is_credential(name: &str) -> bool {
    ["_KEY", "_PASSWORD", "_SECRET", "_TOKEN"].iter().any(|end| name.to_uppercase().ends_with(end))
}

/// Whether a variable is known to change which browser is used or whether it starts.
pub fn affects_browsing(name: &str) -> bool {
    let parts = [
        "BROWSER_",
        "BROWSERBASE",
        "CAMOFOX",
        "FIRECRAWL",
        "PLAYWRIGHT",
        "PUPPETEER",
        "CHROME",
        "_PROXY",
        "DISPLAY",
        "BU_CDP",
        "BH_",
    ];
    let whole = [
        "PATH",
        "HOME",
        "TMPDIR",
        "TMP",
        "TEMP",
        "USERPROFILE",
        "LOCALAPPDATA",
        "PATHEXT",
        "CI",
        "LD_LIBRARY_PATH",
        "LD_PRELOAD",
        "PYTHONPATH",
        "PYTHONHOME",
        "NODE_OPTIONS",
        "FONTCONFIG_FILE",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "TERMINAL_ENV",
        "HERMES_CONFIG_BACKEND",
        "HERMES_DISABLE_LAZY_INSTALLS",
        "HERMES_MANAGED_DIR",
        "HERMES_RUNTIME_DIR",
    ];
    whole.contains(&name) || parts.iter().any(|part| name.to_uppercase().contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_that_nobody_knows_counts_as_a_difference() {
        let names = ["MOOD", "TERMINAL_ENV", "BROWSERBASE_API_KEY", "TERM", "SSH_TTY", "DISCORD_BOT_TOKEN"];
        let env: Env = names.into_iter().map(|name| (name, "1")).collect();
        assert_eq!(
            differing_variables(&env, &Env::default()),
            ["BROWSERBASE_API_KEY", "MOOD", "TERMINAL_ENV"]
        );
    }
}
