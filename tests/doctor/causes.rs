//! The real path of a call, and the real cause of a failure.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::http::Server;
use crate::support::{Background, Machine, Run, repository, tool};

fn blocking_plugin(condition: &str) -> String {
    format!(
        "def check(tool_name, args, **_):
    if {condition}: return {{'action': 'block', 'message': 'Not allowed here.'}}
def register(ctx): ctx.register_hook('pre_tool_call', check)
"
    )
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_plugin_that_refuses_every_page_fails_and_one_that_refuses_loopback_does_not() {
    let mut machine = Machine::healthy();
    let run = machine.plugin(&blocking_plugin("tool_name.startswith('browser_')")).doctor(&[]);
    assert!(run.fails("launch.blocked-by-hook")["evidence"].to_string().contains("Not allowed here."));
    machine.plugin(&blocking_plugin("'127.0.0.1' in args.get('url', '')")).doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_error_status_fails_and_a_login_page_warns() {
    let site = Server::start(|request| match request.line.as_str() {
        "GET /down" => (502, "<h1>Bad gateway</h1>".into()),
        "GET /private" => (302, "/login".into()),
        _ => (200, "<input type=password>".into()),
    });
    let machine = Machine::healthy();
    let open = |page: &str| machine.doctor(&["--url", &format!("{}/{page}", site.url)]);
    assert_eq!(open("down").fails("launch.url-status")["evidence"][0]["detail"], "HTTP 502");
    assert_eq!(
        open("private").expect("warn", "launch.url-login")["evidence"][1]["detail"],
        format!("{}/login", site.url)
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_untrusted_certificate_names_its_issuer() {
    let machine = Machine::healthy();
    let mut front = machine.command(tool("venv/bin/python"));
    front.arg(repository("tests/standins/tls_front.py")).arg("1").env("PATH", "/usr/bin:/bin");
    let mut front = Background(front.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let port = BufReader::new(front.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let run = machine.doctor(&["--url", &format!("https://127.0.0.1:{port}/")]);
    let remedy = run.fails("launch.url-tls")["remedy"]["summary"].as_str().unwrap();
    assert!(remedy.contains("CN=test") && remedy.contains("certutil"), "{remedy}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_traceback_from_inside_hermes_is_a_damaged_hermes() {
    let mut machine = Machine::healthy();
    machine
        .patch_hermes("tools.browser_tool", "del _get_session_info")
        .doctor(&[])
        .fails("backend.hermes-broken");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_byte_order_mark_that_hides_the_first_variable_is_named() {
    let machine = Machine::without_browser();
    machine.link("bin/hermes", tool("hermes-0.16.0/bin/hermes"));
    let browser = machine.install_browser("elsewhere/browser");
    machine.write(".hermes/.env", format!("\u{feff}AGENT_BROWSER_EXECUTABLE_PATH={}\n", browser.display()));
    machine.apply(machine.doctor(&[]).fails("backend.env-line-skipped"));
    machine.doctor(&[]).works();
}

/// Runs the doctor with mounts of its own, which `script` sets up.
fn after_mounting(machine: &Machine, script: &str) -> Run {
    let script = machine.script(
        "mounts",
        &format!(
            "set -e\n{script}\nPATH={}\nexec hermes-browser doctor --json --timeout 180",
            machine.env["PATH"]
        ),
    );
    Run::of(machine.command("/usr/bin/unshare").arg("--mount").arg(script))
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_read_only_mount_a_noexec_mount_and_a_full_disk_are_named() {
    let mut machine = Machine::healthy();
    let run = after_mounting(&machine, "mount --bind -o ro .hermes .hermes");
    assert!(run.fails("backend.home-unwritable")["summary"].as_str().unwrap().contains("read-only"));

    for limit in ["size=8k", "nr_inodes=100"] {
        let run = after_mounting(&machine, &format!("mount -t tmpfs -o {limit} small tmp"));
        assert!(run.fails("launch.temp-folder")["summary"].as_str().unwrap().contains("full disk"));
    }

    let browser = machine.install_browser("downloads/chrome");
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", browser.display());
    let run = after_mounting(&machine, "mount --bind -o noexec downloads downloads");
    assert!(run.fails("browser.cannot-run")["summary"].as_str().unwrap().contains("noexec"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_blocked_site_gets_the_entry_that_blocks_it() {
    let mut machine = Machine::healthy();
    let site = Server::start(|_| (200, "<p>Open</p>".into())).url;
    machine.configure(
        json!({"security": {"website_blocklist": {"enabled": true, "domains": ["a.example", "127.0.0.1"]}}}),
    );
    machine.apply(machine.doctor(&["--url", &site]).fails("launch.url-blocked"));
    machine.doctor(&["--url", &site]).expect("pass", "launch.url-loaded");
    assert!(machine.read(".hermes/config.yaml").contains("a.example"));
}
