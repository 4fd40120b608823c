//! `hermes-browser fix`: diagnose, show the plan, ask, apply, and check again.

mod consent;
mod restart;
mod undo;

use anyhow::Result;
use clap::ColorChoice;
use jiff::Timestamp;

pub use self::consent::ConsentArgs;
use super::examination::Examination;
use super::output;
use crate::collect::Session;
use crate::facts::Options;
use crate::fix::{Applied, Applier, Step};
use crate::render::plan::{self, PlannedStep};
use crate::render::text;
use crate::report::{Action, Class};

/// A fix can uncover another fault. More rounds than this would mean that the fixes do not work.
const MOST_ROUNDS: usize = 4;

pub fn run(options: &Options, consent: &ConsentArgs) -> Result<u8> {
    let session = Session::open(options)?;
    if consent.undo {
        return undo::run(&session.home().path);
    }
    let applier = Applier::new(&session.home().path, session.env(), session.started_as_root());
    let mut fixer = Fixer { consent, applier, offered: Vec::new(), restarts: Vec::new() };
    let mut diagnosed_at = Timestamp::now();
    let mut examination = Examination::run(&session, options)?;
    output::print(&output::terminal().wrap(&examination.redacted().summary, "", ""), ColorChoice::Auto)?;
    for _ in 0..MOST_ROUNDS {
        if !fixer.round(&examination, diagnosed_at)? {
            break;
        }
        diagnosed_at = Timestamp::now();
        examination = Examination::run(&session, options)?;
    }
    if restart::run_if_safe(&session, options, &fixer.applier, &fixer.restarts)? {
        examination = Examination::run(&session, options)?;
    }
    fixer.finish(&examination)
}

struct Fixer<'a> {
    consent: &'a ConsentArgs,
    applier: Applier,
    /// Each action is offered once, whether or not it was applied or helped.
    offered: Vec<Action>,
    /// The approved restarts, which wait until every other change is made.
    restarts: Vec<Action>,
}

impl Fixer<'_> {
    /// Offers the steps that are new, and says whether any changed the machine.
    fn round(&mut self, examination: &Examination, diagnosed_at: Timestamp) -> Result<bool> {
        let steps = self.new_steps(examination, diagnosed_at)?;
        let mut approved = Vec::new();
        for (number, step) in steps {
            if self.consent.approves(number, step.class())? {
                approved.extend(step.actions);
            }
        }
        let (restarts, changes): (Vec<_>, Vec<_>) = approved.into_iter().partition(Action::is_restart);
        self.restarts.extend(restarts);
        let outcomes = self.applier.apply(&changes, diagnosed_at)?;
        let redactor = examination.redactor();
        for outcome in &outcomes {
            output::say(redactor.mask(&outcome.to_string()))?;
        }
        Ok(outcomes.iter().any(Applied::is_done))
    }

    /// Prints the plan, and returns the steps that can be applied, each with its number.
    fn new_steps(
        &mut self,
        examination: &Examination,
        diagnosed_at: Timestamp,
    ) -> Result<Vec<(usize, Step)>> {
        let (redactor, shown) = (examination.redactor(), examination.redacted());
        let (mut steps, mut planned) = (Vec::new(), Vec::new());
        for (index, remedy) in examination.report.next_steps.iter().enumerate() {
            let actions: Vec<_> =
                remedy.actions.iter().filter(|action| !self.offered.contains(action)).cloned().collect();
            if actions.is_empty() {
                continue;
            }
            self.offered.extend(actions.clone());
            let step = self.applier.plan(actions, diagnosed_at);
            planned.push(PlannedStep { index, class: step.class(), details: redactor.mask(&step.details()) });
            steps.extend((step.class() != Class::Manual).then_some((planned.len(), step)));
        }
        // With nothing to apply and nothing refused, the report at the end says all that there is to say.
        if !steps.is_empty() || planned.iter().any(|step| !step.details.is_empty()) {
            output::print(&plan::render(&shown, &planned, output::terminal()), ColorChoice::Auto)?;
        }
        Ok(steps)
    }

    fn finish(&self, examination: &Examination) -> Result<u8> {
        let has_offered = self.offered.iter().any(|action| action.class != Class::Manual);
        if let Some(why) = self.consent.why_nothing_is_applied().filter(|_| has_offered) {
            output::say(format!("\nNothing was changed, because {why}."))?;
        } else {
            let report = text::render(&examination.redacted(), output::terminal(), false);
            output::print(&format!("\n{report}"), ColorChoice::Auto)?;
        }
        if self.applier.has_changed_files() {
            output::say("\n`hermes-browser fix --undo` puts the changed files back.")?;
        }
        Ok(examination.report.exit_code(false))
    }
}
