//! Applies and undoes actions: the only code that writes the user's files.

pub mod alert;
mod apply;
mod backup;
mod edit;
mod error;
pub mod files;
mod gateway;
mod home;
pub mod plugin;
mod preview;
mod program;
mod recheck;
mod state;
mod transaction;
mod undo;

pub use self::apply::{Applied, Applier, FixStep};
pub use self::edit::{EditError, Format, edited};
pub use self::error::{Error, Reason, Refusal};
pub use self::gateway::Gateway;
pub use self::home::home_for_backup;
pub use self::preview::preview;
pub use self::transaction::Transaction;
pub use self::undo::{Outcome, Undo, UndoneFile, undo};
