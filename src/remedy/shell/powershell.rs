//! PowerShell's way to write a command. It is kept to what Windows PowerShell 5.1 understands too.

use super::split_variables;

/// PowerShell takes each of these for a single quote.
const QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

pub fn command_line(command: &[&str]) -> String {
    let (variables, words) = split_variables(command);
    let Some((program, args)) = words.split_first() else { return String::new() };
    // Their bare names lead to scripts, which Windows refuses to run unless it is told otherwise.
    let program = if ["npm", "npx"].contains(program) { format!("{program}.cmd") } else { word(program) };
    let call = if program.starts_with('\'') { format!("& {program}") } else { program };
    let assignments = variables.iter().map(|(name, value)| format!("$env:{name} = {};", quoted(value)));
    assignments.chain([call]).chain(args.iter().map(|arg| word(arg))).collect::<Vec<_>>().join(" ")
}

/// Whether a program would get the argument as it is. Version 5.1 drops double quotes and empty arguments.
pub fn can_pass(argument: &str) -> bool {
    let escapes_quote = argument.contains(' ') && argument.ends_with('\\');
    !(argument.is_empty() || argument.contains('"') || escapes_quote)
}

fn word(text: &str) -> String {
    let is_split = text.starts_with('-') && text.contains('.');
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.=".contains(c));
    if is_plain && !is_split && !text.is_empty() { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    let doubled: String =
        text.chars().flat_map(|c| QUOTES.contains(&c).then_some(c).into_iter().chain([c])).collect();
    format!("'{doubled}'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_variables_and_arguments_keep_their_meaning() {
        let cases: [(&[&str], &str); 3] = [
            (&["npm", "install", "agent-browser@0.26"], "npm.cmd install 'agent-browser@0.26'"),
            (
                &["env", r"HERMES_HOME=D:\o'b", r"C:\my h\hermes.exe", "gateway"],
                r"$env:HERMES_HOME = 'D:\o''b'; & 'C:\my h\hermes.exe' gateway",
            ),
            (&["x", "a,b", "$HOME", "-a.b", "it\u{2019}s"], "x 'a,b' '$HOME' '-a.b' 'it\u{2019}\u{2019}s'"),
        ];
        for (command, line) in cases {
            assert_eq!(command_line(command), line);
        }
    }
}
