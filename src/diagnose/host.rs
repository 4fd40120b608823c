//! Beside the six links: root, containers and user namespaces, and what they cost.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{APPARMOR_SWITCH, BrowserSource, PageLoad, UserNamespaces, sandbox_bypass_blocker};
use crate::report::{Code, Evidence, Finding, Scope};

pub(super) const SANDBOX_COST: &str =
    "Without the sandbox, a page that exploits the browser gets this user's rights.";

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let setup = context.setup;
    let observed = setup.launch.page_load().and_then(PageLoad::sandboxed);
    let uses_chromium = !setup.lacks_hermes()
        && setup.wants_builtin()
        && setup.route.kind().browser == BrowserSource::Checked;
    let expected = uses_chromium && (hermes_drops_sandbox(context) || helper_drops_sandbox(context));
    let is_unsandboxed = observed.map_or(expected, |sandboxed| !sandboxed);

    let conditions: Vec<_> =
        [root(context), container(context), apparmor(context)].into_iter().flatten().collect();
    let cause = conditions.iter().position(|condition| condition.drops_sandbox);
    let needless = if observed == Some(false) { needlessly_dropped(context, cause.is_some()) } else { None };
    // One warning says that the sandbox is off. The other conditions are information.
    let warned = if is_unsandboxed && needless.is_none() { cause } else { None };
    let findings =
        conditions.into_iter().enumerate().map(|(at, Condition { code, summary, evidence, .. })| {
            if Some(at) == warned {
                let warning = code.warn(summary).inferred_if(observed.is_none()).with_evidence(evidence);
                with_way_back(context, warning.evidence("cost", SANDBOX_COST))
            } else {
                code.info(summary).with_evidence(evidence)
            }
        });
    account(context).into_iter().chain(findings).chain(needless).chain(user_namespaces(context)).collect()
}

/// An AppArmor profile changes nothing for a Hermes that passes the flag in any case.
fn with_way_back(context: Context<'_>, warning: Finding) -> Finding {
    if warning.code != Code::HostApparmorUserns || context.setup.generation.can_keep_sandbox() {
        return warning;
    }
    warning.remedy(
        Scope::Config,
        "The doctor knows no setting that stops this Hermes from passing --no-sandbox here. To browse with the \
         sandbox, start a browser of your own that has it, and name that in browser.cdp_url.",
    )
}

/// Whether Hermes's rule applies and no variable cancels it.
pub(super) fn hermes_drops_sandbox(context: Context<'_>) -> bool {
    let is_cancelled = context.setup.generation.uses_agent_browser
        && sandbox_bypass_blocker(&context.setup.settings).is_some();
    context.facts.system.hermes_bypasses() && can_drop(context) && !is_cancelled
}

pub(super) fn helper_drops_sandbox(context: Context<'_>) -> bool {
    context.setup.generation.uses_agent_browser
        && context.facts.system.helper_bypass(&context.setup.settings.env).is_some()
}

fn account(context: Context<'_>) -> Option<Finding> {
    let target = &context.facts.target;
    let name = &target.account.name;
    if !target.caller.started_as_root {
        return None;
    }
    let summary = match (target.account.is_root(), target.caller.account.is_root()) {
        (false, _) => {
            format!("This is {name}'s Hermes. It was checked with {name}'s rights, and not with root's.")
        }
        (true, false) => format!(
            "This is root's Hermes, not {}'s. Run without sudo, or pass --home, for theirs.",
            target.caller.account.name
        ),
        (true, true) => return None,
    };
    Some(Code::HostAccount.info(summary).evidence(target.home.path.display(), "the home"))
}

fn can_drop(context: Context<'_>) -> bool {
    context.setup.answers.iter().all(|answers| answers.can_drop_sandbox)
}

struct Condition {
    code: Code,
    summary: String,
    evidence: Vec<Evidence>,
    /// Whether it makes Hermes or the helper add `--no-sandbox`.
    drops_sandbox: bool,
}

/// Who adds the flag, of those that react to a condition and that this release has.
fn who_adds(context: Context<'_>, hermes_reacts: bool, helper_reacts: bool) -> Option<&'static str> {
    match (hermes_reacts && can_drop(context), helper_reacts && context.setup.generation.uses_agent_browser) {
        (true, true) => Some("Hermes and agent-browser both add"),
        (true, false) => Some("Hermes adds"),
        (false, true) => Some("agent-browser adds"),
        (false, false) => None,
    }
}

fn root(context: Context<'_>) -> Option<Condition> {
    if !context.facts.system.is_root {
        return None;
    }
    let who = who_adds(context, true, true)?;
    let summary = format!("Hermes runs as root, where Chromium has no sandbox, so {who} --no-sandbox.");
    Some(Condition {
        code: Code::HostRoot,
        summary,
        evidence: vec![Evidence::new("uid", "0")],
        drops_sandbox: true,
    })
}

fn container(context: Context<'_>) -> Option<Condition> {
    let containers = Some(&context.facts.system.containers).filter(|containers| !containers.is_empty())?;
    let who = who_adds(
        context,
        containers.iter().any(|container| container.hermes_bypasses),
        containers.iter().any(|container| container.helper_bypasses),
    );
    let kinds = list(containers.iter().map(|container| container.kind));
    Some(Condition {
        code: Code::HostContainer,
        summary: format!(
            "This is a container or subsystem ({kinds}). {} --no-sandbox there.",
            who.unwrap_or("Nothing adds")
        ),
        evidence: containers
            .iter()
            .map(|container| Evidence::new(container.marker, container.kind))
            .collect(),
        drops_sandbox: who.is_some(),
    })
}

fn apparmor(context: Context<'_>) -> Option<Condition> {
    let effect = match (hermes_drops_sandbox(context), &context.setup.bare_helper) {
        (true, Some(Err(_))) => {
            ", so Hermes passes --no-sandbox, and agent-browser fails when you run it by hand"
        }
        (true, _) => ", so Hermes passes --no-sandbox",
        (false, _) => "",
    };
    context.facts.system.apparmor_restricts_userns.then(|| Condition {
        code: Code::HostApparmorUserns,
        summary: format!("AppArmor restricts user namespaces{effect}. Leave the restriction on."),
        evidence: vec![Evidence::new(APPARMOR_SWITCH, "1")],
        drops_sandbox: true,
    })
}

/// The sandbox is off, and either it would work or no condition of the host's explains why.
fn needlessly_dropped(context: Context<'_>, has_cause: bool) -> Option<Finding> {
    let (system, setup) = (&context.facts.system, context.setup);
    let own = sandbox_bypass_blocker(&setup.settings).or_else(|| setup.switches());
    let finding =
        if setup.bare_helper == Some(Ok(())) && !setup.helper_options.file_args().contains("--no-sandbox") {
            (Code::HostSandboxDropped.warn("Chromium's sandbox works here, but Hermes turns it off anyway."))
                .evidence("agent-browser open", "works without --no-sandbox")
                .with_actions([context.planner.keep_sandbox()])
        } else if has_cause {
            return None;
        } else if matches!(system.user_namespaces, UserNamespaces::Allowed | UserNamespaces::NotUsed)
            || setup.browser.setuid_helper.is_some()
        {
            let finding = Code::HostSandboxDropped
                .warn("Chromium's sandbox should work here, but the browser runs with --no-sandbox.")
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

fn user_namespaces(context: Context<'_>) -> Option<Finding> {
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
        UserNamespaces::NotUsed => Code::HostUserNamespaces.info(format!(
            "User namespaces were not tested, because {} has none.",
            context.facts.system.os.name
        )),
        UserNamespaces::Untested => return None,
    };
    Some(finding.with_evidence(setuid))
}
