//! Link 3: is a browser found, by Hermes and by the helper, and can it execute here?

use std::path::Path;

use super::Case;
use super::helper::{downloads_on_first_use, state, unrecognised};
use crate::catalog::Code;
use crate::hermes::answers::Generation;
use crate::hermes::browser::{Browser, OVERRIDE};
use crate::hermes::route::Backend;
use crate::host::executable::{Confinement, Executable, Fault};
use crate::host::{files, packages};
use crate::probe::launch::Remote;
use crate::report::{Evidence, Finding, Scope, Status};

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let chain = case.chain;
    let finding = match (&chain.route.backend, &chain.launch.remote) {
        (_, Some(Remote::Cdp(Ok(endpoint)))) => {
            let product = &endpoint.product;
            Code::BrowserRemote
                .pass(format!("The CDP endpoint is {product}."))
                .brief(product)
                .evidence("Browser.getVersion", product)
        }
        (backend, _) if !backend.is_local() => {
            Code::BrowserRemote.info("This route needs no local browser.").brief("none needed here")
        }
        _ if chain.generation() == Generation::Unknown => {
            unrecognised(case, Code::BrowserReady, Code::BrowserUnchecked, "browser")
        }
        (Backend::Lightpanda, _) if chain.browser.launched.is_none() => Code::BrowserMissing
            .fail("The engine is Lightpanda, and Lightpanda is not installed.")
            .settings(&chain.route.chosen_by)
            .remedy(Scope::Package, "Install Lightpanda on PATH, or go back to Chromium:")
            .run(chain.route.chosen_by.as_ref().and_then(|setting| case.advice.unset(setting))),
        _ => local(case, &chain.browser).inferred_if(chain.answers.is_err()),
    };
    let confined = chain
        .browser
        .launched
        .as_ref()
        .filter(|_| chain.route.backend.is_local())
        .and_then(|browser| confinement(case, browser));
    [finding].into_iter().chain(confined).collect()
}

fn local(case: &Case<'_>, browser: &Browser) -> Finding {
    let finding = match &browser.launched {
        Some(launched) if launched.fault.is_some() => {
            let finding = broken(case, launched, browser.named_by.is_some()).settings(&browser.named_by);
            // A missing library is mended where it is; a bad file is best stepped around.
            match browser
                .spares
                .first()
                .filter(|_| finding.fails() && finding.code != Code::BrowserMissingLibrary)
            {
                Some(spare) => point_at(case, finding, spare),
                None => finding,
            }
        }
        Some(launched) if browser.hermes_finds => {
            let name = product(launched);
            let folder = launched
                .path
                .ancestors()
                .skip(1)
                .find(|folder| !files::name(folder).starts_with("chrom"))
                .unwrap_or(&launched.path);
            let place = if launched.path.parent() == Some(folder) {
                format!("at {}", launched.path.display())
            } else {
                format!("in {}", folder.display())
            };
            Code::BrowserReady
                .pass(format!("{name} runs."))
                .brief(format!("{name} {place}"))
                .settings(&browser.named_by)
        }
        Some(launched) => point_at(case, unseen(case, &launched.path), &launched.path),
        None => absent(case, browser),
    };
    finding.all(both_answers(case, browser))
}

/// `Chromium 156`
fn product(browser: &Executable) -> String {
    let Some((version, number)) = browser.version.as_deref().zip(browser.version_number()) else {
        return "The browser".into();
    };
    let name = version
        .split(number)
        .next()
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .unwrap_or(files::name(&browser.path));
    format!("{name} {}", number.split('.').next().unwrap_or(number))
}

fn both_answers(case: &Case<'_>, browser: &Browser) -> Vec<Evidence> {
    let hermes = match &browser.seen_by_hermes {
        Some(path) if browser.hermes_finds => format!("finds {}", path.display()),
        _ if browser.hermes_finds => "is satisfied".into(),
        _ => "finds no browser".into(),
    };
    let launches = match &browser.launched {
        Some(launched) if launched.fault.is_none() => {
            format!("{}: {}", launched.path.display(), state(launched))
        }
        Some(launched) => launched.path.display().to_string(),
        None if browser.lacks_which => {
            "nothing; it searches PATH with `which`, which is not installed".into()
        }
        None => "nothing".into(),
    };
    let launcher = if case.chain.generation().has_package_manager() {
        "Hermes would launch"
    } else {
        "agent-browser would launch"
    };
    let spares =
        browser.spares.iter().map(|spare| Evidence::new(spare.display().to_string(), "also installed"));
    [Evidence::new("Hermes's check", hermes), Evidence::new(launcher, launches)]
        .into_iter()
        .chain(spares)
        .collect()
}

fn point_at(case: &Case<'_>, finding: Finding, browser: &Path) -> Finding {
    let setting =
        if case.advice.generation == Generation::Launcher { "browser.executable_path" } else { OVERRIDE };
    finding
        .remedy(Scope::Config, format!("Name the browser that is installed, with {setting}."))
        .run([case.advice.name_browser(browser)])
}

fn unseen(case: &Case<'_>, path: &Path) -> Finding {
    let ignored = case
        .chain
        .settings
        .browser("executable_path")
        .filter(|_| case.advice.generation != Generation::Launcher);
    let why = match &ignored {
        Some(_) => "this Hermes does not read browser.executable_path",
        None if case.advice.generation.has_package_manager() => {
            "this Hermes counts only its own Chromium, or one that is named"
        }
        None => "Hermes does not look there",
    };
    (Code::BrowserUnseenByHermes.fail(format!("A browser is installed at {}, but {why}.", path.display())))
        .brief("installed where Hermes does not look")
        .settings(&ignored)
}

pub(super) fn unseen_by_helper(case: &Case<'_>, program: &Path) -> Finding {
    let summary = format!("Hermes accepts {}, and agent-browser does not find it.", program.display());
    point_at(case, Code::BrowserUnseenByHelper.fail(summary), program)
}

fn absent(case: &Case<'_>, browser: &Browser) -> Finding {
    let install = || [case.advice.install_browser()];
    let outdated = case.chain.answers.as_ref().ok().and_then(|answers| answers.outdated.get("chromium"));
    let is_docker = case.facts.system.containers.iter().any(|container| container.hermes_bypasses);
    let seen = browser.seen_by_hermes.as_ref().filter(|_| browser.hermes_finds);
    let finding = match (seen, outdated, browser.spares.first()) {
        _ if downloads_on_first_use(case) && !is_docker => {
            return Code::BrowserNeedsDownload
                .unknown("Hermes has no Chromium, and would download one on first use.")
                .run(install());
        }
        (_, Some(found), _) => {
            let finding = Code::BrowserOutdated.fail(
                "The installed Chromium no longer matches this release's pin, \
                 so Hermes counts it as missing.",
            );
            return finding
                .brief("installed, but no longer the pinned build")
                .evidence("package store", found)
                .run(install());
        }
        (Some(folder), ..) if files::name(folder).contains("headless_shell") => Code::BrowserUnseenByHelper
            .fail("Hermes accepts Playwright's headless shell, and agent-browser cannot use it."),
        (Some(folder), ..)
            if files::name(folder).starts_with("chromium-") && files::name(folder) != "chromium-browser" =>
        {
            Code::BrowserIncomplete
                .fail(format!("{} satisfies Hermes's check, and holds no browser.", folder.display()))
                .brief(format!("{} is an unfinished download", files::name(folder)))
        }
        (Some(program), ..) => return unseen_by_helper(case, program),
        (None, _, Some(spare)) => unseen(case, spare),
        (None, ..) => {
            Code::BrowserMissing.fail("No Chromium or Chrome is installed.").brief("no browser is installed")
        }
    };
    match browser.spares.first() {
        Some(spare) => point_at(case, finding, spare),
        None => finding.run(install()),
    }
}

/// The finding for a browser whose file has a fault.
pub(super) fn broken(case: &Case<'_>, browser: &Executable, is_named: bool) -> Finding {
    let (advice, path) = (&case.advice, browser.path.display());
    let fault = browser.fault.clone().unwrap_or(Fault::Absent);
    let summary = format!("The browser at {path} {fault}.");
    let finding = match &fault {
        Fault::Absent | Fault::Dangling(_) if is_named => Code::BrowserBadOverride.fail(summary),
        Fault::MissingLibraries(libraries) => missing_libraries(case, summary, libraries),
        Fault::NotExecutable(file) => Code::BrowserCannotRun
            .fail(summary)
            .remedy(Scope::File, "Make it executable.")
            .run([advice.to_change(file, &format!("chmod a+rx {}", advice.path(file)))]),
        Fault::Failed(_) if browser.timed_out() => {
            // Some builds ignore --version and open a window; the launch settles it.
            let status = if case.chain.launch.visit().is_some() { Status::Info } else { Status::Unknown };
            Code::BrowserUnchecked.with(status, summary)
        }
        Fault::Incomplete(_) => Code::BrowserIncomplete.fail(summary).run([advice.install_browser()]),
        Fault::WrongCpu(_) => Code::BrowserWrongCpu.fail(summary).run([advice.install_browser()]),
        _ => Code::BrowserCannotRun.fail(summary).run([advice.install_browser()]),
    };
    finding.evidence(path, state(browser))
}

pub(super) fn missing_libraries(case: &Case<'_>, summary: String, libraries: &[String]) -> Finding {
    let supplier = |library: &String| {
        let packages = packages::suppliers(library).map(|[debian, fedora, arch]| {
            format!("Debian and Ubuntu: {debian}; Fedora: {fedora}; Arch: {arch}")
        });
        Evidence::new(
            library,
            packages.unwrap_or_else(|| "search your distribution's packages for this file".into()),
        )
    };
    (Code::BrowserMissingLibrary.fail(summary).brief(format!("needs {}", super::finding::list(libraries))))
        .all(libraries.iter().map(supplier))
        .run(case.advice.install_libraries(libraries))
}

fn confinement(case: &Case<'_>, browser: &Executable) -> Option<Finding> {
    let kind = match browser.confinement? {
        Confinement::Snap => "snap",
        Confinement::Flatpak => "Flatpak",
    };
    let status = if case.chain.launch.visit().is_some_and(|visit| visit.loaded.is_err()) {
        Status::Warn
    } else {
        Status::Info
    };
    let summary = format!("The browser is a {kind}, with a /tmp of its own and no access to hidden folders.");
    Some(
        Code::BrowserConfined
            .with(status, summary)
            .evidence(browser.path.display(), format!("leads to {}", browser.binary.display())),
    )
}
