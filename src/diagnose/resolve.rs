//! The one place that decides final statuses. Every other file states a finding once, and never changes it.

use crate::facts::Options;
use crate::report::{Basis, Evidence, Finding, LinkStatus, Remedy, Scope, Status, Verdict};

/// How much a finding counts. Where several apply, the last in this list holds, in whatever order they came.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Full,
    /// It comes from the doctor's own search, and Hermes could not confirm it.
    Unconfirmed,
    /// It is true, and does not keep the user from browsing, for this reason.
    NonBlocking(&'static str),
    /// It comes from how a program looks, and that program has loaded a page.
    DisprovedByLaunch,
    /// It does not bear on the question: a restart will end it, or the user wants no browser.
    Irrelevant,
}

/// A finding as its check stated it, and how much it counts.
#[derive(Debug, Clone)]
pub struct Claim {
    finding: Finding,
    weight: Weight,
}

impl Claim {
    pub fn finding(&self) -> &Finding {
        &self.finding
    }

    /// The same weight, for a finding that says more.
    pub fn map(self, change: impl FnOnce(Finding) -> Finding) -> Self {
        Self { finding: change(self.finding), ..self }
    }

    pub fn weakened(self, weight: Weight) -> Self {
        Self { weight: self.weight.max(weight), ..self }
    }

    fn resolve(&self) -> Finding {
        let finding = self.finding.clone();
        let also = |words: &str| format!("{} {words}", self.finding.summary);
        match (self.weight, finding.status) {
            // Which programs Hermes needs depends on its generation, so a guess gets no remedy of its own.
            (Weight::Unconfirmed, Status::Fail) => {
                let remedy = Remedy::new(Scope::Diagnosis, "Fix link 1 first. Not every Hermes needs this.");
                Finding { status: Status::Unknown, remedy: Some(remedy), ..finding }
            }
            (Weight::NonBlocking(why), Status::Fail | Status::Unknown) => {
                Finding { status: Status::Warn, summary: also(why), ..finding }
            }
            (Weight::DisprovedByLaunch, Status::Fail) => {
                Finding { status: Status::Warn, summary: also("A page loaded anyway."), ..finding }
            }
            (Weight::DisprovedByLaunch, Status::Unknown) => Finding {
                status: Status::Pass,
                basis: Basis::Inferred,
                summary: also("A page loaded, so it works."),
                brief: Some("works, since a page loaded".into()),
                remedy: None,
                ..finding
            },
            (Weight::Irrelevant, Status::Fail | Status::Unknown | Status::Warn) => {
                Finding { status: Status::Info, ..finding }
            }
            _ => finding,
        }
    }
}

pub fn claims(findings: impl IntoIterator<Item = Finding>, weight: Weight) -> Vec<Claim> {
    findings.into_iter().map(|finding| Claim { finding, weight }).collect()
}

/// The findings as the report shows them.
pub fn all(claims: &[Claim]) -> Vec<Finding> {
    claims.iter().map(Claim::resolve).collect()
}

/// An accepted warning or unknown keeps its status, and counts for nothing. A failure always counts.
pub fn with_ignored(finding: Finding, options: &Options) -> Finding {
    if !options.ignored.contains(&finding.code.name()) {
        return finding;
    }
    match finding.status {
        Status::Warn | Status::Unknown => Finding { ignored: true, ..finding },
        Status::Fail => finding.with_evidence([Evidence::new("--ignore", "a failure cannot be ignored")]),
        Status::Info | Status::Pass => finding,
    }
}

/// A fault that only a trial shows is not why Hermes fails now, and another choice of fix may avoid it.
pub fn not_yet_in_force(finding: Finding) -> Finding {
    let summary = format!("After the earlier fix: {}", finding.summary);
    Finding { status: Status::Info, summary, brief: None, ..finding }
}

/// The status of a link whose most serious finding has the status `worst`.
pub fn of_link(worst: Option<Status>, has_nothing_to_say: bool, is_after_obstacle: bool) -> LinkStatus {
    match worst {
        None | Some(Status::Info) if has_nothing_to_say && is_after_obstacle => LinkStatus::Blocked,
        None => LinkStatus::Skip,
        Some(status) => status.into(),
    }
}

pub fn verdict(findings: &[Finding]) -> Verdict {
    match findings.iter().map(Finding::weight).max() {
        Some(Status::Fail) => Verdict::Fail,
        Some(Status::Unknown) => Verdict::Unknown,
        Some(Status::Warn) => Verdict::Warn,
        _ => Verdict::Pass,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Code;

    #[test]
    fn the_order_of_two_weights_does_not_matter() {
        use Weight::*;
        let weights = [Full, Unconfirmed, NonBlocking("Why."), DisprovedByLaunch, Irrelevant];
        let after = |first, second| {
            let claim = claims([Code::BrowserMissing.fail("No browser.")], first).remove(0);
            format!("{:?}", claim.weakened(second).resolve())
        };
        for first in weights {
            for second in weights {
                assert_eq!(after(first, second), after(second, first));
            }
        }
    }
}
