//! Hermes in a real Podman container, asked about from a host that has none.

use std::fs;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::chat::{Chat, Gateway};
use crate::support::http::Server;
use crate::support::{Machine, Run, eventually, repository};

const GATEWAY: [&str; 3] = ["hermes", "gateway", "run"];
/// As in Hermes's image, the entry point starts as root and gives its rights up.
const ENTRY_POINT: [&str; 4] = ["/usr/bin/setpriv", "--reuid=10000", "--regid=10000", "--clear-groups"];
const HARDENED: [&str; 3] = ["--read-only", "--read-only-tmpfs=false", "--tmpfs=/tmp:noexec,mode=1777"];

struct Host {
    machine: Machine,
    chat: Chat,
}

impl Host {
    /// The machine's Hermes and helper move into the image.
    fn new() -> Self {
        let mut machine = Machine::without_browser();
        let chat = Chat::set_up(&mut machine);
        fs::create_dir_all(machine.path("image/bin")).unwrap();
        for program in ["hermes", "agent-browser"] {
            fs::rename(machine.path("bin").join(program), machine.path("image/bin").join(program)).unwrap();
        }
        machine.link("bin/podman", machine.path("engine/podman"));
        machine.set("CONTAINERS_STORAGE_CONF", machine.path("engine/storage.conf").display().to_string());
        Self { machine, chat }
    }

    fn run_container(&self, name: &str, options: &[&str], command: &[&str]) {
        let mut start = self.machine.command(repository("tests/standins/container"));
        let output = start.arg(name).args(options).arg("--").args(command).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn run_hermes(&self, name: &str, options: &[&str], command: &[&str]) {
        let mut chown = self.machine.command("/bin/chown");
        assert!(chown.args(["-R", "10000:10000", ".hermes"]).status().unwrap().success());
        let variables =
            ["--env=HERMES_HOME=/opt/data", "--env=HOME=/opt/data", "--env=OWN_PATH=/usr/local/bin"];
        self.run_container(name, &[&variables, options].concat(), &[&ENTRY_POINT, command].concat());
    }

    fn start_gateway(&self, options: &[&str]) -> Gateway {
        self.chat.connect(&self.machine, || self.run_hermes("bot", options, &GATEWAY))
    }

    fn podman(&self, arguments: &str) -> String {
        let output = self.machine.command("podman").args(shlex::split(arguments).unwrap()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// The command lines of the container's processes, and what its temporary folder holds.
    fn contents(&self) -> String {
        self.podman("exec bot sh -c 'cat /proc/[0-9]*/cmdline; ls -A /tmp'")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.podman("rm --all --force --time 0");
    }
}

#[test]
#[ignore = "needs a container, which only root can start"]
fn a_stale_gateway_in_a_hardened_container_is_found_and_fixed_from_the_host() {
    let host = Host::new();
    let mut gateway = host.start_gateway(&[&HARDENED[..], &["--env=SHOP_TOKEN=plum-4417-quince"]].concat());
    host.run_container("database", &[], &["sleep", "600"]);
    assert_eq!(gateway.ask(), "no browser");
    host.machine.install_browser("image/bin/chromium");
    let before = host.contents();

    let run = host.machine.doctor(&["--report", "ticket.md"]);
    let remedy = &run.fails("gateway.stale-browser-check")["remedy"];
    assert_eq!(remedy["commands"], json!(["podman restart bot -t 60"]));
    assert_eq!(
        (&run.report["hermes"]["container"], &run.report["hermes"]["user"]),
        (&json!("bot"), &json!("10000"))
    );
    let ticket = host.machine.read("ticket.md");
    assert!(ticket.contains("gateway.stale-browser-check") && !ticket.contains("plum"), "{ticket}");
    assert_eq!(host.contents(), before);

    let started = host.podman("inspect --format {{.State.StartedAt}} bot");
    assert_eq!(host.machine.fix(&["--dry-run"]).0, 1);
    assert_eq!(host.podman("inspect --format {{.State.StartedAt}} bot"), started);
    let mut fix = host.machine.hermes_browser(&["fix", "--yes", "--json", "--timeout", "180"]);
    let mut running = None;
    let mut gateway =
        host.chat.connect(&host.machine, || running = Some(fix.stdout(Stdio::piped()).spawn().unwrap()));
    let fixed: Value = serde_json::from_slice(&running.unwrap().wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        (&fixed["steps"][0]["status"], &fixed["report"]["first_broken"]),
        (&json!("applied"), &Value::Null)
    );
    assert_eq!(gateway.ask(), "loaded");
}

#[test]
#[ignore = "needs a container, which only root can start"]
fn a_setting_is_found_edited_and_outlived_and_a_picture_lands_on_the_host() {
    let host = Host::new();
    host.machine.install_browser("image/bin/chromium");
    let dotenv = host.machine.read(".hermes/.env");
    host.machine.write(".hermes/.env", format!("{dotenv}AGENT_BROWSER_ARGS=--no-sandbox,--version\n"));
    host.run_hermes("bot", &[], &["/bin/sleep", "600"]);

    let run = host.machine.doctor(&[]);
    let finding = run.fails("launch.bad-setting");
    assert!(finding["remedy"]["summary"].as_str().unwrap().contains("outlives the container"), "{finding:#}");
    host.machine.apply(finding);
    let site = Server::start(|_| (200, "<h1>Price: 42</h1>".into()));
    let (code, out, _) =
        host.machine.run(&["page", &site.url, "--screenshot", "page.png", "--timeout", "180"]);
    assert!(code == 0 && out.contains("Price: 42"), "{out}");
    assert!(fs::read(host.machine.path("page.png")).unwrap().starts_with(b"\x89PNG"));

    assert_eq!(host.machine.run(&["plugin", "install", "--yes"]).0, 0);
    host.podman("rm --force --time 0 bot");
    host.start_gateway(&[]).send("/browser-doctor", "Hermes can open a web page");
    assert_eq!(host.machine.run(&["plugin", "remove", "--yes"]).0, 0);
    assert!(!host.machine.path(".hermes/plugins/hermes-browser").exists());
}

#[test]
#[ignore = "needs a container, which only root can start"]
fn ctrl_c_and_a_kill_on_the_host_end_the_run_inside() {
    let host = Host::new();
    host.machine
        .script("image/bin/chromium", "[ \"$1\" = --version ] && echo Chromium 150.0 || exec sleep 599");
    let browser = "--env=AGENT_BROWSER_EXECUTABLE_PATH=/usr/local/bin/chromium";
    host.run_hermes("bot", &[browser], &["/bin/sleep", "600"]);
    let before = host.contents();
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let mut doctor = host.machine.hermes_browser(&["--timeout", "3000"]).spawn().unwrap();
        eventually("the browser hangs", || host.contents().contains("599").then_some(()));
        kill(Pid::from_raw(doctor.id().cast_signed()), signal).unwrap();
        assert_eq!(doctor.wait().unwrap().code(), None);
        eventually("nothing is left", || (host.contents() == before).then_some(()));
    }
}

#[test]
#[ignore = "needs a container, which only root can start"]
fn a_stopped_container_is_a_finding_and_stays_stopped() {
    let host = Host::new();
    let script = "echo hello grace; echo 'OSError: plum-4417-quince is refused' >&2; exit 3";
    host.run_hermes("bot", &["--env=SHOP_TOKEN=plum-4417-quince"], &["/bin/sh", "-c", script]);
    host.podman("wait bot");
    let started = host.podman("inspect --format {{.State.StartedAt}} bot");

    let run = host.machine.doctor(&[]);
    let finding = run.fails("gateway.container-down");
    assert_eq!(finding["evidence"][0]["detail"], "OSError: [redacted] is refused");
    assert_eq!(
        (host.machine.fix(&["--yes", "--unsafe"]).0, host.machine.run(&["plugin", "status"]).0),
        (1, 2)
    );
    assert_eq!(host.podman("inspect --format {{.State.StartedAt}} bot"), started);
    host.machine.apply(finding);
    assert_ne!(host.podman("inspect --format {{.State.StartedAt}} bot"), started);
}

#[test]
#[ignore = "needs a container, which only root can start"]
fn a_host_with_its_own_hermes_mentions_the_container_and_all_includes_it() {
    let host = Host::new();
    let _gateway = host.start_gateway(&[]);
    let mut own = Machine::healthy();
    own.link("bin/podman", host.machine.path("engine/podman"));
    own.set("CONTAINERS_STORAGE_CONF", &host.machine.env["CONTAINERS_STORAGE_CONF"]);

    let (code, out, _) = own.run(&["--quick", "--timeout", "180"]);
    assert!(code == 0 && out.contains("`--container bot`"), "{out}");
    assert_eq!(own.doctor(&["--quick", "--container", "bot"]).report["first_broken"], "browser");
    let home = own.path(".hermes").display().to_string();
    let (code, out, _) =
        own.run(&["--all", "--home", &home, "--quick", "--format", "line", "--timeout", "180"]);
    assert!(code == 1 && out.lines().count() == 2 && out.contains("FAIL 10000@bot/default"), "{out}");
}

/// A host whose `docker` lists one container with Hermes, and runs `on_exec` in place of anything in it.
fn with_docker_that(on_exec: &str) -> Machine {
    let machine = Machine::without_browser();
    fs::remove_file(machine.path("bin/hermes")).unwrap();
    let container = json!({"Id": "1", "Name": "/bot", "Path": "hermes", "Args": ["gateway"], "State": {"Status": "running"}});
    let script = format!(
        r#"echo "$1" >>"$HOME/asked"; case $1 in ps) echo '{{"id": "1"}}' ;; container) echo '{{"container": {container}}}' ;; exec) {on_exec} ;; esac"#
    );
    machine.script("bin/docker", &script);
    machine
}

/// Answers as the loader and the doctor would, and then sends the lines in the file `answer`.
fn with_container_that_sends(messages: &[Value]) -> Machine {
    let greetings = json!({"cpu": std::env::consts::ARCH, "version": env!("CARGO_PKG_VERSION")});
    let machine = with_docker_that(&format!(r#"echo '{greetings}'; echo '{greetings}'; cat "$HOME/answer""#));
    machine
        .write("answer", messages.iter().map(|message| format!("{message}\n")).collect::<Vec<_>>().concat());
    machine
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn nothing_that_a_container_sends_becomes_a_command_for_the_host() {
    let mut report: Value =
        hermes_browser::sys::files::json(repository("tests/releases/0.3.0/report.json")).unwrap();
    let action = json!({"kind": "on-host", "command": ["touch", "made"], "class": "safe", "user": null});
    report["next_steps"] =
        json!([{"summary": "\u{1b}]0;x", "scope": "file", "commands": ["touch made"], "actions": [action]}]);
    let machine = with_container_that_sends(&[json!({"report": {"report": report}}), json!({"exit": 0})]);
    let step = &machine.doctor(&[]).report["next_steps"][0];
    assert_eq!(
        (&step["summary"], &step["commands"]),
        (&json!("]0;x"), &json!(["docker exec bot touch made"]))
    );

    let machine = with_container_that_sends(&[json!({"restart": {}}), json!({"exit": 0})]);
    assert_eq!((machine.fix(&["--dry-run"]).0, machine.doctor(&[]).code), (3, 3));
    assert!(!machine.read("asked").contains("restart"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_container_that_sends_no_report_or_too_much_is_unknown() {
    let flood = vec![json!({"picture": "A".repeat(2 << 20)}); 33];
    for (messages, why) in [(vec![json!({"exit": 0})], "no report"), (flood, "more than 64 MiB")] {
        let run = with_container_that_sends(&messages).doctor(&[]);
        assert!(
            run.code == 3 && run.expect("unknown", "backend.container-unreached").to_string().contains(why)
        );
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn another_cpu_needs_the_file_of_the_release_which_is_then_sent() {
    let machine = with_docker_that(r#"echo '{"cpu": "riscv64"}'; head -c 19 >"$HOME/sent""#);
    let file = "hermes-browser-riscv64-unknown-linux-musl";
    let run = machine.doctor(&[]);
    assert!(run.code == 3 && run.report["next_steps"][0]["summary"].as_str().unwrap().contains(file));

    machine.write(&format!("wheel/share/hermes-browser/{file}"), "elf");
    fs::create_dir(machine.path("wheel/bin")).unwrap();
    let mut copy = machine.command("/bin/cp");
    assert!(copy.args([env!("CARGO_BIN_EXE_hermes-browser"), "wheel/bin"]).status().unwrap().success());
    Run::of(machine.command(machine.path("wheel/bin/hermes-browser")).arg("--json"));
    assert_eq!(machine.read("sent"), "0000000000000003elf");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_remote_engine_is_asked_only_for_a_named_container() {
    let mut machine = with_docker_that("exit 127");
    machine.set("DOCKER_HOST", "ssh://server.test");
    assert_eq!((machine.doctor(&[]).code, machine.path("asked").exists()), (3, false));
    assert_eq!(machine.doctor(&["--container", "bot"]).report["hermes"]["container"], "bot");
    assert_eq!(machine.run(&["--container", "other"]).0, 2);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_engine_that_refuses_or_hangs_is_unknown() {
    let machine = with_docker_that("");
    machine.script("bin/docker", "[ \"$1\" = context ] || echo 'dial unix: permission denied' >&2; exit 1");
    let run = machine.doctor(&[]);
    assert!(run.code == 3 && run.report["summary"].as_str().unwrap().contains("no right to ask docker"));

    machine.script("bin/docker", "[ \"$1\" = context ] || exec sleep 600");
    let run = machine.doctor(&[]);
    machine.script("bin/docker", "echo \"$@\" >\"$HOME/asked\"");
    machine.apply(run.expect("unknown", "backend.container-unreached"));
    assert_eq!((run.code, machine.read("asked").as_str()), (3, "ps\n"));
}
