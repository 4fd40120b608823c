//! Why a page did not load, going by the catalog's signatures and never by a single word.

use std::time::Duration;

use crate::diagnose::host::SANDBOX_COST;
use crate::diagnose::{Context, browser};
use crate::facts::{
    APPARMOR_SWITCH, ARGS_VARIABLE, PageLoad, StepError, UserNamespaces, own_arguments, unloadable_library,
};
use crate::report::{Code, Evidence, Finding, Scope, Status, recognise};

/// A healthy launch on a busy machine can take this long, so a shorter wait proves nothing.
const FAIR_WAIT: Duration = Duration::from_secs(10);
const NOISE: [&str; 5] =
    ["dbus/", "cpufreq", "Hint: try --args", "(also tried parsing stderr)", "Chrome stderr"];

/// An error without the lines that Chromium and the helper print whatever is wrong.
pub(in crate::diagnose) fn denoise(error: &str) -> String {
    let lines = error
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.contains(noise)));
    lines.collect::<Vec<_>>().join("\n")
}

/// The finding for a failed load on any route. `source` is who said so.
pub(in crate::diagnose) fn classify(
    context: &Context<'_>,
    error: &StepError,
    elapsed: Duration,
    source: &str,
) -> Finding {
    let said = denoise(&error.to_string());
    let finding = match (error, recognise(&said)) {
        (StepError::TimedOut, _) | (_, Some(Code::LaunchTimedOut)) => {
            let status = if elapsed >= FAIR_WAIT { Status::Fail } else { Status::Unknown };
            let seconds = elapsed.as_secs_f64().round();
            let finding =
                Code::LaunchTimedOut.with(status, format!("The browser did not respond within {seconds} s."));
            finding.brief(format!("timed out after {seconds} s"))
        }
        (StepError::Unsupported(_), _) => Code::LaunchNotTried.unknown("No page was loaded."),
        (_, Some(Code::BrowserMissingLibrary)) => {
            let library = unloadable_library(&said).unwrap_or_default().to_owned();
            browser::missing_libraries(
                context,
                format!("The browser needs {library}, which cannot be found."),
                &[library],
            )
        }
        (_, Some(Code::HelperNeedsDownload)) => {
            Code::HelperNeedsDownload.unknown("A program would first have to be downloaded.")
        }
        (_, Some(code)) => code.fail(format!("The page did not load. {}.", code.page().title)),
        (_, None) => {
            Code::LaunchFailed.fail("The page did not load, with an error that the doctor does not know.")
        }
    };
    finding.evidence(source, said)
}

/// Adds what is known of the built-in route's settings to the finding.
pub(super) fn builtin(context: &Context<'_>, error: &StepError, page_load: &PageLoad) -> Finding {
    let (setup, advice) = (context.setup, &context.advice);
    let finding = classify(
        context,
        error,
        page_load.elapsed,
        if setup.route.exec_mode { "browser_exec" } else { "browser_navigate" },
    );
    match finding.code {
        Code::LaunchNoSandbox => no_sandbox(context, finding),
        Code::LaunchNoDisplay => {
            let headed =
                setup.settings.browser("headed").filter(|_| setup.settings.is_on(&["browser", "headed"]));
            let causes: Vec<_> = headed.iter().chain(&setup.helper_options.headed).collect();
            finding
                .settings(causes.iter().copied())
                .with_commands(causes.into_iter().filter_map(|setting| advice.unset(setting)))
        }
        Code::LaunchSocketPath | Code::LaunchTempFolder => finding
            .settings(&setup.settings.variable("TMPDIR"))
            .with_commands([advice.set_variable("TMPDIR", "/tmp")]),
        Code::LaunchEngineArguments | Code::LaunchEngineFallback => {
            let finding = match page_load.helper_args.as_ref().filter(|args| !args.is_empty()) {
                Some(args) => Code::LaunchEngineArguments
                    .fail("Lightpanda is given Chromium's switches, which agent-browser refuses.")
                    .with_evidence(finding.evidence)
                    .evidence(ARGS_VARIABLE, args),
                None => finding,
            };
            finding.settings(&setup.route.chosen_by)
        }
        Code::BrowserMissing => match &setup.browser.launched {
            // Older helpers know fewer layouts of a download than the doctor does.
            Some(found) => browser::unseen_by_helper(context, &found.path).with_evidence(finding.evidence),
            None => finding.with_commands([advice.install_browser()]),
        },
        Code::LaunchTimedOut | Code::LaunchFailed => {
            let browser = setup.browser.launched.iter().filter(|_| setup.route.backend.is_local());
            finding.with_evidence(
                browser.map(|browser| Evidence::new("browser", browser.path.display().to_string())),
            )
        }
        _ => finding,
    }
}

fn no_sandbox(context: &Context<'_>, finding: Finding) -> Finding {
    let (system, settings) = (&context.facts.system, &context.setup.settings);
    let own = own_arguments(settings);
    let mut conditions = Vec::new();
    if let UserNamespaces::Denied(step) = &system.user_namespaces {
        conditions.push(Evidence::new("user namespace test", step));
    }
    conditions.extend(system.apparmor_restricts_userns.then(|| Evidence::new(APPARMOR_SWITCH, "1")));

    let finding =
        match own.filter(|_| system.hermes_bypasses() && context.advice.generation.uses_agent_browser()) {
            Some(setting) => Code::LaunchBypassSuppressed
                .fail(format!(
                    "{} is set, which stops Hermes from adding --no-sandbox, \
                     and Chromium's sandbox cannot work here.",
                    setting.name
                ))
                .brief(format!("{} turns the sandbox bypass off", setting.name))
                .settings([&setting])
                .with_evidence(finding.evidence),
            None => Finding {
                summary: "Chromium's sandbox cannot work here without user namespaces, \
                          and nothing adds --no-sandbox."
                    .into(),
                ..finding
            },
        };
    let keep = if system.apparmor_restricts_userns {
        "hermes-browser apparmor-profile"
    } else {
        "hermes-browser explain launch.no-sandbox"
    };
    let remedy =
        format!("Run this one browser with --no-sandbox. {SANDBOX_COST} To keep it instead, see `{keep}`.");
    finding
        .with_evidence(conditions)
        .remedy(Scope::Config, remedy)
        .with_commands([context.advice.drop_sandbox()])
}

/// The outcome of `--url`.
pub(in crate::diagnose) fn users_page(context: &Context<'_>, outcome: &Result<(), StepError>) -> Finding {
    let url = context.facts.options.url.as_deref().unwrap_or_default();
    let Err(error) = outcome else {
        return Code::LaunchUrlLoaded
            .pass(format!("{url} loaded."))
            .brief("--url loaded")
            .evidence("--url", url);
    };
    let said = denoise(&error.to_string());
    let about_pages = [Code::LaunchUrlBlocked, Code::LaunchUrlDns, Code::LaunchUrlTls, Code::LaunchProxyDead];
    let code = recognise(&said).filter(|code| about_pages.contains(code)).unwrap_or(Code::LaunchUrlFailed);
    let finding = code.fail(format!("{url} did not load. {}.", code.page().title)).evidence("--url", said);
    finding.settings(
        context.setup.helper_options.proxy.iter().filter(|_| context.setup.route.backend.is_local()),
    )
}
