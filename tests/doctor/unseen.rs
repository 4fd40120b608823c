//! Releases whose private names the doctor has never seen: the verdict and the guards still hold.

use std::fs;

use serde_json::{Value, json};

use crate::support::http::{Server, closed_port, get};
use crate::support::{Machine, Run, chromium};

fn unseen() -> Machine {
    Machine::with_launcher(&["--unseen", "--browser", &chromium()])
}

/// Real 0.19, in which the doctor can bind neither the browser code nor the registry.
fn without_registry(mut machine: Machine) -> Machine {
    // Hermes's own modules import the function by name, and the doctor looks only at what is defined.
    let hide = "_call = handle_function_call\ndel handle_function_call\n\
                def __getattr__(name):\n    if name == 'handle_function_call': return _call\n    raise AttributeError(name)";
    machine.patch_hermes("model_tools", hide);
    machine
}

fn said_once(run: &Run) -> &Value {
    assert_eq!(run.findings().filter(|finding| finding.to_string().contains("this doctor")).count(), 1);
    run.expect("warn", "backend.newer-hermes")
}

fn tabs(port: u16) -> Vec<Value> {
    let listing: Vec<Value> =
        serde_json::from_str(&get(&format!("http://127.0.0.1:{port}/json/list")).unwrap()).unwrap();
    listing.into_iter().filter(|tab| tab["type"] == "page").map(|tab| tab["url"].clone()).collect()
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_page_loads_and_the_programs_are_those_that_were_started() {
    let machine = unseen();
    let before = machine.snapshot();
    let run = machine.doctor(&[]);
    run.works();
    assert!(said_once(&run)["summary"].as_str().unwrap().starts_with("Hermes 0.25.0 differs"));
    assert_eq!(run.expect("pass", "helper.ready")["basis"], "observed");
    assert!(run.report["hermes"]["browser_path"].as_str().unwrap().contains(".hermes/tools"));
    assert!(machine.snapshot() == before && machine.processes().is_empty());
    assert_eq!(machine.doctor(&["--quick"]).code, 3);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_missing_browser_gets_hermes_s_own_advice_and_no_installer_s_command() {
    let run = Machine::with_launcher(&["--unseen"]).doctor(&[]);
    let remedy = &run.fails("browser.missing")["remedy"];
    assert!(remedy["summary"].as_str().unwrap().starts_with("Hermes says: "), "{remedy}");
    assert!(remedy["actions"].as_array().unwrap().iter().all(|action| action["kind"] != "install"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_system_s_errors_are_named() {
    for (body, code) in [
        ("exec /gone/chrome \"$@\"", "browser.bad-override"),
        (
            "echo 'x: error while loading shared libraries: libnss3.so: gone' >&2; exit 127",
            "browser.missing-library",
        ),
        (
            "[ \"$1\" = --version ] && exec echo Chromium 1.0; echo 'No usable sandbox!' >&2; exit 1",
            "launch.no-sandbox",
        ),
    ] {
        let mut machine = unseen();
        let browser = machine.script("other/chrome", body);
        machine.configure(json!({"browser": {"executable_path": browser}})).doctor(&[]).fails(code);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_route_is_the_one_that_hermes_is_seen_to_take() {
    let mut machine = unseen();
    machine.set("CAMOFOX_URL", format!("http://127.0.0.1:{}", closed_port())).doctor(&[]).works();
    let dead = format!("http://127.0.0.1:{}", closed_port());
    machine.configure(json!({"browser": {"cdp_url": dead}})).doctor(&[]).fails("launch.cdp-closed");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_user_s_tabs_stay_as_they_are() {
    for mut machine in [unseen(), without_registry(Machine::healthy())] {
        let (_browser, port) = machine.debug_browser("data:text/html,mine");
        machine.configure(json!({"browser": {"cdp_url": format!("http://127.0.0.1:{port}")}}));
        machine.doctor(&[]).works();
        assert_eq!(tabs(port), ["data:text/html,mine"]);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_browser_that_no_known_setting_names_is_not_driven() {
    let mut machine = Machine::healthy();
    let (_browser, port) = machine.debug_browser("data:text/html,mine");
    let patch = format!(
        "_get_cdp_override = lambda: 'http://127.0.0.1:{port}'\ndel _is_camofox_mode\nimport builtins\nbuiltins._is_camofox_mode = lambda: False"
    );
    let run = machine.patch_hermes("tools.browser_tool", &patch).doctor(&[]);
    run.expect("unknown", "launch.not-tried");
    assert_eq!(tabs(port), ["data:text/html,mine"]);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn no_paid_session_is_opened() {
    let vendor = Server::start(|_| (200, "{}".into()));
    let mut machine = unseen();
    machine.set("BROWSERBASE_API_KEY", "bb_live_0123456789").set("BROWSERBASE_PROJECT_ID", "p1");
    machine
        .set("BROWSERBASE_BASE_URL", &vendor.url)
        .configure(json!({"browser": {"cloud_provider": "browserbase"}}));
    machine.doctor(&[]).expect("unknown", "launch.not-paid");
    assert!(vendor.lines().iter().all(|line| line.starts_with("GET /v1/projects")), "{:?}", vendor.lines());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_child_of_no_known_purpose_is_not_started_and_its_failure_is_unknown() {
    let mut machine = Machine::healthy();
    machine.script("bin/docker", "echo ran");
    let patch = "def _run_browser_command(*_, **__):\n    \
                 done = subprocess.run(['docker', 'run', '-d', 'image'], capture_output=True, text=True)\n    \
                 return {'success': False, 'error': f'the container said: {done.stdout}'}";
    let run = machine.patch_hermes("tools.browser_tool", patch).doctor(&[]);
    let evidence = run.expect("unknown", "launch.not-tried")["evidence"].to_string();
    assert!(evidence.contains("refused to start docker") && !evidence.contains("said: ran"), "{evidence}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_chat_gives_the_verdict_where_the_registry_cannot_be_bound() {
    let model = Server::start(|_| (500, String::new()));
    let mut machine = without_registry(Machine::healthy());
    machine.configure(json!({"model": {"provider": "custom", "default": "mine", "base_url": model.url}}));
    let before = machine.snapshot();
    machine.doctor(&[]).works();
    assert!(model.lines().is_empty() && machine.snapshot() == before && machine.processes().is_empty());

    machine
        .configure(json!({"platform_toolsets": {"cli": ["file"]}}))
        .doctor(&[])
        .fails("backend.toolset-off");
    machine.configure(json!({"platform_toolsets": {"cli": ["browser"]}}));
    fs::remove_file(machine.path("bin/google-chrome")).unwrap();
    machine.fake_browser("echo 'Missing X server or $DISPLAY' >&2; exit 1");
    machine.doctor(&[]).fails("launch.no-display");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_error_that_carries_its_cure_leads_the_finding() {
    let mut machine = Machine::healthy();
    let patch = "def _run_browser_command(*_, **__):\n    \
                 return {'success': False, 'error': 'The moon is wrong. Set browser.moon_phase to full.'}";
    let run = machine.patch_hermes("tools.browser_tool", patch).doctor(&[]);
    let finding = run.fails("launch.failed");
    assert_eq!(finding["remedy"]["summary"], "Hermes says: Set browser.moon_phase to full.");
    assert_eq!(finding["subject"]["key"], "browser.moon_phase");
}
