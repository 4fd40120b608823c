//! `hermes-browser plugin install`, `remove` and `status`.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::change_args::{ChangeArgs, NOT_DONE};
use super::check_args::DEFAULT_TIMEOUT;
use super::output::{self, say_wrapped as say};
use crate::collect::Session;
use crate::facts::{Options, PLUGIN_NAME, PluginLimit, PluginRecord, RecordedOutcome, Settings};
use crate::fix::files::Plan;
use crate::fix::plugin::{self, Host};
use crate::fix::{Error, Reason, Refusal, Transaction};
use crate::hermes::config;
use crate::hermes::plugin::{Installed, VERSION, folder};
use crate::sys::files;

#[derive(Debug, Args)]
pub struct PluginArgs {
    #[command(subcommand)]
    command: PluginCommand,
    #[command(flatten)]
    pub change: ChangeArgs,
}

#[derive(Debug, Subcommand)]
enum PluginCommand {
    /// Install or update the plugin, and load it into a running gateway that can take it
    Install {
        /// Install it in every profile
        #[arg(long, conflicts_with = "profile")]
        all: bool,
    },
    /// Remove the plugin, and put config.yaml back as it was
    Remove,
    /// Say whether the plugin is up to date, and which processes have it
    Status,
}

pub fn run(args: &PluginArgs) -> Result<u8> {
    let session = Session::open(&Options {
        selection: args.change.selection(),
        timeout: DEFAULT_TIMEOUT,
        no_inspect: true,
        ..Options::default()
    })?;
    let home = &session.home().path;
    ensure!(home.is_dir(), "there is no Hermes home at {}. Check --home and --profile", home.display());
    match args.command {
        PluginCommand::Install { all: true } => install_everywhere(&session, &args.change),
        PluginCommand::Install { all: false } => {
            let code = install(&session, &args.change)?;
            say_other_profiles(&session)?;
            Ok(code)
        }
        PluginCommand::Remove => remove(&session, &args.change),
        PluginCommand::Status => status(&session),
    }
}

/// A profile that cannot take it does not keep it from the others.
fn install_everywhere(session: &Session, change: &ChangeArgs) -> Result<u8> {
    let mut worst = 0;
    for name in session.profiles() {
        say(&format!("Profile {name}:"))?;
        let code = install(&session.for_profile(&name), change).unwrap_or_else(|error| {
            output::complain(&format!("{error:#}"));
            output::OWN_ERROR
        });
        worst = worst.max(code);
    }
    Ok(worst)
}

fn install(session: &Session, change: &ChangeArgs) -> Result<u8> {
    let home = session.home();
    let mut transaction = Transaction::for_plugin(&home.path)?;
    let plan = plugin::plan_install(home, session.env()).unless_refused()?;
    if plan.edits.is_empty() {
        say("The plugin is installed already, and is up to date.")?;
        let is_loaded = plugin::hosts(home).iter().all(Host::is_current);
        if !is_loaded && !change.is_agreed("Load it into the processes that can take it?")? {
            return Ok(NOT_DONE);
        }
    } else {
        say(
            "The plugin gives a stale Hermes its browser back with no restart, and adds the chat command /browser-doctor.",
        )?;
        show(&plan)?;
        if !change.is_agreed("Install it?")? {
            return Ok(NOT_DONE);
        }
    }
    let loadings = match plugin::install(home, session.env(), &plan, &mut transaction) {
        Err(Error::Refused(Refusal {
            reason: reason @ (Reason::PluginNotAllowed | Reason::PluginNotLoaded),
            ..
        })) => {
            say(&format!("{reason} Nothing was changed."))?;
            return Ok(NOT_DONE);
        }
        outcome => outcome?,
    };
    if !plan.edits.is_empty() {
        say(&format!("The plugin is installed in the profile {}.", home.profile))?;
    }
    if loadings.is_empty() {
        say("No Hermes process is running for this profile. Each one will load the plugin as it starts.")?;
        say_if_isolated(session)?;
    }
    loadings.iter().try_for_each(|loading| say(&loading.to_string()))?;
    Ok(0)
}

fn remove(session: &Session, change: &ChangeArgs) -> Result<u8> {
    let home = session.home();
    let mut transaction = Transaction::for_plugin(&home.path)?;
    let plan = plugin::plan_removal(&home.path, &transaction).unless_refused()?;
    if !plan.edits.is_empty() {
        show(&plan)?;
        if !change.is_agreed("Remove the plugin?")? {
            return Ok(NOT_DONE);
        }
    }
    let was_running = plugin::hosts(home).iter().any(|host| host.record.is_some());
    transaction.apply(&plan.edits)?;
    let left = plugin::clean_up(&home.path, transaction);
    let outcome = if plan.edits.is_empty() { "is not installed in" } else { "was removed from" };
    say(&format!("The plugin {outcome} the profile {}.", home.profile))?;
    for path in left {
        output::say(format!(
            "{} was kept, because it is not one of the plugin's own files.",
            path.display()
        ))?;
    }
    if was_running {
        say("It has stopped working in the running processes too. They need no restart.")?;
    }
    Ok(0)
}

fn status(session: &Session) -> Result<u8> {
    let home = session.home();
    let Some(installed) = Installed::read(&home.path) else {
        say(&format!("The plugin is not installed in the profile {}.", home.profile))?;
        say("`hermes-browser plugin install` installs it.")?;
        return Ok(0);
    };
    output::say(format!(
        "The plugin {} is installed in {}.",
        installed.version,
        folder(&home.path).display()
    ))?;
    say(&comparison(&installed))?;
    if !settings(session).enables_plugin(PLUGIN_NAME) {
        say("config.yaml does not enable it, so Hermes will not load it. Install it again to enable it.")?;
    }
    if !files::is_executable(&installed.doctor) {
        say(
            "The program that installed it has moved. Install it again, so that /browser-doctor finds this one.",
        )?;
    }
    let hosts = plugin::hosts(home);
    if hosts.is_empty() {
        say("No Hermes process is running for this profile.")?;
        say_if_isolated(session)?;
    }
    hosts.iter().try_for_each(|host| say(&host_status(host)))?;
    say_other_profiles(session)?;
    Ok(0)
}

fn comparison(installed: &Installed) -> String {
    match installed.age() {
        Ordering::Less => "It is older than the copy in this program. Install it again to update it.".into(),
        Ordering::Greater => format!("It is newer than this program, which is {VERSION}."),
        Ordering::Equal if installed.is_intact() => "It is up to date.".into(),
        Ordering::Equal => {
            "Its files differ from those in this program. Install it again to replace them.".into()
        }
    }
}

fn host_status(host: &Host) -> String {
    let Some(record) = &host.record else {
        return format!(
            "{} has not loaded it. Install it again, or restart that process once.",
            host.title()
        );
    };
    let copy = if host.is_current() {
        "it".to_owned()
    } else {
        format!("an earlier copy of it, from {}", record.version)
    };
    let limit =
        record.limit(false).map(|limit| format!(" The plugin {}.", limit.words())).unwrap_or_default();
    format!("{} has {copy}.{limit}{}", host.title(), activity(record))
}

fn activity(record: &PluginRecord) -> String {
    let local = |at: jiff::Timestamp| {
        at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
    };
    let healing =
        record.healings.last().map(|healing| format!(" It was last healed at {}.", local(healing.at)));
    let call = record.calls.last().map(|call| {
        let outcome = if call.outcome == RecordedOutcome::Worked { "worked" } else { "failed" };
        format!(" Its last browser call {outcome} at {}.", local(call.at))
    });
    healing.into_iter().chain(call).collect()
}

fn say_other_profiles(session: &Session) -> Result<()> {
    let mut others = session.profiles();
    others.retain(|name| Installed::read(&session.for_profile(name).home().path).is_none());
    if others.is_empty() {
        return Ok(());
    }
    say(&format!("These profiles do not have the plugin: {}. Use --profile, or --all.", others.join(", ")))
}

fn say_if_isolated(session: &Session) -> Result<()> {
    if settings(session).isolates_plugins() {
        say(&format!("When one starts, the plugin {}.", PluginLimit::Isolated.words()))?;
    }
    Ok(())
}

fn settings(session: &Session) -> Settings {
    config::load(session.home(), session.env())
}

fn show(plan: &Plan) -> Result<()> {
    output::print_plan(&plugin::describe(plan))
}
