//! Links 5 and 6 and the pre-flight, with a real gateway.

use std::os::unix::fs::PermissionsExt;

use hermes_browser::sys::{account, files};
use serde_json::json;

use crate::support::chat::{Chat, MESSAGE};
use crate::support::http::closed_port;
use crate::support::{Machine, Run, tool};

/// Yama lets only root read another process's memory.
pub fn memory_basis() -> &'static str {
    let is_open = files::text("/proc/sys/kernel/yama/ptrace_scope").is_none_or(|scope| scope.trim() == "0");
    if is_open || account::is_root() { "observed" } else { "inferred" }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_gateway_that_looked_too_early_is_stale_until_it_restarts() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    // It writes its log five hours behind the doctor's clock.
    let mut gateway = chat.start(&machine, &[("TZ", "EST5")]);
    assert_eq!(gateway.ask(), "no browser");
    machine.install_browser("bin/google-chrome");
    assert_eq!(gateway.ask(), "no browser");

    let ticket = machine.path("ticket.md");
    let run = machine.doctor(&["--report", ticket.to_str().unwrap()]);
    let stale = run.fails("gateway.stale-browser-check");
    assert!(stale["summary"].as_str().unwrap().contains(&format!("pid {}", gateway.pid())));
    assert!(stale["remedy"]["commands"][0].as_str().unwrap().contains("hermes gateway run --replace"));
    assert_eq!(stale["basis"], memory_basis());
    let moments = run.report["timeline"].as_array().unwrap().iter();
    // Hermes itself rewrites its settings now and then.
    let events: Vec<_> = moments
        .filter_map(|moment| moment["event"].as_str())
        .filter(|event| !event.ends_with("edited"))
        .collect();
    assert_eq!(
        events,
        ["gateway started", "its browser check failed", "the browser was installed or replaced"]
    );
    assert_eq!(run.expect("fail", "conversation.lacks-tools")["basis"], memory_basis());
    let inferred = machine.doctor(&["--quick", "--no-inspect"]);
    assert_eq!(inferred.fails("gateway.stale-browser-check")["basis"], "inferred");
    let (code, text) = machine.fix(&["--quick", "--yes", "--unsafe"]);
    assert!(code == 1 && text.contains("started by hand"), "{text}");

    let text = std::fs::read_to_string(&ticket).unwrap();
    assert!(text.contains("**Verdict: fail at `gateway`.**") && text.contains("logs/agent.log:"));
    assert!(!(text + &run.report.to_string()).contains(MESSAGE));
    assert_eq!(ticket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    machine.doctor(&["--preflight"]).works();

    gateway.stop();
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "loaded");
    let run = machine.doctor(&[]);
    run.works();
    run.expect("pass", "gateway.current");
    assert_eq!(run.expect("pass", "conversation.has-tools")["basis"], "observed");
    let subject = &run.expect("pass", "gateway.current")["subject"];
    assert_eq!(subject, &json!({"profile": "default", "role": "gateway"}));

    let (code, _, error) = machine.run(&["--quick", "--session", "nothing"]);
    let latest = error.split("the latest is ").nth(1).unwrap().split(',').next().unwrap();
    assert_eq!(code, 2);
    let (_, _, error) = machine.run(&["--quick", "--session", &format!("x{}", &latest[1..])]);
    assert!(error.contains(&format!("did you mean {latest}?")), "{error}");
    machine
        .doctor(&["--quick", "--require-gateway", "--session", latest])
        .expect("pass", "conversation.has-tools");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_no_from_a_terminal_chat_is_not_held_against_an_idle_gateway() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    let mut gateway = chat.start(&machine, &[]);
    machine.command(machine.path("bin/hermes")).args(["chat", "-Q", "-q", "hello"]).output().unwrap();
    machine.install_browser("bin/google-chrome");

    let run = machine.doctor(&["--quick"]);
    assert!(run.report["log_events"].to_string().contains("check_browser_requirements"));
    run.expect("pass", "gateway.current");
    assert_eq!(gateway.ask(), "loaded");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_gateway_with_another_path_needs_more_than_a_restart() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    let service_path = machine.env["PATH"].clone();
    let folder = machine.install_browser("own/google-chrome").parent().unwrap().display().to_string();
    machine.set("OWN_PATH", format!("{folder}:{service_path}"));
    let mut gateway = chat.start(&machine, &[("OWN_PATH", &service_path)]);
    assert_eq!(gateway.ask(), "no browser");

    let mut different = machine.doctor(&[]).fails("gateway.different-environment").clone();
    assert_eq!(different["evidence"][0]["detail"], format!("the process's PATH lacks {folder}"));
    assert_eq!(machine.doctor(&["--preflight"]).report["first_broken"], "browser");

    let restart = different["remedy"]["commands"].as_array_mut().unwrap().pop().unwrap();
    assert!(restart.as_str().unwrap().contains("hermes gateway run --replace"));
    machine.apply(&different);
    gateway.stop();
    assert_eq!(chat.start(&machine, &[("OWN_PATH", &service_path)]).ask(), "loaded");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_gateway_finds_what_is_in_usr_bin_whatever_its_path() {
    let machine = Machine::without_browser();
    let finds_browser = |flags: &[&str]| {
        let run = machine.doctor(&[flags, &["--quick"]].concat());
        let on = run.expect("pass", "backend.toolset-on")["evidence"].to_string();
        on.contains("browser_navigate")
    };
    let has_system_browser = ["chromium", "google-chrome", "chromium-browser"]
        .iter()
        .any(|name| std::path::Path::new("/usr/bin").join(name).exists());
    assert_eq!([finds_browser(&[]), finds_browser(&["--preflight"])], [false, has_system_browser]);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_pre_flight_judges_the_unit_and_not_the_shell() {
    let machine = Machine::healthy();
    let unit = ".config/systemd/user/hermes-gateway.service";
    let python = tool("venv/bin/python");
    machine.write(
        unit,
        format!(
            "[Service]\nExecStart={} -m hermes_cli.main gateway run\nEnvironment=PATH=%h/bin\n",
            python.display()
        ),
    );
    let run = machine.doctor(&["--preflight"]);
    run.works();
    assert_eq!(run.report["next_steps"], json!([]));
    assert_eq!(run.expect("info", "gateway.restart")["remedy"]["commands"][0], "hermes gateway restart");

    machine.write("extra.env", "AGENT_BROWSER_EXECUTABLE_PATH=/gone/chrome\n");
    machine.write(&format!("{unit}.d/extra.conf"), "[Service]\nEnvironmentFile=%h/extra.env\n");
    machine.doctor(&["--preflight", "--quick"]).fails("browser.bad-override");
    assert_eq!(machine.doctor(&["--quick"]).code, 0);

    machine.write("extra.env", "");
    machine.write(".hermes/config.yaml", "browser: [\n");
    let run = Run::of(&mut machine.hermes_browser(&["doctor", "--json", "--preflight", "--quick"]));
    run.fails("backend.config-invalid");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_release_that_logs_nothing_is_known_to_be_stale_only_from_its_memory() {
    let mut machine = Machine::without_browser();
    machine.link("bin/hermes", tool("hermes-0.16.0/bin/hermes"));
    let chat = Chat::set_up(&mut machine);
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "no browser");
    machine.install_browser("bin/google-chrome");

    machine.doctor(&["--quick", "--no-inspect"]).expect("unknown", "gateway.maybe-stale");
    let status = if memory_basis() == "observed" { "fail" } else { "unknown" };
    assert_eq!(machine.doctor(&["--quick"]).report["links"][4]["status"], status);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_variable_that_left_dotenv_stays_in_the_gateway() {
    let mut machine = Machine::healthy();
    let chat = Chat::set_up(&mut machine);
    let dotenv = machine.read(".hermes/.env");
    machine.write(".hermes/.env", format!("{dotenv}CAMOFOX_URL=http://127.0.0.1:{}\n", closed_port()));
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "failed");
    machine.write(".hermes/.env", dotenv);
    for flags in [&[][..], &["--no-inspect"]] {
        machine.doctor(flags).fails("gateway.stale-environment");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_failed_call_outranks_a_launch_that_works_until_a_later_call_works() {
    let mut machine = Machine::healthy();
    let browser = machine.path("bin/google-chrome");
    // Nothing that the doctor can see is different for the gateway.
    let is_doctors = "[ -n \"$HERMES_BROWSER_WORKSPACE\" ]";
    machine.fake_browser(&format!(
        "{is_doctors} || [ -e ~/cured ] || {{ echo the moon is wrong >&2; exit 9; }}\nexec {} \"$@\"",
        browser.display()
    ));
    let chat = Chat::set_up(&mut machine);
    let mut gateway = chat.start(&machine, &[]);
    assert_eq!(gateway.ask(), "failed");

    let run = machine.doctor(&[]);
    assert!(run.fails("gateway.calls-fail")["evidence"].to_string().contains("the moon is wrong"));
    let call = &run.report["calls"][0];
    assert_eq!(
        (&call["platform"], &call["tool"], &call["host"]),
        (&json!("irc"), &json!("browser_navigate"), &json!("127.0.0.1"))
    );

    machine.write("cured", "");
    assert_eq!(gateway.ask(), "loaded");
    let run = machine.doctor(&[]);
    run.works();
    assert!(!run.report.to_string().contains("Teapot") && !run.report.to_string().contains(MESSAGE));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_browser_that_only_the_gateway_finds_is_a_warning_for_the_shell() {
    let mut machine = Machine::without_browser();
    let chat = Chat::set_up(&mut machine);
    let browser = machine.install_browser("elsewhere/browser");
    let _gateway = chat.start(&machine, &[("AGENT_BROWSER_EXECUTABLE_PATH", browser.to_str().unwrap())]);
    let run = machine.doctor(&[]);
    assert_eq!(
        (run.code, &run.report["links"][2]["status"]),
        (0, &json!("warn")),
        "{:#}",
        run.report["links"]
    );
    assert_eq!(machine.doctor(&["--quick", "--platform", "cli"]).report["first_broken"], "browser");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_program_that_this_release_never_looks_for_costs_no_second_launch() {
    let mut machine = Machine::healthy();
    machine.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", machine.env["PATH"]));
    let chat = Chat::set_up(&mut machine);
    machine.script("service/uvx", "exit 1");
    let path = format!("{}:{}", machine.path("service").display(), machine.env["PATH"]);
    machine.write(".hermes/.env", machine.read(".hermes/.env").replace("PATH=${OWN_PATH}\n", ""));
    let _gateway = chat.start(&machine, &[("PATH", &path)]);

    let (code, _, log) = machine.run(&["--debug", "--timeout", "180"]);
    assert_eq!((code, log.matches("launching for").count()), (0, 1), "{log}");
}
