//! `hermes-browser fix`: its plan, its consent, its rounds and its undo.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::http::closed_port;
use crate::support::{Machine, Run, repository, tool};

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
        assert!(code == 1 && text.contains("(changes your setup)") && text.contains(reason), "{text}");
        assert!(text.contains("Nothing was changed") && !text.contains("1 Backend"), "{text}");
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

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_failed_install_stops_the_steps_after_it() {
    let machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    fs::remove_file(machine.path("bin/agent-browser")).unwrap();
    machine.script(".hermes/node/bin/npx", "echo 'npx is broken' >&2; exit 1");
    machine.script("bin/npm", "echo 'no way through http://me:plum4417@proxy.test:3128' >&2; exit 7");
    let (code, text) = machine.fix(&["--quick", "--yes", "--unsafe"]);
    let wanted =
        ["(downloads)", "exited with status 7", "no way through", "Step 1 failed.", "another step failed"];
    assert!(code == 1 && wanted.iter().all(|part| text.contains(part)) && !text.contains("plum"), "{text}");
    assert!(!machine.path(".hermes/.env").exists());
}

/// Runs the command that `text` names between backticks, and that has `word` in it.
fn run_offered(machine: &Machine, text: &str, word: &str) {
    let command = text.split('`').find(|part| part.contains(word)).unwrap_or_else(|| panic!("{text}"));
    let output = machine.command("/bin/sh").args(["-c", command]).output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_offered_commands_are_about_what_was_examined() {
    let machine = Machine::healthy();
    let config = json!({"platform_toolsets": {"cli": ["browser"], "cron": ["file"]}}).to_string();
    machine.write(".hermes/profiles/work/config.yaml", &config);
    let hermes = machine.path("bin/hermes").display().to_string();
    let flags = ["--profile", "work", "--hermes", &hermes, "--platform", "cron", "--preflight"];
    let offered = machine.doctor(&[&flags[..], &["--quick"]].concat()).report["fix_command"].clone();
    assert_eq!(
        offered,
        "hermes-browser fix --profile work --hermes ~/bin/hermes --platform cron --preflight"
    );

    let (_, text) = machine.fix(&[&flags[..], &["--quick", "--yes", "--unsafe"]].concat());
    assert_ne!(machine.read(".hermes/profiles/work/config.yaml"), config);
    run_offered(&machine, &text, "--undo");
    assert_eq!(machine.read(".hermes/profiles/work/config.yaml"), config);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_edit_is_backed_up_in_a_hermes_home_and_its_printed_command_undoes_it() {
    let machine = Machine::without_browser();
    machine.link(".hermes/profiles/linked/.env", machine.path("dotfiles/linked/.env"));
    machine.write("elsewhere/logs/agent.log", "");
    let homes = [
        (".hermes/profiles/work", ".hermes/profiles/work"),
        ("dotfiles/linked", ".hermes/profiles/linked"),
        ("dotfiles/copied", ".hermes"),
        ("elsewhere", "elsewhere"),
    ];
    for (folder, home) in homes {
        let file = format!("{folder}/.env");
        machine.write(&file, "A=1\n");
        let (_, text, _) = machine.run(&["edit", &file, "--set", "A=2"]);
        assert!(machine.path(&format!("{home}/backups/hermes-browser/last-fix.json")).exists(), "{text}");
        run_offered(&machine, &text, "--undo");
        assert_eq!(machine.read(&file), "A=1\n");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn all_fixes_each_profile_and_json_says_what_was_done() {
    let machine = Machine::healthy();
    machine.write(".hermes/profiles/work/config.yaml", machine.read(".hermes/config.yaml"));
    machine.write(".hermes/profiles/work/.env", "AGENT_BROWSER_EXECUTABLE_PATH=/gone\n");
    let home = machine.path(".hermes").display().to_string();
    let fix = |flags: &[&str]| {
        let (code, text) = machine.fix(&[&["--json", "--quick", "--home", &home], flags].concat());
        (
            code,
            serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect::<Vec<Value>>(),
        )
    };
    let (code, planned) = fix(&["--all"]);
    assert_eq!(
        (code, &planned[1]["changed"], &planned[1]["steps"][0]["status"]),
        (1, &json!(false), &json!("left-out"))
    );

    let (code, documents) = fix(&["--all", "--yes", "--unsafe"]);
    let [default, work] = &documents[..] else { panic!("{documents:#?}") };
    assert_eq!((code, &default["changed"], &default["undo_command"]), (0, &json!(false), &Value::Null));
    assert_eq!((&work["changed"], &work["steps"][0]["status"]), (&json!(true), &json!("applied")));
    assert!(work["undo_command"].as_str().unwrap().ends_with("--profile work"));
    Run::checked(code, work["report"].to_string().as_bytes());

    assert_eq!(fix(&["--undo", "--profile", "work"]).1[0]["files"][0]["undone"], true);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn no_output_quotes_a_secret_from_a_whole_or_a_broken_file() {
    let camofox = format!("CAMOFOX_URL=http://127.0.0.1:{}/?k=plum1 # the login is plum2\n", closed_port());
    let cases = [
        (".env", camofox.as_str()),
        (".env", "AGENT_BROWSER_EXECUTABLE_PATH=/gone # plum1\nA_KEY=\"plum2 plum3\nmy word is plum4\n"),
        (".env", "AGENT_BROWSER_EXECUTABLE_PATH=\"/gone\nA_KEY=plum1\n# the login is plum2\nB=\"\n"),
        (".env", "AGENT_BROWSER_EXECUTABLE_PATH= # the login is plum1\n"),
        ("config.yaml", "{agent: {disabled_toolsets: [browser]}, note: plum1} # plum2\n"),
        ("config.yaml", "model:\n  api_key: \"plum1\n  other: plum2: plum3\n"),
        ("config.yaml", "model:\n  login: plum1: plum2 # plum3\n"),
        ("config.yaml", "model:\n  api_key: *plum1\n  key: !plum2 x\n"),
    ];
    for (file, text) in cases {
        let machine = Machine::healthy();
        machine.write(&format!(".hermes/{file}"), text);
        let edit = ["edit", &format!(".hermes/{file}"), "--set", "a=b"];
        for args in [&["-v", "--quick"][..], &["fix", "--quick"], &["fix", "--quick", "--json"], &edit] {
            let (_, output, errors) = machine.run(args);
            assert!(!output.contains("plum") && !errors.contains("plum"), "{text}\n{output}{errors}");
        }
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_fix_keeps_a_reference_to_another_variable() {
    let machine = Machine::healthy();
    let switches = "AGENT_BROWSER_ARGS=--no-sandbox,--user-agent=${BOT_TOKEN},--version";
    machine.write(".hermes/.env", format!("BOT_TOKEN=plum-4417\n{switches}\n"));
    assert_eq!(machine.fix(&["--yes", "--unsafe"]).0, 0);
    let wanted = "BOT_TOKEN=plum-4417\nAGENT_BROWSER_ARGS=\"--no-sandbox,--user-agent=${BOT_TOKEN}\"\n";
    assert_eq!(machine.read(".hermes/.env"), wanted);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_helper_off_the_path_is_linked_and_the_link_is_undone() {
    let machine = Machine::healthy();
    std::fs::remove_file(machine.path("bin/agent-browser")).unwrap();
    machine.link(".npm-global/bin/agent-browser", crate::support::helper("agent-browser"));
    assert_eq!(machine.fix(&["--yes"]).0, 0);
    assert!(machine.path(".hermes/node_modules/.bin/agent-browser").is_symlink());
    assert_eq!(machine.fix(&["--undo"]).0, 0);
    assert!(!machine.path(".hermes/node_modules").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn edit_refuses_a_home_that_does_not_exist() {
    let mut machine = Machine::without_browser();
    machine.write("dotfiles/.env", "A=1\n");
    let before = machine.snapshot();
    let code = |machine: &Machine, file, flag, what| machine.run(&["edit", file, flag, what]).0;
    assert_eq!(code(&machine, "gone/.hermes/.env", "--unset", "A"), 2);
    assert_eq!(code(&machine, ".hermes/.env", "--set", "A=/home/USER_1/apps/chrome"), 2);
    machine.set("HERMES_HOME", machine.path("gone").display());
    assert_eq!(code(&machine, "gone/.env", "--set", "A=2"), 2);
    assert_eq!(code(&machine, "dotfiles/.env", "--set", "A=2"), 2);
    assert!(machine.snapshot() == before);
}

/// Runs `commands` on a terminal of their own, which closes as soon as they return.
fn paste_and_log_out(machine: &Machine, commands: &str) {
    let on_terminal = "import os, pty, sys\n\
        pid, terminal = pty.fork()\n\
        pid or os.execv('/bin/sh', ['sh', '-c', sys.argv[1]])\n\
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    let mut command = machine.command(tool("venv/bin/python"));
    command.env("PATH", format!("{}:/usr/bin:/bin", machine.env["PATH"]));
    assert!(command.args(["-c", on_terminal, commands]).status().unwrap().success(), "{commands}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_printed_restart_and_the_recipe_return_and_their_gateway_outlives_the_terminal() {
    let mut machine = Machine::healthy();
    let chat = Chat::set_up(&mut machine);
    let _first = chat.connect(&machine, || {
        paste_and_log_out(&machine, "trap '' HUP; hermes gateway run >/dev/null 2>&1 &");
    });
    let run = machine.doctor(&["--preflight", "--quick"]);
    let remedy = &run.findings().find(|finding| finding["code"] == "gateway.restart").unwrap()["remedy"];
    assert!(remedy["summary"].as_str().unwrap().contains("hermes gateway install"), "{remedy:#}");
    let printed = remedy["commands"][0].as_str().unwrap();
    let mut second = chat.connect(&machine, || paste_and_log_out(&machine, printed));
    assert_eq!(second.ask(), "loaded");

    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let recipe = readme.lines().find(|line| line.contains("--preflight &&")).unwrap();
    assert!(fs::read_to_string(repository("docs/automation.md")).unwrap().contains(recipe));
    let quick = recipe.replace("--preflight", "--preflight --quick --timeout 180 >/dev/null");
    assert_eq!(chat.connect(&machine, || paste_and_log_out(&machine, &quick)).ask(), "loaded");
}
