//! Tries the settings that could keep the page or the login that the end of a turn lost.

use super::collector::Collector;
use super::probe::Probe;
use super::threads::parallel_map;
use crate::facts::{BrowserSource, DrillSet, Goal, Instance, Override, Setup, Survivors};

/// What survives with each such setting. The browser to attach to is the doctor's own, which the drills left running.
pub fn with_other_settings(collector: Collector<'_>, instance: &Instance) -> Vec<(&'static str, Survivors)> {
    let collector =
        Collector { deadline: collector.deadline.within(collector.options.timeout / 3), ..collector };
    let try_setting = |(setting, change): &(&'static str, Override)| {
        (collector.progress)("Trying other settings on a copy");
        let probe = Probe::with_changes(instance, std::slice::from_ref(change), Some(DrillSet::Turns));
        let setup = probe.try_goal(collector.quiet(), &Goal::Page);
        Some((*setting, setup.launch.page_load()?.drills.turns.clone()?.ok()?))
    };
    parallel_map(&candidates(&instance.setup), try_setting).into_iter().flatten().collect()
}

fn candidates(setup: &Setup) -> Vec<(&'static str, Override)> {
    let mut candidates = Vec::new();
    if setup.route.kind().browser == BrowserSource::Checked
        && let Some(drills) = setup.launch.page_load().map(|page_load| &page_load.drills)
        && let Some(Ok(kept)) = drills.turns
    {
        if !kept.page && drills.devtools_url.is_some() {
            let attach =
                Override::SetVariable { name: "BROWSER_CDP_URL".into(), value: drills.devtools_url.clone() };
            candidates.push(("browser.cdp_url", attach));
        }
        if !kept.login {
            candidates.push((setup.generation.profile_setting(), Override::ScratchProfile));
        }
    }
    candidates
}
