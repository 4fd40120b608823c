//! Other releases than 0.19: the real 0.13 and 0.16, a stand-in for 0.23, and one beyond it.

use std::fs;

use serde_json::json;

use crate::support::{Machine, repository, tool};

/// A source install behind a PM launcher, with the terminal toolset on.
fn launcher_install() -> Machine {
    let mut machine = Machine::without_browser();
    let source = machine.path("source");
    assert!(
        machine
            .command("/bin/cp")
            .arg("-r")
            .arg(repository("tests/standins/launcher"))
            .arg(&source)
            .status()
            .unwrap()
            .success()
    );
    let script = format!("import sys\nsys.path.insert(0, \"{}\")\nimport hermes_bootstrap", source.display());
    machine
        .script("bin/hermes", &format!("exec {} -I -c '{script}' \"$@\"", tool("venv/bin/python").display()));
    fs::remove_file(machine.path("bin/agent-browser")).unwrap();
    machine.configure(json!({"browser": {"chromium_args": ["--no-sandbox"]}, "platform_toolsets": {"cli": ["browser", "terminal"]}}));
    machine
}

fn store_chromium(machine: &Machine, version: &str) {
    machine.install_browser(".hermes/tools/chromium/chrome");
    machine.write(
        ".hermes/tools/facts.json",
        json!({"packages": {"chromium": {"entry": "chromium", "version": version}}}).to_string(),
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn hermes_s_own_launcher_loads_a_page_without_agent_browser_or_a_bootstrap() {
    let machine = launcher_install();
    store_chromium(&machine, "pinned");
    let run = machine.doctor(&[]);
    assert_eq!(run.report["hermes"]["generation"], "launcher");
    assert_eq!(run.works()["evidence"][0]["source"], "browser_exec");
    assert!(run.works().to_string().contains("Browser.getVersion"));
    assert_eq!(machine.processes(), []);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn remedies_use_the_package_manager_and_the_config_key() {
    let machine = launcher_install();
    store_chromium(&machine, "older");
    assert_eq!(
        machine.doctor(&[]).fails("browser.outdated")["remedy"]["commands"],
        json!(["hermes pm install chromium"])
    );

    fs::remove_dir_all(machine.path(".hermes/tools")).unwrap();
    let browser = machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    let command = format!(
        "hermes-browser edit ~/.hermes/config.yaml --set browser.executable_path={}",
        browser.display()
    );
    assert_eq!(machine.doctor(&[]).fails("browser.unseen-by-hermes")["remedy"]["commands"], json!([command]));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn without_the_terminal_toolset_there_is_no_browser() {
    let mut machine = launcher_install();
    store_chromium(&machine, "pinned");
    let run = machine.configure(json!({"platform_toolsets": {"cli": ["browser"]}})).doctor(&["--quick"]);
    assert!(
        run.fails("backend.exec-needs-terminal")["remedy"]["summary"]
            .as_str()
            .unwrap()
            .starts_with("Add terminal")
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_newer_hermes_gets_what_can_be_asked_and_unknown_for_the_rest() {
    let machine = launcher_install();
    store_chromium(&machine, "pinned");
    fs::rename(machine.path("source/tools/browser_launcher.py"), machine.path("source/tools/moved.py"))
        .unwrap();
    let run = machine.doctor(&["--quick"]);
    run.expect("unknown", "backend.newer-hermes");
    run.expect("unknown", "helper.unchecked");
    run.expect("unknown", "browser.unchecked");
    assert_eq!(run.code, 3);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_later_version_number_is_unknown_although_its_page_loads() {
    let machine = launcher_install();
    store_chromium(&machine, "pinned");
    machine.write("source/hermes_cli/__init__.py", "__version__ = '0.24.0'");
    let run = machine.doctor(&[]);
    run.expect("unknown", "backend.newer-hermes");
    run.expect("pass", "launch.loaded");
    assert_eq!((run.code, &run.report["hermes"]["generation"]), (3, &json!("unknown")));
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
