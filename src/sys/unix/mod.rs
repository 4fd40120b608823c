//! What Linux and macOS share.

mod accounts;
mod children;
mod files;
mod session;

pub use self::accounts::*;
pub use self::children::*;
pub use self::files::*;
pub use self::session::*;
