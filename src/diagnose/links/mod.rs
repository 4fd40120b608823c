//! Links 1 to 4, as one function of an instance and the host.

mod backend;
mod browser;
mod cause;
mod helper;
mod inspection;
mod launch;
mod limits;
mod mcp;
mod misplaced;
mod paths;
mod routes;

pub use self::limits::is_from_callers_limit;
use crate::diagnose::context::Context;
use crate::diagnose::finding::catch_panic;
use crate::diagnose::page;
use crate::diagnose::resolve::{self, Claim, Weight};
use crate::facts::{Goal, Platform, Setup};
use crate::report::{Code, Finding, LinkId};

/// On every route.
pub fn judge(context: Context<'_>) -> Vec<Claim> {
    let general = check(context, Code::BackendHermesUnasked, backend::judge);
    if context.setup.lacks_hermes() && paths::of_another_user(context).is_none() {
        let missing = general.into_iter().filter(|finding| finding.code == Code::BackendHermesMissing);
        return resolve::claims(missing, Weight::Full);
    }
    // With the caller's rights and folders, the other checks would find faults that the owner does not have.
    if paths::of_another_user(context).is_some() {
        let sound = general.into_iter().filter(|finding| !finding.fails());
        return resolve::claims(sound, Weight::Full);
    }
    // Until the settings can be read, it is not known what else is needed.
    let is_invalid = general.iter().any(|finding| finding.code == Code::BackendConfigInvalid);
    if context.setup.settings.is_incomplete() || is_invalid {
        return resolve::claims(general, Weight::Full);
    }
    if is_off_on_purpose(context) {
        return resolve::claims(general, Weight::Irrelevant);
    }
    let builtin = if context.setup.wants_builtin() { builtin(context, &general) } else { Vec::new() };
    let servers = check(context, Code::HelperUnchecked, servers);

    let mut claims = resolve::claims(general, Weight::Full);
    claims.extend(downgrade_unused_routes(context, builtin, servers));
    let duplicates = backend::config::duplicates(context, &resolve::all(&claims));
    claims.extend(resolve::claims(duplicates, Weight::Full));
    misplaced::name_in(context, inspection::explain(context, cause::with_search(context, claims)))
}

pub fn needs_inspection(context: Context<'_>) -> bool {
    inspection::is_wanted(context, &resolve::all(&judge(context)))
}

/// What a search should try to make work, if this instance has a failure that needs one.
pub fn unexplained(context: Context<'_>) -> Option<Goal> {
    let goal = Goal::missed_by(context.setup)?;
    cause::needs_search(context, &goal, &resolve::all(&judge(context))).then_some(goal)
}

/// Those claims of [`judge`] that are about the user's page and the drills.
pub fn judge_tasks(context: Context<'_>) -> Vec<Claim> {
    let page_load = context.setup.launch.page_load().filter(|page_load| page_load.loaded.is_ok());
    let mut findings = page_load.map(|page_load| launch::of_tasks(context, page_load)).unwrap_or_default();
    if let Some((Some(server), visit)) = context.setup.visit() {
        findings.extend(page::judge(context, visit).into_iter().map(|finding| finding.about_server(server)));
    }
    let claims = misplaced::name_in(context, resolve::claims(findings, Weight::Full));
    match context.setup.search.as_ref().map(|search| &search.goal) {
        Some(Goal::Step(_)) => cause::with_search(context, claims),
        _ => claims,
    }
}

fn is_off_on_purpose(context: Context<'_>) -> bool {
    let setup = context.setup;
    let has_route = |platform: &Platform| platform.on || !setup.servers_on(platform).is_empty();
    context.facts.options.without_browser.contains(&setup.home.profile)
        && setup.tools.is_ok()
        && !context.needed_platforms().any(has_route)
}

/// `unknown` is the code for a check that cannot finish.
fn check(context: Context<'_>, unknown: Code, judge: fn(Context<'_>) -> Vec<Finding>) -> Vec<Finding> {
    let findings = catch_panic(unknown, || judge(context));
    findings.into_iter().map(|finding| limits::under_callers_limits(context, finding)).collect()
}

fn servers(context: Context<'_>) -> Vec<Finding> {
    context.setup.mcp.iter().flat_map(|route| mcp::judge(context, route)).collect()
}

fn builtin(context: Context<'_>, general: &[Finding]) -> Vec<Claim> {
    let setup = context.setup;
    let mut claims =
        resolve::claims(check(context, Code::BackendHermesUnasked, backend::route::judge), Weight::Full);
    let programs = [
        check(context, Code::HelperUnchecked, helper::judge),
        check(context, Code::BrowserUnchecked, browser::judge),
    ];
    claims.extend(resolve::claims(programs.concat(), weight_of_programs(setup)));

    // On an unknown release, it is the launch that shows the programs.
    let mut so_far = resolve::all(&claims);
    let is_blocked =
        so_far.iter().any(|finding| finding.fails() || finding.blocks() && setup.generation.is_known)
            || setup.answers.is_err() && general.iter().any(Finding::fails);
    let mut rest =
        check(context, Code::LaunchNotTried, if is_blocked { launch::predict } else { launch::judge });

    so_far.extend(general.iter().chain(&rest).cloned());
    if !so_far.iter().any(|finding| finding.blocks() && finding.code.link() < Some(LinkId::Launch)) {
        rest.extend(backend::toolsets::withheld(context));
    }
    claims.extend(resolve::claims(rest, Weight::Full));
    claims
}

/// A loaded page outranks how the helper and the browser look, and Hermes outranks the doctor's own search.
fn weight_of_programs(setup: &Setup) -> Weight {
    if setup.launch.loaded() {
        Weight::DisprovedByLaunch
    } else if setup.shows_programs() {
        Weight::Full
    } else {
        Weight::Unconfirmed
    }
}

/// A broken route is a warning while the model has another, and is not offered this one.
fn downgrade_unused_routes(context: Context<'_>, builtin: Vec<Claim>, servers: Vec<Finding>) -> Vec<Claim> {
    let is_builtin_offered = context.needed_platforms().any(Platform::can_browse);
    let has_builtin = is_builtin_offered && !resolve::all(&builtin).iter().any(Finding::fails);
    let has_server = context.setup.mcp.iter().any(|route| {
        let is_needed = context.needed_platforms().any(|platform| route.server.is_on_for(platform));
        let is_blocked =
            servers.iter().any(|finding| finding.blocks() && finding.route == route.server.route());
        route.check.is_some() && is_needed && !is_blocked
    });
    let aside_if = |is_aside, why| if is_aside { Weight::NonBlocking(why) } else { Weight::Full };
    let of_builtin = aside_if(has_server && !is_builtin_offered, "An MCP server does the browsing.");
    let of_servers = aside_if(has_builtin || has_server, "The model has another route.");
    builtin
        .into_iter()
        .map(|claim| claim.weakened(of_builtin))
        .chain(resolve::claims(servers, of_servers))
        .collect()
}
