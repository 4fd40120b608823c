//! Finds hosts in settings, and decides which of them say something about the user.

use std::net::Ipv4Addr;

use url::Host;

use super::vocabulary::is_ordinary_word;

const VENDORS: [&str; 5] =
    ["googlesource.com", "browserbase.com", "browser-use.com", "firecrawl.dev", "nousresearch.com"];

/// The hosts in a list such as `NO_PROXY`. An item may be a URL, `host:port`, `*.domain` or a network.
pub fn in_list(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';', ' ', '\n']).take_while(|item| !item.starts_with("--")).filter_map(in_address)
}

fn in_address(address: &str) -> Option<&str> {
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

/// Whether `host` could identify a person or a company. Loopback, vendors and words like `proxy` cannot.
pub fn is_identifying(host: &str) -> bool {
    if host.chars().all(|c| c.is_ascii_digit()) {
        return false;
    }
    let bracketed = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    match Host::parse(&bracketed) {
        Ok(Host::Ipv4(address)) => !address.is_loopback() && !address.is_unspecified(),
        Ok(Host::Ipv6(address)) => !address.is_loopback() && !address.is_unspecified(),
        Ok(Host::Domain(domain)) => {
            let is_public = VENDORS.iter().chain(&["localhost"]).any(|public| is_within(&domain, public));
            let is_word = !domain.contains('.') && is_ordinary_word(&domain);
            !is_public && !is_word
        }
        Err(_) => true,
    }
}

/// Whether `host` is `domain` or one of its subdomains.
pub fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

/// Whether `text` is an address of a private network, or of a VPN in the shared range 100.64.0.0/10.
pub fn is_private_address(text: &str) -> bool {
    text.parse::<Ipv4Addr>()
        .is_ok_and(|address| address.is_private() || matches!(address.octets(), [100, 64..=127, ..]))
}
