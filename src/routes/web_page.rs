//! Asks the browser how a page answered. No text of the page comes back.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::facts::{StepError, WebPage};

/// A JavaScript expression. Its value is in base64, which survives the quoting of every driver.
pub const QUESTION: &str = "'page:' + btoa(JSON.stringify({\
    status: (performance.getEntriesByType('navigation')[0] || {}).responseStatus || null, \
    final_url: /^http/.test(location.protocol) ? location.origin + location.pathname : null, \
    asks_for_password: !!document.querySelector('input[type=password]'), \
    is_challenge: /just a moment|attention required|captcha|are you a robot|checking your browser/i.test(document.title)\
    })) + ':end'";

/// The answer to [`QUESTION`] in a driver's output. Nothing is known where the driver cannot run it.
pub fn parse(output: &str) -> WebPage {
    let decode = |encoded: &str| {
        let json = BASE64_STANDARD.decode(encoded.split_once(":end")?.0).ok()?;
        serde_json::from_slice(&json).ok()
    };
    output.split("page:").find_map(decode).unwrap_or_default()
}

/// The page's outcome. A site's own refusal reaches the driver as an error, but is still an answer.
pub fn outcome(opened: Result<(), StepError>, ask: impl FnOnce() -> WebPage) -> Result<WebPage, StepError> {
    match opened {
        Ok(()) => Ok(ask()),
        Err(StepError::Failed(error)) if error.contains("ERR_INVALID_AUTH_CREDENTIALS") => {
            Ok(WebPage { status: Some(401), ..WebPage::default() })
        }
        Err(StepError::Failed(error)) if error.contains("ERR_HTTP_RESPONSE_CODE_FAILURE") => {
            Some(ask()).filter(|page| page.status >= Some(400)).ok_or(StepError::Failed(error))
        }
        Err(error) => Err(error),
    }
}
