//! A page opens, and the task still fails: later calls, daemons, proxies, dialogs and scheduled jobs.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::chat::{Chat, say, tool_call};
use crate::support::http::Server;
use crate::support::{Machine, eventually, repository, tool};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_failed_click_and_a_page_that_is_gone_by_the_next_message_are_no_tick() {
    let page = Server::start(|_| (200, "<h1>Teapot</h1>".into())).url;
    let mut machine = Machine::healthy();
    let chat = Chat::with_model(&mut machine, move |request, last| {
        let results =
            request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        match (results.count(), last["role"] == "user" && request.body["tools"].is_array()) {
            (0, true) => tool_call(request, "browser_navigate", &json!({"url": page})),
            (1, _) => tool_call(request, "browser_click", &json!({"ref": "@e99"})),
            (2, false) => tool_call(request, "browser_snapshot", &json!({})),
            (3, true) => tool_call(request, "browser_snapshot", &json!({"full": true})),
            _ => say("outcome: done"),
        }
    });
    let mut gateway = chat.start(&machine, &[]);

    gateway.ask();
    let run = machine.doctor(&["--quick"]);
    assert!(
        run.expect("warn", "conversation.task-failed")["summary"]
            .as_str()
            .unwrap()
            .contains("click on 127.0.0.1")
    );
    let calls = run.report["calls"].as_array().unwrap().iter();
    let calls: Vec<_> = calls.map(|call| (call["tool"].as_str().unwrap(), call["error"].is_null())).collect();
    assert_eq!(calls, [("browser_navigate", true), ("browser_click", false), ("browser_snapshot", true)]);

    gateway.ask();
    machine.doctor(&["--quick"]).expect("warn", "conversation.page-lost");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_session_that_holds_the_profile_is_named_and_ended() {
    let mut machine = Machine::healthy();
    let profile = machine.path("profile");
    machine.set("AGENT_BROWSER_PROFILE", profile.display());
    machine.run_helper(&["--session", "by-hand", "open", "about:blank"]);

    let run = machine.doctor(&[]);
    let finding = run.fails("launch.profile-locked");
    assert!(finding["evidence"].to_string().contains("session by-hand"), "{finding:#}");
    machine.apply(finding);
    eventually("the profile is free", || (machine.doctor(&["--quick"]).code == 0).then_some(()));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_harness_daemon_on_another_browser_is_named_and_ended() {
    let mut machine = Machine::healthy_launcher();
    let (_browser, port) = machine.debug_browser("about:blank");
    let address = format!("http://127.0.0.1:{port}");
    let mut harness = machine.command(tool("venv/bin/python"));
    harness.args(["-B", "-m", "browser_harness.run"]).env("PYTHONPATH", repository("target/tools/harness"));
    harness.env("BU_CDP_URL", &address).env("ANONYMIZED_TELEMETRY", "false");
    harness.stdin(std::fs::File::open(machine.write("code.py", "page_info()")).unwrap());
    assert!(harness.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());

    let run = machine.configure(json!({"browser": {"cdp_url": address}})).doctor(&[]);
    run.works();
    assert!(
        run.expect("info", "launch.daemons")["evidence"].to_string().contains(&format!("localhost:{port}"))
    );

    let run = machine.configure(json!({"browser": {}})).doctor(&[]);
    machine.apply(run.fails("launch.stale-daemon"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_proxy_scheme_that_the_browser_lacks_is_corrected() {
    let machine = Machine::healthy();
    let cases = [
        (
            "ALL_PROXY=socks5h://127.0.0.1:9\n",
            "ALL_PROXY=socks5h://127.0.0.1:9\nAGENT_BROWSER_PROXY=socks5://127.0.0.1:9\n",
        ),
        (
            "PORT=9\nALL_PROXY=\"socks4a://127.0.0.1:${PORT}\"\n",
            "PORT=9\nALL_PROXY=\"socks4://127.0.0.1:${PORT}\"\n",
        ),
    ];
    for (before, after) in cases {
        machine.write(".hermes/.env", before);
        machine.apply(machine.doctor(&[]).fails("launch.proxy-unsupported"));
        assert_eq!(machine.read(".hermes/.env"), after);
        machine.doctor(&[]).fails("launch.proxy-dead");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_dialog_policy_gets_the_bot_past_a_dialog_in_an_attached_browser() {
    let site = Server::start(|_| (200, "<h1>Shop</h1><script>confirm('Sure?')</script>".into()));
    let mut machine = Machine::without_browser();
    let (_browser, port) = machine.debug_browser("about:blank");
    machine.configure(
        json!({"browser": {"cdp_url": format!("http://127.0.0.1:{port}"), "allow_private_urls": true}}),
    );

    machine.apply(machine.doctor(&["--url", &site.url]).fails("launch.url-dialog"));
    let run = machine.doctor(&["--url", &site.url, "--deep"]);
    run.expect("pass", "launch.url-loaded");
    run.expect("pass", "launch.bot-dialog");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn each_job_is_judged_by_its_own_toolsets_and_its_prompt_stays_private() {
    let machine = Machine::healthy_launcher();
    let prompt = "Check my test results at the clinic";
    let job = |id, name, toolsets: Value| json!({"id": id, "name": name, "prompt": prompt, "enabled_toolsets": toolsets});
    let jobs = [
        job("a1", "prices", json!(["browser"])),
        job("b2", "news", json!(["browser", "terminal"])),
        job("c3", "Check my test", json!(["file"])),
    ];
    machine.write(".hermes/cron/jobs.json", json!({"jobs": jobs}).to_string());
    let judged = |flags: &[&str]| {
        let run = machine.doctor(flags);
        assert!(!run.report.to_string().contains("my test"));
        let lacking = run.findings().filter(|finding| finding["code"] == "backend.job-lacks-browser");
        (run.code, lacking.map(|finding| finding["subject"]["key"].clone()).collect::<Vec<_>>())
    };

    assert_eq!(judged(&["--quick"]), (0, vec![json!("job prices")]));
    assert_eq!(judged(&["--quick", "--platform", "cron"]), (1, vec![json!("job prices"), json!("job c3")]));
    assert_eq!(judged(&["--quick", "--platform", "subagent"]), (0, vec![]));
}
