//! A saved report has no secrets left, but anyone may have written it. Its text must stay text.

use anyhow::Result;
use serde_json::Value;

use super::Redacted;
use super::text::{is_control, printable, shorten};
use crate::report::saved;

/// The only fields that may have several lines.
const LONG_FIELDS: [&str; 2] = ["detail", "error"];

pub fn reopen(mut json: Value) -> Result<Redacted> {
    clean("", &mut json);
    Ok(Redacted { report: saved::read(json)?, is_anonymous: false })
}

fn clean(field: &str, value: &mut Value) {
    match value {
        Value::String(text) => clean_text(field, text),
        Value::Array(items) => items.iter_mut().for_each(|item| clean(field, item)),
        Value::Object(entries) => entries.iter_mut().for_each(|(field, value)| clean(field, value)),
        _ => {}
    }
}

fn clean_text(field: &str, text: &mut String) {
    if text.contains(is_control) {
        *text = printable(text);
        if !LONG_FIELDS.contains(&field) {
            *text = text.replace('\n', " ");
        }
    }
    // Half a command could do harm.
    if field != "commands" {
        *text = shorten(text);
    }
}
