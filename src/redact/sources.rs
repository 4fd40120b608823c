//! Which facts the secrets are learnt from.

use super::secrets::Secrets;
use super::settings::SettingList;
use crate::facts::{Account, Cloud, Facts, Remote, Setup};

pub fn secrets(facts: &Facts) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, values) in settings(facts).iter() {
        secrets.learn_setting(name, values);
    }
    for account in accounts(facts) {
        secrets.allow_word(&account.name);
        secrets.allow_path(&account.home.to_string_lossy());
    }
    secrets.allow_path(&facts.target.home.path.to_string_lossy());
    secrets
}

pub fn accounts(facts: &Facts) -> impl Iterator<Item = &Account> {
    let target = &facts.target;
    let services = facts.instances.iter().flat_map(|instance| &instance.service);
    [&target.account, &target.caller.account].into_iter().chain(services.map(|service| &service.account))
}

pub fn settings(facts: &Facts) -> SettingList {
    let mut list = SettingList::default();
    facts.setups().for_each(|setup| add_setup(&mut list, setup));
    for instance in &facts.instances {
        list.add_all(instance.env.texts());
        list.add_all(instance.service.iter().flat_map(|service| service.env.texts()));
    }
    list.add_all(facts.target.env.texts());
    if let Some(host) = &facts.target.caller.from_host {
        list.add_all(host.container.variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    }
    let memories = facts.instances.iter().filter_map(|instance| instance.running()?.memory.as_ref().ok());
    let kept = memories.flat_map(|memory| memory.kept.values());
    for url in kept
        .flat_map(|kept| &kept.connected)
        .chain(facts.options.visit.iter().flat_map(|request| &request.urls))
    {
        list.add("url", url);
    }
    list
}

fn add_setup(list: &mut SettingList, setup: &Setup) {
    let settings = &setup.settings;
    list.add_all(settings.env.texts().chain(settings.inherited.texts()));
    for layer in [&settings.own, &settings.managed] {
        list.add_yaml("", &layer.config.root);
        // A value that a later line replaced may still be in an old process's output.
        for entry in &layer.dotenv.entries {
            list.add(&entry.name, entry.value.as_deref().unwrap_or_default());
        }
    }
    list.add_json("", &settings.auth);
    for (key, value) in setup.helper_options.files.iter().flat_map(|file| &file.options) {
        list.add_json(key, value);
    }
    if let Some(provider) = setup.route.backend.provider() {
        list.add("token", provider.managed_token.as_deref().unwrap_or_default());
    }
    if let Some(Remote::Cloud(Cloud { session_url: Some(url), .. })) = &setup.launch.remote {
        list.add("url", url);
    }
    for launch in setup.mcp.iter().flat_map(|route| &route.launch) {
        launch.env.iter().chain(&launch.headers).for_each(|(name, value)| list.add(name, value));
        list.add_arguments(launch.args.iter().map(String::as_str));
        list.add("url", launch.url.as_deref().unwrap_or_default());
    }
}
