//! Why a page did not load, going by the catalog's signatures and never by a single word.

use std::time::Duration;

use crate::catalog::{self, Code};
use crate::hermes::helper;
use crate::host::executable::unloadable_library;
use crate::host::os::UserNamespaces;
use crate::host::system::APPARMOR_SWITCH;
use crate::links::host::SANDBOX_COST;
use crate::links::{Case, browser};
use crate::probe::Miss;
use crate::probe::launch::Visit;
use crate::report::{Evidence, Finding, Scope, Status};

/// A healthy launch on a busy machine can take this long, so a shorter wait proves nothing.
const FAIR_WAIT: Duration = Duration::from_secs(10);
const NOISE: [&str; 5] =
    ["dbus/", "cpufreq", "Hint: try --args", "(also tried parsing stderr)", "Chrome stderr"];

/// An error without the lines that Chromium and the helper print whatever is wrong.
pub(in crate::links) fn denoise(error: &str) -> String {
    let lines = error
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.contains(noise)));
    lines.collect::<Vec<_>>().join("\n")
}

/// The finding for a failed load on any route. `source` is who said so.
pub(in crate::links) fn classify(case: &Case<'_>, miss: &Miss, elapsed: Duration, source: &str) -> Finding {
    let said = denoise(&miss.to_string());
    let finding = match (miss, catalog::recognise(&said)) {
        (Miss::TimedOut, _) | (_, Some(Code::LaunchTimedOut)) => {
            let status = if elapsed >= FAIR_WAIT { Status::Fail } else { Status::Unknown };
            let seconds = elapsed.as_secs_f64().round();
            let finding =
                Code::LaunchTimedOut.with(status, format!("The browser did not respond within {seconds} s."));
            finding.brief(format!("timed out after {seconds} s"))
        }
        (Miss::Unsupported(_), _) => Code::LaunchNotTried.unknown("No page was loaded."),
        (_, Some(Code::BrowserMissingLibrary)) => {
            let library = unloadable_library(&said).unwrap_or_default().to_owned();
            browser::missing_libraries(
                case,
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
pub(super) fn builtin(case: &Case<'_>, miss: &Miss, visit: &Visit) -> Finding {
    let (chain, advice) = (case.chain, &case.advice);
    let finding = classify(
        case,
        miss,
        visit.elapsed,
        if chain.route.exec_mode { "browser_exec" } else { "browser_navigate" },
    );
    match finding.code {
        Code::LaunchNoSandbox => no_sandbox(case, finding),
        Code::LaunchNoDisplay => {
            let headed =
                chain.settings.browser("headed").filter(|_| chain.settings.is_on(&["browser", "headed"]));
            let causes: Vec<_> = headed.iter().chain(&chain.helper_options.headed).collect();
            finding
                .settings(causes.iter().copied())
                .run(causes.into_iter().filter_map(|setting| advice.unset(setting)))
        }
        Code::LaunchSocketPath | Code::LaunchTempFolder => {
            finding.settings(&chain.settings.variable("TMPDIR")).run([advice.set_variable("TMPDIR", "/tmp")])
        }
        Code::LaunchEngineArguments | Code::LaunchEngineFallback => {
            let finding = match visit.helper_args.as_ref().filter(|args| !args.is_empty()) {
                Some(args) => Code::LaunchEngineArguments
                    .fail("Lightpanda is given Chromium's switches, which agent-browser refuses.")
                    .all(finding.evidence)
                    .evidence(helper::ARGS, args),
                None => finding,
            };
            finding.settings(&chain.route.chosen_by)
        }
        Code::BrowserMissing => match &chain.browser.launched {
            // Older helpers know fewer layouts of a download than the doctor does.
            Some(found) => browser::unseen_by_helper(case, &found.path).all(finding.evidence),
            None => finding.run([advice.install_browser()]),
        },
        Code::LaunchTimedOut | Code::LaunchFailed => {
            let browser = chain.browser.launched.iter().filter(|_| chain.route.backend.is_local());
            finding.all(browser.map(|browser| Evidence::new("browser", browser.path.display().to_string())))
        }
        _ => finding,
    }
}

fn no_sandbox(case: &Case<'_>, finding: Finding) -> Finding {
    let (system, settings) = (&case.facts.system, &case.chain.settings);
    let own = helper::own_arguments(settings);
    let mut conditions = Vec::new();
    if let UserNamespaces::Denied(step) = &system.user_namespaces {
        conditions.push(Evidence::new("user namespace test", step));
    }
    conditions.extend(system.apparmor_restricts_userns.then(|| Evidence::new(APPARMOR_SWITCH, "1")));

    let finding =
        match own.filter(|_| system.hermes_bypasses() && case.advice.generation.uses_agent_browser()) {
            Some(setting) => Code::LaunchBypassSuppressed
                .fail(format!(
                    "{} is set, which stops Hermes from adding --no-sandbox, \
                     and Chromium's sandbox cannot work here.",
                    setting.name
                ))
                .brief(format!("{} turns the sandbox bypass off", setting.name))
                .settings([&setting])
                .all(finding.evidence),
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
    finding.all(conditions).remedy(Scope::Config, remedy).run([case.advice.drop_sandbox()])
}

/// The outcome of `--url`.
pub(in crate::links) fn users_page(case: &Case<'_>, outcome: &Result<(), Miss>) -> Finding {
    let url = case.facts.options.url.as_deref().unwrap_or_default();
    let Err(miss) = outcome else {
        return Code::LaunchUrlLoaded
            .pass(format!("{url} loaded."))
            .brief("--url loaded")
            .evidence("--url", url);
    };
    let said = denoise(&miss.to_string());
    let about_pages = [Code::LaunchUrlBlocked, Code::LaunchUrlDns, Code::LaunchUrlTls, Code::LaunchProxyDead];
    let code =
        catalog::recognise(&said).filter(|code| about_pages.contains(code)).unwrap_or(Code::LaunchUrlFailed);
    let finding = code.fail(format!("{url} did not load. {}.", code.page().title)).evidence("--url", said);
    finding.settings(case.chain.helper_options.proxy.iter().filter(|_| case.chain.route.backend.is_local()))
}
