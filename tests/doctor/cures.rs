//! Every remedy that prints a command is applied: on a real Hermes, where it must cure its finding, or else
//! to real files. Only a command that cannot run here is excused.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use hermes_browser::report::Code::{self, *};
use hermes_browser::sys::files;
use serde_json::{Value, json};

use crate::support::http::{Server, closed_port};
use crate::support::{Background, Machine, helper, repository, tool};

/// Breaks a healthy machine, types the finding's commands, and checks that the finding is gone.
fn assert_cured(code: Code, flags: &[&str], arrange: fn(&mut Machine)) {
    let mut machine = Machine::healthy();
    arrange(&mut machine);
    let find = || {
        machine
            .doctor(flags)
            .findings()
            .find(|finding| finding["code"] == code.name() && finding["remedy"].is_object())
            .cloned()
    };
    machine.apply(&find().unwrap_or_else(|| panic!("{:#}", machine.doctor(flags).report["links"])));
    assert_eq!(find(), None);
    assert_eq!(machine.doctor(flags).code, 0);
}

macro_rules! cures {
    ($($name:ident: $code:ident, $flags:expr, $arrange:expr;)+) => {
        const CURED_HERE: &[Code] = &[$($code),+];
        $(#[test]
        #[ignore = "needs the tools that scripts/test installs"]
        fn $name() {
            assert_cured($code, $flags, $arrange);
        })+
    };
}

const QUICK: &[&str] = &["--quick"];
const FULL: &[&str] = &[];

fn config(machine: &mut Machine, sections: Value) {
    machine.configure(sections);
}

fn dotenv(machine: &Machine, text: &str) {
    machine.write(".hermes/.env", text);
}

/// The only route is an MCP server of this name, with `more` in its entry.
fn server(machine: &mut Machine, name: &str, more: Value) {
    let mut entry = json!({"command": tool("node_modules/node/bin/node"), "args": [repository("tests/standins/ego-browser.mjs")]});
    let Value::Object(more) = more else { panic!("an entry is an object") };
    entry.as_object_mut().unwrap().extend(more);
    config(machine, json!({"mcp_servers": {name: entry}, "platform_toolsets": {"cli": [name]}}));
}

fn without_mode(path: std::path::PathBuf) {
    fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
}

/// Names a browser whose file holds these bytes, beside the sound one.
fn named_browser(machine: &mut Machine, bytes: &[u8]) {
    let path = machine.write("other/chrome", bytes);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", path.display());
}

/// Stands in for npm, which cannot download here. It installs the real helper under `--prefix`.
fn with_npm(machine: &Machine) {
    let install = format!(
        r#"while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2/bin"; ln -sf {} "$2/bin/agent-browser""#,
        helper("agent-browser").display()
    );
    machine.script("bin/npm", &install);
    fs::remove_file(machine.path("bin/agent-browser")).unwrap();
}

cures! {
    no_helper: HelperNeedsDownload, QUICK, |m| {
        with_npm(m);
        m.link("bin/npx", which::which("npx").unwrap());
        m.link("bin/node", tool("node_modules/node/bin/node"));
    };
    broken_npx: HelperFetchFailed, QUICK, |m| {
        with_npm(m);
        m.script(".hermes/node/bin/npx", "echo 'npx is broken' >&2; exit 1");
    };
    damaged_helper: HelperDamaged, QUICK, |m| {
        with_npm(m);
        fs::write(m.script("old", ""), "").unwrap();
        m.link(".hermes/node/bin/agent-browser", m.path("old"));
    };
    helper_that_is_gone: HelperDanglingLink, QUICK, |m| {
        with_npm(m);
        m.link(".hermes/node/bin/agent-browser", m.path("gone"));
    };
    old_plugin: GatewayPluginOutdated, QUICK, |m| {
        for file in files::entries(repository("tests/releases/0.3.0/plugin")) {
            let name = file.file_name().unwrap().display();
            m.write(&format!(".hermes/plugins/hermes-browser/{name}"), fs::read(&file).unwrap());
        }
        config(m, json!({"plugins": {"enabled": ["hermes-browser"]}}));
    };
    deny_list: BackendToolsetDenied, QUICK, |m| config(m, json!({"agent": {"disabled_toolsets": ["web", "browser"]}}));
    toolset_list: BackendToolsetOff, QUICK, |m| config(m, json!({"platform_toolsets": {"cli": ["file"]}}));
    misspelt_provider: BackendProviderUnknown, QUICK, |m| config(m, json!({"browser": {"cloud_provider": "locl"}}));
    provider_without_key: BackendNoCredentials, QUICK, |m| config(m, json!({"browser": {"cloud_provider": "firecrawl"}}));
    dialog_policy: BackendDialogsAutoAccepted, QUICK, |m| config(m, json!({"browser": {"dialog_policy": "auto_accept"}}));
    browser_under_an_unread_key: BackendIgnoredKey, QUICK, |m| {
        let browser = m.script("other/chrome", "echo Chromium 150.0.1.2");
        config(m, json!({"browser": {"executable_path": browser}}));
    };
    mcp_filter: BackendMcpFilter, QUICK, |m| server(m, "ego", json!({"tools": {"exclude": ["navigate"]}}));
    mcp_value: BackendMcpEnvNotText, QUICK, |m| server(m, "ego", json!({"env": {"EGO_LINUX_HEADLESS": true}}));
    mcp_name: BackendMcpNameClash, QUICK, |m| server(m, "browser", json!({}));
    slow_mcp_server: BackendMcpStartsLate, QUICK, |m| {
        let command = m.script("slow", &format!("sleep 8; exec {} \"$@\"", tool("node_modules/node/bin/node").display()));
        server(m, "ego", json!({"command": command}));
    };
    helper_off_path: HelperNeedsDownload, QUICK, |m| {
        m.link("bin/npx", which::which("npx").unwrap());
        m.link("bin/node", tool("node_modules/node/bin/node"));
        fs::remove_file(m.path("bin/agent-browser")).unwrap();
        m.link(".npm-global/bin/agent-browser", helper("agent-browser"));
    };
    helper_mode: HelperNotExecutable, QUICK, |m| without_mode(m.write("bin/agent-browser", fs::read(helper("agent-browser")).unwrap()));
    browser_mode: BrowserCannotRun, QUICK, |m| {
        let browser = m.path("browser");
        fs::rename(m.path("bin/google-chrome"), &browser).unwrap();
        m.set("AGENT_BROWSER_EXECUTABLE_PATH", browser.display());
        without_mode(browser);
    };
    folder_as_browser: BrowserBadOverride, QUICK, |m| dotenv(m, "AGENT_BROWSER_EXECUTABLE_PATH=/etc");
    data_file_as_browser: BrowserBadOverride, QUICK, |m| {
        let notes = m.write("notes.txt", "The password is plum.");
        m.set("AGENT_BROWSER_EXECUTABLE_PATH", notes.display());
    };
    empty_browser: BrowserIncomplete, QUICK, |m| named_browser(m, b"");
    foreign_browser: BrowserWrongCpu, QUICK, |m| {
        let mut program = fs::read("/bin/true").unwrap();
        program[18] = 2;
        named_browser(m, &program);
    };
    no_lightpanda: BrowserMissing, QUICK, |m| config(m, json!({"browser": {"engine": "lightpanda"}}));
    headed: LaunchNoDisplay, FULL, |m| _ = m.write(".agent-browser/config.json", r#"{"headed": true, "debug": false}"#);
    comma_in_a_switch: LaunchBadSetting, FULL, |m| dotenv(m, "AGENT_BROWSER_ARGS=--no-sandbox,--window-size=800,600,--window-position=1,2");
    unusable_temp_folder: LaunchTempFolder, FULL, |m| dotenv(m, "TMPDIR=/dev/null/tmp");
    profile_lock: LaunchProfileLocked, FULL, |m| {
        m.link("profile/SingletonLock", "another-host-7");
        dotenv(m, &format!("AGENT_BROWSER_PROFILE={}", m.path("profile").display()));
    };
    home_that_is_not_made_yet: BrowserBadOverride, QUICK, |m| {
        fs::remove_dir_all(m.path(".hermes")).unwrap();
        m.set("AGENT_BROWSER_EXECUTABLE_PATH", "/gone");
    };
    dead_cdp_address: LaunchCdpClosed, QUICK, |m| config(m, json!({"browser": {"cdp_url": format!("http://127.0.0.1:{}", closed_port())}}));
    proxy_before_cdp_address: LaunchCdpProxy, QUICK, |m| {
        let (browser, port) = m.debug_browser("about:blank");
        // The machine ends it with the rest of its processes.
        std::mem::forget(browser);
        m.set("HTTP_PROXY", format!("http://127.0.0.1:{}", closed_port()));
        config(m, json!({"browser": {"cdp_url": format!("ws://127.0.0.1:{port}")}}));
    };
    dead_camofox: LaunchCamofoxUnreachable, QUICK, |m| {
        dotenv(m, &format!("CAMOFOX_URL=http://127.0.0.1:{}", closed_port()));
        config(m, json!({"browser": {"cloud_provider": "camofox"}}));
    };
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_command_for_a_certificate_works_with_the_old_store_and_with_none() {
    let site = Server::start(|_| (200, "<h1>Welcome</h1><p>This is the shop.</p>".into()));
    for has_old_store in [true, false] {
        let machine = Machine::healthy();
        let mut front = machine.command(tool("venv/bin/python"));
        front.arg(repository("tests/standins/tls_front.py")).arg(site.url.rsplit(':').next().unwrap());
        front.env("PATH", "/usr/bin:/bin").stdout(Stdio::piped()).stderr(Stdio::null());
        let mut front = Background(front.spawn().unwrap());
        let port = BufReader::new(front.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let run = |command: &str| machine.apply(&json!({"remedy": {"commands": [command]}}));
        run("cp certificate.pem AUTHORITY.crt");
        if has_old_store {
            run("mkdir -p .pki/nssdb; certutil -d sql:.pki/nssdb -N --empty-password");
        }
        let visit = || machine.doctor(&["--url", &format!("https://127.0.0.1:{port}/")]);
        let advice = visit().fails("launch.url-tls")["remedy"]["summary"].as_str().unwrap().to_owned();
        // The stand-in's certificate signs itself, so it is trusted as a peer and not as an authority.
        run(&advice.split('`').nth(1).unwrap().replace("C,,", "P,,"));
        visit().works();
    }
}

/// Cures that need more than a row above. Each names the test that applies the remedy.
const CURED_ELSEWHERE: [(Code, &str); 20] = [
    (GatewayContainerDown, "a_stopped_container_is_a_finding_and_stays_stopped"),
    (BackendContainerUnreached, "an_engine_that_refuses_or_hangs_is_unknown"),
    (BackendPlacementRefused, "nothing_is_started_in_a_sandbox_and_a_refused_placement_names_its_setting"),
    (BackendEnvLineSkipped, "a_byte_order_mark_that_hides_the_first_variable_is_named"),
    (BackendExecNeedsTerminal, "without_the_terminal_toolset_there_is_no_browser"),
    (BackendHomeUnwritable, "a_home_that_root_has_taken_over_is_named"),
    (BrowserUnreadable, "a_browser_in_a_closed_folder_is_not_called_missing"),
    (BrowserUnseenByHermes, "a_browser_that_only_the_helper_finds_is_cured_by_naming_it"),
    (LaunchSocketPath, "a_long_temp_folder_breaks_the_launch_as_it_would_hermes_s"),
    (LaunchProxyDead, "a_dead_proxy_fails_although_the_loopback_page_loads"),
    (LaunchProxyUnsupported, "a_proxy_scheme_that_the_browser_lacks_is_corrected"),
    (LaunchProxyInTheWay, "a_proxy_that_takes_the_calls_to_a_local_service_is_found_by_trying_without_it"),
    (LaunchUrlBlocked, "a_blocked_site_gets_the_entry_that_blocks_it"),
    (LaunchUrlDialog, "a_dialog_policy_gets_the_bot_past_a_dialog_in_an_attached_browser"),
    (LaunchUrlLogin, "the_command_for_a_login_page_logs_the_bot_in_and_can_be_undone"),
    (LaunchStaleDaemon, "a_harness_daemon_on_another_browser_is_named_and_ended"),
    (LaunchServiceHardening, "a_directive_that_stops_the_browser_is_named_and_its_drop_in_cures_it"),
    (GatewayRestricted, "a_directive_that_stops_the_browser_is_named_and_its_drop_in_cures_it"),
    (GatewayDifferentEnvironment, "a_gateway_with_another_path_needs_more_than_a_restart"),
    (GatewayLeftovers, "only_the_leftovers_of_this_hermes_are_ended"),
];

/// The test in `systemd.rs` has `fix` run this very command.
const RESTART: &str = "hermes gateway restart";

/// Commands that download, or that only macOS has.
const CANNOT_RUN_HERE: [&str; 5] =
    ["apt-get install", "npm install", "pip install", "hermes pm install", "xattr -d"];

fn texts_in(folder: &str) -> impl Iterator<Item = String> {
    files::entries(repository(folder)).into_iter().filter_map(files::text)
}

/// The commands that each code prints, from the snapshots of all codes.
fn printed_commands() -> BTreeMap<String, Vec<String>> {
    let (mut printed, mut code) = (BTreeMap::<_, Vec<_>>::new(), String::new());
    for line in texts_in("tests/snapshots").collect::<String>().lines() {
        let heading = line.split_once(": ").map_or("", |(heading, _)| heading);
        if Code::ALL.iter().any(|known| known.name() == heading) {
            heading.clone_into(&mut code);
        } else if let Some(command) = line.strip_prefix("  $ ") {
            printed.entry(code.clone()).or_default().push(command.to_owned());
        }
    }
    printed
}

/// Runs a printed `edit` on a new home, and checks that the change is then in force.
fn assert_edit_works(command: &str) {
    let machine = Machine::without_browser();
    let outcome = || {
        let output = machine.command("/bin/sh").args(["-c", command]).output().unwrap();
        assert!(output.status.success(), "{command}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let takes_away = command.contains(" --unset ") || command.contains(" --remove ");
    assert!(outcome().contains("was changed") || takes_away, "{command}");
    assert!(outcome().contains("already says that"), "{command}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn every_remedy_without_a_cure_is_applied_to_real_files_or_cannot_run_here() {
    let mut printed = printed_commands();
    assert!(printed.len() > 50, "{printed:?}");
    for code in CURED_HERE.iter().chain(CURED_ELSEWHERE.iter().map(|(code, _)| code)) {
        printed.remove(code.name());
    }
    for (code, commands) in &printed {
        for command in commands {
            if command.starts_with("hermes-browser edit ") {
                assert_edit_works(command);
            } else if command.starts_with("hermes-browser plugin install ") {
                let machine = Machine::without_browser();
                machine.apply(&json!({"remedy": {"commands": [command]}}));
                assert!(machine.path(".hermes/plugins/hermes-browser/plugin.yaml").exists(), "{command}");
            } else {
                let is_excused = CANNOT_RUN_HERE.iter().any(|words| command.contains(words));
                assert!(command == RESTART || is_excused, "no test applies `{command}` of {code}");
            }
        }
    }
}

#[test]
fn each_test_that_is_said_to_apply_a_remedy_does() {
    let sources: String = texts_in("tests/doctor").collect();
    let body = |test: &str| {
        let (_, rest) =
            sources.split_once(&format!("fn {test}(")).unwrap_or_else(|| panic!("no test {test}"));
        rest.split_once("\n}\n").unwrap().0
    };
    for (code, test) in CURED_ELSEWHERE {
        let applies = [".apply(", ".log_in("].iter().any(|call| body(test).contains(call));
        assert!(applies && body(test).contains(code.name()), "{test} does not apply {}", code.name());
    }
    let restart = body("fix_restarts_a_stale_service_only_after_a_pre_flight_passes_and_its_work_has_ended");
    assert!(restart.contains(&format!("Ran `{RESTART}`")));
}
