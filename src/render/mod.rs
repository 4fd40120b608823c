//! Redacted reports as text, JSON, Markdown or metrics, and the catalog's pages.

pub mod chat;
mod commands;
pub mod diff;
pub mod explain;
pub mod fleet;
pub mod json;
pub mod markdown;
pub mod page;
pub mod plan;
pub mod prometheus;
mod terminal;
pub mod text;

pub use self::commands::{undo_command, with_commands};
pub use self::terminal::Terminal;
