//! Link 4: does Hermes's own managed path load a page and read it back?

mod drills;
mod failure;
mod remote;

use super::Context;
use crate::facts::{Depth, PageLoad, Remote, switch};
use crate::report::{Code, Evidence, Finding, Scope, Status};

pub(super) use self::drills::unsupported;
pub(super) use self::failure::{classify, denoise, users_page};

pub(super) fn judge(context: &Context<'_>) -> Vec<Finding> {
    let launch = &context.setup.launch;
    let mut findings =
        launch.remote.as_ref().map(|remote| remote::judge(context, remote)).unwrap_or_default();
    match &launch.page_load {
        Some(Ok(page_load)) => findings.extend(visited(context, page_load)),
        Some(Err(why)) => findings.push(
            Code::LaunchNotTried.unknown("No page was loaded.").brief("not tried").evidence("launch", why),
        ),
        None if context.setup.depth < Depth::Pages => findings.push(skipped()),
        None => {}
    }
    findings.extend(locked_profile(context));
    findings
}

pub(super) fn skipped() -> Finding {
    Code::LaunchSkipped.info("No page was loaded, because of --quick.").brief("not tried (--quick)")
}

fn visited(context: &Context<'_>, page_load: &PageLoad) -> Vec<Finding> {
    let setup = context.setup;
    if let Err(error) = &page_load.loaded {
        let finding = failure::builtin(context, error, page_load);
        return vec![
            finding.settings(setup.route.chosen_by.iter().filter(|_| !setup.route.backend.is_local())),
        ];
    }
    let tool = if setup.route.exec_mode { "browser_exec" } else { "browser_navigate" };
    let is_fallback = matches!(&setup.launch.remote, Some(Remote::Cloud(cloud)) if cloud.release.is_none());
    let manner = match page_load.sandboxed() {
        _ if is_fallback => ", on the local fallback",
        Some(true) => ", sandboxed",
        Some(false) => ", without Chromium's sandbox",
        None => "",
    };
    let brief = format!("loaded a page in {:.1} s{manner}", page_load.elapsed.as_secs_f64());
    let command_line = (!page_load.command_line.is_empty())
        .then(|| Evidence::new("browser command line", page_load.command_line.join(" ")));
    let loaded = (Code::LaunchLoaded.pass(format!("Hermes {brief}.")).brief(brief))
        .evidence(tool, "a random marker came back from the doctor's page")
        .with_evidence(page_load.product.iter().map(|product| Evidence::new("Browser.getVersion", product)))
        .with_evidence(command_line);

    let mut findings = vec![loaded];
    findings.extend(bare_helper(context, page_load));
    findings.extend(page_load.engine_fallback.iter().map(|note| {
        let finding = Code::LaunchEngineFallback
            .warn("Lightpanda failed, and Hermes loaded the page with Chrome instead.");
        finding.evidence(tool, denoise(note)).settings(&setup.route.chosen_by)
    }));
    findings.extend(proxy(context, page_load));
    findings.extend(page_load.users_page.iter().map(|outcome| users_page(context, outcome)));
    findings.extend(hardening(context, page_load));
    findings.extend(
        context.facts.options.deep.then(|| drills::judge(context, &page_load.drills)).into_iter().flatten(),
    );
    findings
}

fn bare_helper(context: &Context<'_>, page_load: &PageLoad) -> Option<Finding> {
    let added = page_load
        .helper_args
        .as_ref()
        .filter(|args| args.contains("--no-sandbox") && super::host::hermes_added_bypass(context))?;
    let finding =
        match (&context.setup.bare_helper, context.facts.system.helper_bypass(&context.setup.settings.env)) {
            (Some(Err(error)), _) => Code::LaunchBareHelper
                .info(
                    "A bare agent-browser fails here. \
                 Hermes's launch works because Hermes adds --no-sandbox; nothing needs reinstalling.",
                )
                .evidence("agent-browser open", denoise(error)),
            (Some(Ok(())), _) => Code::LaunchBareHelper
                .info("A bare agent-browser works too, without the flag that Hermes adds."),
            (None, reason) => Code::LaunchBareHelper
                .info(format!(
                    "A bare agent-browser launches the same way: \
                 it adds --no-sandbox by itself for {}.",
                    reason?
                ))
                .inferred(),
        };
    Some(finding.evidence("Hermes adds", format!("AGENT_BROWSER_ARGS={added}")))
}

fn proxy(context: &Context<'_>, page_load: &PageLoad) -> Option<Finding> {
    let (address, answer) = page_load.proxy.as_ref()?;
    let setting = &context.setup.helper_options.proxy;
    let is_bypassed = switch(&page_load.command_line, "--proxy-bypass-list=")
        .is_some_and(|hosts| hosts.split([',', ';']).any(|host| host == "*"));
    let finding = match answer {
        Ok(()) => Code::LaunchProxy
            .info(format!("The browser uses the proxy {address}, which accepts connections.")),
        Err(error) => {
            let status =
                if is_bypassed || page_load.users_page == Some(Ok(())) { Status::Warn } else { Status::Fail };
            (Code::LaunchProxyDead.with(
                status,
                format!("The browser's proxy {address} does not answer, so only local pages load."),
            ))
            .brief("its proxy is dead")
            .evidence(address, error)
            .with_commands(setting.as_ref().and_then(|setting| context.advice.unset(setting)))
        }
    };
    Some(finding.evidence("browser command line", format!("--proxy-server={address}")).settings(setting))
}

/// The doctor launches with a scratch profile, so it has to read the real one's lock.
fn locked_profile(context: &Context<'_>) -> Option<Finding> {
    let (holder, profile) =
        context.setup.profile_holder.as_ref().zip(context.setup.helper_options.profile.as_ref())?;
    let lock = context.setup.settings.env.expand_home(&profile.value).join("SingletonLock");
    let finding = Code::LaunchProfileLocked
        .fail("The browser's profile is locked by a Chromium on another machine or container.");
    let finding =
        finding.inferred().settings([profile]).evidence(lock.display(), format!("names the host {holder}"));
    context
        .setup
        .route
        .backend
        .is_local()
        .then(|| finding.with_commands([format!("rm {}", context.advice.path(&lock))]))
}

/// What a unit's hardening would do to a launch that worked without it.
fn hardening(context: &Context<'_>, page_load: &PageLoad) -> Vec<Finding> {
    let service = context.facts.target.service.as_ref().filter(|_| context.facts.options.preflight);
    let Some((service, sandboxed)) = service.zip(page_load.sandboxed()) else { return Vec::new() };
    let namespaces = service.namespace_restriction().filter(|_| sandboxed).map(|directive| {
        (Code::LaunchServiceHardening
            .fail(format!("{} forbids the namespaces that Chromium's sandbox needs.", service.name())))
        .brief("the unit forbids Chromium's sandbox")
        .settings([directive])
        .remedy(Scope::Service, "Allow just those in a drop-in: RestrictNamespaces=user pid net.")
    });
    let filters = service
        .directive("SystemCallFilter")
        .filter(|_| sandboxed)
        .into_iter()
        .chain(service.directive("MemoryDenyWriteExecute"));
    let doubts = filters.map(|directive| {
        let summary =
            format!("{}= often stops Chromium, and the doctor could not launch under it.", directive.name);
        Code::LaunchServiceHardening.warn(summary).settings([directive])
    });
    namespaces.into_iter().chain(doubts).map(Finding::inferred).collect()
}
