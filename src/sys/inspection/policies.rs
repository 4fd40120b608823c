//! The policies that an administrator has set for a Chromium browser on Linux. They are only read.

use std::path::Path;

use serde_json::{Map, Value};

use crate::facts::Policy;
use crate::sys::files;

/// A part of a browser's name, and the folders that such a browser reads. The first that fits counts.
const FOLDERS: [(&str, &[&str]); 5] = [
    ("for Testing", &["/etc/opt/chrome_for_testing"]),
    ("Google Chrome", &["/etc/opt/chrome"]),
    ("Edge", &["/etc/opt/edge"]),
    ("Brave", &["/etc/brave"]),
    ("Chromium", &["/etc/chromium", "/etc/chromium-browser"]),
];

/// Those of the browser that prints this `version`, or of every browser if that does not tell which it is.
pub fn of_browser(version: Option<&str>) -> Vec<Policy> {
    let own = FOLDERS.iter().find(|(name, _)| version.is_some_and(|version| version.contains(name)));
    let browsers = own.map_or(&FOLDERS[..], std::slice::from_ref);
    let folders = browsers.iter().flat_map(|(_, folders)| *folders);
    folders
        .flat_map(|folder| files::entries(Path::new(folder).join("policies/managed")))
        .flat_map(|file| read(&file))
        .collect()
}

/// Chromium allows comments and a last comma. In a file that has them only the names are looked for.
fn read(file: &Path) -> Vec<Policy> {
    let text = files::text(file).unwrap_or_default();
    let names_only = |_| {
        let names = regex!(r#""([A-Z]\w+)"\s*:"#).captures_iter(&text);
        names.map(|parts| (parts[1].to_owned(), Value::Null)).collect()
    };
    let rules: Map<String, Value> = serde_json::from_str(&text).unwrap_or_else(names_only);
    rules.into_iter().map(|(name, value)| Policy { file: file.to_owned(), name, value }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_a_comment_still_gives_its_names() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in [r#"{"URLBlocklist": ["*"]}"#, "// office\n{\"URLBlocklist\": [\"*\"],}"] {
            std::fs::write(&file, text).unwrap();
            let names: Vec<_> = read(file.path()).into_iter().map(|policy| policy.name).collect();
            assert_eq!(names, ["URLBlocklist"]);
        }
    }
}
