//! Adds lines to a systemd drop-in. What an earlier fix or the user put there stays.

use super::EditError;
use super::encoding::{decode_utf8, encode_like};
use super::source::{LINE_BREAKS, Source};

const HEADER: &str = "[Service]";

pub fn add(bytes: &[u8], lines: &[String]) -> Result<Vec<u8>, EditError> {
    if lines.iter().any(|line| line.contains(char::is_control) || line.ends_with('\\')) {
        return Err(EditError::UnwritableValue("it does not fit on one line"));
    }
    let text = decode_utf8(bytes)?;
    if lines.is_empty() {
        return Ok(bytes.to_vec());
    }
    let existing: Vec<&str> = text.split(LINE_BREAKS).map(str::trim).filter(|l| !l.is_empty()).collect();
    let last_section = existing.iter().rposition(|line| line.starts_with('[')).map(|at| &existing[at..]);
    let addition = match last_section {
        Some([HEADER, section @ ..]) if is_in_force(lines, section) => return Ok(bytes.to_vec()),
        Some([HEADER, ..]) => lines.join("\n"),
        _ => format!("{HEADER}\n{}", lines.join("\n")),
    };
    let source = Source(&text);
    Ok(encode_like(bytes, &source.spliced(vec![source.append(&addition)])?))
}

pub fn settings(bytes: &[u8]) -> Vec<String> {
    let is_setting = |line: &&str| line.starts_with(char::is_alphabetic);
    String::from_utf8_lossy(bytes).lines().map(str::trim).filter(is_setting).map(str::to_owned).collect()
}

/// Takes out the lines that were added after `before`.
pub fn revert(before: &[u8], after: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let text = decode_utf8(current).ok()?;
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    for added in settings(after.strip_prefix(before)?) {
        if let Some(at) = lines.iter().rposition(|line| line.trim() == added) {
            lines.remove(at);
        }
    }
    Some(encode_like(current, &lines.concat()))
}

/// Whether `lines` are the section's last word on the settings that they name.
fn is_in_force(lines: &[String], section: &[&str]) -> bool {
    let wanted: Vec<&str> = lines.iter().map(|line| line.trim()).collect();
    let is_related = |line: &&str| wanted.iter().any(|other| setting(other) == setting(line));
    let related: Vec<&str> = section.iter().copied().filter(is_related).collect();
    related.ends_with(&wanted)
}

fn setting(line: &str) -> &str {
    line.split_once('=').map_or(line, |(name, _)| name.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(text: &str, line: &str) -> String {
        String::from_utf8(add(text.as_bytes(), &[line.into()]).unwrap()).unwrap()
    }

    #[test]
    fn lines_are_added_once_and_older_ones_stay() {
        assert_eq!(added("", "A=1"), "[Service]\nA=1\n");
        assert_eq!(added("[Service]\nA=1\nB=2\n", "A=1"), "[Service]\nA=1\nB=2\n");
        assert_eq!(added("[Service]\nA=1\nA=2", "A=1"), "[Service]\nA=1\nA=2\nA=1");
        assert_eq!(added("[Unit]\nA=1\n", "A=1"), "[Unit]\nA=1\n[Service]\nA=1\n");
    }

    #[test]
    fn a_line_cannot_bring_another_with_it() {
        assert!(add(b"", &["A=1\nB=2".into()]).is_err());
    }
}
