//! The steps that `fix` offers although no link is broken by their absence: to install the plugin, or update it.

use super::planner::Planner;
use crate::facts::{Facts, Instance, PLUGIN_NAME};
use crate::report::{Change, Class, Code, Finding, Remedy, Report, Scope, Status};

/// What the plugin heals.
const STALE: [Code; 5] = [
    Code::GatewayStaleBrowserCheck,
    Code::GatewayStaleToolList,
    Code::GatewayStaleHelper,
    Code::GatewayMaybeStale,
    Code::ConversationLacksTools,
];

/// The update of an old copy, and an install for each profile that has a stale process and has not decided.
pub fn offers(facts: &Facts, report: &Report) -> Vec<Remedy> {
    let mut offers = Vec::new();
    let subject = facts.subject();
    if subject.setup.settings.loads_outdated_plugin() {
        offers.push(update(Planner::new(&facts.target.caller, &facts.system, subject)));
    }
    for instance in facts.instances.iter().filter(|instance| could_use_plugin(instance, report)) {
        let offer = offer(Planner::new(&facts.target.caller, &facts.system, instance));
        if !offers.contains(&offer) {
            offers.push(offer);
        }
    }
    offers
}

fn could_use_plugin(instance: &Instance, report: &Report) -> bool {
    let (settings, profile) = (&instance.setup.settings, &instance.home().profile);
    let is_stale = |finding: &Finding| {
        let owner = finding.subject.profile.as_ref().unwrap_or(&report.hermes.profile);
        STALE.contains(&finding.code) && finding.weight() > Status::Warn && owner == profile
    };
    let is_decided = ["enabled", "disabled"].iter().any(|list| settings.lists_plugin(list, PLUGIN_NAME));
    instance.running().is_some()
        && report.findings().any(is_stale)
        && !is_decided
        && !settings.isolates_plugins()
}

fn offer(planner: Planner<'_>) -> Remedy {
    let summary = "If you like, install the plugin. It heals a stale Hermes by itself, so that this needs no \
                   restart again. A gateway of Hermes 0.21 or later takes it while it runs.";
    install(planner, summary, Class::Unsafe)
}

/// It is safe, because the user has chosen the plugin, and only an idle gateway is asked to load it.
pub fn update(planner: Planner<'_>) -> Remedy {
    install(planner, "Update the plugin.", Class::Safe)
}

fn install(planner: Planner<'_>, summary: &str, class: Class) -> Remedy {
    let home = &planner.setup.home;
    let change =
        Change::InstallPlugin { home: home.root.display().to_string(), profile: home.profile.clone() };
    Remedy { actions: vec![planner.as_owner(change, class)], ..Remedy::new(Scope::Config, summary) }
}
