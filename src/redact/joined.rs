//! A line that was added to a file with no last line end becomes part of the value before it.

use super::setting_name::is_secret_name;

/// A value such as `/usr/bin/chromiumSUDO_PASSWORD=two words`.
pub struct JoinedLine<'a> {
    /// The value up to the `=`. Where in it the second name starts cannot be told.
    pub head: &'a str,
    /// The second name, perhaps with the end of the first value before it.
    pub name: &'a str,
    pub value: &'a str,
}

/// The first place in `value` where another variable seems to start.
pub fn find(value: &str) -> Option<JoinedLine<'_>> {
    regex!(r"(?-u)(\w+) *= *").captures_iter(value).find_map(|parts| {
        let name = parts.get(1)?;
        let (head, rest) = (&value[..name.end()], &value[parts.get_match().end()..]);
        is_variable(&value[..name.start()], name.as_str()).then_some(JoinedLine {
            head,
            name: name.as_str(),
            value: rest,
        })
    })
}

/// Switches, lists and the parameters of an address have names and values too.
fn is_variable(before: &str, name: &str) -> bool {
    let has_capitals = regex!("[A-Z]{3}[A-Z0-9_]*$").is_match(name);
    if before.ends_with(['?', '&']) || before.ends_with("--") {
        return false;
    }
    if is_secret_name(name) {
        return has_capitals || name.contains('_') || !before.ends_with(['-', ';', ',', ' ']);
    }
    has_capitals
        && name.contains('_')
        && (before.ends_with("export ") || !before.ends_with(['=', ';', ',', ' ']))
}
