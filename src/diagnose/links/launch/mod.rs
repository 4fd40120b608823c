//! Link 4: does Hermes's own path load a page and read it back?

pub mod drills;
pub mod failure;
mod sandbox;
pub mod users_page;

use std::fmt::Display;

use crate::diagnose::context::Context;
use crate::diagnose::hermes_words::denoise;
use crate::diagnose::links::{paths, routes};
use crate::facts::{
    BrowserSource, Depth, PageLoad, ProxyCheck, Remote, Setting, Setup, Shortage, switch_value,
};
use crate::report::{Action, Change, Class, Code, Evidence, Finding, Scope, Status};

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
fn from_inventory(context: Context<'_>) -> Vec<Finding> {
    let restrictions = &context.setup.restrictions;
    let mut findings = paths::launch(context);
    findings.extend(locked_profile(context));
    findings.extend(restrictions.untested.iter().map(|directive| {
        let summary =
            format!("{}= can stop the browser, and the doctor could not launch under it.", directive.name);
        Code::LaunchServiceHardening.warn(summary).inferred().settings([directive])
    }));
    findings.extend(restrictions.shortages.iter().map(|Shortage { directive, limit, used, is_fatal }| {
        Code::LaunchResources
            .with(
                if *is_fatal { Status::Fail } else { Status::Warn },
                format!("{directive}= leaves too little for a browser."),
            )
            .inferred()
            .evidence("control group", format!("{directive} is {limit}, and {used} is in use"))
            .remedy(Scope::Service, format!("Raise {directive}= for the service."))
            .with_actions(context.planner.drop_in(format!("{directive}=infinity")))
    }));
    findings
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
            .led_by(reason, context.setup)
    }));
    if page_load.notes.policy_lists_sites && page_load.users_page.is_none() {
        let summary = "A plugin or a hook refuses some sites, and the doctor's page is one. Could not tell which sites it allows.";
        let finding = Code::LaunchBlockedByHook
            .unknown(summary)
            .evidence("pre_tool_call hook", "refuses the test page and an ordinary site");
        findings.push(
            finding.remedy(Scope::Diagnosis, "Run the doctor with --url and a site that the hook allows."),
        );
    }
    findings.extend(proxy(context, page_load));
    findings.extend(page_load.users_page.iter().map(|page| users_page::judge(context, page)));
    if context.facts.options.deep && context.setup.has_extras {
        findings.extend(drills::judge(context, &page_load.drills));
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
    let manner = match page_load.sandboxed() {
        _ if is_fallback => ", on the local fallback",
        Some(true) => ", sandboxed",
        Some(false) => ", without Chromium's sandbox",
        None => "",
    };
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

fn proxy(context: Context<'_>, page_load: &PageLoad) -> Option<Finding> {
    let ProxyCheck { address, result } = page_load.proxy.as_ref()?;
    let in_switches = context.setup.switches().filter(|switches| switches.value.contains("--proxy-server"));
    let setting = in_switches.as_ref().or(context.setup.helper_options.proxy.as_ref());
    let finding = match result {
        Ok(()) => Code::LaunchProxy.info(format!("The browser uses the proxy {address}, which answers.")),
        Err(error) => {
            let bypass_list =
                switch_value(&page_load.command_line, "--proxy-bypass-list=").unwrap_or_default();
            let is_unused = bypass_list.split([',', ';']).any(|host| host == "*")
                || matches!(page_load.users_page, Some(Ok(_)));
            let removal = match &in_switches {
                Some(switches) => vec![failure::without_switches(context, switches, |switch| {
                    switch.starts_with("--proxy-server")
                })],
                None => setting.map(|setting| remove_proxy(context, setting)).unwrap_or_default(),
            };
            Code::LaunchProxyDead
                .with(
                    if is_unused { Status::Warn } else { Status::Fail },
                    format!("The browser's proxy {address} does not work, so only local pages load."),
                )
                .brief("its proxy does not work")
                .evidence(address, error)
                .with_actions(removal)
        }
    };
    Some(finding.settings(setting).evidence("browser command line", format!("--proxy-server={address}")))
}

/// One proxy is often named by several variables, and the helper would take the next.
fn remove_proxy(context: Context<'_>, setting: &Setting) -> Vec<Action> {
    let settings = &context.setup.settings;
    let names =
        settings.env.texts().map(|(name, _)| name).filter(|name| name.to_uppercase().ends_with("_PROXY"));
    let twins = names
        .filter_map(|name| settings.variable(name))
        .filter(|other| other.value == setting.value && other != setting);
    [setting.clone()]
        .into_iter()
        .chain(twins)
        .filter_map(|setting| context.planner.remove(&setting))
        .collect()
}

/// The doctor launches with a scratch profile, so it has to read the real one's lock.
fn locked_profile(context: Context<'_>) -> Option<Finding> {
    let lock = context.setup.profile_lock.as_ref().filter(|_| context.setup.route.kind().is_local())?;
    if let Some(pid) = lock.silent_pid {
        let end = context.planner.as_owner(Change::EndProcesses { pids: vec![pid] }, Class::Unsafe);
        let finding = Code::LaunchProfileLocked
            .fail(format!(
                "A browser that does not answer (pid {pid}) holds the profile, so Hermes refuses to use it."
            ))
            .inferred()
            .settings([&lock.profile])
            .evidence(
                lock.file.display(),
                format!("names pid {pid}, which has no DevTools port that answers"),
            )
            .remedy(Scope::Process, "Close that browser. Its open tabs are lost.");
        return Some(finding.with_actions([end]));
    }
    let removal = Change::RemoveFile { file: lock.file.display().to_string() };
    let finding = Code::LaunchProfileLocked
        .fail("The browser's profile is locked by a Chromium on another machine or container.")
        .inferred()
        .settings([&lock.profile])
        .evidence(lock.file.display(), format!("names the host {}", lock.host));
    Some(finding.with_actions([context.planner.as_owner(removal, Class::Unsafe)]))
}
