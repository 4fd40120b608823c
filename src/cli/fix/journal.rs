//! What a fix plans and does: printed as it happens, or as JSON at the end. All of it is masked here.

use anyhow::Result;
use clap::ColorChoice;
use serde_json::json;

use super::args::FixArgs;
use super::consent::Consent;
use crate::cli::examination::Examination;
use crate::cli::output::{self, Extent};
use crate::fix::{Applied, FixStep};
use crate::redact::{Redacted, Redactor};
use crate::render::plan::{self, PlannedStep, StepState};
use crate::render::{self, text};
use crate::report::{Action, Class, Verdict};

pub struct Journal {
    /// Present if the output is JSON.
    json: Option<Extent>,
    consent: Consent,
    /// That of the examination whose steps are being taken.
    redactor: Redactor,
    steps: Vec<PlannedStep>,
    changes: usize,
}

impl Journal {
    pub fn begin(examination: &Examination, args: &FixArgs) -> Result<Self> {
        let journal = Self::new(examination.redactor(), args);
        journal.print(&output::terminal().wrap(&examination.redacted().summary, "", ""))?;
        Ok(journal)
    }

    pub fn without_steps(report: &Redacted, args: &FixArgs) -> Result<()> {
        let journal = Self::new(Redactor::default(), args);
        journal.print(&format!("{}\n", text::render(report, output::terminal(), false)))?;
        journal.end(report, false)
    }

    /// Goes on with the steps that were taken before the container was restarted.
    pub fn resume(steps: Vec<PlannedStep>, args: &FixArgs) -> Self {
        let changes = steps.iter().filter(|step| step.progress == StepState::Applied).count();
        Self { steps, changes, ..Self::new(Redactor::default(), args) }
    }

    fn new(redactor: Redactor, args: &FixArgs) -> Self {
        Self {
            json: args.json.then_some(if args.all { Extent::AllProfiles } else { Extent::OneProfile }),
            consent: args.consent(),
            redactor,
            steps: Vec::new(),
            changes: 0,
        }
    }

    pub fn into_steps(self) -> Vec<PlannedStep> {
        self.steps
    }

    /// Each step comes with its place among the report's next steps. Returns the number of the first.
    pub fn show_plan(&mut self, examination: &Examination, steps: &[(usize, FixStep)]) -> Result<usize> {
        let known = self.steps.len();
        if !steps.is_empty() {
            self.redactor = examination.redactor();
            let remedies = render::with_commands(&examination.redacted()).next_steps;
            for (index, step) in steps {
                let details = step.details().iter().map(|line| self.redactor.mask(line)).collect();
                self.steps.push(PlannedStep::new(
                    self.steps.len() + 1,
                    &remedies[*index],
                    &step.actions,
                    details,
                ));
            }
            self.print(&plan::render(&self.steps[known..], output::terminal()))?;
        }
        Ok(known + 1)
    }

    /// A command prints nothing while it runs, and may take minutes.
    pub fn announce(&self, number: usize, actions: &[Action]) -> Result<()> {
        if actions.iter().any(|action| action.change.command().is_some() || action.is_restart()) {
            self.print(&format!("Working on step {number}...\n"))?;
        }
        Ok(())
    }

    pub fn record(&mut self, number: usize, outcome: &Applied) -> Result<()> {
        let message = self.redactor.mask(&outcome.to_string());
        self.print(&format!("{message}\n"))?;
        self.changes += usize::from(outcome.has_changed_something());
        let step = &mut self.steps[number - 1];
        step.progress = if outcome.is_done() && step.progress != StepState::Failed {
            StepState::Applied
        } else {
            StepState::Failed
        };
        step.messages.push(message);
        Ok(())
    }

    /// `why` completes "because".
    pub fn leave_out(&mut self, number: usize, why: &str) {
        let step = &mut self.steps[number - 1];
        if step.progress != StepState::Failed {
            step.progress = StepState::LeftOut;
            step.why_left_out = Some(self.redactor.mask(why));
        }
    }

    pub fn has_failure(&self) -> bool {
        self.steps.iter().any(|step| step.progress == StepState::Failed)
    }

    pub fn count_changes(&self) -> usize {
        self.changes
    }

    /// `report` is about the machine as it is now.
    pub fn end(&self, report: &Redacted, has_changed_files: bool) -> Result<()> {
        let undo_command = if has_changed_files { render::undo_command(report) } else { None };
        let summary = self.summary(report);
        if let Some(extent) = self.json {
            let document = json!({
                "changed": self.changes > 0,
                "summary": summary.join(" "),
                "steps": self.steps,
                "undo_command": undo_command,
                "report": render::with_commands(report),
            });
            return output::print_json(&document, extent);
        }
        let terminal = output::terminal();
        if self.changes > 0 {
            self.print(&format!("\n{}\n", text::render(report, terminal, false)))?;
        }
        summary.iter().try_for_each(|sentence| self.print(&terminal.wrap(sentence, "", "")))?;
        undo_command
            .map_or(Ok(()), |command| self.print(&format!("`{command}` puts the changed files back.\n")))
    }

    fn why_nothing_changed(&self, report: &Redacted) -> Option<&str> {
        if self.changes > 0 {
            return None;
        }
        if self.steps.is_empty() && report.verdict <= Verdict::Warn {
            return Some("nothing fails");
        }
        if self.steps.is_empty() && report.next_steps.is_empty() {
            return Some("the doctor knows no step that would help");
        }
        if self.steps.iter().all(|step| step.class == Class::Manual) {
            return Some("only you can take these steps");
        }
        match self.consent {
            Consent::Withheld(why) => Some(why),
            Consent::Ask | Consent::UpTo(_) => None,
        }
    }

    /// What was done, what was not, and why.
    fn summary(&self, report: &Redacted) -> Vec<String> {
        if let Some(why) = self.why_nothing_changed(report) {
            return vec![format!("Nothing was changed, because {why}.")];
        }
        let lead = match (self.changes, self.has_failure()) {
            (0, false) => Some("Nothing was changed.".to_owned()),
            (0, true) => Some("Nothing was fixed.".to_owned()),
            _ => None,
        };
        lead.into_iter().chain(self.steps.iter().map(PlannedStep::outcome)).collect()
    }

    /// For people only. `text` is masked, or holds nothing from the machine.
    pub fn print(&self, text: &str) -> Result<()> {
        if self.json.is_some() { Ok(()) } else { output::print(text, ColorChoice::Auto) }
    }
}
