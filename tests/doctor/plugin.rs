//! The plugin: installing and removing it, and what it does in a real Hermes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;

use serde_json::json;

use crate::support::chat::{Chat, MESSAGE, say, tool_call};
use crate::support::{Machine, repository, tool};

const CONFIG: &str = ".hermes/config.yaml";
const FOLDER: &str = ".hermes/plugins/hermes-browser";

/// What the command printed, as one line.
#[track_caller]
fn plugin(machine: &Machine, command: &str) -> String {
    let (code, output, errors) = machine.run(&["plugin", command, "--yes"]);
    assert_eq!(code, 0, "{output}{errors}");
    output.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Types the commands under a heading of docs/automation.md into a shell, with one change.
fn follow_recipe(machine: &Machine, heading: &str, (old, new): (&str, &str)) -> String {
    let page = fs::read_to_string(repository("docs/automation.md")).unwrap();
    let recipe = page.split_once(heading).unwrap().1.split("```").nth(1).unwrap().strip_prefix("sh").unwrap();
    assert!(recipe.contains(old));
    let path = format!("{}:/usr/bin:/bin", machine.env["PATH"]);
    let output =
        machine.command("/bin/sh").env("PATH", path).args(["-c", &recipe.replace(old, new)]).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn removing_gives_back_every_byte_and_leaves_no_file() {
    let machine = Machine::without_browser();
    for config in [
        "# mine\nmodel: x",
        "\u{feff}model: x\r\nplugins:\r\n  enabled:\r\n  - mine # why\r\n",
        "plugins: {enabled: [], disabled: [hermes-browser]}\n",
        "plugins:\n",
        "platforms:\n  telegram: # mine\n    enabled: true\n",
        "",
    ] {
        machine.write(CONFIG, config);
        let before = machine.snapshot();
        assert_eq!(machine.run(&["plugin", "install"]).0, 1, "there is no terminal to ask on");
        assert!(machine.snapshot() == before);

        plugin(&machine, "install");
        let status = plugin(&machine, "status");
        assert!(status.contains("It is up to date.") && !status.contains("does not enable"), "{status}");
        machine.write(&format!("{FOLDER}/__pycache__/hooks.pyc"), "");
        plugin(&machine, "remove");
        assert!(machine.snapshot() == before, "{config:?}");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_older_copy_is_updated_and_what_the_user_changed_stays() {
    let machine = Machine::without_browser();
    machine.write(CONFIG, "model: x\n");
    plugin(&machine, "install");
    machine.write(
        &format!("{FOLDER}/install.json"),
        r#"{"format": 1, "version": "0.0.9", "files": ["old.py"]}"#,
    );
    let old_file = machine.write(&format!("{FOLDER}/old.py"), "");
    assert!(plugin(&machine, "status").contains("It is older than the copy"));
    plugin(&machine, "install");
    assert!(plugin(&machine, "status").contains("It is up to date.") && !old_file.exists());

    machine.write(CONFIG, machine.read(CONFIG) + "later: 1\n");
    let notes = machine.write(&format!("{FOLDER}/notes.txt"), "mine");
    assert!(plugin(&machine, "remove").contains("notes.txt was kept") && notes.exists());
    assert_eq!(machine.read(CONFIG), "model: x\nlater: 1\n");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn nothing_is_written_unless_all_of_it_can_be() {
    for (file, text, why) in [
        (CONFIG.to_owned(), "plugins: [1", "config.yaml was not changed"),
        (format!("{FOLDER}/__init__.py"), "mine", "another plugin with the same name"),
        (format!("{FOLDER}/install.json"), r#"{"format": 2, "version": "9.0.0"}"#, "A newer hermes-browser"),
    ] {
        let machine = Machine::without_browser();
        machine.write(&file, text);
        let before = machine.snapshot();
        let (code, _, errors) = machine.run(&["plugin", "install", "--yes"]);
        assert!(code == 2 && errors.contains(why) && machine.snapshot() == before, "{errors}");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_install_that_cannot_come_into_force_is_taken_back() {
    let mut machine = Machine::without_browser();
    machine.write("managed/config.yaml", "plugins: {enabled: []}\n");
    machine.set("HERMES_MANAGED_DIR", machine.path("managed").display());
    let before = machine.snapshot();
    let (code, output, _) = machine.run(&["plugin", "install", "--yes"]);
    assert!(code == 1 && output.contains("administrator") && machine.snapshot() == before, "{output}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_real_agent_gets_only_what_the_settings_grant_and_no_other_check_runs() {
    let mut machine = Machine::without_browser();
    machine.write("managed/config.yaml", "");
    machine.set("HERMES_MANAGED_DIR", machine.path("managed").display());
    machine.install_browser("later/google-chrome");
    plugin(&machine, "install");
    let mut python = machine.command(tool("venv/bin/python"));
    let output = python.arg("-B").arg(repository("tests/standins/stale_agents.py")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_chat_learns_what_is_missing_and_browses_once_it_is_there() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    plugin(&machine, "install");
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "no browser");
    let answer = gateway.send("/browser-doctor --report x.md", "No restart is needed");
    let home = machine.path("").display().to_string();
    assert!(answer.contains("Link 3 (browser) is broken") && !answer.contains(&home), "{answer}");

    machine.install_browser("bin/google-chrome");
    let run = machine.doctor(&["--quick", "--no-inspect"]);
    assert_eq!(run.expect("pass", "gateway.heals")["basis"], "observed");
    assert_eq!(run.expect("pass", "conversation.has-tools")["basis"], "observed");
    assert_eq!(gateway.ask(), "loaded");
    assert!(
        plugin(&machine, "status").contains(&format!("(pid {}) has it. It was last healed", gateway.pid()))
    );

    let record = format!(".hermes/cache/hermes-browser/{}.json", gateway.pid());
    assert_eq!(fs::metadata(machine.path(&record)).unwrap().permissions().mode() & 0o777, 0o600);
    for private in [MESSAGE, "Teapot", "grace", "sk-stand-in", "127.0.0.1"] {
        assert!(!machine.read(&record).contains(private), "{private}");
    }
    plugin(&machine, "remove");
    assert_eq!(gateway.ask(), "loaded");
    assert!(!machine.path(&record).exists() && !machine.path(FOLDER).exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_old_release_heals_and_its_model_is_told_once_and_can_read_the_skill() {
    let mut machine = Machine::without_browser();
    machine.link("bin/hermes", tool("hermes-0.16.0/bin/hermes"));
    let (sender, seen) = mpsc::channel();
    let chat = Chat::with_model(&mut machine, move |request, last| {
        if last["role"] == "tool" {
            return say(&format!(
                "outcome: {}",
                last["content"].to_string().contains("Why can I not browse?")
            ));
        }
        if request.body["tools"].is_null() {
            return say("A title");
        }
        let has_browser = request.body["tools"].to_string().contains("\"browser_navigate\"");
        sender.send((has_browser, last["content"].to_string().contains("/browser-doctor"))).unwrap();
        tool_call(request, "skill_view", &json!({"name": "hermes-browser:hermes-browser"}))
    });
    machine.configure(json!({"platform_toolsets": {"irc": ["browser", "skills"]}}));
    plugin(&machine, "install");
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "true");
    gateway.ask();
    machine.install_browser("bin/google-chrome");
    gateway.ask();
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [(false, true), (false, false), (true, false)]);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn fix_offers_the_plugin_to_a_stale_gateway_and_needs_a_yes_for_it() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "no browser");
    machine.install_browser("bin/google-chrome");
    let config = machine.read(CONFIG);

    let (_, output) = machine.fix(&["--quick", "--yes"]);
    assert!(output.contains("install the plugin") && !machine.path(FOLDER).exists(), "{output}");
    let (code, output) = machine.fix(&["--quick", "--yes", "--unsafe"]);
    assert!(
        code == 1 && output.contains("It needs one restart.") && !output.contains("needless"),
        "{output}"
    );
    assert!(plugin(&machine, "status").contains("has not loaded it"));
    assert_eq!(machine.fix(&["--undo"]).0, 0);
    assert!(machine.read(CONFIG) == config && !machine.path(FOLDER).exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_scheduler_sends_the_alert_to_the_chat() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    let (code, said, error) = machine.run(&["alert", "install", "--yes", "--deliver", "irc"]);
    assert_eq!(code, 0, "{said}{error}");
    // A gateway runs the jobs that are due as it starts.
    let make_due = "from cron.jobs import *; trigger_job(list_jobs()[0]['id'])";
    assert!(machine.command(tool("venv/bin/python")).args(["-c", make_due]).status().unwrap().success());
    let mut gateway = chat.start(&machine, &[]);
    assert!(gateway.listen("Browser alert").contains("The bot cannot browse"));
    gateway.stop();

    machine.install_browser("bin/google-chrome");
    let accepted = machine.doctor(&["--quick"]);
    let mut flags = vec!["doctor", "--quick", "--quiet"];
    for warning in accepted.findings().filter(|finding| finding["status"] == "warn") {
        flags.extend(["--ignore", warning["code"].as_str().unwrap()]);
    }
    assert_eq!(machine.run(&flags), (0, String::new(), String::new()));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_recipe_for_an_update_shows_what_changed() {
    let machine = Machine::with_bad_override();
    machine.link("bin/hermes", tool("hermes-0.16.0/bin/hermes"));
    let update = format!("ln -sfn {} bin/hermes", tool("venv/bin/hermes").display());
    let changes = follow_recipe(&machine, "## Before and after `hermes update`", ("hermes update", &update));
    assert!(changes.contains("0.16.0") && changes.contains("0.19.0"), "{changes}");
}
