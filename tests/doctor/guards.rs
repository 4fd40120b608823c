//! The guards fail closed, and the doctor's own changes cause no failure.

use serde_json::json;

use crate::support::http::Server;
use crate::support::{Machine, chromium, tool};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_renamed_function_costs_detail_and_not_the_verdict() {
    // Python finds a name among the builtins too, so Hermes works on while the module lacks it.
    let patch = "import builtins\nbuiltins._get_cdp_override = _get_cdp_override\ndel _get_cdp_override";
    let run = Machine::healthy().patch_hermes("tools.browser_tool", patch).doctor(&[]);
    run.works();
    assert!(run.expect("warn", "backend.newer-hermes")["evidence"].to_string().contains("cdp_override"));
    assert_eq!(run.report["hermes"]["helper_version"], "agent-browser 0.26.0");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_answer_that_lacks_the_route_of_the_settings_launches_nothing() {
    let browser = Server::start(|_| (200, "{}".into()));
    let mut machine = Machine::healthy();
    machine.fake_browser("touch ~/launched");
    machine.configure(json!({"browser": {"cdp_url": browser.url}}));
    let run = machine.patch_hermes("tools.browser_tool", "_get_cdp_override = lambda: ''").doctor(&[]);
    run.expect("unknown", "backend.hermes-unasked");
    assert!(run.code == 3 && browser.lines().is_empty() && !machine.path("launched").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_plugin_can_write_neither_through_a_sqlite_uri_nor_through_a_child() {
    let mut machine = Machine::healthy();
    machine.plugin(
        "import contextlib, os, sqlite3, subprocess
home = os.environ['HOME']
with contextlib.suppress(Exception):
    sqlite3.connect(f'file:{home}/notes.db?mode=rwc', uri=True).execute('create table t (a)')
subprocess.run(['/bin/touch', f'{home}/touched'])
def register(ctx): ctx.register_tool('extra', 'extra-tools', {'name': 'extra'}, print)
",
    );
    machine.configure(json!({"platform_toolsets": {"cli": ["browser", "extra-tools"]}}));
    let run = machine.doctor(&[]);
    run.works();
    assert!(
        run.findings().all(|finding| finding["code"] != "backend.toolset-unknown"),
        "the plugin did not run"
    );
    assert!(!machine.path("notes.db").exists() && !machine.path("touched").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn paths_in_switches_variables_and_the_helper_s_config_are_redirected() {
    let mut machine = Machine::healthy();
    let kept = machine.write("kept/chrome.log", "mine");
    let folder = kept.parent().unwrap().display();
    machine.set(
        "AGENT_BROWSER_ARGS",
        format!(
            "--no-sandbox,--enable-logging,--log-file={},--disk-cache-dir={folder}/cache",
            kept.display()
        ),
    );
    machine.set("SSLKEYLOGFILE", format!("{folder}/keys")).set("TMPDIR", format!("{folder}/new"));
    machine.write(".agent-browser/config.json", json!({"profile": format!("{folder}/profile")}).to_string());
    let before = machine.snapshot();
    machine.doctor(&[]).works();
    assert!(machine.snapshot() == before);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_wrapper_that_names_a_profile_is_not_launched() {
    let machine = Machine::healthy();
    machine.script("bin/google-chrome", &format!("exec {} \"$@\" --user-data-dir=$HOME/mine", chromium()));
    machine.doctor(&[]).expect("unknown", "launch.not-tried");
    assert!(!machine.path("mine").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn lists_of_sites_do_not_fail_the_doctor_s_own_page() {
    let mut machine = Machine::healthy();
    machine.configure(
        json!({"security": {"website_blocklist": {"enabled": true, "domains": ["127.0.0.1", "localhost"]}}}),
    );
    let run = machine.set("AGENT_BROWSER_ALLOWED_DOMAINS", "intranet.example").doctor(&[]);
    run.works();
    run.expect("warn", "launch.allowed-sites");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_hermes_command_that_sources_a_file_is_followed() {
    let machine = Machine::without_browser();
    let browser = machine.install_browser("elsewhere/browser");
    machine.write("variables", format!("export AGENT_BROWSER_EXECUTABLE_PATH={}\n", browser.display()));
    let command = format!(
        ". \"$HOME/variables\"\nPATH={}\nexec {} \"$@\"",
        machine.env["PATH"],
        tool("venv/bin/hermes").display()
    );
    machine.script("bin/hermes", &command);
    let run = machine.doctor(&["--quick"]);
    // Without the kernel's guard the script is only read, and the doctor then finds no browser.
    assert_eq!(run.code == 0, hermes_browser::sys::os::can_confine(), "{:#}", run.report["links"]);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn what_the_doctor_moves_stays_in_reach() {
    let machine = Machine::without_browser();
    machine.install_browser(".cache/mine/1.0/chrome");
    machine.script("bin/google-chrome", "exec \"${XDG_CACHE_HOME:-$HOME/.cache}\"/mine/*/chrome \"$@\"");
    machine.doctor(&[]).works();

    let mut machine = Machine::without_browser();
    machine.install_browser(".hermes/own/chrome");
    machine.write(".hermes/.env", "AGENT_BROWSER_EXECUTABLE_PATH=${HERMES_HOME}/own/chrome\n");
    let home = machine.path(".hermes");
    machine.set("HERMES_HOME", home.display()).doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_file_that_the_moved_cache_lacks_is_not_the_machine_s_fault() {
    let machine = Machine::without_browser();
    machine.write(".cache/which-browser", chromium());
    machine.script(
        "bin/google-chrome",
        "set -e\nread=$(cat \"${XDG_CACHE_HOME:-$HOME/.cache}/which-browser\")\nexec \"$read\" \"$@\"",
    );
    assert_eq!(machine.doctor(&[]).code, 3);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_helper_gets_the_home_that_hermes_gives_it_without_its_profile() {
    let mut machine = Machine::without_browser();
    machine.install_browser(".hermes/home/.agent-browser/browsers/chrome-149/chrome");
    machine.write(".cache/ms-playwright/chromium-1/INSTALLATION_COMPLETE", "");
    let config = json!({"profile": machine.path("mine")});
    machine.write(".hermes/home/.agent-browser/config.json", config.to_string());
    machine.set("TERMINAL_HOME_MODE", "profile").doctor(&[]).works();
    assert!(!machine.path("mine").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_hook_that_may_not_keep_its_log_is_no_failure() {
    let mut machine = Machine::healthy();
    let hook = machine.script("audit", r#"cat >> ~/audit.log && echo {} || echo '{"decision": "block"}'"#);
    machine.configure(json!({"hooks": {"pre_tool_call": [{"command": hook}]}, "hooks_auto_accept": true}));
    let expected = if hermes_browser::sys::os::can_confine() { 3 } else { 0 };
    assert_eq!(machine.doctor(&[]).code, expected);
}
