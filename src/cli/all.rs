//! `hermes-browser doctor --all`.
//!
//! Root becomes a home's owner for good, so each home gets a process of its own. That process runs a
//! user's code, and its reports are trusted no more than saved ones.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ColorChoice;

use super::container;
use super::examination::Examination;
use super::output::{self, Extent, OWN_ERROR};
use super::output_args::{Format, OutputArgs};
use crate::collect::{self, FoundHome, Launches, Session};
use crate::container::{Choice, Group};
use crate::facts::{Exit, Options};
use crate::redact::{self, Redacted};
use crate::render;
use crate::sys::child::{Child, Guard};
use crate::sys::deadline::{self, Deadline};
use crate::sys::{account, files, own_program};

/// More than a doctor takes to give up and clean up.
const GRACE: Duration = Duration::from_secs(20);
const MOST_PROFILES: usize = 1000;

pub fn run(choice: &Choice, options: &Options, args: &OutputArgs) -> Result<u8> {
    ensure!(args.format() != Format::Chat, "--format chat is for one profile. With --all, use --format line");
    // Root asks the engines before it becomes anybody else.
    let of_containers = container::examine_all(choice, options, args);
    let mut is_whole = of_containers.iter().all(Option::is_some);
    let homes = homes(choice, options);
    let mut reports = Vec::new();
    if homes.is_empty() && choice.is_host() {
        examine_profiles(options, |report| {
            // A host waits only so long for each report.
            if options.selection.from_host.is_some() {
                return output::print_reports(vec![report], Extent::AllProfiles, args);
            }
            reports.push(report);
            Ok(())
        })?;
    }
    for home in &homes {
        if let Err(error) = deadline::interruptible(|| examine_home(home, options, &mut reports))? {
            output::complain(&format!("{} was not checked to the end: {error:#}", home.path.display()));
            is_whole = false;
        }
    }
    reports.extend(of_containers.into_iter().flatten());
    let codes =
        reports.iter().map(|report| report.exit_code(args.strict)).chain((!is_whole).then_some(OWN_ERROR));
    // The lower a code above 0 is, the more serious it is.
    let code = codes.filter(|&code| code != 0).min().unwrap_or(0);
    output::print_reports(reports, Extent::AllProfiles, args)?;
    Ok(code)
}

/// Every user's home, if root asks. A container's volume is left to that container.
fn homes(choice: &Choice, options: &Options) -> Vec<FoundHome> {
    if !options.selection.is_open_to_all() || !account::is_root() {
        return Vec::new();
    }
    let volumes: Vec<_> = choice.groups().filter_map(Group::home_on_host).collect();
    let mut homes = collect::all_homes();
    homes.retain(|home| !volumes.iter().any(|volume| files::same(volume, &home.path)));
    homes
}

/// The process for one home.
pub fn report_to_root(mut options: Options, uid: u32) -> Result<u8> {
    options.selection.user = Some(uid).filter(|&uid| uid != 0);
    examine_profiles(&options, |report| output::print(&render::json::line(&report), ColorChoice::Never))?;
    Ok(0)
}

fn examine_profiles(options: &Options, mut deliver: impl FnMut(Redacted) -> Result<()>) -> Result<()> {
    let (mut session, mut options, launches) =
        (Session::open(options)?, options.clone(), Launches::default());
    for profile in session.profiles() {
        session.choose_profile(&profile);
        options.selection.profile = Some(profile);
        deliver(Examination::run_sharing(&session, &options, Some(&launches))?.redacted())?;
    }
    Ok(())
}

fn examine_home(home: &FoundHome, options: &Options, reports: &mut Vec<Redacted>) -> Result<()> {
    let mut command = Command::new(own_program::running());
    command.args(std::env::args_os().skip(1)).arg("--home").arg(&home.path);
    command.arg(format!("--for-root={}", home.user.unwrap_or(0)));
    let mut child = Child::spawn(&mut command, Guard::None).context("cannot start the doctor again")?;
    for _ in 0..MOST_PROFILES {
        match child.receive(Deadline::after(options.timeout + GRACE)) {
            Ok(json) => reports.push(redact::reopen(json)?),
            Err(output) if output.succeeded() => return Ok(()),
            Err(output) => {
                if output.end == Exit::TimedOut {
                    child.ask_to_end(Deadline::for_cleanup(GRACE));
                }
                bail!("its doctor {output}");
            }
        }
    }
    bail!("it has {MOST_PROFILES} profiles or more")
}
