//! Writes a report's commands. One is printed only if it works as printed, so none has a mask in it.

use regex::Captures;

use crate::redact::{self, Redacted};
use crate::remedy::shell;
use crate::report::{Class, Remedy, Report, Shell};

const LEFT_OUT: &str = "(the command is left out, because it holds something private)";

/// The report with its actions written as commands.
pub fn with_commands(report: &Redacted) -> Report {
    let mut written = Report::clone(report);
    let Some(caller) = &report.shell else { return written };
    let fix_for =
        |caller: &Shell| Some(shell::fix_command(caller)).filter(|command| !report.has_mask(command));
    for remedy in written.remedies_mut() {
        let caller = remedy.shell.as_deref().unwrap_or(caller);
        remedy.commands = commands(report, remedy, caller, fix_for(caller).as_deref()).unwrap_or_default();
        remedy.summary = without_masked_commands(report, &remedy.summary);
    }
    let can_be_fixed = |step: &&Remedy| step.actions.iter().any(|action| action.class != Class::Manual);
    let first = report.next_steps.iter().find(can_be_fixed);
    written.fix_command = first.and_then(|step| fix_for(step.shell.as_deref().unwrap_or(caller)));
    written
}

/// A masked action gives way to `fix`. Where that cannot stand in, the other commands would be half a remedy.
fn commands(report: &Redacted, remedy: &Remedy, caller: &Shell, fix: Option<&str>) -> Option<Vec<String>> {
    let mut commands = Vec::new();
    for action in &remedy.actions {
        let own = shell::commands(action, caller);
        let is_masked = redact::holds_secret(action) || own.iter().any(|command| report.has_mask(command));
        if own.is_empty() || !is_masked {
            commands.extend(own);
        } else if action.class == Class::Manual {
            return None;
        } else {
            commands.push(fix?.to_owned());
        }
    }
    commands.dedup();
    Some(commands)
}

fn without_masked_commands(report: &Redacted, sentence: &str) -> String {
    let checked = |code: &Captures<'_>| {
        let is_masked_command = code[0].contains(' ') && report.has_mask(&code[0]);
        if is_masked_command { LEFT_OUT } else { &code[0] }.to_owned()
    };
    code_pattern().replace_all(sentence, checked).into_owned()
}

/// Code in a sentence, such as a command or a key.
pub(super) fn code_pattern() -> &'static regex::Regex {
    regex!("`[^`\n]+`")
}

/// The command that takes back a fix of what `report` is about.
pub fn undo_command(report: &Redacted) -> Option<String> {
    report.shell.as_ref().map(shell::undo_command).filter(|command| !report.has_mask(command))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::tests::healthy;
    use crate::redact::{Audience, Redactor};
    use crate::report::{Action, Change, Scope};

    /// The remedy as a ticket has it.
    fn in_ticket(summary: &str, value: &str, class: Class, selection: &[&str]) -> Remedy {
        let machine = healthy();
        let mut report = machine.report();
        let change = Change::SetVariable {
            file: "/home/ada/.hermes/.env".into(),
            name: "A".into(),
            value: value.into(),
        };
        let actions = vec![Action { change, class, user: None }];
        report.next_steps.push(Remedy { actions, ..Remedy::new(Scope::Config, summary) });
        report.shell.as_mut().unwrap().selection = selection.iter().map(|&flag| flag.into()).collect();
        let ticket = Redactor::default().anonymising(&machine.facts(), Audience::Ticket).redact(report);
        with_commands(&ticket).next_steps.remove(0)
    }

    #[test]
    fn a_command_with_a_private_name_gives_way_to_fix_or_is_left_out() {
        let commands = |value, class, selection| in_ticket("", value, class, selection).commands;
        assert_eq!(commands("/tmp", Class::Safe, &[]), ["hermes-browser edit ~/.hermes/.env --set A=/tmp"]);
        assert_eq!(commands("/home/ada/chrome", Class::Safe, &[]), ["hermes-browser fix"]);
        assert!(commands("/home/ada/chrome", Class::Manual, &[]).is_empty());
        assert!(commands("/home/ada/chrome", Class::Safe, &["--profile", "zorblax"]).is_empty());
    }

    #[test]
    fn a_masked_command_in_a_sentence_is_left_out() {
        let remedy =
            in_ticket("Set `a.zorblax`, run `hermes tools` and `rm /opt/wilma`.", "", Class::Safe, &[]);
        assert_eq!(remedy.summary, format!("Set `a.NAME_1`, run `hermes tools` and {LEFT_OUT}."));
    }
}
