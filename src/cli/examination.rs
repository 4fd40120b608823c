//! One examination: the facts, the trials of its remedies on a copy of the settings, and the report.

use anyhow::Result;

use super::progress::Progress;
use super::{debug, usage};
use crate::collect::{Launches, Run, Session};
use crate::facts::{Facts, Options};
use crate::redact::{Audience, Redacted, Redactor};
use crate::report::Report;
use crate::{diagnose, trials};

pub struct Examination {
    pub facts: Facts,
    /// It still holds secrets.
    pub report: Report,
}

impl Examination {
    pub fn run(session: &Session, options: &Options) -> Result<Self> {
        Self::run_sharing(session, options, None)
    }

    pub fn run_sharing(session: &Session, options: &Options, launches: Option<&Launches>) -> Result<Self> {
        let progress = Progress::on_stderr();
        let show = |activity: &str| progress.show(activity);
        let run = Run { launches, ..Run::new(options, &show) };
        let mut facts = session.facts(&run)?;
        usage::check_names(options, &facts)?;
        trials::find_causes(&run, &mut facts)?;
        let report = diagnose::judge_with_trials(&facts, &trials::run(session, &run, &facts));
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

    pub fn anonymised(&self, audience: Audience) -> Redacted {
        self.redactor().anonymising(&self.facts, audience).redact(self.report.clone())
    }
}
