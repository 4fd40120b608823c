//! Proxies: one that the browser cannot use, and one that takes Hermes's calls to this machine's own services.

use super::failure;
use crate::diagnose::context::Context;
use crate::facts::{Exemption, PageLoad, ProxyAnswer, ProxyCheck, Setting, switch_value};
use crate::report::{Action, Class, Code, Finding, Scope, Status, recognise};

const HELPER_PROXY_VARIABLE: &str = "AGENT_BROWSER_PROXY";

/// A launch that failed, and that worked once the proxy was not used for these hosts.
pub fn in_the_way(context: Context<'_>, Exemption { proxy, hosts }: &Exemption) -> Finding {
    let setup = context.setup;
    Code::LaunchProxyInTheWay
        .fail(format!(
            "Hermes sends its calls to the browser through {}, and that proxy cannot reach it.",
            proxy.name
        ))
        .brief(format!("{} is in the way", proxy.name))
        .settings([proxy])
        .settings(&setup.settings.variable("NO_PROXY"))
        .remedy(Scope::Config, format!("Add {hosts} to NO_PROXY. Real sites still go through the proxy."))
        .with_actions(context.planner.exempt_from_proxy(hosts))
}

pub(super) fn of_browser(context: Context<'_>, page_load: &PageLoad) -> Option<Finding> {
    let ProxyCheck { address, result, correction } = page_load.proxy.as_ref()?;
    let in_switches = context.setup.switches().filter(|switches| switches.value.contains("--proxy-server"));
    let setting = in_switches.as_ref().or(context.setup.helper_options.proxy.as_ref());
    let finding = match result {
        Err(error) if recognise(&error.to_string()) == Some(Code::LaunchProxyUnsupported) => {
            unsupported(context, address, correction.as_deref(), setting).evidence("the browser", error)
        }
        Ok(answer) => reachable(address, *answer, page_load),
        Err(error) => {
            let bypass_list =
                switch_value(&page_load.command_line, "--proxy-bypass-list=").unwrap_or_default();
            let is_unused = bypass_list.split([',', ';']).any(|host| host == "*")
                || page_load.visits.iter().any(|visit| visit.status().is_some());
            let removal = match &in_switches {
                Some(switches) => vec![failure::without_switches(context, switches, |switch| {
                    switch.starts_with("--proxy-server")
                })],
                None => setting.map(|setting| remove_proxy(context, setting)).unwrap_or_default(),
            };
            Code::LaunchProxyDead
                .with(
                    if is_unused { Status::Warn } else { Status::Fail },
                    format!("The browser's proxy {address} does not work, so only local pages load."),
                )
                .brief("its proxy does not work")
                .evidence(address, error)
                .with_actions(removal)
        }
    };
    Some(finding.settings(setting).evidence("the browser's proxy", address))
}

fn reachable(address: &str, answer: ProxyAnswer, page_load: &PageLoad) -> Finding {
    let uses = |what: &str| format!("The browser uses the proxy {address}, which {what}.");
    let in_doubt = |what: &str| {
        let finding = Code::LaunchProxy.unknown(uses(what)).brief("its proxy was not seen to work");
        finding.remedy(Scope::Diagnosis, "Run the doctor with --url and a site that the bot needs.")
    };
    match answer {
        ProxyAnswer::Forwards => Code::LaunchProxy.info(uses("fetched the doctor's page")),
        // The visit has a finding of its own, which tells more.
        _ if !page_load.visits.is_empty() => Code::LaunchProxy.info(uses("can be reached")),
        ProxyAnswer::Listens => {
            Code::LaunchProxy.info(uses("can be reached. Only --url can show that sites load"))
        }
        ProxyAnswer::Refuses => in_doubt("refused each of the doctor's requests with HTTP 403"),
        ProxyAnswer::NotFinished => in_doubt("had not answered when the doctor's time ran out"),
    }
}

/// One proxy is often named by several variables, and the helper would take the next.
fn remove_proxy(context: Context<'_>, setting: &Setting) -> Vec<Action> {
    let settings = &context.setup.settings;
    let names =
        settings.env.texts().map(|(name, _)| name).filter(|name| name.to_uppercase().ends_with("_PROXY"));
    let twins = names
        .filter_map(|name| settings.variable(name))
        .filter(|other| other.value == setting.value && other != setting);
    [setting.clone()]
        .into_iter()
        .chain(twins)
        .filter_map(|setting| context.planner.remove(&setting))
        .collect()
}

/// `correction` is a scheme with which the browser did accept the same proxy.
fn unsupported(
    context: Context<'_>,
    address: &str,
    correction: Option<&str>,
    setting: Option<&Setting>,
) -> Finding {
    let name = setting.map_or("The proxy", |setting| &setting.name);
    let scheme = address.split_once("://").map_or(address, |(scheme, _)| scheme);
    let finding = Code::LaunchProxyUnsupported
        .fail(format!(
            "{name} is written with {scheme}, which the browser does not know. Only local pages load."
        ))
        .brief("it cannot use its proxy");
    let Some((correction, setting)) = correction.zip(setting) else { return finding };

    let written = context.setup.settings.as_written(setting);
    let corrected = written.replacen(&format!("{scheme}://"), &format!("{correction}://"), 1);
    // Other programs read the general variables too, and the scheme decides where they look up names.
    let is_general = setting.name.to_uppercase().ends_with("_PROXY") && setting.name != HELPER_PROXY_VARIABLE;
    // A `${NAME}` can stay only in the value that has it.
    let (place, action) =
        if is_general && !written.contains("${") && context.setup.generation.uses_agent_browser {
            (
                HELPER_PROXY_VARIABLE,
                Some(context.planner.set_variable(HELPER_PROXY_VARIABLE, &corrected, Class::Unsafe)),
            )
        } else {
            (name, context.planner.change(setting, &corrected, Class::Unsafe))
        };
    finding
        .evidence("experiment", format!("the browser accepts the same proxy as {correction}://"))
        .remedy(Scope::Config, format!("Give the browser the same proxy as {correction}://, in {place}."))
        .with_actions(if corrected == written { None } else { action })
}
