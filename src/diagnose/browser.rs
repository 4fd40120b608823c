//! Link 3: is a browser found, by Hermes and by the helper, and can it execute here?

use std::path::Path;

use super::Context;
use super::helper::{downloads_on_first_use, state, unrecognised};
use crate::facts::{
    BROWSER_VARIABLE, Backend, Browser, Confinement, Executable, Generation, ProgramFault, Remote,
};
use crate::remedy::packages;
use crate::report::{Code, Evidence, Finding, Scope, Status};
use crate::sys::files;

pub(super) fn judge(context: &Context<'_>) -> Vec<Finding> {
    let setup = context.setup;
    let finding = match (&setup.route.backend, &setup.launch.remote) {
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
        _ if setup.generation() == Generation::Unknown => {
            unrecognised(context, Code::BrowserReady, Code::BrowserUnchecked, "browser")
        }
        (Backend::Lightpanda, _) if setup.browser.launched.is_none() => Code::BrowserMissing
            .fail("The engine is Lightpanda, and Lightpanda is not installed.")
            .settings(&setup.route.chosen_by)
            .remedy(Scope::Package, "Install Lightpanda on PATH, or go back to Chromium:")
            .with_commands(setup.route.chosen_by.as_ref().and_then(|setting| context.advice.unset(setting))),
        _ => local(context, &setup.browser).inferred_if(setup.answers.is_err()),
    };
    let confined = setup
        .browser
        .launched
        .as_ref()
        .filter(|_| setup.route.backend.is_local())
        .and_then(|browser| confinement(context, browser));
    [finding].into_iter().chain(confined).collect()
}

fn local(context: &Context<'_>, browser: &Browser) -> Finding {
    let finding = match &browser.launched {
        Some(launched) if launched.fault.is_some() => {
            let finding = broken(context, launched, browser.named_by.is_some()).settings(&browser.named_by);
            // A missing library is mended where it is; a bad file is best stepped around.
            match browser
                .spares
                .first()
                .filter(|_| finding.fails() && finding.code != Code::BrowserMissingLibrary)
            {
                Some(spare) => point_at(context, finding, spare),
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
        Some(launched) => point_at(context, unseen(context, &launched.path), &launched.path),
        None => absent(context, browser),
    };
    finding.with_evidence(both_answers(context, browser))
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

fn both_answers(context: &Context<'_>, browser: &Browser) -> Vec<Evidence> {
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
    let launcher = if context.setup.generation().has_package_manager() {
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

fn point_at(context: &Context<'_>, finding: Finding, browser: &Path) -> Finding {
    let setting = if context.advice.generation == Generation::Launcher {
        "browser.executable_path"
    } else {
        BROWSER_VARIABLE
    };
    finding
        .remedy(Scope::Config, format!("Name the browser that is installed, with {setting}."))
        .with_commands([context.advice.name_browser(browser)])
}

fn unseen(context: &Context<'_>, path: &Path) -> Finding {
    let ignored = context
        .setup
        .settings
        .browser("executable_path")
        .filter(|_| context.advice.generation != Generation::Launcher);
    let why = match &ignored {
        Some(_) => "this Hermes does not read browser.executable_path",
        None if context.advice.generation.has_package_manager() => {
            "this Hermes counts only its own Chromium, or one that is named"
        }
        None => "Hermes does not look there",
    };
    (Code::BrowserUnseenByHermes.fail(format!("A browser is installed at {}, but {why}.", path.display())))
        .brief("installed where Hermes does not look")
        .settings(&ignored)
}

pub(super) fn unseen_by_helper(context: &Context<'_>, program: &Path) -> Finding {
    let summary = format!("Hermes accepts {}, and agent-browser does not find it.", program.display());
    point_at(context, Code::BrowserUnseenByHelper.fail(summary), program)
}

fn absent(context: &Context<'_>, browser: &Browser) -> Finding {
    let install = || [context.advice.install_browser()];
    let outdated = context.setup.answers.as_ref().ok().and_then(|answers| answers.outdated.get("chromium"));
    let is_docker = context.facts.system.containers.iter().any(|container| container.hermes_bypasses);
    let seen = browser.seen_by_hermes.as_ref().filter(|_| browser.hermes_finds);
    let finding = match (seen, outdated, browser.spares.first()) {
        _ if downloads_on_first_use(context) && !is_docker => {
            return Code::BrowserNeedsDownload
                .unknown("Hermes has no Chromium, and would download one on first use.")
                .with_commands(install());
        }
        (_, Some(found), _) => {
            let finding = Code::BrowserOutdated.fail(
                "The installed Chromium no longer matches this release's pin, \
                 so Hermes counts it as missing.",
            );
            return finding
                .brief("installed, but no longer the pinned build")
                .evidence("package store", found)
                .with_commands(install());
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
        (Some(program), ..) => return unseen_by_helper(context, program),
        (None, _, Some(spare)) => unseen(context, spare),
        (None, ..) => {
            Code::BrowserMissing.fail("No Chromium or Chrome is installed.").brief("no browser is installed")
        }
    };
    match browser.spares.first() {
        Some(spare) => point_at(context, finding, spare),
        None => finding.with_commands(install()),
    }
}

/// The finding for a browser whose file has a fault.
pub(super) fn broken(context: &Context<'_>, browser: &Executable, is_named: bool) -> Finding {
    let (advice, path) = (&context.advice, browser.path.display());
    let fault = browser.fault.clone().unwrap_or(ProgramFault::Absent);
    let summary = format!("The browser at {path} {fault}.");
    let finding = match &fault {
        ProgramFault::Absent | ProgramFault::Dangling(_) if is_named => {
            Code::BrowserBadOverride.fail(summary)
        }
        ProgramFault::MissingLibraries(libraries) => missing_libraries(context, summary, libraries),
        ProgramFault::NotExecutable(file) => Code::BrowserCannotRun
            .fail(summary)
            .remedy(Scope::File, "Make it executable.")
            .with_commands([advice.to_change(file, &format!("chmod a+rx {}", advice.path(file)))]),
        ProgramFault::Failed(_) if browser.timed_out() => {
            // Some builds ignore --version and open a window; the launch settles it.
            let status =
                if context.setup.launch.page_load().is_some() { Status::Info } else { Status::Unknown };
            Code::BrowserUnchecked.with(status, summary)
        }
        ProgramFault::Incomplete(_) => {
            Code::BrowserIncomplete.fail(summary).with_commands([advice.install_browser()])
        }
        ProgramFault::WrongCpu(_) => {
            Code::BrowserWrongCpu.fail(summary).with_commands([advice.install_browser()])
        }
        _ => Code::BrowserCannotRun.fail(summary).with_commands([advice.install_browser()]),
    };
    finding.evidence(path, state(browser))
}

pub(super) fn missing_libraries(context: &Context<'_>, summary: String, libraries: &[String]) -> Finding {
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
        .with_evidence(libraries.iter().map(supplier))
        .with_commands(context.advice.install_libraries(libraries))
}

fn confinement(context: &Context<'_>, browser: &Executable) -> Option<Finding> {
    let kind = match browser.confinement? {
        Confinement::Snap => "snap",
        Confinement::Flatpak => "Flatpak",
    };
    let status = if context.setup.launch.page_load().is_some_and(|page_load| page_load.loaded.is_err()) {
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
