//! The kinds of file that are edited.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{dotenv, drop_in, yaml};
use crate::facts::file_name;
use crate::report::Change;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Dotenv,
    /// JSON too.
    Yaml,
    DropIn,
}

impl Format {
    pub fn edited_by(change: &Change) -> Option<Self> {
        match change {
            Change::SetVariable { .. } | Change::RemoveVariable { .. } => Some(Self::Dotenv),
            Change::EditConfig { .. } => Some(Self::Yaml),
            Change::WriteDropIn { .. } => Some(Self::DropIn),
            _ => None,
        }
    }

    /// Going by its name.
    pub fn of_file(path: &Path) -> Option<Self> {
        match file_name(path).rsplit_once('.')? {
            (_, "env") => Some(Self::Dotenv),
            (_, "yaml" | "yml" | "json") => Some(Self::Yaml),
            (_, "conf") => Some(Self::DropIn),
            _ => None,
        }
    }

    /// One line for each setting that Hermes or systemd would read. Comments are left out.
    pub fn settings(self, bytes: &[u8]) -> Vec<String> {
        match self {
            Self::Dotenv => dotenv::settings(bytes),
            Self::Yaml => yaml::settings(bytes),
            Self::DropIn => drop_in::settings(bytes),
        }
    }

    /// `current`, with each setting that differs between `before` and `after` as it was before.
    ///
    /// `None` if one of them has a third value by now, or cannot be changed alone.
    pub fn revert(self, before: &[u8], after: &[u8], current: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Dotenv => dotenv::revert(before, after, current),
            Self::Yaml => yaml::revert(before, after, current),
            Self::DropIn => drop_in::revert(before, after, current),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reverted(format: Format, [before, after, current]: [&str; 3]) -> Option<String> {
        let bytes = format.revert(before.as_bytes(), after.as_bytes(), current.as_bytes())?;
        String::from_utf8(bytes).ok()
    }

    #[test]
    fn a_variable_comes_back_as_the_user_wrote_it() {
        for (versions, result) in [
            (["B=1", "B=1\nA=1", "B=1\nA=1\n"], Some("B=1\n")),
            (["A='${B}' # why", "A=2 # why", "C=3\nA=2 # why\n"], Some("C=3\nA='${B}' # why\n")),
            (
                ["A=1 # why\nB=${A}", "# A=1 # why\nB=${A}", "# A=1 # why\nB=${A}\n"],
                Some("A=1 # why\nB=${A}\n"),
            ),
            (["A=1\n", "# A=1\n", "B=2\n"], Some("B=2\nA=1\n")),
            (["A=1\n", "A=2\n", "A=1\nB=2\n"], Some("A=1\nB=2\n")),
            (["A=1\n", "A=2\n", "A=3\n"], None),
        ] {
            assert_eq!(reverted(Format::Dotenv, versions).as_deref(), result, "{versions:?}");
        }
    }

    #[test]
    fn a_key_comes_back_in_a_file_that_was_written_anew() {
        for (versions, result) in [
            (["a: {b: 1}\n", "a: {b: 2}\n", "a:\n  b: 2\n  c: 3\n"], Some("a:\n  b: 1\n  c: 3\n")),
            (["x: 1\n", "x: 1\na:\n  b: 2\n", "a:\n  b: 2\nx: 5\n"], Some("x: 5\n")),
            (["x: 1\n", "x: 1\na:\n  b: 2\n", "a:\n  b: 2\n  c: 3\n"], Some("a:\n  c: 3\n")),
            (["a: [x]\n", "a: [x, y]\n", "a: [x, y, z]\n"], Some("a: [x, z]\n")),
            (["a: [x, y]\n", "a: [x]\n", "a: [x, z]\n"], Some("a: [x, z, y]\n")),
            (["a: 1\n", "a: 2\n", "a: 3\n"], None),
            (["a: 1\n", "a: 2\n", "a: [\n"], None),
        ] {
            assert_eq!(reverted(Format::Yaml, versions).as_deref(), result, "{versions:?}");
        }
    }

    #[test]
    fn only_the_added_lines_leave_a_drop_in() {
        let versions = ["", "[Service]\nA=1\n", "[Service]\nA=1\nB=2\n"];
        assert_eq!(reverted(Format::DropIn, versions).as_deref(), Some("[Service]\nB=2\n"));
    }

    #[test]
    fn settings_are_shown_without_what_stands_around_them() {
        let dotenv = b"# plum\nA=0\nA=1 # plum\nB= # plum\nC='x\nD=plum'\nbad 'plum\n";
        assert_eq!(Format::Dotenv.settings(dotenv), ["A=1", "B=", "C=x..."]);
        assert_eq!(Format::Yaml.settings(b"a: {b: [x], c: 1} # plum\n"), [r#"a.b: ["x"]"#, "a.c: 1"]);
    }
}
