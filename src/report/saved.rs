//! Reads a saved report, whether an earlier or a later release wrote it.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Action, LinkId, Report};

/// Far more than any machine gives, and few enough to be shown at once.
const MOST_ENTRIES: usize = 2000;

pub fn read(mut saved: Value) -> Result<Report> {
    ensure!(
        saved["schema_version"].is_u64() && saved["links"].is_array(),
        "it is JSON, but not a report of hermes-browser"
    );
    move_later_links_to_host(&mut saved);
    let report: Report = serde_json::from_value(saved).context("the report is damaged")?;
    let entries = report.links.len() + report.findings().count() + report.next_steps.len();
    ensure!(entries <= MOST_ENTRIES, "the report has more than {MOST_ENTRIES} findings and steps");
    Ok(report)
}

/// Leaves out the kinds of action that this release does not have. Their commands are still there.
pub(super) fn known_actions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Action>, D::Error> {
    Ok(Vec::<Value>::deserialize(deserializer)?.iter().flat_map(Action::deserialize).collect())
}

/// A link that this release does not have loses its row, and keeps its findings.
fn move_later_links_to_host(saved: &mut Value) {
    let is_later = |id: &Value| id.is_string() && LinkId::deserialize(id).is_err();
    if is_later(&saved["first_broken"]) {
        saved["first_broken"] = Value::Null;
    }
    let Some(links) = saved["links"].as_array_mut() else { return };
    let later: Vec<_> = links.extract_if(.., |link| is_later(&link["id"])).collect();
    if let Some(Value::Array(findings)) = saved.pointer_mut("/host/findings") {
        findings.extend(later.iter().filter_map(|link| link["findings"].as_array()).flatten().cloned());
    }
}
