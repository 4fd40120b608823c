//! Each obstacle, in the order in which it would stop the bot.

use std::time::Duration;

use crate::diagnose::advice;
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::diagnose::hermes_words::denoise;
use crate::facts::{BrowserSource, Gap, Measure, StepError, Visit};
use crate::report::{Code, Evidence, Finding, Scope, Status};

/// `browser_exec` gives a server this long.
const SLOW: Duration = Duration::from_secs(4);
/// A server that takes this long is a risk even where the tool waited for it.
const VERY_SLOW: Duration = Duration::from_secs(15);
/// A page with a login form and fewer other words has nothing else to offer.
const FEW_WORDS: usize = 12;
/// A longer page that the site redirects to is a start page with a login box, and not a login page.
const SHORT_PAGE: usize = 150;

#[derive(Clone, Copy)]
pub(super) struct PageCheck<'a> {
    pub context: Context<'a>,
    pub visit: &'a Visit,
}

impl PageCheck<'_> {
    pub fn obstacle(&self) -> Option<Finding> {
        let checks: [fn(&Self) -> Option<Finding>; 7] = [
            Self::dialog,
            Self::download,
            Self::frozen,
            Self::challenge,
            Self::login,
            Self::error_status,
            Self::too_slow,
        ];
        checks.into_iter().find_map(|check| check(self))
    }

    pub(super) fn measure(&self) -> Option<&Measure> {
        self.visit.measure.as_ref()
    }

    /// The page, and the frame that holds its content if one does.
    fn main_parts(&self) -> impl Iterator<Item = &Measure> {
        let frame = self.measure().and_then(Measure::main_frame).and_then(|frame| frame.measure.as_ref());
        self.measure().into_iter().chain(frame)
    }

    fn tool_error(&self) -> Option<Evidence> {
        let error = self.visit.error.as_ref().filter(|error| **error != StepError::TimedOut)?;
        Some(Evidence::new(self.context.setup.route.tool(), denoise(&error.to_string())))
    }

    fn dialog(&self) -> Option<Finding> {
        let kind = self.visit.events.as_ref()?.open_dialog.as_ref()?;
        // The page could name any kind, and none of its text belongs in a report.
        let kind = ["alert", "confirm", "prompt", "beforeunload"].into_iter().find(|known| known == kind);
        let finding = Code::LaunchUrlDialog
            .fail(format!("{} opens a dialog, and the bot hangs until that is answered.", self.visit.url))
            .brief("--url opens a dialog")
            .evidence("the browser", format!("nothing answered the {} dialog", kind.unwrap_or("page's")));
        Some(advice::with_dialog_remedy(finding, self.context))
    }

    fn download(&self) -> Option<Finding> {
        let is_saved = match &self.visit.events {
            Some(events) => events.is_download && self.measure().is_none(),
            None => self.visit.has_error("ERR_ABORTED") || self.visit.has_error("Download is starting"),
        };
        let is_in_viewer = self.measure().is_some_and(|measure| measure.content_type == "application/pdf");
        let kind = self.visit.answer().map(|answer| Evidence::new("content type", &answer.content_type));
        (is_saved || is_in_viewer).then(|| {
            Code::LaunchUrlDownload
                .fail(format!(
                    "{} is a file to download, and not a page that the browser tools can read.",
                    self.visit.url
                ))
                .brief("--url is a download")
                .inferred_if(self.visit.events.is_none())
                .with_evidence(kind.into_iter().chain(self.tool_error()))
        })
    }

    fn frozen(&self) -> Option<Finding> {
        if !self.visit.is_frozen {
            return None;
        }
        let finding = Code::LaunchUrlSlow
            .fail(format!("A script keeps {} busy, so the page answers nothing.", self.visit.url))
            .brief("--url is kept busy by a script")
            .evidence("the browser", "the server has answered, and the page does not")
            .with_evidence(self.tool_error());
        Some(finding.remedy(
            Scope::Conversation,
            "Tell the bot to fetch the page with web_extract or curl, which run no script.",
        ))
    }

    fn challenge(&self) -> Option<Finding> {
        self.main_parts().find(|part| part.has_challenge)?;
        let finding = Code::LaunchUrlLogin
            .warn(format!("{} shows a challenge for robots in place of the page.", self.visit.url))
            .brief("--url shows a challenge");
        Some(self.with_refusal_remedy(finding))
    }

    /// The doctor says what the site sees. It does not try to look like another browser.
    fn with_refusal_remedy(&self, finding: Finding) -> Finding {
        let is_headless = self.measure().is_some_and(|measure| measure.is_headless);
        let setup = self.context.setup;
        let can_have_window = is_headless
            && setup.route.kind().browser == BrowserSource::Checked
            && self.context.facts.system.os.has_screen(&setup.settings.env);
        let remedy = if can_have_window {
            "If the site allows your use, set browser.headed to true, which gives the browser a window. Otherwise use the site's API, if it has one."
        } else {
            "Use the site's API, if it has one, or ask its owner to let your bot in."
        };
        let evidence = if is_headless { "tells the site that it is headless" } else { "was refused" };
        finding.evidence("the browser", evidence).remedy(Scope::Config, remedy)
    }

    fn login(&self) -> Option<Finding> {
        let was_redirected = self.visit.final_url().is_some_and(|url| !is_same_page(&self.visit.url, url));
        let is_login_page = |measure: &Measure| {
            let leads_back = was_redirected && measure.has_return_address;
            let has_only_form = measure.words_outside_forms < FEW_WORDS;
            let is_short = measure.words_outside_forms < SHORT_PAGE;
            measure.asks_for_password && (leads_back || has_only_form || was_redirected && is_short)
                || measure.asks_for_name && (leads_back || was_redirected && has_only_form)
                || leads_back && has_only_form
        };
        let how = match self.visit.status() {
            Some(401) => "asks for a login (HTTP 401)",
            _ if self.main_parts().skip(1).any(is_login_page) => {
                "shows a frame with a login form in place of the page"
            }
            _ if !self.measure().is_some_and(is_login_page) => return None,
            _ if was_redirected => "redirects to a login page",
            _ => "shows a login form in place of the page",
        };
        let finding =
            Code::LaunchUrlLogin.warn(format!("{} {how}.", self.visit.url)).brief("--url needs a login");
        Some(advice::with_login_remedy(finding, self.context, &self.visit.url))
    }

    fn error_status(&self) -> Option<Finding> {
        if self.visit.status() == Some(204) {
            return Some(self.without_text());
        }
        let status = self.visit.status().filter(|&status| status >= 400)?;
        let finding = |hint: &str| {
            Code::LaunchUrlStatus
                .fail(format!("{} answers with the error HTTP {status}.{hint}", self.visit.url))
                .brief(format!("--url gives HTTP {status}"))
        };
        Some(if status == 403 && self.measure().is_some_and(|measure| measure.is_headless) {
            self.with_refusal_remedy(finding(
                " The site may refuse headless browsers, which it takes for robots.",
            ))
        } else {
            finding("")
        })
    }

    fn too_slow(&self) -> Option<Finding> {
        self.slow_server().filter(Finding::blocks)
    }

    pub(super) fn slow_server(&self) -> Option<Finding> {
        let events = self.visit.events.as_ref().filter(|events| events.was_sent)?;
        let (seconds, error) = (events.server_time.as_secs(), self.visit.error.as_ref());
        if !self.visit.timed_out() && (error.is_some() || events.server_time < VERY_SLOW) {
            return None;
        }
        let what = match &events.answer {
            None => format!("its server had not answered after {seconds} s"),
            Some(_) if events.server_time >= SLOW => format!("its server took {seconds} s to answer"),
            Some(_) if events.has_many_errors() => "it writes a flood of errors to its console".into(),
            Some(_) if events.awaited_hosts.is_empty() => return None,
            Some(_) => format!("it never finished loading a part from {}", list(&events.awaited_hosts)),
        };
        let (status, outcome) = match error {
            None => (Status::Warn, "The tool waited for it this time."),
            Some(StepError::TimedOut) => {
                (Status::Unknown, "The doctor's time ran out, and Hermes would wait longer.")
            }
            Some(_) => (Status::Fail, "The tool timed out first."),
        };
        let finding =
            Code::LaunchUrlSlow.with(status, format!("{} is slow: {what}. {outcome}", self.visit.url));
        Some(finding.brief("--url is slow").evidence("the browser", what).with_evidence(self.tool_error()))
    }

    /// The tool that reads a page has failed, or has given nothing of a page that has text.
    pub fn unread(&self) -> Option<Finding> {
        let url = &self.visit.url;
        let has_text = self.measure().is_none_or(|page| page.length > 0);
        let is_unexplained = self.gaps().iter().all(|gap| gap.code == Code::LaunchUrlPartial)
            && self
                .visit
                .reading
                .as_ref()
                .is_none_or(|reading| reading.cure.is_none() && reading.share(&[Gap::Shadow]) == 0.0);
        let (status, said) = match self.visit.read.as_ref()? {
            Ok(0) if has_text && is_unexplained => (Status::Fail, "the snapshot is empty".into()),
            Ok(_) => return None,
            Err(error @ (StepError::TimedOut | StepError::Unsupported(_))) => {
                (Status::Unknown, error.to_string())
            }
            Err(error) => (Status::Fail, denoise(&error.to_string())),
        };
        let summary = if status == Status::Fail {
            format!("{url} opened, but the tool that reads a page gave no text.")
        } else {
            format!("{url} opened. Could not tell whether the bot can read it.")
        };
        Some(
            Code::LaunchUrlUnread
                .with(status, summary)
                .brief("--url was not read")
                .evidence("the snapshot", said),
        )
    }

    /// Nothing passes that was not compared.
    pub fn unmeasured(&self) -> Option<Finding> {
        let what = match self.measure() {
            None => "it",
            Some(_) if self.visit.reading.is_none() => "it",
            Some(page) if page.main_frame().is_some_and(|frame| frame.measure.is_none()) => {
                "the frame with its content"
            }
            Some(_) => return None,
        };
        let finding = Code::LaunchUrlLoaded.unknown(format!(
            "{} opened, but this browser does not let the doctor measure {what}.",
            self.visit.url
        ));
        Some(
            finding.brief("--url opened").evidence("--url", "the page gave no answer to the doctor's script"),
        )
    }

    pub fn missing_fonts(&self) -> Option<Finding> {
        let share = self.measure().map(|measure| measure.without_font).filter(|&share| share >= 0.2)?;
        let finding = Code::LaunchUrlNoFont
            .warn(format!(
                "The browser has no font for the text of {}. A screenshot shows boxes in its place.",
                self.visit.url
            ))
            .brief("--url lacks a font");
        Some(finding.evidence("the page", format!("{:.0}% of its letters cannot be drawn", share * 100.0)))
    }
}

/// A move to `https`, to `www` or to a last slash leads to the same page.
fn is_same_page(asked: &str, reached: &str) -> bool {
    let plain = |url: &str| {
        regex!(r"^https?://(?:[^/@]*@)?(?:www\.)?|/?(?:[?#].*)?$").replace_all(url, "").into_owned()
    };
    plain(asked) == plain(reached)
}
