//! Other releases than 0.19: the real 0.13 and 0.16, and the stand-in for 0.23.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::chat::Chat;
use crate::support::http::closed_port;
use crate::support::{Machine, tool};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn hermes_s_own_launcher_loads_a_page_and_its_version_is_the_stamp_s() {
    let machine = Machine::healthy_launcher();
    let before = machine.snapshot();
    let run = machine.doctor(&[]);
    assert_eq!(
        [&run.report["hermes"]["generation"], &run.report["hermes"]["version"]],
        ["launcher", "0.23.0"]
    );
    assert_eq!(run.works()["evidence"][0]["source"], "browser_exec");
    assert!(machine.snapshot() == before && machine.processes().is_empty());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn remedies_use_the_package_manager_only_where_it_has_a_build() {
    let machine = Machine::with_launcher(&[]);
    let commands = || machine.doctor(&["--quick"]).report["next_steps"][0]["commands"].to_string();
    machine.script("bin/google-chrome", "exit 1");
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    assert!(commands().contains("--set browser.executable_path="), "{}", commands());

    let machine = Machine::healthy_launcher();
    let edit = |file: &str, pointer: &str, value| {
        let mut json: serde_json::Value = serde_json::from_str(&machine.read(file)).unwrap();
        *json.pointer_mut(pointer).unwrap() = value;
        machine.write(file, json.to_string());
    };
    edit(".hermes/tools/facts.json", "/packages/chromium/version", json!("older"));
    let remedy = machine.doctor(&["--quick"]).fails("browser.outdated")["remedy"].clone();
    assert_eq!(remedy["commands"], json!(["hermes pm install chromium"]));
    edit(".hermes/hermes-agent/pm/lock.json", "/packages/chromium/artifacts", json!({}));
    assert!(!machine.doctor(&["--quick"]).report["next_steps"].to_string().contains("pm install"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn without_the_terminal_toolset_there_is_no_browser() {
    let mut machine = Machine::healthy_launcher();
    let run = machine.configure(json!({"platform_toolsets": {"cli": ["browser"]}})).doctor(&["--quick"]);
    machine.apply(run.fails("backend.exec-needs-terminal"));
    assert_eq!(machine.doctor(&["--quick"]).code, 0);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn lightpanda_runs_as_a_server_of_its_own() {
    let mut machine = Machine::with_launcher(&[]);
    machine.link("bin/lightpanda", tool("venv/bin/lightpanda"));
    machine.configure(json!({"browser": {"engine": "lightpanda"}})).doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_person_at_the_screen_and_a_fallback_from_the_real_profile_are_named() {
    let mut machine = Machine::healthy_launcher();
    let lease = machine.write(".hermes/bot-desktop/lease.json", r#"{"holder": "human"}"#);
    machine.doctor(&[]).fails("launch.human-has-control");
    fs::remove_file(lease).unwrap();
    let run = machine.configure(json!({"browser": {"use_real_profile": true}})).doctor(&[]);
    assert_eq!(run.expect("warn", "launch.real-profile")["subject"]["key"], "browser.use_real_profile");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_shared_profile_fails_only_while_its_holder_does_not_answer() {
    let mut machine = Machine::healthy_launcher();
    let (holder, _) = machine.debug_browser("about:blank");
    let profile = machine.path("debug");
    machine.configure(json!({"browser": {"user_data_dir": profile}})).doctor(&[]).works();
    kill(Pid::from_raw(holder.0.id().cast_signed()), Signal::SIGSTOP).unwrap();
    let run = machine.doctor(&[]);
    assert_eq!(
        run.fails("launch.profile-locked")["remedy"]["commands"][0],
        format!("kill {}", holder.0.id())
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn nothing_is_started_in_a_sandbox_and_a_refused_placement_names_its_setting() {
    let mut machine = Machine::with_launcher(&[]);
    machine.script("bin/docker", "[ \"$1\" = version ] || touch ~/started");
    let run = machine.configure(json!({"terminal": {"backend": "docker"}})).doctor(&[]);
    run.expect("unknown", "launch.in-sandbox");
    assert!(run.code == 3 && !machine.path("started").exists());

    machine.script("bin/singularity", "");
    let run = machine.configure(json!({"terminal": {"backend": "singularity"}})).doctor(&[]);
    machine.apply(run.fails("backend.placement-refused"));
    assert_eq!(machine.doctor(&["--quick"]).report["first_broken"], "browser");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn settings_in_another_store_are_unknown_with_the_reason() {
    let mut machine = Machine::healthy_launcher();
    let run = machine.set("HERMES_CONFIG_BACKEND", "remote").doctor(&[]);
    assert_eq!(run.expect("unknown", "backend.config-unreadable")["subject"]["key"], "HERMES_CONFIG_BACKEND");
    assert_eq!(run.code, 3);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_gateway_that_kept_its_engine_is_stale() {
    let mut machine = Machine::healthy_launcher();
    let chat = Chat::set_up(&mut machine);
    let toolsets = json!({"cli": ["browser", "terminal"], "irc": ["browser", "terminal"]});
    machine.configure(json!({"browser": {"engine": "lightpanda"}, "platform_toolsets": toolsets}));
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "failed");
    machine.configure(json!({"browser": {"engine": "auto"}}));
    assert_eq!(gateway.ask(), "failed");
    let run = machine.doctor(&[]);
    if crate::gateway::memory_basis() == "observed" {
        assert_eq!(run.fails("gateway.stale-settings")["subject"]["key"], "browser.engine");
    }
    assert_eq!(run.report["first_broken"], "gateway");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_setting_of_an_older_release_chooses_no_route() {
    let mut machine = Machine::healthy_launcher();
    machine.set("CAMOFOX_URL", format!("http://127.0.0.1:{}", closed_port()));
    machine.configure(json!({"browser": {"cloud_provider": "camofox"}})).doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn old_releases_are_diagnosed_and_cured_and_left_unchanged() {
    for release in ["0.13.0", "0.16.0"] {
        let machine = Machine::without_browser();
        machine.link("bin/hermes", tool(&format!("hermes-{release}/bin/hermes")));

        machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
        machine.apply(machine.doctor(&["--quick"]).fails("browser.unseen-by-hermes"));

        let before = machine.snapshot();
        let run = machine.doctor(&["--deep"]);
        run.works();
        assert_eq!(run.report["hermes"]["version"], release);
        assert!(machine.snapshot() == before && machine.processes().is_empty());
    }
}
