//! A limit of the caller's shell, such as `ulimit -v`, holds for all that the doctor starts.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::System;
use crate::report::{Code, Finding, Scope};

/// What a sound program looks like when it is short of memory, files or processes.
const SYMPTOMS: [Code; 9] = [
    Code::BackendHermesBroken,
    Code::HelperDamaged,
    Code::HelperUnchecked,
    Code::HelperMcpFailed,
    Code::BrowserCannotRun,
    Code::BrowserUnchecked,
    Code::LaunchFailed,
    Code::LaunchResources,
    Code::LaunchTimedOut,
];

/// Blames the limit, and not the program, for a finding that the limit can explain.
pub(super) fn under_callers_limits(context: Context<'_>, finding: Finding) -> Finding {
    let limits = &context.facts.system.callers_limits;
    let is_unmapped =
        finding.evidence.iter().any(|evidence| evidence.detail.contains("failed to map segment"));
    if limits.is_empty() || !finding.blocks() || !(SYMPTOMS.contains(&finding.code) || is_unmapped) {
        return finding;
    }
    let names = list(limits.iter().map(|limit| format!("`{}`", limit.name)));
    let blamed = if context.setup.restrictions.lacks_callers_limits {
        Code::LaunchNotTried
            .unknown(format!(
                "The doctor's launch failed under this shell's {names}, which Hermes does not have."
            ))
            .brief(format!("not tried without {names}"))
            .remedy(Scope::Diagnosis, "Run the doctor from a shell without that limit.")
    } else {
        Code::LaunchResources
            .fail(format!("This shell's {names} leaves too little for a browser."))
            .brief(format!("{names} leaves too little"))
            .remedy(Scope::Account, "Raise that limit, or start Hermes from a shell without it.")
    };
    Finding { route: finding.route, ..blamed.inferred().settings(limits).with_evidence(finding.evidence) }
}

pub fn is_from_callers_limit(finding: &Finding, system: &System) -> bool {
    system.callers_limits.iter().any(|limit| finding.cited.contains(&limit.name))
}
