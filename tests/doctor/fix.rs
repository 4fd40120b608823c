//! `hermes-browser fix`: its plan, its consent, its rounds and its undo.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::http::closed_port;
use crate::support::{Machine, tool};

/// A dead Camofox address hides a browser that Hermes does not find, which hides headed mode.
fn three_faults() -> Machine {
    let mut machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    machine.write(
        ".hermes/.env",
        format!("# Mine\r\nA_KEY=plum4417\r\nCAMOFOX_URL=http://me:plum5528@127.0.0.1:{}\r\n", closed_port()),
    );
    machine.configure(json!({"browser": {"headed": true}}));
    machine
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn one_report_names_every_fault_and_proves_the_remedies() {
    let machine = three_faults();
    let before = machine.snapshot();
    let run = machine.doctor(&[]);
    run.fails("launch.camofox-unreachable");
    assert!(machine.snapshot() == before);
    let steps = run.report["next_steps"].as_array().unwrap();
    assert_eq!(steps.len(), 3, "{steps:#?}");
    for step in steps {
        assert!(step["summary"].as_str().unwrap().contains("Tried on a copy"), "{step}");
        machine.apply(&json!({"remedy": step}));
    }
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_fix_cures_the_machine_shows_no_secret_and_is_undone_byte_for_byte() {
    let machine = three_faults();
    let files = || [".hermes/.env", ".hermes/config.yaml"].map(|file| machine.read(file));
    let before = files();
    let (code, text) = machine.fix(&["--yes", "--unsafe"]);
    assert!(
        code == 0 && text.contains("-CAMOFOX_URL=") && text.contains("Hermes can open a web page."),
        "{text}"
    );
    assert!(!text.contains("plum"), "{text}");
    assert!(files()[0].starts_with("# Mine\r\nA_KEY=plum4417\r\n"));

    assert_eq!(machine.fix(&["--undo"]).0, 0);
    assert_eq!(files(), before);
    assert_eq!(machine.fix(&["--undo"]), (0, "There is no fix to undo.\n".into()));
}

fn denied() -> Machine {
    let mut machine = Machine::healthy();
    machine.configure(json!({"agent": {"disabled_toolsets": ["browser"]}}));
    machine
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn without_consent_nothing_changes() {
    let machine = denied();
    let before = machine.snapshot();
    let cases: [(&[&str], _); 3] = [
        (&[], "no terminal"),
        (&["--dry-run", "--yes", "--unsafe"], "--dry-run"),
        (&["--yes"], "needs --unsafe"),
    ];
    for (flags, reason) in cases {
        let (code, text) = machine.fix(&[flags, &["--quick"]].concat());
        assert!(code == 1 && text.contains("(unsafe)") && text.contains(reason), "{text}");
        assert!(machine.snapshot() == before);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn yes_applies_a_safe_step() {
    let machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    assert_eq!(machine.fix(&["--quick", "--yes"]).0, 0);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn on_a_terminal_each_step_is_asked_about() {
    let machine = denied();
    for (answer, code) in [("\n", 1), ("y\n", 0)] {
        let on_terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut command = machine.command(tool("venv/bin/python"));
        command.args(["-c", on_terminal, "hermes-browser", "fix", "--quick"]);
        let mut fix = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        fix.stdin.as_mut().unwrap().write_all(answer.as_bytes()).unwrap();
        let output = fix.wait_with_output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("Apply step 1? [y/N]"));
        assert_eq!(output.status.code(), Some(code));
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_read_only_file_is_refused_with_the_reason() {
    let machine = denied();
    fs::set_permissions(machine.path(".hermes/config.yaml"), fs::Permissions::from_mode(0o444)).unwrap();
    let (code, text) = machine.fix(&["--quick", "--yes", "--unsafe"]);
    assert!(code == 1 && text.contains("read-only"), "{text}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_command_that_would_hold_a_secret_gives_way_to_fix() {
    let machine = Machine::healthy();
    machine.write(
        ".hermes/.env",
        "AGENT_BROWSER_ARGS=--no-sandbox,--homepage=http://me:plum4417@h/,--window-size=800,600,--window-position=1,2\n",
    );
    let run = machine.doctor(&[]);
    assert_eq!(run.fails("launch.bad-setting")["remedy"]["commands"], json!(["hermes-browser fix"]));
    let (code, text) = machine.fix(&["--yes", "--unsafe"]);
    assert!(
        code == 0 && !text.contains("plum") && machine.read(".hermes/.env").contains("plum4417"),
        "{text}"
    );
}
