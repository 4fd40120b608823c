//! The syntax of systemd units and of their environment files.

use std::path::Path;

use crate::facts::{Setting, Source};

/// The `[Service]` section's directives.
pub fn directives(path: &Path, text: &str) -> Vec<Setting> {
    let (mut found, mut in_service) = (Vec::new(), false);
    for (number, line) in logical_lines(text) {
        if line.starts_with('[') {
            in_service = line == "[Service]";
        } else if let Some((name, value)) = line.split_once('=').filter(|_| in_service) {
            found.push(Setting {
                name: name.trim().into(),
                value: value.trim().into(),
                source: Source::Unit { file: path.to_owned(), line: number },
            });
        }
    }
    found
}

/// Unlike a `.env` file, systemd's has no `export`, no trailing comments and no references.
pub fn environment_file(text: &str) -> Vec<(String, String)> {
    let entry = |(_, line): (usize, String)| {
        let (name, value) = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()))?;
        let quoted = value.starts_with(['"', '\'']).then(|| shlex::split(value)).flatten();
        (!name.contains(' '))
            .then(|| (name.to_owned(), quoted.map_or_else(|| value.to_owned(), |words| words.concat())))
    };
    logical_lines(text).into_iter().filter_map(entry).collect()
}

/// Lines without comments, joined where they end in a backslash, each with its number.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut joined: Vec<(usize, String)> = Vec::new();
    for (line, number) in
        text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.starts_with(['#', ';']))
    {
        match joined.last_mut().filter(|(_, last)| last.ends_with('\\')) {
            Some((_, last)) => {
                last.pop();
                last.extend([" ", line]);
            }
            None => joined.push((number, line.to_owned())),
        }
    }
    joined
}
