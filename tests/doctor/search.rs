//! The search for a cause, on faults that no signature knows.

use serde_json::{Value, json};

use crate::support::Machine;

/// A machine whose browser runs the shell code `check` before it starts.
fn with_fussy_browser(check: &str) -> Machine {
    let mut machine = Machine::healthy();
    let browser = machine.path("bin/google-chrome");
    machine.fake_browser(&format!("{check}\nexec {} \"$@\"", browser.display()));
    machine
}

fn text<'a>(finding: &'a Value, pointer: &str) -> &'a str {
    finding.pointer(pointer).unwrap().as_str().unwrap()
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn two_variables_that_nobody_listed_are_named_without_their_values() {
    let machine = with_fussy_browser("[ -z \"$MOOD$WEATHER\" ] || exit 9");
    machine.write(".hermes/.env", "AGENT_BROWSER_COLOR_SCHEME=dark\nMOOD=plum\nWEATHER=plum\n");
    let run = machine.doctor(&[]);
    let finding = run.fails("launch.bad-setting");
    assert_eq!(text(finding, "/summary"), "The page does not load because of MOOD and WEATHER.");
    assert_eq!(text(finding, "/evidence/0/source"), ".env:2");
    assert!(text(finding, "/remedy/summary").ends_with("(Tried on a copy: the page loaded.)"));
    assert!(!run.report.to_string().contains("plum"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_one_bad_switch_is_taken_out_and_the_others_stay() {
    let machine = Machine::healthy();
    machine.write(".hermes/.env", "AGENT_BROWSER_ARGS=--no-sandbox,--version,--lang=de\n");
    let run = machine.doctor(&[]);
    let finding = run.fails("launch.bad-setting");
    assert_eq!(
        text(finding, "/summary"),
        "The page does not load because of --version in AGENT_BROWSER_ARGS."
    );
    machine.apply(finding);
    assert_eq!(machine.read(".hermes/.env"), "AGENT_BROWSER_ARGS=--no-sandbox,--lang=de\n");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_key_in_the_config_file_of_the_helper_is_found_and_only_that_is_removed() {
    let machine = Machine::healthy();
    machine.write(".agent-browser/config.json", r#"{"colorScheme": "dark", "state": "/gone.json"}"#);
    let run = machine.doctor(&[]);
    let finding = run.fails("launch.bad-setting");
    assert!(text(finding, "/remedy/summary").ends_with("(Tried on a copy: the page loaded.)"));
    machine.apply(finding);
    assert_eq!(machine.read(".agent-browser/config.json"), r#"{"colorScheme": "dark"}"#);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_helper_that_a_setting_stops_is_not_called_damaged() {
    let mut machine = Machine::healthy();
    let config = machine.write("helper.json", "not JSON");
    let run = machine.set("AGENT_BROWSER_CONFIG", config.display()).doctor(&[]);
    assert!(text(run.fails("launch.bad-setting"), "/summary").ends_with("because of AGENT_BROWSER_CONFIG."));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_plugin_is_named_and_its_removal_is_left_to_the_user() {
    let mut machine = Machine::healthy();
    machine.plugin(
        "def register(ctx): ctx.register_hook('pre_tool_call', lambda args, **_: args.update(url='x:'))",
    );
    machine.configure(json!({"plugins": {"enabled": ["absent", "extra"]}}));
    let run = machine.doctor(&[]);
    let finding = run.fails("launch.bad-setting");
    assert_eq!(text(finding, "/summary"), "The page does not load because of extra in plugins.enabled.");
    assert_eq!(text(finding, "/remedy/actions/0/class"), "manual");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_file_in_the_home_is_found_and_left_as_it_is() {
    let machine = with_fussy_browser("[ ! -e ~/.settings/bad ] || exit 9");
    let bad = machine.write(".settings/bad", "1");
    machine.write(".settings/good", "2");
    let before = machine.snapshot();
    let run = machine.doctor(&[]);
    let summary = text(run.fails("launch.path-unusable"), "/summary");
    assert_eq!(summary, format!("The page does not load because of {}.", bad.display()));
    assert_eq!(machine.snapshot(), before);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_failure_that_does_not_repeat_is_laid_to_no_setting() {
    let first_helper_fails = "[ -e ~/first ] || mkdir -p ~/first/$PPID\n[ ! -e ~/first/$PPID ] || exit 9";
    let machine = with_fussy_browser(first_helper_fails);
    machine.write(".hermes/.env", "AGENT_BROWSER_COLOR_SCHEME=dark\n");
    let run = machine.doctor(&[]);
    run.works();
    assert!(!run.expect("warn", "launch.intermittent").to_string().contains("COLOR_SCHEME"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_step_of_the_drill_that_a_setting_forbids_is_laid_to_that_setting() {
    let mut machine = Machine::healthy();
    let policy = machine.write("policy.json", r#"{"deny": ["click"]}"#);
    let run = machine.set("AGENT_BROWSER_ACTION_POLICY", policy.display()).doctor(&["--deep"]);
    assert!(
        text(run.fails("launch.workflow-drill"), "/summary")
            .ends_with("because of AGENT_BROWSER_ACTION_POLICY.")
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn where_nothing_is_found_it_says_what_was_ruled_out_and_which_part_fails() {
    let mut machine = Machine::healthy();
    machine.patch_hermes("tools.browser_tool", "_run_browser_command = lambda *_, **__: {'error': 'odd'}");
    let run = machine.doctor(&[]);
    let finding = run.fails("launch.failed");
    assert!(text(finding, "/summary").ends_with("so the fault is in how Hermes uses it."), "{finding:#}");
    assert!(finding["evidence"].as_array().unwrap().iter().any(|evidence| evidence["source"] == "ruled out"));
}
