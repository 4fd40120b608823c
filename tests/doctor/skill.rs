//! The bot runs the doctor through its terminal tool, on a real gateway.

use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::chat::{Chat, say, tool_call};
use crate::support::{Machine, Run, tool};

/// A model that reads the skill if Hermes lists it, and runs its command, or else the one in the file `command`.
fn chat(machine: &mut Machine, outputs: mpsc::Sender<String>) -> Chat {
    let other = machine.path("command");
    Chat::with_model(machine, move |request, last| {
        if last["role"] != "tool" {
            let is_listed = request.body["messages"][0].to_string().contains("hermes-browser: Find out why");
            return if is_listed {
                tool_call(request, "skill_view", &json!({"name": "hermes-browser"}))
            } else {
                say("outcome: no skill")
            };
        }
        let text = last["content"].as_str().unwrap();
        let result: Value = serde_json::Deserializer::from_str(text).into_iter().next().unwrap().unwrap();
        if let Some(output) = result["output"].as_str() {
            outputs.send(output.to_owned()).unwrap();
            return say("outcome: told");
        }
        let command = std::fs::read_to_string(&other).unwrap_or_else(|_| {
            let from_skill = text.split("Run `").nth(1).unwrap().split('`').next().unwrap();
            format!("{from_skill} --json --timeout 170")
        });
        tool_call(request, "terminal", &json!({"command": command, "timeout": 175}))
    })
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_bot_gets_a_verdict_on_its_own_conversation_and_cannot_restart_itself() {
    let mut machine = Machine::without_browser();
    for program in ["bash", "cat", "env", "mv", "rm"] {
        machine.link(&format!("bin/{program}"), which::which(program).unwrap());
    }
    machine.write(".hermes/skills/hermes-browser/SKILL.md", machine.run(&["skill"]).1);
    let (sender, outputs) = mpsc::channel();
    let chat = chat(&mut machine, sender);
    machine.configure(json!({
    "platform_toolsets": {"cli": ["browser"], "irc": ["browser", "skills", "terminal"]},
    "terminal": {"auto_source_bashrc": false},
    }));
    // A login shell sets PATH afresh.
    machine.write(".profile", "PATH=$OWN_PATH\n");
    let unit = format!(
        "[Service]\nExecStart={} -m hermes_cli.main gateway run\n",
        tool("venv/bin/python").display()
    );
    machine.write(".config/systemd/user/hermes-gateway.service", unit);
    let mut gateway = chat.start(&machine, &[("INVOCATION_ID", "1")]);
    let pid = gateway.pid();
    let mut ask = || {
        assert_eq!(gateway.ask(), "told");
        outputs.recv().unwrap()
    };

    assert_eq!(Run::checked(1, ask().as_bytes()).report["first_broken"], "browser");
    machine.install_browser("bin/google-chrome");
    let run = Run::checked(1, ask().as_bytes());
    let origin = run.expect("info", "backend.restart-environment")["summary"].to_string();
    assert!(origin.contains(&format!("the Hermes that ran the doctor (pid {pid})")), "{origin}");
    assert_eq!(run.fails("gateway.stale-browser-check")["remedy"]["actions"][0]["class"], "manual");
    assert_eq!(run.expect("fail", "conversation.lacks-tools")["subject"]["platform"], "irc");

    machine.write("command", "hermes-browser fix --quick --yes --unsafe");
    let output = ask();
    assert!(output.contains("The doctor runs inside it") && !output.contains("Ran `"), "{output}");

    // From outside, the same restart could be applied.
    let outside = machine.doctor(&["--quick"]);
    assert_ne!(outside.fails("gateway.stale-browser-check")["remedy"]["actions"][0]["class"], "manual");
}
