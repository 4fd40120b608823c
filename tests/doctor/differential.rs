//! The doctor's parsers against the ones that Hermes uses, on awkward files and on seeded noise.

use std::process::Stdio;

use hermes_browser::facts::Env;
use hermes_browser::facts::{YamlNode, YamlValue};
use hermes_browser::hermes::config::dotenv;
use hermes_browser::hermes::config::yaml;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::{Machine, repository, tool};

const CONFIGS: [&str; 16] = [
    "\u{feff}a: 1\r\nb: two\r\n",
    "a: [yes, No, on, OFF, y, n, 'yes', ~, null, '', 010, 0o7, 1_000, 1e3, 1.5, 1:30, .inf, 2026-01-02]",
    "a: {x: 1}\na: {y: 2}",
    "base: &b {x: 1, y: 2}\nc: {<<: *b, y: 3}",
    "a: &a {x: a}\nb: &b {x: b, y: b}\nc: {<<: [*a, *b]}\nd: {<<: *a, <<: *b}",
    "a: |\n  kept\n  lines\nb: >-\n  folded\n  line\n",
    "a: !!str off\nb: \"\\u00e9\\n\"\non: 1",
    "a: !custom x",
    "a: *missing",
    "a: &x 1\nb: &x 2",
    "a: 1\n---\nb: 2",
    "a:\n\tb: 1",
    "? [a]\n: 1",
    "a: {<<: 1}",
    "a: http://h:1/#x # comment",
    "",
];

fn sample(pattern: &str, count: usize) -> Vec<String> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| pattern.new_tree(&mut runner).unwrap().current()).collect()
}

/// What Hermes's Python makes of each file.
fn oracle(kind: &str, files: &[Vec<u8>]) -> Vec<Value> {
    let machine = Machine::healthy();
    let input = std::fs::File::open(machine.write("input", json!(files).to_string())).unwrap();
    let mut python = machine.command(tool("venv/bin/python"));
    let output = python
        .arg(repository("tests/standins/oracle.py"))
        .arg(kind)
        .stdin(input)
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

fn plain(node: &YamlNode) -> Value {
    match &node.value {
        YamlValue::Null => Value::Null,
        YamlValue::Bool(value) => json!(value),
        YamlValue::Other(_) => json!("number or date"),
        YamlValue::Text(text) => json!(text),
        YamlValue::List(items) => items.iter().map(plain).collect(),
        YamlValue::Map(entries) => entries.iter().map(|(key, node)| (key.clone(), plain(node))).collect(),
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn yaml_is_read_as_pyyaml_reads_it() {
    let value = r#"(off|Yes|~|7|x y|"q: #"|'it''s'|\[a, no\]|\{k: v\}|&r z|\*r|\[a|a: b|@|"open|)"#;
    let noise = sample(&format!("((|  |    |\t)(- |[a-c]: |<<: |# ){value}(| # c)(\n|\r\n)){{1,5}}"), 3000);
    let texts: Vec<_> = CONFIGS.iter().map(|text| (*text).to_owned()).chain(noise).collect();
    let expected = oracle("yaml", &texts.iter().map(|text| text.clone().into_bytes()).collect::<Vec<_>>());
    assert!(expected.iter().filter(|value| value.is_object()).count() > 100);
    for (text, expected) in texts.iter().zip(expected) {
        assert_eq!(
            yaml::parse(text).map_or(json!("refused"), |document| plain(&document.root)),
            expected,
            "{text:?}"
        );
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn dotenv_is_read_as_hermes_reads_it() {
    let usual = "export A=x y # c\r\nB='it\\'s ${A}'\r\nC=\"l1\\nl2\r\n  l3\" # c\r\nD=C:\\Users\\x\r\nE=pa$word${NO:-d}\r\nF={\"k\":\"é\"}\r\nG\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{usual}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let saved = [
        usual.into(),
        format!("\u{feff}{usual}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        b"A=caf\xe9\n".into(),
        b"A\0=1\0\n".into(),
    ];
    let noise = sample(r#"((export |)[A-C]( |)=|[ab é#='"\\\n\t]|\$\{[A-C](:-z|)\}|\n[A-C]=){1,14}"#, 1500);
    let files: Vec<Vec<u8>> = saved.into_iter().chain(noise.into_iter().map(String::into_bytes)).collect();
    let loaded: Vec<_> =
        files.iter().zip(oracle("dotenv", &files)).filter(|(_, env)| !env.is_null()).collect();
    assert!(loaded.len() > 1400);
    for (bytes, expected) in loaded {
        let mut env = Env::default();
        dotenv::parse(bytes).apply(&mut env);
        assert_eq!(env.texts().collect::<Value>(), expected, "{:?}", String::from_utf8_lossy(bytes));
    }
}
