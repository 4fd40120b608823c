//! Each command, from parsed arguments to an exit code.

use std::io::{self, Write};

use anyhow::Result;
use clap::{ColorChoice, CommandFactory};

use super::args::{Cli, Command};
use super::check_args::DEFAULT_TIMEOUT;
use super::{all, debug, doctor, edit, fix, output, page, plugin, saved, ticket};
use crate::collect::{Run, Session};
use crate::facts::{Depth, Options};
use crate::redact::{self, Redactor};
use crate::remedy::apparmor;
use crate::remedy::planner::Planner;
use crate::render;
use crate::report::{self, Code};

pub fn run(cli: Cli) -> Result<u8> {
    if cli.debug {
        debug::enable();
    }
    let text = match cli.command {
        Command::Doctor { everyone, output, options } => {
            return match everyone.for_root {
                Some(uid) => all::report_to_root(options.into(), uid),
                None if everyone.all => all::run(&options.into(), &output),
                None => doctor::run(&options.into(), &output),
            };
        }
        Command::Show { reports, text } => return saved::show(&reports, &text),
        Command::Diff { old, new, color } => return saved::diff(&old, &new, color),
        Command::SaveTicket { ticket } => return ticket::save_from_input(&ticket.path),
        Command::Fix { args, options } => return fix::run(&options.into(), &args),
        Command::Page(args) => return page::run(&args),
        Command::Plugin(args) => return plugin::run(args),
        Command::Edit(args) => return edit::run(&args),
        Command::Explain { words } if words.is_empty() => render::explain::index(),
        Command::Explain { words } => {
            render::explain::page(Code::look_up(&words.join(" "))?, output::terminal())
        }
        Command::ApparmorProfile(selection) => apparmor_profile(&Options {
            selection: selection.into(),
            timeout: DEFAULT_TIMEOUT,
            ..Options::default()
        })?,
        Command::Skill => crate::hermes::plugin::SKILL.into(),
        Command::Schema => report::schema(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hermes-browser", &mut script);
            String::from_utf8(script)?
        }
    };
    output::print(&text, ColorChoice::Auto)?;
    Ok(0)
}

fn apparmor_profile(options: &Options) -> Result<String> {
    let run = Run { depth: Depth::Files, ..Run::new(options, &|_| ()) };
    let facts = Session::open(options)?.facts(&run)?;
    let profile = apparmor::Profile::new(Planner::new(&facts.target.caller, &facts.system, facts.subject()))?;
    if let Some(warning) = profile.warning() {
        let _ = writeln!(io::stderr(), "warning: {}", redact::printable(&warning));
    }
    let redactor = Redactor::learn(&facts);
    Ok(profile.render(|line| redactor.mask(line)))
}
