//! Which steps `fix` may apply.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::{Args, ColorChoice};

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
    /// With --yes, apply the other steps too
    #[arg(long = "unsafe", requires = "yes")]
    allows_unsafe: bool,
    /// Put back the files that the last fix changed
    #[arg(long, conflicts_with_all = ["dry_run", "allows_unsafe"])]
    pub undo: bool,
}

impl ConsentArgs {
    pub fn why_nothing_is_applied(&self) -> Option<&'static str> {
        if self.dry_run {
            return Some("of --dry-run");
        }
        let can_ask = io::stdin().is_terminal() && io::stdout().is_terminal();
        (!self.yes && !can_ask).then_some("there is no terminal to ask on. Use --yes to apply the safe steps")
    }

    pub fn approves(&self, number: usize, class: Class) -> Result<bool> {
        if self.why_nothing_is_applied().is_some() {
            return Ok(false);
        }
        if !self.yes {
            return ask(&format!("Apply step {number}?"));
        }
        let is_approved = class == Class::Safe || self.allows_unsafe;
        if !is_approved {
            output::say(format!("Step {number} was left out, because it needs --unsafe."))?;
        }
        Ok(is_approved)
    }
}

fn ask(question: &str) -> Result<bool> {
    output::print(&format!("{question} [y/N] "), ColorChoice::Auto)?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
