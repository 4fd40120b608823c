//! Finds the smallest set of changes that mends a failure, as `git bisect` finds a commit. Nothing here launches.

use std::collections::HashMap;
use std::ops::Range;

use crate::facts::Outcome;

#[derive(Debug, PartialEq, Eq)]
pub enum Bisection {
    /// These changes work together, and none of them can be left out.
    Found(Vec<usize>),
    /// At least one of these is needed, and no test could tell which.
    Unfinished(Range<usize>),
}

/// Searches the changes `0..weights.len()`. It must be known that all of them together work, and that none fails.
///
/// A weight says how likely its change is, and only saves tests. Where several answers are right, the one
/// with the earliest changes is found. No set is tested twice.
pub fn bisect(weights: &[u32], test: impl FnMut(&[usize]) -> Outcome) -> Bisection {
    let mut test = remembering(weights.len(), test);
    let mut needed = Vec::new();
    // `needed` fails alone, and works together with all the changes before `end`.
    let mut end = weights.len();
    while end > 0 {
        end = match last_needed(weights, end, &needed, &mut test) {
            Ok(change) => change,
            Err(left) => return Bisection::Unfinished(left),
        };
        needed.insert(0, end);
        match test(&needed) {
            Outcome::Works => break,
            Outcome::Fails => {}
            Outcome::Unknown => return Bisection::Unfinished(0..end + 1),
        }
    }
    Bisection::Found(without_needless(needed, test))
}

/// The change at which the list starts to work, when more and more of it is added to `needed`.
fn last_needed(
    weights: &[u32],
    end: usize,
    needed: &[usize],
    test: &mut impl FnMut(&[usize]) -> Outcome,
) -> Result<usize, Range<usize>> {
    let mut left = 0..end;
    while left.len() > 1 {
        let mut outcomes = cuts(weights, &left).into_iter().map(|cut| {
            let changes: Vec<_> = (0..cut).chain(needed.iter().copied()).collect();
            (cut, test(&changes))
        });
        match outcomes.find(|(_, outcome)| *outcome != Outcome::Unknown) {
            Some((cut, Outcome::Works)) => left.end = cut,
            Some((cut, _)) => left.start = cut,
            None => return Err(left),
        }
    }
    Ok(left.start)
}

/// The places at which `range` can be cut in two. The one that halves its weight comes first.
fn cuts(weights: &[u32], range: &Range<usize>) -> Vec<usize> {
    let total: u64 = weights[range.clone()].iter().copied().map(u64::from).sum();
    let mut before = 0;
    let mut cuts = Vec::new();
    for cut in range.start + 1..range.end {
        before += u64::from(weights[cut - 1]);
        cuts.push((total.abs_diff(2 * before), cut));
    }
    cuts.sort_unstable();
    cuts.into_iter().map(|(_, cut)| cut).collect()
}

/// Leaves out each change that the others work without. One change can make another needless.
pub fn without_needless<T: Clone>(mut changes: Vec<T>, mut test: impl FnMut(&[T]) -> Outcome) -> Vec<T> {
    while changes.len() > 1 {
        let without = |at: usize| [&changes[..at], &changes[at + 1..]].concat();
        let Some(fewer) = (0..changes.len()).map(without).find(|fewer| test(fewer) == Outcome::Works) else {
            break;
        };
        changes = fewer;
    }
    changes
}

fn remembering(count: usize, mut test: impl FnMut(&[usize]) -> Outcome) -> impl FnMut(&[usize]) -> Outcome {
    let mut known = HashMap::from([((0..count).collect::<Vec<_>>(), Outcome::Works)]);
    move |changes| *known.entry(changes.to_vec()).or_insert_with(|| test(changes))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confirmation {
    Agrees,
    /// A launch did the opposite of what it had done before, so the failure comes and goes by itself.
    Disagrees,
    Unknown,
}

/// Repeats the launch as it is and the launch with the changes, in turns. `round` returns the two, in that order.
pub fn confirm(rounds: usize, mut round: impl FnMut() -> [Outcome; 2]) -> Confirmation {
    for _ in 0..rounds {
        match round() {
            [Outcome::Fails, Outcome::Works] => {}
            [Outcome::Works, _] | [_, Outcome::Fails] => return Confirmation::Disagrees,
            _ => return Confirmation::Unknown,
        }
    }
    Confirmation::Agrees
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const COUNT: usize = 55;

    fn works_if(holds: bool) -> Outcome {
        if holds { Outcome::Works } else { Outcome::Fails }
    }

    fn weights() -> impl Strategy<Value = Vec<u32>> {
        vec(1..300_u32, COUNT)
    }

    #[test]
    fn one_fault_among_55_takes_seven_tests_at_most_and_a_likely_one_takes_one() {
        let tests_for = |weights: &[u32], fault: usize| {
            let mut tests = 0;
            let found = bisect(weights, |changes| {
                tests += 1;
                works_if(changes.contains(&fault))
            });
            assert_eq!(found, Bisection::Found(vec![fault]));
            tests
        };
        let mut weights = [1; COUNT];
        assert_eq!((0..COUNT).map(|fault| tests_for(&weights, fault)).max(), Some(7));
        weights[0] = 100;
        assert_eq!(tests_for(&weights, 0), 1);
    }

    #[test]
    fn when_the_time_runs_out_it_says_what_is_left() {
        let mut outcomes = [Outcome::Fails, Outcome::Works].into_iter();
        assert_eq!(
            bisect(&[1; 8], |_| outcomes.next().unwrap_or(Outcome::Unknown)),
            Bisection::Unfinished(4..6)
        );
    }

    #[test]
    fn a_failure_that_comes_by_chance_is_confirmed_by_only_one_sequence_of_luck() {
        let agrees = |luck: &u32| {
            let mut tosses = (0..).map(|toss| works_if(luck >> toss & 1 == 1));
            confirm(3, || [(); 2].map(|()| tosses.next().unwrap())) == Confirmation::Agrees
        };
        assert_eq!((0..64).filter(agrees).count(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_fault_is_found_and_nothing_else(weights in weights(), faults in btree_set(0..COUNT, 1..4)) {
            let found = bisect(&weights, |changes| works_if(faults.iter().all(|fault| changes.contains(fault))));
            prop_assert_eq!(found, Bisection::Found(faults.into_iter().collect()));
        }

        #[test]
        fn of_two_settings_that_fail_only_together_the_earlier_is_named(weights in weights(), pair in btree_set(0..COUNT, 2)) {
            let found = bisect(&weights, |changes| works_if(pair.iter().any(|setting| changes.contains(setting))));
            prop_assert_eq!(found, Bisection::Found(pair.into_iter().take(1).collect()));
        }

        /// `masked` is harmless for as long as `mask` is there.
        #[test]
        fn a_setting_that_masks_another_is_not_blamed(weights in weights(), three in Just((0..COUNT).collect::<Vec<_>>()).prop_shuffle()) {
            let (fault, mask, masked) = (three[0], three[1], three[2]);
            let found = bisect(&weights, |changes| {
                works_if(changes.contains(&fault) && (!changes.contains(&mask) || changes.contains(&masked)))
            });
            prop_assert_eq!(found, Bisection::Found(vec![fault]));
        }

        #[test]
        fn a_set_that_cannot_be_tried_is_stepped_around(weights in weights(), fault in 0..COUNT, untestable in btree_set(2..COUNT, 0..20)) {
            let found = bisect(&weights, |changes| {
                if untestable.contains(&changes.len()) { Outcome::Unknown } else { works_if(changes.contains(&fault)) }
            });
            match found {
                Bisection::Found(changes) => prop_assert_eq!(changes, [fault]),
                Bisection::Unfinished(left) => {
                    prop_assert!(left.contains(&fault) && (left.start + 1..left.end).all(|cut| untestable.contains(&cut)));
                }
            }
        }

        #[test]
        fn with_a_flaky_launch_it_ends_on_a_set_that_was_seen_to_work(weights in weights(), luck in vec(any::<bool>(), 1..40)) {
            let (mut tosses, mut worked) = (luck.iter().cycle(), vec![(0..COUNT).collect::<Vec<_>>()]);
            let found = bisect(&weights, |changes| {
                let works = *tosses.next().unwrap();
                worked.extend(works.then(|| changes.to_vec()));
                works_if(works)
            });
            prop_assert!(matches!(found, Bisection::Found(changes) if worked.contains(&changes)));
        }
    }
}
