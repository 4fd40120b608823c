//! How a call of `browser_exec` ended. It runs the model's own code, which can succeed or fail with no browser.

use serde_json::Value;

use super::private;
use crate::facts::{Ability, CallOutcome};

pub const TOOL: &str = "browser_exec";

/// The file name that Python gives the model's code.
const MODEL_CODE: &str = "<string>";

/// For code that ended with no error. `shows_page` says whether it printed the address of an open page.
pub fn of_success(arguments: Option<&str>, shows_page: bool) -> (Ability, CallOutcome) {
    let uses_browser = regex!(
        r"(?m)^[^#\n]*\b(?:new_tab|goto_url|page_info|js|cdp|click_at_xy|fill_input|capture_screenshot|list_tabs)\("
    );
    if shows_page {
        return (Ability::Open, CallOutcome::Worked);
    }
    match code_in(arguments) {
        Some(code) if !uses_browser.is_match(&code) => (Ability::Script, CallOutcome::Worked),
        // Code that catches errors may have caught the browser's.
        Some(code) if !regex!(r"(?m)^\s*except\b").is_match(&code) => (Ability::Open, CallOutcome::Worked),
        _ => (Ability::Open, CallOutcome::Unclear),
    }
}

/// Whether the result is that of code which ran, and failed.
pub fn has_failed(result: &str) -> bool {
    result.lines().any(|line| line.starts_with(r#"{"success": false, "exit_code""#))
}

/// The part that failed, and the error. An error that may quote the page keeps only its name.
pub fn of_failure(result: &str, arguments: Option<&str>) -> (Ability, String) {
    if let Some(network_error) = regex!(r"net::ERR_[A-Z_]+").find(result) {
        return (Ability::Open, network_error.as_str().to_owned());
    }
    let stderr = stderr_in(result).unwrap_or_default();
    let exceptions = regex!(r"(?m)^(?:[\w.]+(?:Error|Exception|Timeout)|browser-harness)\b.*");
    let exception = exceptions.find_iter(&stderr).last().map_or("", |line| line.as_str());
    let name = exception.split(':').next().filter(|name| !name.is_empty()).unwrap_or("an error");

    let frames = regex!(r#"(?m)^  File "(.*)", line"#);
    let files: Vec<_> = frames.captures_iter(&stderr).map(|frame| frame.extract::<1>().1[0]).collect();
    let mut called_by_model = files.iter().rev().take_while(|file| **file != MODEL_CODE);
    let is_from_harness = exception.starts_with("browser-harness")
        || called_by_model.any(|file| file.contains("browser_harness"));
    let has_model_frame = files.contains(&MODEL_CODE);
    let chose_to_exit = files.is_empty()
        && code_in(arguments).is_some_and(|code| regex!(r"\bexit\(|SystemExit").is_match(&code));

    if is_from_page(exception) || has_model_frame && is_misuse(name) {
        (Ability::Script, model_error(name))
    } else if is_from_harness && !exception.is_empty() {
        let without_code = exception.split("; expression: ").next().unwrap_or(exception);
        (Ability::Open, private::remove(without_code, arguments))
    } else if has_model_frame || chose_to_exit {
        (Ability::Script, model_error(name))
    } else {
        (Ability::Open, format!("{TOOL} ended with {name}, and not in the code that the model wrote"))
    }
}

fn model_error(name: &str) -> String {
    format!("the code that the model wrote ended with {name}")
}

fn is_from_page(exception: &str) -> bool {
    regex!("JavaScript|not found: |expression: ").is_match(exception) && !exception.contains("timed out")
}

/// The harness raises these for a wrong argument, or when it fetches an address with no browser.
fn is_misuse(name: &str) -> bool {
    regex!("(?:Type|Value|Key|Index|HTTP|URL)Error$").is_match(name)
}

fn stderr_in(result: &str) -> Option<String> {
    serde_json::from_str(&regex!(r#""stderr": ("(?:[^"\\]|\\.)*")"#).captures(result)?[1]).ok()
}

fn code_in(arguments: Option<&str>) -> Option<String> {
    let arguments: Value = serde_json::from_str(arguments?).ok()?;
    Some(arguments["code"].as_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HARNESS: &str = "/v/browser_harness/helpers.py";

    fn ended(files: &[&str], exception: &str) -> (Ability, String) {
        let frames: Vec<_> = files.iter().map(|file| format!("  File \"{file}\", line 1\n")).collect();
        let stderr = Value::from(format!("{}{exception}", frames.concat()));
        of_failure(&format!(r#"{{"success": false, "exit_code": 1, "stderr": {stderr}}}"#), Some("{}"))
    }

    #[test]
    fn only_code_that_used_the_browser_shows_that_it_works() {
        let outcome = |code: &str| of_success(Some(&json!({"code": code}).to_string()), false);
        assert_eq!(outcome("new_tab(url)"), (Ability::Open, CallOutcome::Worked));
        assert_eq!(outcome("# not yet new_tab(url)\nprint(1)"), (Ability::Script, CallOutcome::Worked));
        assert_eq!(outcome("try:\n  new_tab(url)\nexcept Exception:\n  pass").1, CallOutcome::Unclear);
        assert_eq!(
            [of_success(None, false).1, of_success(None, true).1],
            [CallOutcome::Unclear, CallOutcome::Worked]
        );
    }

    #[test]
    fn a_failure_is_laid_to_the_model_only_on_evidence() {
        let own = |name| (Ability::Script, model_error(name));
        assert_eq!(ended(&[MODEL_CODE], "KeyError: 'page text'"), own("KeyError"));
        assert_eq!(ended(&[MODEL_CODE, HARNESS], "TypeError: page text"), own("TypeError"));
        assert_eq!(
            ended(&[HARNESS], "RuntimeError: JavaScript evaluation failed: text"),
            own("RuntimeError")
        );

        let closed = "RuntimeError: no close frame received or sent";
        assert_eq!(ended(&[MODEL_CODE, HARNESS], closed), (Ability::Open, closed.to_owned()));
        assert_eq!(ended(&["/v/bin/browser-use"], "ModuleNotFoundError: x").0, Ability::Open);
        assert_eq!(ended(&[], "").0, Ability::Open);
        assert_eq!(ended(&[], "x: net::ERR_TIMED_OUT at page").1, "net::ERR_TIMED_OUT");
    }
}
