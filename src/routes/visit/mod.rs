//! Opens the user's pages through Hermes's own tool, and watches and measures them meanwhile.

mod comparison;
mod cures;
mod events;
pub mod given;
pub mod logins;
mod measure;
pub mod reading;
mod watcher;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use self::given::Given;
use self::reading::Tab;
use self::watcher::{Downloads, Watcher};
use super::driver::{Action, Driver};
use super::{Attempt, BrowserAccess};
use crate::facts::{Measure, PageEvents, StepError, Visit, VisitRequest};
use crate::net::socket;

/// How much longer than the tool the doctor waits for a server, to tell how slow it is.
const EXTRA_WAIT: Duration = Duration::from_secs(10);

/// Visits the pages in one tab, until one of them leaves the browser unable to go on.
pub(super) fn visit_all(
    attempt: Attempt<'_>,
    driver: &mut Driver,
    access: &BrowserAccess<'_>,
    request: &VisitRequest,
) -> Vec<Visit> {
    let watcher = access.devtools_url.and_then(|devtools| watch_tab(attempt, driver, access, devtools));
    let mut tab = DrivenTab { driver, watcher };
    let mut visits: Vec<Visit> = Vec::new();
    for url in &request.urls {
        if visits.last().is_some_and(Visit::is_stuck) {
            break;
        }
        tab.driver.deadline = attempt.deadline.within(request.time_for_each);
        visits.push(visit(attempt, &mut tab, url, request));
    }
    tab.driver.deadline = attempt.deadline;
    visits
}

/// The tab is known by the doctor's own page in it.
fn watch_tab(
    attempt: Attempt<'_>,
    driver: &mut Driver,
    access: &BrowserAccess<'_>,
    devtools: &str,
) -> Option<Watcher> {
    let downloads = match &access.shared_page {
        None => Downloads::DeniedEverywhere,
        Some((_, page)) => page.context.clone().map_or(Downloads::AsForBot, Downloads::DeniedIn),
    };
    if driver.use_supervised_tab() || attempt.setup.tasks.drills.is_some() {
        attempt.fixture.load_marker(access.can_reach_loopback, |own| driver.open(own)).ok()?;
    }
    Watcher::attach(devtools, driver.own_url()?, &downloads, attempt.deadline)
}

fn visit(attempt: Attempt<'_>, tab: &mut DrivenTab<'_>, url: &str, request: &VisitRequest) -> Visit {
    let mut visit = Visit { url: url.to_owned(), logins: tab.driver.logins.clone(), ..Visit::default() };
    let first = match tab.open(url) {
        Ok(_) if tab.is_blocked() => None,
        Ok(Some(printed)) => Some(Ok(Given::plain(printed))),
        Ok(None) => Some(tab.read()),
        Err(error) => {
            visit.error = Some(error);
            None
        }
    };
    if visit.has_error("Blocked") && visit.has_error("address") {
        visit.addresses = addresses(attempt, url);
    }
    // A site's own refusal, and a page that keeps the tool waiting, still leave a page to measure.
    let has_page = tab.events().is_some_and(|events| events.answer.is_some() && !events.is_download)
        && visit.timed_out();
    if !tab.is_blocked()
        && (visit.error.is_none() || has_page || visit.has_error("ERR_HTTP_RESPONSE_CODE_FAILURE"))
    {
        let deadline = tab.driver.deadline;
        reading::study(tab, first, request, deadline, &mut visit);
    }
    visit.events = tab.events();
    visit
}

/// The tab that Hermes's built-in tools drive.
struct DrivenTab<'a> {
    driver: &'a mut Driver,
    watcher: Option<Watcher>,
}

impl DrivenTab<'_> {
    /// The tool would wait for minutes behind a dialog, so the doctor stops waiting for it.
    fn open(&mut self, url: &str) -> Result<Option<String>, StepError> {
        let Self { driver, watcher: Some(watcher), .. } = self else {
            return self.driver.open_users_page(url);
        };
        watcher.start_anew();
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
        watcher.watch(|watcher| !watcher.awaits_server() && !watcher.has_dialog() || end.passed());
        // Hermes may give an address to another browser than the one that is watched.
        self.watcher
            .take_if(|watcher| opened.is_ok() && watcher.events().answer.is_none() && !watcher.is_blocked());
        opened
    }

    fn is_blocked(&self) -> bool {
        self.watcher.as_ref().is_some_and(Watcher::is_blocked)
    }
}

impl Tab for DrivenTab<'_> {
    fn read(&mut self) -> Result<Given, StepError> {
        if self.is_blocked() {
            return Err(StepError::TimedOut);
        }
        let text = self.driver.act(Action::Read)?;
        Ok(if self.driver.exec_mode {
            Given::plain(text)
        } else {
            Given::outline(text, |path| self.driver.bridge.saved_text(path))
        })
    }

    fn evaluate(&mut self, expression: &str) -> Result<String, StepError> {
        match &mut self.watcher {
            Some(watcher) => watcher.evaluate(expression),
            None => self.driver.evaluate(expression),
        }
    }

    fn measure(&mut self, question: &str) -> Result<Measure, StepError> {
        match &mut self.watcher {
            Some(watcher) => watcher.measure(question),
            None => measure::answer(&self.driver.evaluate(question)?),
        }
    }

    fn events(&self) -> Option<PageEvents> {
        self.watcher.as_ref().map(Watcher::events)
    }

    fn find_cure(&mut self, page: &Measure, is_enough: &dyn Fn(&Given) -> bool) -> Option<String> {
        let exec_mode = self.driver.exec_mode;
        let works = |cure: &cures::Cure| {
            let Ok(reply) = self.driver.tool(cure.tool, &cure.arguments) else { return false };
            let text = reply["output"].as_str().or(reply["result"].as_str()).unwrap_or_default();
            is_enough(&Given::plain(text.to_owned()))
        };
        cures::for_page(page, exec_mode).into_iter().find(works).map(|cure| cure.advice)
    }

    fn take_picture(&mut self) -> Option<Result<Vec<u8>, StepError>> {
        Some(self.driver.screenshot())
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
