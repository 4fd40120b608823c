//! What can be tried of macOS and Windows on Linux: their programs' headers, and a launchd job.

use std::fs;

use hermes_browser::facts::{ProgramFault, ProgramFormat};
use hermes_browser::sys::binary;

use crate::support::{Machine, tool};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_helper_s_builds_are_known_by_their_system_their_cpu_and_their_length() {
    let machine = Machine::without_browser();
    for (build, format, cpu) in [
        ("darwin-arm64", ProgramFormat::MachO, "aarch64"),
        ("darwin-x64", ProgramFormat::MachO, "x86_64"),
        ("win32-x64.exe", ProgramFormat::Pe, "x86_64"),
    ] {
        let path = tool(&format!("node_modules/agent-browser/bin/agent-browser-{build}"));
        assert_eq!(binary::check(&path, format, &[cpu]), Ok(()));
        assert_eq!(binary::check(&path, format, &["x86"]), Err(ProgramFault::WrongCpu(cpu.into())));
        assert_eq!(
            binary::check(&path, ProgramFormat::Elf, &[cpu]),
            Err(ProgramFault::WrongSystem(format.system()))
        );
        let half = machine.write("half", &fs::read(&path).unwrap()[..4 << 20]);
        assert!(matches!(binary::check(&half, format, &[cpu]), Err(ProgramFault::Incomplete(_))), "{build}");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_launchd_job_is_judged_by_its_plist_and_by_launchctl() {
    let machine = Machine::healthy();
    let line =
        format!("exec {} -m hermes_cli.main gateway run >> /dev/null", tool("venv/bin/python").display());
    let words = ["/usr/bin/osascript", "-l", "JavaScript", "-e", &format!("$.system(\"{line}\");")];
    let job = plist::Dictionary::from_iter([
        ("ProgramArguments", plist::Value::Array(words.map(plist::Value::from).into())),
        (
            "EnvironmentVariables",
            plist::Dictionary::from_iter([
                ("AGENT_BROWSER_EXECUTABLE_PATH", "/gone"),
                ("PATH", &machine.env["PATH"]),
            ])
            .into(),
        ),
    ]);
    plist::Value::from(job)
        .to_file_xml(machine.write("Library/LaunchAgents/ai.hermes.gateway.plist", ""))
        .unwrap();
    machine.doctor(&["--quick", "--preflight"]).fails("browser.bad-override");

    let listing = r"job = {\n\tstate = spawn scheduled\n\truns = 9\n\tlast exit code = 78: EX_CONFIG\n}\n";
    machine.script("bin/launchctl", &format!("[ \"$1\" != print ] || printf '{listing}'"));
    let evidence = machine.doctor(&["--quick"]).fails("gateway.service-down")["evidence"].to_string();
    assert!(evidence.contains("8 restarts") && evidence.contains("EX_CONFIG"), "{evidence}");
}
