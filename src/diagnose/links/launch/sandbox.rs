//! A launch and Chromium's sandbox.

use crate::diagnose::context::Context;
use crate::diagnose::hermes_words::denoise;
use crate::diagnose::host::{self, SANDBOX_COST};
use crate::facts::{APPARMOR_SWITCH, ARGS_VARIABLE, PageLoad, UserNamespaces, sandbox_bypass_blocker};
use crate::report::{Code, Evidence, Finding, Scope};

/// Adds the machine's conditions and the remedy to a launch that failed for lack of a sandbox.
pub(super) fn explain(context: Context<'_>, error: Vec<Evidence>) -> Finding {
    let (system, setup) = (&context.facts.system, context.setup);
    let would_bypass = system.hermes_bypasses() && setup.generation.uses_agent_browser;
    let blocker = if would_bypass { sandbox_bypass_blocker(&setup.settings) } else { None };
    let finding = match blocker {
        Some(setting) => Code::LaunchBypassSuppressed
            .fail(format!("{} is set, which stops Hermes from adding --no-sandbox. Chromium's sandbox cannot work here.", setting.name))
            .brief(format!("{} turns the sandbox bypass off", setting.name))
            .settings([&setting]),
        None => Code::LaunchNoSandbox.fail("Chromium's sandbox cannot work here without user namespaces, and nothing adds --no-sandbox."),
    };
    let refusal = match &system.user_namespaces {
        UserNamespaces::Denied(step) => Some(Evidence::new("user namespace test", step)),
        _ => None,
    };
    let help = if system.apparmor_restricts_userns && setup.generation.can_keep_sandbox() {
        "apparmor-profile"
    } else {
        "explain launch.no-sandbox"
    };
    let remedy = format!(
        "Run this one browser with --no-sandbox. {SANDBOX_COST} To keep the sandbox instead, see `hermes-browser {help}`."
    );
    finding
        .with_evidence(error)
        .with_evidence(refusal)
        .with_evidence(system.apparmor_restricts_userns.then(|| Evidence::new(APPARMOR_SWITCH, "1")))
        .remedy(Scope::Config, remedy)
        .with_actions([context.planner.drop_sandbox()])
}

/// The same failure, for a browser that is installed and cannot be launched yet.
///
/// An AppArmor profile or a setuid helper can give one browser what the doctor's test was refused.
pub(super) fn predict(context: Context<'_>) -> Option<Finding> {
    let (system, setup) = (&context.facts.system, context.setup);
    let is_refused =
        matches!(system.user_namespaces, UserNamespaces::Denied(_)) && !system.apparmor_restricts_userns;
    let has_other_way = setup.browser.launched.is_none() || setup.browser.setuid_helper.is_some();
    let is_dropped = host::hermes_drops_sandbox(context)
        || host::helper_drops_sandbox(context)
        || setup.switches().is_some_and(|switches| switches.value.contains("--no-sandbox"));
    (is_refused && !has_other_way && !is_dropped).then(|| explain(context, Vec::new()))
}

pub(super) fn bare_helper(context: Context<'_>, page_load: &PageLoad) -> Option<Finding> {
    let added = page_load
        .notes
        .helper_args
        .as_ref()
        .filter(|args| args.contains("--no-sandbox") && host::hermes_drops_sandbox(context))?;
    let finding = match &context.setup.bare_helper {
        Some(Err(error)) => Code::LaunchBareHelper
            .info("agent-browser fails here when you run it by hand. Hermes's launch works because Hermes adds --no-sandbox. Nothing needs to be installed again.")
            .evidence("agent-browser open", denoise(error)),
        Some(Ok(())) => Code::LaunchBareHelper.info("agent-browser also works by hand, without the flag that Hermes adds."),
        None => {
            let reason = context.facts.system.helper_bypass(&context.setup.settings.env)?;
            Code::LaunchBareHelper.info(format!("agent-browser launches the same way by hand: it adds --no-sandbox by itself for {reason}.")).inferred()
        }
    };
    Some(finding.evidence("Hermes adds", format!("{ARGS_VARIABLE}={added}")))
}
