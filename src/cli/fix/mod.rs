//! `hermes-browser fix`: diagnose, show the plan, ask, apply, and check again.

mod all;
mod args;
mod consent;
mod fixer;
mod journal;
mod restart;
mod undo;

use anyhow::Result;

pub use self::args::FixArgs;
pub use self::consent::ask;
use crate::collect::Session;
use crate::facts::Options;

pub fn run(options: &Options, args: &FixArgs) -> Result<u8> {
    if args.all {
        return all::run(options, args);
    }
    let session = Session::open(options)?;
    if args.undo { undo::run(&session.home().path, args.json) } else { fixer::run(&session, options, args) }
}
