//! Links 1 to 4 on the local route. Where a remedy has commands, the test types them.

use std::fs;

use serde_json::json;

use crate::support::http::{Server, closed_port};
use crate::support::{Machine, helper, tool};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_healthy_machine_loads_a_page_and_shows_the_real_command_line() {
    let run = Machine::healthy().doctor(&[]);
    let evidence = run.works()["evidence"].to_string();
    assert!(evidence.contains("--remote-debugging-port") && evidence.contains("Chrome/"), "{evidence}");
    assert_eq!(run.report["hermes"]["version"], "0.19.0");
    assert_eq!(run.expect("pass", "backend.route")["evidence"][0]["source"], "config.yaml:3");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn quick_launches_nothing() {
    let mut machine = Machine::healthy();
    machine.fake_browser("touch ~/launched");
    let run = machine.doctor(&["--quick"]);
    assert_eq!((run.code, &run.report["links"][3]["status"]), (0, &json!("skip")));
    assert!(!machine.path("launched").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn without_hermes_the_doctor_says_only_that() {
    let machine = Machine::healthy();
    fs::remove_file(machine.path("bin/hermes")).unwrap();
    let run = machine.doctor(&[]);
    run.fails("backend.hermes-missing");
    assert!((1..4).all(|link| run.report["links"][link]["status"] == "blocked"));
    let text = machine.run(&[]).1;
    assert!(text.starts_with("Hermes is not installed") && text.contains("--hermes PATH"), "{text}");
    assert!(!text.contains("Helper") && !text.contains("sandbox"), "{text}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_misspelt_toolset_gets_its_nearest_name_and_a_command_that_works() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"platform_toolsets": {"cli": ["brwoser", "file", "notes", "no_mcp"]}, "mcp_servers": {"notes": {"command": "x"}}}));
    let run = machine.doctor(&["--quick"]);
    assert!(run.expect("warn", "backend.toolset-unknown")["summary"].as_str().unwrap().contains("`browser`"));
    assert_eq!(run.findings().filter(|finding| finding["code"] == "backend.toolset-unknown").count(), 1);
    machine.apply(run.fails("backend.toolset-off"));
    assert_eq!(machine.doctor(&["--quick"]).code, 0);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_profile_has_its_own_settings_and_its_own_commands() {
    let machine = Machine::healthy();
    machine.write(".hermes/profiles/work/config.yaml", "browser:\n  cloud_provider: firecrawl\n");
    machine.write(".hermes/active_profile", "work");
    assert_eq!(machine.doctor(&["--quick", "-p", "default"]).code, 0);
    machine.doctor(&["--quick", "-p", "gone"]).fails("backend.profile-missing");
    machine.apply(machine.doctor(&["--quick"]).fails("backend.no-credentials"));
    assert_eq!(machine.doctor(&["--quick"]).code, 0);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_managed_overlay_wins_and_is_named() {
    let mut machine = Machine::healthy();
    let overlay = machine.write("managed/config.yaml", "agent:\n  disabled_toolsets: [browser]\n");
    machine.set("HERMES_MANAGED_DIR", overlay.parent().unwrap().display());
    let run = machine.doctor(&["--quick"]);
    assert_eq!(
        run.fails("backend.toolset-denied")["evidence"][0]["source"],
        format!("{}:2", overlay.display())
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn keys_that_this_hermes_never_reads_are_named() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"browser": {"backend": "off", "chromium_args": ["--x"], "use_gateway": false, "headed": false}}));
    let run = machine.doctor(&["--quick"]);
    let ignored: Vec<_> = run
        .findings()
        .filter(|finding| finding["code"] == "backend.ignored-key")
        .map(|finding| &finding["summary"])
        .collect();
    assert_eq!(
        ignored,
        ["This Hermes never reads browser.backend.", "This Hermes never reads browser.chromium_args."]
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_missing_browser_under_an_unread_key_is_not_offered_in_place_of_a_sound_one() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"browser": {"executable_path": "/gone/chrome"}}));
    let run = machine.doctor(&["--quick"]);
    assert_eq!(run.expect("warn", "backend.ignored-key")["remedy"]["commands"], json!([]));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_helper_that_npx_would_have_to_download_is_unknown() {
    let machine = Machine::healthy();
    fs::remove_file(machine.path("bin/agent-browser")).unwrap();
    machine.link("bin/npx", which::which("npx").unwrap());
    machine.link("bin/node", tool("node_modules/node/bin/node"));
    let run = machine.doctor(&[]);
    run.expect("unknown", "helper.needs-download");
    assert_eq!(run.code, 3);
    assert!(!machine.path(".npm/_npx").exists());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_helper_in_hermes_s_own_folder_is_found_by_its_real_path() {
    let machine = Machine::healthy();
    machine.link("bin/agent-browser", "/gone/agent-browser");
    machine.link(".hermes/node/bin/agent-browser", helper("agent-browser"));
    let run = machine.doctor(&[]);
    run.works();
    let evidence = &run.expect("pass", "helper.ready")["evidence"];
    assert_eq!(evidence[0]["source"], machine.path(".hermes/node/bin/agent-browser").to_str().unwrap());
    assert!(evidence[1]["detail"].as_str().unwrap().contains("dangling"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_browser_that_only_the_helper_finds_is_cured_by_naming_it() {
    let machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1 it's \"$new\"/chrome");
    machine.apply(machine.doctor(&[]).fails("browser.unseen-by-hermes"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_override_that_points_nowhere_has_no_fallback() {
    let mut machine = Machine::healthy();
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", "/gone/chrome");
    machine.apply(machine.doctor(&[]).fails("browser.bad-override"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn every_missing_library_is_named_with_its_packages() {
    let mut machine = Machine::healthy();
    machine.script("build", "echo 'int main(){}' >m.c; for l in libnss3.so.9 libgbm.so.9; do cc -shared -o $l m.c -Wl,-soname,$l; done\n\
                             cc -o chrome m.c -Wl,--no-as-needed ./lib*.9; rm lib*.9");
    assert!(machine.command(machine.path("build")).status().unwrap().success());
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", machine.path("chrome").display());
    let run = machine.doctor(&[]);
    let evidence = run.fails("browser.missing-library")["evidence"].to_string();
    assert!(
        evidence.contains("Fedora: mesa-libgbm") && evidence.contains("Debian and Ubuntu: libnss3"),
        "{evidence}"
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_long_temp_folder_breaks_the_launch_as_it_would_hermes_s() {
    let mut machine = Machine::healthy();
    let long = machine.path(&"x".repeat(50));
    fs::create_dir(&long).unwrap();
    machine.set("TMPDIR", long.display());
    machine.apply(machine.doctor(&[]).fails("launch.socket-path"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_unknown_error_is_shown_without_its_noise() {
    let mut machine = Machine::healthy();
    machine.fake_browser("echo '[ERROR:dbus/bus.cc:408] Failed to connect to the bus' >&2; echo 'FATAL: the moon is wrong' >&2; exit 9");
    let run = machine.doctor(&[]);
    let said = run.fails("launch.failed")["evidence"][0]["detail"].as_str().unwrap();
    assert!(
        said.contains("the moon is wrong") && !said.contains("dbus") && !said.contains("sandbox"),
        "{said}"
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_dead_proxy_fails_although_the_loopback_page_loads() {
    let machine = Machine::healthy();
    machine
        .write(".hermes/.env", format!("export HTTP_PROXY=http://me:hunter22@127.0.0.1:{}\n", closed_port()));
    let run = machine.doctor(&[]);
    run.expect("pass", "launch.loaded");
    assert!(!run.report.to_string().contains("hunter22"));
    machine.apply(run.fails("launch.proxy-dead"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_dead_proxy_that_several_inherited_variables_name_is_cured_in_one_round() {
    let mut machine = Machine::healthy();
    let proxy = format!("http://127.0.0.1:{}", closed_port());
    machine.set("HTTP_PROXY", &proxy).set("https_proxy", &proxy);
    machine.apply(machine.doctor(&[]).fails("launch.proxy-dead"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_user_s_page_goes_through_the_proxy_or_is_classified() {
    let proxy = Server::start(|_| (200, "<h1>proxied</h1>".into()));
    let mut machine = Machine::healthy();
    machine.doctor(&["--url", &format!("http://127.0.0.1:{}", closed_port())]).fails("launch.url-failed");

    let run = machine.set("HTTP_PROXY", &proxy.url).doctor(&["--url", "http://page.test/"]);
    run.expect("pass", "launch.url-loaded");
    run.expect("info", "launch.proxy");
    assert!(proxy.lines().contains(&"GET http://page.test/".to_owned()));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn lightpanda_is_proved_with_the_real_engine() {
    let mut machine = Machine::without_browser();
    machine.configure(json!({"browser": {"engine": "lightpanda"}}));
    machine.link("bin/agent-browser", helper("agent-browser-later"));
    machine.doctor(&[]).fails("browser.missing");

    machine.link("bin/lightpanda", tool("venv/bin/lightpanda"));
    // This keeps Hermes from adding Chromium's switches as root or in Docker.
    let run = machine.set("AGENT_BROWSER_CHROME_FLAGS", "").doctor(&[]);
    run.works();
    assert!(run.findings().all(|finding| finding["code"] != "launch.engine-fallback"));

    machine.set("AGENT_BROWSER_ARGS", "--no-sandbox").doctor(&[]).fails("launch.engine-arguments");
}
