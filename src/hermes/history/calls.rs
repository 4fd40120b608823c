//! What is kept of a browser call: what it was for, the site's host, and Hermes's own error.
//!
//! A result also holds the page's text and whatever the model's code printed. None of that is kept.

use serde_json::Value;

use super::private;
use crate::facts::Ability;

const ERROR_LIMIT: usize = 2000;

/// What the call was for, and its error. `result` is empty for a call that worked, and may be cut short.
pub fn outcome(tool: &str, result: &str, arguments: Option<&str>) -> (Ability, Option<String>) {
    let error = error_in(result, arguments);
    if error.is_none() && is_failed_script(result) {
        let (ability, error) = failed_script(result, arguments);
        return (ability, Some(error));
    }
    match ability_of(tool) {
        // The tool takes a screenshot first, and then asks the model.
        Ability::See if error.as_ref().is_some_and(|error| is_about_screenshot(error)) => {
            (Ability::Screenshot, error)
        }
        ability => (ability, error),
    }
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

fn is_about_screenshot(error: &str) -> bool {
    regex!("(?i)take screenshot|^screenshot|captureScreenshot").is_match(error)
}

/// An exception from inside the harness is the browser's. Any other may quote the page, so only its name is kept.
fn failed_script(result: &str, arguments: Option<&str>) -> (Ability, String) {
    let quoted = regex!(r#""stderr": ("(?:[^"\\]|\\.)*")"#).captures(result);
    let stderr: Option<Value> = quoted.and_then(|parts| serde_json::from_str(&parts[1]).ok());
    let stderr = stderr.as_ref().and_then(Value::as_str).unwrap_or_default();

    let innermost = regex!(r#"(?m)^  File "(.*)", line"#).captures_iter(stderr).last();
    let exception =
        regex!(r"(?m)^(?:[\w.]+(?:Error|Exception|Timeout)|browser-harness)\b.*").find_iter(stderr).last();
    let said = exception.map_or("", |line| line.as_str());
    let is_from_page =
        regex!("JavaScript|not found: |expression: ").is_match(said) && !said.contains("timed out");
    let is_from_harness = said.starts_with("browser-harness")
        || innermost
            .is_some_and(|frame| regex!(r"browser_harness[/\\](?:helpers|_ipc)\.py$").is_match(&frame[1]));

    if is_from_harness && !is_from_page && !said.is_empty() {
        let ability = if is_about_screenshot(said) { Ability::Screenshot } else { Ability::Open };
        let without_code = said.split("; expression: ").next().unwrap_or(said);
        return (ability, private::remove(without_code, arguments));
    }
    let name = said.split(':').next().filter(|name| !name.is_empty()).unwrap_or("an error");
    (Ability::Script, format!("the code that the model wrote ended with {name}"))
}

/// The error in a tool's result, or `None` if the call worked. `result` may be cut short.
///
/// Nothing of the call's `arguments` is left in it, whether or not they are known.
pub fn error_in(result: &str, arguments: Option<&str>) -> Option<String> {
    // Text from a page is inside a JSON string, where its quotes are escaped, so it cannot match.
    let error_pattern = regex!(
        r#"(?m)^(?:\{\s*(?:"success": false,\s*)?"error": "((?:[^"\\]|\\[^u]|\\u\w{4})*)|(Error executing tool.*))"#
    );
    let network_error_pattern = regex!(r"net::ERR_[A-Z_]+");
    if let Some(parts) = error_pattern.captures(result) {
        let unescaped =
            parts.get(1).and_then(|json| serde_json::from_str(&format!("\"{}\"", json.as_str())).ok());
        let error: String = unescaped.or_else(|| Some(parts.get(2)?.as_str().to_owned())).unwrap_or_default();
        return Some(private::remove(&whole_lines(&error), arguments));
    }
    network_error_pattern
        .find(result)
        .filter(|_| is_failed_script(result))
        .map(|found| found.as_str().to_owned())
}

/// Whether `browser_exec` ran the model's code, and that code failed.
fn is_failed_script(result: &str) -> bool {
    result.lines().any(|line| line.starts_with(r#"{"success": false, "exit_code""#))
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

    #[test]
    fn only_hermes_s_own_error_is_kept() {
        let cases = [
            (r#"{"success": true, "snapshot": "a page about {\"error\": \"x\"} and net::ERR_FAILED"}"#, None),
            (
                "<wrapper>\nText.\n\n{\"success\": false, \"error\": \"No \\\"x\\\" at http://h/my-search?q=1\"}",
                Some("No \"x\" at http://h"),
            ),
            (r#"{"error": "cut short \u00"#, Some("cut short ")),
            (
                r#"{"success": false, "exit_code": 1, "output": "page text", "stderr": "KeyError: page text"}"#,
                None,
            ),
            (
                r#"{"success": false, "exit_code": 1, "stderr": "x: net::ERR_TIMED_OUT at page"}"#,
                Some("net::ERR_TIMED_OUT"),
            ),
        ];
        for (result, error) in cases {
            assert_eq!(error_in(result, Some("{}")).as_deref(), error, "{result}");
        }
    }

    #[test]
    fn a_failed_script_is_the_browser_s_only_if_the_harness_raised() {
        let ended = |file: &str, exception: &str| {
            let stderr =
                format!("Traceback (most recent call last):\n  File \"{file}\", line 1\n{exception}");
            let result =
                format!(r#"{{"success": false, "exit_code": 1, "stderr": {}}}"#, Value::from(stderr));
            let (ability, error) = outcome("browser_exec", &result, Some("{}"));
            (ability, error.unwrap())
        };
        let harness = "/v/browser_harness/helpers.py";
        let own = |name: &str| (Ability::Script, format!("the code that the model wrote ended with {name}"));

        assert_eq!(ended("<string>", "KeyError: 'page text'"), own("KeyError"));
        assert_eq!(ended(harness, "RuntimeError: JavaScript evaluation failed: text"), own("RuntimeError"));
        for (ability, said) in [
            (Ability::Open, "RuntimeError: no close frame received or sent"),
            (Ability::Screenshot, "RuntimeError: Page.captureScreenshot timed out after 60s"),
        ] {
            assert_eq!(ended(harness, said), (ability, said.to_owned()));
        }
    }

    #[test]
    fn a_vision_call_fails_at_its_screenshot_or_at_its_model() {
        let failed = |tool, error: &str| {
            outcome(tool, &format!("{{\n  \"success\": false,\n  \"error\": \"{error}\"}}"), Some("{}"))
        };
        assert_eq!(failed("browser_vision", "Failed to take screenshot: no answer").0, Ability::Screenshot);
        assert_eq!(
            failed("vision_analyze", "Error code: 401"),
            (Ability::See, Some("Error code: 401".into()))
        );
    }

    #[test]
    fn only_the_host_of_an_address_is_kept() {
        assert_eq!(host_in(r#"{"url": "https://me:pw@Shop.test:8443/cart?id=7"}"#).unwrap(), "shop.test");
        assert_eq!(host_in(r#"{"url": "https://best lawyer"}"#), None);
    }
}
