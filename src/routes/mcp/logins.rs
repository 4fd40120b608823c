//! Where an MCP server's browser keeps the bot's logins.

use serde_json::Value;

use super::private_launch::{config_file, flags};
use super::working_folder;
use crate::facts::{Logins, McpKind, McpLaunch, is_profile_option, is_saved_state, plain_option};
use crate::routes::Attempt;
use crate::routes::visit::logins;
use crate::sys::files;

/// Whether the server has a browser that the doctor cannot give another profile.
pub fn has_own_browser(kind: McpKind, launch: &McpLaunch) -> bool {
    launch.url.is_some() || kind == McpKind::Ego
}

pub fn of_server(attempt: Attempt<'_>, kind: McpKind, launch: &McpLaunch) -> Logins {
    if has_own_browser(kind, launch) {
        let place = "the server's browser".to_owned();
        return if attempt.wants_logins() { Logins::InBrowser(place) } else { Logins::Unused(place) };
    }
    let (options, folder) = (options(launch), working_folder(attempt.setup));
    let find = |is_wanted: fn(&str) -> bool| options.iter().find(|(name, _)| is_wanted(name));
    if let Some((_, profile)) = find(is_profile_option) {
        return logins::in_profile(folder.join(profile), attempt.wants_logins());
    }
    if let Some((name, _)) = find(is_saved_state) {
        return logins::in_saved_state(name);
    }
    if find(|name| plain_option(name).ends_with("isolated")).is_some() {
        return Logins::Absent;
    }
    let why = "the doctor cannot tell which folder that is; name one with --user-data-dir";
    Logins::out_of_reach("the server's default profile", why)
}

/// Every option that is on, with its value: from the flags, the variables and the config file.
fn options(launch: &McpLaunch) -> Vec<(String, String)> {
    let mut options: Vec<_> = flags(&launch.args).map(|(name, value)| (name.into(), value.into())).collect();
    let variables = launch.env.iter().filter(|(name, _)| name.starts_with("PLAYWRIGHT_MCP_"));
    options.extend(variables.map(|(name, value)| (name.clone(), value.clone())));
    if let Some(config) = config_file(launch).and_then(files::json::<Value>) {
        add_keys(&config, &mut options);
    }
    options.retain(|(_, value)| !["false", "null"].contains(&value.as_str()));
    options
}

fn add_keys(config: &Value, options: &mut Vec<(String, String)>) {
    for (key, value) in config.as_object().into_iter().flatten() {
        options.push((key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        add_keys(value, options);
    }
}
