//! The editors against the parsers that Hermes uses: each file is read before and after an edit.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use hermes_browser::fix::{EditError, edited};
use hermes_browser::report::{Change, ConfigEdit};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

/// The oracle's word for any number.
const NUMBER: &str = "number or date";
const AWKWARD_TEXT: &str = r#"off|No|~|null|010|1e3|1:30|2026-1-2|=|<<|x|y|http://h:1/a|--no-sandbox|[a \-:#,'"\\\[{&*!|>%@`é\n\t\u{85}\u{2028}😀]{0,5}"#;

fn sample<S: Strategy>(strategy: &S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// What Hermes's Python makes of each file.
fn oracle(kind: &str, files: &[&[u8]]) -> Vec<Value> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = repository.join("target/tools/venv/bin/python");
    assert!(python.exists(), "{} is missing: run the tests with scripts/test", python.display());
    let home = tempfile::tempdir().unwrap();
    let input = home.path().join("input");
    fs::write(&input, json!(files).to_string()).unwrap();
    let output = Command::new(python)
        .arg(repository.join("tests/standins/oracle.py"))
        .arg(kind)
        .current_dir(home.path())
        .env_clear()
        .env("HOME", home.path())
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .stdin(fs::File::open(input).unwrap())
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

struct Trial {
    old: Vec<u8>,
    change: Change,
    result: Result<Vec<u8>, EditError>,
    /// As Hermes reads the file.
    before: Value,
    after: Value,
}

impl Trial {
    fn run_all(kind: &str, cases: Vec<(Vec<u8>, Change)>) -> Vec<Self> {
        let results: Vec<_> = cases.iter().map(|(old, change)| edited(old, change)).collect();
        let pairs = cases.iter().zip(&results).flat_map(|((old, _), new)| [old, new.as_ref().unwrap_or(old)]);
        let mut read = oracle(kind, &pairs.map(Vec::as_slice).collect::<Vec<_>>()).into_iter();
        let trial = |((old, change), result)| Self {
            old,
            change,
            result,
            before: read.next().unwrap(),
            after: read.next().unwrap(),
        };
        cases.into_iter().zip(results).map(trial).collect()
    }

    fn assert_gives(&self, expected: &Value) {
        let Ok(new) = &self.result else { panic!("refused: {self}") };
        assert_eq!(&self.after, expected, "{self}");
        assert_eq!(edited(new, &self.change).as_ref(), Ok(new), "a second time: {self}");
    }
}

impl std::fmt::Display for Trial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let new = self.result.as_deref().map(String::from_utf8_lossy);
        write!(f, "{:?} with {:?} gave {new:?}", String::from_utf8_lossy(&self.old), self.change)
    }
}

/// YAML for a value below a key, in every layout. It starts right after the colon.
fn yaml_value() -> impl Strategy<Value = String> {
    let comment = || select(["", "", " # note, é"].as_slice());
    let scalar = r#"x|y|off|7|~|'x'|"q: #é"|x y"#;
    let separator = select([", ", ",", ",\n  ", ", # note\n  "].as_slice());
    let flow = scalar.boxed().prop_recursive(2, 6, 3, move |inner| {
        let items = vec(inner.clone(), 0..4).prop_map(|items| ('[', items, ']'));
        let entries = vec(("[a-c]: |\"[a-c]\":", inner).prop_map(|(key, value)| key + &value), 0..3);
        let members = prop_oneof![items, entries.prop_map(|entries| ('{', entries, '}'))];
        (members, separator.clone(), "(|\n  )").prop_map(|((open, members, close), separator, padding)| {
            format!("{open}{padding}{}{padding}{close}", members.join(separator))
        })
    });
    let leaf = prop_oneof![
        3 => (flow, comment()).prop_map(|(value, comment)| format!(" {value}{comment}")),
        1 => "| # note| [|>]-?\n  two\n  lines\n?|\n  below",
        1 => string_regex(&format!("(\n- ({scalar})(| # note)){{1,3}}|(\n  - ({scalar})(|\n  # note)){{1,3}}")).unwrap(),
    ];
    leaf.prop_recursive(2, 12, 3, move |inner| {
        (comment(), yaml_block(inner), 1..5_usize).prop_map(|(comment, block, indent)| {
            format!("{comment}{}", format!("\n{block}").replace('\n', &format!("\n{:indent$}", "")))
        })
    })
}

fn yaml_block(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let entry = ("(||# note\n|\n)([a-c]|'[a-c]'):", value).prop_map(|(key, value)| key + &value);
    vec(entry, 1..4).prop_map(|entries| entries.join("\n"))
}

fn yaml_file() -> impl Strategy<Value = Vec<u8>> {
    let json = btree_map("[a-c]", btree_map("[a-c]", vec("[xy]", 0..3), 0..3), 0..3);
    let body = prop_oneof![
        8 => yaml_block(yaml_value()),
        1 => json.prop_map(|value| serde_json::to_string_pretty(&value).unwrap()),
        1 => "|# note|null",
    ];
    ("(|\u{feff})(|---\n)", body, "\n|\n|\n# end\n|\n\\.\\.\\.\n|", "\n|\r\n")
        .prop_map(|(start, body, end, newline)| format!("{start}{body}{end}").replace('\n', &newline).into())
}

fn config_change() -> impl Strategy<Value = Change> {
    let edit = prop_oneof![
        AWKWARD_TEXT.prop_map(|text| ConfigEdit::Set(json!(text))),
        vec(AWKWARD_TEXT, 0..3).prop_map(|texts| ConfigEdit::Set(json!(texts))),
        select(vec![json!(true), json!(false), json!(-30), json!(1.5)]).prop_map(ConfigEdit::Set),
        Just(ConfigEdit::Remove),
        AWKWARD_TEXT.prop_map(ConfigEdit::AddItem),
        "[xy]".prop_map(ConfigEdit::RemoveItem),
    ];
    (vec("[a-c]", 1..4), edit).prop_map(|(key, edit)| Change::EditConfig { file: String::new(), key, edit })
}

/// The edit, made on plain values. `None` if the document has the wrong shape for it.
fn config_after(mut root: Value, key: &[String], edit: &ConfigEdit) -> Option<Value> {
    let (name, parents) = key.split_last()?;
    let is_removal = matches!(edit, ConfigEdit::Remove | ConfigEdit::RemoveItem(_));
    if is_removal && root.pointer(&format!("/{}", key.join("/"))).is_none() {
        return Some(root);
    }
    let can_hold_keys = |value: &Value| value.is_null() || value.is_object();
    let parent = parents.iter().try_fold(&mut root, |at, name| can_hold_keys(at).then(|| &mut at[name]))?;
    let value = can_hold_keys(parent).then(|| &mut parent[name])?;
    match edit {
        ConfigEdit::Set(new) => *value = if new.is_number() { json!(NUMBER) } else { new.clone() },
        ConfigEdit::Remove => drop(parent.as_object_mut()?.remove(name)),
        ConfigEdit::AddItem(item) if value.is_null() => *value = json!([item]),
        ConfigEdit::AddItem(item) if value.as_array()?.contains(&json!(item)) => {}
        ConfigEdit::AddItem(item) => value.as_array_mut()?.push(json!(item)),
        ConfigEdit::RemoveItem(_) if value.is_null() => {}
        ConfigEdit::RemoveItem(item) => value.as_array_mut()?.retain(|other| other != item),
    }
    Some(root)
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn pyyaml_reads_the_intended_change_and_no_other() {
    let mut changed = 0;
    for trial in Trial::run_all("yaml", sample(&(yaml_file(), config_change()), 1500)) {
        let Change::EditConfig { key, edit, .. } = &trial.change else { unreachable!() };
        let is_open_ended = !trial.old.ends_with(b"\n") && trial.old.iter().any(|byte| b"|>".contains(byte));
        match (config_after(trial.before.clone(), key, edit), &trial.result) {
            (None, result) => assert!(result.is_err(), "{trial}"),
            (_, Err(EditError::InvalidYaml { .. })) => assert_eq!(trial.before, "refused", "{trial}"),
            (_, Err(EditError::UnsupportedYaml(_))) => assert!(is_open_ended, "{trial}"),
            (Some(expected), _) => trial.assert_gives(&expected),
        }
        if let Ok(new) = &trial.result {
            assert_same_manner(&trial.old, new);
            changed += usize::from(*new != trial.old);
        }
    }
    assert!(changed > 500, "only {changed} files were changed");
}

/// The byte-order mark, the line ends and the closing comment.
fn assert_same_manner(old: &[u8], new: &[u8]) {
    let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));
    assert_eq!(old.starts_with('\u{feff}'), new.starts_with('\u{feff}'));
    assert_eq!(old.contains("# end"), new.contains("# end"), "{new:?}");
    let stray =
        if old.contains('\r') { new.replace("\r\n", "").contains(['\r', '\n']) } else { new.contains('\r') };
    assert!(!stray, "{new:?}");
}

fn dotenv_file() -> impl Strategy<Value = Vec<u8>> {
    let value = r#"|x|x y|é|pa\$s|'x #y'|'it\\'s'|"q\\"é"|"two\nB=lines"|"open|'open"#;
    let line = format!("(| |export )[A-C](=| = )({value})(|| # note)|[A-C]|# it's a note||not a binding");
    let file = format!("# first\n(({line})\n){{0,5}}");
    let text = string_regex(&file).unwrap();
    (text, "\n|\r\n", 0..6).prop_map(|(text, newline, saved_as)| {
        let text = text.replace('\n', &newline);
        let marked = format!("\u{feff}{text}");
        match saved_as {
            0 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            2 => text.trim_end().into(),
            3 => [b"# caf\xe9", newline.as_bytes(), text.replace('é', "e").as_bytes()].concat(),
            4 => marked.into(),
            _ => text.into(),
        }
    })
}

fn dotenv_change() -> impl Strategy<Value = Change> {
    let value = r#"x|([a é$#='"\\\n\r\t{}😀]|\$\{){0,6}"#;
    prop_oneof![
        3 => ("[A-D]", value).prop_map(|(name, value)| Change::SetVariable { file: String::new(), name, value }),
        1 => "[A-C]".prop_map(|name| Change::RemoveVariable { file: String::new(), name }),
    ]
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn python_dotenv_reads_the_intended_change_and_no_other() {
    let mut changed = 0;
    for trial in Trial::run_all("dotenv", sample(&(dotenv_file(), dotenv_change()), 1000)) {
        let mut expected = trial.before.clone();
        match &trial.change {
            Change::SetVariable { name, value, .. } => expected[name] = json!(value),
            Change::RemoveVariable { name, .. } => drop(expected.as_object_mut().unwrap().remove(name)),
            _ => unreachable!(),
        }
        let has_open_quote = String::from_utf8_lossy(&trial.old).replace('\0', "").contains("open");
        match &trial.result {
            Err(EditError::UnwritableValue(_)) => {}
            Err(EditError::SideEffect) => assert!(has_open_quote, "{trial}"),
            _ => trial.assert_gives(&expected),
        }
        changed += usize::from(trial.result.is_ok_and(|new| new != trial.old));
    }
    assert!(changed > 600, "only {changed} files were changed");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_variable_is_not_left_behind_a_byte_order_mark() {
    let change = Change::SetVariable { file: String::new(), name: "A".into(), value: "1".into() };
    let files = ["\u{feff}", "\u{feff}A=0\n", "\u{feff}export A=1\r\n"];
    for trial in Trial::run_all("dotenv", files.map(|file| (file.into(), change.clone())).into()) {
        trial.assert_gives(&json!({"A": "1"}));
    }
}
