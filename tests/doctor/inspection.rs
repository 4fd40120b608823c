//! What the system says about a part that fails, and input that the doctor cannot read.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Machine, Run, helper};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_browser_is_installed_again_only_if_one_of_its_files_is_damaged() {
    let mut machine = Machine::without_browser();
    let browser = machine.script("download/chrome", "exit 9");
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", browser.display()).write("download/icudtl.dat", "data");
    let run = machine.doctor(&["--quick"]);
    let remedy = run.fails("browser.cannot-run")["remedy"].to_string();
    assert!(!remedy.contains("install -y") && !remedy.contains("playwright"), "{remedy}");

    machine.write("download/icudtl.dat", "");
    let run = machine.doctor(&["--quick"]);
    assert!(run.fails("browser.damaged")["summary"].as_str().unwrap().ends_with("icudtl.dat is empty."));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_helper_for_a_newer_c_library_is_not_installed_again() {
    let machine = Machine::healthy();
    let mut bytes = fs::read(helper("agent-browser")).unwrap();
    let at = memchr::memmem::find(&bytes, b"GLIBC_2.1").unwrap();
    bytes[at + "GLIBC_".len()] = b'9';
    fs::remove_file(machine.path("bin/agent-browser")).unwrap();
    fs::set_permissions(machine.write("bin/agent-browser", bytes), fs::Permissions::from_mode(0o755))
        .unwrap();
    let run = machine.doctor(&["--quick"]);
    // It is only a warning where npx could still download another.
    let finding = run.findings().find(|finding| finding["code"] == "helper.damaged").unwrap();
    assert!(finding["summary"].as_str().unwrap().contains("built for GLIBC_9.1"), "{finding}");
    assert_eq!(finding["remedy"]["commands"], serde_json::json!([]));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_jobs_file_and_a_home_that_cannot_be_read_are_unknown() {
    let machine = Machine::healthy();
    machine.write(".hermes/cron/jobs.json", r#"{"jobs": [{},]}"#);
    let run = machine.doctor(&["--quick", "--platform", "cron"]);
    run.expect("unknown", "backend.jobs-unreadable");
    assert_eq!(run.code, 3);

    let home = machine.path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&home).unwrap();
    let run = Run::of(machine.hermes_browser(&["doctor", "--quick", "--json"]).env("HERMES_HOME", home));
    assert_eq!(run.expect("unknown", "backend.config-unreadable")["subject"]["key"], "HERMES_HOME");
    assert_eq!(run.code, 3);
}
