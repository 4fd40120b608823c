//! Every command, flag, finding code and JSON field of each release in `tests/releases` is still there.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use hermes_browser::cli::args::Cli;
use hermes_browser::report::{self, Code};
use serde_json::Value;

/// The file of this name, from each release.
fn released(name: &str) -> Vec<String> {
    let releases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")).unwrap();
    let texts: Vec<_> =
        releases.map(|release| fs::read_to_string(release.unwrap().path().join(name)).unwrap()).collect();
    assert!(!texts.is_empty());
    texts
}

fn schema() -> Value {
    serde_json::from_str(&report::schema()).unwrap()
}

#[test]
fn commands_and_flags() {
    let mut cli = Cli::command();
    cli.build();
    for line in released("commands.txt").iter().flat_map(|text| text.lines()) {
        let mut words = line.split(' ');
        let command = cli.find_subcommand(words.next().unwrap()).unwrap_or_else(|| panic!("{line}"));
        let spellings = |flag: &clap::Arg| {
            [
                flag.get_long().map(|long| format!("--{long}")),
                flag.get_short().map(|short| format!("-{short}")),
            ]
        };
        let flags: Vec<_> = command.get_arguments().flat_map(spellings).flatten().collect();
        for flag in words {
            assert!(flags.iter().any(|present| present == flag), "{} lost {flag}", command.get_name());
        }
    }
}

#[test]
fn finding_codes() {
    for name in released("codes.txt").iter().flat_map(|text| text.lines()) {
        assert_eq!(Code::named(name).unwrap().name(), name);
    }
}

/// Every field keeps its type, stays required if it was, and keeps its possible values.
fn assert_kept(old: &Value, new: &Value, path: &str) {
    match old {
        Value::Object(entries) => {
            for (key, value) in
                entries.iter().filter(|(key, value)| !(*key == "description" && value.is_string()))
            {
                assert_kept(value, &new[key], &format!("{path}/{key}"));
            }
        }
        Value::Array(items) => {
            assert!(items.iter().all(|item| new.as_array().is_some_and(|all| all.contains(item))), "{path}");
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn json_fields() {
    for text in released("report.schema.json") {
        assert_kept(&serde_json::from_str(&text).unwrap(), &schema(), "");
    }
}

#[test]
fn saved_reports_are_still_valid() {
    for text in released("report.json") {
        jsonschema::validate(&schema(), &serde_json::from_str(&text).unwrap()).unwrap();
    }
}
