//! Beside the chain: root, containers and user namespaces, and what they cost.

use super::Case;
use super::finding::list;
use crate::catalog::Code;
use crate::hermes::helper;
use crate::hermes::route::Backend;
use crate::host::os::UserNamespaces;
use crate::host::system::APPARMOR_SWITCH;
use crate::probe::launch::Visit;
use crate::report::{Evidence, Finding, Scope};

pub(super) const SANDBOX_COST: &str =
    "Without the sandbox, a page that exploits the browser gets this user's rights.";

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let chain = case.chain;
    let observed = chain.launch.visit().and_then(Visit::sandboxed);
    let expected = chain.wants_builtin()
        && chain.route.backend == Backend::Chromium
        && (hermes_added_bypass(case) || helper_adds(case));
    let is_unsandboxed = observed.map_or(expected, |sandboxed| !sandboxed);

    let mut causes: Vec<_> = [root(case), container(case), apparmor(case)].into_iter().flatten().collect();
    let needless =
        needlessly_dropped(case, causes.iter().any(|(_, drops)| *drops)).filter(|_| observed == Some(false));
    // One warning says that the sandbox is off; the other conditions are information.
    let culprit = causes.iter_mut().find(|(_, drops)| *drops && is_unsandboxed && needless.is_none());
    if let Some((finding, _)) = culprit {
        let warning = finding.code.warn(&finding.summary).inferred_if(observed.is_none());
        *finding = warning.all(finding.evidence.clone()).evidence("cost", SANDBOX_COST);
    }
    let conditions = causes.into_iter().map(|(finding, _)| finding);
    account(case).into_iter().chain(conditions).chain(needless).chain(user_namespaces(case)).collect()
}

/// Whether Hermes's rule applies and no variable cancels it.
pub(super) fn hermes_added_bypass(case: &Case<'_>) -> bool {
    let is_cancelled =
        case.advice.generation.uses_agent_browser() && helper::own_arguments(&case.chain.settings).is_some();
    case.facts.system.hermes_bypasses() && !is_cancelled
}

fn helper_adds(case: &Case<'_>) -> bool {
    case.advice.generation.uses_agent_browser()
        && case.facts.system.helper_bypass(&case.chain.settings.env).is_some()
}

fn account(case: &Case<'_>) -> Option<Finding> {
    let subject = &case.facts.subject;
    let name = &subject.account.name;
    let summary = match (subject.account.is_root(), subject.caller.is_root()) {
        _ if !subject.started_as_root => return None,
        (false, _) => format!("This is {name}'s Hermes, examined with {name}'s rights and not root's."),
        (true, false) => format!(
            "This is root's Hermes, not {}'s. Run without sudo, or pass --home, for theirs.",
            subject.caller.name
        ),
        (true, true) => return None,
    };
    Some(Code::HostAccount.info(summary).evidence(subject.home.path.display(), "the home"))
}

/// A condition, and whether it makes someone add `--no-sandbox`.
type Cause = (Finding, bool);

fn root(case: &Case<'_>) -> Option<Cause> {
    let summary = "Hermes runs as root, where Chromium has no sandbox, \
                   so Hermes and agent-browser both add --no-sandbox.";
    case.facts.system.is_root.then(|| (Code::HostRoot.info(summary).evidence("uid", "0"), true))
}

fn container(case: &Case<'_>) -> Option<Cause> {
    let containers = &case.facts.system.containers;
    let by_hermes = containers.iter().any(|container| container.hermes_bypasses);
    let by_helper = containers.iter().any(|container| container.helper_bypasses)
        && case.advice.generation.uses_agent_browser();
    let who = match (by_hermes, by_helper) {
        (true, true) => "Hermes and agent-browser both add --no-sandbox there",
        (true, false) => "Hermes adds --no-sandbox there",
        (false, true) => "agent-browser adds --no-sandbox there, and Hermes does not",
        (false, false) => "Neither Hermes nor agent-browser adds --no-sandbox for that",
    };
    let kinds = list(containers.iter().map(|container| container.kind));
    let evidence = containers.iter().map(|container| Evidence::new(container.marker, container.kind));
    let finding =
        Code::HostContainer.info(format!("This is a container or subsystem ({kinds}). {who}.")).all(evidence);
    (!containers.is_empty()).then_some((finding, by_hermes || by_helper))
}

fn apparmor(case: &Case<'_>) -> Option<Cause> {
    let consequence = match (hermes_added_bypass(case), &case.chain.bare_helper) {
        (true, Some(Err(_))) => ", so Hermes passes --no-sandbox and a bare agent-browser fails",
        (true, _) => ", so Hermes passes --no-sandbox",
        (false, _) => "",
    };
    let finding = Code::HostApparmorUserns
        .info(format!("AppArmor restricts user namespaces{consequence}. Leave the restriction on."));
    case.facts.system.apparmor_restricts_userns.then(|| (finding.evidence(APPARMOR_SWITCH, "1"), true))
}

/// The sandbox is off, and either it would work or no condition of the host's explains why.
fn needlessly_dropped(case: &Case<'_>, has_cause: bool) -> Option<Finding> {
    let (system, chain) = (&case.facts.system, case.chain);
    let own = helper::own_arguments(&chain.settings).or_else(|| chain.settings.browser("chromium_args"));
    let finding =
        if chain.bare_helper == Some(Ok(())) && !chain.helper_options.file_args.contains("--no-sandbox") {
            (Code::HostSandboxDropped.warn("Chromium's sandbox works here, and Hermes turns it off anyway."))
                .evidence("agent-browser open", "works without --no-sandbox")
                .run([case.advice.keep_sandbox()])
        } else if has_cause {
            return None;
        } else if system.user_namespaces == UserNamespaces::Allowed || chain.browser.setuid_helper.is_some() {
            let finding = Code::HostSandboxDropped
                .warn("Chromium's sandbox should work here, and the browser runs with --no-sandbox.")
                .inferred();
            finding.remedy(
                Scope::Config,
                "Take --no-sandbox out of the browser's arguments, and unset CI for Hermes.",
            )
        } else {
            Code::HostUserNamespaces
                .warn("The browser runs with --no-sandbox, because user namespaces are not available.")
        };
    Some(
        finding
            .settings(&own)
            .settings(&chain.settings.variable_even_if_blank("CI"))
            .evidence("cost", SANDBOX_COST),
    )
}

fn user_namespaces(case: &Case<'_>) -> Option<Finding> {
    let setuid = case
        .chain
        .browser
        .setuid_helper
        .iter()
        .map(|helper| Evidence::new(helper.display().to_string(), "a setuid helper, which needs none"));
    let finding = match &case.facts.system.user_namespaces {
        UserNamespaces::Allowed => Code::HostUserNamespaces
            .pass("User namespaces work.")
            .evidence("test", "every step of Chromium's succeeded"),
        UserNamespaces::Denied(step) => {
            Code::HostUserNamespaces.info("User namespaces are refused.").evidence("test", step)
        }
        UserNamespaces::Untested => return None,
    };
    Some(finding.all(setuid))
}
