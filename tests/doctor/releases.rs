//! The promises in `tests/releases` that only a real browser can show. `tests/compatibility.rs` has the others.

use std::fs;
use std::mem::discriminant;

use serde_json::Value;

use crate::support::http::Server;
use crate::support::{Machine, repository};

/// Each field of `old` is in `new`, with the same type. A field that was null may have any.
fn assert_fields_are_kept(old: &Value, new: &Value) {
    for (key, value) in old.as_object().into_iter().flatten() {
        let present = new.get(key).unwrap_or_else(|| panic!("{key} is gone"));
        assert!(value.is_null() || discriminant(value) == discriminant(present), "{key} is now {present}");
        assert_fields_are_kept(value, present);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_page_keeps_its_json_fields() {
    let site =
        Server::start(|_| (200, "<h1>Price: 42</h1><p>An ordinary article with some words.</p>".into()));
    let (code, output, errors) = Machine::healthy().run(&["page", "--json", "--timeout", "180", &site.url]);
    assert_eq!(code, 0, "{output}{errors}");
    for release in ["0.3.0", "0.4.0"] {
        let released =
            fs::read_to_string(repository(&format!("tests/releases/{release}/page.json"))).unwrap();
        assert_fields_are_kept(
            &serde_json::from_str(&released).unwrap(),
            &serde_json::from_str(&output).unwrap(),
        );
    }
}
