//! An administrator's policies. Most are harmless, so one is blamed only where the browser's words point to it.

use serde_json::Value;

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::Policy;
use crate::report::{Code, Evidence, Finding, Status};

const MOST_NAMED: usize = 12;
/// So many letters of a word tie `URLBlocklist` to `BLOCKED`.
const STEM_LENGTH: usize = 5;
/// Very many policies have these words in their names.
const COMMON_STEMS: [&str; 7] = ["allow", "brows", "chrom", "defau", "enabl", "error", "setti"];

pub(super) fn named_by(context: Context<'_>, failure: &Finding, said: &str) -> Option<Finding> {
    let policies = &context.setup.inspection.policies;
    let refusals: Vec<_> =
        regex!(r"(?im)^.*(?:(?:by[ _]|system )admin|by (?:a |the )?policy).*$").find_iter(said).collect();
    let refusal = list(refusals.iter().map(regex::Match::as_str))
        .to_lowercase()
        .replace("devtools", "devtools developer");
    let mut named: Vec<_> = policies
        .iter()
        .filter(|policy| shares_word(&policy.name, &refusal) || quotes_value(policy, said))
        .collect();
    if named.is_empty() && !refusals.is_empty() {
        named.extend(policies);
    }
    let file = named.first()?.file.display();
    let names = list(named.iter().take(MOST_NAMED).map(|policy| &policy.name));
    let which = if named.len() == 1 { "the policy" } else { "one of the policies" };
    // A list of sites that only keeps the doctor's page out may well allow the bot's.
    let status = if forbids_every_site(policies) { Status::Fail } else { failure.status };
    let finding = Code::LaunchBrowserPolicy
        .with(
            status,
            format!(
                "The browser refuses because of {which} {names}, which an administrator has set in {file}."
            ),
        )
        .brief("a policy stops the browser")
        .inferred_if(named.len() > 1);
    Some(finding.with_evidence(named.into_iter().take(MOST_NAMED).map(evidence)))
}

fn forbids_every_site(policies: &[Policy]) -> bool {
    let sites = |name: &'static str| {
        policies
            .iter()
            .filter(move |policy| policy.name == name)
            .filter_map(|policy| policy.value.as_array())
            .flatten()
    };
    sites("URLBlocklist").any(|site| site == "*") && sites("URLAllowlist").next().is_none()
}

fn shares_word(name: &str, refusal: &str) -> bool {
    let words = regex!("[A-Z][a-z]+").find_iter(name).filter_map(|word| word.as_str().get(..STEM_LENGTH));
    words.map(str::to_lowercase).any(|stem| !COMMON_STEMS.contains(&stem.as_str()) && refusal.contains(&stem))
}

/// A policy may name a folder, and the error then is about that folder.
fn quotes_value(policy: &Policy, said: &str) -> bool {
    policy.value.as_str().is_some_and(|value| value.matches('/').count() > 1 && said.contains(value))
}

/// A text or a list may hold a key or a private address.
fn evidence(policy: &Policy) -> Evidence {
    let detail = match &policy.value {
        value @ (Value::Bool(_) | Value::Number(_)) => format!("{}: {value}", policy.name),
        _ => format!("{} is set here", policy.name),
    };
    Evidence::new(policy.file.display(), detail)
}

pub(super) fn as_suspects(context: Context<'_>, failure: Finding) -> Finding {
    let policies = &context.setup.inspection.policies;
    let has_started =
        [Code::LaunchFailed, Code::LaunchTimedOut, Code::LaunchCdpRefused, Code::LaunchWorkflowDrill];
    if !has_started.contains(&failure.code) {
        return failure;
    }
    let Some(first) = policies.first() else { return failure };
    let folder = first.file.parent().unwrap_or(&first.file).display();
    failure.with_evidence(policies.iter().take(MOST_NAMED).map(evidence)).map_remedy(|own| {
        format!("The browser obeys the policies in {folder}. The doctor does not try it without them, so first ask their administrator. {own}")
    })
}
