//! E-mail addresses, URLs, hosts, IP addresses and the issuers of certificates, known by their shape.

use std::net::IpAddr;
use std::ops::Range;

use super::draft::{Draft, split};
use super::hosts;
use super::names::Names;
use super::placeholders::Role;
use super::public::Vocabulary;
use crate::redact::MASK;
use crate::redact::shapes::shift;

/// The parts of an address that a protocol fixes.
const ENDPOINTS: [&str; 17] = [
    MASK,
    "api",
    "browser",
    "cdp",
    "devtools",
    "health",
    "json",
    "list",
    "mcp",
    "page",
    "proxy.pac",
    "sessions",
    "sse",
    "tabs",
    "v1",
    "version",
    "wpad.dat",
];

pub fn hide_emails(draft: &mut Draft<'_>) {
    // Instances of systemd units and versions of packages are written with an `@` too.
    let look_alike = regex!(r"\.(?:service|socket|scope|slice|timer|target)$|@[0-9]+\.[0-9]");
    for address in regex!(r"\w[\w.+%-]*@(?:[\w-]+\.)+[A-Za-z]{2,}").find_iter(draft.text) {
        if !look_alike.is_match(address.as_str()) {
            draft.hide(address.range(), Role::Email);
        }
    }
}

/// A URL keeps its scheme, its port and the depth of its path.
pub fn hide_urls(draft: &mut Draft<'_>) {
    let pattern = regex!(
        r#"(?x) \w:// (?:[^/\s@]+@)? (?: \[(?<ipv6>[0-9a-fA-F:.]+)\] | (?<host>[\w.-]*\w) ) (?::[0-9]+)?
        (?<rest> [/?\#] (?: [^\s"'`<>,] | ,[^\s"'`<>,-] )* )?"#
    );
    for parts in pattern.captures_iter(draft.text) {
        let Some(host) = parts.name("host").or(parts.name("ipv6")) else { continue };
        hide_host(draft, host.range());
        let Some(rest) = parts.name("rest") else { continue };
        let rest = rest.start()..rest.start() + rest.as_str().trim_end_matches(['.', ':', ';', ')']).len();
        if hosts::is_vendor(host.as_str()) {
            draft.hide_words(rest, Vocabulary::Prose, Role::Path);
        } else {
            hide_after_host(draft, rest);
        }
    }
}

fn hide_after_host(draft: &mut Draft<'_>, range: Range<usize>) {
    for part in split(draft.text, range, &['/', '?', '&', '#', '=']) {
        let text = &draft.text[part.clone()];
        let is_parameter = draft.text[part.end..].starts_with('=') && Vocabulary::Prose.has_all(text);
        if is_parameter || ENDPOINTS.contains(&text) {
            draft.keep(part);
            continue;
        }
        let ending = regex!(r"\.(?:aspx?|csv|html?|js|json|pac|pdf|php|png|xml|zip)$").find(text);
        draft.hide(ending.map_or(part.clone(), |ending| part.start..part.start + ending.start()), Role::Path);
    }
}

/// Hosts and IP addresses that stand outside a URL, as in a switch or an error.
pub fn hide_hosts(draft: &mut Draft<'_>, names: &Names) {
    let text = draft.text;
    for ipv6 in regex!(r"[\w:]*:[\w:]*:[\w:]*\w").find_iter(text) {
        if ipv6.as_str().parse::<IpAddr>().is_ok() {
            hide_host(draft, ipv6.range());
        }
    }
    for name in regex!(r"\w[\w-]*(?:\.[\w-]*\w)+").find_iter(text) {
        if hosts::has_domain_ending(name.as_str()) || names.has_domain_of(name.as_str()) {
            hide_host(draft, name.range());
        }
        let ipv4 = regex!(r"(?:^|[^0-9.])((?:[0-9]{1,3}\.){3}[0-9]{1,3})(?:$|[^0-9.])");
        let is_version = regex!(r"(?:Chrom(?:e|ium)|Linux|version)[ /]$").is_match(&text[..name.start()]);
        for address in ipv4.captures_iter(name.as_str()).filter_map(|parts| parts.get(1)) {
            if !is_version && address.as_str().parse::<IpAddr>().is_ok() {
                hide_host(draft, shift(address.range(), name.start()));
            }
        }
    }
}

fn hide_host(draft: &mut Draft<'_>, range: Range<usize>) {
    if let Some(role) = hosts::role(&draft.text[range.clone()]) {
        draft.hide(range, role);
    }
}

/// The fields of a name such as `CN=Example CA,O=Example`.
pub fn hide_issuers(draft: &mut Draft<'_>) {
    let pattern = regex!(r#"\b(?:CN|DC|L|O|OU|ST|STREET)=((?:\\.|\.[^\s,]|[^.,/\\\n"`])+)"#);
    for value in pattern.captures_iter(draft.text).filter_map(|parts| parts.get(1)) {
        if !Vocabulary::Names.has_all(value.as_str()) {
            draft.hide(value.range(), Role::Issuer);
        }
    }
}
