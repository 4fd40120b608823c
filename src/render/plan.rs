//! The steps of a fix, for a terminal and for JSON.

use owo_colors::OwoColorize;
use serde::{Deserialize, Serialize};

use super::Terminal;
use crate::report::{Action, Change, Class, Remedy};

const INDENT: &str = "     ";

/// Its JSON form is a contract, as the report's is. All of its text is masked.
#[derive(Serialize, Deserialize)]
pub struct PlannedStep {
    pub number: usize,
    summary: String,
    pub class: Class,
    /// Why it is not safe, in words.
    costs: Vec<String>,
    /// Those that the diff does not stand for.
    commands: Vec<String>,
    /// The diff of each file, or why a file cannot be changed.
    details: Vec<String>,
    #[serde(rename = "status")]
    pub progress: StepState,
    pub why_left_out: Option<String>,
    /// What happened when it was applied.
    pub messages: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepState {
    /// Only a person can take it.
    Manual,
    /// The files already say what it would write.
    NotNeeded,
    LeftOut,
    Applied,
    Failed,
}

impl PlannedStep {
    /// `remedy` is redacted, and `actions` are those of its actions that `fix` can apply.
    pub fn new(number: usize, remedy: &Remedy, actions: &[Action], details: Vec<String>) -> Self {
        let class = Class::of(actions);
        let mut costs: Vec<_> = actions.iter().flat_map(costs).map(str::to_owned).collect();
        costs.sort_unstable();
        costs.dedup();
        // A diff says more than the command that makes it.
        let is_all_in_diff =
            class != Class::Manual && remedy.actions.iter().all(|action| action.change.edits_settings());
        Self {
            number,
            summary: remedy.summary.clone(),
            class,
            costs,
            commands: if is_all_in_diff { Vec::new() } else { remedy.commands.clone() },
            details,
            progress: if class == Class::Manual { StepState::Manual } else { StepState::NotNeeded },
            why_left_out: None,
            messages: Vec::new(),
        }
    }

    /// What became of it, in one sentence.
    pub fn outcome(&self) -> String {
        let what = match self.progress {
            StepState::Manual => "is for you to do",
            StepState::NotNeeded => "had nothing to change",
            StepState::LeftOut => "was left out",
            StepState::Applied => "was applied",
            StepState::Failed => "failed",
        };
        let why = self.why_left_out.as_ref().map(|why| format!(", because {why}")).unwrap_or_default();
        format!("Step {} {what}{why}.", self.number)
    }
}

pub fn render(steps: &[PlannedStep], terminal: Terminal) -> String {
    let steps: String = steps.iter().map(|step| describe(step, terminal)).collect();
    format!("\n{}\n{steps}\n", "Plan".bold())
}

fn describe(step: &PlannedStep, terminal: Terminal) -> String {
    let label = match step.class {
        Class::Safe => "safe".to_owned(),
        Class::Unsafe => step.costs.join(", "),
        Class::Manual => "for you to do".to_owned(),
    };
    let paint = |line: &String| match line.chars().next() {
        Some('+') => line.green().to_string(),
        Some('-') => line.red().to_string(),
        _ => line.clone(),
    };
    let commands = step.commands.iter().map(|command| command.cyan().to_string());
    let mut text =
        terminal.wrap(&format!("({label}) {}", step.summary), &format!("  {}. ", step.number), INDENT);
    text.extend(step.details.iter().map(paint).chain(commands).map(|line| format!("{INDENT}{line}\n")));
    text
}

fn costs(action: &Action) -> impl Iterator<Item = &'static str> {
    let own = match action.change {
        Change::Install { .. } => "downloads",
        Change::Restart { .. } | Change::RestartContainer => "may interrupt the bot",
        Change::EndProcesses { .. } => "ends processes",
        _ => "changes your setup",
    };
    (action.class != Class::Safe)
        .then_some(own)
        .into_iter()
        .chain(action.needs_root().then_some("needs root"))
}
