//! The flags of the commands that install something into Hermes's home, or remove it.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::check_args;
use super::output::{self, say_wrapped as say};
use crate::facts::Selection;

/// The exit code when the user did not agree, or the change did not come into force.
pub const NOT_DONE: u8 = 1;

#[derive(Debug, Args)]
pub struct ChangeArgs {
    /// Make the change without asking
    #[arg(short, long, global = true)]
    yes: bool,
    /// The Hermes profile [default: the active one]
    #[arg(short, long, global = true, value_name = "NAME", value_parser = check_args::profile)]
    profile: Option<String>,
    /// The Hermes home [default: $HERMES_HOME, else ~/.hermes]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The Docker or Podman container [default: the only one, if Hermes is not installed here]
    #[arg(long, global = true, value_name = "NAME", value_parser = check_args::container)]
    container: Option<String>,
}

impl ChangeArgs {
    pub fn selection(&self) -> Selection {
        check_args::selection(self.profile.clone(), self.home.clone(), self.container.clone())
    }

    /// Asks, unless `--yes` has answered.
    pub fn is_agreed(&self, question: &str) -> Result<bool> {
        if self.yes {
            return Ok(true);
        }
        if !output::can_ask() {
            say("Nothing was changed, because there is no terminal to ask on. Use --yes to go on.")?;
            return Ok(false);
        }
        let is_agreed = output::ask(question)?;
        if !is_agreed {
            say("Nothing was changed.")?;
        }
        Ok(is_agreed)
    }
}
