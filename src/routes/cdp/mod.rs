//! The CDP route: a running browser, which may hold the user's tabs.

mod endpoint;

use serde_json::{Value, json};

use super::driver::Plan;
use super::{Attempt, BrowserAccess, Hermes};
use crate::facts::{Launch, NotTried, PageLoad, Remote, StepError};
use crate::net::cdp::{Cdp, Page};
use crate::net::fixture::Fixture;
use crate::net::{socket, tab_filter};
use crate::sys::deadline::Deadline;

pub(super) fn launch(attempt: Attempt<'_>, url: &str, hermes: Option<Hermes>) -> Launch {
    let mut env = attempt.setup.settings.env.clone();
    if attempt.setup.generation.exempts_loopback_from_proxy {
        let exempt = env.get("no_proxy").or(env.get("NO_PROXY")).unwrap_or_default();
        env.set("no_proxy", format!("127.0.0.1,localhost,{exempt}"));
    }
    let (mut endpoint, mut cdp) = match endpoint::connect(url, &env, attempt.may_pay(), attempt.deadline) {
        Ok(connected) => connected,
        Err(fault) => return Launch::new(Some(Remote::Cdp(Err(fault))), None),
    };
    let page_load = hermes.map(|hermes| {
        endpoint.first_tab_is_frozen = attempt.options.turn_trial.is_none()
            && is_first_tab_frozen(&mut cdp)
            && !attempt.deadline.passed();
        load(attempt, &endpoint.socket_url, cdp, hermes)
    });
    Launch::new(Some(Remote::Cdp(Ok(endpoint))), page_load)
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

/// Loads the page in a browser context of the doctor's own.
fn load(attempt: Attempt<'_>, url: &str, mut cdp: Cdp, hermes: Hermes) -> Result<PageLoad, NotTried> {
    let refused = |why: String| NotTried::new("CDP endpoint", why);
    let page =
        cdp.open_page().map_err(|error| refused(format!("it gives no private browser context ({error})")))?;
    let is_near = reaches_loopback(attempt.fixture, url, &mut cdp, &page);
    let is_shared = !gives_each_connection_a_browser(url, &page, attempt.deadline);
    let cdp_url = if is_shared {
        tab_filter::start(url, &page).map_err(|error| refused(error.to_string()))?
    } else {
        url.to_owned()
    };

    let mut driver = attempt
        .driver(hermes, Plan { cdp_url: Some(cdp_url), needs_network: !is_shared, ..Plan::default() })?;
    let mut page_load = attempt.load_marker(&mut driver, is_near);
    let shared_page = is_shared.then_some((&mut cdp, &page));
    attempt.run_extra_checks(
        &mut driver,
        &mut page_load,
        BrowserAccess { is_near, devtools_url: Some(url), shared_page },
    );
    let _ = cdp.call(None, "Target.disposeBrowserContext", json!({"browserContextId": page.context}));
    Ok(page_load)
}

/// An address on loopback may still be a container's published port, so the browser is asked.
fn reaches_loopback(fixture: &Fixture, url: &str, cdp: &mut Cdp, page: &Page) -> bool {
    url.parse().is_ok_and(|url| socket::is_loopback(&url))
        && cdp.navigate(page, &fixture.url("inner")).is_ok()
        && cdp.await_text(&page.session, &fixture.marker).is_ok()
}

/// Lightpanda and pooled services do, so there are no tabs of the user's to hide.
fn gives_each_connection_a_browser(url: &str, page: &Page, deadline: Deadline) -> bool {
    let listing =
        Cdp::connect(url, deadline).and_then(|mut other| other.call(None, "Target.getTargets", json!({})));
    let is_blank = |target: &Value| {
        target["targetId"] != page.target && (target["type"] != "page" || target["url"] == "about:blank")
    };
    listing.is_ok_and(|listing| {
        listing["targetInfos"].as_array().is_some_and(|targets| targets.iter().all(is_blank))
    })
}
