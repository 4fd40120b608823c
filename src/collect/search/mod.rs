//! Finds the cause of a failure by experiment, starting from a launch that works. No signature is needed.
//!
//! 1. The launch is repeated as it is.
//! 2. It is tried clean, without any setting of the user's.
//! 3. If that works, the differences are bisected, and each culprit is opened up into its parts.
//! 4. If not, the programs are swapped, and then tried alone.

mod bisect;
mod runner;
mod suspects;

use self::bisect::{Bisection, Confirmation, bisect, confirm, without_needless};
use self::runner::Runner;
use self::suspects::{Likelihood, Suspects};
use super::collector::Collector;
use super::overrides;
use super::probe::Probe;
use crate::facts::{
    BrowserSource, Conclusion, Depth, Facts, Goal, Instance, Outcome, Override, PartsAlone, Remainder,
    Search, Setup, differing_variables,
};
use crate::hermes::helper;
use crate::routes::local;

/// A launch that fails half of the time by chance passes this many rounds once in 64 tries.
const ROUNDS: usize = 3;

/// Adds a search to each of the `failed` instances, which are given by their places in `facts`.
pub fn explain(collector: Collector<'_>, facts: &mut Facts, failed: &[(usize, Goal)]) {
    for (at, goal) in failed {
        let instance = &facts.instances[*at];
        let search = same_as_earlier(collector, facts, instance, goal)
            .unwrap_or_else(|| search(collector, facts, instance, goal));
        facts.instances[*at].setup = with_search(collector, instance, search);
    }
}

/// The result of another instance of this profile, if it holds for this one too.
fn same_as_earlier(
    collector: Collector<'_>,
    facts: &Facts,
    instance: &Instance,
    goal: &Goal,
) -> Option<Search> {
    let (other, search) = facts.instances.iter().find_map(|other| {
        let search = other.setup.search.as_ref()?;
        (search.goal == *goal && other.home().path == instance.home().path).then_some((other, search))
    })?;
    let is_alike = differing_variables(&other.env, &instance.env).is_empty()
        && other.setup.restrictions.rules == instance.setup.restrictions.rules;
    let holds = match &search.conclusion {
        Conclusion::Found(changes) => {
            is_alike || Runner::new(collector, instance, goal).test(changes) != Outcome::Fails
        }
        Conclusion::NotRepeated(_) | Conclusion::Erratic => is_alike,
        Conclusion::Unfinished(_) | Conclusion::NotFound(_) => true,
    };
    holds.then(|| search.clone())
}

fn search(collector: Collector<'_>, facts: &Facts, instance: &Instance, goal: &Goal) -> Search {
    let (runner, suspects) =
        (Runner::new(collector, instance, goal), Suspects::new(instance, &facts.system, goal));
    let mut launches = vec![suspects.clean()];
    launches.extend(suspects.other_launches());
    let works = |other: &&Instance| {
        other.home().path == instance.home().path && goal.outcome(&other.setup) == Outcome::Works
    };
    if let Some(working) = facts.instances.iter().find(works) {
        launches.insert(0, suspects.differences_from(working));
    }

    let conclusion = match first_outcomes(&runner, &launches) {
        None => Conclusion::NotRepeated(goal.error(&instance.setup)),
        Some(outcomes) => match outcomes.iter().position(|outcome| *outcome == Outcome::Works) {
            Some(0) => find_culprits(&runner, &suspects, &launches[0]),
            Some(later) => {
                find_culprits(&runner, &suspects, &added_or_all(&runner, &launches[0], &launches[later]))
            }
            None => Conclusion::NotFound(Remainder {
                ruled_out: ruled_out(launches, &outcomes),
                quoted: suspects.quoted(),
                alone: parts_alone(collector, instance, goal, &suspects),
            }),
        },
    };
    Search { goal: goal.clone(), launches: runner.launches(), conclusion }
}

/// Tries `launches` until one works. `None` if the control, which changes nothing, works.
fn first_outcomes(runner: &Runner<'_>, launches: &[Vec<Override>]) -> Option<Vec<Outcome>> {
    // To wait for a hang once more would take all the time. The confirmation is then the only control.
    let [control, first] = if runner.hangs() {
        [Outcome::Fails, runner.test(&launches[0])]
    } else {
        runner.compare(&launches[0])
    };
    if control == Outcome::Works {
        return None;
    }
    let mut outcomes = vec![first];
    if first == Outcome::Fails || first == Outcome::Unknown && runner.hangs() {
        outcomes.extend(runner.test_until_one_works(&launches[1..]));
    }
    Some(outcomes)
}

/// What `working` has beyond the launch that `failed` is the likeliest cure, and is often enough by itself.
fn added_or_all(runner: &Runner<'_>, failed: &[Override], working: &[Override]) -> Vec<Override> {
    let added: Vec<_> = working.iter().filter(|change| !failed.contains(change)).cloned().collect();
    let is_enough = !added.is_empty() && added != working && runner.test(&added) == Outcome::Works;
    if is_enough { added } else { working.to_vec() }
}

fn ruled_out(launches: Vec<Vec<Override>>, outcomes: &[Outcome]) -> Vec<Override> {
    let mut failed = launches.into_iter().zip(outcomes).filter(|(_, outcome)| **outcome == Outcome::Fails);
    let mut changes = failed.next().map(|(first, _)| first).unwrap_or_default();
    for change in failed.flat_map(|(launch, _)| launch) {
        if !changes.contains(&change) {
            changes.push(change);
        }
    }
    changes
}

/// `working` are changes with which the launch has worked.
fn find_culprits(runner: &Runner<'_>, suspects: &Suspects<'_>, working: &[Override]) -> Conclusion {
    if working.is_empty() {
        return Conclusion::Erratic;
    }
    let culprits = match smallest_set(runner, suspects, &[], working) {
        Ok(culprits) => open_up(runner, suspects, &culprits),
        Err(left) => return Conclusion::Unfinished(left),
    };
    let is_quoted = culprits.iter().all(|culprit| suspects.likelihood(culprit) == Likelihood::InTheError);
    let rounds = if is_quoted || runner.hangs() { 1 } else { ROUNDS };
    match confirm(rounds, || runner.compare(&culprits)) {
        Confirmation::Agrees => Conclusion::Found(culprits),
        Confirmation::Disagrees => Conclusion::Erratic,
        Confirmation::Unknown => Conclusion::Unfinished(culprits),
    }
}

/// Those of `candidates` that are needed beside the `fixed` changes, or else those that are still suspected.
fn smallest_set(
    runner: &Runner<'_>,
    suspects: &Suspects<'_>,
    fixed: &[Override],
    candidates: &[Override],
) -> Result<Vec<Override>, Vec<Override>> {
    let pick = |chosen: &[usize]| chosen.iter().map(|&at| candidates[at].clone()).collect::<Vec<_>>();
    let weights: Vec<_> = candidates.iter().map(|change| suspects.likelihood(change) as u32).collect();
    match bisect(&weights, |chosen| runner.test(&[fixed, &pick(chosen)].concat())) {
        Bisection::Found(needed) => Ok(pick(&needed)),
        Bisection::Unfinished(left) => Err(candidates[left].to_vec()),
    }
}

/// Replaces each culprit by the smallest of its parts that will do: the switch, and not the variable.
fn open_up(runner: &Runner<'_>, suspects: &Suspects<'_>, whole: &[Override]) -> Vec<Override> {
    let mut culprits = whole.to_vec();
    let mut at = 0;
    while at < culprits.len() {
        let (parts, others) =
            (suspects.parts(&culprits[at]), [&culprits[..at], &culprits[at + 1..]].concat());
        let is_enough = !parts.is_empty() && runner.test(&[&others[..], &parts].concat()) == Outcome::Works;
        if is_enough && let Ok(needed) = smallest_set(runner, suspects, &others, &parts) {
            culprits.splice(at..=at, needed);
        } else {
            at += 1;
        }
    }
    if whole.len() == 1 || culprits == whole {
        return culprits;
    }
    // A part that stays may be what another change had to supply.
    without_needless(culprits, |changes| runner.test(changes))
}

fn parts_alone(
    collector: Collector<'_>,
    instance: &Instance,
    goal: &Goal,
    suspects: &Suspects<'_>,
) -> PartsAlone {
    let setup = &instance.setup;
    let has_own_browser = *goal == Goal::Page && setup.route.kind().browser == BrowserSource::Checked;
    let clean = overrides::apply(instance, &suspects.clean(), collector.workspace);
    let (true, Some(browser), Ok(clean)) = (has_own_browser, &setup.browser.launched, clean) else {
        return PartsAlone::default();
    };
    (collector.progress)("Trying the browser alone");
    let clean = Setup { browser: setup.browser.clone(), answers: setup.answers.clone(), ..clean.setup };
    let (attempt, env) = (collector.attempt(&clean), helper::environment(&clean));
    let bare =
        local::Bare { attempt, env: &env, browser: &browser.path, drops_sandbox: suspects.lacks_sandbox() };
    let browser = bare.run_browser();
    let helper = match (&browser, &setup.helper.chosen) {
        (Some(Ok(())), Some(helper)) if setup.route.needs_helper() => bare.run_helper(&helper.command()),
        _ => None,
    };
    PartsAlone { browser, helper }
}

/// After a failure that did not repeat, the instance is examined again, this time with its tasks.
fn with_search(collector: Collector<'_>, instance: &Instance, mut search: Search) -> Setup {
    if matches!(search.conclusion, Conclusion::NotRepeated(_)) {
        let again = Probe::new(instance, instance.setup.tasks.clone()).examine(collector, Depth::Pages);
        search.launches += 1;
        if search.goal.outcome(&again) == Outcome::Works {
            return Setup { search: Some(search), ..again };
        }
        search.conclusion = Conclusion::Erratic;
    }
    Setup { search: Some(search), ..instance.setup.clone() }
}
