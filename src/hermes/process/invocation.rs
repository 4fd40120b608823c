//! Recognising a Hermes process by its command line.

use std::path::Path;

use crate::facts::{Role, program_name};
use crate::hermes::launcher;

/// A command line that starts a long-running Hermes process.
#[derive(Debug, PartialEq, Eq)]
pub struct Invocation {
    pub role: Role,
    pub profile: Option<String>,
}

impl Invocation {
    pub fn parse(argv: &[String]) -> Option<Self> {
        let name = |word: &String| program_name(word);
        let is_entry = |word: &String| {
            let script = launcher::decoded(word);
            ["hermes", ".hermes-wrapped", "hermes_cli.main", "gateway.run", "tui_gateway.entry"]
                .contains(&name(word).as_str())
                || Path::new(word).ends_with("hermes_cli/main.py")
                || (script.contains("import") && script.contains("hermes_cli.main"))
        };
        // Python and its flags, then the entry point; a shell or an editor that mentions Hermes is not it.
        let first = argv.first()?;
        let after_python = || argv.iter().skip(1).position(|word| !word.starts_with('-')).map(|at| at + 1);
        let at = if name(first).starts_with("python") {
            after_python()?
        } else {
            (argv.len() > 1).then_some(0)?
        };
        let entry = argv.get(at).filter(|word| is_entry(word))?;

        let (mut profile, mut verbs) = (None, Vec::new());
        let mut words = argv[at + 1..].iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "-p" | "--profile" => profile = words.next().map(str::to_owned),
                "-q" | "--query" | "-z" | "--oneshot" | "-V" | "--version" | "-h" | "--help" => return None,
                "-m" | "--model" | "-s" | "--skills" | "-t" | "--toolsets" | "--provider" | "-r"
                | "--resume" => _ = words.next(),
                _ if word.starts_with("--profile=") => {
                    profile = word.split_once('=').map(|(_, name)| name.to_owned());
                }
                _ if word.starts_with('-') => {}
                _ => verbs.push(word),
            }
        }
        let role = match (entry.as_str(), &verbs[..]) {
            ("gateway.run", _) | (_, ["gateway"] | ["gateway", "run", ..]) => Role::Gateway,
            ("tui_gateway.entry", _) => Role::Tui,
            (_, ["dashboard", ..]) => Role::Dashboard,
            (_, ["serve", ..]) => Role::Serve,
            (_, [] | ["chat", ..]) if !argv.iter().any(|word| word == "--tui") => Role::Chat,
            _ => return None,
        };
        Some(Self { role, profile })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(line: &str) -> Option<(Role, Option<String>)> {
        Invocation::parse(&shlex::split(line).unwrap()).map(|found| (found.role, found.profile))
    }

    #[test]
    fn long_running_commands_are_recognised() {
        assert_eq!(role("/v/bin/python3 /u/bin/hermes gateway run"), Some((Role::Gateway, None)));
        assert_eq!(
            role("python -m hermes_cli.main --profile w gateway run --replace"),
            Some((Role::Gateway, Some("w".into())))
        );
        assert_eq!(
            role("python3 -I -c 'import hermes_bootstrap; from hermes_cli.main import main' serve"),
            Some((Role::Serve, None))
        );
        assert_eq!(role("python /s/hermes dashboard --port 9119"), Some((Role::Dashboard, None)));
        assert_eq!(role("python -m tui_gateway.entry"), Some((Role::Tui, None)));
        assert_eq!(role("python /u/bin/hermes -m some-model"), Some((Role::Chat, None)));
    }

    #[test]
    fn bystanders_are_not() {
        for line in [
            "sh -c 'hermes gateway run'",
            "vim hermes",
            "python /u/hermes gateway status",
            "python /u/hermes chat -q hi",
            "python x.py hermes",
        ] {
            assert_eq!(role(line), None, "{line}");
        }
    }
}
