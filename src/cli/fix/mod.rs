//! `hermes-browser fix`: diagnose, show the plan, ask, apply, and check again.

mod all;
mod consent;
mod fixer;
mod journal;
mod restart;
mod undo;

use anyhow::Result;
use clap::Args;

use self::consent::ConsentArgs;
pub use self::consent::ask;
use crate::collect::Session;
use crate::facts::Options;

#[derive(Debug, Args)]
pub struct FixArgs {
    #[command(flatten)]
    consent: ConsentArgs,
    /// Put back what the last fix changed; repeat it to go further back
    #[arg(long, conflicts_with_all = ["dry_run", "allows_unsafe", "all"], help_heading = "What to change")]
    undo: bool,
    /// Print one JSON document, and ask nothing
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Fix every profile, and as root every user's Hermes; JSON then has one document on each line
    #[arg(long, conflicts_with_all = ["profile", "session"], help_heading = "Which Hermes")]
    all: bool,
    /// Work for root's own run, as this user if it is not 0
    #[arg(long, hide = true, value_name = "UID", requires = "all")]
    for_root: Option<u32>,
}

pub fn run(options: &Options, args: &FixArgs) -> Result<u8> {
    if args.all {
        return all::run(options, args);
    }
    let session = Session::open(options)?;
    if args.undo { undo::run(&session.home().path, args.json) } else { fixer::run(&session, options, args) }
}
