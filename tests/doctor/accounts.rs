//! Root examines and fixes another user's Hermes as that user.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Machine, Run};

const OWNER: u32 = 10_000;

/// Runs the doctor as root. The tools may be in root's own folders, so the owner keeps the right to read.
fn as_root(machine: &Machine, args: &[&str]) -> Command {
    let mut command = machine.command("/usr/bin/setpriv");
    command.args(["--securebits=+no_setuid_fixup", "--bounding-set=-all,+setuid,+setgid,+dac_read_search"]);
    command.args(["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]);
    command.arg("hermes-browser").args(args).args(["--timeout", "180"]);
    command
}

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
#[ignore = "needs root, with the right to mount"]
fn the_owner_s_programs_run_as_the_owner() {
    let mut machine = Machine::healthy();
    machine.fake_browser("echo \"I am uid $(id -u)\" >&2; exit 1");
    let run = Run::of(&mut as_root(&someone_elses(machine), &["doctor", "--json"]));
    run.expect("info", "host.account");
    assert!(run.fails("launch.failed").to_string().contains(&format!("I am uid {OWNER}")));
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_fix_and_its_backup_belong_to_the_owner() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"agent": {"disabled_toolsets": ["browser"]}}));
    let machine = someone_elses(machine);
    let output = as_root(&machine, &["fix", "--quick", "--yes", "--unsafe"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for file in [".hermes/config.yaml", ".hermes/backups/hermes-browser/last-fix.json"] {
        assert_eq!(machine.path(file).metadata().unwrap().uid(), OWNER);
    }
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_home_that_root_has_taken_over_is_named() {
    let machine = someone_elses(Machine::healthy());
    machine.write(".hermes/logs/agent.log", "");
    let find = || {
        let run = Run::of(&mut as_root(&machine, &["doctor", "--json", "--quick"]));
        run.findings().find(|finding| finding["code"] == "backend.home-unwritable").cloned()
    };
    let finding = find().unwrap();
    assert!(finding["summary"].as_str().unwrap().contains("belongs to root"));
    machine.apply(&finding);
    assert_eq!(find(), None);
}
