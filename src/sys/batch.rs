//! Reading a Windows batch file, such as one of npm's shims, to see what it starts. It is never run for that.

use std::path::{MAIN_SEPARATOR, Path};

use regex::Captures;

use super::script::Exec;
use super::{env, files};
use crate::facts::Env;

const SIZE_LIMIT: u64 = 256 << 10;
/// The longest line that cmd.exe takes, so doubling tricks end here.
const LINE_LIMIT: usize = 8191;

pub fn is_batch(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("cmd") || ending.eq_ignore_ascii_case("bat"))
}

/// The last command to which the file passes its own arguments.
pub fn exec(path: &Path, env: &Env) -> Option<Exec> {
    let text = files::decode(&files::head(path, SIZE_LIMIT).ok()?);
    let mut reader =
        Reader { folder: format!("{}{MAIN_SEPARATOR}", path.parent()?.display()), env, set: Vec::new() };
    reader
        .taken_lines(&text)
        .iter()
        .rev()
        .filter(|line| line.contains("%*"))
        .find_map(|line| reader.command(line))
}

struct Reader<'a> {
    folder: String,
    env: &'a Env,
    /// The file's own assignments, in order.
    set: Vec<(String, String)>,
}

impl Reader<'_> {
    /// Makes the assignments, and returns the other lines, less the branches of `IF EXIST` that are not taken.
    fn taken_lines(&mut self, text: &str) -> Vec<String> {
        let if_exist = regex!(r#"(?i)^if (not )?exist "?([^"]+)"? \($"#);
        let assignment = regex!(r#"(?i)^set (?:"(\w+)=(.*)"|(\w+)=(.*))$"#);
        let (mut lines, mut is_taken) = (Vec::new(), true);
        for line in text.lines().map(|line| line.trim().trim_start_matches('@')) {
            if let Some(parts) = if_exist.captures(line) {
                is_taken = Path::new(&self.expand(&parts[2])).exists() != parts.get(1).is_some();
            } else if line.starts_with(')') {
                is_taken = !(is_taken && line.ends_with('('));
            } else if is_taken && let Some(parts) = assignment.captures(line) {
                let (_, [name, value]) = parts.extract();
                self.set.push((name.to_uppercase(), self.expand(value)));
            } else if is_taken && !line.to_lowercase().starts_with("rem ") && !line.starts_with(':') {
                lines.push(line.to_owned());
            }
        }
        lines
    }

    fn command(&self, line: &str) -> Option<Exec> {
        let words = split_words(&self.expand(line));
        let last_command = words
            .rsplit(|word| ["&", "&&", "||"].contains(&word.as_str()))
            .find(|words| words.iter().any(|word| word == "%*"))?;
        let mut words = last_command
            .iter()
            .filter(|word| *word != "%*")
            .skip_while(|word| word.eq_ignore_ascii_case("call"));
        let name = words.next().filter(|name| !name.contains('%'))?;
        let known = self.set.iter().filter(|(_, value)| !value.contains('%'));
        Some(Exec {
            program: env::which(self.env, name).unwrap_or_else(|| Path::new(name).components().collect()),
            args: words.cloned().collect(),
            changes: known
                .map(|(name, value)| (name.clone(), Some(value.clone()).filter(|value| !value.is_empty())))
                .collect(),
        })
    }

    /// Replaces `%~dp0` and `%NAME%`. What is not known stays as it is.
    fn expand(&self, text: &str) -> String {
        let reference = regex!(r"%~dp0|%([\w()]+)%");
        let value = |parts: &Captures<'_>| {
            let Some(name) = parts.get(1).map(|name| name.as_str()) else { return self.folder.clone() };
            let own = self
                .set
                .iter()
                .rfind(|(known, _)| known.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.as_str());
            own.or(self.env.raw(name))
                .filter(|value| value.len() < LINE_LIMIT)
                .unwrap_or(&parts[0])
                .to_owned()
        };
        reference.replace_all(text, value).into_owned()
    }
}

/// Splits a Windows command line at the spaces that are not between double quotes, as a C program does.
pub fn split_words(line: &str) -> Vec<String> {
    let words = regex!(r#"(?:"(?:\\\\|\\"|[^"])*"|\\\\|\\"|[^\s"])+"#);
    let quote = regex!(r#"(\\*)""#);
    // Before a quote, two backslashes stand for one, and a single one keeps the quote.
    let unquote =
        |parts: &regex::Captures<'_>| "\\".repeat(parts[1].len() / 2) + &"\"".repeat(parts[1].len() % 2);
    words.find_iter(line).map(|word| quote.replace_all(word.as_str(), unquote).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Follows a batch file beside which these files exist. `@` stands for its folder.
    fn followed(text: &str, beside: &[&str]) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        for name in beside.iter().chain(&["shim.cmd"]) {
            std::fs::write(folder.path().join(name), text.replace('\n', "\r\n")).unwrap();
        }
        let found = exec(&folder.path().join("shim.cmd"), &Env::from_iter([("PATH", "/nowhere")]))?;
        let line = format!("{}|{}", found.program.display(), found.args.join("|"));
        Some(line.replace(folder.path().to_str().unwrap(), "@").replace("//", "/"))
    }

    #[test]
    fn a_shim_leads_to_the_node_beside_it_or_else_to_that_on_path() {
        let shim = r#"@ECHO off
            SET dp0=%~dp0
            IF EXIST "%dp0%/node.exe" (
              SET "_prog=%dp0%/node.exe"
            ) ELSE (
              SET "_prog=node"
            )
            endLocal & title %COMSPEC% & "%_prog%"  "%dp0%/my tool.js" %*"#;
        assert_eq!(followed(shim, &["node.exe"]).unwrap(), "@/node.exe|@/my tool.js");
        assert_eq!(followed(shim, &[]).unwrap(), "node|@/my tool.js");
    }

    #[test]
    fn one_line_launchers_are_followed_and_other_files_are_not() {
        assert_eq!(followed("@ECHO off\n\"%~dp0tool.exe\" %*\n", &[]).unwrap(), "@/tool.exe|");
        assert_eq!(
            followed("call \"/p y/python\" -I -c \"a; b('c')\" %*", &[]).unwrap(),
            "/p y/python|-I|-c|a; b('c')"
        );
        assert_eq!((followed("rem x %*\necho hello", &[]), followed("%UNKNOWN% %*", &[])), (None, None));
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn any_batch_file_is_read_without_a_panic(text in r#"(set |if exist |%\*|%~dp0|[a%="()& \n]|é){0,40}"#) {
            followed(&text, &[]);
        }
    }

    #[test]
    fn a_command_line_is_split_as_a_c_program_splits_it() {
        let words = split_words(r#""C:\a b\c.exe" -c "print(\"x y\")" "D:\d e\\" \\host\f"#);
        assert_eq!(words, [r"C:\a b\c.exe", "-c", r#"print("x y")"#, r"D:\d e\", r"\\host\f"]);
    }
}
