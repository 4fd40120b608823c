//! Finds hosts in settings, and decides which of them say something about the user.

use std::net::{IpAddr, Ipv4Addr};

use super::placeholders::Role;
use crate::redact::vocabulary::{is_ordinary_word, is_plain_domain};

const VENDORS: [&str; 13] = [
    "browser-use.com",
    "browserbase.com",
    "chromium.org",
    "crbug.com",
    "firecrawl.dev",
    "googlesource.com",
    "lightpanda.io",
    "nodejs.org",
    "nousresearch.com",
    "npmjs.com",
    "playwright.dev",
    "pptr.dev",
    "python.org",
];

/// The hosts in a list such as `NO_PROXY`. An item may be a URL, `host:port`, `*.domain` or a network.
pub fn in_list(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';', ' ', '\n']).take_while(|item| !item.starts_with("--")).filter_map(in_address)
}

fn in_address(address: &str) -> Option<&str> {
    if is_plain_domain(address) {
        return Some(address.trim_start_matches(['*', '.']));
    }
    let address = address.trim_matches(['"', '\'', '`']);
    if address.contains(":///") {
        return None;
    }
    let bare_ipv6 = regex!("^(?<host>[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*)(?:/|$)");
    let pattern = regex!(
        r"(?x)^ (?:\w+=)? (?:[\w*+]+://)? (?:[^/]*@)? [*.]*
        (?: \[(?<ipv6>[0-9a-fA-F:]+)\] | (?<host>\w(?:[\w.-]*\w)?) )"
    );
    let parts = bare_ipv6.captures(address).or_else(|| pattern.captures(address))?;
    parts.name("host").or(parts.name("ipv6")).map(|host| host.as_str())
}

/// What `host` is, unless it names nobody, as loopback, a vendor and a word like `proxy` do.
pub fn role(host: &str) -> Option<Role> {
    match host.parse() {
        Ok(IpAddr::V4(address)) => ipv4_role(address),
        Ok(IpAddr::V6(address)) if address.is_loopback() || address.is_unspecified() => None,
        Ok(IpAddr::V6(address)) if address.is_unique_local() || address.is_unicast_link_local() => {
            Some(Role::PrivateIp)
        }
        Ok(IpAddr::V6(_)) => Some(Role::PublicIp),
        Err(_) => {
            let is_port = host.chars().all(|c| c.is_ascii_digit());
            let is_public =
                is_vendor(host) || ["host.docker.internal", "host.containers.internal"].contains(&host);
            (!is_port && !is_public && !is_ordinary_word(host)).then_some(Role::Host)
        }
    }
}

fn ipv4_role(address: Ipv4Addr) -> Option<Role> {
    match address.octets() {
        // Loopback, a whole network, a cloud's metadata service, and the made-up addresses of a VPN's DNS.
        [127, ..] | [_, 0, 0, 0] | [169, 254, 169, 254] | [198, 18..=19, ..] => None,
        // VPNs share this range.
        [100, 64..=127, ..] => Some(Role::PrivateIp),
        _ if address.is_private() || address.is_link_local() => Some(Role::PrivateIp),
        _ => Some(Role::PublicIp),
    }
}

pub fn is_vendor(host: &str) -> bool {
    domains_of(&host.to_ascii_lowercase()).any(|domain| VENDORS.contains(&domain))
}

/// `host` itself, and then each domain that it lies in.
pub fn domains_of(host: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(host), |host| Some(host.split_once('.')?.1))
}

/// Whether a name with dots ends as a domain does, and not as a file or a key.
pub fn has_domain_ending(name: &str) -> bool {
    let domain =
        regex!(r"(?i)\.(?:[a-z]{2}|biz|com|corp|edu|example|gov|internal|intranet|lan|local|net|org|test)$");
    let file = regex!(r"(?i)\.(?:cc|db|gz|id|js|md|mm|py|rs|sh|so|ts)$");
    domain.is_match(name) && !file.is_match(name)
}
