//! The CDP route: a running browser, which may hold the user's tabs.

mod endpoint;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::drills::dialogs;
use super::driver::ToolTarget;
use super::visit::logins;
use super::{Attempt, BrowserAccess};
use crate::facts::{CdpFault, DrillSet, Launch, Logins, NotTried, PageLoad, Remote, StepError};
use crate::hermes::bridge::Bridge;
use crate::net::cdp::{Cdp, OwnTab};
use crate::net::fixture::Fixture;
use crate::net::relay::{self, Addresses};
use crate::net::socket;
use crate::net::tab_filter::Filter;
use crate::sys::deadline::Deadline;

const CLOSE_LIMIT: Duration = Duration::from_secs(3);

pub(super) fn launch(attempt: Attempt<'_>, url: &str, hermes: Option<Result<Bridge, NotTried>>) -> Launch {
    let mut env = attempt.setup.settings.env.clone();
    if attempt.setup.generation.exempts_loopback_from_proxy {
        let exempt = env.get("no_proxy").or(env.get("NO_PROXY")).unwrap_or_default();
        env.set("no_proxy", format!("127.0.0.1,localhost,{exempt}"));
    }
    let (mut endpoint, mut cdp) = match endpoint::connect(url, &env, attempt.may_pay(), attempt.deadline) {
        Ok(connected) => connected,
        Err(_) if attempt.deadline.passed() => {
            return Launch::new(
                None,
                Some(Err(refused("the doctor's time ran out before it answered".into()))),
            );
        }
        Err(fault) => return Launch::new(Some(Remote::Cdp(Err(fault))), None),
    };
    let page_load = hermes.map(|hermes| {
        endpoint.first_tab_is_frozen = attempt.setup.tasks.drills != Some(DrillSet::Turns)
            && is_first_tab_frozen(&mut cdp)
            && !attempt.deadline.passed();
        load(attempt, Addresses { written: url, socket: &endpoint.socket_url }, cdp, hermes)
    });
    if let Some(Ok(PageLoad { loaded: Err(error), .. })) = &page_load
        && endpoint::lacks_path(url)
        && error.to_string().contains("WebSocket")
    {
        return Launch::new(Some(Remote::Cdp(Err(CdpFault::NoPath(error.clone())))), None);
    }
    Launch::new(Some(Remote::Cdp(Ok(endpoint))), page_load)
}

/// Loads the page in the browser that a provider has handed out.
pub(super) fn load_in_session(attempt: Attempt<'_>, url: &str, bridge: Bridge) -> Result<PageLoad, NotTried> {
    let started = Instant::now();
    match endpoint::connect(url, &attempt.setup.settings.env, true, attempt.deadline) {
        Ok((endpoint, cdp)) => {
            load(attempt, Addresses { written: url, socket: &endpoint.socket_url }, cdp, Ok(bridge))
        }
        Err(_) if attempt.deadline.passed() => Ok(PageLoad::new(Err(StepError::TimedOut), started.elapsed())),
        Err(_) => {
            let error = StepError::Failed("No browser answers at the address that the provider gave.".into());
            Ok(PageLoad::new(Err(error), started.elapsed()))
        }
    }
}

/// Hermes would use the first tab. The doctor only asks it for a constant, which changes nothing there.
fn is_first_tab_frozen(cdp: &mut Cdp) -> bool {
    let listing = cdp.call(None, "Target.getTargets", json!({})).unwrap_or_default();
    let mut targets = listing["targetInfos"].as_array().into_iter().flatten();
    let Some(tab) = targets.find(|target| target["type"] == "page") else { return false };
    let Ok(session) = cdp.attach(&tab["targetId"]) else { return false };
    let answer = cdp.evaluate(&session, "1");
    let _ = cdp.call(None, "Target.detachFromTarget", json!({"sessionId": session}));
    answer == Err(StepError::TimedOut)
}

/// Loads the page in a private context of the browser, or for `--logins` in a new tab beside the user's.
fn load(
    attempt: Attempt<'_>,
    addresses: Addresses<'_>,
    mut cdp: Cdp,
    hermes: Result<Bridge, NotTried>,
) -> Result<PageLoad, NotTried> {
    let page = if attempt.wants_logins() { cdp.open_tab() } else { cdp.open_page() };
    let page = page.map_err(|error| refused(format!("it gives the doctor no tab of its own ({error})")))?;
    let filter = Filter::around(&page);
    let page_load = load_in(attempt, addresses, (&mut cdp, &page), &filter, hermes);
    close(&mut cdp, &page, &filter);
    page_load
}

fn load_in(
    attempt: Attempt<'_>,
    addresses: Addresses<'_>,
    (cdp, page): (&mut Cdp, &OwnTab),
    filter: &Filter,
    hermes: Result<Bridge, NotTried>,
) -> Result<PageLoad, NotTried> {
    let url = addresses.socket;
    let can_reach_loopback = reaches_loopback(attempt.fixture, url, cdp, page);
    let is_shared = !gives_each_connection_a_browser(url, page, attempt.deadline);
    let mut plan = ToolTarget::default();
    if is_shared {
        plan.cdp_url = Some(relay::start(addresses, filter).map_err(|error| refused(error.to_string()))?);
        let place = "the attached browser".to_owned();
        plan.logins = if page.context.is_some() { Logins::Unused(place) } else { Logins::InBrowser(place) };
    } else {
        plan.cdp_url = Some(addresses.written.to_owned());
        plan.socket_url = Some(url.to_owned());
        plan.needs_network = true;
        plan.logins = logins::of_helper(attempt.setup);
    }

    let mut driver = attempt.driver(hermes, plan)?;
    let mut page_load = attempt.load_marker(&mut driver, can_reach_loopback);
    if page_load.loaded.is_ok() && attempt.setup.tasks.is_deep() {
        page_load.drills.browser =
            dialogs::browser_drill(url, attempt.fixture, dialogs::WAIT, attempt.deadline);
    }
    let shared_page = is_shared.then_some((cdp, page));
    let access = BrowserAccess { can_reach_loopback, devtools_url: Some(url), shared_page };
    attempt.run_tasks(&mut driver, &mut page_load, access);
    Ok(page_load)
}

fn refused(why: String) -> NotTried {
    NotTried::new("CDP endpoint", why)
}

/// Closes every tab of the doctor's, after a time-out and after Ctrl-C too.
fn close(cdp: &mut Cdp, page: &OwnTab, filter: &Filter) {
    cdp.set_deadline(Deadline::for_cleanup(CLOSE_LIMIT));
    if let Some(context) = &page.context {
        let _ = cdp.call(None, "Target.disposeBrowserContext", json!({"browserContextId": context}));
        return;
    }
    let listing = cdp.call(None, "Target.getTargets", json!({})).unwrap_or_default();
    let targets = listing["targetInfos"].as_array().into_iter().flatten();
    for tab in targets.filter(|target| target["type"] == "page" && filter.admit(target)) {
        let _ = cdp.call(None, "Target.closeTarget", json!({"targetId": tab["targetId"]}));
    }
}

/// An address on loopback may still be a container's published port, so the browser is asked.
fn reaches_loopback(fixture: &Fixture, url: &str, cdp: &mut Cdp, page: &OwnTab) -> bool {
    url.parse().is_ok_and(|url| socket::is_loopback(&url))
        && cdp.navigate(page, &fixture.url("inner")).is_ok()
        && cdp.await_text(&page.session, &fixture.marker).is_ok()
}

/// Lightpanda and pooled services do, so there are no tabs of the user's to hide.
fn gives_each_connection_a_browser(url: &str, page: &OwnTab, deadline: Deadline) -> bool {
    let listing =
        Cdp::connect(url, deadline).and_then(|mut other| other.call(None, "Target.getTargets", json!({})));
    let is_blank = |target: &Value| {
        target["targetId"] != page.target && (target["type"] != "page" || target["url"] == "about:blank")
    };
    listing.is_ok_and(|listing| {
        listing["targetInfos"].as_array().is_some_and(|targets| targets.iter().all(is_blank))
    })
}
