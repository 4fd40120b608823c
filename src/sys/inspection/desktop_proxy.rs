//! The proxy in the settings of a Linux desktop. Chromium obeys it, and no variable shows it.

use std::path::PathBuf;

use crate::facts::{Env, desktop_name};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{env, files};

const GNOME_SETTINGS: &str = "org.gnome.system.proxy";

#[derive(Debug, PartialEq, Eq)]
pub enum Address {
    Proxy(String),
    /// A script that chooses the proxy.
    Script(String),
}

/// Where the proxy is set, and its address.
pub fn read(env: &Env, workspace: &Workspace, deadline: Deadline) -> Option<(String, Address)> {
    let of_kde = || {
        let folder = env.get("XDG_CONFIG_HOME").map_or_else(|| env.place("~/.config"), PathBuf::from);
        let file = folder.join("kioslaverc");
        Some((file.display().to_string(), parse_kde(&files::text(&file)?)?))
    };
    let of_gnome = || {
        let mut command = workspace.command(env::which(env, "gsettings")?, env);
        // The workspace keeps its children away from the real settings, which are wanted here.
        command.env_remove("GSETTINGS_BACKEND");
        command.envs(env.get("GSETTINGS_BACKEND").map(|backend| ("GSETTINGS_BACKEND", backend)));
        let listing = workspace.run(command.args(["list-recursively", GNOME_SETTINGS]), deadline);
        Some((format!("gsettings {GNOME_SETTINGS}"), parse_gnome(&listing.stdout)?))
    };
    match desktop_name(env) {
        Some(name) if name.contains("kde") || name.contains("plasma") => of_kde(),
        Some(name) if regex!("gnome|unity|ubuntu|cinnamon|deepin|pantheon|ukui").is_match(&name) => {
            of_gnome()
        }
        Some(_) => None,
        // A service has no desktop, but the browser that it attaches to may have one.
        None => of_gnome().or_else(of_kde),
    }
}

fn parse_gnome(listing: &str) -> Option<Address> {
    let value = |key: &str| {
        let line = listing.lines().find_map(|line| line.strip_prefix(GNOME_SETTINGS)?.strip_prefix(key))?;
        Some(line.trim().trim_matches('\'')).filter(|value| !["", "0"].contains(value))
    };
    let proxy = |(kind, scheme): (&str, &str)| {
        let (host, port) = (value(&format!(".{kind} host "))?, value(&format!(".{kind} port "))?);
        let host = host.rsplit("://").next()?.trim_end_matches('/');
        Some(Address::Proxy(format!("{scheme}://{host}:{port}")))
    };
    match value(" mode ")? {
        "manual" => [("https", "http"), ("http", "http"), ("socks", "socks5")].into_iter().find_map(proxy),
        "auto" => Some(Address::Script(value(" autoconfig-url ")?.to_owned())),
        _ => None,
    }
}

fn parse_kde(file: &str) -> Option<Address> {
    let value = |key: &str| {
        let line = file.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
        Some(line.trim()).filter(|value| !value.is_empty())
    };
    match value("ProxyType")? {
        // A space stands before the port.
        "1" => Some(Address::Proxy(
            ["httpsProxy", "httpProxy", "socksProxy"].into_iter().find_map(value)?.replace(' ', ":"),
        )),
        "2" => Some(Address::Script(value("Proxy Config Script")?.to_owned())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_counts_only_while_it_is_switched_on() {
        let proxy = || Some(Address::Proxy("http://squid:3128".into()));
        let gnome = |mode: &str| {
            let keys = [
                &format!(" mode '{mode}'"),
                ".https host ''",
                ".https port 0",
                ".http host 'squid'",
                ".http port 3128",
            ];
            parse_gnome(&keys.map(|key| format!("{GNOME_SETTINGS}{key}\n")).concat())
        };
        assert_eq!([gnome("manual"), gnome("none"), gnome("auto")], [proxy(), None, None]);

        let kde = |kind: u8| {
            parse_kde(&format!("[Proxy Settings]\nProxyType={kind}\nhttpProxy=http://squid 3128\n"))
        };
        assert_eq!([kde(1), kde(0)], [proxy(), None]);
    }
}
