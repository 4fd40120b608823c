//! What each release in `tests/releases` promised is still true. Never change a file there.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use clap::CommandFactory;
use hermes_browser::cli::args::Cli;
use hermes_browser::facts::{PluginRecord, RecordedOutcome};
use hermes_browser::redact::{self, Redacted};
use hermes_browser::render;
use hermes_browser::report::{self, Code};
use hermes_browser::sys::files;
use hermes_browser::sys::replace::Owner;
use regex::Regex;
use serde_json::Value;

const PLUGIN: &str = ".hermes/plugins/hermes-browser";

fn releases() -> Vec<PathBuf> {
    files::entries(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases"))
}

/// The file of this name, from each release that has one.
fn released(name: &str) -> Vec<String> {
    let texts: Vec<_> = releases().iter().filter_map(|release| files::text(release.join(name))).collect();
    assert!(!texts.is_empty(), "no release has {name}");
    texts
}

/// A user with two profiles, a link to each release's files, and a `hermes` that cannot be asked anything.
struct User(tempfile::TempDir);

impl User {
    fn new() -> Self {
        let user = Self(tempfile::tempdir().unwrap());
        user.write(".hermes/config.yaml", "browser: {cloud_provider: local}\n");
        user.write(".hermes/profiles/broken/config.yaml", "browser: [\n");
        user.write("bin/hermes", "#!/bin/sh\n");
        fs::set_permissions(user.path("bin/hermes"), fs::Permissions::from_mode(0o755)).unwrap();
        for release in releases() {
            symlink(&release, user.path(release.file_name().unwrap())).unwrap();
        }
        user
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Puts the plugin of 0.3.0 in the default profile, as that release installed it.
    fn install_old_plugin(&self) {
        for file in files::entries(self.path("0.3.0/plugin")) {
            let name = file.file_name().unwrap().display();
            self.write(&format!("{PLUGIN}/{name}"), &fs::read_to_string(&file).unwrap());
        }
        self.write(".hermes/config.yaml", "plugins:\n  enabled: [hermes-browser]\n");
    }

    fn says(&self, arguments: &str) -> String {
        let words = String::from_utf8(self.run(arguments).stdout).unwrap();
        words.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hermes-browser"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.env_clear().env("HOME", self.0.path()).env("PATH", self.path("bin")).output().unwrap()
    }
}

fn schema() -> Value {
    serde_json::from_str(&report::schema()).unwrap()
}

#[test]
fn commands_and_flags() {
    let mut cli = Cli::command();
    cli.build();
    for line in released("commands.txt").iter().flat_map(|text| text.lines()) {
        let (words, names): (Vec<_>, Vec<_>) = line.split(' ').partition(|word| word.starts_with('-'));
        let command = names.iter().try_fold(&cli, |command, name| command.find_subcommand(name));
        let command = command.unwrap_or_else(|| panic!("{line}"));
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

/// Each line is an exit code and the arguments that gave it.
#[test]
fn exit_codes() {
    for line in released("exit-codes.txt").iter().flat_map(|text| text.lines()) {
        let (code, arguments) = line.split_once(' ').unwrap();
        let output = User::new().run(arguments);
        assert_eq!(output.status.code(), code.parse().ok(), "{arguments}: {output:?}");
    }
}

#[test]
fn finding_codes() {
    for name in released("codes.txt").iter().flat_map(|text| text.lines()) {
        assert_eq!(Code::named(name).unwrap().name(), name);
    }
}

/// Every field keeps its type, stays required if it was, and keeps its possible values.
fn first_loss(old: &Value, new: &Value, path: &str) -> Option<String> {
    match (old, new) {
        (Value::Object(entries), _) => entries
            .iter()
            .filter(|(key, value)| !(*key == "description" && value.is_string()))
            .find_map(|(key, value)| first_loss(value, &new[key], &format!("{path}/{key}"))),
        (Value::Array(items), Value::Array(present)) => items
            .iter()
            .find(|item| present.iter().all(|other| first_loss(item, other, path).is_some()))
            .map(|item| format!("{path} lost {item}")),
        _ => (old != new).then(|| format!("{path} was {old}, and is {new}")),
    }
}

#[test]
fn json_fields() {
    for text in released("report.schema.json") {
        assert_eq!(first_loss(&serde_json::from_str(&text).unwrap(), &schema(), ""), None);
    }
}

#[test]
fn saved_reports_are_still_valid() {
    let lines = released("all.jsonl").concat();
    for text in released("report.json").iter().map(String::as_str).chain(lines.lines()) {
        jsonschema::validate(&schema(), &serde_json::from_str(text).unwrap()).unwrap();
    }
}

#[test]
fn all_prints_one_report_on_a_line_for_each_profile() {
    let output = User::new().run("doctor --quick --all --json --home .hermes");
    let mut profiles = Vec::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let report: Value = serde_json::from_str(line).unwrap();
        for schema in released("report.schema.json") {
            jsonschema::validate(&serde_json::from_str(&schema).unwrap(), &report).unwrap();
        }
        profiles.push(report["hermes"]["profile"].clone());
    }
    assert_eq!(profiles, ["default", "broken"]);
}

/// The reports of one release's `--all`, from a machine whose metrics and lines it saved too.
fn reopened(lines: &str) -> Vec<Redacted> {
    lines.lines().map(|line| redact::reopen(serde_json::from_str(line).unwrap()).unwrap()).collect()
}

/// The name, the labels and the value of each sample.
fn samples(metrics: &str) -> Vec<(&str, BTreeSet<&str>, &str)> {
    let label = Regex::new(r#"\w+="[^"]*""#).unwrap();
    let mut samples = Vec::new();
    for line in metrics.lines().filter(|line| !line.starts_with('#')) {
        let (name, rest) = line.split_once('{').unwrap();
        let (labels, value) = rest.rsplit_once("} ").unwrap();
        let value = if name.ends_with("timestamp_seconds") { "a time" } else { value };
        samples.push((name, label.find_iter(labels).map(|found| found.as_str()).collect(), value));
    }
    samples
}

#[test]
fn metrics_keep_their_names_types_labels_and_values() {
    for (reports, old) in released("all.jsonl").iter().zip(released("metrics.prom")) {
        let new = render::prometheus::render(&reopened(reports));
        for declaration in old.lines().filter(|line| line.starts_with("# TYPE")) {
            assert!(new.contains(declaration), "{declaration}");
        }
        let present = samples(&new);
        for (name, labels, value) in samples(&old) {
            let is_kept =
                present.iter().any(|new| (new.0, new.2) == (name, value) && new.1.is_superset(&labels));
            assert!(is_kept, "{name} {labels:?} {value}");
        }
    }
}

#[test]
fn the_line_format() {
    for (reports, old) in released("all.jsonl").iter().zip(released("lines.txt")) {
        assert_eq!(reopened(reports).iter().map(render::fleet::line).collect::<String>(), old);
    }
}

/// Each record is that of `edit .env --set A=2` on `A=1`, run by root.
#[test]
fn the_last_fix_can_still_be_undone() {
    let Owner { uid, gid } = Owner::current();
    for record in released("last-fix.json") {
        let user = User::new();
        let record = record.replace("\"uid\": 0", &format!("\"uid\": {uid}"));
        let record = record.replace("\"gid\": 0", &format!("\"gid\": {gid}"));
        user.write(".hermes/backups/hermes-browser/last-fix.json", &record);
        user.write(".hermes/.env", "A=2\n");
        assert!(user.run("fix --undo").status.success());
        assert_eq!(fs::read_to_string(user.path(".hermes/.env")).unwrap(), "A=1\n");
    }
}

#[test]
fn the_record_of_a_plugin_is_read_whole() {
    for text in released("plugin-record.json") {
        let record: PluginRecord = serde_json::from_str(&text).unwrap();
        assert_eq!((record.format, record.limit(true), record.memory.finds_chromium), (1, None, Some(true)));
        assert!(record.conversations[0].browser_tools.contains(&"browser_navigate".into()));
        assert_eq!(record.healings[0].added, record.conversations[0].browser_tools);
        assert_eq!(record.calls[0].outcome, RecordedOutcome::Worked);
        assert!(record.hidden_variables.contains_key("HTTPS_PROXY"));
    }
}

#[test]
fn the_first_plugin_is_warned_of_and_fix_updates_it() {
    let user = User::new();
    user.install_old_plugin();
    let old: Value = files::json(user.path(PLUGIN).join("install.json")).unwrap();
    assert!(user.says("plugin status").contains("It is older than the copy in this program"));
    assert!(user.says("doctor --quick --json").contains("gateway.plugin-outdated"));

    assert!(user.says("fix --quick --yes").contains("Installed the plugin"));
    assert!(user.says("plugin status").contains("It is up to date"));
    assert!(!user.says("doctor --quick --json").contains("gateway.plugin-outdated"));
    assert!(!user.path(PLUGIN).join("witness.py").exists());
    let new: Value = files::json(user.path(PLUGIN).join("install.json")).unwrap();
    assert!(old.as_object().unwrap().keys().all(|key| !new[key].is_null()) && new["format"] == old["format"]);
}

#[test]
fn the_first_plugin_can_be_removed() {
    let user = User::new();
    user.install_old_plugin();
    assert!(user.run("plugin remove --yes").status.success() && !user.path(PLUGIN).exists());
}
