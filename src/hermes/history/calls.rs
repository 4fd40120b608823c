//! What is kept of a call that opens a page: the site's host, and Hermes's own error.
//!
//! A result also holds the page's text and whatever the model's code printed. None of that is kept.

use super::private;

const ERROR_LIMIT: usize = 2000;

/// The error in a tool's result, or `None` if the call worked. `result` may be cut short.
///
/// Nothing of the call's `arguments` is left in it, whether or not they are known.
pub fn error_in(result: &str, arguments: Option<&str>) -> Option<String> {
    // Text from a page is inside a JSON string, where its quotes are escaped, so it cannot match.
    let error_pattern = regex!(
        r#"(?m)^(?:\{(?:"success": false, )?"error": "((?:[^"\\]|\\[^u]|\\u\w{4})*)|(Error executing tool.*))"#
    );
    let network_error_pattern = regex!(r"net::ERR_[A-Z_]+");
    if let Some(parts) = error_pattern.captures(result) {
        let unescaped =
            parts.get(1).and_then(|json| serde_json::from_str(&format!("\"{}\"", json.as_str())).ok());
        let error: String = unescaped.or_else(|| Some(parts.get(2)?.as_str().to_owned())).unwrap_or_default();
        return Some(private::remove(&whole_lines(&error), arguments));
    }
    // The model's own code can fail in `browser_exec`, which says nothing about the browser.
    network_error_pattern
        .find(result)
        .filter(|_| is_failed_script(result))
        .map(|found| found.as_str().to_owned())
}

/// Whether `browser_exec` ran the model's code, and that code failed.
pub fn is_failed_script(result: &str) -> bool {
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
    fn only_the_host_of_an_address_is_kept() {
        assert_eq!(host_in(r#"{"url": "https://me:pw@Shop.test:8443/cart?id=7"}"#).unwrap(), "shop.test");
        assert_eq!(host_in(r#"{"url": "https://best lawyer"}"#), None);
    }
}
