//! Reading a wrapper script, without running it, to see what it starts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::Captures;

use super::{env, files};
use crate::facts::{Env, file_name, side_effect_in};

/// Wrappers are short; a bundled program with a shebang is not read to its end.
const SCRIPT_LIMIT: u64 = 256 << 10;
const VALUE_LIMIT: usize = 16 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script {
    /// The program after `#!`, or after `#!/usr/bin/env`.
    pub interpreter: String,
    pub text: String,
}

/// The command that a shell script hands over to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exec {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// What the script exports (`Some`) or unsets (`None`) on the way, in order.
    pub changes: Vec<(String, Option<String>)>,
}

impl Script {
    pub fn read(path: &Path) -> Option<Self> {
        if files::head(path, 2).ok()? != b"#!" {
            return None;
        }
        Self::parse(String::from_utf8_lossy(&files::head(path, SCRIPT_LIMIT).ok()?).into_owned())
    }

    pub fn parse(text: String) -> Option<Self> {
        let mut words =
            text.strip_prefix("#!")?.split('\n').next()?.split([' ', '\t']).filter(|word| !word.is_empty());
        let mut interpreter = words.next()?;
        if interpreter.ends_with("/env") {
            interpreter =
                words.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or(interpreter);
        }
        Some(Self { interpreter: interpreter.to_owned(), text })
    }

    pub fn is_shell(&self) -> bool {
        matches!(file_name(self.interpreter.as_ref()), "sh" | "bash" | "dash" | "zsh" | "ash" | "ksh")
    }

    /// Whether it has only plain assignments and commands, so that reading it tells all that it does.
    pub fn is_plain(&self) -> bool {
        let logic = regex!(r"(?m)\$\(|`|&&|\|\||^\s*(?:\.|source|eval|if|case|for|while)\s");
        !logic.is_match(&self.text)
    }

    /// The first words in it that write to a path of the script's own, or attach to a running browser.
    pub fn side_effect(&self) -> Option<String> {
        let writing = regex!(r#"(?:(?:^|\s)[0-9&]?>>?\s*|\btee\s+(?:-a\s+)?)["']?[/~$][^\s"';]*"#);
        let temporary = regex!(r"(\w+)=.*\bmktemp\b");
        // A new temporary file is nothing of the user's.
        let scratch: Vec<_> =
            temporary.captures_iter(&self.text).map(|parts| format!("${}", &parts[1])).collect();
        let matters = |line: &&str| {
            !line.trim_start().starts_with('#') && !scratch.iter().any(|name| line.contains(name))
        };
        let mut lines = self.text.lines().filter(matters);
        lines.find_map(|line| {
            let mut writes = writing.find_iter(line).map(|found| found.as_str().trim());
            writes.find(|write| !write.contains("/dev/")).or_else(|| side_effect_in(line)).map(str::to_owned)
        })
    }

    /// The last `exec` whose program can be worked out and exists, else the last one at all.
    ///
    /// Plain assignments are followed. One that runs `dirname` is taken to find the script's folder.
    pub fn exec(&self, path: &Path, env: &Env) -> Option<Exec> {
        let folder = files::real(path).parent()?.display().to_string();
        let mut variables: HashMap<String, String> = HashMap::new();
        let mut changes = Vec::new();
        let mut found = Vec::new();
        for statement in self.statements(&folder) {
            let Some(words) = shlex::split(&statement) else { continue };
            let words: Vec<_> = words.iter().map(|word| expand(word, &variables, env)).collect();
            let assignment =
                |word: &String| word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
            match words.split_first().map(|(first, rest)| (first.as_str(), rest)) {
                Some(("exec", rest)) => found.extend(exec_of(rest, &changes, env)),
                Some(("unset", names)) => changes.extend(names.iter().map(|name| (name.clone(), None))),
                Some(("export", rest)) => {
                    variables.extend(rest.iter().filter_map(assignment));
                    let names = rest.iter().filter_map(|word| word.split('=').next());
                    let known = names
                        .filter_map(|name| Some((name, variables.get(name).filter(|v| !v.contains('$'))?)));
                    changes.extend(known.map(|(name, value)| (name.to_owned(), Some(value.clone()))));
                }
                Some((_, [])) => variables.extend(words.iter().filter_map(assignment)),
                _ => {}
            }
        }
        let existing = found.iter().rposition(|exec| exec.program.exists());
        found.into_iter().take(existing.map_or(usize::MAX, |at| at + 1)).next_back()
    }

    /// The script's lines, with an `exec` that spans several joined into one.
    fn statements(&self, folder: &str) -> Vec<String> {
        let own_folder =
            regex!(r#"^(\w+)="?(?:\$\(|`).*\bdirname\b.*?((?:/\.\.)*)"?(?: [^()`]*)?(?:\)|`)([^()`"]*)"?$"#);
        let text = self.text.replace("\\\n", " ");
        let mut lines = text.split('\n').map(|line| line.trim_end_matches('\r'));
        let mut statements = Vec::new();
        while let Some(line) = lines.next() {
            let mut statement = line.trim_start().to_owned();
            if let Some(parts) = own_folder.captures(&statement) {
                let found = format!("{folder}{}{}", &parts[2], &parts[3]);
                statement = format!("{}={}", &parts[1], shlex::try_quote(&found).unwrap_or_default());
            }
            while statement.starts_with("exec ") && shlex::split(&statement).is_none() {
                let Some(more) = lines.next() else { break };
                statement.extend(["\n", more]);
            }
            statements.push(statement);
        }
        statements
    }
}

/// The command that the words after `exec` name.
pub(super) fn exec_of(words: &[String], changes: &[(String, Option<String>)], env: &Env) -> Option<Exec> {
    let (program, args) =
        past_runners(words).split_first().filter(|(program, _)| !program.contains(['$', '<', '>']))?;
    let program = if program.contains('/') { env.expand_home(program) } else { env::which(env, program)? };
    Some(Exec { program, args: args.to_vec(), changes: changes.to_vec() })
}

/// Skips what only runs the rest of the line, as the Docker image's shim does to drop root.
fn past_runners(words: &[String]) -> &[String] {
    let Some((first, rest)) = words.split_first() else { return words };
    match file_name(first.as_ref()) {
        "-a" | "-u" | "s6-setuidgid" | "gosu" | "su-exec" => past_runners(rest.get(1..).unwrap_or_default()),
        "env" | "--" => past_runners(rest),
        _ if first.split('/').next().is_some_and(|start| start.contains('=')) => past_runners(rest),
        _ => words,
    }
}

/// Replaces `$NAME` and the forms of `${NAME…}` that wrappers use; what is not known stays as it is.
fn expand(word: &str, variables: &HashMap<String, String>, env: &Env) -> String {
    let reference = regex!(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:?-|:\+|[#%/])([^}]*))?\})");
    let value = |parts: &Captures<'_>| {
        let part = |at| parts.get(at).map(|part| part.as_str());
        let name = part(1).or(part(2)).unwrap_or_default();
        let known = variables.get(name).map(String::as_str).or(env.raw(name));
        let operand = || expand(part(4).unwrap_or_default(), variables, env);
        match (known.filter(|value| value.len() < VALUE_LIMIT), part(3)) {
            (Some(_), Some(":+")) | (None, Some("-" | ":-")) => operand(),
            (Some(value), Some("#")) => value.strip_prefix(&operand()).unwrap_or(value).to_owned(),
            (Some(value), Some("%")) => value.strip_suffix(&operand()).unwrap_or(value).to_owned(),
            // Nix substitutes only to drop a duplicate from a list.
            (Some(value), _) => value.to_owned(),
            (None, Some(":+")) => String::new(),
            (None, _) => parts[0].to_owned(),
        }
    };
    reference.replace_all(word, value).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn exec(text: &str) -> Option<Exec> {
        let env = Env::from_iter([("HOME", "/home/u"), ("PATH", "/nowhere")]);
        Script::parse(text.to_owned())?.exec(Path::new("/opt/app/launcher"), &env)
    }

    #[test]
    fn follows_the_wrappers_that_browsers_and_hermes_ship() {
        let cases = [
            (
                "#!/bin/sh\nAPP=chromium\nLIB=/usr/x/$APP\n  exec $LIB/$APP $FLAGS \"$@\"\n",
                "/usr/x/chromium/chromium",
            ),
            (
                "#!/bin/bash\nHERE=\"`dirname \"$W\"`\"\nexec < /dev/null\nexec -a \"$0\" \"$HERE/chrome\" \"$@\"\n",
                "/opt/app/chrome",
            ),
            (
                "#!/usr/bin/env bash\nexec \"$HOME/my src/venv/bin/python\" \\\n  x \"$@\"\n",
                "/home/u/my src/venv/bin/python",
            ),
            (
                "#!/bin/sh\n'''exec' \"/long path/python\" \"$0\" \"$@\"\n' '''\nimport sys\n",
                "/long path/python",
            ),
            ("#!/bin/sh\nREAL=\"${REAL:-/opt/h/bin/hermes}\"\nexec \"$REAL\"\n", "/opt/h/bin/hermes"),
        ];
        for (text, program) in cases {
            assert_eq!(exec(text).unwrap().program, Path::new(program), "{text}");
        }
    }

    #[test]
    fn keeps_an_inline_script_whole_and_notes_the_environment() {
        let found =
            exec("#!/bin/sh\nunset PYTHONPATH\nA=1\nexport A\nexec /py -I -c 'one\n  two' \"$@\"\n").unwrap();
        assert_eq!(found.args, ["-I", "-c", "one\n  two", "$@"]);
        assert_eq!(found.changes, [("PYTHONPATH".into(), None), ("A".into(), Some("1".into()))]);
    }

    #[test]
    fn sees_past_the_docker_shim_s_change_of_user() {
        let found =
            exec("#!/bin/sh\nS6=/command/s6-setuidgid\nexec \"$S6\" hermes env A=/b /opt/h/hermes \"$@\"\n");
        assert_eq!(found.unwrap().program, Path::new("/opt/h/hermes"));
    }

    #[test]
    fn follows_the_way_that_nix_extends_path() {
        let steps = "PATH=${PATH:+':'$PATH':'}\nPATH=${PATH/':''/n/bin'':'/':'}\nPATH='/n/bin'$PATH\nPATH=${PATH#':'}\nPATH=${PATH%':'}";
        let found = exec(&format!("#!/bin/bash\n{steps}\nexport PATH\nexec /n/x\n")).unwrap();
        assert_eq!(found.changes, [("PATH".into(), Some("/n/bin:/nowhere".into()))]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_script_is_read_without_a_panic(body in r#"(exec |export |-a |[a-z/=$ {}()`'"\\\n:-]|é){0,60}"#) {
            exec(&format!("#!/bin/sh\n{body}"));
        }
    }
}
