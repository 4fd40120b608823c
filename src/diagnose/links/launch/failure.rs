//! Why a page did not load, going by the catalog's signatures, and never by a single word.

use std::time::Duration;

use super::{not_tried, sandbox};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::diagnose::hermes_words::{self, denoise};
use crate::diagnose::links::browser;
use crate::facts::{ARGS_VARIABLE, Hang, PageLoad, Setting, Setup, StepError, unloadable_library};
use crate::report::{Action, Class, Code, Evidence, Finding, Scope, recognise};

/// The finding for a failed load on any route. `source` is who reported it.
pub fn classify(context: Context<'_>, error: &StepError, elapsed: Duration, source: &str) -> Finding {
    let (said, seconds) = (denoise(&error.to_string()), elapsed.as_secs_f64().round());
    let finding = match (error, recognise(&said)) {
        (StepError::TimedOut, _) => Code::LaunchTimedOut
            .unknown(format!("The browser did not respond within {seconds} s. The doctor stopped waiting, and Hermes would wait longer."))
            .brief(format!("no answer after {seconds} s")),
        (StepError::Unsupported(_), _) => return not_tried(source, said),
        (StepError::RefusedByPolicy(_), _) => {
            let plugins = context.setup.settings.node(&["plugins", "enabled"]);
            Code::LaunchBlockedByHook
                .fail("A plugin or a shell hook refuses every call of the browser tools.")
                .with_evidence(plugins.map(|(node, source)| Evidence::new(source, format!("plugins.enabled: [{}]", list(node.texts())))))
        }
        (_, Some(Code::BrowserMissingLibrary)) => {
            let library = unloadable_library(&said).unwrap_or_default().to_owned();
            browser::missing_libraries(context, format!("The browser needs {library}, which cannot be found."), &[library])
        }
        (_, Some(Code::HelperNeedsDownload)) => Code::HelperNeedsDownload.unknown("A program would first have to be downloaded."),
        (_, Some(code)) if code.page().defers_to_hermes => code.fail(format!("{}. {}", code.page().title, hermes_words::quote(&said))),
        (_, Some(code)) => code.fail(format!("The page did not load. {}.", code.page().title)),
        (_, None) => Code::LaunchFailed.fail(format!("The page did not load. {}", hermes_words::quote(&said))),
    };
    finding.evidence(source, said)
}

/// Adds what is known of the built-in route's settings to the finding.
pub(super) fn of_builtin(context: Context<'_>, error: &StepError, page_load: &PageLoad) -> Finding {
    let (setup, said) = (context.setup, error.to_string());
    let finding = with_settings(context, error, page_load);
    if finding.code == Code::LaunchRealProfile
        && let Some(said) = page_load.notes.browser_log.as_deref().and_then(hermes_words::browser_error)
    {
        return with_browser_error(finding, &said);
    }
    if let Some(refusal) = page_load.notes.refused.first()
        && [Code::LaunchFailed, Code::LaunchBlockedByHook].contains(&finding.code)
    {
        return not_tried("the doctor", format!("refused {refusal}, which may be the cause"))
            .with_evidence(finding.evidence);
    }
    let is_missing = [Code::BrowserMissing, Code::BrowserNeedsDownload].contains(&finding.code);
    let lacks_own_advice = is_missing && !setup.generation.is_known;
    if finding.code.page().defers_to_hermes || lacks_own_advice {
        finding.with_advice_from_error(&said, setup)
    } else {
        finding
    }
}

/// Hermes does not read what this browser prints, and only guesses why it ended.
fn with_browser_error(finding: Finding, said: &str) -> Finding {
    let remedy = match recognise(said) {
        Some(Code::LaunchNoSandbox) => {
            "Hermes never turns the sandbox off for your own browser. Run Hermes as a user for whom the sandbox works, \
             and not as root. Or turn browser.use_real_profile off."
        }
        _ => "Correct what the browser complains of, or turn browser.use_real_profile off.",
    };
    let summary = format!("{}. The browser says: {said}", finding.code.page().title);
    let evidence = [vec![Evidence::new("the browser", said)], finding.evidence].concat();
    Finding { summary, evidence, ..finding }.map_remedy(|_| remedy.to_owned())
}

fn with_settings(context: Context<'_>, error: &StepError, page_load: &PageLoad) -> Finding {
    let Setup { route, settings, browser, .. } = context.setup;
    let finding = if page_load.hang == Some(Hang::AtStart) {
        let limit = context.setup.generation.browser_start_limit.as_secs();
        Code::LaunchTimedOut
            .fail(format!(
                "The browser did not respond within {limit} s, which is all the time that it gets to start."
            ))
            .brief(format!("timed out after {limit} s"))
            .evidence(route.tool(), "the browser never opened its debugging port")
    } else {
        classify(context, error, page_load.elapsed, route.tool())
    };
    match finding.code {
        Code::LaunchNoSandbox => sandbox::explain(context, finding.evidence),
        Code::LaunchNoDisplay => no_display(context, finding),
        Code::LaunchSocketPath | Code::LaunchTempFolder => finding
            .settings(&settings.env.temp_variable().and_then(|name| settings.variable(name)))
            .with_actions([context.planner.use_usual_temp_folder()]),
        Code::LaunchEngineArguments | Code::LaunchEngineFallback => {
            let back_to_chromium =
                route.chosen_by.as_ref().and_then(|setting| context.planner.remove(setting));
            engine(finding, page_load).settings(&route.chosen_by).with_actions(back_to_chromium)
        }
        Code::LaunchRealProfile => {
            let switch_off = context.planner.set_browser_key("use_real_profile", false, Class::Unsafe);
            let finding = match hermes_words::advice(&error.to_string()) {
                Some(_) => finding.remedy(Scope::Config, "Turn browser.use_real_profile off."),
                None => finding,
            };
            finding.settings(&route.chosen_by).with_actions([switch_off])
        }
        Code::BrowserMissing => match &browser.launched {
            // Older helpers know fewer layouts of a download than the doctor does.
            Some(found) => browser::unseen_by_helper(context, &found.path).with_evidence(finding.evidence),
            None => browser::missed_by_launch(context, finding),
        },
        _ if route.kind().is_local() => finding.with_evidence(
            browser.launched.iter().map(|browser| Evidence::new("browser", browser.path.display())),
        ),
        _ => finding.settings(&route.chosen_by),
    }
}

pub(super) fn headed_settings(setup: &Setup) -> Vec<Setting> {
    let in_config =
        if setup.settings.is_on(&["browser", "headed"]) { setup.settings.browser("headed") } else { None };
    in_config.into_iter().chain(setup.helper_options.headed.clone()).collect()
}

pub(super) fn no_display(context: Context<'_>, finding: Finding) -> Finding {
    let causes = headed_settings(context.setup);
    finding
        .settings(&causes)
        .with_actions(causes.iter().filter_map(|setting| context.planner.remove(setting)))
}

/// Keeps the switches of `setting` that are not `is_bad`.
pub(super) fn without_switches(
    context: Context<'_>,
    setting: &Setting,
    is_bad: impl Fn(&str) -> bool,
) -> Action {
    let kept: Vec<_> = context
        .setup
        .settings
        .as_written(setting)
        .split([',', '\n'])
        .map(str::trim)
        .filter(|switch| !is_bad(switch))
        .map(str::to_owned)
        .collect();
    let removal =
        context.planner.remove(setting).filter(|action| kept.is_empty() && action.class != Class::Manual);
    removal.unwrap_or_else(|| context.planner.set_switches(kept, Class::Unsafe))
}

fn engine(finding: Finding, page_load: &PageLoad) -> Finding {
    let Some(args) = page_load.notes.helper_args.as_ref().filter(|args| !args.is_empty()) else {
        return finding;
    };
    Code::LaunchEngineArguments
        .fail("Lightpanda is given Chromium's switches, which agent-browser refuses.")
        .with_evidence(finding.evidence)
        .evidence(ARGS_VARIABLE, args)
}
