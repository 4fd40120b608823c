//! Redacted reports as text, JSON, Markdown or metrics, and the catalog's pages.

pub mod chat;
pub mod diff;
pub mod explain;
pub mod fleet;
pub mod json;
pub mod markdown;
pub mod page;
pub mod plan;
pub mod prometheus;
mod terminal;
pub mod text;

pub use self::terminal::Terminal;
use crate::redact::{self, Redacted};
use crate::remedy::shell;
use crate::report::{Action, Class, Report};

/// Writes the redacted actions as commands. One that lost a secret to the mask gives way to `fix`.
pub fn with_commands(report: &Redacted) -> Report {
    let mut report = Report::clone(report);
    let Some(caller) = report.shell.clone() else { return report };
    let commands = |action: &Action| {
        if redact::holds_secret(action) {
            vec![shell::fix_command(&caller)]
        } else {
            shell::commands(action, &caller)
        }
    };
    for remedy in report.remedies_mut() {
        remedy.commands = remedy.actions.iter().flat_map(commands).collect();
        remedy.commands.dedup();
    }
    let can_help =
        report.next_steps.iter().flat_map(|step| &step.actions).any(|action| action.class != Class::Manual);
    report.fix_command = can_help.then(|| shell::fix_command(&caller));
    report
}

/// The command that takes back a fix of what `report` is about.
pub fn undo_command(report: &Redacted) -> Option<String> {
    report.shell.as_ref().map(shell::undo_command)
}
