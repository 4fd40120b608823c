//! What a visit without the bot's logins cannot tell.

use crate::diagnose::advice;
use crate::diagnose::context::Context;
use crate::facts::{Logins, StepError, Visit};
use crate::report::{Action, Code, Finding, Scope};

/// Says which logins the visit had. An obstacle that a missing one might lift is not known to stop the bot.
pub(super) fn qualify(context: Context<'_>, finding: Finding, visit: &Visit) -> Finding {
    let depends_on_login = [Code::LaunchUrlLogin, Code::LaunchUrlCovered].contains(&finding.code)
        || visit.status() == Some(403)
        || matches!(visit.error, Some(StepError::Unsupported(_)));
    let finding = match &visit.logins {
        Logins::Absent if finding.code != Code::LaunchUrlLogin => return finding,
        logins => finding.evidence("logins", describe(logins)),
    };
    if !depends_on_login || !visit.logins.are_missing() {
        return finding;
    }
    let summary = format!("{} The bot may have a login there, and this visit had none.", finding.summary);
    let unknown = finding.code.unknown(summary).brief("--url may need the bot's login");
    let unknown = unknown.with_evidence(finding.evidence);
    match &visit.logins {
        Logins::OutOfReach { why, .. } => unknown.remedy(
            Scope::Diagnosis,
            format!("Ask the bot itself to open the page. The doctor cannot use its logins: {why}."),
        ),
        _ => unknown
            .remedy(Scope::Diagnosis, "Visit the page as the bot, with --logins.")
            .with_actions([visit_with_logins(context)]),
    }
}

fn describe(logins: &Logins) -> String {
    match logins {
        Logins::Absent => "the browser had no stored login".into(),
        Logins::Unused(place) => format!("those in {place} were not used"),
        Logins::OutOfReach { place, why } => format!("those in {place} were not used: {why}"),
        Logins::InProfile(folder) => format!("the browser had those in {}", folder.display()),
        Logins::InBrowser(place) => format!("the tab had those in {place}"),
    }
}

/// This run's command, with `--logins`.
fn visit_with_logins(context: Context<'_>) -> Action {
    let options = &context.facts.options;
    let command: &[&str] = if options.shows_page() { &["page"] } else { &["doctor", "--url"] };
    let url = options.url().map_or("", String::as_str);
    advice::run_again(context, &[command, &[url, "--logins"]].concat())
}
