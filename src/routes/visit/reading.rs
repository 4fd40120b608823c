//! Reads an open page as the bot would, lets it settle, and finds out what that read has missed.

use std::thread;
use std::time::{Duration, Instant};

use super::given::{Given, Searchable};
use super::{comparison, measure};
use crate::facts::{
    Gap, Measure, PageEvents, Reading, ShownText, StepError, Visit, VisitRequest, Whereabouts,
};
use crate::sys::deadline::Deadline;

/// The longest wait for a page that has its content, and for one that is still without.
const SETTLE: Duration = Duration::from_secs(3);
const SETTLE_IF_THIN: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(200);
/// Less than this is not worth a second read.
const SMALL_SHARE: f64 = 0.05;

/// A tab with the user's page, on any route.
pub trait Tab {
    /// What the bot's own tool gives.
    fn read(&mut self) -> Result<Given, StepError>;

    /// Returns an output that holds the value of `expression`.
    fn evaluate(&mut self, expression: &str) -> Result<String, StepError>;

    fn measure(&mut self, question: &str) -> Result<Measure, StepError> {
        measure::answer(&self.evaluate(question)?)
    }

    /// `None` where the doctor cannot watch the browser.
    fn events(&self) -> Option<PageEvents> {
        None
    }

    /// The first of the bot's other ways to read whose result `is_enough`, as the bot is to be told it.
    fn find_cure(&mut self, _page: &Measure, _is_enough: &dyn Fn(&Given) -> bool) -> Option<String> {
        None
    }

    /// Called before anything scrolls the page.
    fn take_picture(&mut self) -> Option<Result<Vec<u8>, StepError>> {
        None
    }
}

/// Fills in `visit`. `first` is the bot's first read, which is absent if the page did not open.
pub fn study(
    tab: &mut dyn Tab,
    first: Option<Result<Given, StepError>>,
    request: &VisitRequest,
    deadline: Deadline,
    visit: &mut Visit,
) {
    let wanted = request.wanted.as_deref().map(Searchable::new);
    let question = measure::question(wanted.as_ref().map_or("", |wanted| &wanted.unspaced));
    visit.read = first
        .as_ref()
        .map(|read| read.as_ref().map(|given| given.shown.letters.len()).map_err(StepError::clone));
    let given = first.and_then(Result::ok);
    let is_wanted_missing = wanted.as_ref().zip(given.as_ref()).is_some_and(|(wanted, given)| {
        comparison::whereabouts(None, given, None, wanted) != Whereabouts::Given
    });

    let started = Instant::now();
    let measured = match (tab.measure(&question), &given) {
        (Ok(page), Some(_)) => Ok(settle(tab, page, &question, is_wanted_missing, deadline)),
        (other, _) => other,
    };
    visit.waited = started.elapsed();
    visit.is_frozen = measured == Err(StepError::TimedOut) && !deadline.passed();
    let mut page = measured.ok();
    if page.is_some() && request.takes_picture {
        visit.picture = tab.take_picture();
    }
    if let Some(given) = given {
        visit.reading = match &page {
            Some(page) => Some(compare(tab, page, &given, wanted.as_ref(), &question, deadline)),
            None => wanted.map(|wanted| Reading {
                wanted: Some(comparison::whereabouts(None, &given, None, &wanted)),
                ..Reading::default()
            }),
        };
        if request.keeps_text {
            let content_line = page.as_ref().map_or(0, |page| given.line_of(&page.text.lead));
            visit.text = Some(ShownText { content_line, is_cut_short: given.is_cut_short, text: given.raw });
        }
    }
    page.iter_mut().for_each(Measure::forget_text);
    visit.measure = page;
}

/// Waits until the text has stopped changing, and nothing is under way that could bring more.
fn settle(
    tab: &mut dyn Tab,
    mut page: Measure,
    question: &str,
    wants_more: bool,
    deadline: Deadline,
) -> Measure {
    let started = Instant::now();
    while page.with_frames().iter().any(|part| part.has_scripts) && deadline.remaining() > SETTLE {
        thread::sleep(PAUSE);
        let now = tab.measure(question);
        // A page that is on its way to another gives no answer for a moment.
        let is_steady = now.as_ref().is_ok_and(|now| now.total_length() == page.total_length());
        page = now.unwrap_or(page);

        let parts = page.with_frames();
        let lacks_wanted = wants_more && !parts.iter().any(|part| part.text.has_wanted_with_shadows);
        let expects_more = page.is_thin() || page.is_busy || lacks_wanted;
        let awaits_data = tab.events().is_some_and(|events| events.awaits_data);
        let is_at_rest = is_steady
            && !awaits_data
            && !(expects_more && parts.iter().any(|part| part.has_scripts && part.may_change));
        if is_at_rest || started.elapsed() > if expects_more { SETTLE_IF_THIN } else { SETTLE } {
            break;
        }
    }
    page
}

fn compare(
    tab: &mut dyn Tab,
    page: &Measure,
    first: &Given,
    wanted: Option<&Searchable>,
    question: &str,
    deadline: Deadline,
) -> Reading {
    const OUT_OF_REACH: [Gap; 3] = [Gap::Frame, Gap::Shadow, Gap::LeftOut];
    let mut reading = comparison::compare(page, first, None, wanted);
    let lacks_wanted = matches!(reading.wanted, Some(Whereabouts::Missing(gap)) if gap != Gap::Saved);
    let mut later = None;
    if reading.share(&OUT_OF_REACH) + reading.share(&[Gap::Cut]) > SMALL_SHARE || lacks_wanted {
        later = tab.read().ok();
        reading = comparison::compare(page, first, later.as_ref(), wanted);
    }
    if reading.share(&OUT_OF_REACH) > SMALL_SHARE {
        let given = later.as_ref().unwrap_or(first);
        reading.cure = tab.find_cure(page, &|cure| comparison::is_cured_by(cure, page, given));
    }
    reading.quotes_failure = tab.events().is_some_and(|events| comparison::quotes_failure(page, &events));
    reading.grows_on_scrolling = grows_on_scrolling(tab, page, question, deadline);
    reading
}

/// A list without an end loads its next rows when its last one comes into view.
fn grows_on_scrolling(tab: &mut dyn Tab, page: &Measure, question: &str, deadline: Deadline) -> bool {
    const SCROLL: &str = "scrollTo({top: document.scrollingElement.scrollHeight, behavior: 'instant'}), dispatchEvent(new Event('scroll'))";
    if !page.has_scripts
        || !page.can_scroll
        || page.has_undrawn_rows
        || tab.evaluate(&format!("({SCROLL})")).is_err()
    {
        return false;
    }
    let end = deadline.within(SETTLE / 2);
    loop {
        thread::sleep(PAUSE);
        let is_loading = tab.events().is_some_and(|events| events.awaits_data);
        let has_grown = tab.measure(question).is_ok_and(|now| now.length * 3 > page.length * 4);
        if has_grown || !is_loading || end.passed() {
            return has_grown;
        }
    }
}
