//! Each obstacle, in the order in which it would stop the bot.

use std::time::Duration;

use crate::diagnose::advice;
use crate::diagnose::context::Context;
use crate::diagnose::finding::{count, list};
use crate::diagnose::hermes_words::denoise;
use crate::facts::{Measure, StepError, Visit};
use crate::report::{Code, Evidence, Finding, Scope, Status};

/// `browser_exec` gives a server this long.
const SLOW: Duration = Duration::from_secs(4);
/// A server that takes this long is a risk even where the tool waited for it.
const VERY_SLOW: Duration = Duration::from_secs(15);
/// A page with a login form and fewer other words has nothing else to offer.
const FEW_WORDS: usize = 12;
/// A longer page that the site redirects to is a start page with a login box, and not a login page.
const SHORT_PAGE: usize = 150;

pub(super) struct Page<'a> {
    pub context: Context<'a>,
    pub url: &'a str,
    pub visit: &'a Visit,
}

impl Page<'_> {
    pub fn obstacle(&self) -> Option<Finding> {
        let checks: [fn(&Self) -> Option<Finding>; 9] = [
            Self::dialog,
            Self::download,
            Self::challenge,
            Self::login,
            Self::error_status,
            Self::slow_server,
            Self::wall,
            Self::empty,
            Self::late,
        ];
        checks.into_iter().find_map(|check| check(self))
    }

    fn measure(&self) -> Option<&Measure> {
        self.visit.last.as_ref()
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
            .fail(format!("{} opens a dialog, and the bot hangs until that is answered.", self.url))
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
                    self.url
                ))
                .brief("--url is a download")
                .inferred_if(self.visit.events.is_none())
                .with_evidence(kind.into_iter().chain(self.tool_error()))
        })
    }

    fn challenge(&self) -> Option<Finding> {
        self.measure().filter(|measure| measure.has_challenge)?;
        let finding = Code::LaunchUrlLogin
            .warn(format!("{} shows a challenge for robots in place of the page.", self.url))
            .brief("--url shows a challenge");
        Some(self.with_refusal_remedy(finding))
    }

    /// The doctor says what the site sees. It does not try to look like another browser.
    fn with_refusal_remedy(&self, finding: Finding) -> Finding {
        let is_headless = self.measure().is_some_and(|measure| measure.is_headless);
        finding.with_evidence(is_headless.then(|| Evidence::new("the browser", "tells the site that it is headless"))).remedy(
            Scope::Config,
            "If the site allows your use, open it in a browser with a window: set browser.headed to true, or name \
             a browser of your own in browser.cdp_url. Otherwise use the site's API, if it has one.",
        )
    }

    fn login(&self) -> Option<Finding> {
        let was_redirected = self.visit.final_url().is_some_and(|url| !is_same_page(self.url, url));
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
            _ if !self.measure().is_some_and(is_login_page) => return None,
            _ if was_redirected => "redirects to a login page",
            _ => "shows a login form in place of the page",
        };
        let remedy = format!(
            "Log in to the site in a browser that the bot keeps. {}",
            advice::how_to_keep_a_login(self.context.setup)
        );
        let finding = Code::LaunchUrlLogin.warn(format!("{} {how}.", self.url)).brief("--url needs a login");
        Some(finding.remedy(Scope::Account, remedy))
    }

    fn error_status(&self) -> Option<Finding> {
        let status = self.visit.status().filter(|&status| status >= 400)?;
        let finding = |hint: &str| {
            Code::LaunchUrlStatus
                .fail(format!("{} answers with the error HTTP {status}.{hint}", self.url))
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

    fn slow_server(&self) -> Option<Finding> {
        let events = self.visit.events.as_ref().filter(|events| events.was_sent)?;
        let (seconds, error) = (events.server_time.as_secs(), self.visit.error.as_ref());
        let is_timeout = error.is_some_and(|error| {
            regex!("(?i)time(?:d )?out|in time|os error 11").is_match(&error.to_string())
        });
        let what = match &events.answer {
            _ if !is_timeout && (error.is_some() || events.server_time < VERY_SLOW) => return None,
            None => format!("its server had not answered after {seconds} s"),
            Some(_) if events.server_time >= SLOW => format!("its server took {seconds} s to answer"),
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
        let finding = Code::LaunchUrlSlow.with(status, format!("{} is slow: {what}. {outcome}", self.url));
        Some(finding.brief("--url is slow").evidence("the browser", what).with_evidence(self.tool_error()))
    }

    fn wall(&self) -> Option<Finding> {
        let share = self.measure().filter(|measure| measure.is_covered())?.covered;
        let finding = Code::LaunchUrlCovered
            .warn(format!(
                "An overlay covers the content of {}, as a consent wall or a paywall does.",
                self.url
            ))
            .brief("--url is covered");
        Some(finding.evidence("the page", format!("{:.0}% of the text in view is behind it", share * 100.0)))
    }

    fn empty(&self) -> Option<Finding> {
        let is_empty = self.visit.error.is_none() && self.measure().is_some_and(Measure::is_empty);
        if !is_empty && self.visit.status() != Some(204) {
            return None;
        }
        let events = self.visit.events.iter();
        let scripts = events
            .clone()
            .flat_map(|events| &events.failed_requests)
            .filter(|request| request.is_script)
            .count();
        let errors: usize = events.map(|events| events.console_errors.len()).sum();
        let has_pictures = self.measure().is_some_and(|measure| measure.has_pictures);

        let finding =
            Code::LaunchUrlEmpty
                .warn(format!("{} is empty, so the bot has no text to read.", self.url))
                .brief("--url is empty")
                .evidence("the page", format!("had no content after {} s", self.visit.waited.as_secs()))
                .with_evidence((scripts > 0).then(|| {
                    Evidence::new("the network", format!("{} did not load", count(scripts, "script")))
                }))
                .with_evidence((errors > 0).then(|| Evidence::new("the console", count(errors, "error"))));
        Some(if has_pictures && scripts + errors == 0 {
            finding.remedy(
                Scope::Conversation,
                "The page has only pictures. Ask the bot to take a screenshot and look at it.",
            )
        } else {
            finding
        })
    }

    fn late(&self) -> Option<Finding> {
        let (first, last) = (self.visit.first.as_ref()?, self.measure()?);
        let seconds = self.visit.waited.as_secs() + 1;
        first.lacks_content_of(last).then(|| {
            Code::LaunchUrlLate
                .warn(format!(
                    "{} draws its content late, about {seconds} s after the bot's first look.",
                    self.url
                ))
                .brief("--url is drawn late")
                .evidence(
                    "the page",
                    format!("had {} at first, and {} then", count(first.length, "character"), last.length),
                )
                .remedy(
                    Scope::Conversation,
                    format!(
                        "Tell the bot to wait {} seconds on this site, and then to read the page again.",
                        seconds + 2
                    ),
                )
        })
    }

    /// A page that a person would see, and that the model is not given.
    pub fn unread(&self) -> Option<Finding> {
        let error = self.visit.read.as_ref()?.as_ref().err()?;
        let finding = match error {
            StepError::TimedOut | StepError::Unsupported(_) => Code::LaunchUrlUnread
                .unknown(format!("{} opened. Could not tell whether the bot can read it.", self.url)),
            _ => Code::LaunchUrlUnread
                .fail(format!("{} opened, but the tool that reads a page gave no text.", self.url)),
        };
        Some(finding.brief("--url was not read").evidence("the snapshot", denoise(&error.to_string())))
    }

    pub fn missing_fonts(&self) -> Option<Finding> {
        let share = self.measure().map(|measure| measure.without_font).filter(|&share| share >= 0.2)?;
        let finding = Code::LaunchUrlNoFont
            .warn(format!(
                "The browser has no font for the text of {}. A screenshot shows boxes in its place.",
                self.url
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
