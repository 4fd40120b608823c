//! Gives each instance its links 1 to 4. Instances that are alike share one launch.

use std::sync::Mutex;

use super::collector::Collector;
use super::launch_key::{self, LaunchKey};
use super::probe::Probe;
use super::threads::{catch_panic, parallel_map};
use super::turns;
use crate::facts::{
    BridgeError, BrowserSource, Depth, Instance, LinkTimes, NotExamined, Relevance, Setup, Tasks,
    affects_browsing, differing_variables, serving_place,
};
use crate::hermes::config::helper_options;
use crate::hermes::{paths, route};

/// Each costs two Python interpreters and a browser.
const MOST_AT_ONCE: usize = 8;

/// The launches of earlier collections, for a run that examines one profile after another.
#[derive(Default)]
pub struct Launches(Mutex<Vec<(LaunchKey, Setup)>>);

pub struct LaunchPlan<'a> {
    pub depth: Depth,
    /// They are done once, by the instance that serves.
    pub tasks: Tasks,
    pub earlier: Option<&'a Launches>,
}

/// Instances that are alike, by their places in the list.
struct Group {
    key: LaunchKey,
    members: Vec<usize>,
}

/// `instances` are in the order of their last use.
pub fn examine(
    collector: Collector<'_>,
    mut instances: Vec<Instance>,
    plan: &LaunchPlan<'_>,
) -> Vec<Instance> {
    let mut groups = groups(&instances);
    for late in groups.split_off(groups.len().min(MOST_AT_ONCE)).iter().flat_map(|group| &group.members) {
        instances[*late].not_examined = Some(NotExamined::TooMany);
    }
    let setups = parallel_map(&groups, |group| examine_group(collector, &instances, group, plan));
    for (group, setups) in groups.into_iter().zip(setups) {
        if let Some(mut earlier) = plan.earlier.and_then(|launches| launches.0.lock().ok()) {
            earlier.push((group.key, setups[0].clone()));
        }
        for (member, setup) in group.members.into_iter().zip(setups) {
            instances[member].setup = setup;
        }
    }
    // For --preflight, the old gateway's cache is compared with a probe of the new one.
    let next = instances[0].setup.clone();
    for instance in instances.iter_mut().filter(|instance| instance.relevance == Relevance::ReplacedByRestart)
    {
        (instance.setup, instance.not_examined) = (next.clone(), None);
    }
    instances
}

/// In each group, an instance that serves comes before one that stands by.
fn groups(instances: &[Instance]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (at, instance) in instances.iter().enumerate() {
        if instance.not_examined.is_some() || instance.relevance == Relevance::ReplacedByRestart {
            continue;
        }
        let key = LaunchKey::of(instance);
        let fits = |group: &&mut Group| {
            group.key == key && has_same_install(&instances[group.members[0]].setup, &instance.setup)
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.members.push(at),
            None => groups.push(Group { key, members: vec![at] }),
        }
    }
    let serving = serving_place(instances);
    for group in &mut groups {
        group.members.sort_by_key(|&at| (at != serving, instances[at].relevance != Relevance::Serving));
    }
    groups
}

/// The first member is launched. Each other gets a launch only if that one does not speak for it.
fn examine_group(
    collector: Collector<'_>,
    instances: &[Instance],
    group: &Group,
    plan: &LaunchPlan<'_>,
) -> Vec<Setup> {
    let members: Vec<_> = group.members.iter().map(|&at| &instances[at]).collect();
    let platforms: Vec<_> = members.iter().flat_map(|member| member.platforms.clone()).collect();
    let launch = |at: usize| {
        let instance = Instance { platforms: platforms.clone(), ..instances[at].clone() };
        if at == serving_place(instances) {
            probe(collector, instance, plan.tasks.clone(), plan.depth)
        } else {
            probe(collector.quiet(), instance, Tasks::default(), plan.depth)
        }
    };
    let first = match plan.earlier.and_then(|earlier| earlier.find(&group.key, members[0], &platforms)) {
        Some(earlier) => shared(&earlier, members[0]),
        None => launch(group.members[0]),
    };
    let is_paid = first.tasks.may_pay && first.route.backend.provider().is_some();
    let others = parallel_map(&group.members[1..], |&at| {
        let other = &instances[at];
        let is_same_profile = other.home().path == first.home.path;
        if can_reuse_for(&first, other)
            || is_same_profile && (is_paid || has_identical_environment(members[0], other))
        {
            shared(&first, other)
        } else {
            launch(at)
        }
    });
    [vec![first], others].concat()
}

fn probe(collector: Collector<'_>, mut instance: Instance, tasks: Tasks, depth: Depth) -> Setup {
    log::debug!("launching for {}", instance.home().path.display());
    let Some(setup) = catch_panic(|| Probe::new(&instance, tasks).examine(collector, depth)) else {
        return Setup { answers: Err(BridgeError::Crashed), ..instance.setup };
    };
    instance.setup = setup;
    let turns_with = catch_panic(|| turns::with_other_settings(collector, &instance)).unwrap_or_default();
    if let Some(Ok(page_load)) = &mut instance.setup.launch.page_load {
        page_load.drills.turns_with = turns_with;
    }
    instance.setup
}

impl Launches {
    fn find(&self, key: &LaunchKey, instance: &Instance, platforms: &[String]) -> Option<Setup> {
        let fits = |(known, setup): &&(LaunchKey, Setup)| {
            known == key
                && has_same_install(setup, &instance.setup)
                && can_reuse_for(setup, instance)
                && platforms.iter().all(|name| setup.platforms().any(|(asked, _)| asked == name))
        };
        self.0.lock().ok()?.iter().find(fits).map(|(_, setup)| setup.clone())
    }
}

fn has_same_install(a: &Setup, b: &Setup) -> bool {
    matches!((&a.install, &b.install), (Ok(a), Ok(b)) if a.is_same(b))
}

/// Only a launch that went well speaks for another instance. A failure is explained by comparing the two.
fn can_reuse_for(proof: &Setup, other: &Instance) -> bool {
    let is_answered = proof.answers.is_ok() && proof.tools.is_ok();
    let has_worked = proof.loaded_a_page() || proof.depth < Depth::Pages && proof.offers_builtin();
    // Only the local browser needs no key, and so is the same for every profile.
    let is_same_account =
        proof.home.path == other.home().path || proof.route.kind().browser == BrowserSource::Checked;
    is_answered
        && has_worked
        && is_same_account
        && launch_key::has_same_harness(proof, &other.setup)
        && launch_key::covers(&proof.restrictions, &other.setup.restrictions)
}

/// Whether the two differ in nothing at all that a comparison could show.
fn has_identical_environment(a: &Instance, b: &Instance) -> bool {
    let is_restricted = |instance: &Instance| {
        instance.setup.restrictions.affect_launch() || instance.setup.restrictions.lacks_callers_limits
    };
    a.setup.launch_home.path == b.setup.launch_home.path
        && !is_restricted(a)
        && !is_restricted(b)
        && differing_variables(&a.setup.settings.env, &b.setup.settings.env).is_empty()
}

/// Keeps Hermes's answers and the launch, and cites the instance's own files.
fn shared(proof: &Setup, instance: &Instance) -> Setup {
    let Setup { home, launch_home, install, restrictions, mut settings, .. } = instance.setup.clone();
    let is_same_profile = home.path == proof.home.path;
    // Hermes sets some variables as it starts, and some releases misread the first line of `.env`.
    let is_set_by_hermes =
        |name: &str| name != "PATH" && affects_browsing(name) || name.starts_with('\u{feff}');
    settings.env.extend(proof.settings.env.texts().filter(|(name, _)| is_set_by_hermes(name)));
    let mut setup = Setup {
        proved_by: if is_same_profile { proof.proved_by.clone() } else { Some(proof.home.profile.clone()) },
        route: route::resolve(&settings, proof.answers.as_ref().ok(), proof.generation),
        times: if is_same_profile { proof.times } else { LinkTimes::default() },
        home,
        launch_home,
        install,
        restrictions,
        settings,
        ..proof.clone()
    };
    setup.helper_options = helper_options::read(&setup);
    setup.route.is_observed = proof.route.is_observed;
    let named_by = setup.browser.named_by.take();
    setup.browser.named_by =
        named_by.map(|setting| setup.settings.variable(&setting.name).unwrap_or(setting));
    setup.unusable_paths = paths::unusable(&setup, instance.supervisor(), instance.is_next());
    setup
}
