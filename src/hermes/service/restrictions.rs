//! A unit's hardening directives, as rules that the doctor can apply to its own launch.

use crate::facts::{Restrictions, Rule, Service, Setting};
use crate::sys::os;

const NAMESPACES: [&str; 7] = ["cgroup", "ipc", "mnt", "net", "pid", "user", "uts"];
/// The socket families that Hermes, the helper and Chromium use.
const FAMILIES: [&str; 4] = ["AF_UNIX", "AF_INET", "AF_INET6", "AF_NETLINK"];
const LIMITS: [&str; 5] = ["LimitNOFILE", "LimitNPROC", "LimitAS", "LimitDATA", "LimitFSIZE"];
const UNTESTED: [&str; 4] = ["PrivateNetwork", "IPAddressDeny", "RootDirectory", "RootImage"];

/// What the next process of the service would have.
pub fn of_unit(service: &Service) -> Restrictions {
    let limits = LIMITS.iter().filter_map(|name| {
        let directive = service.directive(name)?;
        Some((Rule::Limit((*name).to_owned(), limit(&directive.value)?), directive.clone()))
    });
    let privileges =
        service.directive("NoNewPrivileges").map(|directive| (Rule::NoNewPrivileges, directive.clone()));
    let folder = service.directive("WorkingDirectory").map(|folder| service.env.expand_home(&folder.value));
    Restrictions {
        rules: limits.chain(privileges).chain(filters(service)).collect(),
        untested: untested(service),
        working_folder: folder,
        lacks_callers_limits: !os::tight_limits().is_empty(),
        ..Restrictions::default()
    }
}

/// What a running process has. The kernel shows most of it, and the service names the directives.
pub fn of_process(pid: i32, service: Option<&Service>) -> Restrictions {
    let (mut restrictions, has_filter) = os::restrictions_of(pid);
    let Some(service) = service else { return restrictions };
    for (_, setting) in &mut restrictions.rules {
        if let Some(directive) = service.directive(&setting.name) {
            setting.clone_from(directive);
        }
    }
    if has_filter {
        restrictions.rules.extend(filters(service));
    }
    Restrictions { untested: untested(service), ..restrictions }
}

fn untested(service: &Service) -> Vec<Setting> {
    let unexpanded = system_calls(service).is_none().then_some("SystemCallFilter");
    UNTESTED.into_iter().chain(unexpanded).filter_map(|name| service.directive(name).cloned()).collect()
}

/// The directives that systemd enforces with seccomp.
fn filters(service: &Service) -> Vec<(Rule, Setting)> {
    let allowed_families = allowed(service, "RestrictAddressFamilies", &FAMILIES);
    let denied = FAMILIES.map(str::to_owned).into_iter().filter(|family| !allowed_families.contains(family));
    let rules = [
        ("RestrictNamespaces", Some(Rule::Namespaces(allowed(service, "RestrictNamespaces", &NAMESPACES)))),
        ("MemoryDenyWriteExecute", Some(Rule::NoWritableCode)),
        ("RestrictAddressFamilies", Some(Rule::DeniedFamilies(denied.collect()))),
        ("SystemCallFilter", system_calls(service)),
    ];
    rules.into_iter().filter_map(|(name, rule)| Some((rule?, service.directive(name)?.clone()))).collect()
}

/// Which of `all` a directive allows. Its lines add to each other, and one that starts with `~` takes away.
fn allowed(service: &Service, name: &str, all: &[&str]) -> Vec<String> {
    let lines = service.lines(name);
    let is_allowed = |item: &&&str| {
        let at_first = lines.first().is_none_or(|line| line.value.starts_with('~'));
        lines.iter().fold(at_first, |allowed, line| {
            let is_listed = line.value.trim_start_matches('~').split_whitespace().any(|word| word == **item);
            if is_listed { !line.value.starts_with('~') } else { allowed }
        })
    };
    all.iter().filter(is_allowed).map(|item| (*item).to_owned()).collect()
}

/// Only systemd itself can expand groups such as `@system-service`.
fn system_calls(service: &Service) -> Option<Rule> {
    let expanded = service.state.as_ref()?.system_calls.as_ref()?;
    let names = expanded.trim_start_matches('~').split_whitespace();
    Some(Rule::SystemCalls {
        names: names.filter_map(|call| call.split(':').next()).map(str::to_owned).collect(),
        is_deny_list: expanded.starts_with('~'),
        returns_error: service.directive("SystemCallErrorNumber").is_some_and(|error| error.value != "kill"),
    })
}

/// The hard limit in `512M` or `1024:4096`. `None` for `infinity`.
fn limit(value: &str) -> Option<u64> {
    let hard = value.rsplit(':').next()?;
    let digits = hard.trim_end_matches(char::is_alphabetic);
    let power = ["", "K", "M", "G", "T"].iter().position(|unit| *unit == &hard[digits.len()..])?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(lines: &[(&str, &str)]) -> Vec<Rule> {
        let directive = |&(name, value): &(&str, &str)| Setting {
            name: name.into(),
            value: value.into(),
            ..Setting::default()
        };
        let service = Service { directives: lines.iter().map(directive).collect(), ..Service::default() };
        of_unit(&service).rules.into_iter().map(|(rule, _)| rule).collect()
    }

    #[test]
    fn lists_allow_deny_and_add_up() {
        let namespaces = |names: &[&str]| [Rule::Namespaces(names.iter().map(|&name| name.into()).collect())];
        assert_eq!(rules(&[("RestrictNamespaces", "yes")]), namespaces(&[]));
        assert_eq!(
            rules(&[("RestrictNamespaces", "user pid"), ("RestrictNamespaces", "~pid")]),
            namespaces(&["user"])
        );
        assert_eq!(
            rules(&[("RestrictNamespaces", "~cgroup ipc mnt uts")]),
            namespaces(&["net", "pid", "user"])
        );
        assert_eq!(rules(&[("RestrictNamespaces", "yes"), ("RestrictNamespaces", "")]), []);
        assert_eq!(
            rules(&[("RestrictAddressFamilies", "AF_INET AF_INET6")]),
            [Rule::DeniedFamilies(vec!["AF_UNIX".into(), "AF_NETLINK".into()])]
        );
    }

    #[test]
    fn limits_have_units_and_a_hard_part() {
        assert_eq!(["2G", "64:128", "infinity", "1X"].map(limit), [Some(2 << 30), Some(128), None, None]);
    }
}
