//! Link 4: does Hermes's own path load a page and read it back?

mod abilities;
pub mod drills;
pub mod failure;
mod holders;
pub mod proxy;
mod sandbox;

use std::fmt::Display;

use crate::diagnose::context::Context;
use crate::diagnose::hermes_words::denoise;
use crate::diagnose::links::{paths, routes};
use crate::diagnose::page;
use crate::facts::{BrowserSource, Depth, List, PageLoad, Remote, Setup, Shortage};
use crate::report::{Code, Evidence, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let mut findings = routes::remote(context);
    match &context.setup.launch.page_load {
        Some(Ok(page_load)) => match &page_load.loaded {
            Ok(()) => findings.extend(after_load(context, page_load)),
            // The folder that cannot be written is named below.
            Err(_) if paths::stopped_launch(context.setup) => {}
            Err(error) => findings.push(failure::of_builtin(context, error, page_load)),
        },
        Some(Err(reason)) => findings.push(not_tried(&reason.source, &reason.why)),
        None if context.setup.route.backend.placement().is_some() => {}
        None if context.setup.depth < Depth::Pages => findings.push(skipped()),
        None => {}
    }
    findings.extend(from_inventory(context));
    findings
}

/// What would stop the launch once an earlier link is fixed, so that one report names every fault.
pub(super) fn predict(context: Context<'_>) -> Vec<Finding> {
    let Setup { route, browser, settings, .. } = context.setup;
    if route.kind().browser != BrowserSource::Checked || !route.is_observed {
        return Vec::new();
    }
    let lacks_display = browser.needs_display_variable
        && ["DISPLAY", "WAYLAND_DISPLAY"].iter().all(|name| settings.env.get(name).is_none());
    let no_display = (lacks_display && !failure::headed_settings(context.setup).is_empty()).then(|| {
        failure::no_display(
            context,
            Code::LaunchNoDisplay.fail("Headed mode is on, but there is no display."),
        )
    });
    let predicted = no_display.into_iter().chain(sandbox::predict(context)).map(Finding::inferred);
    predicted.chain(from_inventory(context)).collect()
}

pub(super) fn skipped() -> Finding {
    Code::LaunchSkipped.info("No page was loaded, because of --quick.").brief("not tried (--quick)")
}

pub(super) fn not_tried(source: impl Display, why: impl Display) -> Finding {
    Code::LaunchNotTried.unknown("No page was loaded.").brief("not tried").evidence(source, why)
}

/// The parts of the real launch that the doctor's own cannot have.
pub(super) fn from_inventory(context: Context<'_>) -> Vec<Finding> {
    let restrictions = &context.setup.restrictions;
    let mut findings = paths::launch(context);
    findings.extend(holders::judge(context));
    findings.extend(restrictions.untested.iter().map(|directive| {
        let summary =
            format!("{}= can stop the browser, and the doctor could not launch under it.", directive.name);
        Code::LaunchServiceHardening.warn(summary).inferred().settings([directive])
    }));
    findings.extend(restrictions.shortages.iter().map(|shortage| short_of(context, shortage)));
    findings
}

fn short_of(context: Context<'_>, Shortage { directive, limit, used, is_fatal }: &Shortage) -> Finding {
    let status = if *is_fatal { Status::Fail } else { Status::Warn };
    let is_containers = context.facts.system.is_app_container() && context.instance.service.is_none();
    let (name, owner) = match (is_containers, *directive) {
        (true, "TasksMax") => ("--pids-limit".into(), "container"),
        (true, _) => ("--memory".into(), "container"),
        (false, _) => (format!("{directive}="), "service"),
    };
    Code::LaunchResources
        .with(status, format!("{name} leaves too little for a browser."))
        .inferred()
        .evidence("control group", format!("{} is {limit}, and {used} is in use", name.trim_end_matches('=')))
        .remedy(Scope::Service, format!("Raise {name} for the {owner}."))
        .with_actions(context.planner.drop_in(format!("{directive}=infinity")))
}

fn after_load(context: Context<'_>, page_load: &PageLoad) -> Vec<Finding> {
    let route = &context.setup.route;
    let mut findings = vec![loaded(context.setup, page_load)];
    findings.extend(sandbox::bare_helper(context, page_load));
    findings.extend(page_load.notes.engine_fallback.iter().map(|note| {
        let finding = Code::LaunchEngineFallback
            .warn("Lightpanda failed, and Hermes loaded the page with Chrome instead.");
        finding.evidence(route.tool(), denoise(note)).settings(&route.chosen_by)
    }));
    findings.extend(page_load.notes.signed_out.iter().map(|reason| {
        Code::LaunchRealProfile
            .warn("Hermes could not use your profile, and loaded the page in a fresh browser without your logins.")
            .brief("without your logins")
            .evidence(route.tool(), reason)
            .settings(&route.chosen_by)
            .with_advice_from_error(reason, context.setup)
    }));
    if page_load.notes.policy_lists_sites && page_load.visits.is_empty() {
        let summary = "A plugin or a hook refuses some sites, and the doctor's page is one. Could not tell which sites it allows.";
        let finding = Code::LaunchBlockedByHook
            .unknown(summary)
            .evidence("pre_tool_call hook", "refuses the test page and an ordinary site");
        findings.push(
            finding.remedy(Scope::Diagnosis, "Run the doctor with --url and a site that the hook allows."),
        );
    }
    findings.extend(allowed_sites(context, page_load));
    findings.extend(proxy::of_browser(context, page_load));
    findings.extend(of_tasks(context, page_load));
    findings
}

/// The doctor's page is let past the helper's list of sites, so its load must not hide that list.
fn allowed_sites(context: Context<'_>, page_load: &PageLoad) -> Option<Finding> {
    let setup = context.setup;
    let setting = setup.helper_options.allowed_domains.as_ref()?;
    if !setup.route.needs_helper() || !page_load.visits.is_empty() {
        return None;
    }
    let entries = setup.list_in_file(setting).unwrap_or_else(|| List::of(setting.value.split(',')));
    let name = &setting.name;
    let finding = if entries.pieces.iter().any(|entry| regex!(r"^(?:\*\.)?[\w.-]+$").is_match(entry.trim())) {
        Code::LaunchAllowedSites
            .warn(format!("The bot can open only the sites in {name}."))
            .brief("only listed sites")
    } else {
        Code::LaunchAllowedSites
            .fail(format!("The bot can open only the sites in {name}, and no entry there matches any site."))
            .brief("no site is allowed")
            .remedy(
                Scope::Config,
                format!(
                    "Write each entry as example.com or *.example.com. To allow every site, remove {name}."
                ),
            )
    };
    Some(finding.inferred().settings([setting]))
}

/// What came of the user's page and of the drills.
pub(super) fn of_tasks(context: Context<'_>, page_load: &PageLoad) -> Vec<Finding> {
    let mut findings: Vec<_> =
        page_load.visits.iter().flat_map(|visit| page::judge(context, visit)).collect();
    if context.setup.tasks.is_deep() {
        findings.extend(drills::judge(context, &page_load.drills));
        findings.extend(abilities::judge(context, &page_load.drills));
    }
    findings
}

fn loaded(setup: &Setup, page_load: &PageLoad) -> Finding {
    let is_fallback = matches!(&setup.launch.remote, Some(Remote::Cloud(cloud)) if cloud.release.is_none());
    if let Some(profile) = &setup.proved_by {
        return Code::LaunchLoaded
            .pass(format!(
                "Hermes loaded a page for the profile {profile}, which has the same browser settings."
            ))
            .inferred()
            .brief(format!("loaded a page for the profile {profile}"))
            .evidence("settings", "they differ only in what has no bearing on the browser");
    }
    let sandbox = match page_load.sandboxed() {
        Some(true) => ", sandboxed",
        Some(false) => ", without Chromium's sandbox",
        None => "",
    };
    let manner = if is_fallback { ", on the local fallback" } else { sandbox };
    let brief = format!("loaded a page in {:.1} s{manner}", page_load.elapsed.as_secs_f64());
    let command_line = Some(page_load.command_line.join(" ")).filter(|line| !line.is_empty());
    Code::LaunchLoaded
        .pass(format!("Hermes {brief}."))
        .brief(brief)
        .evidence(setup.route.tool(), "a page opened, and could be read")
        .with_evidence(
            page_load.notes.refused.iter().map(|what| Evidence::new("the doctor", format!("refused {what}"))),
        )
        .with_evidence(page_load.product.iter().map(|product| Evidence::new("Browser.getVersion", product)))
        .with_evidence(command_line.map(|line| Evidence::new("browser command line", line)))
}
