//! The plan of `fix`, for a terminal.

use owo_colors::OwoColorize;

use super::{Terminal, with_commands};
use crate::redact::Redacted;
use crate::report::{Class, Remedy};

const INDENT: &str = "     ";

pub struct PlannedStep {
    /// Its place among the report's next steps.
    pub index: usize,
    pub class: Class,
    /// The masked diff of each file, or why a file cannot be changed.
    pub details: String,
}

pub fn render(report: &Redacted, steps: &[PlannedStep], terminal: Terminal) -> String {
    let remedies = with_commands(report).next_steps;
    let steps: String = steps
        .iter()
        .zip(1..)
        .map(|(step, number)| describe(step, &remedies[step.index], number, terminal))
        .collect();
    format!("\n{}\n{steps}\n", "Plan".bold())
}

fn describe(step: &PlannedStep, remedy: &Remedy, number: usize, terminal: Terminal) -> String {
    let class = match step.class {
        Class::Safe => "safe",
        Class::Unsafe => "unsafe",
        Class::Manual => "for you to do",
    };
    let paint = |line: &str| match line.chars().next() {
        Some('+') => line.green().to_string(),
        Some('-') => line.red().to_string(),
        _ => line.to_owned(),
    };
    // A diff says more than the command that makes it.
    let is_all_in_diff =
        step.class != Class::Manual && remedy.actions.iter().all(|action| action.change.edits_settings());
    let mut lines: Vec<_> = step.details.lines().map(paint).collect();
    if !is_all_in_diff {
        lines.extend(remedy.commands.iter().map(|command| command.cyan().to_string()));
    }
    let mut text = terminal.wrap(&format!("({class}) {}", remedy.summary), &format!("  {number}. "), INDENT);
    text.extend(lines.iter().map(|line| format!("{INDENT}{line}\n")));
    text
}
