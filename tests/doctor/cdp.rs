//! A CDP endpoint: each stage of reaching it, and the user's tabs on it.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use hermes_browser::net::cdp::Cdp;
use hermes_browser::sys::deadline::Deadline;
use serde_json::{Value, json};

use crate::support::http::{Server, closed_port, get};
use crate::support::{Background, Machine, Run, eventually, repository, tool};

fn pointed_at(machine: &mut Machine, url: &str, flags: &[&str]) -> Run {
    machine.configure(json!({"browser": {"cdp_url": url}})).doctor(flags)
}

pub fn socket_url(port: u16) -> String {
    let version: Value =
        serde_json::from_str(&get(&format!("http://127.0.0.1:{port}/json/version")).unwrap()).unwrap();
    version["webSocketDebuggerUrl"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_deep_run_passes_every_step_and_never_touches_the_user_s_tab() {
    let site =
        Server::start(|_| (200, "<title>mine</title><script>window.draft = 'unsaved'</script>".into()));
    let mut machine = Machine::without_browser();
    let (_browser, port) = machine.debug_browser(&format!("{}/mine", site.url));
    let mut watcher = Cdp::connect(&socket_url(port), Deadline::after(Duration::from_mins(10))).unwrap();
    let pages = |watcher: &mut Cdp| {
        let targets = watcher.call(None, "Target.getTargets", json!({})).unwrap()["targetInfos"].take();
        targets
            .as_array()
            .unwrap()
            .iter()
            .filter(|target| target["type"] == "page")
            .cloned()
            .collect::<Vec<_>>()
    };
    let before = eventually("the tab loads", || {
        Some(pages(&mut watcher)).filter(|pages| pages.first().is_some_and(|page| page["title"] == "mine"))
    });

    machine.configure(json!({"browser": {"cdp_url": format!("http://127.0.0.1:{port}")}}));
    let run = std::thread::scope(|scope| {
        let doctor = scope.spawn(|| machine.doctor(&["--deep"]));
        while !doctor.is_finished() {
            // The doctor attaches for a moment, to see that the tab answers.
            let is_unmoved = |page: &serde_json::Value| {
                ["targetId", "url", "title"].iter().all(|key| page[key] == before[0][key])
            };
            assert!(pages(&mut watcher).iter().any(is_unmoved), "the tab was moved or closed");
            std::thread::sleep(Duration::from_millis(100));
        }
        doctor.join().unwrap()
    });
    run.works();
    let passed = ["workflow", "dialog", "supervisor"]
        .map(|drill| run.steps(&format!("launch.{drill}-drill"), "passed").len());
    assert_eq!(passed, [9, 7, 4], "{:#}", run.report["links"][3]);
    assert_eq!(
        run.expect("info", "launch.cdp-tools")["summary"],
        "The model is offered browser_cdp and browser_dialog."
    );

    eventually("only the user's tab is left", || (pages(&mut watcher) == before).then_some(()));
    let attached = watcher
        .call(None, "Target.attachToTarget", json!({"targetId": before[0]["targetId"], "flatten": true}))
        .unwrap();
    let state = watcher
        .evaluate(
            attached["sessionId"].as_str().unwrap(),
            "[draft, /native code/.test(confirm), history.length]",
        )
        .unwrap();
    assert_eq!(state, json!(["unsaved", true, 1]));
    assert_eq!(site.lines().iter().filter(|line| *line == "GET /mine").count(), 1);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn each_stage_has_its_own_fault() {
    let mut machine = Machine::without_browser();
    let mut fault =
        |url: &str, code: &str| pointed_at(&mut machine, url, &["--quick"]).fails(code).to_string();
    let advertising =
        |url: String| Server::start(move |_| (200, json!({"webSocketDebuggerUrl": url}).to_string()));

    fault("localhost:9222", "launch.cdp-address");
    assert!(
        !fault(&format!("http://127.0.0.1:{}?token=plum4417", closed_port()), "launch.cdp-closed")
            .contains("plum")
    );
    let other = Server::start(|_| (404, "<h1>not here</h1>".into()));
    assert!(fault(&other.url, "launch.cdp-not-devtools").contains(&format!("pid {}", std::process::id())));
    assert!(
        fault(&other.url.replace("127.0.0.1", "[::1]"), "launch.cdp-closed")
            .contains("The browser listens on 127.0.0.1")
    );
    fault(&format!("{}/devtools/browser/old", other.url.replace("http", "ws")), "launch.cdp-refused");
    fault(
        &advertising(format!("ws://127.0.0.1:{}/devtools/browser/x", closed_port())).url,
        "launch.cdp-advertised",
    );
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    fault(&format!("ws://{}", silent.local_addr().unwrap()), "launch.cdp-silent");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_proxy_in_the_way_and_hermes_s_address_guard_are_named() {
    let mut machine = Machine::without_browser();
    let (_browser, port) = machine.debug_browser("about:blank");
    let url = format!("ws://127.0.0.1:{port}");
    pointed_at(&mut machine, &url, &["--url", &Server::start(|_| (200, "<p>".into())).url])
        .fails("launch.url-blocked");
    machine.set("HTTP_PROXY", format!("http://127.0.0.1:{}", closed_port()));
    pointed_at(&mut machine, &url, &["--quick"]).expect("warn", "launch.cdp-proxy");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn tls_works_with_a_trusted_certificate_and_fails_without() {
    let mut machine = Machine::without_browser();
    let (_browser, port) = machine.debug_browser("about:blank");
    let mut front = machine.command(tool("venv/bin/python"));
    front
        .arg(repository("tests/standins/tls_front.py"))
        .arg(port.to_string())
        .env("PATH", "/usr/bin:/bin")
        .stdout(Stdio::piped());
    let mut front = Background(front.spawn().unwrap());
    let secure_port = BufReader::new(front.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url =
        socket_url(port).replace("ws:", "wss:").replace(&format!(":{port}/"), &format!(":{secure_port}/"));

    pointed_at(&mut machine, &url, &["--quick"]).fails("launch.cdp-tls");
    machine.set("SSL_CERT_FILE", machine.path("certificate.pem").display());
    pointed_at(&mut machine, &url, &[]).works();
    // Chromium advertises plain ws:// on whatever port it was asked at.
    pointed_at(&mut machine, &format!("https://127.0.0.1:{secure_port}"), &["--quick"])
        .expect("fail", "launch.cdp-refused");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn lightpanda_serves_as_an_endpoint() {
    let mut machine = Machine::without_browser();
    let port = closed_port().to_string();
    let mut serve = machine.command(tool("venv/bin/lightpanda"));
    serve
        .args(["serve", "--host", "127.0.0.1", "--port", &port])
        .env("LIGHTPANDA_DISABLE_TELEMETRY", "true")
        .stderr(Stdio::null());
    let _server = Background(serve.spawn().unwrap());
    eventually("Lightpanda listens", || get(&format!("http://127.0.0.1:{port}/json/version")));
    pointed_at(&mut machine, &format!("http://127.0.0.1:{port}"), &[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_frozen_first_tab_fails_although_the_doctor_s_own_tab_loads() {
    let site = Server::start(|_| (200, "<script>for (;;);</script>".into()));
    let mut machine = Machine::without_browser();
    let (_browser, port) = machine.debug_browser(&site.url);
    eventually("the tab loads", || site.lines().pop());
    pointed_at(&mut machine, &format!("http://127.0.0.1:{port}"), &[]).fails("launch.cdp-tab-frozen");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_unusual_address_reaches_hermes_as_it_is_written() {
    let mut machine = Machine::healthy();
    let (_browser, port) = machine.debug_browser("data:text/html,mine");
    for address in [port.to_string(), format!("http://127.0.0.1:{port}/json/version")] {
        pointed_at(&mut machine, &address, &[]).works();
    }
    // The doctor's own client takes a scheme in capitals, and the helper does not.
    let shouted = socket_url(port).replace("ws://", "WS://");
    assert_eq!(pointed_at(&mut machine, &shouted, &["--timeout", "40"]).code, 1);
    assert!(get(&format!("http://127.0.0.1:{port}/json/list")).unwrap().contains("text/html,mine"));
}
