//! `--deep`. The browser's own steps are shown to fail beside their code, in `src/routes/drills/dialogs.rs`.

use serde_json::json;

use crate::support::http::Server;
use crate::support::{Machine, helper};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_local_browser_passes_the_drills_and_a_skill_s_missing_tool_is_named() {
    let machine = Machine::healthy();
    machine.write(
        ".hermes/skills/web/flow/SKILL.md",
        "Call `browser_navigate`,\nthen browser_wait(2). Pass browser_name.\n",
    );
    let run = machine.doctor(&["--deep"]);
    run.works();
    assert_eq!(run.steps("launch.workflow-drill", "passed").len(), 9);
    assert!(run.steps("launch.workflow-drill", "unsupported").is_empty());
    run.expect("warn", "launch.far-click");
    run.expect("warn", "launch.bot-dialog");
    let kept = &run.expect("info", "launch.between-messages")["steps"];
    assert_eq!(kept[0]["detail"], "browser.cdp_url keeps it (tested)");
    assert!(kept[1]["detail"].as_str().unwrap().contains("AGENT_BROWSER_PROFILE"), "{kept:#}");
    assert_eq!(run.steps("launch.dialog-drill", "passed").len(), 7);
    assert_eq!(
        run.expect("warn", "backend.skill-tools")["evidence"],
        json!([{"source": "skills/web/flow/SKILL.md:2", "detail": "browser_wait"}])
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_vision_model_is_named_and_is_asked_only_when_that_may_be_paid_for() {
    let model = Server::start(|_| (401, r#"{"error": {"message": "This token is not valid"}}"#.into()));
    let vision = json!({"provider": "custom", "base_url": format!("{}/v1", model.url), "model": "eyes"});
    let mut machine = Machine::healthy();
    machine.configure(json!({"auxiliary": {"vision": vision}}));
    machine.link("bin/agent-browser", helper("agent-browser-later"));

    let run = machine.doctor(&["--deep"]);
    let summary = run.expect("info", "launch.vision")["summary"].as_str().unwrap();
    assert!(summary.contains("eyes") && summary.contains("not tried"), "{summary}");
    assert!(model.lines().is_empty());
    run.expect("pass", "launch.far-click");

    let run = machine.doctor(&["--deep", "--allow-paid"]);
    assert!(run.expect("warn", "launch.vision")["evidence"].to_string().contains("401"));
    assert!(model.requests().iter().any(|request| request.body.to_string().contains("data:image/png")));
}

/// A helper that claims success for the commands that match `pattern`, and does nothing.
fn lying_helper(machine: &Machine, pattern: &str) {
    let lie = r#"echo '{"success": true, "data": {}}'; exit"#;
    machine.script(
        "bin/agent-browser",
        &format!("case \"$*\" in {pattern}) {lie};; esac\nexec {} \"$@\"", helper("agent-browser").display()),
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn every_workflow_step_fails_when_its_effect_does_not_show() {
    let machine = Machine::healthy();
    lying_helper(
        &machine,
        "*json?click*|*json?fill*|*json?scroll*|*json?screenshot*|*json?console*|*json?back*",
    );
    let run = machine.doctor(&["--deep"]);
    run.fails("launch.workflow-drill");
    let failed = [
        "click by ref",
        "type",
        "snapshot again and verify",
        "scroll to lazy content",
        "screenshot",
        "console error",
        "back",
    ];
    assert_eq!(run.steps("launch.workflow-drill", "failed"), failed);

    lying_helper(&machine, "*workflow*");
    let run = machine.doctor(&["--deep"]);
    assert_eq!(
        run.steps("launch.workflow-drill", "failed")[..4],
        ["navigate", "snapshot", "click by ref", "type"]
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_supervisor_s_steps_fail_apart_from_the_browser_s() {
    let mut machine = Machine::without_browser();
    let (_browser, port) = machine.debug_browser("about:blank");
    machine.configure(json!({"browser": {"cdp_url": format!("http://127.0.0.1:{port}")}}));
    let mut with_defect = |defect: &str| {
        let hook = format!(
            "import sys\nsys.addaudithook(lambda event, _: event == 'subprocess.Popen' and 'tools.browser_tool' in sys.modules and exec({defect:?}, vars(__import__('tools.browser_supervisor', fromlist=['_']))))\n"
        );
        let folder = machine.write("defect/sitecustomize.py", hook).parent().unwrap().display().to_string();
        let run = machine.set("PYTHONPATH", folder).doctor(&["--deep"]);
        run.expect("warn", "launch.supervisor-drill");
        run.expect("pass", "launch.dialog-drill");
        run.steps("launch.supervisor-drill", "failed").join("; ")
    };
    assert_eq!(with_defect("SUPERVISOR_REGISTRY.get = lambda task: None"), "the supervisor is attached");
    let blind = with_defect("SupervisorSnapshot.to_dict = lambda self: {}");
    assert_eq!(
        blind,
        "it lists the out-of-process frame; it sees a prompt dialog; browser_dialog answers it"
    );
}
