//! A page that opened, and on which a person would not see the content either.

use super::obstacles::PageCheck;
use crate::diagnose::finding::{count, list};
use crate::facts::{FailedRequest, Measure, PageEvents, RequestKind};
use crate::report::{Code, Evidence, Finding, Scope};

/// A page with fewer words than this outside its menus has no content yet.
const NO_CONTENT: usize = 5;
/// An error message, with a heading and some help.
const ONLY_A_MESSAGE: usize = 60;

impl PageCheck<'_> {
    pub(super) fn unfinished(&self) -> Option<Finding> {
        let page = self.measure()?;
        let checks: [fn(&Self, &Measure) -> Option<Finding>; 5] =
            [Self::broken_frame, Self::wall_alone, Self::failed_data, Self::still_loading, Self::empty];
        checks.into_iter().find_map(|check| check(self, page))
    }

    fn broken_frame(&self, page: &Measure) -> Option<Finding> {
        let frame = page.main_frame()?;
        let (finding, why) = match &frame.measure {
            Some(Measure { status: Some(status @ 400..), .. }) => {
                (Code::LaunchUrlStatus, format!("answers with the error HTTP {status}"))
            }
            Some(own) if own.is_error_page => (Code::LaunchUrlFailed, "failed to load".into()),
            _ => return None,
        };
        let summary = format!("The content of {} is in a frame, which {why}.", self.visit.url);
        Some(finding.fail(summary).brief("--url has a broken frame").evidence("the frame", &frame.address))
    }

    fn wall_alone(&self, page: &Measure) -> Option<Finding> {
        let has_nothing_else = page.body_words == 0 && page.frames.is_empty()
            || page.body_words < NO_CONTENT && !page.is_covered();
        if !page.has_dialog
            || !has_nothing_else
            || page.words >= 3 * ONLY_A_MESSAGE
            || page.has_text_in_frames()
        {
            return None;
        }
        let finding = self.covered(" The content comes only once it is answered.");
        Some(finding.evidence("the page", "has no text but that of the overlay and the menus"))
    }

    fn failed_data(&self, page: &Measure) -> Option<Finding> {
        let events = self.visit.events.as_ref()?;
        let failed: Vec<_> =
            events.failed_requests.iter().filter(|request| request.kind == RequestKind::Data).collect();
        let says_so =
            page.has_alert || self.visit.reading.as_ref().is_some_and(|reading| reading.quotes_failure);
        // Sites ask for files that need not exist, so that answer alone proves nothing.
        let is_serious = |request: &&FailedRequest| request.why != "HTTP 404";
        let lacks_content =
            page.body_words < NO_CONTENT && failed.iter().any(is_serious) && !page.has_text_in_frames();
        if failed.is_empty() || !(lacks_content || says_so && page.body_words < ONLY_A_MESSAGE) {
            return None;
        }
        let finding = Code::LaunchUrlEmpty
            .warn(format!("{} has no content, because a request for its data failed.", self.visit.url))
            .brief("--url could not get its data");
        Some(finding.with_evidence(failed.iter().map(|request| Evidence::new(&request.url, &request.why))))
    }

    fn still_loading(&self, page: &Measure) -> Option<Finding> {
        let events = self.visit.events.as_ref().filter(|events| events.awaits_data)?;
        if !page.is_thin() || !(page.is_busy || page.body_words < NO_CONTENT && !page.has_text_in_frames()) {
            return None;
        }
        let (url, seconds) = (&self.visit.url, self.visit.waited.as_secs());
        let finding = Code::LaunchUrlEmpty
            .warn(format!("{url} was still loading after {seconds} s, and is empty until its data comes."))
            .brief("--url is still loading")
            .evidence("the network", format!("no answer came from {}", list(&events.awaited_hosts)));
        Some(finding.remedy(Scope::Conversation, "Tell the bot to wait and read the page again. If it never comes, check that this machine can reach that server."))
    }

    fn empty(&self, page: &Measure) -> Option<Finding> {
        if !page.is_empty() || page.canvas_size > 0.0 && !self.gaps().is_empty() {
            return None;
        }
        let finding = self
            .without_text()
            .evidence("the page", format!("had no content after {} s", self.visit.waited.as_secs()));
        let faults = self.visit.events.as_ref().map(faults).unwrap_or_default();
        if page.has_pictures && faults.is_empty() {
            let remedy = "The page has only pictures. Ask the bot to take a screenshot and look at it.";
            return Some(finding.remedy(Scope::Conversation, remedy));
        }
        Some(finding.with_evidence(faults))
    }

    pub(super) fn without_text(&self) -> Finding {
        let summary = format!("{} is empty, so the bot has no text to read.", self.visit.url);
        Code::LaunchUrlEmpty.warn(summary).brief("--url is empty")
    }
}

fn faults(events: &PageEvents) -> Vec<Evidence> {
    let mut faults = Vec::new();
    let scripts = events.failed_requests.iter().filter(|request| request.kind == RequestKind::Script).count();
    if scripts > 0 {
        faults.push(Evidence::new("the network", format!("{} did not load", count(scripts, "script"))));
    }
    if !events.console_errors.is_empty() {
        faults.push(Evidence::new("the console", count(events.console_errors.len(), "error")));
    }
    faults
}
