//! A real gateway under a real systemd user manager.

use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::chat::{Chat, Gateway};
use crate::support::{Machine, eventually, repository, tool};

const UNIT: &str = ".config/systemd/user/hermes-gateway.service";

struct Host {
    manager: Child,
    chat: Chat,
    machine: Machine,
}

impl Host {
    /// The service is enabled with these `directives` in a drop-in, and not yet started.
    fn new(mut machine: Machine, directives: &str) -> Self {
        let chat = Chat::set_up(&mut machine);
        let python = tool("venv/bin/python");
        let command = format!("ExecStart={} -m hermes_cli.main gateway run", python.display());
        machine.write(
            UNIT,
            format!(
                "[Service]\n{command}\nRestart=always\nRestartSec=60\n[Install]\nWantedBy=default.target\n"
            ),
        );
        machine.write(&format!("{UNIT}.d/site.conf"), format!("[Service]\n{directives}\n"));
        // Hermes asks this before it uses systemctl, and the machine itself may not have booted with systemd.
        machine.script(
            "bin/systemctl",
            "case \"$*\" in *is-system-running) echo running;; *) exec systemctl \"$@\";; esac",
        );
        machine.set("XDG_RUNTIME_DIR", machine.write("run/made", "").parent().unwrap().display());
        let mut manager = machine.command(repository("tests/standins/user-manager"));
        let manager =
            manager.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let host = Self { manager, chat, machine };
        eventually("systemd answers", || host.systemctl(&["daemon-reload"]).then_some(()));
        host.machine.link(
            ".config/systemd/user/default.target.wants/hermes-gateway.service",
            host.machine.path(UNIT),
        );
        host
    }

    fn systemctl(&self, args: &[&str]) -> bool {
        self.machine.command("systemctl").arg("--user").args(args).output().unwrap().status.success()
    }

    fn restart(&self) -> Gateway {
        self.chat.connect(&self.machine, || assert!(self.systemctl(&["restart", "hermes-gateway"])))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.manager.wait().unwrap();
    }
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_stopped_unit_warns_and_a_crash_loop_fails() {
    let host = Host::new(Machine::healthy(), "WorkingDirectory=/gone");
    host.machine.doctor(&["--quick"]).expect("warn", "gateway.service-down");
    host.machine.doctor(&["--quick", "--preflight"]).fails("backend.service-broken");

    host.systemctl(&["start", "hermes-gateway"]);
    let run = host.machine.doctor(&["--quick"]);
    assert!(run.fails("gateway.service-down")["evidence"].to_string().contains("site.conf:2"));
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_directive_that_stops_the_browser_is_named_and_its_drop_in_cures_it() {
    let host = Host::new(Machine::healthy(), "NoNewPrivileges=yes\nMemoryDenyWriteExecute=yes");
    let _gateway = host.restart();
    let run = host.machine.doctor(&[]);
    let finding = run.fails("gateway.restricted");
    assert!(finding["evidence"][0]["source"].as_str().unwrap().ends_with("site.conf:3"), "{finding:#}");
    host.machine.doctor(&["--preflight"]).fails("launch.service-hardening");

    host.machine.apply(&json!({"remedy": run.report["next_steps"][0]}));
    assert_eq!(host.restart().ask(), "loaded");
    host.machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn fix_restarts_a_stale_service_only_after_a_pre_flight_passes_and_its_work_has_ended() {
    let host = Host::new(Machine::without_browser(), "");
    let mut gateway = host.restart();
    assert_eq!(gateway.ask(), "no browser");
    host.machine.install_browser("bin/google-chrome");

    let broken = host.machine.write(&format!("{UNIT}.d/broken.conf"), "[Service]\nEnvironmentFile=/gone\n");
    let (code, text) = host.machine.fix(&["--yes"]);
    assert!(code == 1 && text.contains("was not restarted"), "{text}");

    std::fs::remove_file(broken).unwrap();
    let running = json!([{"pid": host.manager.id(), "started_at": jiff::Timestamp::now().as_second()}]);
    let work = host.machine.write(".hermes/processes.json", running.to_string());
    let (code, text) = host.machine.fix(&["--yes", "--unsafe"]);
    assert!(code == 1 && text.contains("was not restarted") && text.contains("background"), "{text}");

    std::fs::remove_file(work).unwrap();
    std::thread::scope(|scope| {
        let mut fix = None;
        let mut gateway =
            host.chat.connect(&host.machine, || fix = Some(scope.spawn(|| host.machine.fix(&["--yes"]))));
        let (code, text) = fix.unwrap().join().unwrap();
        assert!(code == 0 && text.contains("Ran `hermes gateway restart`"), "{text}");
        assert_eq!(gateway.ask(), "loaded");
    });
}
