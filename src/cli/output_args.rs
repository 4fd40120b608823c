//! The flags that say how a result is printed.

use std::path::PathBuf;

use clap::{Args, ColorChoice, ValueEnum};

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Print text, JSON, one line, metrics for Prometheus, or a few anonymised lines for a chat
    #[arg(long, value_enum, conflicts_with = "json")]
    format: Option<Format>,
    /// Also write an anonymised ticket attachment (.md or .json)
    #[arg(long, value_name = "FILE", value_parser = ticket)]
    pub report: Option<Ticket>,
    /// Print nothing unless something needs attention
    #[arg(short, long)]
    pub quiet: bool,
    /// Fail on warnings and unknowns too
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub text: TextArgs,
}

impl OutputArgs {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if self.json { Format::Json } else { Format::Text })
    }

    pub fn notice(&self) -> Notice {
        if self.quiet {
            return Notice::None;
        }
        match self.format() {
            Format::Text => Notice::InOutput,
            _ => Notice::Aside,
        }
    }
}

/// Where to say that a ticket was written. It is never among output that a program reads.
#[derive(Clone, Copy)]
pub enum Notice {
    None,
    InOutput,
    Aside,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Line,
    Prometheus,
    Chat,
}

#[derive(Debug, Args)]
pub struct TextArgs {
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

pub fn ticket(path: &str) -> Result<Ticket, &'static str> {
    let path = PathBuf::from(path);
    match path.extension().map(std::ffi::OsStr::to_ascii_lowercase) {
        Some(extension) if extension == "json" => Ok(Ticket { path, is_json: true }),
        Some(extension) if extension == "md" => Ok(Ticket { path, is_json: false }),
        _ => Err("the name must end in .md or .json"),
    }
}
