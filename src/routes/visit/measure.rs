//! Measures a page, and again after a wait. No text of the page comes back.

use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;

use crate::facts::{Measure, StepError, Visit};
use crate::sys::deadline::Deadline;

/// How long a page with scripts gets to change, and how long an empty one does.
const SETTLE: Duration = Duration::from_secs(6);
const SETTLE_IF_EMPTY: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(400);

/// A JavaScript expression in one line, so that it can be an argument of a command.
pub static QUESTION: LazyLock<String> =
    LazyLock::new(|| include_str!("measure.js").lines().map(str::trim).collect::<Vec<_>>().join(" "));

/// Runs [`QUESTION`] in the page, and returns an output that holds its value.
pub type Evaluate<'a> = &'a mut dyn FnMut(&str) -> Result<String, StepError>;

/// A site's own refusal reaches the tool as an error, and still leaves a page to measure.
pub fn first(visit: &mut Visit, evaluate: Evaluate<'_>) {
    if visit.error.is_none() || visit.has_error("ERR_HTTP_RESPONSE_CODE_FAILURE") {
        visit.first = take(evaluate);
        visit.last.clone_from(&visit.first);
    }
}

/// Waits until the page has shown what it had held back, or has had its time.
pub fn settle(visit: &mut Visit, evaluate: Evaluate<'_>, deadline: Deadline) {
    let Some(first) = visit.first.as_ref().filter(|first| first.has_scripts && visit.error.is_none()) else {
        return;
    };
    let (started, end) =
        (Instant::now(), deadline.within(if first.is_empty() { SETTLE_IF_EMPTY } else { SETTLE }));
    while end.remaining() > PAUSE {
        thread::sleep(PAUSE);
        let Some(now) = take(evaluate) else { continue };
        let is_done = first.lacks_content_of(&now) || now.is_covered();
        (visit.last, visit.waited) = (Some(now), started.elapsed());
        if is_done {
            break;
        }
    }
}

fn take(evaluate: Evaluate<'_>) -> Option<Measure> {
    let decode = |rest: &str| {
        serde_json::from_str(&percent_decode_str(rest.split_once(":end")?.0).decode_utf8_lossy()).ok()
    };
    evaluate(&QUESTION).ok()?.split("page:").find_map(decode)
}
