//! The report as JSON.

use serde_json::json;

use super::with_commands;
use crate::redact::Redacted;

pub fn document(report: &Redacted) -> String {
    format!("{:#}\n", json!(with_commands(report)))
}

pub fn line(report: &Redacted) -> String {
    format!("{}\n", json!(with_commands(report)))
}

/// The same JSON in ASCII, which no code page can garble.
pub fn in_ascii(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ascii_json_means_the_same() {
        let value = json!({"home": "C:\\Users\\Zoë 😀"});
        let ascii = in_ascii(&value.to_string());
        assert!(ascii.is_ascii());
        assert_eq!(serde_json::from_str::<serde_json::Value>(&ascii).unwrap(), value);
    }
}
