//! `--all`, `--ignore`, `--require-gateway` and the formats. `scripts/test-monitoring` has a real Prometheus.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{Machine, Run};

fn add_profile(machine: &Machine, name: &str, more_config: serde_json::Value, dotenv: &str) {
    let mut config: serde_json::Value = serde_json::from_str(&machine.read(".hermes/config.yaml")).unwrap();
    let serde_json::Value::Object(more) = more_config else { panic!("sections are an object") };
    config.as_object_mut().unwrap().extend(more);
    machine.write(&format!(".hermes/profiles/{name}/config.yaml"), config.to_string());
    machine.write(&format!(".hermes/profiles/{name}/.env"), dotenv);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn profiles_share_a_launch_only_where_their_browser_settings_agree() {
    let machine = Machine::healthy();
    add_profile(
        &machine,
        "alike",
        json!({"model": {"default": "other"}}),
        "TELEGRAM_BOT_TOKEN=123:plum-plum-plum\n",
    );
    add_profile(&machine, "denied", json!({"agent": {"disabled_toolsets": ["browser"]}}), "");
    add_profile(&machine, "moved", json!({}), "AGENT_BROWSER_EXECUTABLE_PATH=/gone\n");
    add_profile(&machine, "shadowed", json!({}), "");
    machine.script(".hermes/profiles/shadowed/node/bin/other", "");
    let home = machine.path(".hermes");
    let before = machine.snapshot();

    let (code, lines, _) =
        machine.run(&["--all", "--json", "--timeout=180", "--home", home.to_str().unwrap()]);
    let runs = lines.lines().map(|line| Run::checked(1, line.as_bytes()));
    let runs: BTreeMap<_, _> =
        runs.map(|run| (run.report["hermes"]["profile"].as_str().unwrap().to_owned(), run)).collect();
    assert_eq!((code, runs.len()), (1, 5));
    let bases =
        ["default", "alike", "shadowed"].map(|name| &runs[name].expect("pass", "launch.loaded")["basis"]);
    assert_eq!(bases, ["observed", "inferred", "observed"]);
    assert_eq!(runs["alike"].expect("pass", "backend.route")["evidence"][0]["source"], "config.yaml:1");
    runs["denied"].fails("backend.toolset-denied");
    let command = &runs["moved"].fails("browser.bad-override")["remedy"]["commands"][0];
    assert!(command.as_str().unwrap().contains("profiles/moved/.env"));
    assert_eq!(machine.snapshot(), before);

    let text = machine.run(&["--all", "--quick", "--home", home.to_str().unwrap()]).1;
    assert!(text.starts_with("5 reports: 2 fail") && text.contains("\nNext\n"), "{text}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_ignored_warning_is_shown_and_not_counted_and_a_failure_always_is() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"browser": {"dialog_policy": "auto_accept"}}));
    let codes = [
        "backend.dialogs-auto-accepted",
        "host.root",
        "host.container",
        "host.apparmor-userns",
        "gateway.not-running",
        "gateway.leftovers",
    ];
    let flags = [&["--quick", "--strict"], &codes.map(|code| ["--ignore", code]).concat()[..]].concat();
    let run = machine.doctor(&flags);
    assert_eq!(
        (run.code, &run.report["verdict"], &run.report["links"][0]["status"]),
        (0, &json!("pass"), &json!("pass"))
    );
    assert_eq!(run.expect("warn", codes[0])["ignored"], true);
    assert!(machine.run(&flags).1.contains("ignored]"));

    let run = machine.doctor(&[&flags[..], &["--require-gateway"]].concat());
    assert_eq!(run.fails("gateway.not-running")["ignored"], false);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_line_and_the_metrics_name_the_cause() {
    let machine = Machine::with_bad_override();
    let (code, line, _) = machine.run(&["--quick", "--format", "line"]);
    assert!(
        code == 1
            && line.lines().count() == 1
            && line.starts_with("FAIL ")
            && line.ends_with(" [browser.bad-override]\n"),
        "{line}"
    );

    let home = machine.write("a \"b\"\\/.env", machine.read(".hermes/.env")).parent().unwrap().to_owned();
    let (code, metrics, _) =
        machine.run(&["--quick", "--format", "prometheus", "--home", home.to_str().unwrap()]);
    assert_eq!(code, 1);
    for end in [
        r#"a \"b\"\\",verdict="fail"} 1"#,
        r#"link="browser",status="pass"} 0"#,
        r#"code="browser.bad-override",status="fail",ignored="false"} 1"#,
    ] {
        assert!(metrics.lines().any(|line| line.ends_with(end)), "{metrics}");
    }
}
