//! The command line.

use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand};

use super::check_args::{CheckArgs, SelectionArgs};
use super::edit::EditArgs;
use super::fix::ConsentArgs;

const EXIT_CODES: &str = "Exit status: 0 no link fails; 1 a link fails; 2 wrong usage or the doctor's own error; \
                          3 nothing fails, but one of links 1 to 4 is unknown.";

/// Finds out why Hermes Agent cannot browse, and the smallest thing to do about it
#[derive(Debug, Parser)]
#[command(name = "hermes-browser", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check the six links: backend, helper, browser, launch, gateway, conversation
    #[command(after_help = EXIT_CODES)]
    Doctor {
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        options: CheckArgs,
    },
    /// Diagnose, show the plan, ask, apply it, and check again
    #[command(after_help = EXIT_CODES)]
    Fix {
        #[command(flatten)]
        consent: ConsentArgs,
        #[command(flatten)]
        options: CheckArgs,
    },
    /// Change one setting in .env or config.yaml, and keep the rest of the file
    Edit(EditArgs),
    /// Show a finding's page, or list all codes
    Explain {
        /// A finding's code, such as gateway.stale-browser-check
        code: Option<String>,
    },
    /// Print an AppArmor profile for the browser in use; nothing is loaded
    ApparmorProfile(SelectionArgs),
    /// Print the report's JSON Schema
    Schema,
    /// Print a completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    /// Also write an anonymised ticket attachment (.md or .json)
    #[arg(long, value_name = "FILE", value_parser = ticket)]
    pub report: Option<Ticket>,
    /// Fail on warnings and unknowns too
    #[arg(long)]
    pub strict: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value_t = ColorChoice::Auto)]
    pub color: ColorChoice,
    /// Show every finding with its evidence
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Debug, Clone)]
pub struct Ticket {
    pub path: PathBuf,
    pub is_json: bool,
}

fn ticket(path: &str) -> Result<Ticket, &'static str> {
    let path = PathBuf::from(path);
    match path.extension().map(std::ffi::OsStr::to_ascii_lowercase) {
        Some(extension) if extension == "json" => Ok(Ticket { path, is_json: true }),
        Some(extension) if extension == "md" => Ok(Ticket { path, is_json: false }),
        _ => Err("the name must end in .md or .json"),
    }
}
