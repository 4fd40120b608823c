//! Beside the chain: root, containers and user namespaces, and what they cost.

use super::Context;
use super::finding::list;
use crate::facts::{APPARMOR_SWITCH, Backend, PageLoad, UserNamespaces, own_arguments};
use crate::report::{Code, Evidence, Finding, Scope};

pub(super) const SANDBOX_COST: &str =
    "Without the sandbox, a page that exploits the browser gets this user's rights.";

pub(super) fn judge(context: &Context<'_>) -> Vec<Finding> {
    let setup = context.setup;
    let observed = setup.launch.page_load().and_then(PageLoad::sandboxed);
    let expected = setup.wants_builtin()
        && setup.route.backend == Backend::Chromium
        && (hermes_added_bypass(context) || helper_adds(context));
    let is_unsandboxed = observed.map_or(expected, |sandboxed| !sandboxed);

    let mut causes: Vec<_> =
        [root(context), container(context), apparmor(context)].into_iter().flatten().collect();
    let needless = needlessly_dropped(context, causes.iter().any(|(_, drops)| *drops))
        .filter(|_| observed == Some(false));
    // One warning says that the sandbox is off; the other conditions are information.
    let culprit = causes.iter_mut().find(|(_, drops)| *drops && is_unsandboxed && needless.is_none());
    if let Some((finding, _)) = culprit {
        let warning = finding.code.warn(&finding.summary).inferred_if(observed.is_none());
        *finding = warning.with_evidence(finding.evidence.clone()).evidence("cost", SANDBOX_COST);
    }
    let conditions = causes.into_iter().map(|(finding, _)| finding);
    account(context).into_iter().chain(conditions).chain(needless).chain(user_namespaces(context)).collect()
}

/// Whether Hermes's rule applies and no variable cancels it.
pub(super) fn hermes_added_bypass(context: &Context<'_>) -> bool {
    let is_cancelled =
        context.advice.generation.uses_agent_browser() && own_arguments(&context.setup.settings).is_some();
    context.facts.system.hermes_bypasses() && !is_cancelled
}

fn helper_adds(context: &Context<'_>) -> bool {
    context.advice.generation.uses_agent_browser()
        && context.facts.system.helper_bypass(&context.setup.settings.env).is_some()
}

fn account(context: &Context<'_>) -> Option<Finding> {
    let target = &context.facts.target;
    let name = &target.account.name;
    let summary = match (target.account.is_root(), target.caller.is_root()) {
        _ if !target.started_as_root => return None,
        (false, _) => format!("This is {name}'s Hermes, examined with {name}'s rights and not root's."),
        (true, false) => format!(
            "This is root's Hermes, not {}'s. Run without sudo, or pass --home, for theirs.",
            target.caller.name
        ),
        (true, true) => return None,
    };
    Some(Code::HostAccount.info(summary).evidence(target.home.path.display(), "the home"))
}

/// A condition, and whether it makes someone add `--no-sandbox`.
type Cause = (Finding, bool);

fn root(context: &Context<'_>) -> Option<Cause> {
    let summary = "Hermes runs as root, where Chromium has no sandbox, \
                   so Hermes and agent-browser both add --no-sandbox.";
    context.facts.system.is_root.then(|| (Code::HostRoot.info(summary).evidence("uid", "0"), true))
}

fn container(context: &Context<'_>) -> Option<Cause> {
    let containers = &context.facts.system.containers;
    let by_hermes = containers.iter().any(|container| container.hermes_bypasses);
    let by_helper = containers.iter().any(|container| container.helper_bypasses)
        && context.advice.generation.uses_agent_browser();
    let who = match (by_hermes, by_helper) {
        (true, true) => "Hermes and agent-browser both add --no-sandbox there",
        (true, false) => "Hermes adds --no-sandbox there",
        (false, true) => "agent-browser adds --no-sandbox there, and Hermes does not",
        (false, false) => "Neither Hermes nor agent-browser adds --no-sandbox for that",
    };
    let kinds = list(containers.iter().map(|container| container.kind));
    let evidence = containers.iter().map(|container| Evidence::new(container.marker, container.kind));
    let finding = Code::HostContainer
        .info(format!("This is a container or subsystem ({kinds}). {who}."))
        .with_evidence(evidence);
    (!containers.is_empty()).then_some((finding, by_hermes || by_helper))
}

fn apparmor(context: &Context<'_>) -> Option<Cause> {
    let consequence = match (hermes_added_bypass(context), &context.setup.bare_helper) {
        (true, Some(Err(_))) => ", so Hermes passes --no-sandbox and a bare agent-browser fails",
        (true, _) => ", so Hermes passes --no-sandbox",
        (false, _) => "",
    };
    let finding = Code::HostApparmorUserns
        .info(format!("AppArmor restricts user namespaces{consequence}. Leave the restriction on."));
    context.facts.system.apparmor_restricts_userns.then(|| (finding.evidence(APPARMOR_SWITCH, "1"), true))
}

/// The sandbox is off, and either it would work or no condition of the host's explains why.
fn needlessly_dropped(context: &Context<'_>, has_cause: bool) -> Option<Finding> {
    let (system, setup) = (&context.facts.system, context.setup);
    let own = own_arguments(&setup.settings).or_else(|| setup.settings.browser("chromium_args"));
    let finding =
        if setup.bare_helper == Some(Ok(())) && !setup.helper_options.file_args.contains("--no-sandbox") {
            (Code::HostSandboxDropped.warn("Chromium's sandbox works here, and Hermes turns it off anyway."))
                .evidence("agent-browser open", "works without --no-sandbox")
                .with_commands([context.advice.keep_sandbox()])
        } else if has_cause {
            return None;
        } else if system.user_namespaces == UserNamespaces::Allowed || setup.browser.setuid_helper.is_some() {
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
            .settings(&setup.settings.variable_even_if_blank("CI"))
            .evidence("cost", SANDBOX_COST),
    )
}

fn user_namespaces(context: &Context<'_>) -> Option<Finding> {
    let setuid = context
        .setup
        .browser
        .setuid_helper
        .iter()
        .map(|helper| Evidence::new(helper.display().to_string(), "a setuid helper, which needs none"));
    let finding = match &context.facts.system.user_namespaces {
        UserNamespaces::Allowed => Code::HostUserNamespaces
            .pass("User namespaces work.")
            .evidence("test", "every step of Chromium's succeeded"),
        UserNamespaces::Denied(step) => {
            Code::HostUserNamespaces.info("User namespaces are refused.").evidence("test", step)
        }
        UserNamespaces::Untested => return None,
    };
    Some(finding.with_evidence(setuid))
}
