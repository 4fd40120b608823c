//! The flags of `hermes-browser fix`.

use clap::Args;

use super::consent::{Consent, ConsentArgs};

#[derive(Debug, Args)]
pub struct FixArgs {
    #[command(flatten)]
    consent: ConsentArgs,
    /// Put back what the last fix changed; repeat it to go further back
    #[arg(long, conflicts_with_all = ["dry_run", "allows_unsafe", "all"], help_heading = "What to change")]
    pub(super) undo: bool,
    /// Print one JSON document, and ask nothing
    #[arg(long, help_heading = "Output")]
    pub(super) json: bool,
    /// Fix every profile, and as root every user's Hermes; JSON then has one document on each line
    #[arg(long, conflicts_with_all = ["profile", "session"], help_heading = "Which Hermes")]
    pub all: bool,
    /// Work for root's own run, as this user if it is not 0
    #[arg(long, hide = true, value_name = "UID", requires = "all")]
    pub for_root: Option<u32>,
}

impl FixArgs {
    pub fn consent(&self) -> Consent {
        self.consent.consent(self.json)
    }
}
