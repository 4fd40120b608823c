//! What a user reads for each finding code, and its status. `UPDATE=1 scripts/test snapshots` rewrites the files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::codes::arrange;
use super::healthy;
use crate::redact::Redactor;
use crate::render;
use crate::report::Code;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The first finding with this code, as the JSON report has it.
fn describe(code: Code) -> String {
    let mut machine = healthy();
    arrange(code, &mut machine);
    let report = Redactor::learn(&machine.facts()).redact(machine.report());
    let json: Value = serde_json::from_str(&render::json::document(&report)).unwrap();
    let (link, finding) = items(&json["links"])
        .chain([&json["host"]])
        .find_map(|link| Some((link, items(&link["findings"]).find(|found| found["code"] == code.name())?)))
        .unwrap();

    let (status, basis) = (text(&finding["status"]), text(&finding["basis"]));
    let mut lines = vec![
        format!("{}: {status}, {basis}, exit {}", code.name(), report.exit_code(false)),
        format!("  link: {}", text(&link["summary"])),
        format!("  summary: {}", text(&finding["summary"])),
    ];
    for evidence in items(&finding["evidence"]) {
        lines.push(format!("  evidence: {}: {}", text(&evidence["source"]), text(&evidence["detail"])));
    }
    let remedy = &finding["remedy"];
    if remedy.is_object() {
        lines.push(format!("  remedy ({}): {}", text(&remedy["scope"]), text(&remedy["summary"])));
        lines.extend(items(&remedy["commands"]).map(|command| format!("  $ {}", text(command))));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect::<Vec<_>>().concat()
}

#[test]
fn each_code_has_the_status_and_the_words_of_its_snapshot() {
    let mut files: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for &code in Code::ALL {
        files.entry(code.link().map_or("host", |link| link.word())).or_default().push(describe(code));
    }
    for (name, findings) in files {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/snapshots/{name}.txt"));
        let actual = findings.join("\n");
        if std::env::var_os("UPDATE").is_some() {
            fs::write(&path, &actual).unwrap();
        }
        let expected = fs::read_to_string(&path).unwrap();
        for (actual, expected) in actual.split("\n\n").zip(expected.split("\n\n")) {
            assert_eq!(actual, expected);
        }
        assert_eq!(actual.len(), expected.len(), "{} is out of date", path.display());
    }
}

#[test]
fn the_report_of_each_failure_fits_a_screen_and_ends_with_what_to_do() {
    for &code in Code::ALL {
        let mut machine = healthy();
        arrange(code, &mut machine);
        let report = Redactor::learn(&machine.facts()).redact(machine.report());
        if report.exit_code(false) != 1 {
            continue;
        }
        let text = render::text::render(&report, render::Terminal::default(), false);
        assert!(text.lines().count() <= 24, "{}:\n{text}", code.name());
        let last_part = text.rsplit("\n\n").next().unwrap();
        assert!(last_part.lines().next().unwrap().contains("Next"), "{}:\n{text}", code.name());
    }
}
