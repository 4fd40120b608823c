//! Browser tools that the user's installed skills tell the model to call.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::sys::files;

/// Skills sit in a folder of their own, which may sit in categories.
const DEPTH: usize = 4;

static TOOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"`(browser_[a-z_]*[a-z])`|(?:^|[^\w.])(browser_[a-z_]*[a-z])\(").expect("valid")
});

/// Each `browser_*` tool that a skill calls or quotes as code, with the first place that does.
pub fn named_tools(home: &Path) -> BTreeMap<String, String> {
    let mut named = BTreeMap::new();
    let mut folders = vec![home.join("skills")];
    for _ in 0..DEPTH {
        folders = folders.iter().flat_map(files::entries).filter(|entry| entry.is_dir()).collect();
        for skill in folders.iter().map(|folder| folder.join("SKILL.md")) {
            for (line, number) in files::text(&skill).unwrap_or_default().lines().zip(1..) {
                for name in TOOL.captures_iter(line).filter_map(|parts| parts.get(1).or(parts.get(2))) {
                    let place =
                        || format!("{}:{number}", skill.strip_prefix(home).unwrap_or(&skill).display());
                    named.entry(name.as_str().to_owned()).or_insert_with(place);
                }
            }
        }
    }
    named
}
