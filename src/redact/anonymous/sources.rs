//! Which facts the roles of names are learnt from.

use super::Audience;
use super::names::Names;
use super::placeholders::Role;
use crate::facts::{Container, ContainerManager, Facts, HostFacts, NoEntry, Setup, YamlNode};
use crate::redact::sources::{accounts, settings};

pub fn names(facts: &Facts, audience: Audience) -> Names {
    let mut names = Names::default();
    learn_people(&mut names, facts);
    if audience == Audience::Chat {
        names.show(&facts.target.home.profile);
        facts.subject().setup.settings.jobs.iter().for_each(|job| names.show(&job.label));
    }
    facts.setups().for_each(|setup| learn_parts(&mut names, setup));
    facts.target.caller.from_host.iter().for_each(|host| learn_container(&mut names, &host.container));
    facts.options.other_containers.iter().for_each(|name| names.learn(Role::Container, name));
    let lock_holders = facts.setups().flat_map(|setup| &setup.profile_lock).map(|lock| &lock.host);
    for host in lock_holders.chain([&facts.system.host_name]) {
        names.learn_hosts(host);
        names.learn_hosts(host.split('.').next().unwrap_or(host));
    }
    for (name, values) in settings(facts).iter() {
        names.learn_setting(name, values);
    }
    for (profile, history) in &facts.histories {
        names.learn(Role::Profile, profile);
        let ids = history.conversations.iter().flat_map(|conversation| &conversation.personal_ids);
        ids.for_each(|id| names.learn(Role::Id, id.trim()));
        history.calls.iter().flat_map(|call| &call.host).for_each(|host| names.learn_hosts(host));
    }
    names
}

pub fn names_on_host(facts: &HostFacts) -> Names {
    let mut names = Names::default();
    names.learn(Role::User, &facts.user);
    names.learn_hosts(&facts.host_name);
    facts.why.container().inspect(|container| learn_container(&mut names, container));
    if let NoEntry::Several(containers) = &facts.why {
        for name in containers {
            names.learn(Role::Container, name);
        }
    }
    names
}

fn learn_container(names: &mut Names, container: &Container) {
    names.learn(Role::Container, &container.name);
    if let ContainerManager::Compose { project, service, .. } = &container.manager {
        names.learn(Role::Container, project);
        names.learn(Role::Container, service);
    }
}

fn learn_people(names: &mut Names, facts: &Facts) {
    let env = &facts.target.env;
    names.learn_home(&env.home(), &facts.target.account.name);
    for account in accounts(facts).filter(|account| !account.is_root()) {
        names.learn_home(&account.home, &account.name);
        names.learn(Role::User, &account.name);
    }
    for login in ["USER", "LOGNAME", "SUDO_USER", "USERNAME"].iter().filter_map(|name| env.get(name)) {
        names.learn(Role::User, login);
    }
}

/// The parts of Hermes that its user names.
fn learn_parts(names: &mut Names, setup: &Setup) {
    let settings = &setup.settings;
    let listed_at = |path: &[&str]| settings.node(path).map(|(node, _)| node.texts()).unwrap_or_default();
    names.learn(Role::Profile, &setup.home.profile);
    settings.keys(&["mcp_servers"]).iter().for_each(|server| names.learn(Role::Server, server));
    for plugin in [listed_at(&["plugins", "enabled"]), listed_at(&["plugins", "disabled"])].concat() {
        names.learn(Role::Plugin, plugin);
    }
    for skill in listed_at(&["skills", "disabled"]) {
        names.learn(Role::Skill, skill);
    }
    settings.jobs.iter().for_each(|job| names.learn(Role::Job, &job.label));

    let mut toolsets = listed_at(&["agent", "disabled_toolsets"]);
    if let Some((platforms, _)) = settings.node(&["platform_toolsets"]) {
        toolsets.extend(platforms.children().flat_map(YamlNode::texts));
    }
    let of_jobs = settings.jobs.iter().flat_map(|job| job.toolsets.iter().flatten());
    let offered =
        setup.tools.iter().flat_map(|tools| tools.platforms.values()).flat_map(|offer| &offer.toolsets);
    toolsets.extend(of_jobs.chain(offered).map(String::as_str));
    for toolset in toolsets {
        names.learn(Role::Toolset, toolset);
    }
}
