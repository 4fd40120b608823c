//! Gives each instance its links 1 to 4. Instances that are alike share one launch.

use std::sync::Mutex;
use std::time::Duration;

use super::experiments::setup_with_cause;
use super::likeness::{self, Likeness};
use super::setup::{Collector, SetupRequest};
use super::{side_by_side, survive};
use crate::facts::{
    BridgeError, BrowserSource, Depth, Instance, NotExamined, Part, Setup, affects_browsing,
    differing_variables,
};
use crate::hermes::config::helper_options;
use crate::hermes::{paths, route};

/// Each costs two Python interpreters and a browser.
const MOST_AT_ONCE: usize = 8;

/// The launches of earlier collections, for a run that examines one profile after another.
#[derive(Default)]
pub struct Launches(Mutex<Vec<(Likeness, Setup)>>);

/// Instances that are alike, by their places in the list.
struct Group {
    likeness: Likeness,
    members: Vec<usize>,
}

/// `instances` are in the order of their last use.
pub fn examine(collector: Collector<'_>, mut instances: Vec<Instance>, depth: Depth) -> Vec<Instance> {
    let mut groups = groups(&instances);
    for late in groups.split_off(groups.len().min(MOST_AT_ONCE)).iter().flat_map(|group| &group.members) {
        instances[*late].not_examined = Some(NotExamined::TooMany);
    }
    let setups = side_by_side(&groups, |group| examine_group(collector, &instances, group, depth));
    for (group, setups) in groups.into_iter().zip(setups) {
        if let Some(mut earlier) = collector.launches.and_then(|launches| launches.0.lock().ok()) {
            earlier.push((group.likeness, setups[0].clone()));
        }
        for (member, setup) in group.members.into_iter().zip(setups) {
            instances[member].setup = setup;
        }
    }
    // What a process that is about to end has cached is held against what the next one finds.
    let next = instances[0].setup.clone();
    for instance in instances.iter_mut().filter(|instance| instance.part == Part::Ends) {
        (instance.setup, instance.not_examined) = (next.clone(), None);
    }
    instances
}

/// In each group, an instance that serves comes before one that stands by.
fn groups(instances: &[Instance]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (at, instance) in instances.iter().enumerate() {
        if instance.not_examined.is_some() || instance.part == Part::Ends {
            continue;
        }
        let likeness = Likeness::of(instance);
        let fits = |group: &&mut Group| {
            group.likeness == likeness
                && has_same_install(&instances[group.members[0]].setup, &instance.setup)
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.members.push(at),
            None => groups.push(Group { likeness, members: vec![at] }),
        }
    }
    for group in &mut groups {
        group.members.sort_by_key(|&at| instances[at].part != Part::Serves);
    }
    groups
}

/// The first member is launched. Each other gets a launch only if that one does not speak for it.
fn examine_group(
    collector: Collector<'_>,
    instances: &[Instance],
    group: &Group,
    depth: Depth,
) -> Vec<Setup> {
    let members: Vec<_> = group.members.iter().map(|&at| &instances[at]).collect();
    let platforms: Vec<_> = members.iter().flat_map(|member| member.platforms.clone()).collect();
    let launch = |instance: &Instance, has_extras: bool| {
        log::debug!("launching for {}", instance.home().path.display());
        let collector = if has_extras { collector } else { collector.without_extras() };
        let request = SetupRequest { platforms: platforms.clone(), ..SetupRequest::of(instance) };
        survive(|| setup_with_cause(collector, &request, depth))
            .unwrap_or_else(|| Setup { answers: Err(BridgeError::Crashed), ..instance.setup.clone() })
    };
    // The drills and a paid session are for the subject alone.
    let has_subject = group.members.contains(&0);
    let first = match earlier_launch(collector, &group.likeness, members[0], &platforms) {
        Some(earlier) => shared(&earlier, members[0]),
        None => launch(members[0], has_subject),
    };
    let is_paid = has_subject && collector.options.allow_paid && first.route.backend.provider().is_some();
    let others = side_by_side(&group.members[1..], |&at| {
        let other = &instances[at];
        let is_same_profile = other.home().path == first.home.path;
        if speaks_for(&first, other) || is_same_profile && (is_paid || is_twin(members[0], other)) {
            shared(&first, other)
        } else {
            launch(other, at == 0)
        }
    });
    [vec![first], others].concat()
}

fn earlier_launch(
    collector: Collector<'_>,
    likeness: &Likeness,
    instance: &Instance,
    platforms: &[String],
) -> Option<Setup> {
    let earlier = collector.launches?.0.lock().ok()?;
    let fits = |(known, setup): &&(Likeness, Setup)| {
        known == likeness
            && has_same_install(setup, &instance.setup)
            && speaks_for(setup, instance)
            && platforms.iter().all(|name| setup.platforms().any(|(asked, _)| asked == name))
    };
    earlier.iter().find(fits).map(|(_, setup)| setup.clone())
}

fn has_same_install(a: &Setup, b: &Setup) -> bool {
    matches!((&a.install, &b.install), (Ok(a), Ok(b)) if a.is_same(b))
}

/// Only a launch that went well speaks for another instance. A failure is explained by comparing the two.
fn speaks_for(proof: &Setup, other: &Instance) -> bool {
    let is_answered = proof.answers.is_ok() && proof.tools.is_ok();
    let has_worked = proof.loaded_a_page() || proof.depth < Depth::Pages && proof.offers_builtin();
    // Only the local browser needs no key, and so is the same for every profile.
    let is_same_account =
        proof.home.path == other.home().path || proof.route.kind().browser == BrowserSource::Checked;
    is_answered
        && has_worked
        && is_same_account
        && likeness::has_same_harness(proof, &other.setup)
        && likeness::covers(&proof.restrictions, &other.setup.restrictions)
}

/// Whether the two differ in nothing at all that a comparison could show.
fn is_twin(a: &Instance, b: &Instance) -> bool {
    let is_restricted = |instance: &Instance| {
        instance.setup.restrictions.matter() || instance.setup.restrictions.lacks_callers_limits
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
    let is_hermes_s = |name: &str| name != "PATH" && affects_browsing(name) || name.starts_with('\u{feff}');
    settings.env.extend(proof.settings.env.texts().filter(|(name, _)| is_hermes_s(name)));
    let mut setup = Setup {
        proved_by: if is_same_profile { proof.proved_by.clone() } else { Some(proof.home.profile.clone()) },
        route: route::resolve(&settings, proof.answers.as_ref().ok(), proof.generation),
        helper_options: helper_options::read(&settings, restrictions.working_folder.as_deref()),
        times: if is_same_profile { proof.times } else { [Duration::ZERO; 4] },
        home,
        launch_home,
        install,
        restrictions,
        settings,
        ..proof.clone()
    };
    setup.route.is_observed = proof.route.is_observed;
    let named_by = setup.browser.named_by.take();
    setup.browser.named_by =
        named_by.map(|setting| setup.settings.variable(&setting.name).unwrap_or(setting));
    setup.unusable_paths = paths::unusable(&setup, SetupRequest::of(instance).service, instance.is_next());
    setup
}
