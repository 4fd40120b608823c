//! An MCP server's arguments, variables and config file, changed so that it uses nothing of the user's.

use std::path::Path;
use std::{fs, io, iter};

use serde_json::Value;

use crate::facts::{Env, McpKind, McpLaunch, Os, is_attaching, plain_option, side_effect_in};
use crate::routes::redirect::Redirect;
use crate::sys::files;
use crate::sys::guard_variables::in_cache;
use crate::sys::script::Script;

const BOM: &str = "\u{feff}";

pub struct PrivateLaunch {
    pub args: Vec<String>,
    pub env: Env,
    /// Why opening a page would still touch the user's files or browser.
    pub hazard: Option<String>,
}

impl PrivateLaunch {
    /// Relative paths are from `working_folder`, where Hermes runs.
    pub fn new(
        kind: McpKind,
        launch: &McpLaunch,
        program: &Path,
        redirect: &Redirect<'_>,
        working_folder: &Path,
    ) -> io::Result<Self> {
        let folder = redirect.folder;
        let mut env: Env = launch.env.iter().collect();
        for (name, value) in redirect.variables(&env) {
            match value {
                Some(value) => env.set(&name, value),
                None => env.remove(&name),
            }
        }
        env.extend(Os::current().temp_variables.iter().map(|name| (name, folder)));
        // Playwright must still find its downloads after the doctor has moved the cache.
        let downloads = in_cache(&env, "PLAYWRIGHT_BROWSERS_PATH", "ms-playwright");
        if downloads.exists() {
            env.set("PLAYWRIGHT_BROWSERS_PATH", downloads);
        }
        let shell_code = shell_code(launch, program);
        let hazard = attaching_option(launch).or_else(|| {
            let option = shell_code.lines().find_map(side_effect_in)?;
            Some(format!("a shell starts it with {option}, which the doctor cannot redirect"))
        });
        let mut private = Self { args: arguments(&launch.args, redirect, working_folder), env, hazard };
        let config = private.copy_config(redirect)?;
        let everything = format!("{:?} {:?} {config} {shell_code}", launch.args, launch.env.keys());
        if !["isolated", "userdatadir"].iter().any(|option| plain_option(&everything).contains(option)) {
            private.replace_default_profile(kind, folder, !shell_code.is_empty());
        }
        Ok(private)
    }

    /// Points the server at a redirected copy of its config file, and returns the copy's text.
    fn copy_config(&mut self, redirect: &Redirect<'_>) -> io::Result<String> {
        let named = value_of(&self.args, "config").or(self.env.get("PLAYWRIGHT_MCP_CONFIG"));
        let Some(path) = named.map(str::to_owned).filter(|path| Path::new(path).exists()) else {
            return Ok(String::new());
        };
        let Some(config) = files::json::<Value>(&path) else {
            self.hazard = Some(format!("the doctor cannot read {path}, which may name files of yours"));
            return Ok(String::new());
        };
        if let Some(key) = attaching_key(&config) {
            self.hazard = Some(format!(
                "{key} in {path} attaches it to a running browser, where it would see your tabs"
            ));
        }
        let (copy, text) = (redirect.folder.join("config.json"), redirect.json("", &config).to_string());
        // The server may refuse a byte order mark, and must then refuse the copy too.
        let mark = if files::head(path.as_ref(), 3)? == BOM.as_bytes() { BOM } else { "" };
        fs::write(&copy, format!("{mark}{text}"))?;
        let copy = copy.display().to_string();
        for word in self.args.iter_mut().filter(|word| word.ends_with(&path)) {
            *word = word.replace(&path, &copy);
        }
        if self.env.get("PLAYWRIGHT_MCP_CONFIG").is_some() {
            self.env.set("PLAYWRIGHT_MCP_CONFIG", copy);
        }
        Ok(text)
    }

    fn replace_default_profile(&mut self, kind: McpKind, folder: &Path, is_behind_shell: bool) {
        match kind {
            McpKind::Playwright => self.env.set("PLAYWRIGHT_MCP_USER_DATA_DIR", folder.join("profile")),
            McpKind::ChromeDevTools if is_behind_shell => {
                self.hazard.get_or_insert(
                    "a shell starts it, so the doctor cannot give it a private profile".into(),
                );
            }
            McpKind::ChromeDevTools => self.args.push("--isolated".into()),
            McpKind::Ego => {}
        }
    }
}

/// The browser that the entry names.
pub fn named_browser(launch: &McpLaunch) -> Option<&str> {
    let variables = ["PLAYWRIGHT_MCP_EXECUTABLE_PATH", "EGO_LINUX_CHROME"];
    value_of(&launch.args, "executablepath")
        .or_else(|| variables.iter().find_map(|name| launch.env.get(*name)).map(String::as_str))
}

/// The config file that the entry names.
pub fn config_file(launch: &McpLaunch) -> Option<&str> {
    value_of(&launch.args, "config").or(launch.env.get("PLAYWRIGHT_MCP_CONFIG").map(String::as_str))
}

/// The commands of `sh -c`, or of a wrapper script. Empty if the server is started directly.
fn shell_code(launch: &McpLaunch, program: &Path) -> String {
    let scripts = [program].into_iter().chain(launch.args.first().map(Path::new));
    let wrapper = scripts.filter_map(Script::read).find(Script::is_shell).map(|script| script.text);
    let inline = launch.args.windows(2).find(|pair| ["-c", "-lc", "-ec"].contains(&pair[0].as_str()));
    wrapper.or(inline.map(|pair| pair[1].clone())).unwrap_or_default()
}

fn attaching_option(launch: &McpLaunch) -> Option<String> {
    let flags = launch.args.iter().filter_map(|word| flag(word)).map(|(name, _)| name);
    let is_on = |(_, value): &(&String, &String)| !["", "0", "false"].contains(&value.as_str());
    let variables = launch.env.iter().filter(is_on).map(|(name, _)| name.as_str());
    let option = flags.chain(variables).find(|name| is_attaching(name) || ["-u", "-w"].contains(name))?;
    Some(format!("{option} attaches it to a running browser, where it would see your tabs"))
}

fn attaching_key(config: &Value) -> Option<&str> {
    config.as_object()?.iter().find_map(|(key, value)| {
        let is_on = value.is_string() || value == true;
        (is_on && is_attaching(key)).then_some(key.as_str()).or_else(|| attaching_key(value))
    })
}

/// A flag's name, and the value after its `=`.
fn flag(word: &str) -> Option<(&str, Option<&str>)> {
    word.starts_with('-')
        .then(|| word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))))
}

/// Each flag, with the value after its `=` or else the next word.
pub fn flags(args: &[String]) -> impl Iterator<Item = (&str, &str)> {
    args.iter().enumerate().filter_map(|(at, word)| {
        let (name, value) = flag(word)?;
        Some((name, value.or(args.get(at + 1).map(String::as_str)).unwrap_or_default()))
    })
}

fn value_of<'a>(args: &'a [String], wanted: &str) -> Option<&'a str> {
    flags(args).find(|(name, _)| plain_option(name) == wanted).map(|(_, value)| value)
}

/// The arguments with output paths redirected, and without consent to install.
fn arguments(args: &[String], redirect: &Redirect<'_>, working_folder: &Path) -> Vec<String> {
    let previous = iter::once("").chain(args.iter().map(String::as_str));
    let change = |(previous, word): (&str, &String)| {
        // A word after a flag that has no `=` is that flag's value.
        let option = match (flag(word), flag(previous)) {
            (Some((name, _)), _) | (None, Some((name, None))) => name,
            (None, _) => "",
        };
        let local_file = working_folder.join(word);
        if redirect.drops(option) {
            None
        } else if word == "-y" || word == "--yes" {
            Some("--yes=false".to_owned())
        } else if flag(word).is_some() {
            Some(redirect.switches(word))
        } else if let Some(path) = redirect.moved(option, word) {
            Some(path)
        } else if local_file.is_file() {
            Some(local_file.display().to_string())
        } else {
            Some(redirect.switches(word))
        }
    };
    previous.zip(args).filter_map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn private(kind: McpKind, args: &[&str], env: &[(&str, &str)]) -> PrivateLaunch {
        let launch = McpLaunch {
            args: args.iter().map(|&word| word.into()).collect(),
            env: env.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            ..McpLaunch::default()
        };
        PrivateLaunch::new(kind, &launch, "/no/node".as_ref(), &Redirect::to("/p".as_ref()), "/no".as_ref())
            .unwrap()
    }

    #[test]
    fn folders_of_the_user_and_consent_to_install_are_replaced() {
        let launch = private(
            McpKind::Playwright,
            &["-y", "mcp", "--user-data-dir", "~/me", "--output-dir=~/o", "--executable-path", "/c"],
            &[],
        );
        assert_eq!(
            launch.args,
            [
                "--yes=false",
                "mcp",
                "--user-data-dir",
                "/p/userdatadir",
                "--output-dir=/p/outputdir",
                "--executable-path",
                "/c"
            ]
        );
        assert_eq!(launch.hazard, None);
    }

    #[test]
    fn a_private_profile_is_added_only_where_none_is_chosen() {
        let profile = |args| {
            private(McpKind::Playwright, args, &[]).env.get("PLAYWRIGHT_MCP_USER_DATA_DIR").map(str::to_owned)
        };
        assert_eq!([profile(&[]), profile(&["--isolated"])], [Some("/p/profile".into()), None]);
        assert_eq!(private(McpKind::ChromeDevTools, &[], &[]).args, ["--isolated"]);
    }

    #[test]
    fn what_cannot_be_redirected_is_a_hazard() {
        assert!(
            private(McpKind::Playwright, &[], &[("PLAYWRIGHT_MCP_CDP_ENDPOINT", "http://h")])
                .hazard
                .is_some()
        );
        assert!(private(McpKind::Playwright, &["-c", "mcp --user-data-dir /me"], &[]).hazard.is_some());
        assert!(private(McpKind::ChromeDevTools, &["-c", "mcp --headless"], &[]).hazard.is_some());
    }
}
