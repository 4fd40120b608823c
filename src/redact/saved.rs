//! A saved report has no secrets left, but anyone may have written it. Its text must stay text.

use anyhow::Result;
use serde_json::Value;

use super::Redacted;
use super::text::{is_control, printable, shorten};
use crate::report::{Report, saved};

/// The only fields that may have several lines.
const LONG_FIELDS: [&str; 2] = ["detail", "error"];
/// These hold commands, or what commands are made of. Half of one could do harm.
const WHOLE_FIELDS: [&str; 2] = ["commands", "actions"];

pub fn reopen(json: Value) -> Result<Redacted> {
    Ok(Redacted { report: read_untrusted(json)?, is_anonymous: false })
}

pub fn read_untrusted(mut json: Value) -> Result<Report> {
    clean("", false, &mut json);
    saved::read(json)
}

fn clean(field: &str, stays_whole: bool, value: &mut Value) {
    let stays_whole = stays_whole || WHOLE_FIELDS.contains(&field);
    match value {
        Value::String(text) => clean_text(field, stays_whole, text),
        Value::Array(items) => items.iter_mut().for_each(|item| clean(field, stays_whole, item)),
        Value::Object(entries) => {
            entries.iter_mut().for_each(|(field, value)| clean(field, stays_whole, value));
        }
        _ => {}
    }
}

fn clean_text(field: &str, stays_whole: bool, text: &mut String) {
    if text.contains(is_control) {
        *text = printable(text);
        if !LONG_FIELDS.contains(&field) {
            *text = text.replace('\n', " ");
        }
    }
    if !stays_whole {
        *text = shorten(text);
    }
}
