//! `hermes-browser alert`, with the real scheduler's commands. tests/python has the script's own rules.

use serde_json::Value;

use crate::support::{Machine, tool};

const SCRIPT: &str = ".hermes/scripts/hermes-browser/alert.py";

fn jobs(machine: &Machine) -> Vec<Value> {
    serde_json::from_str::<Value>(&machine.read(".hermes/cron/jobs.json")).unwrap()["jobs"]
        .as_array()
        .unwrap()
        .clone()
}

fn message(machine: &Machine) -> String {
    let output = machine.command(tool("venv/bin/python")).arg(machine.path(SCRIPT)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn installing_twice_makes_one_job_and_removing_leaves_nothing() {
    let mut machine = Machine::without_browser();
    let (code, _, error) = machine.run(&["alert", "install", "--yes"]);
    assert!(code == 2 && error.contains("/sethome"), "{error}");
    machine.set("TELEGRAM_HOME_CHANNEL", "42");
    assert_eq!(machine.run(&["alert", "install"]).0, 1);
    assert!(!machine.path(SCRIPT).exists());

    for flags in [&[][..], &["--every", "30m"], &[]] {
        let (code, said, error) = machine.run(&[&["alert", "install", "--yes"], flags].concat());
        assert_eq!(code, 0, "{said}{error}");
    }
    let [job] = &jobs(&machine)[..] else { panic!("one job") };
    assert!(
        job["schedule"]["minutes"] == 30 && job["deliver"] == "telegram" && job["no_agent"] == true,
        "{job}"
    );

    let said = message(&machine);
    assert!(said.contains("The bot cannot browse"), "{said}");
    assert_eq!(machine.run(&["alert", "remove", "--yes"]).0, 0);
    assert!(jobs(&machine).is_empty() && !machine.path(".hermes/scripts").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn it_speaks_when_browsing_breaks_and_when_it_works_again() {
    let machine = Machine::healthy();
    assert_eq!(machine.run(&["alert", "install", "--yes", "--deliver", "telegram:42"]).0, 0);
    assert_eq!(message(&machine), "");
    machine.write(".hermes/.env", "AGENT_BROWSER_EXECUTABLE_PATH=/nowhere/chrome\n");
    assert!(message(&machine).starts_with("Browser alert: The bot cannot browse."));
    assert_eq!(message(&machine), "");
    machine.write(".hermes/.env", "");
    assert_eq!(message(&machine), "The bot's browser works again.\n");
}
