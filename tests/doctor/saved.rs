//! `show` and `diff`, on reports of this release, an earlier one, a later one, and a forger.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Machine, eventually, repository};

fn released() -> Value {
    serde_json::from_slice(&fs::read(repository("tests/releases/0.1.0/report.json")).unwrap()).unwrap()
}

fn save(machine: &Machine, name: &str, flags: &[&str]) {
    machine.write(name, machine.doctor(flags).report.to_string());
}

fn show(report: &Value, flags: &[&str]) -> String {
    let machine = Machine::without_browser();
    machine.write("report.json", report.to_string());
    let (code, text, error) = machine.run(&[&["show", "report.json"], flags].concat());
    assert_eq!((code, error.as_str()), (0, ""));
    text
}

/// Other tests end gateways, whose browsers then show for a moment in every report of this user's.
fn undisturbed(mut texts: impl FnMut() -> (String, String)) -> (String, String) {
    eventually("no browser is left over", || {
        Some(texts()).filter(|(a, b)| ![a, b].iter().any(|text| text.contains("gateway.leftovers")))
    })
}

fn in_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_saved_report_looks_as_it_did_in_the_terminal() {
    let machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    for flags in [&[][..], &["-v"]] {
        let (shown, live) = undisturbed(|| {
            (
                show(&machine.doctor(&["--quick"]).report, flags),
                machine.run(&[&["--quick"], flags].concat()).1,
            )
        });
        assert_eq!(shown, live);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_report_of_the_first_release_opens_whole() {
    let report = released();
    let text = in_one_line(&show(&report, &["-v"]));
    let parts = report["links"].as_array().unwrap().iter().chain([&report["host"]]);
    for finding in parts.flat_map(|part| part["findings"].as_array().unwrap()) {
        let commands = finding["remedy"]["commands"].as_array().into_iter().flatten();
        for wanted in commands.chain([&finding["code"], &finding["summary"]]) {
            assert!(text.contains(wanted.as_str().unwrap()), "{wanted} is not in {text}");
        }
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_report_of_a_later_release_opens_with_what_is_new_in_it() {
    let mut report = released();
    let remedy = json!({"summary": "Tune it.", "scope": "orbit", "commands": ["tune --all"], "actions": [{"kind": "tune"}]});
    let finding = |code| json!({"code": code, "status": "dire", "basis": "dreamt", "route": "builtin", "summary": "It hums.", "evidence": [], "remedy": remedy, "more": 1});
    report["links"][0]["findings"] = json!([finding("backend.hums")]);
    let seventh = json!({"id": "moon", "status": "fail", "summary": "", "duration_ms": 0, "findings": [finding("moon.wrong")]});
    report["links"].as_array_mut().unwrap().push(seventh);
    (report["schema_version"], report["first_broken"], report["extra"]) =
        (json!(2), json!("moon"), json!([]));
    let text = show(&report, &[]);
    assert!(
        ["? It hums. [backend.hums]", "[moon.wrong]", "tune --all"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn no_text_in_a_report_can_steer_the_terminal() {
    fn poison(value: &mut Value) {
        match value {
            Value::String(text) => *text = format!("\x1b]0;x\x07\x1b[2J\r\u{9b}\u{202e}é{text}"),
            Value::Array(items) => items.iter_mut().for_each(poison),
            Value::Object(entries) => {
                entries.iter_mut().filter(|(name, _)| *name != "id").for_each(|(_, value)| poison(value));
            }
            _ => {}
        }
    }
    let (machine, mut report) = (Machine::without_browser(), released());
    machine.write("plain.json", report.to_string());
    poison(&mut report);
    machine.write("\x1b[2J.json", report.to_string());
    for command in [&["show", "-v"][..], &["diff"]] {
        let (_, text, error) =
            machine.run(&[command, &["--color=never", "plain.json", "\x1b[2J.json"]].concat());
        assert!(text.contains('é') && error.is_empty(), "{error}");
        assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{text:?}");
    }
    let coloured = machine.run(&["show", "-v", "--color=always", "\x1b[2J.json"]).1;
    assert!(!coloured.contains("\x1b[2J") && !coloured.contains("\x1b]"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_wrong_file_gets_a_reason_and_exit_2() {
    let machine = Machine::without_browser();
    let whole = released().to_string();
    let cases = [
        ("", "it is empty"),
        ("Hermes 0.19.0", "line 1 is not JSON"),
        ("# hermes-browser report", "Markdown ticket"),
        (&whole[..whole.len() / 2], "cut short"),
        ("[1]", "not a report"),
        (r#"{"schema_version": 1, "links": [7]}"#, "damaged"),
        (&"[".repeat(100_000), "is not JSON"),
    ];
    for (text, _) in cases {
        machine.write(&format!("{}.json", text.len()), text);
    }
    let files = cases.map(|(text, reason)| (format!("{}.json", text.len()), reason));
    let others = [("/dev/zero", "larger than 16 MiB"), ("gone.json", "No such file"), ("bin", "a folder")];
    for (file, reason) in files.iter().map(|(file, reason)| (file.as_str(), *reason)).chain(others) {
        for args in [&["show", file][..], &["diff", file, file]] {
            let (code, text, error) = machine.run(args);
            assert!(
                code == 2 && text.is_empty() && error.contains(reason) && error.contains(file),
                "{args:?}: {error}"
            );
        }
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn every_good_report_opens_whatever_stands_around_it() {
    let machine = Machine::with_bad_override();
    let (line, pretty) = (released().to_string(), format!("{:#}", released()));
    machine.write("chat.txt", format!("Ada: here {{it}} is: {line} and\n```json\n{pretty}\n```\nThanks!"));
    let (code, text, _) = machine.run(&["show", "chat.txt"]);
    assert!(code == 0 && text.starts_with("2 reports"), "{text}");

    let cut = &line[..line.rfind("\":").unwrap() + 2];
    machine.write("fleet.jsonl", format!("{line}\nssh: no route\n{cut}\n{line}\n"));
    let (code, text, error) = machine.run(&["show", "fleet.jsonl"]);
    assert!(code == 2 && text.starts_with("2 reports") && error.contains("line 3"), "{text}{error}");

    machine.run(&["--quick", "--report", "ticket.md"]);
    let (code, text, _) = machine.run(&["show", "ticket.md"]);
    assert!(code == 0 && text.contains("[browser.bad-override]"), "{text}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn an_inferred_link_is_marked() {
    let mut report = released();
    let is_marked = |report: &Value| in_one_line(&show(report, &[])).contains("(inferred) ✓ 3");
    assert!(!is_marked(&report));
    report["links"][1]["findings"][0]["basis"] = json!("inferred");
    assert!(is_marked(&report));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn several_reports_make_one_table_with_the_broken_hosts_first() {
    let machine = Machine::with_bad_override();
    let broken = machine.doctor(&["--quick"]).report;
    machine.write("reports/b.json", format!("```json\n{broken}\n{broken}\n```\n"));
    // As Windows PowerShell saves it.
    let utf_16: Vec<_> =
        format!("\u{feff}{}", released()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    machine.write("reports/c.json", utf_16);
    machine.install_browser("bin/google-chrome");
    machine.write(".hermes/.env", "");
    save(&machine, "reports/a.json", &["--quick", "--ignore", "host.root"]);
    machine.write("reports/unreachable.json", "");

    let (code, text, error) = machine.run(&["show", "reports"]);
    assert!(code == 2 && error.contains("unreachable.json"));
    assert!(text.starts_with("4 reports: 3 fail, 1 "), "{text}");
    let places =
        ["[browser.bad-override] (2)", "b.json", "[gateway.stale-browser-check]", "c.json", "a.json"]
            .map(|part| text.find(part).unwrap());
    assert!(places.is_sorted(), "{text}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn two_runs_differ_only_when_the_machine_does() {
    let machine = Machine::healthy();
    let (first, second) = undisturbed(|| {
        let first = machine.doctor(&[]).report.to_string();
        machine.write(
            ".hermes/config.yaml",
            format!("# A line that moves the others.\n{}", machine.read(".hermes/config.yaml")),
        );
        (first, machine.doctor(&[]).report.to_string())
    });
    machine.write("first.json", first);
    machine.write("second.json", second);
    let (code, text, _) = machine.run(&["diff", "first.json", "second.json"]);
    assert!(code == 0 && text.ends_with("Nothing has changed.\n"), "{text}");

    machine.write(".hermes/.env", "AGENT_BROWSER_EXECUTABLE_PATH=/gone/chrome\n");
    save(&machine, "broken.json", &[]);
    let (code, text, _) = machine.run(&["diff", "first.json", "broken.json"]);
    let wanted = [
        "3 Browser pass → fail",
        "AGENT_BROWSER_EXECUTABLE_PATH none → /gone/chrome (.env)",
        "[browser.bad-override: AGENT_BROWSER_EXECUTABLE_PATH]",
    ];
    assert!(code == 1 && wanted.iter().all(|part| in_one_line(&text).contains(part)), "{text}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_restart_and_a_newer_doctor_are_no_change() {
    let machine = Machine::without_browser();
    let old = released();
    let summary = old["links"][4]["findings"][0]["summary"].as_str().unwrap();
    let restarted = old.to_string().replace(summary, &summary.replace("pid ", "pid 9"));
    let mut newer = old.clone();
    (newer["doctor_version"], newer["hermes"]["route"]) = (json!("0.2.0"), json!("local Chromium"));
    newer["links"][4]["findings"][0]["subject"] = json!({"role": "gateway"});
    machine.write("old.json", old.to_string());
    for other in [restarted, newer.to_string()] {
        assert_ne!(other, old.to_string());
        machine.write("new.json", other);
        assert_eq!(machine.run(&["diff", "old.json", "new.json"]).0, 0);
    }
}
