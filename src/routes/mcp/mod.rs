//! An MCP browser server, started with Hermes's environment and made to load a page.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::facts::{Env, Handshake, McpCheck, McpKind, McpLaunch, Options, StepError, plain_name};
use crate::net::fixture::Fixture;
use crate::net::mcp::{Client, Transport};
use crate::net::{random_word, socket};
use crate::sys::child::Child;
use crate::sys::deadline::Deadline;
use crate::sys::script::Script;
use crate::sys::workspace::Workspace;
use crate::sys::{env, executable, files};

/// Flags that attach a server to a running browser, and so to its tabs.
const ATTACHING: [&str; 8] =
    ["cdpendpoint", "extension", "endpoint", "browserurl", "u", "wsendpoint", "w", "autoconnect"];

pub fn run(
    kind: McpKind,
    launch: &McpLaunch,
    options: &Options,
    fixture: &Fixture,
    workspace: &Workspace,
    deadline: Deadline,
) -> McpCheck {
    let output_problem =
        launch.env.get("EGO_BROWSER_OUTPUT_DIR").and_then(|folder| output_problem(folder.as_ref()));
    let mut check = McpCheck { output_problem, ..McpCheck::default() };
    let transport = match &launch.url {
        Some(url) => {
            Some(Transport::Http { url: url.clone(), headers: launch.headers.clone().into_iter().collect() })
        }
        None => start(&mut check, kind, launch, workspace, deadline),
    };
    let Some(transport) = transport else { return check };
    let mut client = Client::new(transport, deadline.within(options.launch_limit()));
    let handshake = client.initialize().and_then(|server| Ok(Handshake { server, tools: client.tools()? }));

    if launch.args.iter().filter_map(|word| flag(word)).any(|(name, _)| ATTACHING.contains(&name.as_str())) {
        check.not_tried = Some("the server attaches to a running browser, and would see your tabs");
    } else if let Some(handshake) = handshake.as_ref().ok().filter(|_| !options.quick) {
        let mut pages = Pages { client: &mut client, kind, tools: &handshake.tools };
        let is_near =
            launch.url.as_ref().is_none_or(|url| url.parse().is_ok_and(|url| socket::is_loopback(&url)));
        let url = fixture.marker_url(is_near);
        let started = Instant::now();
        pages.client.deadline = deadline.within(options.launch_limit());
        let loaded = pages.read(&url).and_then(|text| fixture.verify(&text));
        check.page = Some((loaded.clone(), started.elapsed()));
        pages.client.deadline = deadline.within(options.launch_limit());
        check.users_page =
            options.url.as_ref().filter(|_| loaded.is_ok()).map(|url| pages.read(url).map(drop));
    }
    check.handshake = Some(handshake);
    check.stderr = client.close();
    check
}

fn start(
    check: &mut McpCheck,
    kind: McpKind,
    launch: &McpLaunch,
    workspace: &Workspace,
    deadline: Deadline,
) -> Option<Transport> {
    let mut env: Env = launch.env.iter().collect();
    let program = env::which(&env, &launch.command).unwrap_or_else(|| launch.command.clone().into());
    let command = check.command.insert(executable::inspect(&program, &env));
    if command.fault.is_some() {
        return None;
    }
    if ["docker", "podman"].contains(&files::name(&program)) {
        check.not_tried = Some("starting it would pull or create a container");
        return None;
    }
    let by_shebang = Script::read(&program)
        .filter(|script| script.interpreter.ends_with("node"))
        .and_then(|script| env::which(&env, script.interpreter));
    let node = by_shebang.or_else(|| (files::name(&program) == "node").then(|| program.clone()));
    check.node = node.map(|node| executable::run_for_version(&node, "--version", &env, workspace, deadline));
    let named = value_of(&launch.args, "executablepath")
        .or(env.get("PLAYWRIGHT_MCP_EXECUTABLE_PATH"))
        .or(env.get("EGO_LINUX_CHROME"));
    check.browser =
        named.map(|path| executable::run_for_version(path.as_ref(), "--version", &env, workspace, deadline));

    let started = workspace.folder().and_then(|folder| {
        env.set("TMPDIR", &folder);
        Child::spawn(
            workspace.command(&program, &env).args(private_arguments(kind, &launch.args)).current_dir(folder),
        )
    });
    started
        .map(Transport::Stdio)
        .inspect_err(|error| check.handshake = Some(Err(StepError::Failed(error.to_string()))))
        .ok()
}

fn output_problem(folder: &Path) -> Option<&'static str> {
    if folder.is_relative() {
        return Some("is a relative path, which the server ignores");
    }
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists())?;
    let is_usable =
        files::is_writable_folder(nearest) && (nearest != folder || std::fs::read_dir(folder).is_ok());
    (!is_usable).then_some("cannot be read and written by this user")
}

/// A flag's name without case or dashes, since servers accept several spellings, and its inline value.
fn flag(word: &str) -> Option<(String, Option<&str>)> {
    let (name, value) = word
        .strip_prefix('-')?
        .split_once('=')
        .map_or((&word[1..], None), |(name, value)| (name, Some(value)));
    Some((name.replace('-', "").to_lowercase(), value))
}

fn value_of<'a>(args: &'a [String], wanted: &str) -> Option<&'a str> {
    let (at, value) = args
        .iter()
        .enumerate()
        .find_map(|(at, word)| flag(word).filter(|(name, _)| name == wanted).map(|(_, value)| (at, value)))?;
    value.or(args.get(at + 1).map(String::as_str))
}

/// The entry's arguments, less consent to install and the folders where the server keeps the user's data.
fn private_arguments(kind: McpKind, args: &[String]) -> Vec<String> {
    let mut private = Vec::new();
    let mut words = args.iter();
    while let Some(word) = words.next() {
        match flag(word).as_ref().map(|(name, value)| (name.as_str(), value)) {
            Some(("y" | "yes", _)) => private.push("--yes=false".to_owned()),
            Some(("userdatadir" | "outputdir", None)) => _ = words.next(),
            Some(("userdatadir" | "outputdir" | "isolated", _)) => {}
            // Hermes would run it in the caller's folder, and the doctor runs it in its own.
            None if Path::new(word).is_file() => private.push(
                std::path::absolute(word).map_or_else(|_| word.clone(), |path| path.display().to_string()),
            ),
            _ => private.push(word.clone()),
        }
    }
    private.extend((kind != McpKind::Ego).then(|| "--isolated".to_owned()));
    private
}

struct Pages<'a> {
    client: &'a mut Client,
    kind: McpKind,
    tools: &'a [String],
}

impl Pages<'_> {
    /// Loads `url` in a new tab or space, returns its snapshot, and closes it again.
    fn read(&mut self, url: &str) -> Result<String, StepError> {
        let (text, close, arguments) = match self.kind {
            McpKind::Playwright => {
                self.call("browser_tabs", &json!({"action": "new"}))?;
                let text = self
                    .call("browser_navigate", &json!({"url": url}))
                    .and_then(|_| self.call("browser_snapshot", &json!({})));
                (text, "browser_tabs", json!({"action": "close"}))
            }
            McpKind::ChromeDevTools => {
                let listing = self.call("new_page", &json!({"url": url}))?;
                let selected = listing.lines().find(|line| line.contains("[selected]"));
                let id = selected.and_then(|line| line.split(':').next()?.trim().parse::<u64>().ok());
                let page = json!({"pageId": id.ok_or_else(|| StepError::Failed(listing.clone()))?});
                (self.call("take_snapshot", &page), "close_page", page)
            }
            McpKind::Ego => {
                let space = format!("hermes-browser-{}", random_word());
                let text = (self.call("space_open", &json!({"name": space})))
                    .and_then(|_| self.call("navigate", &json!({"url": url, "space": space})))
                    .and_then(|_| self.call("snapshot", &json!({"space": space})));
                (text, "space_close", json!({"name": space}))
            }
        };
        self.client.deadline = Deadline::for_cleanup(Duration::from_secs(2));
        let _ = self.call(close, &arguments);
        text
    }

    fn call(&mut self, tool: &str, arguments: &serde_json::Value) -> Result<String, StepError> {
        let spelling = self.tools.iter().find(|name| plain_name(name) == tool);
        self.client.call(
            spelling.ok_or_else(|| StepError::Unsupported(format!("the server has no `{tool}` tool")))?,
            arguments,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_profile_and_consent_to_install_are_left_out() {
        let args = [
            "-y",
            "@playwright/mcp",
            "--user-data-dir",
            "/me",
            "--userDataDir=/me",
            "--executable-path",
            "/c",
            "--isolated",
        ]
        .map(String::from);
        assert_eq!(
            private_arguments(McpKind::Playwright, &args),
            ["--yes=false", "@playwright/mcp", "--executable-path", "/c", "--isolated"]
        );
        assert_eq!(value_of(&args, "executablepath"), Some("/c"));
    }
}
