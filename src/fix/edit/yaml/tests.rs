use proptest::prelude::*;
use serde_json::json;

use super::*;

/// Edits the key `a.b`.
fn edited(text: &str, change: &ConfigEdit) -> Result<String, EditError> {
    edit(text.as_bytes(), &["a".into(), "b".into()], change).map(|bytes| String::from_utf8(bytes).unwrap())
}

fn check(change: &ConfigEdit, cases: &[(&str, &str)]) {
    for &(before, after) in cases {
        assert_eq!(edited(before, change).as_deref(), Ok(after), "{before:?}");
        assert_eq!(edited(after, change).as_deref(), Ok(after), "a second time, {before:?}");
    }
}

#[test]
fn a_text_is_set_in_the_manner_of_the_file() {
    check(
        &ConfigEdit::Set(json!("off")),
        &[
            ("", "a:\n  b: \"off\"\n"),
            ("---\n# c\n", "---\n# c\na:\n  b: \"off\"\n"),
            ("{}\n", "a:\n  b: \"off\"\n"),
            ("a:\n  b: off # c\n", "a:\n  b: \"off\" # c\n"),
            ("a:\n  b:  'é'", "a:\n  b:  'off'"),
            ("a:\n  b: # c\n", "a:\n  b: \"off\" # c\n"),
            ("a: ~ # c\nz:\n    y: 1\n", "a: # c\n    b: \"off\"\nz:\n    y: 1\n"),
            (
                "\u{feff}a:\r\n c: 1\r\n\r\n# z\r\nz: 1",
                "\u{feff}a:\r\n c: 1\r\n b: \"off\"\r\n\r\n# z\r\nz: 1",
            ),
            ("a:\n  c: |\n    text\nz: 1\n", "a:\n  c: |\n    text\n  b: \"off\"\nz: 1\n"),
            ("a:\n  b: # c\n  - x\n", "a:\n  b: \"off\" # c\n"),
            ("a: {c: 1}\n", "a: {c: 1, b: \"off\"}\n"),
            ("{\n  \"z\": 1\n}\n", "{\n  \"z\": 1,\n  \"a\": {\"b\": \"off\"}\n}\n"),
            ("a: {b: 1}\na: {b: 2}\n", "a: {b: 1}\na: {b: \"off\"}\n"),
            ("z: &z {b: 1}\na: *z\n", "z: &z {b: 1}\na: {<<: *z, b: \"off\"}\n"),
            ("z: &z {b: 1}\na:\n  <<: *z\n", "z: &z {b: 1}\na:\n  <<: *z\n  b: \"off\"\n"),
        ],
    );
}

#[test]
fn a_list_is_set_in_the_layout_that_it_had() {
    check(
        &ConfigEdit::Set(json!(["x", "y"])),
        &[
            ("a:\n  b: x # c\n", "a:\n  b: # c\n    - x\n    - y\n"),
            ("a:\n  b:\n  - x # c\n  - z\n", "a:\n  b:\n  - x # c\n  - y\n"),
            ("a:\n  b: [z]\n", "a:\n  b: [x, y]\n"),
        ],
    );
}

#[test]
fn a_removed_key_leaves_its_parent_a_mapping() {
    check(
        &ConfigEdit::Remove,
        &[
            ("a: # c\n  b: 1\nz: 1\n", "a: {} # c\nz: 1\n"),
            ("a:\n  b: 1\n  # c\n  c: 2\n  b:\n    - 3\n", "a:\n  # c\n  c: 2\n"),
            ("a: {b: 1, c: 2}", "a: {c: 2}"),
            ("{\"a\": {\n  \"c\": 1,\n  \"b\": 2\n}}", "{\"a\": {\n  \"c\": 1\n}}"),
            ("a:\n  c: |\n    text\n  b: 1", "a:\n  c: |\n    text\n"),
            ("a: 1\n", "a: 1\n"),
        ],
    );
}

#[test]
fn an_item_is_added() {
    check(
        &ConfigEdit::AddItem("x".into()),
        &[
            ("a:\n  b:\n  - 'y' # c\n", "a:\n  b:\n  - 'y' # c\n  - 'x'\n"),
            ("a:\n  b: []\n", "a:\n  b:\n    - x\n"),
            ("a:\n  b: [\n    y, # c\n  ]\n", "a:\n  b: [\n    y, # c\n    x,\n  ]\n"),
            ("z: &z [y]\na: {b: *z}\n", "z: &z [y]\na: {b: [y, x]}\n"),
        ],
    );
}

#[test]
fn every_copy_of_an_item_is_removed() {
    check(
        &ConfigEdit::RemoveItem("x".into()),
        &[
            ("a:\n  b:\n  - x\n  - y # c\n  -\n    'x'\n", "a:\n  b:\n  - y # c\n"),
            ("a:\n  b:\n    - x\n", "a:\n  b: []\n"),
            ("a: {b: [x, y, x]}\n", "a: {b: [y]}\n"),
            ("a:\n  b: [y, # c, d\n    x\n  ]\n", "a:\n  b: [y # c, d\n  ]\n"),
        ],
    );
}

#[test]
fn what_cannot_be_done_exactly_is_refused() {
    let add = ConfigEdit::AddItem("x".into());
    assert_eq!(edited("a: &a {b: [y]}\nz: *a\n", &add), Err(EditError::SideEffect));
    assert_eq!(edited("z: &z {b: 1}\na: {<<: *z}\n", &ConfigEdit::Remove), Err(EditError::SideEffect));
    assert_eq!(edited("z: 1\na: text\n", &add), Err(EditError::NotAMapping { line: 2 }));
    assert_eq!(edited("a:\n  b: text\n", &add), Err(EditError::NotAList { line: 2 }));
    assert!(matches!(edited("a: [\n", &add), Err(EditError::InvalidYaml { .. })));
    assert!(matches!(edited("z: |\n  text", &add), Err(EditError::UnsupportedYaml(_))));
}

proptest! {
    #![proptest_config(crate::seeded(2048))]

    #[test]
    fn any_text_is_edited_without_a_panic(
        text in r"(a:\n  b:|a: \{b: \[)?( x|[ab]: |\? |- |\n *|\]\}|[\[\]{},|#'\r\u{85}é]|&r |\*r){0,8}",
    ) {
        let item = || "x".to_owned();
        let set = ConfigEdit::Set(json!(["y"]));
        for change in [set, ConfigEdit::Remove, ConfigEdit::AddItem(item()), ConfigEdit::RemoveItem(item())] {
            let _ = edited(&text, &change);
        }
    }
}
