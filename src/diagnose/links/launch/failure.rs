//! Why a page did not load, going by the catalog's signatures and by experiments, and never by a single word.

use std::time::Duration;

use super::{not_tried, sandbox};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::diagnose::hermes_words::{self, denoise};
use crate::diagnose::links::browser;
use crate::facts::{ARGS_VARIABLE, PageLoad, Setting, Setup, Source, StepError, unloadable_library};
use crate::report::{Action, Class, Code, Evidence, Finding, Scope, recognise};

/// The finding for a failed load on any route. `source` is who reported it.
pub fn classify(context: Context<'_>, error: &StepError, elapsed: Duration, source: &str) -> Finding {
    let (said, seconds) = (denoise(&error.to_string()), elapsed.as_secs_f64().round());
    let finding = match (error, recognise(&said)) {
        (StepError::TimedOut, _) => Code::LaunchTimedOut
            .unknown(format!("The browser did not respond within {seconds} s. The doctor's time ran out, and Hermes would wait longer."))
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
    let finding = with_cause(context, error, page_load);
    if finding.code == Code::LaunchRealProfile
        && let Some(said) = page_load.notes.browser_log.as_deref().and_then(hermes_words::browser_error)
    {
        return in_browser_s_words(finding, &said);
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
        finding.led_by(&said, setup)
    } else {
        finding
    }
}

/// Hermes does not read what this browser prints, and only guesses why it ended.
fn in_browser_s_words(finding: Finding, said: &str) -> Finding {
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

fn with_cause(context: Context<'_>, error: &StepError, page_load: &PageLoad) -> Finding {
    let Setup { route, settings, browser, .. } = context.setup;
    let finding = if page_load.missed_start_limit {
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
    match (finding.code, &page_load.works_without) {
        (_, Some(directive)) if matches!(directive.source, Source::Unit { .. } | Source::Process) => {
            restricted(context, finding, directive)
        }
        (Code::LaunchNoSandbox, _) => sandbox::explain(context, finding.evidence),
        (Code::LaunchNoDisplay, _) => no_display(context, finding),
        (Code::LaunchSocketPath | Code::LaunchTempFolder, _) => finding
            .settings(&settings.env.temp_variable().and_then(|name| settings.variable(name)))
            .with_actions([context.planner.use_usual_temp_folder()]),
        (Code::LaunchEngineArguments | Code::LaunchEngineFallback, _) => {
            let back_to_chromium =
                route.chosen_by.as_ref().and_then(|setting| context.planner.remove(setting));
            engine(finding, page_load).settings(&route.chosen_by).with_actions(back_to_chromium)
        }
        (Code::LaunchRealProfile, _) => {
            let switch_off = context.planner.set_browser_key("use_real_profile", false, Class::Unsafe);
            let finding = match hermes_words::advice(&error.to_string()) {
                Some(_) => finding.remedy(Scope::Config, "Turn browser.use_real_profile off."),
                None => finding,
            };
            finding.settings(&route.chosen_by).with_actions([switch_off])
        }
        (Code::BrowserMissing, _) => match &browser.launched {
            // Older helpers know fewer layouts of a download than the doctor does.
            Some(found) => browser::unseen_by_helper(context, &found.path).with_evidence(finding.evidence),
            None => browser::missed_by_launch(context, finding),
        },
        (_, Some(setting)) => caused_by(context, finding, setting),
        (_, None) => with_suspects(context.setup, finding, &error.to_string()),
    }
}

pub(super) fn headed_settings(setup: &Setup) -> Vec<Setting> {
    let in_config = setup.settings.browser("headed").filter(|_| setup.settings.is_on(&["browser", "headed"]));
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

fn experiment(setting: &Setting) -> Evidence {
    Evidence::new("experiment", format!("the page loads without {}", setting.name))
}

fn restricted(context: Context<'_>, failure: Finding, directive: &Setting) -> Finding {
    let name = &directive.name;
    let (remedy, action) = if name == "RestrictNamespaces" {
        // A second line adds to the first.
        let line = "RestrictNamespaces=user pid net";
        (
            format!("Allow only the namespaces that Chromium's sandbox needs, with {line}."),
            context.planner.drop_in(line.into()),
        )
    } else {
        (format!("Take {name}= off the service, or raise it."), context.planner.remove(directive))
    };
    Code::LaunchServiceHardening
        .fail(format!("{name}= stops the browser from starting."))
        .brief(format!("{name}= stops the browser"))
        .settings([directive])
        .with_evidence([experiment(directive)])
        .with_evidence(failure.evidence)
        .remedy(Scope::Service, remedy)
        .with_actions(action)
}

/// A failure that an experiment has tied to one setting.
fn caused_by(context: Context<'_>, failure: Finding, setting: &Setting) -> Finding {
    let name = &setting.name;
    let pieces: Vec<_> = setting.value.split(',').map(str::trim).collect();
    // A piece that is no switch is the rest of the value before it.
    let is_split = |at: usize| {
        !pieces[at].starts_with('-') || pieces.get(at + 1).is_some_and(|next| !next.starts_with('-'))
    };
    let split: Vec<_> =
        (0..pieces.len()).filter(|&at| name == ARGS_VARIABLE && is_split(at)).map(|at| pieces[at]).collect();
    let (summary, remedy, action) = if !split.is_empty() {
        (
            format!(
                "agent-browser splits {name} at every comma, so a switch with a comma in its value stops the browser."
            ),
            format!("Take the switches that have a comma in their value out of {name}."),
            Some(without_switches(context, setting, |switch| split.contains(&switch))),
        )
    } else if name == ARGS_VARIABLE {
        let removal = without_switches(context, setting, |switch| switch != "--no-sandbox");
        (
            format!("A switch in {name} stops the browser."),
            format!("Correct or remove the switches in {name}."),
            Some(removal),
        )
    } else {
        (
            format!("The page does not load because of {name}."),
            format!("Correct or remove {name} ({}).", setting.source),
            context.planner.remove(setting),
        )
    };
    Code::LaunchBadSetting
        .fail(summary)
        .brief(format!("{name} stops the browser"))
        .settings([setting])
        .with_evidence([experiment(setting)])
        .with_evidence(failure.evidence)
        .remedy(Scope::Config, remedy)
        .with_actions(action)
}

/// Names what could be behind a failure: the route, the browser, the restrictions, and settings that the error quotes.
fn with_suspects(setup: &Setup, finding: Finding, error: &str) -> Finding {
    let keys = setup.settings.keys(&["browser"]).into_iter().filter_map(|key| setup.settings.browser(&key));
    let names =
        setup.settings.env.texts().map(|(name, _)| name).filter(|name| name.starts_with("AGENT_BROWSER_"));
    let candidates = keys.chain(names.filter_map(|name| setup.settings.variable(name)));
    let quoted: Vec<_> =
        candidates.filter(|setting| setting.value.len() > 5 && error.contains(&setting.value)).collect();
    let is_local = setup.route.kind().is_local();
    let browser = setup.browser.launched.iter().filter(|_| is_local);
    finding
        .settings(&quoted)
        .settings(setup.route.chosen_by.iter().filter(|_| !is_local))
        .settings(setup.restrictions.rules.iter().map(|(_, setting)| setting))
        .with_evidence(browser.map(|browser| Evidence::new("browser", browser.path.display())))
}
