//! Collects the facts: what runs when, what runs side by side, and by when it must end.

mod collection;
mod collector;
mod homes;
mod inspection;
mod instances;
mod inventory;
mod launch_key;
mod launches;
mod login;
mod overrides;
mod preflight;
mod probe;
mod running;
mod search;
mod servers;
mod session;
mod target;
mod threads;
mod turns;

pub use self::homes::{FoundHome, all_homes};
pub use self::launches::Launches;
pub use self::login::login_place;
pub use self::session::{Run, Session};
