//! `hermes-browser login`: a person logs the bot in to a site, also on a server with no screen.

use std::fs;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::{Args, ColorChoice};
use jiff::Timestamp;

use super::check_args::{DEFAULT_TIMEOUT, SelectionArgs, WithoutEcho, seconds, web_url};
use super::{output, page};
use crate::collect::{self, Run, Session};
use crate::facts::{Facts, LoginPlace, LoginWindow, Options, VisitRequest};
use crate::fix::{self, Applier};
use crate::redact::{Redacted, Redactor};
use crate::remedy::login::other_way_to_log_in;
use crate::remedy::planner::Planner;
use crate::remedy::shell;
use crate::report::{Code, Finding};
use crate::sys::deadline::Deadline;
use crate::sys::{env, files};
use crate::{diagnose, render};

const NOT_DONE: u8 = 1;
const UNPROVEN: u8 = 3;
/// The port is not left open for longer than this.
const TIME_TO_LOG_IN: Duration = Duration::from_mins(30);

#[derive(Debug, Args)]
pub struct LoginArgs {
    /// A page that only a user who is logged in can see
    #[arg(value_parser = WithoutEcho(web_url))]
    url: String,
    /// Make the setting that keeps the login without asking
    #[arg(short, long)]
    yes: bool,
    /// The limit for each check of the page
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value = DEFAULT_TIMEOUT.as_secs().to_string())]
    timeout: Duration,
    #[command(flatten)]
    selection: SelectionArgs,
}

impl LoginArgs {
    pub fn options(&self) -> Options {
        Options { selection: self.selection.clone().into(), timeout: self.timeout, ..Options::default() }
    }
}

/// A visit to the page, and its verdict.
struct Look {
    facts: Facts,
    report: Redacted,
}

impl Look {
    fn take(session: &Session, args: &LoginArgs, uses_logins: bool) -> Result<Self> {
        let visit = VisitRequest { uses_logins, ..VisitRequest::of(&args.url, args.timeout) };
        let facts = page::collect(session, &Options { visit: Some(visit), ..args.options() })?;
        Ok(Self { report: Redactor::learn(&facts).redact(diagnose::judge_visit(&facts)), facts })
    }

    fn is_readable(&self) -> Option<bool> {
        self.report.page.as_ref()?.readable
    }

    fn show_findings(&self) -> Result<()> {
        output::print(
            &render::text::findings(&self.report, output::terminal(), false).join("\n"),
            ColorChoice::Auto,
        )
    }
}

pub fn run(args: &LoginArgs) -> Result<u8> {
    let session = Session::open(&args.options())?;
    let before = Look::take(&session, args, false)?;
    let place = match place_for(&before, args) {
        Ok(place) => place,
        Err(why) => {
            output::say_wrapped(&why.to_string())?;
            return Ok(NOT_DONE);
        }
    };
    let new_profile = match &place {
        LoginPlace::Profile { folder, .. } if !files::present(folder) => Some(folder),
        _ => None,
    };
    let outcome = log_in(&session, args, &before, &place);
    if let Some(folder) = new_profile
        && !matches!(outcome, Ok(0 | UNPROVEN))
    {
        let _ = fs::remove_dir_all(folder);
    }
    outcome
}

/// The error says why the person cannot log in now, and what to do.
fn place_for(before: &Look, args: &LoginArgs) -> Result<LoginPlace> {
    let (facts, setup) = (&before.facts, &before.facts.serving().setup);
    if let Some(advice) = other_way_to_log_in(setup) {
        bail!("This command cannot log this bot in. {advice}");
    }
    if facts.target.caller.from_host.as_ref().is_some_and(|host| host.container.has_own_network) {
        bail!(
            "The container has a network of its own, so you could not reach its browser. Run a browser in a second \
             container, name it in browser.cdp_url, and log in there."
        );
    }
    let place = collect::login_place(setup).map_err(|why| anyhow!("Nothing was changed, because {why}."))?;
    // A site may answer a stranger with any error status.
    let is_in_the_way = |finding: &Finding| finding.fails() && finding.code != Code::LaunchUrlStatus;
    let is_blocked = before.report.findings().any(is_in_the_way);
    let (Some(place), false) = (place, is_blocked) else {
        before.show_findings()?;
        bail!("The bot cannot open this page at all. Fix that first.");
    };
    if needs_setting(before, &place) && !args.yes && !output::can_ask() {
        bail!("Nothing was changed, because there is no terminal to ask on. Use --yes to go on.");
    }
    Ok(place)
}

fn needs_setting(before: &Look, place: &LoginPlace) -> bool {
    matches!(place, LoginPlace::Profile { .. }) && before.facts.serving().setup.browser_profile().is_none()
}

fn log_in(session: &Session, args: &LoginArgs, before: &Look, place: &LoginPlace) -> Result<u8> {
    let options = args.options();
    let run = Run { deadline: Deadline::after(TIME_TO_LOG_IN), ..Run::new(&options, &|_| ()) };
    let (is_finished, has_session_cookie) =
        run.show_login(place, &args.url, &before.facts.serving().setup, |window| {
            output::print(&directions(window, &before.facts), ColorChoice::Auto).is_ok()
                && run.deadline.wait_for(output::wait_for_enter).unwrap_or(false)
        })?;
    let needs_setting = needs_setting(before, place);
    if !is_finished || needs_setting && !keep_profile(session, before, place, args.yes)? {
        output::say_wrapped("The login was not finished. No setting was changed.")?;
        return Ok(NOT_DONE);
    }
    let after = Look::take(session, args, true)?;
    let code = conclude(before, &after, place, has_session_cookie)?;
    if needs_setting && code == NOT_DONE {
        fix::undo(&session.home().path)?;
        output::say_wrapped("The setting was taken back.")?;
    } else if needs_setting && let Some(undo) = render::undo_command(&after.report) {
        output::say_wrapped(&format!("`{undo}` takes the setting back."))?;
    }
    Ok(code)
}

fn directions(LoginWindow { is_headless, port, tab }: &LoginWindow, facts: &Facts) -> String {
    const LAST_STEP: &str = "Log in to the site. Then come back here, and press Enter.";
    if !is_headless {
        return format!("The bot's browser has opened the page in a window.\n{LAST_STEP}\n");
    }
    let caller = &facts.target.caller;
    let server = match &caller.from_host {
        Some(host) => host.shell.ssh_destination.clone(),
        None => env::ssh_destination(&caller.account.name),
    };
    format!(
        "The bot's browser has opened the page. It has no screen, so use your own.\n\
         \x20 1. On your own computer, run this and leave it running:\n\
         \x20    ssh -N -L {port}:127.0.0.1:{port} {server}\n\
         \x20 2. Open this address in Chrome or Edge there. The page is on the left.\n\
         \x20    http://localhost:{port}/devtools/inspector.html?ws=localhost:{port}/devtools/page/{tab}\n\
         \x20    If it stays empty, add localhost:{port} under Configure at chrome://inspect.\n\
         \x20 3. {LAST_STEP}\n"
    )
}

/// Shows the plan, asks, and applies it as `fix` does.
fn keep_profile(session: &Session, before: &Look, place: &LoginPlace, is_agreed: bool) -> Result<bool> {
    let LoginPlace::Profile { folder, .. } = place else { return Ok(true) };
    let facts = &before.facts;
    let actions = [Planner::new(&facts.target.caller, &facts.system, facts.serving()).keep_profile(folder)];
    let mut applier = Applier::new(&session.home().path, session.env(), session.started_as_root());
    let redactor = Redactor::learn(facts);
    output::say_wrapped(
        "\nThe bot will use this profile from now on. Only one chat at a time can have it open.",
    )?;
    for line in applier.plan(&actions, Timestamp::MAX).details() {
        output::say(format!("  {}", redactor.mask(&line)))?;
    }
    if !is_agreed && !output::ask("Make this change?")? {
        return Ok(false);
    }
    let outcomes = applier.apply(&actions)?;
    outcomes.iter().try_for_each(|outcome| output::say(redactor.mask(&outcome.to_string())))?;
    Ok(outcomes.iter().all(fix::Applied::is_done))
}

/// The proof is a page that the bot can read with its logins, and could not read without.
fn conclude(before: &Look, after: &Look, place: &LoginPlace, has_session_cookie: bool) -> Result<u8> {
    let (code, verdict) = match (before.is_readable(), after.is_readable(), place) {
        (Some(true), Some(true), _) => (
            UNPROVEN,
            "The login was kept, but anyone can read this page, so it proves nothing. Check a page that needs the \
             login with `hermes-browser page --logins`.",
        ),
        (_, Some(true), _) => {
            (0, "The bot is logged in: it can now read the page. If a running bot cannot, restart it.")
        }
        (_, None, _) => {
            after.show_findings()?;
            (UNPROVEN, "The login was kept, but the doctor could not tell whether it works.")
        }
        (_, Some(false), LoginPlace::Profile { command, has_screen, .. }) if has_session_cookie => {
            return advise_lasting_browser(&after.facts, command, *has_screen).map(|()| NOT_DONE);
        }
        (_, Some(false), _) => {
            after.show_findings()?;
            (
                NOT_DONE,
                "The bot is not logged in. Try again, and press Enter only once the site shows that you are.",
            )
        }
    };
    output::say_wrapped(verdict)?;
    Ok(code)
}

fn advise_lasting_browser(facts: &Facts, browser: &[String], has_screen: bool) -> Result<()> {
    output::say_wrapped(
        "The bot is not logged in. The site has set a session cookie, which dies with the browser, and Hermes closes \
         its browser after each message. If the site offers to remember you, log in again and choose that. Or give the \
         bot a browser that keeps running, with these commands, and then log in again:",
    )?;
    let planner = Planner::new(&facts.target.caller, &facts.system, facts.serving());
    let redactor = Redactor::learn(facts);
    let commands = planner.lasting_browser(browser, has_screen, &shell::of_run(facts));
    commands.iter().try_for_each(|command| output::say(format!("  {}", redactor.mask(command))))
}
