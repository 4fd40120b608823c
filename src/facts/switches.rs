//! Which options of a browser or of its drivers name a path to write, or a running browser to use.
//!
//! Switches, flags, variables and JSON keys spell the same option in different ways, so names are
//! compared without case and punctuation.

use regex::Captures;

const OUTPUTS: [&str; 11] = [
    "userdatadir",
    "profile",
    "log",
    "cachedir",
    "dump",
    "trace",
    "output",
    "download",
    "screenshot",
    "printtopdf",
    "debugfile",
];
const ATTACHING: [&str; 8] = [
    "cdp",
    "cdpendpoint",
    "remoteendpoint",
    "endpoint",
    "browserurl",
    "wsendpoint",
    "autoconnect",
    "extension",
];

pub fn plain_option(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether an option with this name and value makes a program write outside its working folder.
pub fn is_output_path(name: &str, value: &str) -> bool {
    let path = value.trim_start_matches(['"', '\'']);
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    let is_path = has_drive || path.starts_with(['/', '\\', '~', '$', '%']) || value.starts_with("..");
    let name = plain_option(name);
    is_path && !value.starts_with("/dev/") && OUTPUTS.iter().any(|part| name.contains(part))
}

/// Whether an option with this name chooses the browser's profile folder.
pub fn is_profile_option(name: &str) -> bool {
    let name = plain_option(name);
    name.ends_with("userdatadir") || ["profile", "agentbrowserprofile"].contains(&name.as_str())
}

/// Whether an option with this name loads cookies from a file.
pub fn is_saved_state(name: &str) -> bool {
    let name = plain_option(name);
    name.ends_with("storagestate") || ["state", "agentbrowserstate"].contains(&name.as_str())
}

/// Whether an option with this name attaches a driver to a running browser, and so to its tabs.
pub fn is_attaching(name: &str) -> bool {
    let name = plain_option(name);
    ATTACHING.contains(&name.strip_prefix("playwrightmcp").unwrap_or(&name))
}

/// The first option in a line of shell that does either.
pub fn side_effect_in(line: &str) -> Option<&str> {
    let option_pattern =
        regex!(r"(--[\w-]+|\b(?:CHROME|PLAYWRIGHT_MCP|AGENT_BROWSER)_\w+)(?:=| +)?([^\s-]\S*)?");
    let has_effect = |parts: &Captures<'_>| {
        is_attaching(&parts[1]) || parts.get(2).is_some_and(|value| is_output_path(&parts[1], value.as_str()))
    };
    Some(option_pattern.captures_iter(line).find(has_effect)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_that_write_or_attach_are_found_in_any_spelling() {
        for (line, option) in [
            ("node cli.js --headless --user-data-dir /home/a/pw", Some("--user-data-dir")),
            ("exec chrome --log-file=$HOME/log \"$@\"", Some("--log-file")),
            ("mcp --userDataDir='~/p'", Some("--userDataDir")),
            ("PLAYWRIGHT_MCP_CDP_ENDPOINT=http://h:1 mcp", Some("PLAYWRIGHT_MCP_CDP_ENDPOINT")),
            ("mcp --extension", Some("--extension")),
            ("chrome --enable-logging=stderr --load-extension=/e --disk-cache-dir=/dev/null", None),
            ("mcp --executable-path /usr/bin/chromium --profile-directory=Default", None),
        ] {
            assert_eq!(side_effect_in(line), option, "{line}");
        }
    }
}
