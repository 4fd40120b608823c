//! MCP browser servers: the two real ones from npm, and a stand-in for ego.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::http::closed_port;
use crate::support::{Background, Machine, Run, chromium, eventually, repository, tool};

const PLAYWRIGHT: &str = "node_modules/@playwright/mcp/cli.js";

fn only_route(machine: &mut Machine, entry: &Value, flags: &[&str]) -> Run {
    let others = json!({"command": machine.script("notes", "touch ~/notes-started")});
    machine.configure(json!({"mcp_servers": {"pages": entry, "notes": others}, "platform_toolsets": {"cli": ["pages", "notes"]}}));
    let run = machine.doctor(flags);
    assert!(!machine.path("notes-started").exists());
    run
}

fn node(script: &std::path::Path, args: &[&str]) -> Value {
    let args: Vec<_> = [script.to_str().unwrap()].into_iter().chain(args.iter().copied()).collect();
    json!({"command": tool("node_modules/node/bin/node"), "args": args})
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn playwright_loads_a_page_without_touching_its_profile() {
    let mut machine = Machine::without_browser();
    let (browser, profile) = (machine.install_browser("chrome"), machine.path("profile"));
    let flags = |browser| {
        [
            "--headless",
            "--no-sandbox",
            "--user-data-dir",
            profile.to_str().unwrap(),
            "--executable-path",
            browser,
        ]
    };
    assert_eq!(
        only_route(&mut machine, &node(&tool(PLAYWRIGHT), &flags(browser.to_str().unwrap())), &[]).works()["route"],
        "mcp:pages"
    );
    assert!(!profile.exists() && machine.processes().is_empty());

    let run = only_route(&mut machine, &node(&tool(PLAYWRIGHT), &flags("/gone/chrome")), &[]);
    assert_eq!(run.fails("browser.bad-override")["route"], "mcp:pages");
    only_route(&mut machine, &node(&tool(PLAYWRIGHT), &["--cdp-endpoint=http://127.0.0.1:1"]), &[])
        .expect("unknown", "launch.not-tried");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn playwright_is_reached_over_http() {
    let mut machine = Machine::without_browser();
    let port = closed_port().to_string();
    let mut serve = machine.command(tool("node_modules/node/bin/node"));
    serve.arg(tool(PLAYWRIGHT)).args([
        "--headless",
        "--no-sandbox",
        "--isolated",
        "--host",
        "127.0.0.1",
        "--allowed-hosts",
        "*",
        "--port",
        &port,
    ]);
    let _server = Background(
        serve
            .arg("--executable-path")
            .arg(machine.install_browser("chrome"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually("the server listens", || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).ok());

    let servers = json!({"playwright": {"url": format!("http://127.0.0.1:{port}/mcp")}});
    machine
        .configure(json!({"mcp_servers": servers, "platform_toolsets": {"cli": ["playwright"]}}))
        .doctor(&[])
        .works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn chrome_devtools_loads_a_page_and_a_glob_filter_hides_it() {
    let mut machine = Machine::without_browser();
    machine.set("PATH", format!("{}:/usr/bin:/bin", machine.env["PATH"]));
    let script = tool("node_modules/.bin/chrome-devtools-mcp");
    let mut entry =
        node(&script, &["--headless", "--chromeArg=--no-sandbox", "--executablePath", &chromium()]);
    only_route(&mut machine, &entry, &[]).works();

    entry["tools"] = json!({"include": ["*_page"]});
    only_route(&mut machine, &entry, &["--quick"]).fails("backend.mcp-filter");
}

fn ego(env: &Value) -> Value {
    let mut entry = node(&repository("tests/standins/ego-browser.mjs"), &[]);
    entry["env"] = env.clone();
    entry
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn ego_works_in_either_spelling_and_its_space_is_closed() {
    for prefix in ["", "ego_browser_"] {
        let mut machine = Machine::without_browser();
        machine.write("calls", "");
        let run = only_route(&mut machine, &ego(&json!({"SPELLING": prefix})), &[]);
        run.works();
        assert_eq!(
            run.expect("info", "backend.mcp-filter")["summary"],
            "pages offers 17 of ego's 17 safe tools."
        );
        assert_eq!(machine.read("calls"), "space_open navigate snapshot space_close ");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn ego_s_settings_are_checked_as_hermes_passes_them() {
    let mut machine = Machine::without_browser();
    machine.write(".hermes/.env", "EGO_LINUX_PROXY=stranded\nGIVEN=true\n");
    let env = json!({"EGO_BROWSER_ENABLE_ADVANCED": "${GIVEN}", "EGO_BROWSER_OUTPUT_DIR": "shots", "EGO_LINUX_CURSOR_NAME": "${UNSET}"});
    let run = only_route(&mut machine, &ego(&env), &["--quick"]);
    for code in ["raw-tools", "output-folder", "unresolved", "env-stripped"] {
        run.expect("warn", &format!("backend.mcp-{code}"));
    }
    only_route(&mut machine, &ego(&json!({"EGO_BROWSER_ENABLE_ADVANCED": true})), &["--quick"])
        .fails("backend.mcp-env-not-text");
    only_route(&mut machine, &ego(&json!({"EGO_BROWSER_TOOLS": ""})), &["--quick"])
        .fails("backend.mcp-filter");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_server_that_does_not_start_shows_its_stderr_without_secrets() {
    let mut machine = Machine::without_browser();
    let command = machine.script("ego-browser", "echo \"bad token $EGO_TOKEN\" >&2; exit 1");
    let run = only_route(&mut machine, &json!({"command": command, "env": {"EGO_TOKEN": "plum4417"}}), &[]);
    assert_eq!(run.fails("helper.mcp-failed")["evidence"][1]["detail"], "bad token [redacted]");
    only_route(&mut machine, &json!({"command": "ego-browser-hermes"}), &[]).fails("helper.missing");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_profile_that_a_variable_a_config_file_or_a_shell_names_is_never_written() {
    let mut machine = Machine::without_browser();
    let (browser, profile) = (machine.install_browser("chrome"), machine.path("profile"));
    let flags = ["--headless", "--no-sandbox", "--executable-path", browser.to_str().unwrap()];

    let mut by_variable = node(&tool(PLAYWRIGHT), &flags);
    by_variable["env"] = json!({"PLAYWRIGHT_MCP_USER_DATA_DIR": profile});
    only_route(&mut machine, &by_variable, &[]).works();

    let config = machine.write("mcp.json", json!({"browser": {"userDataDir": profile}}).to_string());
    let by_file = node(&tool(PLAYWRIGHT), &[&flags[..], &["--config", config.to_str().unwrap()]].concat());
    only_route(&mut machine, &by_file, &[]).works();

    let (node, server) = (tool("node_modules/node/bin/node"), tool(PLAYWRIGHT));
    let line = format!("{} {} --user-data-dir {}", node.display(), server.display(), profile.display());
    only_route(&mut machine, &json!({"command": "/bin/sh", "args": ["-c", line]}), &[])
        .expect("unknown", "launch.not-tried");
    assert!(!profile.exists());
}
