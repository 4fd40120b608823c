//! Whose fault a failed call of the bot is. It is the machine's, unless evidence lays it to the site or the model.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use crate::diagnose::hermes_words::denoise;
use crate::facts::{Ability, ERROR_PAGE, History, ToolCall};
use crate::report::{Code, Evidence, recognise};

/// A call says little about the present after this.
pub const RECENT: SignedDuration = SignedDuration::from_hours(24);
pub const SITE_CODES: [Code; 4] =
    [Code::LaunchUrlBlocked, Code::LaunchUrlDns, Code::LaunchUrlTls, Code::LaunchUrlFailed];
pub const LOGIN_PAGE: &str = "it landed on a login page";
pub const EMPTY_PAGE: &str = "the page was empty";

/// So many sites do not fail one after another by chance.
const SEVERAL_SITES: usize = 3;

/// What an error says by itself about who is at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// The model asked for something impossible, or for an address that is forbidden on purpose.
    Request,
    /// The browser worked, and this site did not.
    Site,
    /// One slow site gives the same error as a frozen browser.
    SiteOrMachine,
    Machine,
}

pub fn blame(error: &str) -> Blame {
    let bad_request = regex!(
        "(?i)invalid (?:URL|argument|param)|'code': -3260|No target with given id|No code provided|\
         arguments must be|missing (?:\\d+ )?required|validation error|protocol is blocked|\
         net::ERR_(?:UNSAFE_PORT|INVALID_URL|ADDRESS_INVALID|UNKNOWN_URL_SCHEME|FILE_NOT_FOUND)"
    );
    let forbidden_address =
        regex!("^Blocked(?:: (?:URL|page URL|unsafe URL|redirect)| by website policy)|allowed domains");
    // Chromium's other network errors are about itself, its policies, its proxy or this machine's network.
    let site_error = regex!(
        "net::ERR_(?:NAME_|CERT_|SSL_|BAD_SSL_|CONNECTION_|TIMED_OUT|ADDRESS_UNREACHABLE|ABORTED|EMPTY_RESPONSE|\
         HTTP|QUIC_|TOO_MANY_REDIRECTS|UNSAFE_REDIRECT|INVALID_(?:HTTP_|RESPONSE|REDIRECT|AUTH|CHUNKED)|CONTENT_|\
         INCOMPLETE_CHUNKED|RESPONSE_HEADERS_|BLOCKED_BY_RESPONSE)|\
         NS_ERROR_(?:UNKNOWN_HOST|CONNECTION_REFUSED|NET_)|Download is starting"
    );
    let has_known_cause =
        recognise(error).is_some_and(|code| code != Code::LaunchTimedOut && !SITE_CODES.contains(&code));
    if has_known_cause
        || regex!("(?i)Chrom(?:e|ium) exited|failed to (?:launch|start)|launch failed").is_match(error)
    {
        Blame::Machine
    } else if bad_request.is_match(error) || forbidden_address.is_match(error) {
        Blame::Request
    } else if site_error.is_match(error) || error == ERROR_PAGE {
        Blame::Site
    } else if regex!(r"(?i)timed out|timeout \d+ ?ms exceeded|Failed to read: Resource temporarily")
        .is_match(error)
    {
        Blame::SiteOrMachine
    } else {
        Blame::Machine
    }
}

/// The code of an error that concerns one site or address, or `None` if it might stop any page.
pub fn site_code(error: &str) -> Option<Code> {
    match blame(error) {
        Blame::Request | Blame::Site => {
            Some(recognise(error).filter(|code| SITE_CODES.contains(code)).unwrap_or(Code::LaunchUrlFailed))
        }
        Blame::SiteOrMachine | Blame::Machine => None,
    }
}

/// The latest of `failures` that got as far as the browser, if it is the machine's fault.
///
/// They had no success between them, and the latest is first. `worked_before` says whether the same process
/// had opened a page on the machine as it is now.
pub fn of_the_machine<'a>(failures: &[&'a ToolCall], worked_before: bool) -> Option<&'a ToolCall> {
    let blamed = failures.iter().filter_map(|call| Some((*call, blame(call.error()?))));
    let tried: Vec<_> = blamed.filter(|(_, blame)| *blame != Blame::Request).collect();
    let sites = tried.iter().map(|(call, _)| &call.host).collect::<BTreeSet<_>>().len();
    let &(latest, blame) = tried.first()?;
    let is_excused = match blame {
        Blame::Request | Blame::Site => sites < SEVERAL_SITES,
        Blame::SiteOrMachine => sites == 1 && (worked_before || was_still_loading(latest)),
        Blame::Machine => false,
    };
    (!is_excused).then_some(latest)
}

/// The helper says this only of a browser that has started, and is waiting for the site.
fn was_still_loading(call: &ToolCall) -> bool {
    call.error().is_some_and(|error| regex!("may still be loading|page\\.goto: Timeout").is_match(error))
}

pub fn evidence(call: &ToolCall) -> Evidence {
    Evidence::new(
        format!("{}: {} on {}", call.source, call.tool, call.platform),
        denoise(call.error().unwrap_or_default()),
    )
}

/// For each ability but opening a page, the failed call that no later success has cleared.
pub fn standing_failures(history: &History) -> Vec<&ToolCall> {
    let mut standing = BTreeMap::new();
    for call in &history.calls {
        standing.retain(|_, failure: &mut &ToolCall| !clears(history, call, failure));
        if call.error().is_some() && call.ability != Ability::Open {
            standing.insert(call.ability, call);
        }
    }
    standing.into_values().collect()
}

/// Whether the call shows that the bot had this ability. To see a page takes a screenshot.
pub fn proves(call: &ToolCall, ability: Ability) -> bool {
    call.worked()
        && (call.ability == ability || (call.ability, ability) == (Ability::See, Ability::Screenshot))
}

fn clears(history: &History, later: &ToolCall, failure: &ToolCall) -> bool {
    match failure.ability {
        Ability::See | Ability::Screenshot => proves(later, failure.ability),
        Ability::Script => later.worked(),
        // These belong to one page, and say nothing once another task goes well.
        ability => {
            proves(later, ability) || later.used_the_browser() && history.has_message_between(failure, later)
        }
    }
}

/// Completes "The bot failed to ...".
pub fn activity(ability: Ability) -> &'static str {
    match ability {
        Ability::Open => "open a page",
        Ability::Read => "read a page",
        Ability::Click => "click",
        Ability::Type => "type",
        Ability::Screenshot => "take a screenshot",
        Ability::See => "have its vision model see a screenshot",
        Ability::Script => "run its own browser code",
        Ability::Other => "use a browser tool",
    }
}

/// ` on shop.example`, where the site is known.
pub fn place(call: &ToolCall) -> String {
    call.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default()
}
