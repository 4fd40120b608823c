//! Root examines and fixes another user's Hermes as that user.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::Machine;

const OWNER: u32 = 10_000;

/// A machine whose files belong to [`OWNER`], seen from root's own login.
fn someone_elses(mut machine: Machine) -> Machine {
    let mut chown = machine.command("/bin/chown");
    assert!(
        chown.args(["-Rh", &format!("{OWNER}:{OWNER}")]).arg(machine.path("")).status().unwrap().success()
    );
    machine.set("HERMES_HOME", machine.path(".hermes").display()).set("HOME", "/nonexistent");
    machine
}

#[test]
#[ignore = "needs root"]
fn the_owner_s_programs_run_as_the_owner() {
    let mut machine = Machine::healthy();
    machine.fake_browser("echo \"I am uid $(id -u)\" >&2; exit 1");
    let run = someone_elses(machine).doctor(&[]);
    run.expect("info", "host.account");
    assert!(run.fails("launch.failed").to_string().contains(&format!("I am uid {OWNER}")));
}

#[test]
#[ignore = "needs root"]
fn a_fix_and_its_backup_belong_to_the_owner() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"agent": {"disabled_toolsets": ["browser"]}}));
    let machine = someone_elses(machine);
    let (code, text) = machine.fix(&["--quick", "--yes", "--unsafe"]);
    assert_eq!(code, 0, "{text}");
    for file in [".hermes/config.yaml", ".hermes/backups/hermes-browser/last-fix.json"] {
        assert_eq!(machine.path(file).metadata().unwrap().uid(), OWNER);
    }
}

#[test]
#[ignore = "needs root"]
fn a_home_that_root_has_taken_over_is_named() {
    let machine = someone_elses(Machine::healthy());
    machine.write(".hermes/logs/agent.log", "");
    let run = machine.doctor(&["--quick"]);
    assert!(run.findings().any(|finding| finding["code"] == "backend.home-unwritable"
        && finding.to_string().contains("belongs to root")));
}
