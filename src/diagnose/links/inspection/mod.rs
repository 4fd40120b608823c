//! When the system is asked about the parts of a browser call, and what its answers add to the findings.

mod damage;
mod desktop;
mod policy;

use crate::diagnose::calls::RECENT;
use crate::diagnose::context::Context;
use crate::diagnose::resolve::{self, Claim, Weight};
use crate::facts::{ClosedPath, Conclusion, Depth, Override, Program, desktop_name, program_name};
use crate::report::{BUILTIN, Class, Code, Evidence, Finding, Scope};

/// These say that a part fails, and leave open why.
const UNEXPLAINED: [Code; 14] = [
    Code::BackendHermesBroken,
    Code::BackendHermesUnasked,
    Code::BackendToolsWithheld,
    Code::HelperDamaged,
    Code::HelperUnchecked,
    Code::BrowserCannotRun,
    Code::BrowserMissingLibrary,
    Code::BrowserUnchecked,
    Code::LaunchFailed,
    Code::LaunchNotTried,
    Code::LaunchTimedOut,
    Code::LaunchCdpRefused,
    Code::LaunchUrlFailed,
    Code::LaunchWorkflowDrill,
];
/// These say that Hermes lacks something.
const ABSENT: [Code; 8] = [
    Code::BackendHermesBroken,
    Code::BackendToolsWithheld,
    Code::HelperMissing,
    Code::HelperNeedsDownload,
    Code::HelperFetchFailed,
    Code::BrowserMissing,
    Code::BrowserNeedsDownload,
    Code::BrowserUnseenByHermes,
];

/// Whether something has failed, or the browser may be in a state that the doctor's own page cannot show.
pub(super) fn is_wanted(context: Context<'_>, findings: &[Finding]) -> bool {
    let setup = context.setup;
    let is_open = |finding: &Finding| is_about(finding, &UNEXPLAINED) || is_about(finding, &ABSENT);
    let has_hidden_state = setup.browser.lacks_usual_fonts || desktop_name(&setup.settings.env).is_some();
    findings.iter().any(is_open) && !has_culprit(context)
        || !site_errors(context).is_empty()
        || has_hidden_state && setup.route.has_browser_here() && setup.depth == Depth::Pages
}

fn is_about(finding: &Finding, codes: &[Code]) -> bool {
    finding.blocks() && finding.route == BUILTIN && codes.contains(&finding.code)
}

/// Whether the search has laid the fault to the settings. If another program or route works, it is still open why.
fn has_culprit(context: Context<'_>) -> bool {
    let setup = context.setup;
    let Some(Conclusion::Found(changes) | Conclusion::Unfinished(changes)) =
        setup.search.as_ref().map(|search| &search.conclusion)
    else {
        return false;
    };
    let is_swap = |change: &Override| {
        change.swaps_program() || change.setting().is_some_and(|setting| setup.is_route_setting(setting))
    };
    !changes.iter().any(is_swap)
}

/// What the browser said to the user's page, and to the bot's latest page if that was not long ago.
fn site_errors(context: Context<'_>) -> Vec<Evidence> {
    let Context { facts, setup, .. } = context;
    let of_visit = setup.visit().and_then(|(_, visit)| visit.error.as_ref());
    let call = facts.history(&setup.home).page_calls().next_back();
    let of_call = call
        .filter(|call| facts.now.duration_since(call.at) < RECENT)
        .and_then(|call| Some(Evidence::new(format!("{}: {}", call.source, call.tool), call.error()?)));
    of_visit.map(|error| Evidence::new("--url", error)).into_iter().chain(of_call).collect()
}

/// Puts what the inspection has found into the claims of links 1 to 4.
pub(super) fn explain(context: Context<'_>, mut claims: Vec<Claim>) -> Vec<Claim> {
    let inspection = &context.setup.inspection;
    let is_absent = |claim: &Claim| is_about(claim.finding(), &ABSENT);
    if !inspection.closed.is_empty() && claims.iter().any(is_absent) {
        let effects: Vec<_> = claims.extract_if(.., |claim| is_absent(claim)).collect();
        let said = effects.iter().map(|effect| Evidence::new("as Hermes sees it", &effect.finding().summary));
        let finding = |closed| unreadable(context, closed).with_evidence(said.clone());
        claims.extend(inspection.closed.iter().map(|closed| effects[0].clone().map(|_| finding(closed))));
    }
    if let Some(at) = claims.iter().position(|claim| is_about(claim.finding(), &UNEXPLAINED)) {
        claims[at] = claims[at].clone().map(|failure| with_cause(context, failure));
    }
    claims.extend(resolve::claims(desktop::judge(context), Weight::Full));
    claims
}

fn with_cause(context: Context<'_>, failure: Finding) -> Finding {
    let said: Vec<_> = failure.evidence.iter().map(|evidence| evidence.detail.as_str()).collect();
    let said = said.join("\n");
    let cause = old_harness(context)
        .or_else(|| policy::named_by(context, &failure, &said))
        .or_else(|| damage::cause(context, &failure, &said));
    match cause {
        Some(cause) => Finding { steps: failure.steps, ..cause.with_evidence(failure.evidence) },
        None => policy::as_suspects(context, damage::as_suspects(context, failure)),
    }
}

fn unreadable(context: Context<'_>, closed: &ClosedPath) -> Finding {
    let (path, user) = (closed.path.display(), &context.instance.account.name);
    let finding = Code::BackendFilesUnreadable
        .fail(format!("{user} has no permission to read {path}, so Hermes does not see what is installed."))
        .brief(format!("{path} cannot be read"))
        .evidence(&path, format!("is owned by {}; permission denied", closed.owner));
    match context.planner.take_back(&closed.left_by_root) {
        Ok(remedy) => finding.with_remedy(remedy),
        Err(_) => finding.remedy(Scope::File, format!("Have the owner of {path} let {user} read it.")),
    }
}

/// An older browser-use has the same name, and so switches `browser_exec` on, but it takes no script.
fn old_harness(context: Context<'_>) -> Option<Finding> {
    const OLDEST: [u32; 2] = [0, 13];
    let Context { setup, planner, .. } = context;
    let Some(Program::Installed(harness)) = &setup.helper.harness else { return None };
    let parts = regex!(r"([0-9]+)\.([0-9]+)[0-9.]*").captures(setup.inspection.harness_version.as_ref()?)?;
    if program_name(&harness.path) != "browser-use"
        || [parts[1].parse().ok()?, parts[2].parse().ok()?] >= OLDEST
    {
        return None;
    }
    let (path, version) = (harness.path.display(), &parts[0]);
    let finding = Code::HelperOutdated
        .fail(format!("browser_exec runs {path}, and its version {version} is too old to take a script."))
        .brief("browser_exec runs an old browser-use")
        .evidence(&path, format!("has the version {version}, and Hermes needs 0.13 or later"))
        .remedy(
            Scope::Config,
            format!("Update {path}, or have `hermes tools` install Hermes's own copy. Or go back to the classic browser tools, which do not need it."),
        );
    Some(finding.with_actions([planner.set_browser_key("backend", "off", Class::Unsafe)]))
}
