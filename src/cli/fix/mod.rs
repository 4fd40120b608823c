//! `hermes-browser fix`: diagnose, show the plan, ask, apply, and check again.

mod all;
mod args;
mod consent;
mod fixer;
mod handover;
mod journal;
mod restart;
mod undo;

use anyhow::Result;

pub use self::args::FixArgs;
pub use self::consent::Consent;
use self::journal::Journal;
use crate::cli::channel;
use crate::collect::Session;
use crate::facts::Options;
use crate::redact::Redacted;

pub fn run(options: &Options, args: &FixArgs) -> Result<u8> {
    if let Some(restarted) = channel::get().and_then(|channel| channel.request.restarted.as_ref()) {
        return handover::finish(restarted, options, args);
    }
    if args.all {
        return all::run(options, args);
    }
    let session = Session::open(options)?;
    if args.undo { undo::run(&session.home().path, args.json) } else { fixer::run(&session, options, args) }
}

/// Ends a fix that cannot begin. `report` says why.
pub fn give_up(report: &Redacted, args: &FixArgs) -> Result<u8> {
    Journal::without_steps(report, args)?;
    Ok(report.exit_code(false))
}
