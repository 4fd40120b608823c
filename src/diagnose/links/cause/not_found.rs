//! What a search has learnt when it names no culprit.

use super::culprits::{self, is_vague};
use crate::diagnose::context::Context;
use crate::diagnose::finding::{count, list};
use crate::diagnose::hermes_words::{browser_error, denoise};
use crate::facts::{NO_DEV_SHM, Override, PartsAlone, Remainder, Search, Source};
use crate::report::{Code, Evidence, Finding, Scope};

const MOST_NAMED: usize = 8;

pub(super) fn not_repeated(error: &str) -> Finding {
    Code::LaunchIntermittent
        .warn("The first launch failed, and the same launch then worked twice. No setting is to blame.")
        .brief("failed once, and then worked")
        .evidence("the first launch", denoise(error))
}

pub(super) fn erratic(failure: Finding, search: &Search) -> Finding {
    let launches = search.launches;
    let seen = Evidence::new(
        "experiment",
        format!("the same settings both failed and worked, in {launches} launches on a copy"),
    );
    if !is_vague(&failure) {
        return failure.with_evidence([seen]);
    }
    let finding = Code::LaunchIntermittent
        .fail("The browser works only some of the time. No setting was shown to be the cause.")
        .brief("works only some of the time");
    Finding { route: failure.route, ..finding.with_evidence([seen]).with_evidence(failure.evidence) }
}

/// Nothing is blamed yet, so the suspects stay out of the summary and the remedy.
pub(super) fn unfinished(
    context: Context<'_>,
    failure: Finding,
    search: &Search,
    left: &[Override],
) -> Finding {
    let mut names: Vec<_> =
        left.iter().take(MOST_NAMED).map(|change| culprits::name(context, change)).collect();
    if left.len() > MOST_NAMED {
        names.push(format!("and {} more", left.len() - MOST_NAMED));
    }
    let learnt = format!(
        "it works on a copy with other settings; after {} launches these were still suspected: {}",
        search.launches,
        list(names)
    );
    let again = format!(
        "The search for the cause did not finish. Run the doctor again with --timeout {}.",
        context.facts.options.timeout.as_secs() * 4
    );
    let failure = failure.evidence("experiment", learnt);
    if is_vague(&failure) { failure.remedy(Scope::Diagnosis, again) } else { failure }
}

pub(super) fn ruled_out(context: Context<'_>, failure: Finding, remainder: &Remainder) -> Finding {
    let Remainder { ruled_out, quoted, alone } = remainder;
    let parts = [("the browser alone", &alone.browser), ("agent-browser alone", &alone.helper)];
    let parts = parts.into_iter().filter_map(|(part, result)| {
        let outcome = result.as_ref()?.as_ref().map_or_else(|error| denoise(error), |()| "it works".into());
        Some(Evidence::new(part, outcome))
    });
    let quotes = quoted
        .iter()
        .map(|setting| Evidence::new(&setting.source, format!("the error quotes {}", setting.name)));
    let failure =
        failure.with_evidence([what_was_tried(ruled_out)]).with_evidence(parts).with_evidence(quotes);
    if failure.code != Code::LaunchFailed {
        return failure;
    }
    let Some((place, advice)) = failing_part(context, remainder) else { return failure };
    let has_advice_of_hermes = failure.remedy != Code::LaunchFailed.page().remedy();
    let failure = Finding { summary: format!("{} {place}", failure.summary), ..failure };
    if has_advice_of_hermes { failure } else { failure.remedy(Scope::Diagnosis, advice) }
}

/// Where the fault is, and what to do about that.
fn failing_part(
    context: Context<'_>,
    Remainder { ruled_out, quoted, alone }: &Remainder,
) -> Option<(String, String)> {
    Some(match alone {
        PartsAlone { browser: Some(Err(said)), .. } => {
            let browser = list(context.setup.browser.launched.iter().map(|browser| browser.path.display()));
            let words = browser_error(said).map(|line| format!(" It says: {line}")).unwrap_or_default();
            (
                format!("The browser {browser} fails without Hermes too.{words}"),
                format!("Name another browser in {}, or update this one.", context.planner.browser_setting()),
            )
        }
        PartsAlone { helper: Some(Err(_)), .. } => (
            "The browser works by itself, and agent-browser cannot drive it, also without Hermes.".into(),
            "Try another version of agent-browser.".into(),
        ),
        _ if !quoted.is_empty() => {
            let names = list(quoted.iter().map(|setting| &setting.name));
            (
                format!("That may come from {names}, but no page loaded without it either."),
                format!("Check {names} first, and then run the doctor again."),
            )
        }
        PartsAlone { browser: Some(Ok(())), .. } if !ruled_out.is_empty() => (
            "The browser works by itself, so the fault is in how Hermes uses it.".into(),
            "Update Hermes. If that does not help, attach the output of --report to a bug report.".into(),
        ),
        _ => return None,
    })
}

fn what_was_tried(tried: &[Override]) -> Evidence {
    let settings = |is_kind: fn(&Source) -> bool| {
        let removed = tried.iter().filter(|change| matches!(change, Override::Remove(_)));
        removed.filter_map(Override::setting).filter(|setting| is_kind(&setting.source)).count()
    };
    let kinds = [
        (settings(Source::has_keys), "config key"),
        (settings(|source| !source.has_keys() && !source.is_restriction()), "variable"),
        (settings(Source::is_restriction), "restriction"),
    ];
    let mut parts: Vec<_> =
        kinds.iter().filter(|(number, _)| *number > 0).map(|(number, kind)| count(*number, kind)).collect();
    parts.extend(tried.iter().filter_map(|change| match change {
        Override::Hide(_) => Some("the home folder".to_owned()),
        Override::AddSwitch(NO_DEV_SHM) => Some("/dev/shm".into()),
        Override::AddSwitch(_) => Some("the sandbox".into()),
        _ => None,
    }));
    if parts.is_empty() {
        return Evidence::new(
            "ruled out",
            "nothing, because a launch without your settings came to no result",
        );
    }
    let programs = tried.iter().filter_map(|change| match change {
        Override::Browser(path) | Override::Helper(path) => Some(format!(", and with {}", path.display())),
        _ => None,
    });
    let detail = format!(
        "it also fails without {}{}; a second fault among these would not show yet",
        list(parts),
        programs.collect::<String>()
    );
    Evidence::new("ruled out", detail)
}
