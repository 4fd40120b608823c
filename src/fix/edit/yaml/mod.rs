//! Edits one key of a `config.yaml` and leaves every other byte as it is.
//!
//! [`wanted`] says what Hermes must read afterwards. The text is then changed in small steps, and
//! parsed again after each one, until Hermes would read exactly that.

mod block;
mod compare;
mod flow;
mod spelling;
mod step;
#[cfg(test)]
mod tests;
mod wanted;

pub use self::compare::{revert, settings};
use super::EditError;
use super::encoding::{decode_utf8, encode_like};
use super::source::Source;
use crate::facts::{YamlForm, YamlNode, YamlValue};
use crate::hermes::config::yaml::{self, YamlError};
use crate::report::ConfigEdit;

/// One step changes one list item, or removes one copy of a key.
const STEP_LIMIT: usize = 200;
/// Deeper than any setting of Hermes.
const KEY_LIMIT: usize = 32;

pub fn edit(bytes: &[u8], key: &[String], edit: &ConfigEdit) -> Result<Vec<u8>, EditError> {
    let original = decode_utf8(bytes)?;
    if !(1..=KEY_LIMIT).contains(&key.len()) {
        return Err(EditError::InvalidName);
    }
    let key: Vec<&str> = key.iter().map(String::as_str).collect();
    // The steps may assume that every line has a line break.
    let source = Source(&original);
    let padding = if source.lacks_final_newline() { source.newline() } else { "" };
    let padded = format!("{original}{padding}");
    let text = converge(&padded, &key, &wanted::document(read(&padded)?, &key, edit)?)?;
    if text == padded {
        return Ok(bytes.to_vec());
    }
    Ok(encode_like(bytes, without_padding(&text, &padded, padding)?))
}

fn converge(original: &str, key: &[&str], wanted: &YamlNode) -> Result<String, EditError> {
    let mut text = original.to_owned();
    for _ in 0..STEP_LIMIT {
        let current = read(&text).map_err(|_| EditError::SideEffect)?;
        if current.at(key) == wanted.at(key) {
            return if current == *wanted { Ok(text) } else { Err(EditError::SideEffect) };
        }
        let source = Source(&text);
        let splices = step::next(source, &current, key, wanted.at(key)).ok_or(EditError::SideEffect)?;
        text = source.spliced(splices)?;
    }
    Err(EditError::UnsupportedYaml("the change touches too many lines"))
}

/// The document as Hermes reads it.
fn read(text: &str) -> Result<YamlNode, EditError> {
    let document = yaml::parse(text).map_err(|error| match error {
        YamlError::Invalid { line, problem } => EditError::InvalidYaml { line, problem },
        YamlError::Unsupported(why) => EditError::UnsupportedYaml(why),
    })?;
    let root = document.root;
    if !matches!(root.value, YamlValue::Null | YamlValue::Map(_)) {
        return Err(EditError::NotAMapping { line: root.line });
    }
    Ok(root)
}

/// At the end of a block of text (`|` or `>`), the last line break is a part of the value.
fn without_padding<'a>(text: &'a str, padded: &str, padding: &str) -> Result<&'a str, EditError> {
    if padding.is_empty() {
        return Ok(text);
    }
    match (ends_in_text_block(&read(padded)?, padded), ends_in_text_block(&read(text)?, text)) {
        (true, false) => Err(EditError::UnsupportedYaml("it ends in a block of text with no line break")),
        (false, true) => Ok(text),
        _ => Ok(text.strip_suffix(padding).unwrap_or(text)),
    }
}

fn ends_in_text_block(node: &YamlNode, text: &str) -> bool {
    let is_last = node.place.span.end + "\r\n".len() >= text.len();
    is_last
        && (node.place.form == YamlForm::TextBlock
            || node.children().any(|child| ends_in_text_block(child, text)))
}
