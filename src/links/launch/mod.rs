//! Link 4: does Hermes's own managed path load a page and read it back?

mod drills;
mod failure;
mod remote;

pub(super) use self::drills::unsupported;
pub(super) use self::failure::{classify, denoise, users_page};
use super::Case;
use crate::catalog::Code;
use crate::doctor::Reach;
use crate::probe::launch::{Remote, Visit, switch};
use crate::report::{Evidence, Finding, Scope, Status};

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let launch = &case.chain.launch;
    let mut findings = launch.remote.as_ref().map(|remote| remote::judge(case, remote)).unwrap_or_default();
    match &launch.visit {
        Some(Ok(visit)) => findings.extend(visited(case, visit)),
        Some(Err(why)) => findings.push(
            Code::LaunchNotTried.unknown("No page was loaded.").brief("not tried").evidence("launch", why),
        ),
        None if case.chain.reach < Reach::Pages => findings.push(skipped()),
        None => {}
    }
    findings.extend(locked_profile(case));
    findings
}

pub(super) fn skipped() -> Finding {
    Code::LaunchSkipped.info("No page was loaded, because of --quick.").brief("not tried (--quick)")
}

fn visited(case: &Case<'_>, visit: &Visit) -> Vec<Finding> {
    let chain = case.chain;
    if let Err(miss) = &visit.loaded {
        let finding = failure::builtin(case, miss, visit);
        return vec![
            finding.settings(chain.route.chosen_by.iter().filter(|_| !chain.route.backend.is_local())),
        ];
    }
    let tool = if chain.route.exec_mode { "browser_exec" } else { "browser_navigate" };
    let is_fallback = matches!(&chain.launch.remote, Some(Remote::Cloud(cloud)) if cloud.release.is_none());
    let manner = match visit.sandboxed() {
        _ if is_fallback => ", on the local fallback",
        Some(true) => ", sandboxed",
        Some(false) => ", without Chromium's sandbox",
        None => "",
    };
    let brief = format!("loaded a page in {:.1} s{manner}", visit.elapsed.as_secs_f64());
    let command_line = (!visit.command_line.is_empty())
        .then(|| Evidence::new("browser command line", visit.command_line.join(" ")));
    let loaded = (Code::LaunchLoaded.pass(format!("Hermes {brief}.")).brief(brief))
        .evidence(tool, "a random marker came back from the doctor's page")
        .all(visit.product.iter().map(|product| Evidence::new("Browser.getVersion", product)))
        .all(command_line);

    let mut findings = vec![loaded];
    findings.extend(bare_helper(case, visit));
    findings.extend(visit.engine_fallback.iter().map(|note| {
        let finding = Code::LaunchEngineFallback
            .warn("Lightpanda failed, and Hermes loaded the page with Chrome instead.");
        finding.evidence(tool, denoise(note)).settings(&chain.route.chosen_by)
    }));
    findings.extend(proxy(case, visit));
    findings.extend(visit.users_page.iter().map(|outcome| users_page(case, outcome)));
    findings.extend(hardening(case, visit));
    findings
        .extend(case.facts.options.deep.then(|| drills::judge(case, &visit.drills)).into_iter().flatten());
    findings
}

fn bare_helper(case: &Case<'_>, visit: &Visit) -> Option<Finding> {
    let added = visit
        .helper_args
        .as_ref()
        .filter(|args| args.contains("--no-sandbox") && super::host::hermes_added_bypass(case))?;
    let finding = match (&case.chain.bare_helper, case.facts.system.helper_bypass(&case.chain.settings.env)) {
        (Some(Err(error)), _) => Code::LaunchBareHelper
            .info(
                "A bare agent-browser fails here. \
                 Hermes's launch works because Hermes adds --no-sandbox; nothing needs reinstalling.",
            )
            .evidence("agent-browser open", denoise(error)),
        (Some(Ok(())), _) => {
            Code::LaunchBareHelper.info("A bare agent-browser works too, without the flag that Hermes adds.")
        }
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

fn proxy(case: &Case<'_>, visit: &Visit) -> Option<Finding> {
    let (address, answer) = visit.proxy.as_ref()?;
    let setting = &case.chain.helper_options.proxy;
    let is_bypassed = switch(&visit.command_line, "--proxy-bypass-list=")
        .is_some_and(|hosts| hosts.split([',', ';']).any(|host| host == "*"));
    let finding = match answer {
        Ok(()) => Code::LaunchProxy
            .info(format!("The browser uses the proxy {address}, which accepts connections.")),
        Err(miss) => {
            let status =
                if is_bypassed || visit.users_page == Some(Ok(())) { Status::Warn } else { Status::Fail };
            (Code::LaunchProxyDead.with(
                status,
                format!("The browser's proxy {address} does not answer, so only local pages load."),
            ))
            .brief("its proxy is dead")
            .evidence(address, miss)
            .run(setting.as_ref().and_then(|setting| case.advice.unset(setting)))
        }
    };
    Some(finding.evidence("browser command line", format!("--proxy-server={address}")).settings(setting))
}

/// The doctor launches with a scratch profile, so it has to read the real one's lock.
fn locked_profile(case: &Case<'_>) -> Option<Finding> {
    let (holder, profile) =
        case.chain.profile_holder.as_ref().zip(case.chain.helper_options.profile.as_ref())?;
    let lock = case.chain.settings.env.expand_home(&profile.value).join("SingletonLock");
    let finding = Code::LaunchProfileLocked
        .fail("The browser's profile is locked by a Chromium on another machine or container.");
    let finding =
        finding.inferred().settings([profile]).evidence(lock.display(), format!("names the host {holder}"));
    case.chain.route.backend.is_local().then(|| finding.run([format!("rm {}", case.advice.path(&lock))]))
}

/// What a unit's hardening would do to a launch that worked without it.
fn hardening(case: &Case<'_>, visit: &Visit) -> Vec<Finding> {
    let service = case.facts.subject.service.as_ref().filter(|_| case.facts.options.preflight);
    let Some((service, sandboxed)) = service.zip(visit.sandboxed()) else { return Vec::new() };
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
