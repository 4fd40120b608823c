//! Each command, from parsed arguments to an exit code.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use clap::{ColorChoice, CommandFactory};

use super::args::{AllArgs, Cli, Command};
use super::check_args::DEFAULT_TIMEOUT;
use super::output_args::OutputArgs;
use super::{
    alert, all, channel, container, debug, doctor, edit, fix, login, output, page, plugin, saved, ticket,
};
use crate::collect::{Run, Session};
use crate::container::{Choice, Wanted, choose};
use crate::facts::{Depth, Options, Selection};
use crate::redact::Redactor;
use crate::remedy::apparmor;
use crate::remedy::planner::Planner;
use crate::render;
use crate::report::{self, Code};

/// The caller's command line. In a container it comes from the host.
pub fn arguments() -> Result<Vec<OsString>> {
    if std::env::args_os().skip(1).eq([channel::FLAG]) {
        return Ok(channel::open()?.request.arguments.iter().map(Into::into).collect());
    }
    Ok(std::env::args_os().collect())
}

pub fn run(cli: Cli) -> Result<u8> {
    if cli.debug {
        debug::enable();
    }
    let text = match cli.command {
        Command::Doctor { everyone, output, options } => return examine(options.into(), &everyone, &output),
        Command::Show { reports, text } => return saved::show(&reports, &text),
        Command::Diff { old, new, color } => return saved::diff(&old, &new, color),
        Command::SaveTicket { ticket } => return ticket::save_from_input(&ticket.path),
        Command::Fix { args, options } => {
            let options = Options { is_for_all_profiles: args.all, ..options.into() };
            return match in_container(&options.selection)? {
                Some(choice) if args.for_root.is_none() => container::fix(&choice, &options, &args),
                _ => fix::run(&options, &args),
            };
        }
        Command::Page(args) => {
            return match in_container(&args.options().selection)? {
                Some(choice) => container::page(&choice, &args),
                None => page::run(&args),
            };
        }
        Command::Login(args) => {
            return run_where_hermes_is(Some(args.options().selection), || login::run(&args));
        }
        Command::Plugin(args) => {
            return run_where_hermes_is(Some(args.change.selection()), || plugin::run(&args));
        }
        Command::Alert(args) => {
            return run_where_hermes_is(Some(args.change.selection()), || alert::run(&args));
        }
        Command::Edit(args) => return run_where_hermes_is(args.selection(), || edit::run(&args)),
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

fn examine(mut options: Options, everyone: &AllArgs, output: &OutputArgs) -> Result<u8> {
    options.is_for_all_profiles = everyone.all;
    if let Some(uid) = everyone.for_root {
        return all::report_to_root(options, uid);
    }
    if everyone.all {
        return all::run(&choose(&options.selection, Wanted::All)?, &options, output);
    }
    let choice = choose(&options.selection, Wanted::Running)?;
    if !choice.is_host() {
        return container::doctor(&choice, &options, output);
    }
    options.other_containers = match &options.selection.from_host {
        Some(from_host) => from_host.others.clone(),
        None => choice.others.iter().map(|other| other.main().name.clone()).collect(),
    };
    doctor::run(&options, output)
}

/// `None` if the Hermes that `selection` means is on this machine itself.
fn in_container(selection: &Selection) -> Result<Option<Choice>> {
    Ok(Some(choose(selection, Wanted::Nothing)?).filter(|choice| !choice.is_host()))
}

fn run_where_hermes_is(selection: Option<Selection>, run: impl FnOnce() -> Result<u8>) -> Result<u8> {
    let Some(selection) = selection else { return run() };
    match in_container(&selection)? {
        Some(choice) => container::forward(&choice, &selection),
        None => run(),
    }
}

fn apparmor_profile(options: &Options) -> Result<String> {
    ensure!(options.selection.container.is_none(), "a container's engine chooses its AppArmor profile");
    let run = Run { depth: Depth::Files, ..Run::new(options, &|_| ()) };
    let facts = Session::open(options)?.facts(&run)?;
    let profile = apparmor::Profile::new(Planner::new(&facts.target.caller, &facts.system, facts.subject()))?;
    if let Some(warning) = profile.warning() {
        output::say_aside(&format!("warning: {warning}"));
    }
    let redactor = Redactor::learn(&facts);
    Ok(profile.render(|line| redactor.mask(line)))
}
