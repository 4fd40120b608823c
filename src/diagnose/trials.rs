//! What a trial of the remedies on a copy of the settings shows: hidden faults, and proof.

use crate::facts::{Facts, Instance, Relevance};
use crate::report::{Code, Evidence, Finding};

/// A trial has no history and no tasks, so these faults could not show in it, cured or not.
const UNTRIED: [Code; 4] = [
    Code::GatewayCallsFail,
    Code::ConversationLastCallFailed,
    Code::ConversationTaskFailed,
    Code::LaunchWorkflowDrill,
];

/// Whether each instance that serves loaded a page in the trial.
fn is_proof(trial: &Facts) -> bool {
    let serves =
        |instance: &&Instance| instance.relevance == Relevance::Serving && instance.not_examined.is_none();
    let mut serving = trial.instances.iter().filter(serves).peekable();
    serving.peek().is_some() && serving.all(|instance| instance.setup.loaded_a_page())
}

/// `after` are the findings of `trial`. Its new failures are added to `hidden`.
pub(super) fn learn_from(
    trial: &Facts,
    after: Vec<Finding>,
    findings: &mut [Finding],
    hidden: &mut Vec<Finding>,
) {
    let is_in_settings = |finding: &Finding| {
        finding.remedy.iter().flat_map(|remedy| &remedy.actions).any(|action| action.change.edits_settings())
    };
    let has_failure = after.iter().any(Finding::fails);
    if !has_failure {
        if is_proof(trial) {
            let tried = findings
                .iter_mut()
                .chain(hidden)
                .filter(|finding| finding.fails() && is_in_settings(finding));
            tried
                .filter(|finding| !UNTRIED.contains(&finding.code))
                .flat_map(|finding| &mut finding.remedy)
                .for_each(|remedy| remedy.summary += " (Tried on a copy: the page loaded.)");
        }
        return;
    }
    for finding in after
        .into_iter()
        .filter(|finding| finding.fails() || has_failure && finding.code == Code::GatewayRestart)
    {
        let is_same = |known: &Finding| {
            (known.code, known.status, &known.route) == (finding.code, finding.status, &finding.route)
        };
        if !findings.iter().chain(hidden.iter()).any(is_same) {
            let fault = finding.fails().then(|| finding.summary.clone());
            if let Some((hider, fault)) =
                findings.iter_mut().find(|known| known.fails() && is_in_settings(known)).zip(fault.as_ref())
            {
                hider.evidence.push(Evidence::new("behind this fault", fault));
            }
            let finding = finding
                .evidence("trial", "this showed once the earlier fix was applied to a copy of the settings");
            hidden.push(finding.map_remedy(|remedy| {
                fault.map_or_else(
                    || remedy.to_owned(),
                    |fault| format!("Then another fault shows. {fault} {remedy}"),
                )
            }));
        }
    }
}
