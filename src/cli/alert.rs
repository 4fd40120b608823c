//! `hermes-browser alert install` and `remove`, and the check that the alert's script asks for.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::change_args::{ChangeArgs, NOT_DONE};
use super::check_args::DEFAULT_TIMEOUT;
use super::examination::Examination;
use super::output::{self, say_wrapped as say};
use crate::collect::{Run, Session};
use crate::facts::{Depth, Facts, Options};
use crate::fix::alert::chat::Chats;
use crate::fix::alert::{Alert, JOB_NAME, Schedule};
use crate::redact::Audience;
use crate::render;
use crate::report::{Code, Report, Verdict};

const HOUR: u64 = 60;
const DAY: u64 = 24 * HOUR;
const DEFAULT_MINUTES: u64 = 6 * HOUR;

#[derive(Debug, Args)]
pub struct AlertArgs {
    #[command(subcommand)]
    command: AlertCommand,
    #[command(flatten)]
    pub change: ChangeArgs,
}

#[derive(Debug, Subcommand)]
enum AlertCommand {
    /// Add the job to Hermes's scheduler, or change it
    Install {
        /// How often to check, such as 30m, 6h or 1d [default: 6h]
        #[arg(long, value_name = "TIME", value_parser = minutes)]
        every: Option<u64>,
        /// The chat: a platform's home channel, or PLATFORM:ID [default: the only one]
        #[arg(long, value_name = "PLATFORM")]
        deliver: Option<String>,
    },
    /// Remove the job and its files
    Remove,
    /// Print one answer for the alert's script. Installed scripts rely on its name and its fields.
    #[command(hide = true)]
    Check,
}

pub fn run(args: &AlertArgs) -> Result<u8> {
    let options =
        Options { selection: args.change.selection(), timeout: DEFAULT_TIMEOUT, ..Options::default() };
    let session = Session::open(&options)?;
    if matches!(args.command, AlertCommand::Check) {
        return check(&session, &options);
    }
    let home = session.home();
    ensure!(
        home.path.is_dir(),
        "there is no Hermes home at {}. Check --home and --profile",
        home.path.display()
    );
    let options = Options { no_inspect: true, ..options };
    let facts = session.facts(&Run { depth: Depth::Files, ..Run::new(&options, &|_| ()) })?;
    let alert = Alert { home, env: session.env(), hermes: facts.subject().command.as_deref() };
    match &args.command {
        AlertCommand::Install { every, deliver } => {
            install(&alert, &facts, &schedule(&alert, &facts, *every, deliver.as_deref())?, &args.change)
        }
        _ => remove(&alert, &args.change),
    }
}

/// What no flag changes stays as it was installed.
fn schedule(alert: &Alert<'_>, facts: &Facts, every: Option<u64>, deliver: Option<&str>) -> Result<Schedule> {
    let present = alert.schedule()?;
    let minutes = every.or(present.as_ref().map(|present| present.minutes)).unwrap_or(DEFAULT_MINUTES);
    let chat = match present {
        Some(present) if deliver.is_none() => present.chat,
        _ => Chats::find(alert.home, &facts.subject().setup.settings).choose(deliver)?,
    };
    Ok(Schedule { minutes, chat })
}

fn install(alert: &Alert<'_>, facts: &Facts, schedule: &Schedule, change: &ChangeArgs) -> Result<u8> {
    let when = format!("every {}, and writes to {}", in_words(schedule.minutes), schedule.chat);
    if alert.schedule()?.as_ref() == Some(schedule) && alert.has_current_script() {
        say(&format!("The alert is installed already. It checks {when}."))?;
        return Ok(0);
    }
    say(
        "The alert speaks when browsing breaks, when the cause changes, and when it works again. It uses no model.",
    )?;
    let verb = if alert.jobs()?.is_empty() { "Add" } else { "Update" };
    output::print_plan(&[
        format!("Write {}.", alert.script().display()),
        format!("{verb} the job {JOB_NAME} in Hermes's scheduler. It checks {when}."),
    ])?;
    if !change.is_agreed("Install it?")? {
        return Ok(NOT_DONE);
    }
    alert.install(schedule)?;
    say("The alert is installed. It stays silent while the bot can browse.")?;
    if facts.instances.iter().all(|instance| instance.gateway().is_none()) {
        say("No gateway is running. The scheduler is a part of it, so the checks begin once you start one.")?;
    }
    Ok(0)
}

fn remove(alert: &Alert<'_>, change: &ChangeArgs) -> Result<u8> {
    let jobs = alert.jobs()?;
    let mut plan: Vec<_> =
        jobs.iter().map(|job| format!("Remove the job {} from Hermes's scheduler.", job.id)).collect();
    if alert.script().exists() {
        plan.push(format!("Remove the alert's files from {}.", alert.folder().display()));
    }
    if plan.is_empty() {
        say(&format!("The alert is not installed in the profile {}.", alert.home.profile))?;
        return Ok(0);
    }
    output::print_plan(&plan)?;
    if !change.is_agreed("Remove the alert?")? {
        return Ok(NOT_DONE);
    }
    alert.remove()?;
    say("The alert was removed.")?;
    Ok(0)
}

/// `key` names the answer, so that the script can tell a change.
fn check(session: &Session, options: &Options) -> Result<u8> {
    let report = Examination::run(session, options)?.anonymised(Audience::Chat);
    let (key, may_pass) = key(&report);
    let message = if key == "well" && report.verdict != Verdict::Unknown {
        "The bot's browser works again.".to_owned()
    } else {
        format!("Browser alert: {}", render::chat::render(&report))
    };
    output::say(json!({"key": key, "message": message.trim_end(), "may_pass": may_pass}))?;
    Ok(0)
}

/// Warnings are no news. The second value says whether a busy machine could explain the answer.
fn key(report: &Report) -> (&'static str, bool) {
    const OF_A_MOMENT: [Code; 4] =
        [Code::LaunchTimedOut, Code::LaunchIntermittent, Code::LaunchResources, Code::LaunchCdpSilent];
    match (report.exit_code(false), report.cause()) {
        (0, _) => ("well", false),
        (1, Some(cause)) => (cause.code.name(), OF_A_MOMENT.contains(&cause.code)),
        _ => ("unknown", true),
    }
}

fn minutes(text: &str) -> Result<u64, &'static str> {
    const FORM: &str = "write a number of minutes, hours or days, such as 30m, 6h or 1d";
    let parts = regex!(r"^([1-9][0-9]{0,3})([mhd])$").captures(text).ok_or(FORM)?;
    let unit = match &parts[2] {
        "d" => DAY,
        "h" => HOUR,
        _ => 1,
    };
    Ok(unit * parts[1].parse::<u64>().map_err(|_| FORM)?)
}

fn in_words(minutes: u64) -> String {
    let units = [(DAY, "day"), (HOUR, "hour")];
    let (length, unit) =
        units.into_iter().find(|(length, _)| minutes.is_multiple_of(*length)).unwrap_or((1, "minute"));
    match minutes / length {
        1 => unit.to_owned(),
        count => format!("{count} {unit}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_number_and_a_unit() {
        let read = |text| in_words(minutes(text).unwrap());
        assert_eq!(["90m", "60m", "6h", "2d"].map(read), ["90 minutes", "hour", "6 hours", "2 days"]);
        assert!(
            ["", "6", "0m", "-1h", "30s", "6h; x", "99999999999999999999d"]
                .iter()
                .all(|text| minutes(text).is_err())
        );
    }
}
