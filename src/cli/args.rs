//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::alert::AlertArgs;
use super::check_args::{CheckArgs, SelectionArgs};
use super::edit::EditArgs;
use super::fix::FixArgs;
use super::login::LoginArgs;
use super::output_args::{OutputArgs, TextArgs, Ticket, ticket};
use super::page::PageArgs;
use super::plugin::PluginArgs;

const EXIT_CODES: &str = "Exit status: 0 no link fails; 1 a link fails; 2 wrong usage or the doctor's own error; \
                          3 nothing fails, but one of links 1 to 4 is unknown.";

/// `--help` only names these commands, so that it fits one screen.
const RARE_COMMANDS: [&str; 7] =
    ["show", "diff", "edit", "skill", "apparmor-profile", "schema", "completions"];

const EXAMPLES: &str = "\
Examples:
  hermes-browser                           Find out why Hermes cannot browse
  hermes-browser page https://example.com  See a page as the bot does
  hermes-browser --profile work            Check another profile
  hermes-browser --preflight               Check before you restart the gateway
  hermes-browser --report ticket.md        Write a file for a support ticket";

const SHORT_HELP: &str = "\
{about}

{usage-heading} hermes-browser [COMMAND] [OPTIONS]

Commands:
{subcommands}{after-help}";

/// Finds out why Hermes Agent cannot browse, and the smallest thing to do about it
#[derive(Debug, Parser)]
#[command(name = "hermes-browser", version, max_term_width = 80, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Say on stderr what the doctor ran and decided, with secrets masked
    #[arg(long, global = true, display_order = 900)]
    pub debug: bool,
}

impl Cli {
    /// Without a command, the arguments are those of `doctor`.
    pub fn parse_with_default(args: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut args: Vec<_> = args.into_iter().collect();
        let is_doctors =
            |flag: &str| flag.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&flag);
        // `--debug` may stand before any command.
        if args
            .iter()
            .skip(1)
            .find(|word| *word != "--debug")
            .is_none_or(|first| is_doctors(&first.to_string_lossy()))
        {
            args.insert(args.len().min(1), "doctor".into());
        }
        Self::from_arg_matches(&Self::with_short_help().try_get_matches_from(args)?)
    }

    /// The man pages and the completions keep every command.
    fn with_short_help() -> clap::Command {
        let more = format!(
            "{EXAMPLES}\n\nMore commands: {}.\nEach command has its own --help. --version prints the version.",
            RARE_COMMANDS.join(", ")
        );
        let hide = |cli: clap::Command, name: &str| cli.mut_subcommand(name, |command| command.hide(true));
        RARE_COMMANDS.into_iter().fold(Self::command(), hide).help_template(SHORT_HELP).after_help(more)
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Find out why Hermes cannot browse (the default command)
    #[command(after_help = EXIT_CODES)]
    Doctor {
        #[command(flatten)]
        everyone: AllArgs,
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        options: CheckArgs,
    },
    /// Diagnose, show the plan, ask, apply it, and check again
    #[command(after_help = EXIT_CODES)]
    Fix {
        #[command(flatten)]
        args: FixArgs,
        #[command(flatten)]
        options: CheckArgs,
    },
    /// Show what the bot gets from a web page, and what is in its way
    #[command(
        after_help = "Exit status: 0 the bot can read every page; 1 it cannot read one; 2 wrong usage or the doctor's own error; 3 that could not be told."
    )]
    Page(PageArgs),
    /// Log the bot in to a site, also on a server with no screen
    #[command(
        after_help = "Exit status: 0 the bot is logged in; 1 it is not; 2 wrong usage or the doctor's own error; 3 that could not be told."
    )]
    Login(LoginArgs),
    /// Install the plugin that adds a chat command and heals stale caches
    #[command(
        after_help = "Exit status: 0 done; 1 you did not agree, or Hermes did not load it; 2 an error."
    )]
    Plugin(PluginArgs),
    /// Get a chat message when browsing breaks, and when it works again
    #[command(after_help = "Exit status: 0 done; 1 you did not agree; 2 an error.")]
    Alert(AlertArgs),
    /// Look up a finding, an error, or a word such as captcha
    Explain {
        /// A finding's code, such as gateway.stale-browser-check, or its start, or words from an error, or a word such as cookies
        #[arg(value_name = "CODE")]
        words: Vec<String>,
    },
    /// Show a saved report or a ticket as text, or several as one table
    Show {
        /// A file with reports in it, a ticket, a folder of them, or - for standard input
        #[arg(value_name = "REPORT", required = true)]
        reports: Vec<PathBuf>,
        #[command(flatten)]
        text: TextArgs,
    },
    /// Show what changed between two saved JSON reports
    #[command(after_help = "Exit status: 0 nothing changed; 1 something did; 2 a file is not a report.")]
    Diff {
        /// The earlier report, or that of the host that works
        old: PathBuf,
        /// The report to compare with it
        new: PathBuf,
        /// When to use colour
        #[arg(long, value_name = "WHEN", default_value_t = ColorChoice::Auto)]
        color: ColorChoice,
    },
    /// Change one setting in .env or config.yaml, and keep the rest of the file
    Edit(EditArgs),
    /// Print a Hermes skill that lets the bot run the doctor
    Skill,
    /// Print an AppArmor profile for the browser in use; nothing is loaded
    ApparmorProfile(SelectionArgs),
    /// Print the report's JSON Schema
    Schema,
    /// Print a completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Write a ticket for a doctor that has given up root
    #[command(hide = true)]
    SaveTicket {
        #[arg(value_parser = ticket)]
        ticket: Ticket,
    },
}

#[derive(Debug, Args)]
pub struct AllArgs {
    /// Check every profile, and as root every user's Hermes; JSON then has one report on each line
    #[arg(long, conflicts_with_all = ["profile", "session", "report"], help_heading = "Which Hermes")]
    pub all: bool,
    /// Report to root's own run, as this user if it is not 0
    #[arg(long, hide = true, value_name = "UID", requires = "all")]
    pub for_root: Option<u32>,
}

/// Whether a program reads the output. It is also asked of a command line that does not parse.
pub fn asks_for_json(args: &[OsString]) -> bool {
    let has = |word: &str| args.iter().any(|arg| arg == word);
    has("--json") || has("--format=json") || args.windows(2).any(|pair| pair == ["--format", "json"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_fits_one_screen_and_names_every_command() {
        let help = Cli::with_short_help().render_long_help().to_string();
        assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 80), "{help}");
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(help.contains(command.get_name()), "{}", command.get_name());
        }
    }
}
