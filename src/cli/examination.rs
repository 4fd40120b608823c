//! One examination: the facts, the trials of its remedies on a copy of the settings, and the report.

use std::time::Duration;

use anyhow::Result;

use super::progress::Progress;
use super::{debug, usage};
use crate::collect::{Proofs, Run, Session};
use crate::facts::{Depth, EditedFiles, Facts, Options};
use crate::redact::{Redacted, Redactor};
use crate::report::{Change, Remedy, Report, Verdict};
use crate::{diagnose, fix};

const MOST_TRIALS: usize = 3;
/// With less time than this, a trial would only end in "unknown".
const TRIAL_TIME: Duration = Duration::from_secs(10);

pub struct Examination {
    pub facts: Facts,
    /// It still holds secrets.
    pub report: Report,
}

impl Examination {
    pub fn run(session: &Session, options: &Options) -> Result<Self> {
        Self::run_sharing(session, options, None)
    }

    pub fn run_sharing(session: &Session, options: &Options, proofs: Option<&Proofs>) -> Result<Self> {
        let progress = Progress::on_stderr();
        let show = |activity| progress.show(activity);
        let run = Run { proofs, ..Run::new(options, &show) };
        let facts = session.facts(&run)?;
        usage::check_names(options, &facts)?;
        let report = diagnose::judge_with_trials(&facts, &trials(session, &run, &facts));
        for finding in report.findings() {
            log::debug!("decided {} {}: {}", finding.status.word(), finding.code.name(), finding.summary);
        }
        debug::print(|| Redactor::learn(&facts));
        Ok(Self { facts, report })
    }

    pub fn redactor(&self) -> Redactor {
        Redactor::learn(&self.facts)
    }

    pub fn redacted(&self) -> Redacted {
        self.redactor().redact(self.report.clone())
    }

    pub fn anonymised(&self) -> Redacted {
        self.redactor().anonymising(&self.facts).redact(self.report.clone())
    }
}

/// Applies the remedies to a copy and looks again, for as long as that shows a fault with a remedy of its own.
fn trials(session: &Session, run: &Run<'_>, facts: &Facts) -> Vec<Facts> {
    let mut trials: Vec<Facts> = Vec::new();
    // A trial could take a proxy, a blocklist or the sandbox away, and must not open a real site then.
    if run.depth < Depth::Pages || run.options.url.is_some() {
        return trials;
    }
    let mut edited = EditedFiles::default();
    while trials.len() < MOST_TRIALS && run.deadline.remaining() > TRIAL_TIME {
        let report = diagnose::judge(trials.last().unwrap_or(facts));
        // A setting that names what its own step installs cannot work on a copy.
        let installs = |step: &&Remedy| {
            step.actions.iter().any(|action| matches!(action.change, Change::Install { .. }))
        };
        let actions = report.next_steps.iter().filter(|step| !installs(step)).flat_map(|step| &step.actions);
        let next = fix::preview(&edited, actions.map(|action| &action.change));
        if report.verdict != Verdict::Fail || next == edited {
            break;
        }
        edited = next;
        (run.progress)("Trying the fix on a copy");
        let Ok(trial) = session.trial(run, &edited) else { break };
        trials.push(trial);
    }
    trials
}
