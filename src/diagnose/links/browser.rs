//! Link 3: is a browser found, by Hermes and by the helper, and can it execute here?

use std::path::Path;

use super::helper::{self, downloads_on_first_use, state};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{
    Browser, BrowserSource, Confinement, Endpoint, Executable, ProgramFault, Remote, Setup, UnreadableFolder,
    file_name,
};
use crate::proof::NoProof;
use crate::remedy::packages;
use crate::report::{Change, Class, Code, Evidence, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let setup = context.setup;
    let Setup { route, browser, .. } = setup;
    let finding = match (route.kind().browser, &setup.launch.remote) {
        (_, Some(Remote::Cdp(Ok(Endpoint { product, .. })))) => Code::BrowserRemote
            .pass(format!("The CDP endpoint is {product}."))
            .brief(product)
            .evidence("Browser.getVersion", product),
        (BrowserSource::Remote, _) => return vec![not_needed(context)],
        (BrowserSource::Desktop, _) if setup.offers_builtin() => {
            return vec![
                Code::BrowserRemote
                    .info(
                        "In real-profile mode Hermes starts your default browser, and needs none of its own.",
                    )
                    .brief("your default browser"),
            ];
        }
        _ if !setup.generation.is_known && browser.launched.is_none() => {
            helper::not_started(context, Code::BrowserUnchecked, "browser")
        }
        (BrowserSource::OtherEngine, _) if browser.launched.is_none() => Code::BrowserMissing
            .fail("The engine is Lightpanda, but Lightpanda is not installed.")
            .settings(&route.chosen_by)
            .remedy(Scope::Package, "Install Lightpanda on PATH. Or go back to Chromium.")
            .with_actions(route.chosen_by.as_ref().and_then(|setting| context.planner.remove(setting))),
        _ => local(context, browser).inferred_if(!setup.shows_programs()),
    };
    let confined = match &browser.launched {
        Some(launched) if route.kind().is_local() => confinement(context, launched),
        _ => None,
    };
    [finding].into_iter().chain(confined).chain(quarantine(context)).collect()
}

fn not_needed(context: Context<'_>) -> Finding {
    let Setup { route, browser, settings, answers, .. } = context.setup;
    if let Some(placement) = route.backend.placement() {
        let place = format!("in the {} sandbox", placement.backend);
        return Code::BrowserRemote
            .info(format!("The browser belongs {place}. None on this machine is used."))
            .brief(place);
    }
    let is_hybrid =
        answers.iter().flat_map(|answers| &answers.route).any(|route| route.uses_local_for_private);
    if route.backend.provider().is_none() || !is_hybrid || browser.hermes_finds {
        return Code::BrowserRemote.info("This route needs no local browser.").brief("none needed here");
    }
    // It is Hermes's default, and most who use a cloud never open a private address.
    let asked_for = settings.browser("auto_local_for_private_urls");
    Code::BrowserMissing
        .with(
            if asked_for.is_some() { Status::Warn } else { Status::Info },
            "Hermes opens private addresses, such as localhost, in a local Chromium, and has none. Public sites need none.",
        )
        .brief("none for private addresses")
        .settings(&asked_for)
        .evidence("Hermes's check", "finds no browser")
        .with_actions(context.planner.install_browser())
}

/// Adds the cause and the remedy to Hermes's own word that it has no browser.
pub(super) fn missed_by_launch(context: Context<'_>, finding: Finding) -> Finding {
    let browser = &context.setup.browser;
    if let Some(folder) = &browser.unreadable {
        return unreadable(context, folder).with_evidence(finding.evidence);
    }
    if !context.setup.generation.is_known && context.setup.settings.allows_lazy_installs() {
        return Code::BrowserNeedsDownload
            .unknown(
                "Hermes has no Chromium. It may download one on first use, which the doctor does not allow.",
            )
            .with_evidence(finding.evidence);
    }
    match browser.spares.first() {
        Some(spare) if !context.setup.generation.is_known => {
            point_at(context, finding.evidence(spare.display(), "is installed"), spare)
        }
        _ => finding.with_actions(context.planner.install_browser()),
    }
}

fn unreadable(context: Context<'_>, folder: &UnreadableFolder) -> Finding {
    let (closed, user) = (folder.closed.display(), &context.instance.account.name);
    let finding = Code::BrowserUnreadable
        .fail(format!("Hermes looks for its browser in {closed}, which {user} has no permission to read."))
        .brief(format!("{closed} cannot be read"))
        .settings(&folder.named_by)
        .evidence(&closed, format!("is owned by {}; permission denied", folder.owner));
    if let Ok(remedy) = context.planner.take_back(&folder.left_by_root) {
        return finding.with_remedy(remedy);
    }
    // The folder is not provably this user's, so it stays closed and Hermes gets another browser.
    if let Some(spare) = context.setup.browser.spares.first() {
        return point_at(context, finding, spare);
    }
    match &folder.named_by {
        Some(setting) => finding
            .remedy(
                Scope::Config,
                format!("Remove {}, so that Hermes looks in its usual places.", setting.name),
            )
            .with_actions(context.planner.remove(setting)),
        None => finding.with_actions(context.planner.install_browser()),
    }
}

fn local(context: Context<'_>, browser: &Browser) -> Finding {
    if let Some(folder) = &browser.unreadable {
        return unreadable(context, folder).with_evidence(both_answers(context, browser));
    }
    let finding = match &browser.launched {
        Some(launched) if launched.fault.is_some() => {
            let finding = broken(context, launched, browser.named_by.is_some()).settings(&browser.named_by);
            // A missing library or execute bit is fixed where it is. For a bad file, another browser is the smaller step.
            let is_mended_in_place = finding.code == Code::BrowserMissingLibrary
                || matches!(launched.fault, Some(ProgramFault::NotExecutable(_, Ok(_))));
            match browser.spares.first() {
                Some(spare) if finding.fails() && !is_mended_in_place => point_at(context, finding, spare),
                // Without the setting, Hermes uses a browser of its own, or a trial shows that it has none.
                _ if finding.code == Code::BrowserBadOverride => finding.with_actions(
                    browser.named_by.as_ref().and_then(|setting| context.planner.remove(setting)),
                ),
                _ => finding,
            }
        }
        Some(launched) if browser.hermes_finds => ready(context.setup, launched).settings(&browser.named_by),
        Some(launched) => point_at(context, unseen(context, &launched.path), &launched.path),
        None => absent(context, browser),
    };
    finding.with_evidence(both_answers(context, browser))
}

fn ready(setup: &Setup, browser: &Executable) -> Finding {
    let (name, path) = (product(browser), &browser.path);
    // A download's own folders say little, so the one that holds them is named.
    let folder =
        path.ancestors().skip(1).find(|folder| !file_name(folder).starts_with("chrom")).unwrap_or(path);
    let place = if path.parent() == Some(folder) {
        format!("at {}", path.display())
    } else {
        format!("in {}", folder.display())
    };
    let is_unproved = browser.is_only_read && !setup.launch.loaded();
    let summary = if is_unproved {
        format!("{name} is installed, and its file is whole.")
    } else {
        format!("{name} runs.")
    };
    Code::BrowserReady.pass(summary).inferred_if(is_unproved).brief(format!("{name} {place}"))
}

/// `Chromium 156`
fn product(browser: &Executable) -> String {
    let Some((version, number)) = browser.version.as_deref().zip(browser.version_number()) else {
        return file_name(&browser.path).to_owned();
    };
    let name = version
        .split(number)
        .next()
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .unwrap_or(file_name(&browser.path));
    format!("{name} {}", number.split('.').next().unwrap_or(number))
}

fn both_answers(context: Context<'_>, browser: &Browser) -> Vec<Evidence> {
    let hermes = match &browser.seen_by_hermes {
        Some(path) if browser.hermes_finds => format!("finds {}", path.display()),
        _ if browser.hermes_finds => "passes".into(),
        _ => "finds no browser".into(),
    };
    let launches = match &browser.launched {
        Some(launched) if launched.fault.is_none() => {
            format!("{}: {}", launched.path.display(), state(launched))
        }
        Some(launched) => launched.path.display().to_string(),
        None if browser.lacks_which => {
            "nothing, because it searches PATH with `which`, which is not installed".into()
        }
        None => "nothing".into(),
    };
    let who = if context.setup.generation.has_package_manager || !context.setup.generation.is_known {
        "Hermes would launch"
    } else {
        "agent-browser would launch"
    };
    let spares =
        browser.spares.iter().map(|spare| Evidence::new(spare.display().to_string(), "also installed"));
    [Evidence::new("Hermes's check", hermes), Evidence::new(who, launches)]
        .into_iter()
        .chain(spares)
        .collect()
}

fn point_at(context: Context<'_>, finding: Finding, browser: &Path) -> Finding {
    let remedy = format!("Name the browser that is installed, with {}.", context.planner.browser_setting());
    finding.remedy(Scope::Config, remedy).with_actions([context.planner.name_browser(browser)])
}

fn unseen(context: Context<'_>, path: &Path) -> Finding {
    let ignored = if context.setup.generation.configures_browser_in_yaml {
        None
    } else {
        context.setup.settings.browser("executable_path")
    };
    let why = match &ignored {
        Some(_) => "this Hermes does not read browser.executable_path",
        None if context.setup.generation.has_package_manager => {
            "this Hermes counts only its own Chromium, or one that is named"
        }
        None => "Hermes does not look there",
    };
    (Code::BrowserUnseenByHermes.fail(format!("A browser is installed at {}, but {why}.", path.display())))
        .brief("installed where Hermes does not look")
        .settings(&ignored)
}

pub(super) fn unseen_by_helper(context: Context<'_>, program: &Path) -> Finding {
    let summary = format!("Hermes accepts {}, but agent-browser does not find it.", program.display());
    point_at(context, Code::BrowserUnseenByHelper.fail(summary), program)
}

fn absent(context: Context<'_>, browser: &Browser) -> Finding {
    let install = context.planner.install_browser();
    let is_docker = context.facts.system.containers.iter().any(|container| container.hermes_bypasses);
    if downloads_on_first_use(context) && context.setup.can_install_browser() && !is_docker {
        return Code::BrowserNeedsDownload
            .unknown("Hermes has no Chromium, and would download one on first use.")
            .with_actions(install);
    }
    if let Some(found) =
        context.setup.answers.as_ref().ok().and_then(|answers| answers.outdated.get("chromium"))
    {
        return Code::BrowserOutdated
            .fail("The installed Chromium is not the version that this Hermes requires, so Hermes treats it as missing.")
            .brief("installed, but not the required version")
            .evidence("package store", found)
            .with_actions(install);
    }
    let spare = browser.spares.first().or(context.facts.target.caller.browser.as_ref());
    let seen = if browser.hermes_finds { browser.seen_by_hermes.as_ref() } else { None };
    let finding = match seen.map(|seen| (seen, file_name(seen))) {
        Some((_, name)) if name.contains("headless_shell") => Code::BrowserUnseenByHelper
            .fail("Hermes accepts Playwright's headless shell, but agent-browser cannot use it."),
        Some((folder, name)) if name.starts_with("chromium-") && name != "chromium-browser" => {
            match spare.filter(|spare| spare.starts_with(folder)) {
                Some(program) => return unseen_by_helper(context, program),
                None => Code::BrowserIncomplete
                    .fail(format!(
                        "Hermes accepts the folder {}, but there is no browser in it.",
                        folder.display()
                    ))
                    .brief(format!("{name} is an unfinished download")),
            }
        }
        Some((program, _)) => return unseen_by_helper(context, program),
        None => match spare {
            Some(spare) => unseen(context, spare),
            None => Code::BrowserMissing
                .fail("No Chromium or Chrome is installed.")
                .brief("no browser is installed"),
        },
    };
    match spare {
        Some(spare) => point_at(context, finding, spare),
        None => finding.with_actions(install),
    }
}

/// The finding for a browser whose file has a fault.
pub(super) fn broken(context: Context<'_>, browser: &Executable, is_named: bool) -> Finding {
    let (planner, path) = (context.planner, browser.path.display());
    let fault = browser.fault.clone().unwrap_or(ProgramFault::Absent);
    let summary = format!("The browser at {path} {fault}.");
    let finding = match &fault {
        ProgramFault::Absent | ProgramFault::Dangling(_) if is_named => {
            Code::BrowserBadOverride.fail(summary)
        }
        ProgramFault::MissingLibraries(libraries) => missing_libraries(context, summary, libraries),
        ProgramFault::NotExecutable(_, proof) => match planner.make_executable(proof) {
            Ok(remedy) => Code::BrowserCannotRun.fail(summary).with_remedy(remedy),
            Err(NoProof::NotProgram) if is_named => Code::BrowserBadOverride.fail(summary),
            Err(why) => Code::BrowserCannotRun
                .fail(summary)
                .remedy(
                    Scope::Package,
                    format!("Install another browser. The file's mode stays as it is, because {why}."),
                )
                .with_actions(planner.install_browser()),
        },
        ProgramFault::Noexec(_) => {
            Code::BrowserCannotRun.fail(summary).remedy(Scope::File, helper::NOEXEC_REMEDY)
        }
        // Some builds ignore --version and open a window. The launch tells more.
        ProgramFault::Unchecked(_) if context.setup.launch.error().is_some() => {
            Code::BrowserUnchecked.info(summary)
        }
        ProgramFault::Unchecked(_) => Code::BrowserUnchecked.unknown(summary),
        ProgramFault::Incomplete(_) => {
            Code::BrowserIncomplete.fail(summary).with_actions(planner.install_browser())
        }
        ProgramFault::WrongCpu(_) | ProgramFault::WrongSystem(_) => {
            Code::BrowserWrongCpu.fail(summary).with_actions(planner.install_browser())
        }
        ProgramFault::NeedsNewerLibrary(_) => Code::BrowserCannotRun.fail(summary).remedy(
            Scope::Package,
            "Use a browser that is built for this system, such as the system's own Chromium package.",
        ),
        ProgramFault::Failed(_) => Code::BrowserCannotRun
            .fail(summary)
            .remedy(Scope::Diagnosis, "Correct what the browser complains of, or use another browser."),
        _ => Code::BrowserCannotRun.fail(summary).with_actions(planner.install_browser()),
    };
    let has_escape = browser.path.to_string_lossy().contains(char::is_control);
    let hint = has_escape.then(|| {
        Evidence::new(
            "the path",
            r"has a control character; between double quotes, \t and its like are escapes",
        )
    });
    finding.evidence(path, state(browser)).with_evidence(hint)
}

pub(super) fn missing_libraries(context: Context<'_>, summary: String, libraries: &[String]) -> Finding {
    let supplier = |library: &String| {
        let packages = packages::suppliers(library).map(|[debian, fedora, arch]| {
            format!("Debian and Ubuntu: {debian}; Fedora: {fedora}; Arch: {arch}")
        });
        Evidence::new(
            library,
            packages.unwrap_or_else(|| "search your distribution's packages for this file".into()),
        )
    };
    (Code::BrowserMissingLibrary.fail(summary).brief(format!("needs {}", list(libraries))))
        .with_evidence(libraries.iter().map(supplier))
        .with_actions(context.planner.install_libraries(libraries))
}

/// A loaded page shows that macOS has let the browser run.
fn quarantine(context: Context<'_>) -> Option<Finding> {
    let Setup { route, browser, launch, .. } = context.setup;
    let download = browser.launched.as_ref()?.quarantine.as_ref()?;
    if !route.kind().is_local() || launch.loaded() {
        return None;
    }
    let status = if launch.error().is_some() { Status::Fail } else { Status::Warn };
    let approval = Change::ClearQuarantine { file: download.display().to_string() };
    let finding = Code::BrowserQuarantined
        .with(
            status,
            format!("macOS keeps {} in quarantine, and may refuse to start it.", download.display()),
        )
        .brief("in quarantine")
        .inferred()
        .evidence(download.display(), "has com.apple.quarantine, and was never approved");
    Some(finding.with_actions([context.planner.as_owner(approval, Class::Unsafe)]))
}

fn confinement(context: Context<'_>, browser: &Executable) -> Option<Finding> {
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
