//! What is kept of a browser call: what it was for, how it ended, the site's host, and Hermes's own error.
//!
//! A result also holds the page's text and whatever the model's code printed. None of that is kept.

use super::{private, script};
use crate::facts::{Ability, CallOutcome};

const ERROR_LIMIT: usize = 2000;
pub const NO_REASON: &str = "the tool failed, and gave no reason";

/// For a call whose result says that it succeeded. `shows_page` says whether that result names an open page.
pub fn of_success(tool: &str, arguments: Option<&str>, shows_page: bool) -> (Ability, CallOutcome) {
    if tool == script::TOOL {
        script::of_success(arguments, shows_page)
    } else {
        (ability_of(tool), CallOutcome::Worked)
    }
}

/// For any other call. `result` may be cut short.
///
/// Nothing of the call's `arguments` is left in an error, whether or not they are known.
pub fn of_result(tool: &str, result: &str, arguments: Option<&str>) -> (Ability, CallOutcome) {
    let ability = ability_of(tool);
    let (ability, error) = match error_in(result) {
        Some(error) if was_not_run(&error) || result.contains(r#", "guardrail": {"#) => {
            return (ability, CallOutcome::NotRun);
        }
        Some(error) => (ability, private::remove(&whole_lines(&error), arguments)),
        None if script::has_failed(result) => script::of_failure(result, arguments),
        None => return (ability, without_error(result)),
    };
    // These tools take a screenshot on the way.
    let takes_screenshots = ability == Ability::See || tool == script::TOOL;
    let is_screenshot =
        takes_screenshots && regex!("(?i)take screenshot|^screenshot|captureScreenshot").is_match(&error);
    (if is_screenshot { Ability::Screenshot } else { ability }, CallOutcome::Failed(error))
}

fn without_error(result: &str) -> CallOutcome {
    if regex!(r#"(?m)^\{\s*"success":\s*false"#).is_match(result) {
        CallOutcome::Failed(NO_REASON.into())
    } else if regex!(r#"(?m)^\{"result": "[^"]"#).is_match(result) {
        // An MCP server has answered, and has not marked its answer as an error.
        CallOutcome::Worked
    } else if result.lines().any(was_not_run) {
        CallOutcome::NotRun
    } else {
        CallOutcome::Unclear
    }
}

fn was_not_run(message: &str) -> bool {
    regex!(r"^\[?Tool execution (?:cancelled|skipped)|^Interrupted$|tool was not started|^BLOCKED: .*(?i:denied|approv)").is_match(message)
}

/// Text from a page is inside a JSON string, where its quotes and line ends are escaped, so it cannot match.
fn error_in(result: &str) -> Option<String> {
    if let Some(crash) = regex!("(?m)^Error executing tool.*").find(result) {
        return Some(crash.as_str().to_owned());
    }
    let json = &result[regex!(r"(?m)^\{").find(result)?.start()..];
    let in_field = regex!(r#"[{,]\s*"error":\s*(?:\{[^{}]*?"message":\s*)?"((?:[^"\\]|\\[^u]|\\u\w{4})+)"#);
    // Some MCP servers give their error as an ordinary answer. Only its first line is theirs for certain.
    let in_answer = regex!(
        r#"^\{"result": "(?:#[^"\\]*\\n)?((?:Error: |Unable to navigate )(?:[^"\\]|\\[^un]|\\u\w{4})*)"#
    );
    let escaped = in_answer.captures(json).or_else(|| in_field.captures(json))?;
    Some(serde_json::from_str(&format!("\"{}\"", &escaped[1])).unwrap_or_else(|_| NO_REASON.into()))
}

/// MCP servers put their own name before the same words.
fn ability_of(tool: &str) -> Ability {
    const WORDS: [(&str, Ability); 10] = [
        ("browser_exec", Ability::Open),
        ("navigate", Ability::Open),
        ("navigate_page", Ability::Open),
        ("new_page", Ability::Open),
        ("snapshot", Ability::Read),
        ("click", Ability::Click),
        ("type", Ability::Type),
        ("screenshot", Ability::Screenshot),
        ("vision", Ability::See),
        ("vision_analyze", Ability::See),
    ];
    WORDS.iter().find(|(word, _)| tool.ends_with(word)).map_or(Ability::Other, |(_, ability)| *ability)
}

/// Whether a call that asked for another page has landed on one for logging in. `landing` starts with that address.
pub fn met_login(landing: &str, arguments: Option<&str>) -> bool {
    let login =
        regex!(r"(?i)(?:/|//)(?:log-?[io]n|sign[-_]?in|sso|oauth2?|authorize|auth|sessions?/new)(?:[/?.]|$)");
    let address = regex!(r#"^(?:"url": "|\{'url': ')([^"']+)"#).captures(landing);
    address.zip(arguments).is_some_and(|(address, arguments)| {
        let was_asked_for =
            regex!(r#"https?://[^\s"'\\]+"#).find_iter(arguments).any(|asked| login.is_match(asked.as_str()));
        login.is_match(address[1].split('?').next().unwrap_or_default()) && !was_asked_for
    })
}

/// The host of the first address in a call's arguments.
pub fn host_in(arguments: &str) -> Option<String> {
    Some(private::first_site(arguments)?.1.to_lowercase())
}

/// Cuts between lines, because half a secret would not be recognised as one.
fn whole_lines(error: &str) -> String {
    let mut length = 0;
    let fits = |(at, line): &(usize, &str)| {
        length += line.len();
        *at == 0 || length <= ERROR_LIMIT
    };
    error.lines().enumerate().take_while(fits).map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(error: &str) -> CallOutcome {
        CallOutcome::Failed(error.into())
    }

    #[test]
    fn a_call_has_worked_only_if_its_result_shows_it() {
        for (result, outcome) in [
            (
                "[Tool execution cancelled — browser_navigate was skipped due to user interrupt]",
                CallOutcome::NotRun,
            ),
            (r#"{"error": "Tool execution cancelled by user interrupt"}"#, CallOutcome::NotRun),
            (r#"{"success": false, "error": "Interrupted"}"#, CallOutcome::NotRun),
            (r#"{"error": "The same call again.", "guardrail": {"action": "block"}}"#, CallOutcome::NotRun),
            ("", CallOutcome::Unclear),
            ("[Old tool output cleared to save context space]", CallOutcome::Unclear),
            (r#"{"result": ""}"#, CallOutcome::Unclear),
            (r#"{"success": false}"#, failed(NO_REASON)),
            (r#"{"success": false, "code": "x", "error": "boom"}"#, failed("boom")),
            (r#"{"error":"boom"}"#, failed("boom")),
            (r#"{"error": {"code": 1, "message": "boom"}}"#, failed("boom")),
            (
                r##"{"result": "# navigate_page\nUnable to navigate there.\nPage text"}"##,
                failed("Unable to navigate there."),
            ),
            (r#"{"result": "A page about {\"error\": \"x\"} and net::ERR_FAILED"}"#, CallOutcome::Worked),
        ] {
            assert_eq!(of_result("browser_navigate", result, Some("{}")).1, outcome, "{result}");
        }
    }

    #[test]
    fn only_the_error_that_hermes_wrote_is_kept() {
        for (result, error) in [
            (
                "<wrapper>\nText.\n\n{\"success\": false, \"error\": \"No \\\"x\\\" at http://h/my-search?q=1\"}",
                "No \"x\" at http://h",
            ),
            (r#"{"error": "cut short \u00"#, "cut short "),
        ] {
            assert_eq!(of_result("browser_navigate", result, Some("{}")).1, failed(error), "{result}");
        }
    }

    #[test]
    fn a_call_that_takes_a_screenshot_can_fail_at_that() {
        let ended = |tool, error: &str| {
            of_result(tool, &format!("{{\n  \"success\": false,\n  \"error\": \"{error}\"}}"), Some("{}"))
        };
        assert_eq!(ended("browser_vision", "Failed to take screenshot: no answer").0, Ability::Screenshot);
        assert_eq!(ended("browser_exec", "Page.captureScreenshot timed out").0, Ability::Screenshot);
        assert_eq!(ended("vision_analyze", "Error code: 401"), (Ability::See, failed("Error code: 401")));
    }

    #[test]
    fn a_call_has_met_a_login_only_if_it_asked_for_another_page() {
        let met = |landed: &str, asked: &str| {
            met_login(&format!(r#""url": "{landed}", "title""#), Some(&format!(r#"{{"url": "{asked}"}}"#)))
        };
        assert!(met("https://shop.test/users/sign_in?next=/cart", "https://shop.test/cart"));
        assert!(met("https://login.shop.test/", "https://shop.test/"));
        assert!(!met("https://shop.test/login", "https://shop.test/login"));
        assert!(!met("https://shop.test/author/ada?from=/login", "https://shop.test/"));
    }

    #[test]
    fn only_the_host_of_an_address_is_kept() {
        assert_eq!(host_in(r#"{"url": "https://me:pw@Shop.test:8443/cart?id=7"}"#).unwrap(), "shop.test");
        assert_eq!(host_in(r#"{"url": "https://best lawyer"}"#), None);
    }
}
