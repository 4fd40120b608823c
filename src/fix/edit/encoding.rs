//! Turns a file's bytes into text, and text back into bytes of the same kind.

use super::EditError;

const BOM: &str = "\u{feff}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
    /// What Hermes assumes for a `.env` that is none of the others.
    Latin1,
}

/// The text without its byte-order mark. Encoding it again gives the same bytes.
pub fn decode(bytes: &[u8]) -> Result<(String, Encoding), EditError> {
    let (text, encoding) = match (bytes, std::str::from_utf8(bytes)) {
        ([0xff, 0xfe, units @ ..], _) => (utf16(units, u16::from_le_bytes)?, Encoding::Utf16Le),
        ([0xfe, 0xff, units @ ..], _) => (utf16(units, u16::from_be_bytes)?, Encoding::Utf16Be),
        (_, Ok(text)) => match text.strip_prefix(BOM) {
            Some(rest) => (rest.to_owned(), Encoding::Utf8WithBom),
            None => (text.to_owned(), Encoding::Utf8),
        },
        (_, Err(_)) => (bytes.iter().copied().map(char::from).collect(), Encoding::Latin1),
    };
    // NULs mean UTF-32, UTF-16 without a mark, or damage. Adding to such a file would mix encodings.
    if text.contains('\0') || text.starts_with(BOM) {
        return Err(EditError::DamagedText);
    }
    Ok((text, encoding))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, EditError> {
    let (pairs, []) = bytes.as_chunks() else {
        return Err(EditError::DamagedText);
    };
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| EditError::DamagedText)
}

impl Encoding {
    pub fn encode(self, text: &str) -> Result<Vec<u8>, EditError> {
        let units = BOM.encode_utf16().chain(text.encode_utf16());
        match self {
            Self::Utf8 => Ok(text.into()),
            Self::Utf8WithBom => Ok(format!("{BOM}{text}").into()),
            Self::Utf16Le => Ok(units.flat_map(u16::to_le_bytes).collect()),
            Self::Utf16Be => Ok(units.flat_map(u16::to_be_bytes).collect()),
            Self::Latin1 => text.chars().map(|c| u8::try_from(c).map_err(|_| EditError::NotUtf8)).collect(),
        }
    }

    pub fn is_utf8(self) -> bool {
        matches!(self, Self::Utf8 | Self::Utf8WithBom)
    }
}
