//! The text of a file that is edited, and its way back into bytes of the same kind.

use super::EditError;
use crate::hermes::config::dotenv;

pub const BOM: &str = "\u{feff}";

/// The text without its byte order mark. A file that [`encode_like`] would not give back is refused.
pub fn decode(bytes: &[u8]) -> Result<String, EditError> {
    let text = dotenv::decode(bytes);
    // NULs mean UTF-32, UTF-16 without a mark, or damage. Adding to such a file would mix encodings.
    if text.contains('\0') || text.starts_with(BOM) || encode_like(bytes, &text) != bytes {
        return Err(EditError::DamagedText);
    }
    Ok(text)
}

/// The same for a file whose reader takes only UTF-8.
pub fn decode_utf8(bytes: &[u8]) -> Result<String, EditError> {
    str::from_utf8(bytes).map_err(|_| EditError::NotUtf8)?;
    decode(bytes)
}

pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let units = BOM.encode_utf16().chain(text.encode_utf16());
    if dotenv::is_latin1(original) {
        return encoding_rs::mem::encode_latin1_lossy(text).into_owned();
    }
    match original {
        [0xff, 0xfe, ..] => units.flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => units.flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => format!("{BOM}{text}").into(),
        _ => text.into(),
    }
}
