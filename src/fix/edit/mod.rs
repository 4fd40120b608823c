//! The editors: bytes in, bytes out. Each one reads its result as Hermes would before it returns it.

mod dotenv;
mod drop_in;
mod encoding;
mod error;
mod format;
mod source;
mod yaml;

pub use self::error::EditError;
pub use self::format::Format;
use crate::report::Change;

/// The contents of a file after `change`. A missing file is given as no bytes.
///
/// A change that is already true returns the same bytes.
pub fn edited(bytes: &[u8], change: &Change) -> Result<Vec<u8>, EditError> {
    match change {
        Change::SetVariable { name, value, .. } => dotenv::set(bytes, name, value),
        Change::RemoveVariable { name, .. } => dotenv::remove(bytes, name),
        Change::EditConfig { key, edit, .. } => yaml::edit(bytes, key, edit),
        Change::WriteDropIn { lines, .. } => drop_in::add(bytes, lines),
        _ => Err(EditError::NotAnEdit),
    }
}
