//! The strings of actions, from which commands are written.

use serde_json::json;

use super::*;
use crate::report::{Action, Change, Class, ConfigEdit, Remedy, Scope};

fn redacted(redactor: &Redactor, change: Change) -> Action {
    let mut action = Action { change, class: Class::Safe, user: None };
    action::mask(&mut action, &redactor.secrets);
    action
}

fn set_variable(name: &str, value: &str) -> Change {
    Change::SetVariable { file: "/home/hermes/.hermes/.env".into(), name: name.into(), value: value.into() }
}

#[test]
fn a_harmless_action_stays_exactly_as_it_is() {
    let switches = "--proxy-pac-url=http://127.0.0.1:4000/proxy.pac?site=berlin,--lang=de,".repeat(50);
    let redactor = knowing(&[("POSTGRES_PASSWORD", "hermes"), ("AGENT_BROWSER_ARGS", &switches)]);
    let change = set_variable("AGENT_BROWSER_ARGS", &switches);
    let action = redacted(&redactor, change.clone());
    assert_eq!(action.change, change);
    assert!(!holds_secret(&action));
}

#[test]
fn a_secret_or_a_control_character_is_masked() {
    let redactor = knowing(&[("A_TOKEN", "sunshine")]);
    let cases = [
        ("A", "--x=sunshine,--y", "--x=[redacted],--y"),
        ("A", "http://me:hermes@proxy:1", "http://me:[redacted]@proxy:1"),
        ("A_KEY", "plum", MASK),
        ("A", "a\nb", "a[redacted]b"),
    ];
    for (name, value, expected) in cases {
        let action = redacted(&redactor, set_variable(name, value));
        assert_eq!(action.change, set_variable(name, expected));
        assert!(holds_secret(&action));
    }
}

#[test]
fn a_value_is_masked_when_another_string_has_its_name() {
    let edit = |key: &str, value| Change::EditConfig {
        file: "config.yaml".into(),
        key: vec![key.into()],
        edit: ConfigEdit::Set(value),
    };
    let changes = [
        edit("api_key", json!("plum")),
        edit("server", json!({"args": ["--token", "plum"], "env": {"A_PW": "plum"}})),
        Change::Inspect { command: ["server", "--token", "plum"].map(String::from).into() },
    ];
    for change in changes {
        let action = redacted(&Redactor::default(), change);
        assert!(holds_secret(&action) && !format!("{action:?}").contains("plum"), "{action:?}");
    }
}

#[test]
fn a_ticket_has_placeholders_in_its_actions() {
    let redactor = Redactor { anonymiser: Some(Anonymiser::default()), ..Redactor::default() };
    let mut report = crate::diagnose::tests::healthy().report();
    let action = redacted(&redactor, set_variable("NO_PROXY", "http://nas.corp /home/bob"));
    report.next_steps.push(Remedy { actions: vec![action], ..Remedy::new(Scope::Config, "") });
    let ticket = redactor.redact(report);
    assert_eq!(
        ticket.next_steps[0].actions[0].change,
        set_variable("NO_PROXY", "http://HOST_2 /home/USER_2")
    );
}
