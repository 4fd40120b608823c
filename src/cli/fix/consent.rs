//! Which steps `fix` may apply.

use anyhow::Result;
use clap::Args;

use crate::cli::output;
use crate::report::Class;

#[derive(Debug, Args)]
#[command(next_help_heading = "What to change")]
pub struct ConsentArgs {
    /// Show the plan, with a diff of each file, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Apply the safe steps without asking
    #[arg(short, long)]
    yes: bool,
    /// With --yes, also apply the steps that download, need root or change your setup
    #[arg(long = "unsafe", requires = "yes")]
    allows_unsafe: bool,
}

#[derive(Clone, Copy)]
pub enum Consent {
    /// Nothing may be applied. The text completes "because".
    Withheld(&'static str),
    Ask,
    UpTo(Class),
}

impl ConsentArgs {
    pub fn consent(&self, is_json: bool) -> Consent {
        if self.dry_run {
            Consent::Withheld("of --dry-run")
        } else if self.yes {
            Consent::UpTo(if self.allows_unsafe { Class::Unsafe } else { Class::Safe })
        } else if is_json {
            Consent::Withheld("--json asks nothing. Use --yes to apply the safe steps")
        } else if output::can_ask() {
            Consent::Ask
        } else {
            Consent::Withheld("there is no terminal to ask on. Use --yes to apply the safe steps")
        }
    }
}

impl Consent {
    /// Why the step may not be applied, if it may not. The text completes "because".
    pub fn objection(self, number: usize, class: Class) -> Result<Option<&'static str>> {
        Ok(match self {
            Self::Withheld(why) => Some(why),
            Self::Ask => (!output::ask(&format!("Apply step {number}?"))?).then_some("you did not say yes"),
            Self::UpTo(most) => (class > most).then_some("it needs --unsafe"),
        })
    }
}
