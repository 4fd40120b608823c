//! The way from the facts to a report.

use serde_json::json;

use super::*;
use crate::diagnose::judge;
use crate::diagnose::tests::healthy;
use crate::facts::StepError;

#[test]
fn a_secret_from_any_source_is_in_no_report() {
    let config = json!({
        "model": {"api_key": "plum0"},
        "browser": {"cdp_url": "ws://u:plum1@h/x?token=plum2"},
        "mcp_servers": {"m": {"args": ["--api-key", "plum3"], "headers": {"Authorization": "Bearer plum4"}}},
    });
    let mut machine = healthy();
    machine.target.env.set("GH_TOKEN", "plum5");
    machine.files(&config.to_string(), "A_PASSWORD=plum6\nA_PASSWORD=plum7");
    machine.setup.settings.auth = json!({"providers": [{"refresh_token": "plum8"}]});
    machine.with_gateway().process().env.as_mut().unwrap().set("BOT_SECRET", "plum9");
    machine.names_page("https://h/?key=plumA");
    let printed = "plum0 plum1 plum2 plum3 plum4 plum5 plum6 plum7 plum8 plum9 plumA";
    machine.page_load().loaded = Err(StepError::Failed(printed.into()));

    let facts = machine.facts();
    let report = format!("{:?}", Redactor::learn(&facts).redact(judge(&facts)));
    assert!(report.contains(MASK) && !report.contains("plum"), "{report}");
}
