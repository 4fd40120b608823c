//! Opens a page of the user's through Hermes's own tool, and watches and measures it meanwhile.

pub mod logins;
pub mod measure;
mod watcher;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use self::watcher::{Downloads, Watcher};
use super::driver::{Action, Driver};
use super::{Attempt, BrowserAccess};
use crate::facts::{StepError, Visit, VisitRequest};
use crate::net::socket;

/// How much longer than the tool the doctor waits for a server, to tell how slow it is.
const EXTRA_WAIT: Duration = Duration::from_secs(10);

pub(super) fn visit(
    attempt: Attempt<'_>,
    driver: &mut Driver,
    access: &mut BrowserAccess<'_>,
    request: &VisitRequest,
) -> Visit {
    let url = &request.url;
    let mut visit = Visit { logins: driver.logins.clone(), ..Visit::default() };
    let downloads = match &access.shared_page {
        None => Downloads::DeniedEverywhere,
        Some((_, page)) => page.context.clone().map_or(Downloads::AsForBot, Downloads::DeniedIn),
    };
    let mut watcher = access.devtools_url.and_then(|devtools| {
        driver.use_supervised_tab();
        attempt.fixture.load_marker(access.can_reach_loopback, |own| driver.open(own)).ok()?;
        Watcher::attach(devtools, driver.own_url()?, &downloads, attempt.deadline)
    });
    visit.error = match &mut watcher {
        Some(watcher) => open_watched(driver, watcher, url),
        None => driver.open_users_page(url),
    }
    .err();
    if visit.has_error("Blocked") && visit.has_error("address") {
        visit.addresses = addresses(attempt, url);
    }

    measure::first(&mut visit, &mut |question| evaluate(driver, watcher.as_mut(), question));
    if visit.error.is_none() && !watcher.as_ref().is_some_and(Watcher::is_blocked) {
        visit.note_snapshot(driver.act(Action::Read), request.keeps_text);
    }
    measure::settle(
        &mut visit,
        &mut |question| evaluate(driver, watcher.as_mut(), question),
        attempt.deadline,
    );
    visit.events = watcher.map(Watcher::into_events);

    if request.takes_picture && visit.last.is_some() && !visit.is_stuck() {
        visit.picture = Some(driver.screenshot());
    }
    visit
}

/// The tool would wait for minutes behind a dialog, so the doctor stops waiting for it.
fn open_watched(driver: &mut Driver, watcher: &mut Watcher, url: &str) -> Result<(), StepError> {
    let (has_returned, give_up) = (AtomicBool::new(false), Arc::clone(&driver.give_up));
    let opened = thread::scope(|scope| {
        scope.spawn(|| {
            watcher.watch(|_| has_returned.load(Ordering::Relaxed));
            give_up.store(watcher.is_blocked(), Ordering::Relaxed);
        });
        let opened = driver.open_users_page(url);
        has_returned.store(true, Ordering::Relaxed);
        opened
    });
    let end = driver.deadline.within(EXTRA_WAIT);
    watcher.watch(|watcher| !watcher.awaits_server() || end.passed());
    opened
}

fn evaluate(driver: &mut Driver, watcher: Option<&mut Watcher>, question: &str) -> Result<String, StepError> {
    match watcher {
        Some(watcher) => watcher.evaluate(question),
        None => driver.evaluate(question),
    }
}

/// Hermes has just looked the same name up.
fn addresses(attempt: Attempt<'_>, url: &str) -> Option<Result<Vec<IpAddr>, StepError>> {
    let site = url::Url::parse(url).ok().filter(|site| site.domain().is_some())?;
    Some(socket::resolve(&site, attempt.deadline).map(|found| {
        let mut addresses: Vec<_> = found.iter().map(SocketAddr::ip).collect();
        addresses.dedup();
        addresses
    }))
}
