//! The syntax of systemd units and of their environment files.

use std::path::Path;

use crate::facts::{Setting, Source};

/// The `[Service]` section's directives.
pub fn directives(path: &Path, text: &str) -> Vec<Setting> {
    let (mut found, mut in_service) = (Vec::new(), false);
    for (number, line) in logical_lines(text) {
        if line.starts_with('[') {
            in_service = line == "[Service]";
        } else if in_service && let Some((name, value)) = line.split_once('=') {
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
    let mut entries = Vec::new();
    for (_, line) in logical_lines(text) {
        let Some((name, value)) = line.split_once('=') else { continue };
        let (name, value) = (name.trim(), value.trim());
        let value = match shlex::split(value) {
            Some(words) if value.starts_with(['"', '\'']) => words.concat(),
            _ => value.to_owned(),
        };
        if !name.contains(' ') {
            entries.push((name.to_owned(), value));
        }
    }
    entries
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
